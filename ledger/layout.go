package ledger

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/ledger/internal/keyring"
	"github.com/teachclaw/substrate/ledger/internal/leaf"
)

// What Badger holds, by the key's first byte. No key has an id or a word in it.
const (
	rosterPrefix   = 'a' // + pseudonym: a [member]
	headPrefix     = 'h' // alone: the [head]
	topicPrefix    = 'i' // + keyed hash: a [topic]
	identityPrefix = 'n' // + pseudonym + seq: the seq of the record that expired this identity, or 0
	recordPrefix   = 'r' // + seq: a [sealed] record
	nodePrefix     = 't' // + level + n: a hash of the tree
)

// storedLevel is the lowest level of the tree that is stored. Hashes below it
// come from reading at most 16 leaves, so the tree costs one entry for 16 records.
const storedLevel = 5

// wellFormed reports whether an entry from outside has the lengths that its readers rely on.
func wellFormed(key, value []byte) bool {
	if len(key) == 0 {
		return false
	}
	switch key[0] {
	case rosterPrefix:
		return len(key) == 17 && (len(value) == 0 || len(value) == len(tombstone{}) || len(value) == memberSize)
	case identityPrefix:
		return len(key) == 25 && len(value) == 8
	case recordPrefix:
		return len(key) == 9
	}
	return key[0] == headPrefix || key[0] == topicPrefix || key[0] == nodePrefix
}

func recordKey(seq uint64) []byte {
	return binary.BigEndian.AppendUint64(append(make([]byte, 0, 9), recordPrefix), seq)
}

func nodeKey(level int, n uint64) []byte {
	return binary.BigEndian.AppendUint64([]byte{nodePrefix, byte(level)}, n)
}

func rosterKey(p event.Pseudonym) []byte { return append([]byte{rosterPrefix}, p[:]...) }

func identitiesKey(p event.Pseudonym) []byte { return append([]byte{identityPrefix}, p[:]...) }

func identityKey(p event.Pseudonym, seq uint64) []byte {
	return binary.BigEndian.AppendUint64(identitiesKey(p), seq)
}

// A sealed record is what is stored: the leaf, and each part with its key's name.
// A part is a nonce, then its salt and JSON under AES-GCM, with the leaf as associated data.
type sealed struct {
	public   leaf.Leaf // leaf, decoded
	leaf     []byte
	factsKey []byte
	facts    []byte
	textKey  []byte
	text     []byte

	// A record that is lost has only a leaf, and if that is lost too, one of kind [event.KindLost].
	lost    error
	givenUp bool // it was lost before the ledger was restored
}

// systemKey names the ledger's own facts key, in a record that must outlive its agent's.
const systemKey = "log"

func (s *sealed) encode() []byte {
	b := make([]byte, 0, len(s.leaf)+len(s.factsKey)+len(s.facts)+len(s.textKey)+len(s.text)+24)
	for _, field := range [...][]byte{s.leaf, s.factsKey, s.facts, s.textKey, s.text} {
		b = append(binary.AppendUvarint(b, uint64(len(field))), field...)
	}
	return b
}

// decode makes s refer to b.
func (s *sealed) decode(seq uint64, b []byte) (err error) {
	for _, field := range [...]*[]byte{&s.leaf, &s.factsKey, &s.facts, &s.textKey, &s.text} {
		size, n := binary.Uvarint(b)
		if n <= 0 || size > uint64(len(b)-n) {
			return damaged(seq, "is malformed")
		}
		*field, b = b[n:n+int(size)], b[n+int(size):]
	}
	s.public, err = leaf.Parse(s.leaf)
	if err != nil || s.public.Seq != seq {
		return damaged(seq, "has a malformed leaf")
	}
	s.lost, s.givenUp = nil, len(s.factsKey) == 0
	if s.givenUp {
		s.lost = damaged(seq, "was lost before a restore")
	}
	return nil
}

// A topic is the index entry for one id, turn, piece of content or note name.
type topic struct {
	record   uint64   // 1 + the seq of the record that has this id or name; 0 if none
	day      uint64   // 1 + the day of the last event about it; 0 if none
	retracts []uint64 // the retractions that name it
	parts    []uint64 // a turn's parts
	pending  []uint64 // quotes to check when a turn's text arrives or changes
}

func (t *topic) equal(u topic) bool {
	return t.record == u.record && t.day == u.day &&
		slices.Equal(t.retracts, u.retracts) && slices.Equal(t.parts, u.parts) && slices.Equal(t.pending, u.pending)
}

type topicKey [16]byte

// Topics that are not an event type's ids.
const (
	contentTopic  = "content_id"
	identityTopic = "newest_identity"
	traceTopic    = "trace"
)

func eventTopic(ring *keyring.Ring, t event.Type, id string) topicKey {
	return ring.Hash(string(t), id)
}

func noteTopic(ring *keyring.Ring, kind, name string) topicKey {
	return ring.Hash("note "+kind, name)
}

func (k topicKey) bytes() []byte { return append(append(make([]byte, 0, 17), topicPrefix), k[:]...) }

func (t *topic) encode() []byte {
	b := binary.AppendUvarint(binary.AppendUvarint(make([]byte, 0, 24), t.record), t.day)
	for _, list := range [...][]uint64{t.retracts, t.parts, t.pending} {
		b = binary.AppendUvarint(b, uint64(len(list)))
		for _, seq := range list {
			b = binary.AppendUvarint(b, seq)
		}
	}
	return b
}

func decodeTopic(b []byte) (t topic, err error) {
	next := func() uint64 {
		v, n := binary.Uvarint(b)
		if n <= 0 {
			err = fmt.Errorf("%w: an index entry is malformed", ErrDamaged)
			return 0
		}
		b = b[n:]
		return v
	}
	t.record, t.day = next(), next()
	for _, list := range [...]*[]uint64{&t.retracts, &t.parts, &t.pending} {
		for n := next(); n > 0 && err == nil; n-- {
			*list = append(*list, next())
		}
	}
	return t, err
}
