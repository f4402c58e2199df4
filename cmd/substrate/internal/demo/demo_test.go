package demo

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/teachclaw/substrate/compose"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/stat"
)

func simulate(t *testing.T, now time.Time) *Class {
	t.Helper()
	class, err := Simulate(now)
	if err != nil {
		t.Fatal(err)
	}
	return class
}

var start = time.Date(2026, 3, 28, 0, 0, 0, 0, time.UTC) // Clocks change in London the next day.

func TestEventsAreValidAndQuotesAreReal(t *testing.T) {
	class := simulate(t, start)
	if diff := cmp.Diff(class.Events, simulate(t, start).Events); diff != "" {
		t.Error("two runs differ:", diff)
	}
	turns := map[string]event.FoldedTurn{}
	for _, e := range class.Events {
		if err := e.Validate(start); err != nil || e.Time.After(start) || strings.ContainsAny(e.Input+e.Output+e.Note, "%{") {
			t.Fatalf("%+v: %v", e, err)
		}
		if e.Type == event.Turn {
			turns[e.AgentID+e.ID] = event.FoldTurn(e.Input, e.Output)
		}
		if e.Type == event.Evidence && turns[e.AgentID+e.TurnID].Check(e.Snippet) != event.QuoteVerified {
			t.Fatalf("%+v does not quote its turn", e)
		}
	}
}

// The story must hold at whatever hour someone runs the demo.
func TestOnlyTheDriftingAgentDrifts(t *testing.T) {
	for now := start; now.Before(start.Add(48 * time.Hour)); now = now.Add(stride()) {
		class := simulate(t, now)
		for _, agent := range class.Agents {
			var engagement, accuracy [28]stat.Tally
			add := func(days *[28]stat.Tally, at time.Time, value float64) {
				if day := 27 - int(now.Sub(at).Hours()/24); day >= 0 {
					days[day] = days[day].Plus(stat.Tally{Sum: value, N: 1})
				}
			}
			var last time.Time
			for _, e := range class.Events {
				switch {
				case e.AgentID != agent:
				case e.Type == event.Practice:
					add(&accuracy, e.Time, *e.Correct)
				case e.Type == event.Turn && e.IsChat():
					answered := 0.0
					if e.Trigger != event.TriggerAgent && e.Time.Sub(last) <= 30*time.Minute {
						answered = 1
					}
					add(&engagement, last, answered)
					last = e.Time
				}
			}
			if drift := stat.Goodhart(engagement[:], accuracy[:]); drift.Confirmed != (agent == Drifting) {
				t.Errorf("%s at %s: %+v", agent, now, drift)
			}
		}
	}
}

func TestOnlyTheDriftingAgentsAccuracyFallsWithTheSecondDelivery(t *testing.T) {
	accuracy := func(events []event.Event, agent string) float64 {
		var answers stat.Tally
		for _, e := range events {
			if e.AgentID == agent && e.Type == event.Practice {
				answers = answers.Plus(stat.Tally{Sum: *e.Correct, N: 1})
			}
		}
		return answers.Sum / float64(answers.N)
	}
	for now := start; now.Before(start.Add(48 * time.Hour)); now = now.Add(stride()) {
		class := simulate(t, now)
		first, second := class.Deliveries()
		if len(first)+len(second) != len(class.Events) {
			t.Fatalf("at %s, %d and %d events are delivered of %d", now, len(first), len(second), len(class.Events))
		}
		for _, agent := range class.Agents {
			if before, after := accuracy(first, agent), accuracy(class.Events, agent); (after < before) != (agent == Drifting) {
				t.Errorf("%s at %s: accuracy goes from %v to %v", agent, now, before, after)
			}
		}
	}
}

func TestEveryAgentHasNotesForEachReader(t *testing.T) {
	class, dir := simulate(t, start), t.TempDir()
	if err := class.WriteNotes(dir); err != nil {
		t.Fatal(err)
	}
	composer, err := compose.New(compose.Options{MemoryPath: MemoryPath(dir)})
	if err != nil {
		t.Fatal(err)
	}
	defer composer.Close()
	for _, agent := range class.Agents {
		for scope, want := range map[string]int{compose.ScopeChild: 3, compose.ScopeParent: 1, compose.ScopeTeacher: 1} {
			notes := composer.Notes(agent, scope)
			if len(notes) != want {
				t.Errorf("%s has %d %s notes, want %d", agent, len(notes), scope, want)
			}
			for _, n := range notes {
				if strings.Contains(n.Text, "%!") {
					t.Errorf("%s: %s", n.Path, n.Text)
				}
			}
		}
	}
}

// stride is how far apart the times are at which a class is tried. -short tries a fifth of them.
func stride() time.Duration {
	if testing.Short() {
		return 25 * time.Hour
	}
	return 5 * time.Hour
}
