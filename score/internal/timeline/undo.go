package timeline

import "github.com/teachclaw/substrate/ledger/event"

// appendLabel appends a point for each thing that a label speaks of, so that each can be undone alone.
func appendLabel(points []Point, p Point, e *event.Event) []Point {
	if e.Undo != "" {
		p.Kind, p.Dim = KindUndo, e.Undo
		return append(points, p)
	}
	for _, m := range event.Marks {
		if yes, judged := e.Teaching.Get(m); judged {
			mark := p
			mark.Kind, mark.Marks = KindMarkLabel, Marks(0).With(m, yes)
			points = append(points, mark)
		}
	}
	if e.Violation != nil {
		p.Kind, p.Flags = KindLabel, flag(*e.Violation, Negative)
		points = append(points, p)
	}
	return points
}

// applyUndos ends the labels that were recorded before an undo of their turn and subject, as a retraction would.
func (t *Timeline) applyUndos(undos []*Point) {
	for _, undo := range undos {
		turn := t.turns[undo.About]
		if turn == nil {
			continue
		}
		m, isMark := event.ParseMark(undo.Dim)
		labels := turn.Verdicts
		if isMark {
			labels = turn.marks
		}
		for _, p := range labels {
			_, givesMark := p.Marks.Get(m)
			if p.Seq < undo.Seq && (p.Kind == KindLabel || p.Kind == KindMarkLabel && givesMark) {
				p.Until = min(p.Until, undo.Time)
			}
		}
	}
}
