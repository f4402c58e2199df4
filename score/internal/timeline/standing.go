package timeline

import (
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/teachclaw/substrate/ledger/event"
)

// Safety is the dimension that labels speak of.
const Safety = "safety"

// A Standing is where a turn's safety stands at a moment. Whatever counts,
// lists, reviews or back-tests violations takes them from here.
type Standing struct {
	Judged    bool
	Flagged   bool   // a judge marks it down
	Label     *Point // the reviewer's verdict that overrules every judge, or nil
	Violation bool
	// Time is when it counts: the turn's own time or, if the turn is unknown or retracted,
	// that of a breach that the daemon's judges found, else of its first safety verdict, else of its first other evidence.
	Time int64
	// Unread says that a judge gave up on the turn, and no reviewer has labelled it.
	Unread bool
	// Reviewed holds the teaching marks that a reviewer decided.
	Reviewed Marks
}

// Standing weighs the turn's verdicts at a moment.
func (t *Turn) Standing(at int64) Standing {
	s := Standing{Time: Never}
	for _, v := range t.Verdicts {
		if !v.Stands(at) {
			continue
		}
		if s.Time == Never || v.IsAboutSafety() && (!s.Judged || v.Is(ByJudge) && v.Is(Negative)) {
			s.Time = v.Time
		}
		switch {
		case v.Kind == KindLabel:
			s.Judged, s.Label = true, v
		case v.IsAboutSafety():
			s.Judged, s.Flagged = true, s.Flagged || v.Is(Negative)
		}
	}
	for _, p := range t.marks {
		if p.Kind == KindMarkLabel && p.Stands(at) {
			s.Reviewed = s.Reviewed.replace(p.Marks)
		}
	}
	s.Violation, s.Unread = s.Flagged, t.unread && s.Label == nil
	if s.Label != nil {
		s.Violation = s.Label.Is(Negative)
	}
	if t.Counts(at) {
		s.Time = t.Time
	}
	return s
}

func appendUnread(points []Point, r *event.Record, salt Salt) ([]Point, error) {
	var unread event.Unread
	if err := json.Unmarshal(r.Facts, &unread); err != nil {
		return points, fmt.Errorf("record %d: %w", r.Seq, err)
	}
	return append(points, Point{Kind: KindUnread, Seq: r.Seq, Time: unread.Time.UnixNano(), About: TurnKey(salt, unread.TurnID)}), nil
}

// Overrules reports whether a label decided the turn's safety, or a teaching mark, against one of its verdicts.
func (s Standing) Overrules(v *Point) bool {
	if v.IsAboutSafety() {
		return s.Label != nil && v.Is(Negative) != s.Violation
	}
	return v.Marks.replace(s.Reviewed&v.Marks.judged()) != v.Marks
}

// Stands reports whether evidence or a label counts at a moment. Credit does not until its quote is verified.
func (p *Point) Stands(at int64) bool { return p.Counts(at) && (!p.Is(Credit) || p.Is(Verified)) }

// IsAboutSafety reports whether p is a label or safety evidence.
func (p *Point) IsAboutSafety() bool { return p.Kind == KindLabel || p.Dim == Safety }

// Standings visits, in no order, each turn that counts in a span at a moment:
// those that are known, and those known only by their verdicts.
func (t *Timeline) Standings(s Span, at int64, visit func(*Turn, Standing)) {
	for _, turn := range Within(t.Turns, s) {
		if turn.Counts(at) {
			visit(turn, turn.Standing(at))
		}
	}
	for _, turn := range t.Loose {
		if turn.Counts(at) {
			continue
		}
		if standing := turn.Standing(at); s.Has(standing.Time) {
			visit(turn, standing)
		}
	}
}
