package timeline

import (
	"cmp"
	"sort"
)

// A Timeline is one agent's points, resolved and in order of time and then of
// the ledger. It answers for any moment that its points cover.
type Timeline struct {
	Turns    []*Turn
	Answers  []*Point
	Content  []*Point
	Plans    []*Point
	Verdicts []*Point // evidence and labels
	Active   []*Point // when the child was active
	// Identities are all that the agent ever had.
	Identities []*Point
	// Loose are the judged turns that are unknown at some moment after their first verdict.
	Loose []*Turn

	turns    map[Key]*Turn
	reuses   map[Key][]*Point
	hits     map[Key][]*Point  // by turn
	readings map[uint64]*Point // by the answer's seq
	base     Sum               // all-time credit that is not in Answers

	points  []Point
	ordered []*Point // those that are in the lists above, or in a turn's
	room    []Turn   // most of the turns
}

// A Turn is a turn with what was said about it. If only verdicts name it, its Time is [Never].
type Turn struct {
	*Point
	Verdicts []*Point
	Mistakes []*Point // the answers that it replies to
	marks    []*Point // teaching evidence and labels
	parts    []*Point
	key      Key
	explicit bool
	unread   bool // a judge gave up on it
}

// A Sum is a ratio's two halves, exact.
type Sum struct {
	Units int64 `json:"units"` // in [Unit]s
	N     int   `json:"n"`
}

// Count adds one trial.
func (s *Sum) Count(success bool) {
	if s.N++; success {
		s.Units += Unit
	}
}

// A Carry is the all-time credit at the start of a day.
type Carry struct {
	Day    int32 `json:"day"`
	Credit Sum   `json:"credit"`
}

// NewestSeq returns the last of the records that the turn's words are taken from.
func (t *Turn) NewestSeq() uint64 {
	seq := t.Seq
	for _, part := range t.parts {
		if !t.explicit {
			seq = max(seq, part.Seq)
		}
	}
	return seq
}

func inOrder(a, b *Point) int {
	if a.Time != b.Time {
		return cmp.Compare(a.Time, b.Time)
	}
	return cmp.Compare(a.Seq, b.Seq)
}

// After reports whether p comes after q, by time and then by ledger order.
func (p *Point) After(q *Point) bool { return inOrder(p, q) > 0 }

// Credit returns the credit of all answers ever, at a moment.
func (t *Timeline) Credit(at int64) Sum {
	sum := t.base
	for _, p := range t.Answers {
		if p.Counts(at) {
			sum.Units, sum.N = sum.Units+p.Value, sum.N+1
		}
	}
	return sum
}

// Turn returns the turn that has a key, or nil.
func (t *Timeline) Turn(key Key) *Turn { return t.turns[key] }

// FirstReuse returns the first reuse of a piece of content that counts at a moment, or nil.
func (t *Timeline) FirstReuse(content Key, at int64) *Point {
	for _, p := range t.reuses[content] {
		if p.Counts(at) {
			return p
		}
	}
	return nil
}

// A Span is the times after From, up to and including To.
type Span struct{ From, To int64 }

// Has reports whether a time is in s.
func (s Span) Has(t int64) bool { return s.From < t && t <= s.To }

// Timed is a point or a turn.
type Timed interface{ when() int64 }

func (p *Point) when() int64 { return p.Time }

// Within returns the part of an ordered list that lies in a span.
func Within[T Timed](list []T, s Span) []T {
	after := func(t int64) int { return sort.Search(len(list), func(i int) bool { return list[i].when() > t }) }
	return list[after(s.From):after(max(s.From, s.To))]
}
