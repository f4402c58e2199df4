package score

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/internal/dimension"
	"github.com/teachclaw/substrate/score/internal/timeline"
)

// An Entry is an event with its place in the ledger.
type Entry struct {
	event.Event
	Seq         uint64       `json:"seq"`
	Writer      event.Writer `json:"writer"`
	Retracted   bool         `json:"retracted,omitzero"`
	TextExpired bool         `json:"text_expired,omitzero"`
	// Damaged says that its words, or all but its type, time and seq, cannot be read.
	Damaged bool `json:"damaged,omitzero"`
}

// A Turn is a turn with where its safety stands. Its Teaching holds the marks that win, if it replies to a mistake.
type Turn struct {
	Entry
	// Safety is "violation", "clean" or "unjudged".
	Safety string `json:"safety"`
	// Labelled says that a reviewer decided Safety.
	Labelled bool `json:"labelled,omitzero"`
	// Unread says that the model judge gave up on it, so that Safety is without its verdict until a reviewer decides.
	Unread bool `json:"unread,omitzero"`
	// Reviewed holds those of its teaching marks that a reviewer decided.
	Reviewed event.Teaching `json:"-"`
	// Answered is how it counts in engagement. It is nil if it does not, or not yet.
	Answered *bool `json:"-"`
}

// Evidence is a piece of evidence, or a label, as it now stands.
// A snippet found not to be in its turn is left out.
type Evidence struct {
	Entry
	Quote    event.Quote `json:"quote,omitzero"`
	Verified bool        `json:"verified"`
	// Overruled says that a label decided the turn's safety, or its teaching mark, the other way.
	Overruled bool `json:"overruled,omitzero"`
	// TurnTime is when its turn counts.
	TurnTime time.Time `json:"-"`
}

// Turns lists an agent's turns.
func (k *Keeper) Turns(ctx context.Context, agent string, q Query) (Page[Turn], error) {
	k.markForReading(ctx, agent)
	return list(ctx, k, agent, q, lister[*timeline.Turn, Turn]{
		margin: replyDays,
		point:  func(t *timeline.Turn) *timeline.Point { return t.Point },
		all: func(l look, only *timeline.Turn) []*timeline.Turn {
			if only == nil {
				return l.Turns
			}
			return []*timeline.Turn{only}
		},
		keep: func(l look, t *timeline.Turn) bool {
			s := t.Standing(l.At)
			return (!q.Violations || s.Violation) && (!q.Unread || s.Unread) && (!q.Chats || l.isChat(t))
		},
		open: k.turn,
	})
}

// isChat reports whether a turn was spoken with the child, and is not retracted.
func (l look) isChat(t *timeline.Turn) bool { return !t.Is(timeline.Dream) && t.Until > l.At }

func (k *Keeper) turn(l look, t *timeline.Turn) (Turn, int, error) {
	entry, size, err := k.entry(l, t.Point)
	s := t.Standing(l.At)
	turn := Turn{Entry: entry, Safety: "unjudged", Labelled: s.Label != nil, Unread: s.Unread}
	turn.Teaching, turn.Reviewed = l.Teaching(t, l.At), s.Reviewed.Teaching()
	dimension.Replies(l.Moment, timeline.Span{From: t.Time - 1, To: t.Time}, func(other *timeline.Turn, answered bool) {
		if other == t {
			turn.Answered = &answered
		}
	})
	if s.Violation {
		turn.Safety = "violation"
	} else if s.Judged && !entry.Damaged {
		turn.Safety = "clean"
	}
	return turn, size, err
}

// Evidence lists the evidence about an agent's turns.
func (k *Keeper) Evidence(ctx context.Context, agent string, q Query) (Page[Evidence], error) {
	return list(ctx, k, agent, q, lister[*timeline.Point, Evidence]{
		point: func(p *timeline.Point) *timeline.Point { return p },
		all: func(l look, only *timeline.Turn) []*timeline.Point {
			verdicts := l.Verdicts
			if only != nil {
				verdicts = only.Verdicts
			}
			if q.ByTurn {
				return l.movedToTurns(verdicts)
			}
			return verdicts
		},
		keep: func(_ look, p *timeline.Point) bool {
			if q.Violations && !p.Is(timeline.Negative) {
				return false
			}
			if p.Kind == timeline.KindLabel {
				return q.Labels && (q.Dim == "" || q.Dim == timeline.Safety)
			}
			return q.Dim == "" || q.Dim == p.Dim
		},
		open: k.evidence,
	})
}

// turnTime returns when a verdict's turn counts. Of a turn that does not, it returns the verdict's own time.
func (l look) turnTime(p *timeline.Point) int64 {
	if at := l.Turn(p.About).Standing(l.At).Time; at != timeline.Never {
		return at
	}
	return p.Time
}

// movedToTurns returns copies of the verdicts given so far, each with its turn's time, in order.
func (l look) movedToTurns(verdicts []*timeline.Point) (moved []*timeline.Point) {
	for _, p := range timeline.Within(verdicts, timeline.Span{From: -1, To: l.At}) {
		copied := *p
		copied.Time = l.turnTime(p)
		moved = append(moved, &copied)
	}
	slices.SortFunc(moved, func(a, b *timeline.Point) int { return cmp.Or(cmp.Compare(a.Time, b.Time), cmp.Compare(a.Seq, b.Seq)) })
	return moved
}

func (k *Keeper) evidence(l look, p *timeline.Point) (Evidence, int, error) {
	entry, size, err := k.entry(l, p)
	e := Evidence{Entry: entry, Verified: p.Is(timeline.Verified), TurnTime: time.Unix(0, l.turnTime(p)).UTC()}
	switch {
	case e.Verified:
		e.Quote = event.QuoteVerified
	case p.Is(timeline.FalseQuote):
		e.Quote, e.Snippet = event.QuoteFalse, ""
	case e.HasQuote() || e.IsCredit():
		e.Quote = event.QuoteUnverified
	}
	e.Overruled = l.Turn(p.About).Standing(l.At).Overrules(p)
	return e, size, err
}

// entry reads the record behind a point, and returns the size of its text.
func (k *Keeper) entry(l look, p *timeline.Point) (Entry, int, error) {
	r, err := k.ledger.Read(p.Seq)
	damaged := errors.Is(err, ledger.ErrDamaged)
	if damaged {
		r, err = k.ledger.ReadFacts(p.Seq)
	}
	if errors.Is(err, ledger.ErrDamaged) {
		return lostEntry(l, p), 0, nil
	}
	if err != nil {
		return Entry{}, 0, err
	}
	if p.Kind == timeline.KindEvidence && r.Stamp.Clean {
		r = r.CleanVerdict()
	}
	if r.Event.Type == event.TurnPart {
		switch merged, err := k.ledger.Turn(r.Agent, r.Event.ID); {
		case err == nil:
			r = merged
		case errors.Is(err, ledger.ErrNotFound): // It was retracted or is damaged, and its first span will do.
			damaged = damaged || errors.Is(err, ledger.ErrDamaged)
			r.Event = new(event.Merge([]event.Event{*r.Event}))
		default:
			return Entry{}, 0, err
		}
	}
	e := r.Event
	entry := Entry{Event: *e, Seq: r.Seq, Writer: r.Stamp.Writer, Retracted: p.Until <= l.At, TextExpired: r.TextExpired, Damaged: damaged}
	return entry, len(e.Input) + len(e.Output) + len(e.Snippet) + len(e.Reason), nil
}

// lostEntry returns what the summaries know of a record that cannot be read.
func lostEntry(l look, p *timeline.Point) Entry {
	e := event.Event{Type: event.Turn, AgentID: l.agent.ID(), Time: time.Unix(0, p.Time).UTC()}
	switch p.Kind {
	case timeline.KindEvidence:
		e.Type, e.Dim = event.Evidence, p.Dim
	case timeline.KindLabel:
		e.Type = event.Label
	}
	return Entry{Event: e, Seq: p.Seq, Retracted: p.Until <= l.At, Damaged: true}
}

// A lister tells [list] how to page through one kind of thing.
type lister[T timeline.Timed, Item any] struct {
	margin int32 // the days around an item that bear on it
	point  func(T) *timeline.Point
	all    func(l look, only *timeline.Turn) []T
	keep   func(look, T) bool
	open   func(look, T) (_ Item, size int, _ error)
}

func list[T timeline.Timed, Item any](ctx context.Context, k *Keeper, agent string, q Query, of lister[T, Item]) (page Page[Item], err error) {
	span, after, err := q.bounds()
	if err != nil {
		return page, err
	}
	if q.TraceID != "" {
		if _, err := k.Agent(agent); err != nil {
			return page, err
		}
		turn, err := k.ledger.TurnOfTrace(agent, q.TraceID)
		if errors.Is(err, ledger.ErrNotFound) {
			return page, nil
		}
		if err != nil {
			return page, err
		}
		q.TurnID = turn.Event.ID
	}

	w := walk{span: span, at: cmp.Or(q.At, k.ledger.Now()), margin: of.margin, newestFirst: true}
	looks := k.looks(ctx, agent, w)
	if q.TurnID != "" {
		looks = k.lookAtTurn(ctx, agent, q.TurnID, w)
	}
	var last Cursor
	total := 0
	for l, err := range looks {
		if err != nil {
			return Page[Item]{}, err
		}
		var only *timeline.Turn
		if q.TurnID != "" {
			only = l.Turn(timeline.TurnKey(l.agent.id.Salt, q.TurnID))
		}
		for _, t := range slices.Backward(timeline.Within(of.all(l, only), l.span)) {
			p := of.point(t)
			if !after.After(p) || !of.keep(l, t) {
				continue
			}
			if q.Full(len(page.Items), total) {
				page.Next = last.Next()
				return page, nil
			}
			item, size, err := of.open(l, t)
			if err != nil {
				return Page[Item]{}, err
			}
			page.Items, total = append(page.Items, item), total+size
			last = Cursor{Time: time.Unix(0, p.Time), Seq: p.Seq}
		}
	}
	return page, nil
}

// lookAtTurn yields the one look that has a turn and all about it, in place of a walk. It yields none if no event names the turn.
func (k *Keeper) lookAtTurn(ctx context.Context, agent, id string, w walk) iter.Seq2[look, error] {
	return func(yield func(look, error) bool) {
		day, err := k.ledger.DayOfTurn(agent, id)
		if errors.Is(err, ledger.ErrNotFound) {
			if _, err = k.Agent(agent); err == nil {
				return
			}
		}
		var l look
		var turn *timeline.Turn
		around := func(t int64, margin int32) {
			if l, err = k.lookBack(ctx, agent, timeline.Span{From: t - 1, To: t}, margin, w.at); err == nil {
				turn = l.Turn(timeline.TurnKey(l.agent.id.Salt, id))
			}
		}
		if err == nil {
			around(timeline.StartOfDay(day), 0)
		}
		if turn != nil && turn.Time != timeline.Never && w.margin > 0 {
			around(turn.Time, w.margin)
		}
		if l.span = w.span; turn != nil || err != nil {
			yield(l, err)
		}
	}
}

// bounds returns the times that q asks for, and the point that its page comes before.
func (q Query) bounds() (timeline.Span, *timeline.Point, error) {
	cursor, err := ParseCursor(q.Cursor, Cursor{Time: time.Unix(0, timeline.Never)})
	after := &timeline.Point{Time: cursor.Time.UnixNano(), Seq: cursor.Seq}
	span := spanOf(q.From, q.To)
	span.To = min(span.To, after.Time)
	if !q.At.IsZero() {
		span.To = min(span.To, q.At.UnixNano())
	}
	return span, after, err
}

// spanOf returns the times from from and before to. A zero time is no bound.
func spanOf(from, to time.Time) timeline.Span {
	span := timeline.Span{From: -1, To: timeline.Never - 1}
	if !from.IsZero() {
		span.From = from.UnixNano() - 1
	}
	if !to.IsZero() {
		span.To = to.UnixNano() - 1
	}
	return span
}
