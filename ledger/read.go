package ledger

import (
	"context"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"iter"
	"slices"

	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/ledger/internal/keyring"
	"github.com/teachclaw/substrate/ledger/internal/leaf"
	"github.com/teachclaw/substrate/ledger/internal/store"
)

// Read returns one record, with its text unless that has expired.
// It returns [ErrNotFound] past the ledger's end and [ErrErased] for an erased agent's.
func (l *Ledger) Read(seq uint64) (event.Record, error) { return l.readOne(seq, true) }

// ReadFacts is like [Ledger.Read] but leaves the text sealed.
func (l *Ledger) ReadFacts(seq uint64) (event.Record, error) { return l.readOne(seq, false) }

func (l *Ledger) readOne(seq uint64, withText bool) (r event.Record, err error) {
	if seq >= l.Size() {
		return r, ErrNotFound
	}
	err = l.read(func(v *view) error {
		r, err = v.record(seq, withText)
		return err
	})
	return r, err
}

// A Filter says what a scan opens. What it leaves out costs little.
type Filter struct {
	Kinds []string // nil means all
	Text  bool     // whether to open the text too
}

func (f Filter) selects(kind string) bool { return f.Kinds == nil || slices.Contains(f.Kinds, kind) }

// Records yields the records from seq from up to seq to, or to the ledger's present end,
// in order, but for those of erased agents. It checks that none is missing or changed.
// An error ends it, and comes with a record that has only the Seq at which it stopped.
// The loop holds up no writer, but it does delay Close, so it should not wait on a network.
func (l *Ledger) Records(ctx context.Context, from, to uint64, f Filter) iter.Seq2[event.Record, error] {
	return func(yield func(event.Record, error) bool) {
		next, end := from, l.head.Load()
		err := l.read(func(v *view) error {
			for s, err := range v.walk(ctx, from, to, end) {
				if err != nil {
					return err
				}
				if f.selects(s.public.Kind) {
					r, err := v.open(s, f.Text)
					if err != nil && !errors.Is(err, ErrErased) {
						return err
					}
					if err == nil && !yield(r, nil) {
						return nil
					}
				}
				next++
			}
			return nil
		})
		if err != nil {
			yield(event.Record{Seq: next}, err)
		}
	}
}

// A view reads the store as of one moment. The writer's also sees what it has staged.
type view struct {
	store.View
	l     *Ledger
	stage *stage
}

func (l *Ledger) read(f func(*view) error) error {
	return l.store.Read(func(v store.View) error { return f(&view{View: v, l: l}) })
}

// walk yields the records from seq from up to seq to, or to end, which the view must include.
// Badger can end an iteration early or skip entries without an error, so walk
// checks the numbering, the chain and the count itself. An error ends it.
func (v *view) walk(ctx context.Context, from, to uint64, end *head) iter.Seq2[*sealed, error] {
	to = min(to, end.size)
	return func(yield func(*sealed, error) bool) {
		if from >= to {
			return
		}
		var s sealed
		var prev leaf.Hash
		seq := from
		decode := func(e store.Entry, err error) error {
			switch {
			case err != nil:
				return errors.Join(damaged(seq, "cannot be read"), err)
			case binary.BigEndian.Uint64(e.Key[1:]) != seq:
				return damaged(seq, "is missing")
			}
			if err := s.decode(seq, e.Value); err != nil {
				return err
			}
			if seq > from && s.public.Prev != prev {
				return damaged(seq, "does not follow the one before it")
			}
			prev = sha256.Sum256(s.leaf)
			if seq == end.size-1 && prev != end.last {
				return damaged(seq, "is not the record that the head names")
			}
			return ctx.Err()
		}
		for e, err := range v.Entries([]byte{recordPrefix}, recordKey(from)) {
			err = decode(e, err)
			seq++
			if !yield(&s, err) || err != nil || seq == to {
				return
			}
		}
		yield(nil, damaged(seq, "is missing"))
	}
}

// sealed reads a record that must exist.
func (v *view) sealed(seq uint64) (*sealed, error) {
	value, err := v.Get(recordKey(seq))
	if errors.Is(err, ErrNotFound) {
		return nil, damaged(seq, "is missing")
	}
	if err != nil {
		return nil, errors.Join(damaged(seq, "cannot be read"), err)
	}
	s := new(sealed)
	return s, s.decode(seq, value)
}

// record reads and opens a record that must exist.
func (v *view) record(seq uint64, withText bool) (event.Record, error) {
	if v.stage != nil && seq >= v.stage.first {
		return v.stage.records[seq-v.stage.first], nil
	}
	s, err := v.sealed(seq)
	if err != nil {
		return event.Record{}, err
	}
	return v.open(s, withText)
}

func (v *view) open(s *sealed, withText bool) (event.Record, error) {
	lf := &s.public
	p, err := v.unseal(s, withText)
	if err != nil {
		return event.Record{}, err
	}
	r := event.Record{
		Seq: lf.Seq, Recorded: lf.Recorded, Kind: lf.Kind, Agent: p.agent, Pseudonym: lf.Pseudonym,
		Facts: p.facts[leaf.SaltSize:], TextExpired: p.expiredBy != 0 || p.givenUp,
	}
	if p.text != nil {
		r.Text = p.text[leaf.SaltSize:]
	}
	return r, r.Decode()
}

// parts are a record's parts in clear, each a salt followed by JSON.
type parts struct {
	agent       string
	facts, text []byte
	expiredBy   uint64 // the seq of the record that expired the text; 0 if none did
	givenUp     bool   // a record says that the text's key was lost
}

func (v *view) unseal(s *sealed, withText bool) (p parts, err error) {
	lf, ring := s.public, v.l.system
	if string(s.factsKey) != systemKey {
		published := lf.Seq < v.l.Size()
		m, known := v.l.members.Load(lf.Pseudonym)
		if !known && !published { // A view can show a commit a moment before the roster does.
			return p, ErrNotFound
		}
		if !known {
			return p, damaged(lf.Seq, "belongs to no agent in the roster")
		}
		if ring = m.ring; ring == nil {
			return p, ErrErased
		}
	}
	p.agent = ring.Agent
	if p.facts, err = unsealPart(ring.Facts, s.facts, s.leaf, lf.Seq); err != nil || len(s.text) == 0 {
		return p, err
	}
	if p.expiredBy, err = v.expiredBy(lf, string(s.textKey)); err != nil || p.expiredBy != 0 || !withText {
		return p, err
	}
	key, err := ring.Key(string(s.textKey))
	if err != nil {
		return v.withoutKey(p, ring, lf, string(s.textKey), err)
	}
	p.text, err = unsealPart(key, s.text, s.leaf, lf.Seq)
	return p, err
}

// withoutKey returns missing, unless a record says why a text's key is gone.
// That record may be newer than the view.
func (v *view) withoutKey(p parts, ring *keyring.Ring, lf leaf.Leaf, name string, missing error) (parts, error) {
	if m, known := v.l.members.Load(lf.Pseudonym); known && m.ring == nil {
		return p, ErrErased
	}
	err := v.l.read(func(now *view) (err error) {
		if p.expiredBy, err = now.expiredBy(lf, name); err != nil || p.expiredBy != 0 {
			return err
		}
		t, err := now.topic(noteTopic(ring, kindKeyLost, name))
		if p.givenUp = t.record != 0; err == nil && !p.givenUp {
			return missing
		}
		return err
	})
	return p, err
}

func unsealPart(key cipher.AEAD, part, leafBytes []byte, seq uint64) ([]byte, error) {
	if len(part) > keyring.NonceSize {
		salted, err := key.Open(nil, part[:keyring.NonceSize], part[keyring.NonceSize:], leafBytes)
		if err == nil && len(salted) >= leaf.SaltSize {
			return salted, nil
		}
	}
	return nil, damaged(seq, "does not open with its key")
}

// topic returns an index entry, which is zero if there is none.
func (v *view) topic(key topicKey) (topic, error) {
	if v.stage != nil {
		if t, ok := v.stage.topics[key]; ok {
			return t, nil
		}
		if v.l.filter.lacks(key) {
			return topic{}, nil
		}
	}
	value, err := v.Get(key.bytes())
	if errors.Is(err, ErrNotFound) {
		return topic{}, nil
	}
	if err != nil {
		return topic{}, err
	}
	return decodeTopic(value)
}
