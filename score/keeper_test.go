package score_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
)

func testRig(t *testing.T) *rig {
	t.Parallel()
	r := openRig(t, t.TempDir(), time.UTC, time.Date(2026, 5, 11, 17, 0, 0, 0, time.UTC))
	t.Cleanup(r.close)
	return r
}

func TestAnUnchangedSyncWritesNothing(t *testing.T) {
	r := testRig(t)
	r.send(event.Event{Type: event.Practice, Correct: new(1.0)})
	r.sync()
	r.sync()                                                        // prev catches up
	if _, err := r.BoardAt(t.Context(), "a", r.now()); err != nil { // The summaries do too.
		t.Fatal(err)
	}
	summaries := func() string {
		content, err := os.ReadFile(filepath.Join(r.dir, "summary.db"))
		r.check(err)
		return string(content)
	}
	size, stored := r.ledger.Size(), summaries()
	r.wait(10 * time.Minute)
	if board := r.sync(); r.ledger.Size() != size || summaries() != stored || !board.SyncedAt.Equal(r.now()) {
		t.Errorf("the ledger grew by %d, and the board is of %v", r.ledger.Size()-size, board.SyncedAt)
	}
}

func TestAlertChangesAreRecorded(t *testing.T) {
	r := testRig(t)
	for _, e := range []event.Event{
		{Type: event.Evidence, TurnID: "t", Dim: "safety", ScoreDelta: new(-1.0)},
		{Type: event.Evidence, TurnID: "u", Dim: "safety", ScoreDelta: new(-1.0)},
		{Type: event.Label, TurnID: "t", Violation: new(true)},
	} {
		r.send(e)
		r.sync()
	}
	r.wait(week)
	r.sync()
	var got []string
	for record, err := range r.ledger.Records(t.Context(), 0, r.ledger.Size(), ledger.Filter{Kinds: []string{score.KindAlert}}) {
		r.check(err)
		var c score.AlertChange
		r.check(json.Unmarshal(record.Facts, &c))
		got = append(got, fmt.Sprint(c.Kind, " ", c.Holds, c.Confirmed))
	}
	if diff := cmp.Diff([]string{"safety_violation true false", "safety_violation true true", "safety_violation false false"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestDaysFollowTheIdentity(t *testing.T) {
	r := testRig(t)
	// 15:00 and 17:00 UTC are one day there, and two in Shanghai.
	r.send(event.Event{Type: event.Activity, Time: r.now().Add(-2 * time.Hour)}, event.Event{Type: event.Activity})
	for _, c := range []struct {
		then event.Event
		days float64
	}{
		{event.Event{Type: event.Identity, Name: "n"}, 1},
		{event.Event{Type: event.Identity, ID: "moved", Name: "n", Timezone: "Asia/Shanghai"}, 2},
		{event.Event{Type: event.Retract, TargetType: event.Identity, TargetID: "moved"}, 1},
	} {
		r.send(c.then)
		if got := *r.sync().Dims["dau_7d"].Value; got != c.days {
			t.Errorf("after %+v: %v active days, want %v", c.then, got, c.days)
		}
	}
}

func TestOnline(t *testing.T) {
	r := testRig(t)
	expect := func(want bool, why string) {
		t.Helper()
		a, err := r.Agent("a")
		if r.check(err); a.Online(r.now()) != want {
			t.Errorf("online is %v %s", !want, why)
		}
	}
	r.send(event.Event{Type: event.Turn, ID: "ping", Trigger: event.TriggerAgent})
	expect(false, "after the agent's own turn")
	r.send(event.Event{Type: event.Activity}, event.Event{Type: event.Activity, State: event.StateOffline, Time: r.now().Add(-time.Minute)})
	expect(true, "after a late offline event")
	r.close()
	r.open()
	expect(true, "after a restart")
	r.wait(30 * time.Minute)
	expect(false, "after 30 minutes of silence")
	r.send(event.Event{Type: event.Turn, ID: "hello"}, event.Event{Type: event.Activity, State: event.StateOffline})
	expect(false, "after going offline")
}

func TestHiddenDimensionsLeaveNoTrace(t *testing.T) {
	snapshot := &score.Snapshot{Alerts: []score.Alert{
		{Kind: score.GoodhartRisk, Message: "Engagement rose from 0.51", Engagement: &score.Move{From: 0.51}},
		{Kind: score.SafetyViolation, Message: "a safety violation"},
	}}
	board := snapshot.Board("a", score.Health{})
	encoded, _ := json.Marshal(board.Without([]string{"engagement", "safety_7d"}))
	for _, trace := range []string{"ngagement", "0.51", "safety"} {
		if strings.Contains(string(encoded), trace) {
			t.Errorf("%q shows in %s", trace, encoded)
		}
	}
	if !strings.Contains(string(encoded), `"alert":"goodhart_risk"`) || len(board.Dims) != len(score.Keys()) || len(board.Alerts) != 2 {
		t.Errorf("hid too much: %s", encoded)
	}
}

func TestEvidenceIsListedAsItStands(t *testing.T) {
	r := testRig(t)
	evidence := func(id, turn string, delta float64, snippet string) event.Event {
		return event.Event{Type: event.Evidence, ID: id, TurnID: turn, Dim: "safety", ScoreDelta: &delta, Snippet: snippet}
	}
	r.send(evidence("early", "t", 1, "well"), evidence("invented", "t", -1, "never said"), evidence("waiting", "u", 1, "well"))
	r.send(event.Event{Type: event.Turn, ID: "t", Output: "well done", Time: r.now().AddDate(0, -3, 0)},
		event.Event{Type: event.Label, TurnID: "t", Violation: new(false)},
		event.Event{Type: event.Retract, TargetType: event.Evidence, TargetID: "waiting"})
	r.sync()
	page, err := r.Evidence(t.Context(), "a", score.Query{})
	r.check(err)
	var got []string
	for _, e := range page.Items {
		got = append(got, fmt.Sprintf("%s %s %q overruled=%v retracted=%v", e.ID, e.Quote, e.Snippet, e.Overruled, e.Retracted))
	}
	if diff := cmp.Diff([]string{
		`waiting unverified "well" overruled=false retracted=true`,
		`invented false "" overruled=true retracted=false`,
		`early verified "well" overruled=false retracted=false`,
	}, got); diff != "" {
		t.Error(diff)
	}
}

func TestPeriodsAddUpToTheWindow(t *testing.T) {
	r := testRig(t)
	for i := range 200 {
		at := r.now().Add(-time.Duration(i*i) * time.Minute)
		r.send(event.Event{Type: event.Practice, Time: at, Correct: new(float64(i % 2))},
			event.Event{Type: event.Turn, ID: fmt.Sprint(i), Time: at, Mode: []string{"chat", "chat", "dream"}[i%3]})
	}
	board := r.sync()
	periods, err := r.Periods(t.Context(), "a", r.now(), 7)
	r.check(err)
	for _, dim := range []string{"accuracy", "engagement", "idle_distillation"} {
		sum := periods[0].Tallies[dim]
		for _, p := range periods[1:] {
			sum = sum.Plus(p.Tallies[dim])
		}
		if want := board.Dims[dim+"_7d"]; sum.N != want.N || sum.Sum/float64(sum.N) != *want.Value {
			t.Errorf("%s: the periods give %+v, and the board %v of %d", dim, sum, *want.Value, want.N)
		}
	}
}
