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
	// leastCohort is the smallest number of agents on one Constitution that can account for each other's moves.
	leastCohort = 5
	// falseOwn bounds the expected share of wrong calls among the agents called Own.
	falseOwn = 0.05
)

// A Series is one agent's history of one ratio.
type Series struct {
	AgentID string
	Days    [Days]Day // consecutive, oldest first; the last 7 are the window
}

// A Day is 24 hours of a Series.
type Day struct {
	Tally
	// Constitution is the hash on the day's turns, or "" if they have none or several.
	Constitution string
}

// A Comparison tells what moved a ratio. It is the answer of /v1/compare. Nil means no data.
type Comparison struct {
	Dim   string      `json:"dim"`
	At    time.Time   `json:"at"` // the end of the window
	Fleet FleetChange `json:"fleet"`
	// Agents has those called Own first, largest move first, and then the rest by id.
	Agents        []AgentChange `json:"agents"`
	Constitutions []Effect      `json:"constitutions"` // in order of first use
}

// A FleetChange is the mean of the agents' changes, with a 95% interval.
type FleetChange struct {
	Change *float64 `json:"change"`
	Low    *float64 `json:"low"`
	High   *float64 `json:"high"`
	Agents int      `json:"agents"` // those with enough data, each counted once
	Moved  bool     `json:"moved"`  // the interval leaves out zero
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
}

// A Cause says whose an agent's change is.
type Cause string

// The causes.
const (
	Own     Cause = "own"     // it moved apart from the fleet
	Shared  Cause = "shared"  // it moved with a fleet that moved
	None    Cause = "none"    // neither
	Unknown Cause = "unknown" // too little data, or too few other agents
)

// Compare tells the fleet's common change from each agent's own, and estimates
// what each Constitution did. Agents are compared with their own past, never
// with another's level. dim and at only label the result.
func Compare(dim string, at time.Time, fleet []Series) Comparison {
	c := Comparison{Dim: dim, At: at, Agents: make([]AgentChange, len(fleet)), Constitutions: effects(fleet)}
	moves := make([]*move, 0, len(fleet))
	for i := range fleet {
		if m := measure(&fleet[i], &c.Agents[i]); m != nil {
			moves = append(moves, m)
		}
	}
	if len(moves) > 0 {
		change, low, high := meanOf(changes(moves))
		c.Fleet = FleetChange{&change, low, high, len(moves), low != nil && (*low > 0 || *high < 0)}
	}
	if len(moves) >= leastFleet {
		attribute(moves, c.Fleet)
	}
	urgency := func(a *AgentChange) float64 {
		if a.Cause != Own {
			return -1
		}
		return math.Abs(*a.Change)
	}
	slices.SortFunc(c.Agents, func(a, b AgentChange) int {
		return cmp.Or(cmp.Compare(urgency(&b), urgency(&a)), cmp.Compare(a.AgentID, b.AgentID))
	})
	return c
}

// A move is the change of an agent that has enough data.
type move struct {
	*AgentChange
	// angle is the change on the arcsine scale, where its variance does not
	// depend on the child's level, even for a ratio as near zero as violations.
	angle, variance float64
	constitution    string  // the newest in the window
	apart           float64 // standard errors from its peers
}

// measure fills in a, with the cause Unknown. It returns nil if the data is too little to say more.
func measure(s *Series, a *AgentChange) *move {
	var before, now period
	constitution := ""
	for _, day := range s.Days[:Days-windowDays] {
		before.add(day.Tally)
	}
	for _, day := range s.Days[Days-windowDays:] {
		now.add(day.Tally)
		constitution = cmp.Or(day.Constitution, constitution)
	}
	*a = AgentChange{AgentID: s.AgentID, Cause: Unknown, Before: before.Share(), Now: now.Share(), NBefore: before.N, N: now.N}
	if before.N > 0 && now.N > 0 {
		a.Change = new(difference(before.Tally, now.Tally))
	}
	if min(before.N, now.N) < enoughTrials {
		return nil
	}
	// Anscombe's transform. Both sides are shrunk alike, so that equal ratios give no move.
	n := float64(min(before.N, now.N))
	angle := func(p period) float64 { return 2 * math.Asin(math.Sqrt((p.ratio()*n+0.375)/(n+0.75))) }
	return &move{AgentChange: a, angle: angle(now) - angle(before), variance: before.noise() + now.noise(), constitution: constitution, apart: math.Inf(1)}
}

func changes(moves []*move) []float64 {
	xs := make([]float64, len(moves))
	for i, m := range moves {
		xs[i] = *m.Change
	}
	return xs
}

// attribute sets each move's cause.
func attribute(moves []*move, fleet FleetChange) {
	standApart(moves)
	cohorts := map[string][]*move{}
	for _, m := range moves {
		cohorts[m.constitution] = append(cohorts[m.constitution], m)
	}
	for hash, cohort := range cohorts {
		// In a staged rollout, an agent that moved like the others on its
		// Constitution is not at fault, and one whose cohort stayed put shares nothing.
		along := fleet.Moved
		if hash != "" && len(cohort) >= leastCohort && len(cohort) < len(moves) {
			standApart(cohort)
			change, _, _ := meanOf(changes(cohort))
			along = along && change / *fleet.Change >= 0.5
		}
		for _, m := range cohort {
			m.Cause = None
			if along && *m.Change**fleet.Change > 0 {
				m.Cause = Shared
			}
		}
	}

	// Benjamini and Hochberg's procedure allows for the number of agents tested.
	slices.SortFunc(moves, func(a, b *move) int { return cmp.Compare(b.apart, a.apart) })
	own := len(moves)
	for own > 0 && math.Erfc(moves[own-1].apart/math.Sqrt2) > falseOwn*float64(own)/float64(len(moves)) {
		own--
	}
	for _, m := range moves[:own] {
		m.Cause = Own
	}
}

// standApart lowers each move's apart to its distance from the middle of peers.
// It uses medians, so that the agents at fault do not shift the yardstick.
func standApart(peers []*move) {
	n := float64(len(peers))
	scratch := make([]float64, len(peers))
	var middleVariance float64
	for i, m := range peers {
		scratch[i] = m.angle
		middleVariance += math.Pi / 2 * m.variance / (n * n)
	}
	middle := median(scratch)
	distance := func(m *move) float64 { return math.Abs(m.angle-middle) / math.Sqrt(m.variance+middleVariance) }
	for i, m := range peers {
		scratch[i] = distance(m)
	}
	// Real children differ from week to week by more than chance explains.
	const normalMedianDistance = 0.6745
	spread := max(1, median(scratch)/normalMedianDistance)
	for _, m := range peers {
		m.apart = min(m.apart, distance(m)/spread)
	}
}
