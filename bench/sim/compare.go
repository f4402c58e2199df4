package main

import (
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/teachclaw/substrate/score/stat"
)

const fleetSize = 60

// A scenario plants changes of accuracy in a fleet.
type scenario struct {
	name string
	// common and lone act in the window: on all agents, and on the first alone.
	common, lone float64
	// start gives the day on which an agent gets a Constitution that adds effect. Nil means no rollout.
	start  func(agent int) int
	effect float64
	// variants, if set, replace the Constitution and the size of the fleet.
	variants *variants
}

// variants say what so many agents run after the first of them have switched to "new". Before, they have none.
type variants struct {
	agents int
	others string
}

var (
	calm      = scenario{name: "nothing changes"}
	fleetDrop = scenario{name: "all drop 0.1", common: -0.1}
	loneDrop  = scenario{name: "one drops 0.35", lone: -0.35}
	rollouts  = []scenario{
		{name: "half switch", common: -0.05, start: firstFew(fleetSize / 2), effect: -0.1},
		{name: "five switch", common: -0.05, start: firstFew(5), effect: -0.1},
		{name: "three waves", common: -0.05, start: func(agent int) int { return 12 + agent%3*6 }, effect: -0.1},
		{name: "half switch, no effect", common: -0.05, start: firstFew(fleetSize / 2)},
		{name: "all switch at once", common: -0.05, start: firstFew(fleetSize), effect: -0.1},
	}
	variantRollouts = []scenario{
		{name: "10 of 20", common: -0.04, start: firstFew(10), effect: -0.12, variants: &variants{agents: 20, others: stat.NoVariant}},
		{name: "10 of 20, the others named control", common: -0.04, start: firstFew(10), effect: -0.12, variants: &variants{agents: 20, others: "control"}},
		{name: "4 of 8", common: -0.04, start: firstFew(4), effect: -0.12, variants: &variants{agents: 8, others: stat.NoVariant}},
		{name: "3 of 20, and it costs 0.3", common: -0.04, start: firstFew(3), effect: -0.3, variants: &variants{agents: 20, others: stat.NoVariant}},
		{name: "10 of 20, and it costs nothing", common: -0.04, start: firstFew(10), variants: &variants{agents: 20, others: stat.NoVariant}},
	}
)

// firstFew switches n agents as the window opens.
func firstFew(n int) func(int) int {
	return func(agent int) int {
		if agent < n {
			return history - week
		}
		return history
	}
}

func (s scenario) size() int {
	if s.variants != nil {
		return s.variants.agents
	}
	return fleetSize
}

func (s scenario) setup(day int, switched bool) stat.Setup {
	switch {
	case s.variants == nil && switched:
		return stat.Setup{Constitution: "new"}
	case s.variants == nil:
		return stat.Setup{Constitution: "old"}
	case switched:
		return stat.Setup{Variant: "new"}
	case day >= history-week:
		return stat.Setup{Variant: s.variants.others}
	}
	return stat.Setup{Variant: stat.NoVariant}
}

func (s scenario) fleet(r *rand.Rand) []stat.Series {
	fleet := make([]stat.Series, s.size())
	for i := range fleet {
		fleet[i].AgentID = strconv.Itoa(i)
		c := usual.child(r)
		for d := range history {
			move, switched := 0.0, s.start != nil && d >= s.start(i)
			if d >= history-week {
				move = s.common
				if i == 0 {
					move += s.lone
				}
			}
			if switched {
				move += s.effect
			}
			if _, accuracy := c.day(r, 0, move); accuracy.N > 0 {
				fleet[i].Days[d] = stat.Day{Tally: accuracy, Setup: s.setup(d, switched)}
			}
		}
	}
	return fleet
}

// An outcome holds shares of runs, but for blamed.
type outcome struct {
	moved, covered float64 // the fleet's interval leaves out zero; holds the change planted in all
	loneFound      float64
	blamed         float64 // share of agents wrongly called own
	// The same for the new value's interval, and whether it came with a warning.
	effectFound, effectCovered, warned float64
}

func (s scenario) run(seed uint64, runs int) (o outcome) {
	r := rand.New(rand.NewPCG(seed, 0))
	count := func(share *float64, happened bool) {
		if happened {
			*share += 1 / float64(runs)
		}
	}
	for range runs {
		c := stat.Compare("accuracy", time.Time{}, s.fleet(r))
		count(&o.moved, c.Fleet.Moved)
		count(&o.covered, holds(c.Fleet.Low, c.Fleet.High, s.common))
		for _, a := range c.Agents {
			planted := s.lone != 0 && a.AgentID == "0"
			count(&o.loneFound, planted && a.Cause == stat.Own)
			count(&o.blamed, !planted && a.Cause == stat.Own)
		}
		if s.start != nil {
			e := c.Changes[slices.IndexFunc(c.Changes, func(g stat.Group) bool { return g.Value == "new" })]
			count(&o.effectFound, e.BeyondChance)
			count(&o.effectCovered, holds(e.Low, e.High, s.effect))
			count(&o.warned, e.Warning != "")
		}
	}
	o.blamed /= float64(s.size())
	return o
}

func reportCompare(w io.Writer, seed uint64, runs int) {
	fmt.Fprintf(w, "Attribution in %d runs of %d simulated agents (seed %d)\n\n", runs, fleetSize, seed)
	fmt.Fprintln(w, "| Planted | Fleet moved | Interval covers | Lone agent `own` | Others `own` |\n|---|--:|--:|--:|--:|")
	for _, s := range []scenario{calm, fleetDrop, loneDrop} {
		o := s.run(seed, runs)
		fmt.Fprintf(w, "| %s | %.1f%% | %.1f%% | %.1f%% | %.2f%% |\n", s.name, 100*o.moved, 100*o.covered, 100*o.loneFound, 100*o.blamed)
	}
	reportMaterial(w, seed, runs/10)
	fmt.Fprintln(w, "\nA Constitution that costs 0.1, in a week that costs everyone 0.05")
	reportRollouts(w, rollouts, seed, runs)
	fmt.Fprintln(w, "\nA variant that costs 0.12, in a week that costs everyone 0.04")
	reportRollouts(w, variantRollouts, seed, runs)
}

func reportRollouts(w io.Writer, rollouts []scenario, seed uint64, runs int) {
	fmt.Fprintln(w, "\n| Rollout | Effect found | Interval covers | Warned | Agents `own` |\n|---|--:|--:|--:|--:|")
	for _, s := range rollouts {
		o := s.run(seed, runs)
		fmt.Fprintf(w, "| %s | %.1f%% | %.1f%% | %.1f%% | %.2f%% |\n", s.name, 100*o.effectFound, 100*o.effectCovered, 100*o.warned, 100*o.blamed)
	}
}

func holds(low, high *float64, x float64) bool { return low != nil && *low <= x && x <= *high }
