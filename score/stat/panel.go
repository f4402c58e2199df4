package stat

import (
	"math"
	"slices"
)

// A panel holds the days spent under an old or a new value of a setting.
type panel struct {
	agents   [][]cell
	switches []float64 // the change of each agent that has days under both
	trials   int       // under the new value
}

// A cell is one agent's day. exposure is 1 under the new value and 0 under the old.
type cell struct {
	day                     int
	weight, exposure, ratio float64
}

// newPanel takes the days under two values. An agent that never ran the new one also gives its days under a rival, unless that is "".
func newPanel(fleet []*Series, setting Setting, from, to, rival string, tally func(s *Series, day int) Tally) panel {
	var p panel
	for _, s := range fleet {
		var under [2]Tally
		var room [Days]cell
		cells, standsBy := room[:0], rival != "" && !s.ran(setting, to)
		for d := range Days {
			day, value, side := tally(s, d), s.Days[d].Of(setting), 0
			if value == to {
				side = 1
			}
			if day.N == 0 || side == 0 && value != from && (value != rival || !standsBy) {
				continue
			}
			under[side] = under[side].Plus(day)
			n := float64(day.N)
			cells = append(cells, cell{d, n / (1 + sameDay*(n-1)), float64(side), day.ratio()})
		}
		p.trials += under[1].N
		if len(cells) > 1 {
			p.agents = append(p.agents, slices.Clone(cells))
		}
		if under[0].N > 0 && under[1].N > 0 {
			p.switches = append(p.switches, difference(under[0].bounded(), under[1].bounded()))
		}
	}
	return p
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
