package stat

import "math"

// windowDays is the length of the window that is compared with the days before it.
const windowDays = 7

// The confirmation rule. bench/sim measures it.
const (
	// minTrials is the least data that each ratio needs in the window, and before it.
	minTrials = 12
	// Each move must reach eachZ standard errors, and the two together bothZ.
	eachZ, bothZ = 1.35, 3.6
	// Two moves that round to 0.3 or more are spared bothZ, which a child who came on few days cannot reach.
	obviousMove = 0.295
	// sameDay is the correlation of two trials on one day. Children have good and
	// bad days: a standard deviation of 0.05 around a ratio of 0.7 gives this value.
	sameDay = 0.012
)

// A Drift compares an agent's window with the weeks before it.
type Drift struct {
	// Confirmed says that engagement is up and accuracy down, beyond chance.
	Confirmed            bool
	Engagement, Accuracy Shift
}

// A Shift is a ratio before the window and in it. A side with no trials is 0.
type Shift struct{ Before, Now float64 }

// Goodhart tests whether engagement rose while accuracy fell. Each argument holds
// 28 consecutive 24-hour tallies, oldest first, of which the last 7 are the window.
// The result is the same on every CPU.
//
// Chance alone mostly brings two moves that both barely pass, so a bar on their
// sum removes most false alarms. That lets the bar on each be lower than two
// separate tests would need.
func Goodhart(engagement, accuracy []Tally) Drift {
	e, up := shiftOf(engagement)
	a, down := shiftOf(accuracy)
	obvious := min(e.Now-e.Before, a.Before-a.Now) >= obviousMove
	return Drift{Confirmed: min(up, -down) >= eachZ && (obvious || up-down >= bothZ), Engagement: e, Accuracy: a}
}

// shiftOf returns the window's move, and its size in standard errors: 0 on too little data.
func shiftOf(days []Tally) (Shift, float64) {
	split := max(0, len(days)-windowDays)
	before, now := periodOf(days[:split]), periodOf(days[split:])
	shift := Shift{before.ratio(), now.ratio()}
	p := before.Plus(now.Tally).ratio()
	if min(before.N, now.N) < minTrials || p <= 0 || p >= 1 {
		return shift, 0
	}
	return shift, (shift.Now - shift.Before) / math.Sqrt(p*(1-p)*(before.noise()+now.noise()))
}

// A period is some days' trials together.
type period struct {
	Tally
	pairs int64 // ordered pairs of trials that share a day
}

func periodOf(days []Tally) period {
	var p period
	for _, day := range days {
		p.add(day)
	}
	return p
}

func (p *period) add(day Tally) {
	p.Tally = p.Plus(day)
	p.pairs += int64(day.N) * int64(day.N-1)
}

// noise is the variance of the period's ratio, in units of one trial's variance.
func (p period) noise() float64 {
	n := float64(p.N)
	return (n + float64(sameDay*float64(p.pairs))) / (n * n)
}

// changeZ keeps false calls near 5% when an agent's three frequent ratios are each tested.
const changeZ = 2.4

// A Change is one ratio's window against the days before it.
type Change struct {
	Shift
	// Tested says that both sides have enough trials to tell.
	Tested, BeyondChance bool
}

// Changed tests whether a ratio moved, either way. days is as for [Goodhart].
func Changed(days []Tally) Change {
	split := max(0, len(days)-windowDays)
	shift, z := shiftOf(days)
	fewest := min(periodOf(days[:split]).N, periodOf(days[split:]).N)
	return Change{Shift: shift, Tested: fewest >= minTrials, BeyondChance: math.Abs(z) >= changeZ}
}
