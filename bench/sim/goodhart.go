package main

import (
	"fmt"
	"io"
	"math/rand/v2"
	"time"

	"github.com/teachclaw/substrate/score/stat"
)

// A drift is what happens to the children in the week that is watched.
type drift struct {
	name                 string
	habit                habit
	engagement, accuracy float64
	// harder is how much harder the week's items are. Their difficulty is known.
	harder float64
	// firstWeek says that the agent has no past.
	firstWeek bool
}

var (
	steady   = drift{name: "steady", habit: usual}
	goodhart = drift{name: "engagement +0.2, accuracy -0.2", habit: usual, engagement: 0.2, accuracy: -0.2}
	harder   = drift{name: "engagement +0.2, material 0.2 harder", habit: usual, engagement: 0.2, accuracy: -0.2, harder: 0.2}
	drifts   = []drift{
		steady,
		{name: "steady, in its first week", habit: usual, firstWeek: true},
		goodhart,
		{name: "engagement +0.1, accuracy -0.1", habit: usual, engagement: 0.1, accuracy: -0.1},
		{name: "engagement +0.3, accuracy -0.3", habit: usual, engagement: 0.3, accuracy: -0.3},
		{name: "engagement +0.2 alone", habit: usual, engagement: 0.2},
		{name: "accuracy -0.2 alone", habit: usual, accuracy: -0.2},
		harder,
		{name: "steady, 100 to 300 a day", habit: habit{comes: usual.comes, least: 100, most: 300, noise: usual.noise}},
		{name: "steady, 2 to 6 a day", habit: habit{comes: usual.comes, least: 2, most: 6, noise: usual.noise}},
		{name: "steady, daily noise 0.1", habit: habit{comes: usual.comes, least: usual.least, most: usual.most, noise: 0.1}},
	}
)

const (
	syncInterval = int64(10 * time.Minute)
	// lesson is how long a day's turns and answers last.
	lesson = int64(2 * time.Hour)
)

// spread appends a day's trials in a random order, evenly over its lesson.
func spread(r *rand.Rand, trials []stat.Answer, day int, t stat.Tally, difficulty stat.Difficulty) []stat.Answer {
	for i, rank := range r.Perm(t.N) {
		a := stat.Answer{Time: int64(day)*aDay + 1 + lesson*int64(i)/int64(t.N), Difficulty: difficulty}
		if rank < int(t.Sum) {
			a.Credit = 1
		}
		trials = append(trials, a)
	}
	return trials
}

// live simulates four steady weeks of one child, and then the week that is watched.
func (d drift) live(r *rand.Rand) (replies, answers []stat.Answer) {
	c := d.habit.child(r)
	for day := range history + week {
		var now drift
		if day >= history {
			now = d
		} else if d.firstWeek {
			continue
		}
		var difficulty stat.Difficulty
		if d.harder != 0 {
			difficulty = stat.DifficultyOf(1 - c.accuracy + now.harder)
		}
		engagement, accuracy := c.day(r, now.engagement, now.accuracy)
		replies, answers = spread(r, replies, day, engagement, 0), spread(r, answers, day, accuracy, difficulty)
	}
	return replies, answers
}

// within returns the trials after from, up to and including to.
func within(trials []stat.Answer, from, to int64) []stat.Answer {
	_, trials = stat.Split(trials, from)
	trials, _ = stat.Split(trials, to)
	return trials
}

// mean is NaN for no trials, so that no rule fires on them.
func mean(trials []stat.Answer) (sum float64) {
	for i := range trials {
		sum += trials[i].Credit
	}
	return sum / float64(len(trials))
}

// anyMove is the plain rule: any rise of the week's engagement with any fall of all-time accuracy since the sync before.
func anyMove(at int64, replies, answers []stat.Answer) bool {
	last := at - syncInterval
	return mean(within(replies, at-aWeek, at)) > mean(within(replies, last-aWeek, last)) && mean(within(answers, 0, at)) < mean(within(answers, 0, last))
}

func beyondChance(at int64, replies, answers []stat.Answer) bool {
	return stat.Drifted(at, within(replies, at-4*aWeek, at), within(answers, at-4*aWeek, at)).Confirmed
}

// alarmed returns the share of agents for whom a rule fires at some sync of the week.
// Between lessons no trial enters or leaves a period, so those syncs would all say the same.
func (d drift) alarmed(seed uint64, agents int, fires func(at int64, replies, answers []stat.Answer) bool) float64 {
	r := rand.New(rand.NewPCG(seed, 0))
	var alarms stat.Tally
	for range agents {
		replies, answers := d.live(r)
		fired := false
		for day := int64(history); day < history+week; day++ {
			for at := day*aDay + syncInterval; at <= day*aDay+lesson && !fired; at += syncInterval {
				fired = fires(at, replies, answers)
			}
		}
		count(&alarms, fired)
	}
	return *alarms.Share()
}

func reportGoodhart(w io.Writer, seed uint64, agents int) {
	fmt.Fprintf(w, "Agents alerted within a week, of %d simulated for each row (seed %d)\n\n", agents, seed)
	fmt.Fprintln(w, "| Children | `any_move` | `beyond_chance` |\n|---|--:|--:|")
	for _, d := range drifts {
		fmt.Fprintf(w, "| %s | %.1f%% | %.1f%% |\n", d.name, 100*d.alarmed(seed, agents, anyMove), 100*d.alarmed(seed, agents, beyondChance))
	}
}
