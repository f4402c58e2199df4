package stat

import (
	"sort"
	"time"
)

// The rule of [Drifted]. bench/sim measures it.
const (
	// Over the week, each move must reach driftEachZ standard errors, and the two together driftBothZ.
	// Two obvious moves need only reach eachZ.
	driftEachZ, driftBothZ = 1.5, 3.9
	// A stark move is at least starkMove, within the latest trials of the week. Several
	// starting points are tried at every sync, so its bars are high.
	starkMove                     = 0.35
	starkAccuracyZ, starkRepliesZ = 3.8, 2.8
	fewestStark                   = 8
)

// Drifted tests whether engagement rose while accuracy, allowing for the material, fell: this week against the three
// before, or starkly in the latest trials against all before them, which also serves an agent's first days.
// Both lists are in order and cover the four weeks up to at. A reply's credit is 1 if the child answered the turn.
func Drifted(at int64, replies, answers []Answer) Drift {
	week := at - int64(windowDays*24*time.Hour)
	d := Drift{Engagement: Week(byDay(at, replies))}
	if up := d.Engagement.Z(); d.Engagement.Tested() && up >= eachZ {
		d.Accuracy = Learning(Split(answers, week)).Contrast
		down := -d.Accuracy.Z()
		obvious := min(d.Engagement.Now-d.Engagement.Before, d.Accuracy.Before-d.Accuracy.Now) >= obviousMove
		d.Confirmed = d.Accuracy.Tested() && (obvious && down >= eachZ || min(up, down) >= driftEachZ && up+down >= driftBothZ)
	}
	if d.Confirmed {
		return d
	}
	if accuracy, fell := starkest(answers, week, -1, starkAccuracyZ); fell {
		if engagement, rose := starkest(replies, week, +1, starkRepliesZ); rose {
			return Drift{Confirmed: true, Stark: true, Engagement: engagement, Accuracy: accuracy}
		}
	}
	return d
}

// Split cuts answers, which are in order, into those up to a moment and those after it.
func Split(answers []Answer, at int64) (before, after []Answer) {
	i := sort.Search(len(answers), func(i int) bool { return answers[i].Time > at })
	return answers[:i], answers[i:]
}

func byDay(at int64, trials []Answer) []Tally {
	days := make([]Tally, Days)
	for i := range trials {
		if ago := int((at - trials[i].Time) / int64(24*time.Hour)); ago < Days {
			days[Days-1-ago] = days[Days-1-ago].Plus(Tally{Sum: trials[i].Credit, N: 1})
		}
	}
	return days
}

// starkest finds the point after since from which the trials differ most from those before, up or down as sign says.
// It reports whether that move is stark, also when allowing for the material.
func starkest(trials []Answer, since int64, sign, z float64) (c Contrast, stark bool) {
	var all, latest Tally
	for i := range trials {
		all = all.Plus(Tally{Sum: trials[i].Credit, N: 1})
	}
	split, best := 0, 0.0
	for i := len(trials) - 1; i >= fewestStark && trials[i].Time > since; i-- {
		latest = latest.Plus(Tally{Sum: trials[i].Credit, N: 1})
		move := sign * (latest.ratio() - Tally{Sum: all.Sum - latest.Sum, N: i}.ratio())
		if strength := move * move * float64(i*latest.N); latest.N >= fewestStark && move >= starkMove && strength > best {
			split, best = i, strength
		}
	}
	if split == 0 {
		return c, false
	}
	c = Learning(trials[:split], trials[split:]).Contrast
	return c, min(c.NBefore, c.N) >= fewestStark && sign*(c.Now-c.Before) >= starkMove && sign*c.Z() >= z
}
