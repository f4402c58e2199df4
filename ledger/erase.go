package ledger

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/teachclaw/substrate/ledger/audit"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/ledger/internal/keyring"
	"github.com/teachclaw/substrate/ledger/internal/leaf"
)

// Erase records an agent's erasure, then destroys its keys, and returns the seq
// of that record. From then on the id's events are refused, until [Ledger.Revive].
// If a crash comes between the two steps, the next [Open] finishes.
// Erasing an erased agent returns the first erasure's seq.
//
// An agent that is set aside for a lost key is erased too, by its id or by its pseudonym.
func (l *Ledger) Erase(ctx context.Context, agent string, by event.Writer) (seq uint64, err error) {
	var erased event.Pseudonym
	var living []event.Pseudonym
	mark := l.tombstone(agent)
	err = l.control(ctx, func(s *stage) (err error) {
		for p, m := range l.members.All() { // An id has several sets of keys if one was lost.
			if m.erasedBy == 0 && (m.idHash == mark || m.unopened != nil && p.String() == agent) {
				living = append(living, p)
			}
		}
		var known bool
		erased, known = l.tombstones.Load(mark)
		if ring, served := l.agents.Load(agent); served {
			erased = ring.Pseudonym
		} else if !known && len(living) == 0 {
			return ErrNotFound
		} else if !known {
			erased = living[0]
		}
		for _, p := range living {
			if p == erased {
				err = errors.Join(err, s.erase(p, mark, by))
			} else {
				err = errors.Join(err, s.erase(p, tombstone{}, by))
			}
		}
		return err
	})
	if err != nil {
		return 0, err
	}
	l.destroying.Lock()
	defer l.destroying.Unlock()
	for _, p := range append(living, erased) {
		if err := l.step("destroy keys", func() error { return keyring.DestroyAll(l.ringsDir(), p) }); err != nil {
			return 0, fmt.Errorf("%w: the erasure is recorded, but its keys are not yet destroyed: %w", ErrUnavailable, err)
		}
	}
	l.forgetMendedKeys()
	m, _ := l.members.Load(erased)
	return m.erasedBy, nil
}

// Receipt proves the erasure that record seq holds, against the present checkpoint.
func (l *Ledger) Receipt(seq uint64) (receipt audit.Receipt, err error) {
	if receipt.Inclusion, err = l.ProveInclusion(seq); err != nil {
		return receipt, err
	}
	err = l.read(func(v *view) error {
		s := v.stored(seq)
		if s.public.Kind != event.KindErase {
			return fmt.Errorf("record %d is not an erasure", seq)
		}
		p, err := v.unseal(s, false)
		if err != nil {
			return err
		}
		receipt.ErasedAt, receipt.Pseudonym, receipt.Key = s.public.Recorded, s.public.Pseudonym.String(), l.verifierKey
		receipt.FactsSalt, receipt.Facts = p.facts[:leaf.SaltSize], string(p.facts[leaf.SaltSize:])
		return nil
	})
	return receipt, err
}

func (s *stage) erase(p event.Pseudonym, mark tombstone, by event.Writer) error {
	s.setMember(p, member{erasedBy: s.next(), tombstone: mark})
	return s.addOwn(event.KindErase, p, event.Erasure{Tombstone: mark[:], Writer: by})
}

// Revive lets an erased id take events again, as a new agent with no past.
// It returns [ErrNotFound] if the id is not erased.
func (l *Ledger) Revive(ctx context.Context, agent string, by event.Writer) error {
	mark := l.tombstone(agent)
	return l.control(ctx, func(s *stage) error {
		p, erased := l.tombstones.Load(mark)
		if !erased {
			return ErrNotFound
		}
		m, _ := l.members.Load(p)
		s.setMember(p, member{erasedBy: m.erasedBy})
		return s.addOwn(event.KindRevive, event.Pseudonym{}, event.Erasure{Tombstone: mark[:], Writer: by})
	})
}

// addOwn stages one of the ledger's own records, under its own key.
func (s *stage) addOwn(kind string, about event.Pseudonym, facts any) error {
	encoded, err := json.Marshal(facts)
	s.add(s.l.system, event.Record{Kind: kind, Pseudonym: about, Facts: encoded})
	return err
}

func (s *stage) setMember(p event.Pseudonym, m member) {
	if s.members == nil {
		s.members = map[event.Pseudonym]member{}
	}
	s.members[p] = m
}
