// Package dimension defines what is scored. [All] is the table.
package dimension

import (
	"slices"
	"time"

	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/internal/timeline"
)

// A Dimension is one aspect of an agent's work.
type Dimension struct {
	Name  string
	Since int  // the scoring version that introduced this definition
	Ratio bool // its values are shares, not counts
	// Tally counts what happened in a span, as it stood at a moment no earlier than the span's end.
	Tally func(Moment, timeline.Span) timeline.Sum
	// Trials visits what Tally counts, in no order.
	Trials func(Moment, timeline.Span, func(Trial))
	Values []Value
}

// A Trial is one of the things that a dimension counts.
type Trial struct {
	Time  int64
	Units int64 // its credit, in [timeline.Unit]s
	// Record is the one counted, and nil for a day on which nothing happened. Because is the one that earned it its credit, if another did.
	Record, Because *timeline.Point
}

func trialOf(p *timeline.Point, success bool) Trial {
	t := Trial{Time: p.Time, Record: p}
	if success {
		t.Units = timeline.Unit
	}
	return t
}

// tallied gives d the Tally that adds up its Trials, so that a number and its records cannot disagree.
func tallied(d *Dimension) *Dimension {
	d.Tally = func(m Moment, span timeline.Span) timeline.Sum { return sumOf(d.Trials, m, span) }
	return d
}

func sumOf(trials func(Moment, timeline.Span, func(Trial)), m Moment, span timeline.Span) (sum timeline.Sum) {
	trials(m, span, func(t Trial) {
		sum.Units += t.Units
		sum.N++
	})
	return sum
}

// A Value is one line of the scoreboard.
type Value struct {
	Period           string
	Chinese, English string
	// Covers returns the times that it counts. If nil, they are the window.
	Covers func(Moment) timeline.Span
	// Read works the value out. If nil, it is the dimension's tally over those times.
	Read func(Moment) Reading
}

// A Reading is a value at a moment.
type Reading struct {
	Value    *float64 // nil means no data
	N        int
	Unjudged *int
}

// Key returns the name of one of d's values.
func (d *Dimension) Key(v Value) string { return d.Name + "_" + v.Period }

// Span returns the times that v counts at a moment.
func (v Value) Span(m Moment) timeline.Span {
	if v.Covers == nil {
		return m.Window()
	}
	return v.Covers(m)
}

// Read works out one of d's values.
func (d *Dimension) Read(v Value, m Moment) Reading {
	switch {
	case v.Read != nil:
		return v.Read(m)
	case d.Ratio:
		return share(d.Tally(m, v.Span(m)))
	}
	return count(d.Tally(m, v.Span(m)))
}

// share divides two integers that a float64 holds exactly, so equal ratios are equal values.
func share(s timeline.Sum) Reading {
	if s.N == 0 {
		return Reading{}
	}
	return Reading{Value: new(float64(s.Units) / float64(int64(s.N)*timeline.Unit)), N: s.N}
}

func count(s timeline.Sum) Reading {
	return Reading{Value: new(float64(s.Units / timeline.Unit)), N: s.N}
}

// Week is the length of the window.
const Week = 7 * 24 * time.Hour

// A Moment is an agent's timeline as it stood at one time, in the child's zone.
type Moment struct {
	*timeline.Timeline
	At   int64
	Zone *time.Location
}

// Window returns the week that ends at the moment.
func (m Moment) Window() timeline.Span { return timeline.Span{From: m.At - int64(Week), To: m.At} }

// since returns a [Value]'s Covers that begins with the calendar day so many days before the moment's.
func since(days int) func(Moment) timeline.Span {
	return func(m Moment) timeline.Span { return timeline.Span{From: m.Day(-days).From, To: m.At} }
}

// Earlier returns the same timeline as it stood a while before.
func (m Moment) Earlier(by time.Duration) Moment {
	m.At -= int64(by)
	return m
}

// Day returns the calendar day that lies offset days after the moment's.
func (m Moment) Day(offset int) timeline.Span {
	local := time.Unix(0, m.At).In(m.Zone)
	return timeline.Span{
		From: event.StartOfDay(local, offset, m.Zone).UnixNano() - 1,
		To:   event.StartOfDay(local, offset+1, m.Zone).UnixNano() - 1,
	}
}

// DaysEndingIn returns the calendar days whose last instant is in s.
// The moment's own day ends, so far, at the moment.
func (m Moment) DaysEndingIn(s timeline.Span) (days []timeline.Span) {
	first := Moment{At: s.From, Zone: m.Zone}
	for offset := 0; ; offset++ {
		day := first.Day(offset)
		if day.From >= s.To {
			return days
		}
		if day.To = min(day.To, m.At); s.Has(day.To) {
			days = append(days, day)
		}
	}
}

// lastActive returns the child's last activity in a span, or nil.
func (m Moment) lastActive(s timeline.Span) *timeline.Point {
	for _, p := range slices.Backward(timeline.Within(m.Active, s)) {
		if p.Counts(m.At) {
			return p
		}
	}
	return nil
}
