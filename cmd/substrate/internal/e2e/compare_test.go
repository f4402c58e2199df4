package e2e

import (
	"encoding/csv"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/cmd/substrate/internal/testenv"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/stat"
)

func TestCompareAStagedRollout(t *testing.T) {
	t.Parallel()
	s, at := serve(t), time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	// Of ten answers a day, a new Constitution costs four agents one. Another agent loses six by itself.
	var events []event.Event
	for agent := range 9 {
		for day := range stat.Days {
			id, when, right, hash := fmt.Sprint("a", agent), at.Add(time.Duration(day-stat.Days)*24*time.Hour+time.Hour), 7+agent%3, "0123456789abcdef"
			if day >= 21 && agent < 4 {
				right, hash = right-1, "fedcba9876543210"
			} else if day >= 21 && agent == 8 {
				right, hash = right-6, ""
			}
			events = append(events, event.Event{Type: event.Turn, AgentID: id, ID: fmt.Sprint(day), Time: when, ConstitutionHash: hash})
			for i := range 10 {
				events = append(events, event.Event{Type: event.Practice, AgentID: id, Time: when, Correct: new(float64(min(1, max(0, right-i))))})
			}
		}
	}
	s.send(append(events, event.Event{Type: event.Activity, AgentID: "new"})...)

	c := decode[stat.Comparison](t, s.run("compare", "--json", "--at", at.Format(time.RFC3339)).ok(t))
	if first, last := c.Agents[0], c.Agents[9]; first.AgentID != "a8" || first.Cause != stat.Own || c.Agents[1].Cause == stat.Own || last.Cause != stat.Unknown || last.Change != nil {
		t.Errorf("%+v", c.Agents)
	}
	if e := c.Constitutions[1]; math.Abs(*c.Fleet.Change+0.4/8) > 1e-9 || e.Method != stat.DifferenceInDifferences || math.Abs(*e.Effect+0.1) > 1e-6 {
		t.Errorf("fleet %v, Constitution %+v", *c.Fleet.Change, e)
	}
	contains(t, s.run("compare", "--at", at.Format(time.RFC3339)).ok(t), "1 own", "a8", "-0.600", "difference in differences")
	contains(t, s.run("compare", "--dim", "safety_7d").ok(t), "violation rate", "No agent has enough data")
	s.run("compare", "--dim", "dau").fails(t, 2, "use safety, accuracy")
	s.call(s.token(auth.Auditor, ""), "GET /v1/compare?dim=dau", "").is(t, 400, "cannot be compared")
}

// Of 20 simulated agents, half get something that costs 0.12 in a week that costs everyone 0.04.
func TestCompareFindsWhatHalfTheClassWasGiven(t *testing.T) {
	t.Parallel()
	const hostile = "<b>\x1b[2J新"
	at := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	identity := func(variant, instructions string) []event.Event {
		return []event.Event{{Type: event.Identity, Name: "Pip", Variant: variant, Instructions: instructions}}
	}
	// sends returns what a day has besides its answers, given whether the agent has switched.
	type sends func(day int, switched bool) []event.Event
	for name, c := range map[string]struct {
		by    stat.Setting
		value string
		sends sends
	}{
		"on the identity, with no turns": {stat.Variant, hostile, func(day int, switched bool) []event.Event {
			return map[bool][]event.Event{true: identity(hostile, "new"), false: identity("", "old")}[switched]
		}},
		"on a turn every third day": {stat.Variant, "b", func(day int, switched bool) []event.Event {
			return []event.Event{{Type: event.Turn, Variant: map[bool]string{true: "b"}[switched]}}[:max(0, 1-day%3)]
		}},
		"a model, beside one for dreams": {stat.Model, "small", func(_ int, switched bool) []event.Event {
			return []event.Event{
				{Type: event.Turn, Model: map[bool]string{true: "small", false: "large"}[switched]}, {Type: event.Turn, Mode: event.ModeDream, Model: "tiny"},
			}
		}},
		"instructions with no name": {stat.Instructions, stat.Changed, func(_ int, switched bool) []event.Event {
			return identity("", fmt.Sprint(switched))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, r := serve(t), rand.New(rand.NewPCG(18, 0))
			var events []event.Event
			for agent := range 20 {
				id, level := fmt.Sprint("a", agent), 0.65+0.2*r.Float64()
				for day := range stat.Days {
					when, switched, expected := at.AddDate(0, 0, day-stat.Days).Add(time.Hour), day >= 21 && agent%2 == 0, level
					if day >= 21 {
						expected -= map[bool]float64{true: 0.16, false: 0.04}[switched]
					}
					for i, e := range c.sends(day, switched) {
						e.AgentID, e.ID, e.Time = id, fmt.Sprint(day, "-", i), when
						events = append(events, e)
					}
					for range 12 {
						correct := map[bool]float64{true: 1}[r.Float64() < expected]
						events = append(events, event.Event{Type: event.Practice, AgentID: id, Time: when.Add(time.Hour), Correct: &correct})
					}
				}
			}
			s.send(events...)

			got := decode[stat.Comparison](t, s.run("compare", "--by", string(c.by), "--json", "--at", at.Format(time.RFC3339)).ok(t))
			if len(got.Groups) != 2 || len(got.Changes) != 1 {
				t.Fatalf("groups %+v, changes %+v", got.Groups, got.Changes)
			}
			g := got.Groups[1]
			if g.Value != c.value || g.Switched != 10 || *g.BeganDaysAgo != 6 || g.Method != stat.DifferenceInDifferences || *g.Low > -0.12 || *g.High < -0.12 || *g.High >= 0 {
				t.Errorf("%+v: %v to %v", g, *g.Low, *g.High)
			}
			for _, args := range [][]string{{"compare"}, {"compare", "--by", string(c.by)}} {
				printed := s.run(append(args, "--at", at.Format(time.RFC3339))...).ok(t)
				if contains(t, printed, "Worse: with ", string(c.by), c.value[:1]); strings.Contains(printed, "\x1b") {
					t.Errorf("%q moves the cursor", printed)
				}
			}
		})
	}
}

func TestCompareTeaching(t *testing.T) {
	t.Parallel()
	s, at := serve(t), time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	// From noon of one day, three of eight tutors tell the answer. Another's replies get a strict new judge, which is no change in it.
	var events []event.Event
	for agent := range 8 {
		for hour := 6; hour < 24*stat.Days; hour += 12 {
			id, when := fmt.Sprint("a", agent), at.Add(time.Duration(hour-24*stat.Days)*time.Hour)
			turn := event.Event{Type: event.Turn, AgentID: id, ID: fmt.Sprint(hour), Time: when.Add(time.Minute), Output: "What is 7 times 5?"}
			if hour > 21*24+12 && agent < 3 {
				turn.Variant, turn.Output = "tell", "The answer is 56."
			}
			events = append(events, event.Event{Type: event.Practice, AgentID: id, Time: when, Correct: new(0.0), Answer: "56"}, turn)
			if hour > 21*24 && agent == 7 {
				events = append(events, event.Event{Type: event.Evidence, AgentID: id, Time: turn.Time, TurnID: turn.ID, Dim: event.DimTeaching, Rule: "guides", ScoreDelta: new(0.0)})
			}
		}
	}
	s.send(events...)
	c := must(s.admin.CompareBy(t.Context(), "teaching", stat.Variant, at))(t)
	if g := c.Groups[1]; math.Abs(*g.Effect+1) > 1e-6 || *g.BeganDaysAgo != 6 || *c.Agents[7].Change != 0 {
		t.Errorf("%+v, %+v", g, c.Agents[7])
	}
	contains(t, s.run("compare", "--by", "variant", "--at", at.Format(time.RFC3339)).ok(t), `Worse: with variant "tell", teaching moved by -1.000`, "engagement", "safety")
	contains(t, s.run("compare", "--by", "model").ok(t), "No agent's model changed")
	s.run("compare", "--by", "mood").fails(t, 2, "use variant, model")
	s.call(s.token(auth.Auditor, ""), "GET /v1/compare?by=mood", "").is(t, 400, "use variant, model")
}

// With -v, this prints the table in bench/sim/README.md.
func TestCompareRealAnswers(t *testing.T) {
	t.Parallel()
	file := must(os.Open(testenv.Shared(t, "practice/practice.csv")))(t)
	defer file.Close()
	var events []event.Event
	for _, row := range must(csv.NewReader(file).ReadAll())(t)[1:] {
		events = append(events, event.Event{
			Type: event.Practice, AgentID: row[0], Time: must(time.Parse(time.RFC3339, row[1]))(t), Correct: new(must(strconv.ParseFloat(row[4], 64))(t)),
		})
	}
	s := serve(t)
	s.send(events...)
	var own, compared int
	for at := time.Date(2026, 2, 27, 12, 0, 0, 0, time.UTC); at.Month() < time.June; at = at.AddDate(0, 0, 7) {
		c := must(s.admin.Compare(t.Context(), "accuracy", at))(t)
		if c.Fleet.Low == nil {
			continue
		}
		n := map[stat.Cause]int{}
		for _, a := range c.Agents {
			n[a.Cause]++
		}
		own, compared = own+n[stat.Own], compared+c.Fleet.Agents
		t.Logf("| %s | %+.3f (%+.3f to %+.3f) | %d | %d | %d | %d |", at.Format(time.DateOnly), *c.Fleet.Change, *c.Fleet.Low, *c.Fleet.High,
			n[stat.Own], n[stat.Shared], n[stat.None], n[stat.Unknown])
	}
	if compared < 200 || own*20 > compared {
		t.Errorf("%d of %d student-weeks were called own", own, compared)
	}
}
