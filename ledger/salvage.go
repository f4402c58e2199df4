package ledger

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/gofrs/flock"

	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/ledger/internal/anchor"
	"github.com/teachclaw/substrate/ledger/internal/keyring"
	"github.com/teachclaw/substrate/ledger/internal/store"
)

// maxLostAtEnd is the most records that the head file alone is believed to have seen.
const maxLostAtEnd = 1_000_000

// Salvage writes a backup of all that is intact in a data directory that is not in use,
// even if [Open] refuses it. It writes nothing in dir. The backup names what is lost: see [CheckBackup].
func Salvage(ctx context.Context, dir string, w io.Writer) (err error) {
	l := newLedger(dir, Options{})
	defer func() { err = errors.Join(err, l.Close()) }()
	if _, err := os.Stat(l.storeDir()); err != nil {
		return fmt.Errorf("there is no ledger to salvage: %w", err)
	}
	if err := checkFormat(dir); errors.Is(err, ErrDamaged) || errors.Is(err, fs.ErrNotExist) {
		l.noteFile(err)
	} else if err != nil {
		return err
	}
	l.lock = flock.New(filepath.Join(dir, lockFile), flock.SetFlag(os.O_RDONLY))
	if locked, err := l.lock.TryLock(); err == nil && !locked {
		return fmt.Errorf("%s: %w", dir, ErrLocked)
	}
	if l.signer, l.verifierKey, err = readSigner(dir); err != nil {
		l.noteFile(err)
	}
	if l.system, err = keyring.Open(l.ringsDir(), event.Pseudonym{}); err != nil {
		l.noteFile(err)
		l.system = keyring.New(l.ringsDir(), event.Pseudonym{}, "") // What the old one sealed is lost.
	}
	anchored := new(head)
	if anchored.size, anchored.root, err = anchor.Read(l.anchorPath()); err != nil {
		l.noteFile(err)
	}
	var faults []error
	if l.store, faults, err = store.Salvage(l.storeDir(), acknowledgedBelow(anchored.size)); err != nil {
		return err
	}
	for _, fault := range faults {
		l.noteFile(fault)
	}
	return l.read(func(v *view) error {
		l.head.Store(v.salvageHead(anchored))
		if err := errors.Join(v.salvageRoster(ctx), l.loadExpiry(v)); err != nil {
			return err
		}
		return v.archive(ctx, w, l.head.Load(), v.membersAt(l.head.Load()))
	})
}

// salvageHead settles how many records there were. The root is zero if that is not known.
func (v *view) salvageHead(anchored *head) *head {
	end, err := v.storedHead()
	if err != nil {
		v.l.noteFile(err)
		end = new(head)
	}
	if anchored.size > end.size {
		_, err := v.Get(recordKey(anchored.size - 1))
		if anchored.root != end.root && (err == nil || anchored.size-end.size <= maxLostAtEnd) {
			return anchored
		}
	}
	if anchored.size > end.size || anchored.size == end.size && anchored.root != end.root && end.size > 0 {
		v.l.noteFile(fmt.Errorf("%s does not agree with the ledger", v.l.anchorPath()))
	}
	return end
}

// salvageRoster takes the roster's intact entries, and makes up for the others from the records.
func (v *view) salvageRoster(ctx context.Context) error {
	l, end := v.l, v.l.head.Load()
	for e, err := range v.Entries([]byte{rosterPrefix}, nil) {
		if err == nil {
			l.addMember(event.Pseudonym(e.Key[1:]), decodeMember(e.Value))
		}
	}
	for s, err := range v.walk(ctx, 0, end.size, end) {
		if err != nil {
			return err
		}
		lf := &s.public
		m, known := l.members.Load(lf.Pseudonym)
		switch {
		case lf.Pseudonym == event.Pseudonym{} || m.erasedBy != 0:
		case lf.Kind == event.KindErase:
			m = member{erasedBy: lf.Seq}
			var erasure event.Erasure
			if r, err := v.open(s, false); err == nil && json.Unmarshal(r.Facts, &erasure) == nil {
				copy(m.tombstone[:], erasure.Tombstone)
			}
			l.setMember(lf.Pseudonym, m)
		case !known:
			l.addMember(lf.Pseudonym, member{})
		}
	}
	l.forgetMendedKeys()
	end.members = uint64(l.members.Size())
	return nil
}
