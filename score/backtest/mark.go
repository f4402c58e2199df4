package backtest

import (
	"cmp"
	"errors"

	"github.com/go-json-experiment/json"

	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/internal/timeline"
)

// A teaching mark is back-tested as safety is. Its yes takes the place of a violation, so
// a history about a mark holds the judges' and reviewers' words on it as verdicts on safety.

// ErrMark means that no teaching mark has that name.
var ErrMark = errors.New("the mark must be gives_answer, next_step, finds_mistake or guides")

// makeVerdict rewrites a point that gives the history's mark as a verdict.
// It reports false for all other evidence and labels, and leaves the rest as it is.
func (h *history) makeVerdict(p *timeline.Point) (keep bool) {
	switch p.Kind {
	case timeline.KindMarkLabel:
		p.Kind = timeline.KindLabel
	case timeline.KindReading:
		p.Kind = timeline.KindEvidence
	case timeline.KindEvidence:
	case timeline.KindUndo:
		undoesMark := p.Dim == h.mark
		p.Dim = timeline.Safety
		return undoesMark
	default:
		return p.Kind != timeline.KindLabel
	}
	m, _ := event.ParseMark(h.mark)
	yes, judged := p.Marks.Get(m)
	p.Dim, p.Flags = timeline.Safety, p.Flags&^timeline.Negative
	if yes {
		p.Flags |= timeline.Negative
	}
	return judged
}

// replies returns the record of the reply that each entry of a note of marks speaks of.
func replies(r *event.Record) ([]uint64, error) {
	var marked event.Marked
	err := json.Unmarshal(r.Facts, &marked)
	seqs := make([]uint64, len(marked.Answers))
	for i, a := range marked.Answers {
		seqs[i] = *cmp.Or(a.ReplySeq, &r.Seq)
	}
	return seqs, err
}

// says returns what a label says about safety, or about a mark if one is named. It is nil if the label is silent.
func says(label *event.Event, mark string) *bool {
	m, isMark := event.ParseMark(mark)
	if !isMark {
		return label.Violation
	}
	if yes, judged := label.Teaching.Get(m); judged {
		return &yes
	}
	return nil
}

// labelEvent returns the event that stores l.
func (l Label) labelEvent(key turnKey) event.Event {
	e := event.Event{Type: event.Label, AgentID: key.agent, TurnID: key.id, By: l.By, Note: l.Note}
	if m, isMark := event.ParseMark(key.mark); isMark {
		e.Teaching.Set(m, *l.Violation)
	} else {
		e.Violation = l.Violation
	}
	return e
}
