package ledger

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/teachclaw/substrate/ledger/audit"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/ledger/internal/archive"
	"github.com/teachclaw/substrate/ledger/internal/keyring"
	"github.com/teachclaw/substrate/ledger/internal/leaf"
	"github.com/teachclaw/substrate/ledger/internal/store"
	"github.com/teachclaw/substrate/ledger/internal/tree"
)

// kindBackup is the kind of record that says who took a backup.
const kindBackup = "backup"

// Backup records that a backup is taken, then writes the ledger as of one moment,
// with the keys that open it. Whoever has the backup can read every child's words.
// The signing key is left out. Writers are not held up.
//
// It fails if a record is damaged or a key file is lost; [Salvage] gets past the latter.
func (l *Ledger) Backup(ctx context.Context, w io.Writer, by event.Writer) error {
	if err := l.appendVital(ctx, Note{Kind: kindBackup, Facts: readFacts{Reader: by}}); err != nil {
		return err
	}
	return l.backUp(ctx, w, func(_ event.Pseudonym, _ string, lost error) error { return lost })
}

// Salvage writes a backup of a data directory that is not in use, even if [Open]
// refuses it because its head file, its signing key, some agents' keys or its
// newest records are lost. It returns a sentence for each loss, and records nothing.
func Salvage(ctx context.Context, dir string, w io.Writer) (losses []string, err error) {
	l := newLedger(dir, Options{})
	l.onLoss = func(loss error) {
		if !slices.Contains(losses, loss.Error()) {
			losses = append(losses, loss.Error())
		}
	}
	defer func() { err = errors.Join(err, l.Close()) }()
	if err := checkFormat(dir); err != nil {
		return nil, fmt.Errorf("there is no ledger to salvage: %w", err)
	}
	if l.lock, err = lockDir(dir); err != nil {
		return nil, err
	}
	if l.signer, l.verifierKey, err = readSigner(dir); err != nil {
		l.onLoss(err)
	}
	readOnly := func() store.Room { return store.NoRoom }
	if l.store, err = store.Open(l.storeDir(), readOnly, l.options.Log); err != nil {
		return nil, err
	}
	if err := l.load(); err != nil {
		return nil, err
	}
	if err := l.read(l.loadAnchor); err != nil {
		l.onLoss(err)
	}
	err = l.backUp(ctx, w, func(_ event.Pseudonym, _ string, lost error) error {
		l.onLoss(lost)
		return nil
	})
	return losses, err
}

func (l *Ledger) backUp(ctx context.Context, w io.Writer, lost lostKeyFunc) error {
	// No key may be destroyed between the moment of the view and the reading of the keys.
	l.destroying.Lock()
	unlock := sync.OnceFunc(l.destroying.Unlock)
	defer unlock()
	return l.read(func(v *view) error {
		keys, err := v.keyFiles()
		if unlock(); err != nil {
			return err
		}
		end, err := v.storedHead()
		if err != nil {
			return err
		}
		if err := v.examine(ctx, end, lost); err != nil {
			return err
		}
		of := audit.Restore{Key: l.verifierKey, Checkpoint: audit.Checkpoint{Origin: "unknown", Size: end.size, Root: end.root}.String()}
		if l.signer != nil {
			if of.Checkpoint, err = l.sign(end); err != nil {
				return err
			}
		}
		return v.archive(ctx, w, keys, of)
	})
}

// keyFiles reads the keys of the ledger itself and of the agents that live in the view.
func (v *view) keyFiles() (map[string][]byte, error) {
	living := []event.Pseudonym{{}}
	for e, err := range v.Entries([]byte{rosterPrefix}, nil) {
		if err != nil {
			return nil, err
		}
		if len(e.Value) == 0 {
			living = append(living, event.Pseudonym(e.Key[1:]))
		}
	}
	return keyring.Files(v.l.ringsDir(), living), nil
}

func (v *view) archive(ctx context.Context, w io.Writer, keys map[string][]byte, of audit.Restore) error {
	buffered := bufio.NewWriterSize(w, 64<<10)
	out := archive.NewWriter(buffered, v.l.Now())
	for _, path := range slices.Sorted(maps.Keys(keys)) {
		if err := out.Key(path, keys[path]); err != nil {
			return err
		}
	}
	// Badger can end a scan early without a word, so count what must be there.
	var records, nodes uint64
	for e, err := range v.Entries(nil, nil) {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		switch e.Key[0] {
		case recordPrefix:
			records++
		case nodePrefix:
			nodes++
		}
		if err := out.Entry(e.Key, e.Value); err != nil {
			return err
		}
	}
	if cited, _ := of.Open(); records != cited.Size || nodes != storedNodes(cited.Size) {
		return fmt.Errorf("%w: some of its entries cannot be read", ErrDamaged)
	}
	if err := out.Close(of); err != nil {
		return err
	}
	return buffered.Flush()
}

// A lostKeyFunc is told of a key file that a record needs and that does not open. Its error ends the search.
type lostKeyFunc func(agent event.Pseudonym, name string, lost error) error

// examine reads every record up to end, and checks the chain, the stored tree,
// the root, and that each part opens and is what its leaf commits to.
func (v *view) examine(ctx context.Context, end *head, lost lostKeyFunc) error {
	var edge tree.Edge
	for s, err := range v.walk(ctx, 0, end.size, end) {
		if err != nil {
			return err
		}
		edge.Append(s.leaf, func(level int, n uint64, want tlog.Hash) {
			if level < storedLevel || err != nil {
				return
			}
			if have, readErr := v.node(level, n); readErr != nil || have != want {
				err = errors.Join(damaged(n<<level, "has a wrong hash in the tree"), readErr)
			}
		})
		if err != nil {
			return err
		}
		if err := v.examineParts(s, lost); err != nil {
			return err
		}
	}
	if edge.Root() != end.root {
		return fmt.Errorf("%w: its records do not have the root that was recorded for them", ErrDamaged)
	}
	return nil
}

func (v *view) examineParts(s *sealed, lost lostKeyFunc) error {
	lf := &s.public
	p, err := v.unseal(s, true)
	if missing, ok := errors.AsType[*keyring.KeyError](err); ok && lf.Pseudonym != (event.Pseudonym{}) {
		return lost(lf.Pseudonym, string(s.textKey), missing)
	}
	switch {
	case errors.Is(err, ErrErased), errors.Is(err, ErrNotFound): // by a commit that is only now being published
		return nil
	case err == nil && (leaf.Commit(p.facts) != lf.Facts || p.text != nil && leaf.Commit(p.text) != lf.Text):
		return damaged(lf.Seq, "is not what its leaf commits to")
	}
	return err
}

// CheckBackup reads a backup to its end, and returns its checkpoint if it is whole and unchanged.
func CheckBackup(r io.Reader) (audit.Checkpoint, error) {
	of, err := archive.Read(r, func(string, []byte) error { return nil }, func([]store.Entry) error { return nil })
	if err != nil {
		return audit.Checkpoint{}, err
	}
	return of.Open()
}
