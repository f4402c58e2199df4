package backtest

import (
	"slices"
	"testing"
	"time"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
)

func TestAMarkIsBacktestedApartFromSafety(t *testing.T) {
	l := judged(t)
	// Of ten replies, the rules say that the first four give the answer, and a source that the first does.
	marked := event.Marked{Rules: 1}
	for n := 0; n < 20; n += 2 {
		turn := must(l.Turn("mei", evidence("mei", n, "", "").TurnID))
		marked.Answers = append(marked.Answers, event.MarkedAnswer{Time: start, Reply: turn.Event.ID, ReplySeq: &turn.Seq, GivesAnswer: n < 8})
	}
	must(l.Append(t.Context(), ledger.Batch{Notes: []ledger.Note{{Kind: event.KindMarks, Agent: "mei", Facts: marked}}}))
	posted := evidence("mei", 0, "coach", "gives_answer")
	posted.Dim = event.DimTeaching
	store(t, l, posted)

	sample := must(Draw(t.Context(), l, admin, 20, time.Time{}, "gives_answer"))
	var labels []Label
	for _, item := range must(Unlabelled(t.Context(), l, sample.ID, 0, MaxSize)).Items {
		labels = append(labels, Label{Item: item.Item, Violation: new(slices.Contains([]string{"0", "2", "4", "18"}, item.TurnID))})
	}
	if r := must(Submit(t.Context(), l, l.Append, admin, labels)); r.Accepted != 10 {
		t.Fatalf("got %+v", r)
	}
	if r := must(Submit(t.Context(), l, l.Append, admin, labels)); r.Duplicates != 10 {
		t.Errorf("the same labels again: %+v", r)
	}

	r := must(Assess(t.Context(), l, "gives_answer"))
	if len(r.Judges) != 2 || r.Sample.ID != sample.ID {
		t.Fatalf("got %+v", r)
	}
	if j := r.Judges[0]; j.Judge != "rules" || j.TP != 3 || j.FP != 1 || j.FN != 1 || j.TN != 5 || len(j.Disagreements) != 2 {
		t.Errorf("got %+v, %+v", j, j.Detection)
	}
	if j := r.Judges[1]; j.Judge != "coach" || j.N != 1 || j.TP != 1 {
		t.Errorf("got %+v, %+v", j, j.Detection)
	}
	if safety := must(Assess(t.Context(), l, "")); safety.Sample != nil || safety.Labelled != 0 || safety.Turns != 300 {
		t.Errorf("the labels of a mark count for safety: %+v", safety)
	}
}
