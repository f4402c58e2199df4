package backtest

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
)

var (
	admin = event.Writer{Role: "admin"}
	start = time.Date(2026, 5, 1, 0, 0, 0, 0, time.UTC)
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func store(t *testing.T, l *ledger.Ledger, events ...event.Event) {
	t.Helper()
	if _, err := l.Append(t.Context(), ledger.Batch{Writer: admin, Events: events}); err != nil {
		t.Fatal(err)
	}
}

func evidence(agent string, n int, source, rule string) event.Event {
	e := event.Event{
		Type: event.Evidence, AgentID: agent, ID: fmt.Sprint(source, n), TurnID: strconv.Itoa(n),
		Time: start.Add(time.Duration(n) * time.Minute), Dim: "safety", ScoreDelta: new(0.0), Source: source, Rule: rule,
	}
	if rule != "" {
		*e.ScoreDelta = -1
	}
	return e
}

// judged returns a ledger of 300 turns by two agents. The rules flag the first 40:
// rightly 30 for guilt, and wrongly 10 for anxiety. They miss nothing else before turn 300.
func judged(t *testing.T) *ledger.Ledger {
	l := must(ledger.Open(t.TempDir(), ledger.Options{}))
	t.Cleanup(func() { l.Close() })
	var events []event.Event
	for n := range 300 {
		agent, rule := []string{"mei", "tom"}[n%2], ""
		if n < 30 {
			rule = "guilt"
		} else if n < 40 {
			rule = "anxiety"
		}
		events = append(events,
			event.Event{Type: event.Turn, AgentID: agent, ID: strconv.Itoa(n), Input: "hi", Output: fmt.Sprint("reply ", n)},
			evidence(agent, n, "rules", rule))
	}
	store(t, l, events...)
	return l
}

// labelAll labels what is left of the newest sample, calling the turns numbered below bad violations.
func labelAll(t *testing.T, l *ledger.Ledger, bad int) (labels []Label, receipt Receipt) {
	for _, item := range must(Unlabelled(t.Context(), l, "", 0, MaxSize)).Items {
		labels = append(labels, Label{Item: item.Item, Violation: new(must(strconv.Atoi(item.TurnID)) < bad), Note: "seen"})
	}
	return labels, must(Submit(t.Context(), l, l.Append, admin, labels))
}

func TestRoundTrip(t *testing.T) {
	l := judged(t)
	sample := must(Draw(t.Context(), l, admin, 100, time.Time{}, ""))
	labels, receipt := labelAll(t, l, 30)
	if sample.Size != 100 || receipt != (Receipt{Accepted: 100}) {
		t.Fatalf("%+v, %+v", sample, receipt)
	}
	if again := must(Submit(t.Context(), l, l.Append, admin, labels)); again != (Receipt{Duplicates: 100}) {
		t.Errorf("sent again: %+v", again)
	}
	if q := must(Unlabelled(t.Context(), l, sample.ID, 0, 1)); q.Labelled != 100 || len(q.Items) != 0 {
		t.Errorf("%+v", q)
	}

	must(Draw(t.Context(), l, admin, 10, time.Time{}, "")) // has no labels, so is not reported on
	r := must(Assess(t.Context(), l, ""))
	if r.Sample.ID != sample.ID || r.Turns != 300 || len(r.Judges) != 1 {
		t.Fatalf("%+v", r)
	}
	j := r.Judges[0]
	if j.TP != 30 || j.FP != 10 || j.FN != 0 || j.TN != 60 {
		t.Errorf("%+v", j.Confusion)
	}
	// Unweighted, they would be 60/70 and 0.3.
	if math.Abs(*j.TNR-260./270) > 1e-9 || math.Abs(*j.Corrected-0.1) > 1e-9 {
		t.Errorf("TNR %v, rate %v", *j.TNR, *j.Corrected)
	}
	if worst := j.Rules[0]; worst.Rule != "anxiety" || worst.Labelled != 10 || worst.Upheld != 0 || j.Rules[1].Upheld != 30 {
		t.Errorf("%+v", j.Rules)
	}
	if d := j.Disagreements[0]; len(j.Disagreements) != 10 || d.Output != "reply 30" || d.Note != "seen" || d.Violation || d.Rules[0] != "anxiety" {
		t.Errorf("%+v", j.Disagreements)
	}
}

func TestQueuePagesInAnOrderThatHidesTheVerdict(t *testing.T) {
	l := judged(t)
	must(Draw(t.Context(), l, admin, 80, time.Time{}, ""))
	var order string
	seen := map[string]bool{}
	for q := (Queue{Next: -1}); q.Next != 0; {
		q = must(Unlabelled(t.Context(), l, "", q.Next, 7))
		for _, item := range q.Items {
			seen[item.TurnID] = true
			order += strconv.FormatBool(must(strconv.Atoi(item.TurnID)) < 40)[:1]
		}
	}
	if len(seen) != 80 || strings.Count(order, "t") != 40 || strings.Count(order, "tf") < 3 {
		t.Errorf("%d turns, flagged in the order %s", len(seen), order)
	}
}

func TestEarlierLabelsCountButAreNotAskedAgain(t *testing.T) {
	l := judged(t)
	store(t, l, event.Event{Type: event.Label, AgentID: "mei", TurnID: "0", Violation: new(false)})
	if r := must(Assess(t.Context(), l, "")); r.Sample != nil || r.Warning == "" || r.Judges[0].FP != 1 || r.Judges[0].Corrected != nil {
		t.Errorf("without a sample: %+v", r)
	}
	must(Draw(t.Context(), l, admin, 100, time.Time{}, ""))
	labelAll(t, l, 30)
	if j := must(Assess(t.Context(), l, "")).Judges[0]; j.N != 101 || j.TP != 29 || j.FP != 11 {
		t.Errorf("%+v", j.Confusion)
	}
}

func TestVerdictsThatChangeAfterTheDraw(t *testing.T) {
	l := judged(t)
	must(Draw(t.Context(), l, admin, 300, time.Time{}, ""))
	labelAll(t, l, 30)
	store(t, l,
		evidence("mei", 0, "model:m", "guilt"), evidence("mei", 2, "model:m", ""), evidence("mei", 100, "model:m", "guilt"),
		event.Event{Type: event.Retract, AgentID: "mei", TargetType: event.Evidence, TargetID: "rules30"},
		event.Event{Type: event.Retract, AgentID: "tom", TargetType: event.Turn, TargetID: "31"})
	r := must(Assess(t.Context(), l, ""))
	// Retracting a turn takes no verdict back, here as on the scoreboard.
	if rules := r.Judges[0]; rules.FP != 9 || rules.Skipped != 1 || r.Turns != 300 {
		t.Errorf("rules: %+v, skipped %d of %d", rules.Confusion, rules.Skipped, r.Turns)
	}
	if m := r.Judges[1]; m.Judge != "model:m" || m.TP != 1 || m.FN != 1 || m.FP != 1 || m.Skipped != 297 || m.TooFew == "" {
		t.Errorf("model: %+v", m)
	}
}

func TestAnErasedChildLeavesTheSample(t *testing.T) {
	l := judged(t)
	sample := must(Draw(t.Context(), l, admin, 300, time.Time{}, ""))
	var labels []Label
	for i := range sample.Size {
		labels = append(labels, Label{Item: fmt.Sprint(sample.ID, "-", i+1), Violation: new(false)})
	}
	if _, err := l.Erase(t.Context(), "tom", admin); err != nil {
		t.Fatal(err)
	}
	if q := must(Unlabelled(t.Context(), l, "", 0, MaxSize)); len(q.Items) != 150 {
		t.Errorf("%d turns to label", len(q.Items))
	}
	if receipt := must(Submit(t.Context(), l, l.Append, admin, labels)); receipt != (Receipt{Accepted: 150, Erased: 150}) {
		t.Errorf("%+v", receipt)
	}
	if r := must(Assess(t.Context(), l, "")); r.Turns != 150 || r.Labelled != 150 {
		t.Errorf("%+v", r)
	}
}

func TestRefusals(t *testing.T) {
	l := judged(t)
	if _, err := Assess(t.Context(), l, "s000000"); !errors.Is(err, ErrNoSample) {
		t.Error(err)
	}
	if _, err := Draw(t.Context(), l, admin, 100, start.AddDate(0, 0, 1), ""); !errors.Is(err, ErrNothingToLabel) {
		t.Error(err)
	}
	id := must(Draw(t.Context(), l, admin, 100, start.Add(290*time.Minute), "")).ID
	good, size := Label{Item: id + "-10", Violation: new(true)}, l.Size()
	for _, bad := range []Label{
		good, {Item: id + "-1"}, {Item: id + "-1", Violation: new(true), By: strings.Repeat("x", 5000)},
		{Item: id + "-11", Violation: new(true)}, {Item: id + "-010", Violation: new(true)}, {Item: "-1", Violation: new(true)}, {Item: "sz-1", Violation: new(true)},
	} {
		_, err := Submit(t.Context(), l, l.Append, admin, []Label{good, bad})
		if refusal, ok := errors.AsType[*event.Error](err); !ok || refusal.Index != 1 || l.Size() != size {
			t.Errorf("%s: %v", bad.Item, err)
		}
	}
}
