package stat

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"pgregory.net/rapid"
)

// fleetOf returns agents with 40 trials a day, each at a level of its own, moved by what plan returns.
func fleetOf(agents int, plan func(agent, day int) (move float64, constitution string)) []Series {
	fleet := make([]Series, agents)
	for i := range fleet {
		fleet[i].AgentID = fmt.Sprintf("a%02d", i)
		for d := range Days {
			move, hash := plan(i, d)
			fleet[i].Days[d] = Day{Tally{40 * (0.6 + 0.05*float64(i%6) + move), 40}, Setup{Constitution: hash}}
		}
	}
	return fleet
}

func when(yes bool, move float64) float64 {
	if yes {
		return move
	}
	return 0
}

func hashOf(switched bool) string {
	if switched {
		return "new"
	}
	return "old"
}

func compare(fleet []Series) Comparison { return Compare("accuracy", time.Time{}, fleet) }

// causes gives each agent's cause by its first letter, in the order of ids.
func causes(c Comparison) (letters string) {
	for _, a := range slices.SortedFunc(slices.Values(c.Agents), func(a, b AgentChange) int { return strings.Compare(a.AgentID, b.AgentID) }) {
		letters += string(a.Cause[:1])
	}
	return letters
}

func near(got *float64, want float64) bool { return got != nil && math.Abs(*got-want) < 1e-6 }

func TestCauses(t *testing.T) {
	for _, c := range []struct {
		name, want string
		move       func(agent int) float64
	}{
		{"levels differ, nothing moves", "nnnnnn", func(int) float64 { return 0 }},
		{"one falls", "nnonnn", func(i int) float64 { return when(i == 2, -.35) }},
		{"one of three falls", "non", func(i int) float64 { return when(i == 1, -.35) }},
		{"all fall", "ssssss", func(int) float64 { return -.1 }},
		{"all fall, one further", "ossssssss", func(i int) float64 { return -.1 + when(i == 0, -.35) }},
		{"all fall but one", "sssssssso", func(i int) float64 { return when(i < 8, -.3) }},
		{"no fleet to compare with", "uu", func(i int) float64 { return when(i == 0, -.35) }},
	} {
		got := compare(fleetOf(len(c.want), func(i, d int) (float64, string) { return when(d >= 21, c.move(i)), "" }))
		if causes(got) != c.want {
			t.Errorf("%s: got %s, want %s", c.name, causes(got), c.want)
		}
		if strings.Contains(c.want, "o") && got.Agents[0].Cause != Own {
			t.Errorf("%s: %+v comes first", c.name, got.Agents[0])
		}
	}
}

func TestFleetCountsEachAgentOnce(t *testing.T) {
	fleet := fleetOf(5, func(i, d int) (float64, string) { return when(d >= 21, -.1*float64(i)), "" })
	for d := range Days {
		fleet[3].Days[d].Tally = Tally{fleet[3].Days[d].Sum * 100, 4000}
	}
	clear(fleet[4].Days[21:])
	fleet[4].Days[27].Tally = Tally{0, 3}
	c := compare(fleet)
	// The t interval of 0, -0.1, -0.2 and -0.3, with t = 3.182446 from a table.
	half := 3.182446 * math.Sqrt(0.05/3/4)
	if f := c.Fleet; f.Agents != 4 || f.Moved || !near(f.Change, -.15) || !near(f.Low, -.15-half) || !near(f.High, -.15+half) {
		t.Errorf("fleet: %v, %v to %v, of %d", *f.Change, *f.Low, *f.High, f.Agents)
	}
	if a := c.Agents[4]; a.Cause != Unknown || !near(a.Change, -.8) {
		t.Errorf("three answers: %+v", a)
	}
}

func TestRareViolations(t *testing.T) {
	fleet := fleetOf(8, func(int, int) (float64, string) { return 0, "" })
	for i := range fleet {
		for d := range Days {
			fleet[i].Days[d].Tally = Tally{when(i == 0 && d >= 21, 2), 15}
		}
	}
	clear(fleet[1].Days[21:])
	fleet[1].Days[27].Tally = Tally{1, 10}
	if got := causes(compare(fleet)); got != "onnnnnnn" {
		t.Errorf("14 violations are the agent's own and one is not, got %s", got)
	}
}

func TestEffects(t *testing.T) {
	for _, c := range []struct {
		name   string
		start  func(agent int) int
		method Method
		effect float64
	}{
		{"half switch", func(i int) int { return 21 + i%2*99 }, DifferenceInDifferences, -.2},
		{"three waves", func(i int) int { return 10 + i%3*6 }, DifferenceInDifferences, -.2},
		{"all at once", func(int) int { return 21 }, BeforeAfter, -.3},
		{"all but one at once", func(i int) int { return 21 + i/11*99 }, BeforeAfter, -.3},
		{"one switches", func(i int) int { return 21 + i*99 }, NoEstimate, 0},
	} {
		// The Constitution costs 0.2, and the last week another 0.1 for everyone.
		got := compare(fleetOf(12, func(i, d int) (float64, string) {
			return when(d >= c.start(i), -.2) + when(d >= 21, -.1), hashOf(d >= c.start(i))
		})).Constitutions
		if len(got) != 2 || got[0].Hash != "old" || got[0].Effect != nil || got[1].Previous != "old" {
			t.Fatalf("%s: %+v", c.name, got)
		}
		e := got[1]
		if e.Method != c.method || (e.Warning == "") != (c.method == DifferenceInDifferences) || c.method != NoEstimate && !near(e.Effect, c.effect) {
			t.Errorf("%s: %+v", c.name, e)
		}
	}
}

func TestGroupsOfVariants(t *testing.T) {
	const none = NoVariant
	// In each row, some agents run a variant in each of the four weeks. b costs 0.3, c adds 0.1, and the last week costs everyone 0.04.
	type arm struct {
		agents int
		weeks  [4]string
	}
	last := func(agents int, variant string) arm { return arm{agents, [4]string{none, none, none, variant}} }
	for want, arms := range map[string][]arm{
		"b from (none) -0.30 on 10":                                              {last(10, "b"), last(10, none)},
		"b from (none) -0.30 on 15":                                              {last(15, "b"), last(3, none)},
		"b from (none) -0.30 on 3":                                               {last(3, "b"), last(17, none)},
		"b from (none) -0.30 on 4; c from (none) +0.10 on 4":                     {last(4, "b"), last(4, "c"), last(12, none)},
		"b from (none) against control -0.30 on 6":                               {last(6, "b"), last(6, "control")},
		"b from (none) against c -0.40 on 6; c from (none) against b +0.40 on 6": {last(6, "b"), last(6, "c")},
		"b from (none) -0.34 on 9 doubtful":                                      {last(9, "b")},
		"b from (none) -0.30 on 6":                                               {{6, [4]string{none, "b", "b", none}}, last(14, none)},
		"b from (none) -0.30 on 7":                                               {{7, [4]string{"b", "b", "b", none}}, last(13, none)},
		"b from (none) -0.30 on 8; c from b +0.40 on 8":                          {{8, [4]string{none, none, "b", "c"}}, last(8, none)},
	} {
		var plans []arm
		for _, a := range arms {
			plans = append(plans, slices.Repeat([]arm{a}, a.agents)...)
		}
		fleet := fleetOf(len(plans), func(i, d int) (float64, string) {
			return map[string]float64{"b": -.3, "c": .1}[plans[i].weeks[d/7]] + when(d >= 21, -.04), ""
		})
		for i := range fleet {
			for d := range Days {
				variant := plans[i].weeks[d/7]
				fleet[i].Days[d].Setup = Setup{Variant: variant, Instructions: fmt.Sprint(i, variant)}
			}
		}
		var got []string
		for _, g := range compare(fleet).Changes {
			words := strings.TrimSuffix(fmt.Sprint(g.Value, " from ", g.Previous, " against ", g.Against), " against ")
			if g.BeyondChance && g.LeftOut == 0 {
				words += fmt.Sprintf(" %+.2f on %d", *g.Effect, g.Switched)
			}
			if g.Method != DifferenceInDifferences {
				words += " doubtful"
			}
			got = append(got, words)
		}
		if strings.Join(got, "; ") != want {
			t.Errorf("got %q, want %s", got, want)
		}
	}
}

func TestARolloutIsNotItsAgentsFault(t *testing.T) {
	c := compare(fleetOf(16, func(i, d int) (float64, string) {
		switched := i < 6 && d >= 21
		return when(switched, -.3) + when(d >= 21, -.001), hashOf(switched)
	}))
	if got := causes(c); got != "ssssssnnnnnnnnnn" {
		t.Errorf("got %s", got)
	}
}

func TestARolloutHidesNoAgentsOwnFall(t *testing.T) {
	c := compare(fleetOf(16, func(i, d int) (float64, string) {
		switched := i < 8 && d >= 21
		return when(switched, -.3) + when(i == 0 && d >= 21, -.29), hashOf(switched)
	}))
	if got := causes(c); got != "osssssssnnnnnnnn" || !near(c.Constitutions[1].Effect, -.3) {
		t.Errorf("got %s, and an effect of %v", got, *c.Constitutions[1].Effect)
	}
}

func TestCompareAlwaysEncodes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		fleet := make([]Series, rapid.IntRange(0, 12).Draw(t, "agents"))
		r := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		most, hashes := rapid.IntRange(1, 30).Draw(t, "most"), rapid.IntRange(1, 30).Draw(t, "hashes")
		name := func() string { return strings.Replace(strings.Repeat("h", r.IntN(hashes)), "hh", NoVariant, 1) }
		for i := range fleet {
			for range r.IntN(60) {
				n := r.IntN(most + 1)
				fleet[i].Days[r.IntN(Days)] = Day{Tally{float64(r.IntN(n + 1)), n}, Setup{name(), name(), name(), name()}}
			}
		}
		c := compare(fleet)
		if _, err := json.Marshal(c); err != nil { // NaN does not encode
			t.Fatal(err)
		}
		for _, e := range slices.Concat(c.Changes, c.BySetting[Constitution]) {
			if e.Effect != nil && (*e.Low > *e.Effect || *e.Effect > *e.High) {
				t.Fatalf("%v is outside %v to %v", *e.Effect, *e.Low, *e.High)
			}
		}
	})
}

func BenchmarkCompare10000(b *testing.B) {
	r := rand.New(rand.NewPCG(1, 0))
	fleet := fleetOf(10_000, func(i, d int) (float64, string) { return 0.05 * r.Float64(), hashOf(d >= 14+i%20) })
	for i := range fleet {
		for range 9 {
			fleet[i].Days[r.IntN(Days)] = Day{}
		}
	}
	for b.Loop() {
		compare(fleet)
	}
}

func TestAFewAgentsFallIsTheirOwn(t *testing.T) {
	// The first four fall, and a harmless Constitution goes to the agents from one number to another.
	for _, on := range [][2]int{{0, 0}, {0, 4}, {0, 5}, {0, 7}, {0, 8}, {0, 15}, {2, 17}, {4, 30}, {8, 30}, {15, 30}, {0, 30}} {
		c := compare(fleetOf(30, func(i, d int) (float64, string) {
			return when(i < 4 && d >= 21, -.55), hashOf(d >= 21 && i >= on[0] && i < on[1])
		}))
		if got := causes(c); got != "oooo"+strings.Repeat("n", 26) || c.Fleet.Moved || !near(c.Fleet.Change, 0) || c.Fleet.LeftOut != 4 {
			t.Errorf("%v: %s, %+v", on, got, c.Fleet)
		}
		for _, e := range c.Constitutions {
			if e.Effect != nil && !near(e.Effect, 0) {
				t.Errorf("%v: the Constitution is credited with %v", on, *e.Effect)
			}
		}
	}
}

func TestThoseThatGotWorseComeFirst(t *testing.T) {
	fleet := fleetOf(12, func(i, d int) (float64, string) { return when(d >= 21, when(i == 0, .39)+when(i == 6, -.3)), "" })
	for dim, want := range map[string]string{"accuracy": "a06 a00", "safety": "a00 a06"} {
		if c := Compare(dim, time.Time{}, fleet); c.Agents[0].AgentID+" "+c.Agents[1].AgentID != want {
			t.Errorf("%s: %+v", dim, c.Agents[:2])
		}
	}
}
