package score

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/internal/dimension"
	"github.com/teachclaw/substrate/score/internal/summary"
	"github.com/teachclaw/substrate/score/internal/timeline"
)

// A look is part of one agent's timeline, opened for a question about a moment.
// It has every acknowledged event of that part, synced or not.
type look struct {
	dimension.Moment
	agent *Agent
	span  timeline.Span // what it answers for
	first int64         // the time of the agent's earliest event, or 0
}

// past needs the Keeper's lock for as long as its result is used.
func (k *Keeper) past(agent event.Pseudonym) (timeline.Past, error) {
	return k.summary.Past(agent, k.rows[agent])
}

// readPast calls read with the summaries up to date, and again if they had to be rebuilt.
func (k *Keeper) readPast(ctx context.Context, a *Agent, read func(timeline.Past) error) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if err := cmp.Or(ctx.Err(), k.catchUp(ctx)); err != nil {
		return err
	}
	try := func() error {
		past, err := k.past(a.id.Pseudonym)
		if err != nil {
			return err
		}
		return read(past)
	}
	err := try()
	if errors.Is(err, summary.ErrCorrupt) {
		if err = k.rebuildIfCorrupt(ctx, err); err == nil {
			err = try()
		}
	}
	return err
}

// look opens an agent's timeline at a moment, good from earliest on. It costs the events between the two.
func (k *Keeper) look(ctx context.Context, agent string, earliest, at time.Time) (look, error) {
	return k.lookBack(ctx, agent, spanOf(earliest, at.Add(1)), 0, at)
}

// lookBack opens a span of an agent's timeline, and margin days on either side, as they stand at a moment.
func (k *Keeper) lookBack(ctx context.Context, agent string, span timeline.Span, margin int32, at time.Time) (l look, err error) {
	l.span, l.At = span, at.UnixNano()
	if l.agent, err = k.Agent(agent); err != nil {
		return l, err
	}
	if l.Zone, err = l.agent.zoneAt(at); err != nil {
		return l, err
	}
	err = k.readPast(ctx, l.agent, func(past timeline.Past) (err error) {
		l.first = k.rows[l.agent.id.Pseudonym].First
		l.Timeline, err = past.Load(span.Days().Widened(margin, margin), nil)
		return err
	})
	return l, err
}

// A walk goes through a span of any length, and holds one stretch of it at a time.
type walk struct {
	span        timeline.Span
	at          time.Time // the moment that it looks from; zero is now
	margin      int32
	newestFirst bool
}

// looks yields the stretches of a walk. An error ends it.
func (k *Keeper) looks(ctx context.Context, agent string, w walk) iter.Seq2[look, error] {
	return func(yield func(look, error) bool) {
		var stretches []timeline.Days
		a, err := k.Agent(agent)
		if err == nil {
			err = k.readPast(ctx, a, func(past timeline.Past) error {
				stretches = past.Stretches(w.span.Days())
				return nil
			})
		}
		if err != nil {
			yield(look{}, err)
			return
		}
		if w.newestFirst {
			slices.Reverse(stretches)
		}
		at := cmp.Or(w.at, k.ledger.Now())
		for _, days := range stretches {
			l, err := k.lookBack(ctx, agent, w.span.Within(days), w.margin, at)
			if !yield(l, err) || err != nil {
				return
			}
		}
	}
}
