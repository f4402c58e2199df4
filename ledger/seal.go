package ledger

import (
	"bufio"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"io"
	"strconv"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/ledger/internal/keyring"
	"github.com/teachclaw/substrate/ledger/internal/leaf"
	"github.com/teachclaw/substrate/ledger/internal/store"
	"github.com/teachclaw/substrate/ledger/internal/tree"
)

// What text keys are for: a month of recording, or one identity.
const (
	monthPurpose    = "text-2006-01" // as a time layout
	sincePurpose    = "-since-"      // + seq, may follow a month
	identityPurpose = "identity-"    // + seq
)

// A sealer turns a stage into Badger entries. It reuses its buffers between records.
type sealer struct {
	random      io.Reader
	facts, text []byte // salted, in clear
	out         sealed
}

func newSealer() *sealer { return &sealer{random: bufio.NewReader(rand.Reader)} }

// seal makes the keys that the stage needs, chains its records onto edge, and fills in next.
func (z *sealer) seal(s *stage, edge *tree.Edge, next *head) ([]store.Entry, error) {
	entries := append(make([]store.Entry, 0, len(s.entries)+len(s.records)*9/8+len(s.topics)+8), s.entries...)
	for _, ring := range s.joined {
		if err := ring.Save(); err != nil {
			return nil, err
		}
		s.setMember(ring.Pseudonym, member{ring: ring, idHash: s.l.tombstone(ring.Agent)})
	}
	for p, m := range s.members {
		if _, known := s.l.members.Load(p); !known {
			next.members++
		}
		entries = append(entries, store.Entry{Key: rosterKey(p), Value: m.encode()})
	}

	storeNode := func(level int, n uint64, h tlog.Hash) {
		if level >= storedLevel {
			entries = append(entries, store.Entry{Key: nodeKey(level, n), Value: append(make([]byte, 0, 40), h[:]...)})
		}
	}
	month := s.l.textPurpose(s.now)
	for i := range s.records {
		r, purpose := &s.records[i], month
		if r.Kind == string(event.Identity) {
			purpose = identityPurpose + strconv.FormatUint(r.Seq, 10)
			entries = append(entries, store.Entry{Key: identityKey(r.Pseudonym, r.Seq), Value: make([]byte, 8)})
		}
		if err := z.record(r, s.rings[i], purpose, next.last); err != nil {
			return nil, err
		}
		entries = append(entries, store.Entry{Key: recordKey(r.Seq), Value: z.out.encode()})
		edge.Append(z.out.leaf, storeNode)
		next.last = sha256.Sum256(z.out.leaf)
	}
	entries = s.topicEntries(entries)
	next.size, next.root = edge.Size(), edge.Root()
	return append(entries, store.Entry{Key: []byte{headPrefix}, Value: next.encode()}), nil
}

func (s *stage) topicEntries(entries []store.Entry) []store.Entry {
	for key, t := range s.topics {
		entries = append(entries, store.Entry{Key: key.bytes(), Value: t.encode()})
	}
	return entries
}

// record seals r into z.out.
func (z *sealer) record(r *event.Record, ring *keyring.Ring, textPurpose string, prev leaf.Hash) error {
	lf := leaf.Leaf{Seq: r.Seq, Recorded: r.Recorded, Pseudonym: r.Pseudonym, Prev: prev, Kind: r.Kind}
	z.facts = append(z.fresh(z.facts, leaf.SaltSize), r.Facts...)
	lf.Facts = leaf.Commit(z.facts)
	if r.Text != nil {
		z.text = append(z.fresh(z.text, leaf.SaltSize), r.Text...)
		lf.Text = leaf.Commit(z.text)
	}

	out := &z.out
	out.leaf = lf.Append(out.leaf[:0])
	factsKey := keyring.FactsKey
	if ring.Agent == "" {
		factsKey = systemKey
	}
	out.factsKey, out.facts = append(out.factsKey[:0], factsKey...), z.part(out.facts, ring.Facts, z.facts)
	if out.textKey, out.text = out.textKey[:0], out.text[:0]; r.Text == nil {
		return nil
	}
	name, err := ring.Writable(textPurpose)
	if err != nil {
		return err
	}
	key, err := ring.Key(name)
	if err != nil {
		return err
	}
	out.textKey, out.text = append(out.textKey, name...), z.part(out.text, key, z.text)
	return nil
}

func (z *sealer) part(buffer []byte, key cipher.AEAD, salted []byte) []byte {
	nonce := z.fresh(buffer, keyring.NonceSize)
	return key.Seal(nonce, nonce, salted, z.out.leaf)
}

// fresh reuses buffer for n random bytes.
func (z *sealer) fresh(buffer []byte, n int) []byte {
	buffer = append(buffer[:0], make([]byte, n)...)
	_, _ = io.ReadFull(z.random, buffer) // crypto/rand never fails.
	return buffer
}
