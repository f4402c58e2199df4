package ledger

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/ledger/internal/anchor"
	"github.com/teachclaw/substrate/ledger/internal/leaf"
	"github.com/teachclaw/substrate/ledger/internal/store"
	"github.com/teachclaw/substrate/ledger/internal/tree"
)

// A head is the state after a commit. Each commit stores it with its records.
type head struct {
	size    uint64
	members uint64 // entries in the roster, so that a lost one shows
	root    tlog.Hash
	last    leaf.Hash // SHA-256 of the last leaf
}

const headSize = 80

func (h *head) encode() []byte {
	b := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(make([]byte, 0, 88), h.size), h.members)
	return append(append(b, h.root[:]...), h.last[:]...)
}

func (v *view) storedHead() (*head, error) {
	h := &head{root: new(tree.Edge).Root()}
	b, err := v.Get([]byte{headPrefix})
	switch {
	case errors.Is(err, ErrNotFound):
		return h, nil
	case err != nil:
		return nil, err
	case len(b) != headSize:
		return nil, fmt.Errorf("%w: its head is malformed", ErrDamaged)
	}
	h.size, h.members = binary.BigEndian.Uint64(b), binary.BigEndian.Uint64(b[8:])
	h.root, h.last = tlog.Hash(b[16:]), leaf.Hash(b[48:])
	return h, nil
}

// loadHead holds Badger's head against the records under it.
func (l *Ledger) loadHead(v *view) error {
	h, err := v.storedHead()
	if err != nil {
		return err
	}
	if _, err := v.Get(recordKey(h.size)); !errors.Is(err, ErrNotFound) {
		return damaged(h.size, "lies past the stored head")
	}
	if err := v.checkRoot(h.size, h.root); err != nil {
		return err
	}
	if h.size > 0 {
		s := v.stored(h.size - 1)
		if sha256.Sum256(s.leaf) != h.last {
			return damaged(h.size-1, "is not the record that the head names")
		}
		l.clock.latest.Store(s.public.Recorded.UnixNano())
	}
	l.head.Store(h)
	return nil
}

// openAnchor holds Badger against the head that was written outside it.
func (l *Ledger) openAnchor(v *view, anchored *head) (err error) {
	path := l.anchorPath()
	if l.Size() < anchored.size {
		return fmt.Errorf("%w: it holds %d records, but %s shows that %d were acknowledged", ErrDamaged, l.Size(), path, anchored.size)
	}
	if err := v.checkRoot(anchored.size, anchored.root); err != nil {
		return fmt.Errorf("%w, in %s", err, path)
	}
	l.anchor, err = anchor.Open(path, anchored.size)
	return err
}

// acknowledgedBelow knows the entries of the commits that made the first size records.
func acknowledgedBelow(size uint64) store.Acknowledged {
	return func(e store.Entry) bool {
		switch {
		case len(e.Key) == 9 && e.Key[0] == recordPrefix:
			return binary.BigEndian.Uint64(e.Key[1:]) < size
		case len(e.Key) == 1 && len(e.Value) == headSize:
			return binary.BigEndian.Uint64(e.Value) <= size
		}
		return false
	}
}

func (v *view) checkRoot(size uint64, root tlog.Hash) error {
	edge, err := tree.Load(size, v.node)
	if err == nil && edge.Root() != root {
		return fmt.Errorf("%w: its first %d records do not have the root that was recorded for them", ErrDamaged, size)
	}
	return err
}

// node returns the hash over leaves n<<level up to (n+1)<<level. One that is not stored, or is lost, comes from those below it.
func (v *view) node(level int, n uint64) (tlog.Hash, error) {
	if level >= storedLevel {
		if b, err := v.Get(nodeKey(level, n)); err == nil && len(b) == tlog.HashSize {
			return tlog.Hash(b), nil
		}
	}
	if level == 0 {
		s := v.stored(n)
		if s.public.Kind == event.KindLost && !s.givenUp {
			return tlog.Hash{}, s.lost
		}
		return tlog.RecordHash(s.leaf), nil
	}
	left, err := v.node(level-1, 2*n)
	if err != nil {
		return left, err
	}
	right, err := v.node(level-1, 2*n+1)
	return tlog.NodeHash(left, right), err
}
