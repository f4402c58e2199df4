package stat

import (
	"cmp"
	"maps"
	"slices"
)

const (
	// A rollout is staged when both versions ran side by side, each on leastSide
	// agents, for leastOverlap days. One such day is only the day of the switch.
	leastSide, leastOverlap = 3, 2
	// mostVersions bounds the work that stray values can cause. The most used are kept.
	mostVersions = 16
)

// A Group is what one value of a setting did to a ratio, against the one that it replaced.
type Group struct {
	By       Setting `json:"by"`
	Value    string  `json:"value"`
	Previous string  `json:"previous,omitempty"` // the value from which most of its agents came
	// Against is set if the other agents left Previous too. It is what they ran, and Effect is the difference from that.
	Against  string `json:"against,omitempty"`
	Agents   int    `json:"agents"`   // that ran it in the four weeks
	Switched int    `json:"switched"` // that have data under both it and Previous
	// BeganDaysAgo is when the first agent switched to it, if one did. The last 24 hours are 0.
	BeganDaysAgo *int   `json:"began_days_ago,omitzero"`
	Method       Method `json:"method"`
	// Effect, with its 95% interval, is nil when Method is NoEstimate.
	Effect *float64 `json:"effect"`
	Low    *float64 `json:"low"`
	High   *float64 `json:"high"`
	// BeyondChance says that the interval leaves out zero.
	BeyondChance bool `json:"beyond_chance"`
	// RawEffect makes no allowance for the material. It is set where Effect does.
	RawEffect *float64 `json:"raw_effect,omitzero"`
	// LeftOut counts its Agents that no estimate uses, since their change is their own or their material's.
	LeftOut int `json:"left_out,omitzero"`
	// Warning tells people why the effect is missing or doubtful.
	Warning string `json:"warning,omitempty"`

	// With and Without are for a chart: the days of the agents that ever ran it, and of the others.
	With, Without [Days]Tally `json:"-"`
}

// An Effect is a Constitution's [Group].
type Effect struct {
	Hash      string   `json:"hash"`
	Previous  string   `json:"previous,omitempty"`
	Agents    int      `json:"agents"`
	Switched  int      `json:"switched"`
	Method    Method   `json:"method"`
	Effect    *float64 `json:"effect"`
	Low       *float64 `json:"low"`
	High      *float64 `json:"high"`
	RawEffect *float64 `json:"raw_effect,omitzero"`
	LeftOut   int      `json:"left_out,omitzero"`
	Warning   string   `json:"warning,omitempty"`
}

// Worsens reports whether the effect on a dimension is for the worse, and beyond chance.
func (g Group) Worsens(dim string) bool { return g.BeyondChance && isWorse(dim, *g.Effect) }

func (g Group) asEffect() Effect {
	return Effect{
		Hash: g.Value, Previous: g.Previous, Agents: g.Agents, Switched: g.Switched, Method: g.Method,
		Effect: g.Effect, Low: g.Low, High: g.High, RawEffect: g.RawEffect, LeftOut: g.LeftOut, Warning: g.Warning,
	}
}

// A Method is how an effect was estimated.
type Method string

// The methods.
const (
	// DifferenceInDifferences takes out what happened on the same days to agents that did not switch then.
	DifferenceInDifferences Method = "difference_in_differences"
	// BeforeAfter cannot tell the change from the calendar.
	BeforeAfter Method = "before_after"
	NoEstimate  Method = "none"
)

// A version is one value's use across the fleet.
type version struct {
	value    string
	agents   int
	leftOut  int
	firstDay int
	began    int            // the first day on which an agent switched to it, or 0
	lastSeen int            // 1 + the index of the last agent counted in agents
	daily    [Days]int      // agents with data under it
	cameFrom map[string]int // agents, by the value that they ran before they first ran this one
}

// A rollout is one setting's values across the fleet.
type rollout struct {
	setting  Setting
	byValue  map[string]*version
	versions []*version // the most used, in order of use
	common   []*Series  // the agents that estimates rest on
}

// groupsOf leaves the agents that are apart, by their index, out of every estimate. The groups are in order of first use.
func groupsOf(fleet []Series, setting Setting, apart func(agent int) bool) []Group {
	r := rollout{setting: setting, byValue: map[string]*version{}}
	for i := range fleet {
		r.survey(i, &fleet[i], apart(i))
	}
	r.versions = slices.SortedFunc(maps.Values(r.byValue), func(a, b *version) int {
		return cmp.Or(b.agents-a.agents, cmp.Compare(a.value, b.value))
	})
	r.versions = r.versions[:min(len(r.versions), mostVersions)]
	var groups []Group
	for _, v := range slices.SortedStableFunc(slices.Values(r.versions), func(a, b *version) int { return a.firstDay - b.firstDay }) {
		groups = append(groups, r.group(v))
	}
	return groups
}

func (r *rollout) survey(agent int, s *Series, apart bool) {
	if !apart {
		r.common = append(r.common, s)
	}
	var first, last *version
	for d := range s.Days {
		value := s.Days[d].Of(r.setting)
		if value == "" {
			continue
		}
		v := r.byValue[value]
		if v == nil {
			v = &version{value: value, firstDay: d, cameFrom: map[string]int{}}
			r.byValue[value] = v
		}
		if v.lastSeen != agent+1 {
			v.lastSeen, v.agents, v.firstDay = agent+1, v.agents+1, min(v.firstDay, d)
			if apart {
				v.leftOut++
			}
			switch {
			case last == nil:
				first = v
			case value == NoVariant: // Going back tells what the variant did, although its start is out of sight.
				first.cameFrom[NoVariant]++
			default:
				v.cameFrom[last.value]++
				began := d
				if eve := &s.Days[d-1]; eve.N > 0 && eve.Of(r.setting) == "" { // It switched during that day.
					began--
				}
				v.began = min(cmp.Or(v.began, began), began)
			}
		}
		if !apart {
			v.daily[d] += min(1, s.Days[d].N)
		}
		last = v
	}
}

func (v *version) previous() (best string) {
	for value, n := range v.cameFrom {
		if n > v.cameFrom[best] || n == v.cameFrom[best] && value < best {
			best = value
		}
	}
	return best
}

func (v *version) ranBeside(other *version) bool {
	overlap := 0
	for d := range Days {
		if min(other.daily[d], v.daily[d]) >= leastSide {
			overlap++
		}
	}
	return v != other && overlap >= leastOverlap
}

// rival returns a version that ran beside v, or nil: a control if there is one, and else the most used.
// Constitutions have none, since those that run side by side are one text in two languages.
func (r *rollout) rival(v *version) (best *version) {
	for _, other := range r.versions {
		if r.setting != Constitution && v.ranBeside(other) && (best == nil || isControl(other.value) && !isControl(best.value)) {
			best = other
		}
	}
	return best
}

func (r *rollout) group(v *version) Group {
	g := Group{By: r.setting, Value: v.value, Agents: v.agents, LeftOut: v.leftOut, Method: NoEstimate}
	if v.began > 0 {
		g.BeganDaysAgo = new(Days - 1 - v.began)
	}
	old := r.byValue[v.previous()]
	if old == nil {
		return g
	}
	staged, beside := v.ranBeside(old), ""
	if rival := r.rival(v); !staged && rival != nil {
		if isControl(v.value) {
			return g
		}
		staged, beside = true, rival.value
		if rival.cameFrom[old.value] > 0 {
			g.Against = beside
		}
	}
	p := newPanel(r.common, r.setting, old.value, v.value, beside, (*Series).adjusted)
	g.Previous, g.Switched = old.value, len(p.switches)
	if g.Switched < leastSide {
		g.Warning = "Too few agents have data under both this and the one before it."
		if g.LeftOut > 0 {
			g.Warning += " Those that moved apart are left out, being too few to speak for it. Look at them before giving it to more."
		}
		return g
	}
	if staged {
		g.Method = DifferenceInDifferences
		g.Effect, g.Low, g.High = p.estimate(g.Method)
	}
	if g.Effect == nil {
		g.Method, g.Against = BeforeAfter, ""
		g.Effect, g.Low, g.High = p.estimate(g.Method)
		g.Warning = "All or nearly all agents switched at once, or under two days ago, so the calendar (a holiday, an exam, a new topic) could explain this change as well. Stage the next rollout."
	}
	if slices.ContainsFunc(r.common, func(s *Series) bool { return s.Adjustment != nil }) {
		g.RawEffect, _, _ = newPanel(r.common, r.setting, old.value, v.value, beside, (*Series).raw).estimate(g.Method)
		widen(g.Effect, g.RawEffect, g.Low, g.High)
	}
	// However alike the agents are, so many trials cannot rule out three events more or fewer.
	least := 3 / float64(p.trials)
	*g.Low, *g.High = max(-1, min(*g.Low, *g.Effect-least)), min(1, max(*g.High, *g.Effect+least))
	g.BeyondChance = *g.Low > 0 || *g.High < 0
	for _, s := range r.common {
		if s.ran(r.setting, v.value) {
			s.addTo(&g.With)
		} else {
			s.addTo(&g.Without)
		}
	}
	return g
}
