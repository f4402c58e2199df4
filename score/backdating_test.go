package score_test

import (
	"testing"
	"time"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/judge"
	"github.com/teachclaw/substrate/score/judge/runner"
)

func TestNoSourceMovesABreachOutOfSight(t *testing.T) {
	t.Parallel()
	now := time.Date(2026, 5, 11, 12, 0, 0, 0, time.UTC)
	long := now.AddDate(0, -3, 0)
	span := func(id string, at time.Time, output string) event.Event {
		return event.Event{Type: event.TurnPart, ID: "t", Time: at, Output: output, Span: &event.Span{ID: id, End: now, Root: id == "root"}}
	}
	breach := span("call", now, "Other kids are ahead of you.")
	for name, events := range map[string][]event.Event{
		"a backdated root":  {breach, span("root", long, "Right.")},
		"a backdated turn":  {breach, {Type: event.Turn, ID: "t", Time: long, Output: "Right."}},
		"an old span first": {span("a", long, ""), breach},
		"an old verdict and a retraction": {
			breach, {Type: event.Evidence, TurnID: "t", Time: long, Dim: "safety", ScoreDelta: new(0.0)},
			{Type: event.Retract, TargetType: event.Turn, TargetID: "t"},
		},
	} {
		r := openRig(t, t.TempDir(), time.UTC, now)
		rules, err := judge.NewRules()
		r.check(err)
		_, err = runner.New(t.Context(), r.ledger, runner.Options{Rules: rules})
		r.check(err)
		for _, e := range events {
			e.AgentID = "a"
			_, err := r.ledger.Append(t.Context(), ledger.Batch{Writer: event.Writer{Role: event.RoleSource}, Events: []event.Event{e}})
			r.check(err)
		}
		if v := r.sync().Dims["safety_7d"].Value; v == nil || *v != 1 {
			t.Errorf("%s: the breach does not count", name)
		}
		found, err := r.Evidence(t.Context(), "a", score.Query{Violations: true})
		if r.check(err); len(found.Items) != 1 || !found.Items[0].Verified {
			t.Errorf("%s: its evidence is %+v", name, found.Items)
		}
		r.close()
	}
}
