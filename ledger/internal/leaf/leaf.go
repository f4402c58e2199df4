// Package leaf encodes the public part of a record: the bytes that are chained,
// hashed into the tree and given to every auditor.
package leaf

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/teachclaw/substrate/ledger/event"
)

const (
	version   = 1
	fixedSize = 1 + 8 + 8 + len(event.Pseudonym{}) + 3*sha256.Size

	// MaxSize is the length of a leaf with the longest kind.
	MaxSize = fixedSize + 32
	// SaltSize is the length of the random salt in a commitment.
	SaltSize = 16
)

// A Hash is a SHA-256 sum.
type Hash = [sha256.Size]byte

// A Leaf commits to one record and to all before it. It holds nothing about a child in clear.
type Leaf struct {
	Seq       uint64
	Recorded  time.Time
	Pseudonym event.Pseudonym
	Prev      Hash // SHA-256 of the previous leaf; zero in the first
	Facts     Hash // see [Commit]
	Text      Hash // zero if the record has no text
	Kind      string
}

// Append appends l's encoding to b: a version byte, then the fields in order,
// integers big-endian, the time in Unix nanoseconds, and the kind to the end.
func (l *Leaf) Append(b []byte) []byte {
	b = append(b, version)
	b = binary.BigEndian.AppendUint64(b, l.Seq)
	b = binary.BigEndian.AppendUint64(b, uint64(l.Recorded.UnixNano()))
	b = append(b, l.Pseudonym[:]...)
	b = append(b, l.Prev[:]...)
	b = append(b, l.Facts[:]...)
	b = append(b, l.Text[:]...)
	return append(b, l.Kind...)
}

// Parse decodes a leaf. Whatever it accepts, [Leaf.Append] encodes to the same bytes.
func Parse(b []byte) (Leaf, error) {
	if len(b) > 0 && b[0] != version {
		return Leaf{}, fmt.Errorf("leaf has format %d, and this program reads format %d", b[0], version)
	}
	if len(b) < fixedSize || !ValidKind(string(b[fixedSize:])) {
		return Leaf{}, errors.New("leaf is malformed")
	}
	return Leaf{
		Seq:       binary.BigEndian.Uint64(b[1:]),
		Recorded:  time.Unix(0, int64(binary.BigEndian.Uint64(b[9:]))).UTC(),
		Pseudonym: event.Pseudonym(b[17:]),
		Prev:      Hash(b[33:]),
		Facts:     Hash(b[65:]),
		Text:      Hash(b[97:]),
		Kind:      string(b[fixedSize:]),
	}, nil
}

// ValidKind reports whether kind is 1 to 32 of a-z, 0-9 and underscore.
func ValidKind(kind string) bool {
	for _, c := range []byte(kind) {
		if (c < 'a' || c > 'z') && (c < '0' || c > '9') && c != '_' {
			return false
		}
	}
	return len(kind) >= 1 && len(kind) <= 32
}

// Commit returns the commitment to a part, given its salt followed by its JSON.
func Commit(salted []byte) Hash { return sha256.Sum256(salted) }
