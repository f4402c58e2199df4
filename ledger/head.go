package ledger

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"path/filepath"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/teachclaw/substrate/ledger/internal/anchor"
	"github.com/teachclaw/substrate/ledger/internal/leaf"
	"github.com/teachclaw/substrate/ledger/internal/tree"
)

// A head is the state after a commit. Each commit stores it with its records.
type head struct {
	size    uint64
	members uint64 // entries in the roster, so that a lost one shows
	root    tlog.Hash
	last    leaf.Hash // SHA-256 of the last leaf
}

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
	case len(b) != 80:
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
		s, err := v.sealed(h.size - 1)
		if err != nil {
			return err
		}
		if sha256.Sum256(s.leaf) != h.last {
			return damaged(h.size-1, "is not the record that the head names")
		}
		l.clock.latest.Store(s.public.Recorded.UnixNano())
	}
	l.head.Store(h)
	return nil
}

// loadAnchor holds Badger against the head that was written outside it.
func (l *Ledger) loadAnchor(v *view) error {
	path := filepath.Join(l.dir, anchorFile)
	file, size, root, err := anchor.Open(path)
	if err != nil {
		return fmt.Errorf("%w: cannot tell whether it is whole: %s", ErrDamaged, err.Error())
	}
	if l.anchor = file; l.Size() < size {
		return fmt.Errorf("%w: it holds %d records, but %s shows that %d were acknowledged", ErrDamaged, l.Size(), path, size)
	}
	return v.checkRoot(size, root)
}

func (v *view) checkRoot(size uint64, root tlog.Hash) error {
	edge, err := tree.Load(size, v.node)
	if err == nil && edge.Root() != root {
		return fmt.Errorf("%w: its first %d records do not have the root that was recorded for them", ErrDamaged, size)
	}
	return err
}

// node returns the hash over leaves n<<level up to (n+1)<<level.
func (v *view) node(level int, n uint64) (tlog.Hash, error) {
	if level >= storedLevel {
		b, err := v.Get(nodeKey(level, n))
		if errors.Is(err, ErrNotFound) || err == nil && len(b) != tlog.HashSize {
			err = damaged(n<<level, "has lost its place in the tree")
		}
		if err != nil {
			return tlog.Hash{}, err
		}
		return tlog.Hash(b), nil
	}
	var subtree tree.Edge
	for seq := n << level; seq < (n+1)<<level; seq++ {
		s, err := v.sealed(seq)
		if err != nil {
			return tlog.Hash{}, err
		}
		subtree.Append(s.leaf, nil)
	}
	return subtree.Root(), nil
}
