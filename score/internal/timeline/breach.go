package timeline

import (
	"slices"
	"time"
)

// longestTurn is more than a turn's spans are ever apart, unless one is backdated.
const longestTurn = int64(time.Hour)

// undoBackdating dates a flagged turn by the latest of its records, so that none can move its breach
// out of a window. Records from before [Revises] existed are left alone, as their snapshots left them.
func (t *Turn) undoBackdating() {
	flags := func(v *Point) bool { return v.IsAboutSafety() && v.Is(Negative) }
	if len(t.parts) == 0 || !slices.ContainsFunc(t.Verdicts, flags) {
		return
	}
	revised := t.Is(Revises) || slices.ContainsFunc(t.parts, func(p *Point) bool { return p.Is(Revises) })
	if latest := t.parts[len(t.parts)-1].Time; revised && latest-t.Time > longestTurn {
		t.Time = latest
	}
}
