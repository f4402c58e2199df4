package main

import (
	"fmt"
	"io"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/teachclaw/substrate/score/stat"
)

const (
	classSize = 30
	seniors   = 20  // other children, who met both banks of items before the four weeks
	bankSize  = 100 // items
)

// A class answers items of one skill from a bank, and in the window from a second one.
type class struct {
	name string
	// The first few agents fall from 0.8 to 0.25, and a harmless Constitution goes to those from one number to another.
	falling, from, to int
	// The second bank is so much harder, and everyone's accuracy falls by so much more.
	harder, fall float64
	unseen       bool // nobody has met the second bank before
}

var classes = []class{
	{name: "4 fall, of 15 on the old Constitution", falling: 4, from: 15, to: 30},
	{name: "4 fall, of 15 on the new", falling: 4, to: 15},
	{name: "4 fall, of 8 on the new", falling: 4, to: 8},
	{name: "4 fall, of 5 on the new", falling: 4, to: 5},
	{name: "4 fall, and are all on the new", falling: 4, to: 4},
	{name: "Items 0.2 harder", to: 15, harder: 0.2},
	{name: "All fall 0.1", to: 15, fall: 0.1},
	{name: "Items 0.2 harder, and all fall 0.2", to: 15, harder: 0.2, fall: 0.2},
	{name: "Unseen items 0.2 harder", to: 15, harder: 0.2, unseen: true},
	{name: "Unseen items, and all fall 0.2", to: 15, fall: 0.2, unseen: true},
}

// answer returns one to an item of the first or the second bank. Items differ by up to 0.1 either way.
func (c class) answer(r *rand.Rand, at int64, bank int, level float64) stat.Answer {
	item := r.IntN(bankSize)
	a := stat.Answer{Time: at, Item: uint64(2 + bank*bankSize + item), Skill: 1}
	if r.Float64() < level-c.harder*float64(bank)+0.2*(float64(item)/bankSize-0.5) {
		a.Credit = 1
	}
	return a
}

func (c class) fleet(r *rand.Rand) []stat.Series {
	var bounds [history + 1]int64
	for d := range bounds {
		bounds[d] = int64(1+d) * aDay
	}
	pool := stat.NewPool[int]()
	for senior := range seniors {
		for i := range 2 * bankSize {
			if bank := i % 2; bank == 0 || !c.unseen {
				pool.Add(classSize+senior, c.answer(r, 1, bank, 0.8))
			}
		}
	}
	fleet, answers := make([]stat.Series, classSize), make([][]stat.Answer, classSize)
	for i := range fleet {
		fleet[i].AgentID = strconv.Itoa(i)
		for d := range history {
			if r.Float64() >= usual.comes {
				continue
			}
			day, bank, level := &fleet[i].Days[d], d/(history-week), 0.8+usual.noise*r.NormFloat64()
			if level -= c.fall * float64(bank); bank == 1 && i < c.falling {
				level -= 0.55
			}
			if day.Constitution = "old"; bank == 1 && i >= c.from && i < c.to {
				day.Constitution = "new"
			}
			for range usual.least + r.IntN(usual.most-usual.least+1) {
				a := c.answer(r, bounds[d+1], bank, level)
				pool.Add(i, a)
				answers[i], day.Tally = append(answers[i], a), day.Plus(stat.Tally{Sum: a.Credit, N: 1})
			}
		}
	}
	for i := range fleet {
		pool.Survey(bounds[history]).RateByEarlier(i, answers[i])
		fleet[i].Adjustment = stat.Adjust(answers[i], bounds)
	}
	return fleet
}

// run returns shares of runs, but for found and blamed: the shares of falling and of other agents that are called own.
func (c class) run(seed uint64, runs int) (moved, newMaterial, found, blamed, credited float64) {
	r := rand.New(rand.NewPCG(seed, 0))
	var tallies [5]stat.Tally
	for range runs {
		got := stat.Compare("accuracy", time.Time{}, c.fleet(r))
		count(&tallies[0], got.Fleet.Moved)
		count(&tallies[1], got.Fleet.NewMaterial)
		for _, a := range got.Agents {
			if i, _ := strconv.Atoi(a.AgentID); i < c.falling {
				count(&tallies[2], a.Cause == stat.Own)
			} else {
				count(&tallies[3], a.Cause == stat.Own)
			}
		}
		e := got.Constitutions[1]
		count(&tallies[4], e.Effect != nil && !holds(e.Low, e.High, 0))
	}
	share := func(i int) float64 { return tallies[i].Sum / float64(max(tallies[i].N, 1)) }
	return share(0), share(1), share(2), share(3), share(4)
}

func reportMaterial(w io.Writer, seed uint64, runs int) {
	fmt.Fprintf(w, "\nIn %d runs of %d agents, with items\n\n", runs, classSize)
	fmt.Fprintln(w, "| Planted | Fleet `moved` | `new_material` | Falling agents `own` | Other agents `own` | Constitution given an effect |\n|---|--:|--:|--:|--:|--:|")
	for _, c := range classes {
		moved, newMaterial, found, blamed, credited := c.run(seed, runs)
		fmt.Fprintf(w, "| %s | %.1f%% | %.0f%% | %.1f%% | %.2f%% | %.1f%% |\n", c.name, 100*moved, 100*newMaterial, 100*found, 100*blamed, 100*credited)
	}
}
