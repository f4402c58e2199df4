package timeline

import (
	"cmp"
	"slices"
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
	readings map[uint64]*Point // by the answer's seq
	base     Sum               // all-time credit that is not in Answers
}

// A Turn is a turn with what was said about it. If only verdicts name it, its Time is [Never].
type Turn struct {
	Point
	Verdicts []*Point
	Mistakes []*Point // the answers that it replies to
	marks    []*Point // teaching evidence and labels
	parts    []*Point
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

// Build resolves points, which it takes over. They must be all that there are, or what [Past.Points] gives from carry.Day on.
func Build(points []Point, carry Carry) *Timeline {
	ordered := make([]*Point, 0, len(points))
	retractions, checks := map[Key][]*Point{}, map[uint64]*Point{}
	readings := map[uint64]*Point{}
	var ratings, undos []*Point
	turnCount := 0
	for i := range points {
		switch p := &points[i]; p.Kind {
		case KindLink:
		case KindRetract:
			retractions[p.About] = append(retractions[p.About], p)
		case KindCheck:
			keepNewest(checks, p)
		case KindReading:
			keepNewest(readings, p)
		case KindUndo:
			undos = append(undos, p)
		case KindRating:
			ratings = append(ratings, p)
		case KindTurn:
			turnCount++
			fallthrough
		default:
			ordered = append(ordered, p)
		}
	}
	slices.SortFunc(ordered, inOrder)

	t := &Timeline{turns: make(map[Key]*Turn, turnCount), reuses: map[Key][]*Point{}, readings: readings}
	var turns []*Turn
	turnOf := func(key Key) *Turn {
		turn := t.turns[key]
		if turn == nil {
			turn = &Turn{Point: Point{Kind: KindTurn, Self: key, Time: Never}}
			t.turns[key], turns = turn, append(turns, turn)
		}
		return turn
	}
	for _, p := range ordered {
		p.Until = retractedAt(p, retractions)
		switch p.Kind {
		case KindTurn:
			turn := turnOf(p.Self)
			turn.Point, turn.explicit = *p, true
		case KindPart:
			turn := turnOf(p.Self)
			turn.parts = append(turn.parts, p)
		case KindEvidence, KindLabel:
			if check := checks[p.Seq]; check != nil {
				p.Flags = p.Flags&^(Verified|FalseQuote) | check.Flags
			}
			turn := turnOf(p.About)
			turn.Verdicts, t.Verdicts = append(turn.Verdicts, p), append(t.Verdicts, p)
			if p.Marks != 0 {
				turn.marks = append(turn.marks, p)
			}
		case KindUnread:
			turnOf(p.About).unread = true
		case KindMarkLabel:
			turn := turnOf(p.About)
			turn.marks = append(turn.marks, p)
		case KindPractice:
			t.Answers, t.Active = append(t.Answers, p), append(t.Active, p)
		case KindActivity:
			if !p.Is(Offline) {
				t.Active = append(t.Active, p)
			}
		case KindContent:
			if t.Content = append(t.Content, p); p.Is(Reused) {
				t.reuses[p.About] = append(t.reuses[p.About], p)
			}
		case KindPlan:
			t.Plans = append(t.Plans, p)
		case KindIdentity:
			t.Identities = append(t.Identities, p)
		}
	}
	t.applyUndos(undos)
	t.placeTurns(turns, retractions)
	t.applyReadings()
	t.applyRatings(ratings)

	atStart := t.Credit(StartOfDay(carry.Day) - 1)
	t.base = Sum{carry.Credit.Units - atStart.Units, carry.Credit.N - atStart.N}
	return t
}

// keepNewest files p under the seq that it speaks of, unless a later record speaks of it too.
func keepNewest(bySeq map[uint64]*Point, p *Point) {
	if old := bySeq[uint64(p.Value)]; old == nil || old.Seq < p.Seq {
		bySeq[uint64(p.Value)] = p
	}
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

func retractedAt(p *Point, retractions map[Key][]*Point) int64 {
	until := int64(Never)
	for _, r := range retractions[p.Self] {
		if !r.Is(OwnOnly) || r.Author == p.Author {
			until = min(until, r.Time)
		}
	}
	return until
}

func (t *Timeline) placeTurns(turns []*Turn, retractions map[Key][]*Point) {
	for _, turn := range turns {
		if !turn.explicit && len(turn.parts) > 0 {
			turn.Point = merge(turn.parts)
		}
		turn.undoBackdating()
		turn.Until = retractedAt(&turn.Point, retractions)
		if len(turn.Verdicts) > 0 && (turn.Until != Never || turn.Verdicts[0].Time < turn.Time) {
			t.Loose = append(t.Loose, turn)
		}
		if turn.Time == Never {
			continue
		}
		if t.Turns = append(t.Turns, turn); !turn.Is(Dream | ByAgent) {
			t.Active = append(t.Active, &turn.Point)
		}
	}
	slices.SortFunc(t.Turns, func(a, b *Turn) int { return inOrder(&a.Point, &b.Point) })
	slices.SortFunc(t.Active, inOrder)
}

// merge does for the facts of a turn's parts, which are in order, what [event.Merge] does for the whole.
func merge(parts []*Point) Point {
	first := slices.MinFunc(parts, func(a, b *Point) int { return cmp.Compare(a.Seq, b.Seq) })
	turn := Point{Kind: KindTurn, Self: first.Self, Author: first.Author, Tag: first.Tag, Seq: first.Seq, Time: parts[0].Time}
	calls, enclosing := noDetail, noDetail
	for _, p := range parts {
		turn.Flags |= p.Flags &^ Enclosing
		switch u := p.Usage; {
		case u == nil:
		case p.Is(Enclosing):
			enclosing = enclosing.with(*u, func(a, b int64) int64 { return max(a, b) })
		default:
			calls = calls.with(*u, func(a, b int64) int64 { return a + b })
		}
	}
	if calls.Input < 0 && calls.Cached < 0 {
		calls.Input, calls.Cached = enclosing.Input, enclosing.Cached
	}
	calls.Constitution, calls.Prefix = cmp.Or(enclosing.Constitution, calls.Constitution), cmp.Or(enclosing.Prefix, calls.Prefix)
	calls.Model, calls.Variant = cmp.Or(calls.Model, enclosing.Model), cmp.Or(enclosing.Variant, calls.Variant)
	if calls != noDetail {
		turn.Usage = &calls
	}
	return turn
}

func (d Detail) with(e Detail, combine func(a, b int64) int64) Detail {
	count := func(a, b int64) int64 {
		if a < 0 || b < 0 {
			return max(a, b)
		}
		return combine(a, b)
	}
	return Detail{
		Constitution: cmp.Or(d.Constitution, e.Constitution), Prefix: cmp.Or(d.Prefix, e.Prefix),
		Model: cmp.Or(d.Model, e.Model), Variant: cmp.Or(d.Variant, e.Variant),
		Input: count(d.Input, e.Input), Cached: count(d.Cached, e.Cached),
	}
}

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
