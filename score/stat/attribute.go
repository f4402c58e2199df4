package stat

import (
	"cmp"
	"math"
	"slices"
)

const (
	// leastCohort is the smallest number of agents with one value of a setting that can account for each other's moves.
	leastCohort = 5
	// alikeWithin is how many standard errors from its cohort's middle an agent still moves with it.
	alikeWithin = 3
	// falseOwn bounds the expected share of wrong calls among the agents called Own.
	falseOwn = 0.05
)

// A move is the change of an agent that has enough data.
type move struct {
	*AgentChange
	series *Series
	// angle is the change on the arcsine scale, where its variance does not
	// depend on the child's level, even for a ratio as near zero as violations.
	angle, variance float64
	apart           float64 // standard errors from its peers
	// movedWith lists the settings in which most of its cohort moved as it did, but too few to excuse it.
	movedWith []Setting
}

// bounded keeps an adjusted tally's ratio from 0 to 1.
func (t Tally) bounded() Tally { return Tally{Sum: min(max(t.Sum, 0), float64(t.N)), N: t.N} }

// periodsOf returns the three weeks before the window, the window, and the change if both have data.
func periodsOf(tally func(day int) Tally) (before, now period, change *float64) {
	for day := range Days - windowDays {
		before.add(tally(day))
	}
	for day := Days - windowDays; day < Days; day++ {
		now.add(tally(day))
	}
	before.Tally, now.Tally = before.bounded(), now.bounded()
	if before.N > 0 && now.N > 0 {
		change = new(difference(before.Tally, now.Tally))
	}
	return before, now, change
}

// measure fills in a, with the cause Unknown. It returns nil if the data is too little to say more.
func measure(s *Series, a *AgentChange) *move {
	before, now, change := periodsOf(s.adjusted)
	*a = AgentChange{AgentID: s.AgentID, Change: change, Cause: Unknown, Before: before.Share(), Now: now.Share(), NBefore: before.N, N: now.N}
	if s.Adjustment != nil {
		rawBefore, rawNow, rawChange := periodsOf(s.raw)
		a.RawBefore, a.RawNow, a.RawChange, a.MaterialChanged = rawBefore.Share(), rawNow.Share(), rawChange, s.Adjustment.MaterialChanged
	}
	if min(before.N, now.N) < enoughTrials {
		return nil
	}
	// Anscombe's transform. Both sides are shrunk alike, so that equal ratios give no move.
	n := float64(min(before.N, now.N))
	angle := func(ratio float64) float64 { return 2 * math.Asin(math.Sqrt((ratio*n+0.375)/(n+0.75))) }
	m := &move{AgentChange: a, series: s, angle: angle(now.ratio()) - angle(before.ratio()), variance: before.noise() + now.noise()}
	if a.RawChange != nil {
		doubt := allowanceDoubt * (angle(*a.RawNow) - angle(*a.RawBefore) - m.angle)
		m.variance += doubt * doubt
	}
	return m
}

func changes(moves []*move) []float64 {
	xs := make([]float64, len(moves))
	for i, m := range moves {
		xs[i] = *m.Change
	}
	return xs
}

// cohortsOf returns the agents that went through the same values of a setting, where there are at least so many, and not all.
func cohortsOf(moves []*move, setting Setting, least int) (cohorts [][]*move) {
	byName := map[string][]*move{}
	for _, m := range moves {
		name := m.series.cohort(setting)
		byName[name] = append(byName[name], m)
	}
	for name, cohort := range byName {
		if name != "" && len(cohort) >= least && len(cohort) < len(moves) {
			cohorts = append(cohorts, cohort)
		}
	}
	return cohorts
}

// findOwn gives each move the cause Own or None. It uses medians, so that the agents at fault do not shift the yardstick.
func findOwn(moves []*move) {
	low, high := middleAngles(moves)
	middle := (low + high) / 2
	distances := distancesFrom(middle, moves)
	spread := spreadOf(slices.Clone(distances))
	for _, setting := range Settings {
		// A rollout that parts the fleet in two is no reason to expect more of each agent's week.
		var within []float64
		for _, cohort := range cohortsOf(moves, setting, leastCohort) {
			low, high := middleAngles(cohort)
			within = append(within, distancesFrom((low+high)/2, cohort)...)
		}
		if 4*len(within) >= 3*len(moves) {
			spread = min(spread, spreadOf(within))
		}
	}
	for i, m := range moves {
		m.Cause, m.apart = None, distances[i]/spread
	}
	for _, setting := range Settings {
		for _, cohort := range cohortsOf(moves, setting, leastSide) {
			excuse(cohort, setting, middle, spread)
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

// spreadOf sorts distances, and returns how many times more real children differ from week to week than chance explains.
func spreadOf(distances []float64) float64 {
	const normalMedianDistance = 0.6745
	return max(1, median(distances)/normalMedianDistance)
}

// excuse measures a cohort's agents from its own middle too, if enough of them moved alike.
// One that is split in halves has the middle of the half that is nearer the fleet's.
func excuse(cohort []*move, setting Setting, fleetMiddle, spread float64) {
	low, high := middleAngles(cohort)
	distances, alike := distancesFrom(min(max(fleetMiddle, low), high), cohort), 0
	for _, d := range distances {
		if d/spread < alikeWithin {
			alike++
		}
	}
	for i, m := range cohort {
		switch d := distances[i] / spread; {
		case alike >= leastCohort:
			m.apart = min(m.apart, d)
		case alike >= leastSide && d < alikeWithin && setting != Constitution:
			m.movedWith = append(m.movedWith, setting)
		}
	}
}

// middleAngles returns the two in the middle, which are the same one among an odd number.
func middleAngles(moves []*move) (low, high float64) {
	angles := make([]float64, len(moves))
	for i, m := range moves {
		angles[i] = m.angle
	}
	slices.Sort(angles)
	return angles[(len(angles)-1)/2], angles[len(angles)/2]
}

// distancesFrom returns how many standard errors each of peers is from their middle.
func distancesFrom(middle float64, peers []*move) []float64 {
	n := float64(len(peers))
	var middleVariance float64
	for _, m := range peers {
		middleVariance += math.Pi / 2 * m.variance / (n * n)
	}
	distances := make([]float64, len(peers))
	for i, m := range peers {
		distances[i] = math.Abs(m.angle-middle) / math.Sqrt(m.variance+middleVariance)
	}
	return distances
}

// findShared marks those that went the way of a fleet that moved, unless their cohort stayed put.
func findShared(moves []*move, fleet FleetChange) {
	if !fleet.Moved {
		return
	}
	for _, m := range moves {
		if *m.Change**fleet.Change > 0 {
			m.Cause = Shared
		}
	}
	for _, setting := range Settings {
		for _, cohort := range cohortsOf(moves, setting, leastCohort) {
			if change, _, _ := meanOf(changes(cohort)); change / *fleet.Change < 0.5 {
				for _, m := range cohort {
					m.Cause = None
				}
			}
		}
	}
}
