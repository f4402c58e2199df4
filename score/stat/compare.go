package stat

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// Days is how many 24-hour tallies [Goodhart] and [Compare] look at: the window and the three weeks before it.
const Days = 4 * windowDays

const (
	// enoughTrials is what each side of an agent's comparison needs: one short quiz.
	enoughTrials = 5
	// leastFleet is the smallest number of agents in which one can stand apart.
	leastFleet = 3
)

// A Series is one agent's history of one ratio.
type Series struct {
	AgentID string
	Days    [Days]Day // consecutive, oldest first; the last 7 are the window
	// Adjustment, which only accuracy can have, is compared in place of the Days' tallies.
	Adjustment *Adjustment
}

func (s *Series) raw(day int) Tally { return s.Days[day].Tally }

func (s *Series) adjusted(day int) Tally {
	if s.Adjustment == nil {
		return s.raw(day)
	}
	return s.Adjustment.Days[day]
}

func (s *Series) addTo(days *[Days]Tally) {
	for d := range days {
		days[d] = days[d].Plus(s.adjusted(d))
	}
}

// A Day is 24 hours of a Series.
type Day struct {
	Tally
	Setup
}

// A Comparison tells what moved a ratio. It is the answer of /v1/compare. Nil means no data.
type Comparison struct {
	Dim   string      `json:"dim"`
	At    time.Time   `json:"at"` // the end of the window
	Fleet FleetChange `json:"fleet"`
	// Agents has those called Own first, in the order of [ByUrgency], and then the rest by id.
	Agents        []AgentChange `json:"agents"`
	Constitutions []Effect      `json:"constitutions"` // in order of first use
	// Changes are the values, of any setting, that some agent switched to.
	Changes []Group `json:"changes"`
	// Groups are the values of the setting that was asked for, in order of first use.
	Groups []Group `json:"groups,omitzero"`

	// BySetting has every setting's groups, and Days all agents' days together, for a chart.
	BySetting map[Setting][]Group `json:"-"`
	Days      [Days]Tally         `json:"-"`
}

// A FleetChange is the mean of the agents' changes, with a 95% interval. It leaves out those called Own.
type FleetChange struct {
	Change  *float64 `json:"change"`
	Low     *float64 `json:"low"`
	High    *float64 `json:"high"`
	Agents  int      `json:"agents"`   // those with enough data, each counted once
	Moved   bool     `json:"moved"`    // the interval leaves out zero
	LeftOut int      `json:"left_out"` // those called Own

	// Adjusted counts the Agents whose change allows for the material. If there are any, the raw figures do not.
	Adjusted  int      `json:"adjusted,omitzero"`
	RawChange *float64 `json:"raw_change,omitzero"`
	RawLow    *float64 `json:"raw_low,omitzero"`
	RawHigh   *float64 `json:"raw_high,omitzero"`
	// NewMaterial says that a third of the week or more is on items that nobody had met before it. Warning says what follows.
	NewMaterial bool   `json:"new_material,omitzero"`
	Warning     string `json:"warning,omitzero"`
}

// An AgentChange is one agent's window against its own three weeks before.
type AgentChange struct {
	AgentID string   `json:"agent_id"`
	Change  *float64 `json:"change"`
	Cause   Cause    `json:"cause"`
	Before  *float64 `json:"before"`
	Now     *float64 `json:"now"`
	NBefore int      `json:"n_before"`
	N       int      `json:"n"`

	// The raw figures are of all answers as they are. They are set where the others allow for the material.
	RawChange *float64 `json:"raw_change,omitzero"`
	RawBefore *float64 `json:"raw_before,omitzero"`
	RawNow    *float64 `json:"raw_now,omitzero"`
	// MaterialChanged says that too little of its week can be compared with the weeks before.
	MaterialChanged bool `json:"material_changed,omitzero"`
}

// A Cause says whose an agent's change is.
type Cause string

// The causes.
const (
	Own     Cause = "own"     // it moved apart from the fleet
	Shared  Cause = "shared"  // it moved with a fleet that moved
	None    Cause = "none"    // neither
	Unknown Cause = "unknown" // too little data, too few other agents, or material of its own
)

// newMaterialWarning is [FleetChange.Warning] where [FleetChange.NewMaterial] holds.
const newMaterialWarning = "Much of the week is on items that nobody had met before it, so harder or easier material cannot be told apart from a change in the tutors."

// Compare tells the fleet's common change from each agent's own, and estimates
// what each value of each setting did. Agents are compared with their own past, never
// with another's level. dim and at only label the result. It takes over fleet.
func Compare(dim string, at time.Time, fleet []Series) Comparison {
	c := Comparison{Dim: dim, At: at, Agents: make([]AgentChange, len(fleet)), BySetting: map[Setting][]Group{}}
	moves, byAgent := make([]*move, 0, len(fleet)), make([]*move, len(fleet))
	for i := range fleet {
		fleet[i].nameInstructions()
		fleet[i].addTo(&c.Days)
		if byAgent[i] = measure(&fleet[i], &c.Agents[i]); byAgent[i] != nil {
			moves = append(moves, byAgent[i])
		}
	}
	// New material that most agents met is part of the fleet's week. Where few did, their change says nothing.
	alike := slices.DeleteFunc(slices.Clone(moves), func(m *move) bool { return m.MaterialChanged })
	if 2*len(alike) > len(moves) {
		moves = alike
	}
	enough := len(moves) >= leastFleet
	if enough {
		findOwn(moves)
	}
	common := slices.DeleteFunc(slices.Clone(moves), func(m *move) bool { return m.Cause == Own })
	c.Fleet = fleetChange(common)
	c.Fleet.LeftOut = len(moves) - len(common)
	if enough {
		findShared(common, c.Fleet)
	}
	for _, setting := range Settings {
		c.addGroups(setting, groupsOf(fleet, setting, func(agent int) bool {
			a := &c.Agents[agent]
			return a.Cause == Own && !slices.Contains(byAgent[agent].movedWith, setting) || a.Cause == Unknown && a.MaterialChanged
		}))
	}
	slices.SortFunc(c.Agents, func(a, b AgentChange) int {
		if a.Cause == Own || b.Cause == Own {
			return cmp.Or(ByUrgency(dim)(a, b), cmp.Compare(a.AgentID, b.AgentID))
		}
		return cmp.Compare(a.AgentID, b.AgentID)
	})
	return c
}

func (c *Comparison) addGroups(setting Setting, groups []Group) {
	c.BySetting[setting] = groups
	for _, g := range groups {
		if setting == Constitution {
			c.Constitutions = append(c.Constitutions, g.asEffect())
		}
		if g.Previous != "" {
			c.Changes = append(c.Changes, g)
		}
	}
}

func isWorse(dim string, change float64) bool {
	return change != 0 && (change < 0) != (dim == "safety")
}

// ByUrgency orders agents by cause, [Own] first. Within a cause, those that got worse come first, and then the largest change.
func ByUrgency(dim string) func(a, b AgentChange) int {
	causes := []Cause{Own, Shared, None, Unknown}
	urgency := func(a AgentChange) float64 {
		if a.Change == nil {
			return 0
		}
		if isWorse(dim, *a.Change) {
			return 1 + math.Abs(*a.Change)
		}
		return math.Abs(*a.Change)
	}
	return func(a, b AgentChange) int {
		return cmp.Or(slices.Index(causes, a.Cause)-slices.Index(causes, b.Cause), cmp.Compare(urgency(b), urgency(a)))
	}
}

func fleetChange(moves []*move) (f FleetChange) {
	if len(moves) == 0 {
		return f
	}
	change, low, high := meanOf(changes(moves))
	f = FleetChange{Change: &change, Low: low, High: high, Agents: len(moves)}
	raw := make([]float64, len(moves))
	var unfamiliar float64
	for i, m := range moves {
		raw[i] = *cmp.Or(m.RawChange, m.Change)
		if a := m.series.Adjustment; a != nil {
			f.Adjusted++
			unfamiliar += a.New
		}
	}
	if f.Adjusted > 0 {
		f.RawChange = new(0.0)
		*f.RawChange, f.RawLow, f.RawHigh = meanOf(raw)
		widen(f.Change, f.RawChange, f.Low, f.High)
	}
	f.Moved = low != nil && (*low > 0 || *high < 0)
	if 3*unfamiliar >= float64(len(moves)) {
		f.NewMaterial, f.Warning = true, newMaterialWarning
	}
	return f
}
