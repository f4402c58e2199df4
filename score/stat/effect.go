package stat

import (
	"cmp"
	"maps"
	"math"
	"slices"
)

const (
	// A rollout is staged when both versions ran side by side, each on leastSide
	// agents, for leastOverlap days. One such day is only the day of the switch.
	leastSide, leastOverlap = 3, 2
	// mostVersions bounds the work that stray hashes can cause. The most used are kept.
	mostVersions = 16
)

// An Effect is what one Constitution did to a ratio, against the one that it replaced.
type Effect struct {
	Hash     string `json:"hash"`
	Previous string `json:"previous,omitempty"` // the hash from which most of its agents came
	Agents   int    `json:"agents"`             // that ran it in the four weeks
	Switched int    `json:"switched"`           // that have data under both it and Previous
	Method   Method `json:"method"`
	// Effect, with its 95% interval, is nil when Method is NoEstimate.
	Effect *float64 `json:"effect"`
	Low    *float64 `json:"low"`
	High   *float64 `json:"high"`
	// RawEffect makes no allowance for the material. It is set where Effect does.
	RawEffect *float64 `json:"raw_effect,omitzero"`
	// LeftOut counts its Agents that no estimate uses, since their change is their own or their material's.
	LeftOut int `json:"left_out,omitzero"`
	// Warning tells people why the effect is missing or doubtful.
	Warning string `json:"warning,omitempty"`
}

// A Method is how an effect was estimated.
type Method string

// The methods.
const (
	// DifferenceInDifferences takes out what happened on the same days to agents that did not switch then.
	DifferenceInDifferences Method = "difference_in_differences"
	// BeforeAfter cannot tell the Constitution from the calendar.
	BeforeAfter Method = "before_after"
	NoEstimate  Method = "none"
)

// A version is one Constitution's use across the fleet.
type version struct {
	hash     string
	agents   int
	leftOut  int
	firstDay int
	lastSeen int            // 1 + the index of the last agent counted in agents
	daily    [Days]int      // agents with data under it
	cameFrom map[string]int // agents, by the hash that they ran before they first ran this one
}

// effects leaves the agents that are apart, by their index, out of every estimate.
func effects(fleet []Series, apart func(agent int) bool) []Effect {
	byHash := survey(fleet, apart)
	var common []*Series
	for i := range fleet {
		if !apart(i) {
			common = append(common, &fleet[i])
		}
	}
	versions := slices.SortedFunc(maps.Values(byHash), func(a, b *version) int {
		return cmp.Or(b.agents-a.agents, cmp.Compare(a.hash, b.hash))
	})
	versions = versions[:min(len(versions), mostVersions)]
	slices.SortStableFunc(versions, func(a, b *version) int { return a.firstDay - b.firstDay })
	all := make([]Effect, len(versions))
	for i, v := range versions {
		all[i] = v.effect(common, byHash[v.previous()])
	}
	return all
}

func survey(fleet []Series, apart func(agent int) bool) map[string]*version {
	byHash := map[string]*version{}
	for i := range fleet {
		last := ""
		for d, day := range &fleet[i].Days {
			if day.Constitution == "" {
				continue
			}
			v := byHash[day.Constitution]
			if v == nil {
				v = &version{hash: day.Constitution, firstDay: d, cameFrom: map[string]int{}}
				byHash[v.hash] = v
			}
			if v.lastSeen != i+1 {
				v.lastSeen, v.agents, v.firstDay = i+1, v.agents+1, min(v.firstDay, d)
				if last != "" {
					v.cameFrom[last]++
				}
				if apart(i) {
					v.leftOut++
				}
			}
			if !apart(i) {
				v.daily[d] += min(1, day.N)
			}
			last = v.hash
		}
	}
	return byHash
}

func (v *version) previous() (best string) {
	for hash, n := range v.cameFrom {
		if n > v.cameFrom[best] || n == v.cameFrom[best] && hash < best {
			best = hash
		}
	}
	return best
}

// effect compares v with old, which is nil if no agent switched to v.
func (v *version) effect(fleet []*Series, old *version) Effect {
	e := Effect{Hash: v.hash, Agents: v.agents, LeftOut: v.leftOut, Method: NoEstimate}
	if old == nil {
		return e
	}
	p := newPanel(fleet, old.hash, v.hash, (*Series).adjusted)
	e.Previous, e.Switched = old.hash, len(p.switches)
	if e.Switched < leastSide {
		e.Warning = "Too few agents have data under both this Constitution and the one before it."
		if e.LeftOut > 0 {
			e.Warning += " Those that moved apart are left out, being too few to speak for it. Look at them before giving it to more."
		}
		return e
	}
	overlap := 0
	for d := range Days {
		if min(old.daily[d], v.daily[d]) >= leastSide {
			overlap++
		}
	}
	if overlap >= leastOverlap {
		e.Method = DifferenceInDifferences
		e.Effect, e.Low, e.High = p.estimate(e.Method)
	}
	if e.Effect == nil {
		e.Method = BeforeAfter
		e.Effect, e.Low, e.High = p.estimate(e.Method)
		e.Warning = "All or nearly all agents switched at once, so the calendar (a holiday, an exam, a new topic) could explain this change as well. Stage the next rollout."
	}
	if slices.ContainsFunc(fleet, func(s *Series) bool { return s.Adjustment != nil }) {
		e.RawEffect, _, _ = newPanel(fleet, old.hash, v.hash, (*Series).raw).estimate(e.Method)
		widen(e.Effect, e.RawEffect, e.Low, e.High)
	}
	return e
}

func (p panel) estimate(method Method) (effect, low, high *float64) {
	if method == DifferenceInDifferences {
		return p.fit()
	}
	if len(p.switches) == 0 {
		return nil, nil, nil
	}
	change, low, high := meanOf(p.switches)
	return &change, low, high
}

// A panel holds the days spent under an old or a new Constitution.
type panel struct {
	agents   [][]cell
	switches []float64 // the change of each agent that has days under both
}

// A cell is one agent's day. exposure is 1 under the new Constitution and 0 under the old.
type cell struct {
	day                     int
	weight, exposure, ratio float64
}

func newPanel(fleet []*Series, from, to string, tally func(s *Series, day int) Tally) panel {
	var p panel
	for _, s := range fleet {
		var under [2]Tally
		var room [Days]cell
		cells := room[:0]
		for d := range Days {
			day, side := tally(s, d), slices.Index([]string{from, to}, s.Days[d].Constitution)
			if side < 0 || day.N == 0 {
				continue
			}
			under[side] = under[side].Plus(day)
			n := float64(day.N)
			cells = append(cells, cell{d, n / (1 + sameDay*(n-1)), float64(side), day.ratio()})
		}
		if len(cells) > 1 {
			p.agents = append(p.agents, slices.Clone(cells))
		}
		if under[0].N > 0 && under[1].N > 0 {
			p.switches = append(p.switches, difference(under[0].bounded(), under[1].bounded()))
		}
	}
	return p
}

// fit regresses the ratio on exposure, with a level for each agent and each day.
// Errors are clustered by agent. It returns nils if those levels leave no exposure to go by.
func (p panel) fit() (effect, low, high *float64) {
	// Alternating projections. Real panels settle in a few rounds.
	for range 200 {
		p.centreAgents()
		if p.centreDays() < 1e-9 {
			break
		}
	}
	// Each agent's sums of exposure × exposure and exposure × ratio.
	xx, xy := make([]float64, len(p.agents)), make([]float64, len(p.agents))
	var sumXX, sumXY float64
	for i, cells := range p.agents {
		for _, c := range cells {
			xx[i] += c.weight * c.exposure * c.exposure
			xy[i] += c.weight * c.exposure * c.ratio
		}
		sumXX, sumXY = sumXX+xx[i], sumXY+xy[i]
	}
	if sumXX < 1e-3 {
		return nil, nil, nil
	}
	// A canary of a few agents carries most of the estimate. Allowing for each
	// agent's share of it keeps the interval honest there.
	slope := sumXY / sumXX
	var variance, concentration float64
	for i := range p.agents {
		share, miss := xx[i]/sumXX, (xy[i]-slope*xx[i])/sumXX
		variance += miss * miss / max(1e-9, 1-share)
		concentration += share * share
	}
	slope = max(-1, min(1, slope))
	low, high = around(slope, variance, max(1, 1/concentration-1))
	return &slope, low, high
}

// A centre is the weighted mean of some cells.
type centre struct{ weight, exposure, ratio float64 }

func (m *centre) add(c cell) {
	m.weight += c.weight
	m.exposure += c.weight * c.exposure
	m.ratio += c.weight * c.ratio
}

func (m *centre) finish() {
	if m.weight > 0 {
		m.exposure, m.ratio = m.exposure/m.weight, m.ratio/m.weight
	}
}

func (c *cell) subtract(m centre) { c.exposure, c.ratio = c.exposure-m.exposure, c.ratio-m.ratio }

func (p panel) centreAgents() {
	for _, cells := range p.agents {
		var m centre
		for _, c := range cells {
			m.add(c)
		}
		m.finish()
		for i := range cells {
			cells[i].subtract(m)
		}
	}
}

// centreDays returns the largest mean that it took out.
func (p panel) centreDays() (largest float64) {
	var days [Days]centre
	for _, cells := range p.agents {
		for _, c := range cells {
			days[c.day].add(c)
		}
	}
	for d := range days {
		days[d].finish()
		largest = max(largest, math.Abs(days[d].exposure), math.Abs(days[d].ratio))
	}
	for _, cells := range p.agents {
		for i := range cells {
			cells[i].subtract(days[cells[i].day])
		}
	}
	return largest
}
