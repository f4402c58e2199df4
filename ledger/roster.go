package ledger

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/ledger/internal/keyring"
	"github.com/teachclaw/substrate/ledger/internal/store"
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
	ring      *keyring.Ring // nil once erased, and while it is set aside
	erasedBy  uint64        // the seq of the erase record
	idHash    tombstone     // what its tombstone will be, so that it can be erased without its key; zero if unknown
	tombstone tombstone     // zero while it lives, and again once revived
	lost      bool          // its key was lost and not destroyed; erasedBy is the record that gave it up
	unopened  error         // why its key does not open, while no record has given it up
}

const memberSize = 8 + len(tombstone{}) + 1

func (m member) encode() []byte {
	if m.erasedBy == 0 {
		return m.idHash[:]
	}
	b := append(binary.BigEndian.AppendUint64(nil, m.erasedBy), m.tombstone[:]...)
	if m.lost {
		return append(b, 1)
	}
	return append(b, 0)
}

func decodeMember(b []byte) (m member) {
	switch len(b) {
	case len(m.idHash):
		m.idHash = tombstone(b)
	case memberSize:
		m.erasedBy, m.tombstone, m.lost = binary.BigEndian.Uint64(b), tombstone(b[8:]), b[memberSize-1] == 1
	}
	return m
}

// addMember opens a living member's keys. One whose key is lost is set aside: its
// records are passed over, and its id, which only that key holds, is free for a new agent.
func (l *Ledger) addMember(p event.Pseudonym, m member) {
	if m.erasedBy == 0 {
		m.ring, m.unopened = keyring.Open(l.ringsDir(), p)
	}
	if m.unopened != nil {
		l.noteKey(p, keyring.FactsKey, m.unopened)
	}
	l.setMember(p, m)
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
		if other, taken := l.agents.LoadOrStore(m.ring.Agent, m.ring); taken {
			l.noteFile(fmt.Errorf("the keys of %s and of %s are for one id, and only the first is served; move one folder out of %s",
				other.Pseudonym, p, l.ringsDir()))
		}
	}
}

// loadRoster opens every living agent's keys.
func (l *Ledger) loadRoster(v *view) error {
	for e, err := range v.Entries([]byte{rosterPrefix}, nil) {
		if err != nil {
			return err
		}
		if !wellFormed(e.Key, e.Value) {
			return fmt.Errorf("%w: its roster is malformed", ErrDamaged)
		}
		l.addMember(event.Pseudonym(e.Key[1:]), decodeMember(e.Value))
	}
	if have, want := uint64(l.members.Size()), l.head.Load().members; have != want {
		return fmt.Errorf("%w: its roster has %d agents and should have %d", ErrDamaged, have, want)
	}
	return nil
}

// hashIDs gives an idHash to the members that were stored without one. On a full disk it is kept in memory alone.
func (l *Ledger) hashIDs() error {
	var entries []store.Entry
	for p, m := range l.members.All() {
		if m.ring != nil && m.idHash == (tombstone{}) {
			m.idHash = l.tombstone(m.ring.Agent)
			l.members.Store(p, m)
			entries = append(entries, store.Entry{Key: rosterKey(p), Value: m.encode()})
		}
	}
	for chunk := range slices.Chunk(entries, 1000) {
		if !l.store.Writable() || l.checkSpace(false) != nil {
			break
		}
		if err := l.store.Commit(chunk); err != nil {
			return err
		}
	}
	return nil
}

// destroyStrayKeys destroys the keys of all but the living: those of an erasure
// that a crash interrupted, or made for a commit that never happened.
func (l *Ledger) destroyStrayKeys(*view) error {
	onDisk, err := keyring.Pseudonyms(l.ringsDir())
	for _, p := range onDisk {
		if m, _ := l.members.Load(p); err == nil && m.ring == nil && m.unopened == nil && p != (event.Pseudonym{}) {
			err = keyring.DestroyAll(l.ringsDir(), p)
		}
	}
	return err
}
