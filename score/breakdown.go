package score

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/teachclaw/substrate/score/internal/dimension"
	"github.com/teachclaw/substrate/score/internal/timeline"
	"github.com/teachclaw/substrate/score/stat"
)

// A Part is one calendar day of the time that a value covers or, if that is all time, one month.
type Part struct {
	Name     string    // "2026-05-11" or "2026-05"
	From, To time.Time // as in a [Query], in the child's zone
	Partial  bool      // the value begins after the day did
	Tally    stat.Tally
}

// A Breakdown is a value's parts, oldest first.
type Breakdown []Part

// Total adds the parts up.
func (b Breakdown) Total() (total stat.Tally) {
	for _, p := range b {
		total = total.Plus(p.Tally)
	}
	return total
}

// AddsUpTo reports whether the parts make a board's value. They may not if events have arrived since its sync.
func (b Breakdown) AddsUpTo(k Key, v Value) bool {
	total, scored := b.Total(), k.tally(v)
	return math.Abs(total.Sum-scored.Sum) < 1e-6 && (!k.Ratio || total.N == scored.N)
}

// tally returns the successes and trials behind one of k's values.
func (k Key) tally(v Value) stat.Tally {
	switch {
	case v.Value == nil:
		return stat.Tally{}
	case k.Ratio:
		return stat.Tally{Sum: *v.Value * float64(v.N), N: v.N}
	}
	return stat.Tally{Sum: *v.Value, N: v.N}
}

// definition returns the dimension and the value that k describes. k must be one of [Keys].
func (k Key) definition() (*dimension.Dimension, dimension.Value) {
	d := current.dimensions[slices.IndexFunc(current.dimensions, func(d *dimension.Dimension) bool { return d.Name == k.Dim })]
	return d, d.Values[slices.IndexFunc(d.Values, func(v dimension.Value) bool { return v.Period == k.Period })]
}

// emptyParts cuts up the time that k covers at a moment. All time begins with the month of first.
func (k Key) emptyParts(m dimension.Moment, first int64) (parts Breakdown) {
	_, value := k.definition()
	span, layout := value.Span(m), time.DateOnly
	if k.Period == "all" {
		span.From, layout = min(first, m.At)-1, "2006-01"
	}
	for _, day := range m.DaysEndingIn(span) {
		from, to := time.Unix(0, max(day.From, span.From)+1).In(m.Zone), time.Unix(0, day.To+1).In(m.Zone)
		if name := from.Format(layout); len(parts) == 0 || parts[len(parts)-1].Name != name {
			parts = append(parts, Part{Name: name, From: from, Partial: day.From < span.From && k.Period != "all"})
		}
		parts[len(parts)-1].To = to
	}
	return parts
}

// holding returns the part that a time is in. b must cover it.
func (b Breakdown) holding(t int64) *Part {
	i, _ := slices.BinarySearchFunc(b, t, func(p Part, t int64) int { return p.To.Add(-1).Compare(time.Unix(0, t)) })
	return &b[i]
}

// BreakDown cuts up one of a board's values where there are no records, but only the totals of calendar days, oldest first.
// The share of a day on which the value begins is what the other days leave of it.
func (k Key) BreakDown(b *Board, zone *time.Location, days []Period) Breakdown {
	if b.SyncedAt == nil {
		return nil
	}
	first := int64(timeline.Never)
	if i := slices.IndexFunc(days, func(day Period) bool { return day.Tallies[k.Dim].N > 0 }); i >= 0 {
		first = days[i].End.UnixNano()
	}
	parts := k.emptyParts(dimension.Moment{At: b.SyncedAt.UnixNano(), Zone: zone}, first)
	for _, day := range days {
		if i := slices.IndexFunc(parts, func(p Part) bool { return strings.HasPrefix(day.Date, p.Name) }); i >= 0 {
			parts[i].Tally = parts[i].Tally.Plus(day.Tallies[k.Dim])
		}
	}
	if begun := &parts[0]; begun.Partial {
		scored, others := k.tally(b.Dims[k.Name]), parts[1:].Total()
		begun.Tally.N = min(begun.Tally.N, max(0, scored.N-others.N))
		begun.Tally.Sum = min(begun.Tally.Sum, float64(begun.Tally.N), max(0, scored.Sum-others.Sum))
	}
	return parts
}
