package demo

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
)

func TestEachStoryGetsItsVerdictAtAnyHour(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	worseFor := map[string]string{Drifting: score.LearningFinding, Dictating: score.GivenAwayFinding, Swapped: event.GivesAnswer.String()}
	changed := map[string]string{Swapped: score.ModelChange, Advancing: score.MaterialChange}
	for now := start; now.Before(start.Add(24 * time.Hour)); now = now.Add(stride()) {
		dir := t.TempDir()
		l, err := ledger.Open(dir, ledger.Options{Now: func() time.Time { return now }})
		check(err)
		keeper, err := score.Open(l, score.Options{Dir: dir})
		check(err)
		for events := range slices.Chunk(simulate(t, now).Events, event.MaxBatchEvents) {
			_, err := l.Append(t.Context(), ledger.Batch{Events: events})
			check(err)
		}
		_, err = keeper.Sync(t.Context())
		check(err)
		for _, a := range keeper.Agents() {
			v, kind, change := a.Board().Verdict, worseFor[a.ID()], changed[a.ID()]
			found := slices.ContainsFunc(v.Findings, func(f score.Finding) bool { return f.Kind == kind })
			named := slices.ContainsFunc(v.Changes, func(c score.Change) bool { return c.Kind == change })
			if (v.Verdict == score.Worse) != (kind != "") || kind != "" && !found || change != "" && !named {
				t.Errorf("%s at %s: %+v", a.ID(), now, v)
			}
		}
		for _, dim := range []string{"accuracy", "teaching", "engagement"} {
			c, err := keeper.Compare(t.Context(), dim, now)
			check(err)
			g := c.Changes[0]
			if planted := map[string]float64{"accuracy": variantGain, "teaching": 1.0 / 3}[dim]; math.Abs(*g.Effect-planted) > 0.05 {
				t.Errorf("%s at %s: an effect of %v", dim, now, *g.Effect)
			}
			if helps := dim == "accuracy" || dim == "teaching"; g.Value != Variant || 2*g.Switched != len(pupils) || g.BeyondChance != helps || g.Worsens(dim) {
				t.Errorf("%s at %s: %+v, %v to %v", dim, now, g.Value, *g.Low, *g.High)
			}
		}
		check(keeper.Close())
		check(l.Close())
	}
}
