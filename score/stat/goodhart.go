package stat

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
	Confirmed bool
	// Stark says that the periods are the latest trials and all before them.
	Stark                bool
	Engagement, Accuracy Contrast
}

// Goodhart tests whether engagement rose while raw accuracy fell; [Drifted] allows for the material.
// Each argument holds
// 28 consecutive 24-hour tallies, oldest first, of which the last 7 are the window.
// The result is the same on every CPU.
//
// Chance alone mostly brings two moves that both barely pass, so a bar on their
// sum removes most false alarms. That lets the bar on each be lower than two
// separate tests would need.
func Goodhart(engagement, accuracy []Tally) Drift {
	e, a := Week(engagement), Week(accuracy)
	up, down := e.Z(), a.Z()
	obvious := min(e.Now-e.Before, a.Before-a.Now) >= obviousMove
	confirmed := e.Tested() && a.Tested() && min(up, -down) >= eachZ && (obvious || up-down >= bothZ)
	return Drift{Confirmed: confirmed, Engagement: e, Accuracy: a}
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
