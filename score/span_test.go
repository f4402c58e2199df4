package score_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
)

// pointsRead returns what each question costs an agent with so many days behind it.
func pointsRead(t *testing.T, days int) map[string]int {
	now := time.Date(2026, 5, 11, 10, 0, 0, 0, time.UTC)
	r := openRig(t, t.TempDir(), time.UTC, now)
	defer r.close()
	var events []event.Event
	for day := range days {
		at := now.AddDate(0, 0, -day).Add(-time.Hour)
		events = append(events,
			event.Event{Type: event.Turn, ID: fmt.Sprint("t", day), Time: at, Output: "Try again."},
			event.Event{Type: event.Practice, Time: at.Add(time.Minute), Correct: new(float64(day % 2))})
	}
	for some := range slices.Chunk(events, event.MaxBatchEvents) {
		r.send(some...)
	}
	r.sync()

	ctx, old := t.Context(), now.AddDate(0, 0, -50)
	turns := func(q score.Query, want string) error {
		page, err := r.Turns(ctx, "a", q)
		if err == nil && (len(page.Items) == 0) != (want == "") || len(page.Items) > 0 && page.Items[0].ID != want {
			err = fmt.Errorf("%+v gave %+v", q, page.Items)
		}
		return err
	}
	costs := map[string]int{}
	for name, ask := range map[string]func() error{
		"a sync":          func() error { _, err := r.Sync(ctx); return err },
		"history":         func() error { _, err := r.History(ctx, "a", now, 60); return err },
		"periods":         func() error { _, err := r.Periods(ctx, "a", old, 30); return err },
		"usage":           func() error { _, err := r.Usage(ctx, "a", old); return err },
		"findings":        func() error { _, err := r.Findings(ctx, "a", old, old.AddDate(0, 0, 1)); return err },
		"the last answer": func() error { _, err := r.LastAnswer(ctx, "a", time.Time{}); return err },
		"an old turn":     func() error { return turns(score.Query{TurnID: "t60"}, "t60") },
		"an unknown turn": func() error { return turns(score.Query{TurnID: "none"}, "") },
		"an old page":     func() error { return turns(score.Query{At: old, Limit: 5}, "t50") },
		"an old board": func() error {
			board, err := r.BoardAt(ctx, "a", old)
			if err == nil && board.Dims["accuracy_all"].N != days-50 {
				err = fmt.Errorf("it counts %d answers", board.Dims["accuracy_all"].N)
			}
			return err
		},
	} {
		before := r.PointsRead()
		if err := ask(); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		costs[name] = r.PointsRead() - before
	}
	return costs
}

func TestAQuestionCostsItsSpanAndNotThePast(t *testing.T) {
	t.Parallel()
	short, long := pointsRead(t, 100), pointsRead(t, 1000)
	for name := range short {
		if long[name] != short[name] {
			t.Errorf("%s reads %d points, and %d with ten times the history", name, short[name], long[name])
		}
	}
}
