package ledger

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/teachclaw/substrate/ledger/backoff"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/ledger/internal/keyring"
	"github.com/teachclaw/substrate/ledger/internal/leaf"
	"github.com/teachclaw/substrate/ledger/internal/store"
	"github.com/teachclaw/substrate/ledger/internal/tree"
)

// Scrubbed is what a scrub read, and all that is known to be damaged after it.
type Scrubbed struct {
	Checked uint64 `json:"records"`
	Damage
}

// Scrub reads every file, key and record, and checks each against its checksum and the tree. Writers are not held up.
func (l *Ledger) Scrub(ctx context.Context) (Scrubbed, error) {
	l.forgetMendedKeys()
	if _, err := l.scrubFiles(ctx, 0); err != nil {
		return Scrubbed{}, err
	}
	return l.scrubRecords(ctx)
}

// ScrubSlowly finds what [Ledger.Scrub] does, with a pause after each thousand entries. Unless
// the files show damage it reads nothing through Badger, whose maps would stay in the process's memory.
func (l *Ledger) ScrubSlowly(ctx context.Context, pause time.Duration) error {
	l.forgetMendedKeys()
	sound, err := l.scrubFiles(ctx, pause)
	if err == nil && !sound {
		_, err = l.scrubRecords(ctx)
	}
	return err
}

// forgetMendedKeys takes off the list the text keys that were put back, or are no longer needed.
// The scrub that follows lists the rest again.
func (l *Ledger) forgetMendedKeys() {
	l.faults.mu.Lock()
	defer l.faults.mu.Unlock()
	maps.DeleteFunc(l.faults.keys, func(_ string, key lostKey) bool {
		m, known := l.members.Load(key.agent)
		last := l.lastExpiry()
		needless := known && m.erasedBy != 0 || last.coversMonth(key.name)
		return needless || m.unopened == nil && keyring.Check(l.ringsDir(), key.agent, key.name) == nil
	})
}

func (l *Ledger) scrubFiles(ctx context.Context, pause time.Duration) (sound bool, err error) {
	l.scrubKeys()
	sound = true
	var s sealed
	visited, size := 0, l.Size()
	err = l.store.Scrub(acknowledgedBelow(size), func(e store.Entry, fault error) error {
		isRecord := len(e.Key) == 9 && e.Key[0] == recordPrefix
		switch {
		case fault != nil:
			sound = false
			if !isRecord {
				l.noteFile(fault)
			}
		case isRecord && s.decode(binary.BigEndian.Uint64(e.Key[1:]), e.Value) == nil && s.public.Seq < size:
			err := l.read(func(v *view) error { return v.examineParts(&s) })
			if err != nil && !errors.Is(err, ErrDamaged) {
				return err
			}
		}
		if visited++; visited%1000 == 0 {
			return backoff.Sleep(ctx, pause)
		}
		return nil
	})
	return sound, err
}

// scrubKeys looks at the files of the keys that are in memory, whose loss would else show only at the next start.
func (l *Ledger) scrubKeys() {
	if _, _, err := readSigner(l.dir); err != nil {
		l.noteFile(err)
	}
	rings := []*keyring.Ring{l.system}
	for _, ring := range l.agents.All() {
		rings = append(rings, ring)
	}
	for _, ring := range rings {
		l.destroying.Lock()
		if m, known := l.members.Load(ring.Pseudonym); !known || m.ring != nil {
			for name, err := range ring.Lost() {
				l.noteKey(ring.Pseudonym, name, err)
			}
		}
		l.destroying.Unlock()
	}
}

func (l *Ledger) scrubRecords(ctx context.Context) (Scrubbed, error) {
	end := l.head.Load()
	err := l.read(func(v *view) error {
		_, err := v.examine(ctx, end, func(store.Entry) error { return nil })
		return err
	})
	return Scrubbed{Checked: end.size, Damage: l.Damage()}, err
}

// examine reads every record up to end, and lists those that do not open or are not what
// their leaves commit to. It gives keep the records, their tree and the list of identities
// as a whole ledger would hold them, with a stand-in for each lost record. It returns the
// head of that ledger, whose root differs from end's if a leaf is lost.
func (v *view) examine(ctx context.Context, end *head, keep func(store.Entry) error) (*head, error) {
	defer v.l.saveFaults()
	var edge tree.Edge
	whole, made := true, &head{size: end.size, members: end.members}
	for s, err := range v.walk(ctx, 0, end.size, end) {
		if err != nil {
			return nil, err
		}
		lf := &s.public
		whole = whole && (lf.Kind != event.KindLost || s.givenUp)
		edge.Append(s.leaf, func(level int, n uint64, want tlog.Hash) {
			if level < storedLevel {
				return
			}
			if have, _ := v.Get(nodeKey(level, n)); whole && string(have) != string(want[:]) {
				v.l.noteFile(fmt.Errorf("the tree's hash over the %d records from %d is missing or wrong", 1<<level, n<<level))
			}
			err = errors.Join(err, keep(store.Entry{Key: nodeKey(level, n), Value: want[:]}))
		})
		made.last = sha256.Sum256(s.leaf)
		if lost := v.examineParts(s); errors.Is(lost, ErrDamaged) {
			s = &sealed{public: *lf, leaf: s.leaf}
		} else {
			err = errors.Join(err, lost)
		}
		if lf.Kind == string(event.Identity) {
			expiredBy := binary.BigEndian.AppendUint64(nil, v.identityExpiredBy(lf.Pseudonym, lf.Seq))
			err = errors.Join(err, keep(store.Entry{Key: identityKey(lf.Pseudonym, lf.Seq), Value: expiredBy}))
		}
		if err := errors.Join(err, keep(store.Entry{Key: recordKey(lf.Seq), Value: s.encode()})); err != nil {
			return nil, err
		}
	}
	made.root = edge.Root()
	if whole && made.root != end.root && end.root != (tlog.Hash{}) {
		return nil, fmt.Errorf("%w: its records do not have the root that was recorded for them", ErrDamaged)
	}
	return made, nil
}

// examineParts returns [ErrDamaged] for a record that is lost. One whose key is lost is not: the key may come back.
func (v *view) examineParts(s *sealed) error {
	lf := &s.public
	p, err := v.unseal(s, true)
	if _, keyLost := errors.AsType[*keyring.KeyError](err); keyLost && errors.Is(err, ErrNotFound) {
		return nil
	}
	switch {
	case s.lost == nil && errors.Is(err, ErrErased), errors.Is(err, ErrNotFound) && !errors.Is(err, ErrDamaged):
		return nil // Not found is by a commit that is only now being published.
	case s.lost != nil:
		return s.lost
	case err == nil && (leaf.Commit(p.facts) != lf.Facts || p.text != nil && leaf.Commit(p.text) != lf.Text):
		return v.l.noteRecord(*lf, damaged(lf.Seq, "is not what its leaf commits to"), false).lost
	}
	return err
}
