package ledger

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/ledger/internal/keyring"
)

// The lookups in this file return [ErrNotFound] if there is no such agent or
// record, and [ErrErased] for an erased agent.

// Find returns the event that has this type and id, retracted or not.
func (l *Ledger) Find(agent string, t event.Type, id string) (event.Record, error) {
	return l.lookUp(agent, func(v *view, ring *keyring.Ring) (event.Record, error) {
		return v.find(ring, t, id)
	})
}

// Latest returns the newest [Note] of that agent, kind and name.
func (l *Ledger) Latest(agent, kind, name string) (event.Record, error) {
	return l.lookUp(agent, func(v *view, ring *keyring.Ring) (event.Record, error) {
		return v.named(noteTopic(ring, kind, name), true)
	})
}

// Turn returns a turn as it now stands: the explicit event if there is one, else
// its parts merged, under the newest part's Seq. A retracted turn is not found.
func (l *Ledger) Turn(agent, id string) (event.Record, error) {
	return l.lookUp(agent, func(v *view, ring *keyring.Ring) (event.Record, error) {
		t, err := v.topic(eventTopic(ring, event.Turn, id))
		if err != nil {
			return event.Record{}, err
		}
		turn, _, err := v.turn(t, l.Now())
		return turn, err
	})
}

// TurnOfTrace returns the agent's turn that has this trace id, or else this id, as [Ledger.Turn] does.
func (l *Ledger) TurnOfTrace(agent, traceID string) (event.Record, error) {
	r, err := l.lookUp(agent, func(v *view, ring *keyring.Ring) (event.Record, error) {
		return v.named(ring.Hash(traceTopic, traceID), false)
	})
	switch {
	case errors.Is(err, ErrNotFound):
		return l.Turn(agent, traceID)
	case err != nil:
		return r, err
	}
	return l.Turn(agent, r.Event.ID)
}

// DayOfTurn returns a UTC day that has an event about the turn, be that only a verdict, or [ErrNotFound].
func (l *Ledger) DayOfTurn(agent, id string) (day int32, err error) {
	ring, err := l.ring(agent)
	if err != nil {
		return 0, err
	}
	err = l.read(func(v *view) error {
		t, err := v.topic(eventTopic(ring, event.Turn, id))
		if day = int32(t.day) - 1; err == nil && day < 0 {
			return ErrNotFound
		}
		return err
	})
	return day, err
}

// FindTrace returns the agent whose turn first had this trace id.
func (l *Ledger) FindTrace(traceID string) (agent string, err error) {
	r, err := l.lookUp("", func(v *view, ring *keyring.Ring) (event.Record, error) {
		return v.named(ring.Hash(traceTopic, traceID), false)
	})
	return r.Agent, err
}

func (l *Ledger) lookUp(agent string, find func(*view, *keyring.Ring) (event.Record, error)) (r event.Record, err error) {
	ring := l.system
	if agent != "" {
		if ring, err = l.ring(agent); err != nil {
			return r, err
		}
	}
	err = l.read(func(v *view) error {
		r, err = find(v, ring)
		return err
	})
	return r, err
}

func (v *view) named(key topicKey, withText bool) (event.Record, error) {
	t, err := v.topic(key)
	if err != nil {
		return event.Record{}, err
	}
	if t.record == 0 {
		return event.Record{}, ErrNotFound
	}
	return v.record(t.record-1, withText)
}

// turn returns the turn of a topic. Its text is whole unless spans are still to come.
func (v *view) turn(t topic, now time.Time) (turn event.Record, whole bool, err error) {
	switch {
	case t.record != 0:
		turn, err = v.record(t.record-1, true)
		whole = true
	case len(t.parts) > 0:
		turn, whole, err = v.merged(t.parts)
	default:
		err = ErrNotFound
	}
	if err != nil {
		return event.Record{}, false, err
	}
	if gone, err := v.retracted(t, turn.Stamp.Writer, now); err != nil || gone {
		return event.Record{}, false, cmp.Or(err, ErrNotFound)
	}
	return turn, whole, nil
}

func (v *view) merged(seqs []uint64) (turn event.Record, whole bool, err error) {
	parts := make([]event.Event, len(seqs))
	for i, seq := range seqs {
		r, err := v.record(seq, true)
		if err != nil {
			return event.Record{}, false, err
		}
		if i == 0 {
			turn = event.Record{Kind: string(event.Turn), Agent: r.Agent, Pseudonym: r.Pseudonym, Stamp: event.Stamp{Writer: r.Stamp.Writer}}
		}
		turn.Seq, turn.Recorded = r.Seq, r.Recorded
		turn.TextExpired = turn.TextExpired || r.TextExpired
		turn.Stamp.HasInput = turn.Stamp.HasInput || r.Stamp.HasInput
		turn.Stamp.HasOutput = turn.Stamp.HasOutput || r.Stamp.HasOutput
		parts[i] = *r.Event
	}
	turn.Event = new(event.Merge(parts))
	hasRoot := slices.ContainsFunc(parts, func(p event.Event) bool { return p.Span.Root })
	return turn, hasRoot && turn.Event.Output != "", nil
}

// retracted reports whether the topic's event, written by author, had stopped counting at the given time.
func (v *view) retracted(t topic, author event.Writer, at time.Time) (bool, error) {
	for _, seq := range t.retracts {
		r, err := v.record(seq, false)
		if errors.Is(err, ErrDamaged) {
			continue
		}
		if err != nil {
			return false, err
		}
		if !r.Event.Time.After(at) && r.Stamp.Writer.MayRetract(author) {
			return true, nil
		}
	}
	return false, nil
}
