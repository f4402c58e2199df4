package ledger

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/ledger/internal/keyring"
)

// An Agent is one that has records and has not been erased.
type Agent struct {
	ID        string
	Pseudonym event.Pseudonym
	// Salt keys the hashes by which an index outside the ledger refers to this
	// agent's ids. It is secret, must not be stored, and is lost with the agent.
	Salt [16]byte
}

// Agent looks up an id. It returns [ErrNotFound] or [ErrErased] if there is no such agent.
func (l *Ledger) Agent(id string) (Agent, error) {
	ring, err := l.ring(id)
	if err != nil {
		return Agent{}, err
	}
	return Agent{ring.Agent, ring.Pseudonym, ring.Hash("salt", "")}, nil
}

// Agents returns the ids of all agents, sorted.
func (l *Ledger) Agents() []string {
	ids := make([]string, 0, l.agents.Size())
	for id := range l.agents.All() {
		ids = append(ids, id)
	}
	slices.Sort(ids)
	return ids
}

// Pseudonym returns a name for an agent that is safe to log, or "unknown".
func (l *Ledger) Pseudonym(id string) string {
	if ring, ok := l.agents.Load(id); ok {
		return ring.Pseudonym.String()
	}
	return "unknown"
}

func (l *Ledger) ring(id string) (*keyring.Ring, error) {
	if ring, ok := l.agents.Load(id); ok {
		return ring, nil
	}
	if _, erased := l.tombstones.Load(l.tombstone(id)); erased {
		return nil, ErrErased
	}
	return nil, ErrNotFound
}

// A tombstone is a keyed hash of an erased agent's id.
type tombstone [16]byte

func (l *Ledger) tombstone(id string) tombstone { return l.system.Hash("tombstone", id) }

// A member is the roster's entry for one pseudonym. The roster is what tells
// a key that was destroyed from one that was lost.
type member struct {
	ring      *keyring.Ring // nil once erased
	erasedBy  uint64        // the seq of the erase record
	tombstone tombstone     // zero while it lives, and again once revived
	lost      bool          // its key was lost and not destroyed; erasedBy is the record that gave it up
}

const memberSize = 8 + len(tombstone{}) + 1

// encode returns nothing for a living member.
func (m member) encode() []byte {
	if m.ring != nil {
		return nil
	}
	b := append(binary.BigEndian.AppendUint64(nil, m.erasedBy), m.tombstone[:]...)
	if m.lost {
		return append(b, 1)
	}
	return append(b, 0)
}

// setMember brings the maps up to date with a roster entry that is on disk.
func (l *Ledger) setMember(p event.Pseudonym, m member) {
	if m.tombstone != (tombstone{}) {
		l.tombstones.Store(m.tombstone, p)
	}
	old, _ := l.members.LoadAndStore(p, m)
	if old.ring != nil {
		l.agents.Delete(old.ring.Agent)
	}
	if old.tombstone != (tombstone{}) && m.tombstone != old.tombstone {
		l.tombstones.Delete(old.tombstone)
	}
	if m.ring != nil {
		l.agents.Store(m.ring.Agent, m.ring)
	}
}

// loadRoster opens every living agent's keys.
func (l *Ledger) loadRoster(v *view) error {
	for e, err := range v.Entries([]byte{rosterPrefix}, nil) {
		if err != nil {
			return err
		}
		p, m := event.Pseudonym(e.Key[1:]), member{}
		if len(e.Value) == 0 {
			m.ring, err = keyring.Open(l.ringsDir(), p)
		} else {
			m.erasedBy, m.tombstone = binary.BigEndian.Uint64(e.Value), tombstone(e.Value[8:])
			m.lost = e.Value[len(e.Value)-1] == 1
		}
		if err != nil {
			if l.onLoss == nil {
				return err
			}
			l.onLoss(err)
			m.lost = true
		}
		l.setMember(p, m)
	}
	if have, want := uint64(l.members.Size()), l.head.Load().members; have != want {
		return fmt.Errorf("%w: its roster has %d agents and should have %d", ErrDamaged, have, want)
	}
	return nil
}

// destroyStrayKeys destroys the keys of all but the living: those of an erasure
// that a crash interrupted, or made for a commit that never happened.
func (l *Ledger) destroyStrayKeys(*view) error {
	onDisk, err := keyring.Pseudonyms(l.ringsDir())
	for _, p := range onDisk {
		if m, _ := l.members.Load(p); err == nil && m.ring == nil && p != (event.Pseudonym{}) {
			err = keyring.DestroyAll(l.ringsDir(), p)
		}
	}
	return err
}
