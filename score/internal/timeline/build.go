package timeline

import (
	"cmp"
	"slices"
)

// Build resolves points, which it takes over. They must be all that there are, or what [Past.Points] gives from carry.Day on.
func Build(points []Point, carry Carry) *Timeline {
	t := new(Timeline)
	t.build(points, carry)
	return t
}

// reset empties t, and keeps the room of its longest lists. A sync builds one timeline for each agent.
func (t *Timeline) reset(points []Point) {
	var count [KindPractice + 1]int
	for i := range points {
		if kind := points[i].Kind; kind <= KindPractice {
			count[kind]++
		}
	}
	turns, answers := count[KindTurn], count[KindPractice]
	if t.turns == nil {
		t.turns, t.readings = make(map[Key]*Turn, turns), map[uint64]*Point{}
	}
	clear(t.turns)
	clear(t.readings)
	*t = Timeline{
		Turns:    slices.Grow(t.Turns[:0], turns),
		Answers:  slices.Grow(t.Answers[:0], answers),
		Verdicts: slices.Grow(t.Verdicts[:0], turns),
		Active:   slices.Grow(t.Active[:0], turns+answers+count[KindActivity]),
		turns:    t.turns, readings: t.readings, reuses: map[Key][]*Point{}, hits: map[Key][]*Point{},
		points: points, ordered: slices.Grow(t.ordered[:0], len(points)), room: slices.Grow(t.room[:0], turns),
	}
}

func (t *Timeline) build(points []Point, carry Carry) {
	t.reset(points)
	retractions, checks := map[Key][]*Point{}, map[uint64]*Point{}
	var ratings, undos []*Point
	for i := range points {
		switch p := &points[i]; p.Kind {
		case KindLink:
		case KindRetract:
			retractions[p.About] = append(retractions[p.About], p)
		case KindCheck:
			keepNewest(checks, p)
		case KindReading:
			keepNewest(t.readings, p)
		case KindHit:
			t.hits[p.About] = append(t.hits[p.About], p)
		case KindUndo:
			undos = append(undos, p)
		case KindRating:
			ratings = append(ratings, p)
		default:
			t.ordered = append(t.ordered, p)
		}
	}
	slices.SortFunc(t.ordered, inOrder)
	for i, p := range t.ordered {
		p.Until = retractedAt(p, retractions)
		if p.Until != Never {
			p.Flags |= dismissal(p, retractions)
		}
		if check := checks[p.Seq]; check != nil && (p.Kind == KindEvidence || p.Kind == KindLabel) {
			p.Flags = p.Flags&^(Verified|FalseQuote) | check.Flags
		}
		t.file(t.ordered[i : i+1 : i+1])
	}
	t.applyUndos(undos)
	t.placeTurns(retractions)
	t.applyReadings()
	t.applyRatings(ratings)

	atStart := t.Credit(StartOfDay(carry.Day) - 1)
	t.base = Sum{Units: carry.Credit.Units - atStart.Units, N: carry.Credit.N - atStart.N}
}

// file puts one point in its lists. It comes as a list, which a turn with no other verdict then shares.
func (t *Timeline) file(one []*Point) {
	switch p := one[0]; p.Kind {
	case KindTurn:
		turn := t.turnOf(p.Self)
		turn.Point, turn.explicit = p, true
	case KindPart:
		turn := t.turnOf(p.Self)
		turn.parts = append(turn.parts, p)
	case KindEvidence, KindLabel:
		turn := t.turnOf(p.About)
		if turn.Verdicts == nil {
			turn.Verdicts = one
		} else {
			turn.Verdicts = append(turn.Verdicts, p)
		}
		t.Verdicts = append(t.Verdicts, p)
		if p.Marks != 0 {
			turn.marks = append(turn.marks, p)
		}
	case KindUnread:
		t.turnOf(p.About).unread = true
	case KindMarkLabel:
		turn := t.turnOf(p.About)
		turn.marks = append(turn.marks, p)
	case KindPractice:
		t.Answers, t.Active = append(t.Answers, p), append(t.Active, p)
	case KindActivity:
		if !p.Is(Offline) {
			t.Active = append(t.Active, p)
		}
	case KindContent:
		t.Content = append(t.Content, p)
		if p.Is(Reused) {
			t.reuses[p.About] = append(t.reuses[p.About], p)
		}
	case KindPlan:
		t.Plans = append(t.Plans, p)
	case KindIdentity:
		t.Identities = append(t.Identities, p)
	}
}

// turnOf finds or adds a turn. Until [Timeline.placeTurns], t.Turns has them all, and some have no point.
func (t *Timeline) turnOf(key Key) *Turn {
	turn := t.turns[key]
	if turn != nil {
		return turn
	}
	if len(t.room) < cap(t.room) {
		t.room = append(t.room, Turn{key: key})
		turn = &t.room[len(t.room)-1]
	} else {
		turn = &Turn{key: key}
	}
	t.turns[key], t.Turns = turn, append(t.Turns, turn)
	return turn
}

func (t *Timeline) placeTurns(retractions map[Key][]*Point) {
	for _, turn := range t.Turns {
		switch {
		case turn.explicit:
		case len(turn.parts) > 0 && !turn.isInternalWork():
			turn.Point = new(merge(turn.parts))
		default:
			turn.Point = &Point{Kind: KindTurn, Self: turn.key, Time: Never}
		}
		turn.undoBackdating()
		turn.Until = retractedAt(turn.Point, retractions)
		if len(turn.Verdicts) > 0 && (turn.Until != Never || turn.Verdicts[0].Time < turn.Time) {
			t.Loose = append(t.Loose, turn)
		}
	}
	t.Turns = slices.DeleteFunc(t.Turns, func(turn *Turn) bool { return turn.Time == Never })
	slices.SortFunc(t.Turns, func(a, b *Turn) int { return inOrder(a.Point, b.Point) })
	t.addActiveTurns()
}

// isInternalWork reports whether a trace is no turn: the child saw none of it, and no verdict on it stands.
func (t *Turn) isInternalWork() bool {
	latest := slices.MaxFunc(t.parts, func(a, b *Point) int { return cmp.Compare(a.Seq, b.Seq) })
	return latest.Is(Unseen) && !slices.ContainsFunc(t.Verdicts, func(v *Point) bool { return v.Until == Never })
}

// addActiveTurns merges the turns that the child began into t.Active, from the back, since both are in order.
func (t *Timeline) addActiveTurns() {
	others := len(t.Active)
	for _, turn := range t.Turns {
		if !turn.Is(Dream | ByAgent) {
			t.Active = append(t.Active, nil)
		}
	}
	free := len(t.Active)
	for _, turn := range slices.Backward(t.Turns) {
		if turn.Is(Dream | ByAgent) {
			continue
		}
		for ; others > 0 && t.Active[others-1].After(turn.Point); others-- {
			free--
			t.Active[free] = t.Active[others-1]
		}
		free--
		t.Active[free] = turn.Point
	}
}

// keepNewest files p under the seq that it speaks of, unless a later record speaks of it too.
func keepNewest(bySeq map[uint64]*Point, p *Point) {
	if old := bySeq[uint64(p.Value)]; old == nil || old.Seq < p.Seq {
		bySeq[uint64(p.Value)] = p
	}
}

func retractedAt(p *Point, retractions map[Key][]*Point) int64 {
	until := int64(Never)
	for _, r := range retractions[p.Self] {
		if !r.Is(OwnOnly) || r.Author == p.Author {
			until = min(until, r.Time)
		}
	}
	return until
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
