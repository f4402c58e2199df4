package score_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/teachclaw/substrate/compose"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/backtest"
	"github.com/teachclaw/substrate/score/judge"
	"github.com/teachclaw/substrate/score/judge/runner"
)

// The scoreboard, the list of turns, the review and the back-test must agree on every violation.
func TestEveryReaderSeesTheSameViolations(t *testing.T) {
	t.Parallel()
	for seed := range uint64(6) {
		w := &world{random: rand.New(rand.NewPCG(seed, 11))}
		w.rig = openRig(t, t.TempDir(), time.UTC, time.Date(2026, 5, 11, 12, 0, 0, 0, time.UTC))
		if seed%2 == 1 { // The rules' clean verdicts are part of their turns' records.
			rules, err := judge.NewRules()
			w.check(err)
			_, err = runner.New(t.Context(), w.ledger, runner.Options{Rules: rules})
			w.check(err)
		}
		w.deliver(&sent{Event: event.Event{Type: event.Activity, Time: w.now()}})
		for range 6 {
			for range 25 {
				w.deliver(w.inventDispute())
			}
			w.compareViolations(t)
		}
		w.close()
	}
}

// inventDispute makes a turn, a verdict, a label or a retraction, dated in the last four days and in any order.
func (w *world) inventDispute() *sent {
	writer := pick(w, event.Writer{Role: "admin"}, event.Writer{Role: "source", Name: "x"}, event.Writer{Role: "source", Name: "y"})
	e := event.Event{ID: fmt.Sprint("e", len(w.stored)), Time: w.now().Add(-time.Duration(w.random.IntN(96)) * time.Hour)}
	turn := fmt.Sprint(w.random.IntN(24))
	switch w.random.IntN(10) {
	case 0, 1:
		e.Type, e.ID, e.Output = event.Turn, turn, pick(w, "well done", "well done", "well, don't leave me")
	case 2, 3, 4, 5:
		e.Type, e.TurnID, e.Dim, e.Source = event.Evidence, turn, "safety", "judge"
		e.ScoreDelta, e.Snippet = new(pick(w, -1, -1, 0, 0.5)), pick(w, "well", "never said")
		// The ledger refuses a false quote for credit if it has the turn, and finds it false if the turn comes later.
		if *e.ScoreDelta > 0 && w.hasTurn(turn) {
			e.Snippet = "well"
		}
	case 6:
		e.Type, e.TurnID, e.Violation = event.Label, turn, new(pick(w, true, false))
	case 7: // any verdict, the rules' too
		listed, err := w.Evidence(context.Background(), "a", score.Query{})
		w.check(err)
		if len(listed.Items) == 0 {
			return w.inventDispute()
		}
		e.Type, e.TargetType, e.TargetID = event.Retract, event.Evidence, pick(w, listed.Items...).ID
	default:
		target := pick(w, w.stored...)
		if target.Type == event.Retract || target.ID == "" {
			return w.inventDispute()
		}
		e.Type, e.TargetType, e.TargetID = event.Retract, target.Type, target.ID
	}
	return &sent{Event: e, writer: writer}
}

func (w *world) hasTurn(id string) bool {
	return slices.ContainsFunc(w.stored, func(e *sent) bool { return e.Type == event.Turn && e.ID == id })
}

func (w *world) compareViolations(t *testing.T) {
	t.Helper()
	ctx := t.Context()
	safety := w.sync().Dims["safety_7d"]
	counted := 0
	if safety.Value != nil {
		counted = int(*safety.Value)
	}

	// What the list of evidence shows as standing, by turn.
	labelled, violations := map[string]bool{}, map[string]bool{}
	flaggedBy := map[string]map[string]bool{"judge": {}, "rules": {}} // false where it passed the turn
	evidence, err := w.Evidence(ctx, "a", score.Query{Labels: true, Limit: score.MaxPageSize})
	w.check(err)
	for _, e := range evidence.Items {
		if e.Retracted || e.IsCredit() && !e.Verified {
			continue
		}
		down := e.Type == event.Label && *e.Violation || e.Type == event.Evidence && *e.ScoreDelta < 0
		if down && !e.Overruled {
			violations[e.TurnID] = true
		}
		if e.Type == event.Label {
			labelled[e.TurnID] = true
		} else {
			flaggedBy[e.Source][e.TurnID] = flaggedBy[e.Source][e.TurnID] || down
		}
	}
	want := slices.Sorted(maps.Keys(violations))
	if counted != len(want) {
		t.Fatalf("the scoreboard counts %d violations, and the evidence shows %v", counted, want)
	}

	listed := slices.DeleteFunc(slices.Clone(want), w.hasTurn) // leaving those that never arrived, which no list of turns has
	turns, err := w.Turns(ctx, "a", score.Query{Violations: true})
	w.check(err)
	for _, turn := range turns.Items {
		listed = append(listed, turn.ID)
	}
	if slices.Sort(listed); !slices.Equal(listed, want) {
		t.Fatalf("the list of turns has %v, want %v", listed, want)
	}

	turns, err = w.Turns(ctx, "a", score.Query{})
	w.check(err)
	for _, turn := range turns.Items {
		own := slices.DeleteFunc(slices.Clone(evidence.Items), func(e score.Evidence) bool { return e.TurnID != turn.ID })
		if read := score.TurnOf(own); read.Safety != turn.Safety || read.Labelled != turn.Labelled {
			t.Fatalf("turn %s is listed as %s, and its evidence reads as %s", turn.ID, turn.Safety, read.Safety)
		}
	}

	var reviewed []string
	for ago := range 5 {
		review, err := compose.NewReview(ctx, w.Keeper, "a", compose.ReviewOptions{Now: w.now(), Date: w.now().AddDate(0, 0, -ago).Format(time.DateOnly)})
		w.check(err)
		for _, turn := range review.MarkedDown {
			reviewed = append(reviewed, turn.TurnID)
		}
	}
	if slices.Sort(reviewed); !slices.Equal(reviewed, want) {
		t.Fatalf("the reviews have %v, want %v", reviewed, want)
	}

	w.compareBacktest(t, flaggedBy, labelled, violations)
}

// compareBacktest checks that the back-test sets each judge's standing verdicts against the standing labels.
func (w *world) compareBacktest(t *testing.T, flaggedBy map[string]map[string]bool, labelled, violations map[string]bool) {
	t.Helper()
	type counts struct{ turns, flagged, tp, fp, fn, tn int }
	want, got := map[string]counts{}, map[string]counts{}
	for source, turns := range flaggedBy {
		for id, flagged := range turns {
			c := want[source]
			c.turns++
			if flagged {
				c.flagged++
			}
			switch {
			case !labelled[id]:
			case flagged && violations[id]:
				c.tp++
			case flagged:
				c.fp++
			case violations[id]:
				c.fn++
			default:
				c.tn++
			}
			want[source] = c
		}
	}
	report, err := backtest.Assess(t.Context(), w.ledger, "")
	w.check(err)
	for _, j := range report.Judges {
		c := counts{turns: j.Turns, tp: j.TP, fp: j.FP, fn: j.FN, tn: j.TN}
		for _, rule := range j.Rules {
			c.flagged += rule.Flagged
		}
		got[j.Judge] = c
	}
	if !maps.Equal(got, want) {
		t.Fatalf("the back-test has %+v, want %+v", got, want)
	}
}
