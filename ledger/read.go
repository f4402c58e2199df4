package ledger

import (
	"context"
	"crypto/cipher"
	"crypto/sha256"
	"errors"
	"fmt"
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
// in order, but for those of erased agents and those that are lost, which [Ledger.Damage] then lists.
// One whose text alone is lost comes without it.
// An error ends it, and comes with a record that has only the Seq at which it stopped.
// The loop holds up no writer, but it does delay Close, so it should not wait on a network.
func (l *Ledger) Records(ctx context.Context, from, to uint64, f Filter) iter.Seq2[event.Record, error] {
	return func(yield func(event.Record, error) bool) {
		defer l.saveFaults()
		next, end := from, l.head.Load()
		err := l.read(func(v *view) error {
			for s, err := range v.walk(ctx, from, to, end) {
				if err != nil {
					return err
				}
				if f.selects(s.public.Kind) || s.lost != nil {
					r, err := v.open(s, f.Text)
					if errors.Is(err, ErrDamaged) && f.Text {
						r, err = v.open(s, false)
						r.TextExpired, r.Damaged = true, true
					}
					if err != nil && !errors.Is(err, ErrErased) && !errors.Is(err, ErrDamaged) {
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

// walk yields the records from seq from up to seq to, or to end, which the view must include, with
// a stand-in for each that is lost. Badger can end an iteration early or skip entries without an error,
// so walk checks the numbering and the chain itself, and looks up what it misses. An error ends it.
func (v *view) walk(ctx context.Context, from, to uint64, end *head) iter.Seq2[*sealed, error] {
	to = min(to, end.size)
	return func(yield func(*sealed, error) bool) {
		var prev leaf.Hash // zero where the chain cannot be checked
		seq := from
		pass := func(s *sealed) (more bool) {
			var hash leaf.Hash
			if s.public.Kind != event.KindLost {
				hash = sha256.Sum256(s.leaf)
			}
			err := ctx.Err()
			switch none := (leaf.Hash{}); {
			case hash == none:
			case prev != none && s.public.Prev != prev:
				err = fmt.Errorf("%w: record %d does not follow the one before it", ErrDamaged, seq)
			case seq == end.size-1 && end.last != none && hash != end.last:
				err = fmt.Errorf("%w: record %d is not the record that the head names", ErrDamaged, seq)
			}
			prev = hash
			seq++
			return yield(s, err) && err == nil && seq < to
		}
		var s sealed
		for more := from < to; more; more = pass(v.stored(seq)) {
			for e, err := range v.Entries([]byte{recordPrefix}, recordKey(seq)) {
				if err != nil || s.decode(seq, e.Value) != nil {
					break
				}
				if !pass(&s) {
					return
				}
			}
		}
	}
}

// record reads and opens a record that must exist.
func (v *view) record(seq uint64, withText bool) (event.Record, error) {
	if v.stage != nil && seq >= v.stage.first {
		return v.stage.records[seq-v.stage.first], nil
	}
	return v.open(v.stored(seq), withText)
}

func (v *view) open(s *sealed, withText bool) (event.Record, error) {
	lf := &s.public
	p, err := v.unseal(s, withText)
	if err != nil {
		return event.Record{Seq: lf.Seq}, err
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
	if s.lost != nil {
		return p, v.l.noteRecord(s.public, s.lost, s.givenUp).lost
	}
	lf, ring := s.public, v.l.system
	if string(s.factsKey) != systemKey {
		published := lf.Seq < v.l.Size()
		m, known := v.l.members.Load(lf.Pseudonym)
		if !known && !published { // A view can show a commit a moment before the roster does.
			return p, ErrNotFound
		}
		if !known {
			return p, v.l.noteRecord(lf, damaged(lf.Seq, "belongs to no agent in the roster"), false).lost
		}
		if m.unopened != nil {
			return p, lostError{m.unopened}
		}
		if ring = m.ring; ring == nil {
			return p, ErrErased
		}
	}
	p.agent = ring.Agent
	if p.facts, err = v.unsealPart(ring.Facts, s.facts, s); err != nil || len(s.text) == 0 {
		return p, err
	}
	p.expiredBy = v.expiredBy(lf, string(s.textKey))
	if p.expiredBy != 0 || !withText {
		return p, nil
	}
	key, err := ring.Key(string(s.textKey))
	if errors.Is(err, ErrDamaged) {
		return v.withoutKey(p, ring, lf, string(s.textKey), err)
	}
	if err != nil {
		return p, err
	}
	p.text, err = v.unsealPart(key, s.text, s)
	return p, err
}

// withoutKey returns missing, unless a record says why a text's key is gone.
// That record may be newer than the view.
func (v *view) withoutKey(p parts, ring *keyring.Ring, lf leaf.Leaf, name string, missing error) (parts, error) {
	if m, known := v.l.members.Load(lf.Pseudonym); known && m.ring == nil {
		return p, ErrErased
	}
	err := v.l.read(func(now *view) (err error) {
		if p.expiredBy = now.expiredBy(lf, name); p.expiredBy != 0 {
			return nil
		}
		t, err := now.topic(noteTopic(ring, kindKeyLost, name))
		if p.givenUp = t.record != 0; err == nil && !p.givenUp {
			v.l.noteKey(ring.Pseudonym, name, missing)
			return lostError{missing}
		}
		return err
	})
	return p, err
}

func (v *view) unsealPart(key cipher.AEAD, part []byte, s *sealed) ([]byte, error) {
	if len(part) > keyring.NonceSize {
		salted, err := key.Open(nil, part[:keyring.NonceSize], part[keyring.NonceSize:], s.leaf)
		if err == nil && len(salted) >= leaf.SaltSize {
			return salted, nil
		}
	}
	return nil, v.l.noteRecord(s.public, damaged(s.public.Seq, "does not open with its key"), false).lost
}

// topic returns an index entry, which is zero if there is none or it is lost.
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
	if errors.Is(err, ErrDamaged) {
		v.l.noteFile(err)
	}
	if err != nil {
		return topic{}, nil
	}
	return decodeTopic(value)
}
