package ledger

import (
	"cmp"
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/ledger/internal/keyring"
)

// Identity returns the facts of the identity that stands at the given time:
// the newest by then that had not been retracted. [Ledger.Read] gives its text.
func (l *Ledger) Identity(agent string, at time.Time) (event.Record, error) {
	return l.lookUp(agent, func(v *view, ring *keyring.Ring) (event.Record, error) {
		return v.identity(ring, at)
	})
}

// Identities returns the facts of all an agent's identities, retracted or not, by their time.
func (l *Ledger) Identities(agent string) (identities []event.Record, err error) {
	_, err = l.lookUp(agent, func(v *view, ring *keyring.Ring) (_ event.Record, err error) {
		identities, err = v.identities(ring)
		return event.Record{}, err
	})
	return identities, err
}

// inherit gives an identity that names no zone or no language that of the one which stands at its time.
// A zone that none has named stays empty. The digest stays that of what was sent, so sending it again is a duplicate.
func (d *door) inherit(ring *keyring.Ring, in *draft) error {
	e := &in.event
	before, err := d.view.identity(ring, e.Time)
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	e.Timezone = cmp.Or(e.Timezone, before.Event.Timezone)
	if in.noLanguage {
		e.Language = before.Event.Language
	}
	in.facts, _, err = e.Split()
	return err
}

// IdentityChanges returns the moments at which an identity replaced another. It leaves out
// one that only repeats the one before, unless its text has expired and that cannot be told.
func (l *Ledger) IdentityChanges(agent string) (changes []time.Time, err error) {
	identities, err := l.Identities(agent)
	if err != nil && !errors.Is(err, ErrNotFound) { // A pinned agent may have no record yet.
		return nil, err
	}
	var before event.Event
	for i, facts := range identities {
		r, err := l.Read(facts.Seq)
		if errors.Is(err, ErrDamaged) {
			r, err = facts, nil
			r.TextExpired = true
		}
		if err != nil {
			return nil, err
		}
		before.ID, before.Time = r.Event.ID, r.Event.Time
		if i > 0 && (*r.Event != before || r.TextExpired) {
			changes = append(changes, r.Event.Time)
		}
		before = *r.Event
	}
	return changes, nil
}

func (v *view) identity(ring *keyring.Ring, at time.Time) (event.Record, error) {
	stands := func(r event.Record) (bool, error) {
		if r.Event.Time.After(at) {
			return false, nil
		}
		t, err := v.topic(eventTopic(ring, event.Identity, r.Event.ID))
		if err != nil {
			return false, err
		}
		gone, err := v.retracted(t, r.Stamp.Writer, at)
		return !gone, err
	}
	newest, err := v.named(ring.Hash(identityTopic, ""), false)
	if err != nil {
		return newest, err
	}
	if ok, err := stands(newest); err != nil || ok {
		return newest, err
	}
	all, err := v.identities(ring)
	if err != nil {
		return event.Record{}, err
	}
	for _, r := range slices.Backward(all) {
		if ok, err := stands(r); err != nil || ok {
			return r, err
		}
	}
	return event.Record{}, ErrNotFound
}

// identities returns the facts of all the agent's identities that can be read, by their time.
func (v *view) identities(ring *keyring.Ring) (all []event.Record, err error) {
	prefix := identitiesKey(ring.Pseudonym)
	for e, err := range v.Entries(prefix, nil) {
		var r event.Record
		if err == nil {
			r, err = v.record(binary.BigEndian.Uint64(e.Key[len(prefix):]), false)
		}
		if err == nil {
			all = append(all, r)
		} else if !errors.Is(err, ErrDamaged) {
			return nil, err
		}
	}
	slices.SortStableFunc(all, func(a, b event.Record) int { return a.Event.Time.Compare(b.Event.Time) })
	return all, nil
}
