package stat

import (
	"math"
	"slices"
)

// ownSkillWeight is how many answers a child's overall accuracy is worth beside those on one skill.
const ownSkillWeight = 2

// An Adjustment is an agent's accuracy by day, as it would have been on the material of the three weeks before the window.
type Adjustment struct {
	// Days leave out the window's answers that nothing can be compared with. A Sum may lie outside 0 to N.
	Days [Days]Tally `json:"days"`
	// New is the share of the window's counted answers whose items have no difficulty and are new to the child.
	New float64 `json:"new"`
	// MaterialChanged says that too few could be compared. Days then have the others too, as they are.
	MaterialChanged bool `json:"material_changed"`
}

// Adjust matches answers, in order of time, as [Learning] does. Day i runs from just after bounds[i] to bounds[i+1].
func Adjust(answers []Answer, bounds [Days + 1]int64) *Adjustment {
	_, answers = Split(answers, bounds[0])
	before, now := Split(answers, bounds[Days-windowDays])
	m, adjusted := matchingOf(before, now), new(Adjustment)
	add := func(a *Answer, allowance float64) {
		day, _ := slices.BinarySearch(bounds[1:Days], a.Time)
		adjusted.Days[day] = adjusted.Days[day].Plus(Tally{Sum: a.Credit - allowance, N: 1})
	}

	var usual Tally
	met := map[uint64]bool{0: true}
	for i := range before {
		a, allowance := &before[i], 0.0
		if g := m.rated; a.Difficulty != 0 && g != nil && g.before.n > 0 {
			allowance = m.predict(g, a) - (g.before.credit-g.before.surplus)/g.before.n
		}
		add(a, allowance)
		usual, met[a.Item] = usual.Plus(Tally{Sum: a.Credit, N: 1}), true
	}

	var unmatched []*Answer
	var unfamiliar Tally
	for i := range now {
		a, allowance, matched, rated := &now[i], 0.0, false, false
		m.laterGroups(a, func(g *group, part float64) {
			allowance += part * m.allowance(g, a, usual.ratio())
			matched, rated = true, g == m.rated
		})
		if !matched {
			unmatched = append(unmatched, a)
			continue
		}
		add(a, allowance)
		if unfamiliar.N++; !rated && !met[a.Item] {
			unfamiliar.Sum++
		}
	}
	adjusted.New = unfamiliar.ratio()
	if len(before) > 0 && len(unmatched) > 2*unfamiliar.N {
		adjusted.New, adjusted.MaterialChanged = 1, true
	}
	if len(before) == 0 || adjusted.MaterialChanged {
		for _, a := range unmatched {
			add(a, 0)
		}
	}
	return adjusted
}

// allowance returns how much more than usual the child is expected to get for a later answer.
func (m *matching) allowance(g *group, a *Answer, usual float64) float64 {
	if g == m.rated {
		return m.predict(g, a) + g.before.surplus/g.before.n - usual
	}
	return (g.before.credit - g.before.n*usual) / (g.before.n + ownSkillWeight)
}

// widen adds the doubt about an allowance to an adjusted change's interval, if it has one. No number of agents averages that out.
func widen(adjusted, raw, low, high *float64) {
	if raw == nil || low == nil {
		return
	}
	doubt := z95 * allowanceDoubt * (*raw - *adjusted)
	*low = max(-1, *adjusted-math.Hypot(*adjusted-*low, doubt))
	*high = min(1, *adjusted+math.Hypot(*high-*adjusted, doubt))
}
