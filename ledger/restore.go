package ledger

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/teachclaw/substrate/ledger/audit"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/ledger/internal/anchor"
	"github.com/teachclaw/substrate/ledger/internal/archive"
	"github.com/teachclaw/substrate/ledger/internal/keyring"
	"github.com/teachclaw/substrate/ledger/internal/store"
)

// kindKeyLost is the kind of record by which a restore gives up what a lost key sealed.
// Such records are neither erased nor expired: exports show them as withheld.
const kindKeyLost = audit.KindKeyLost

// ErrKeysLost means that a backup lacks keys, and [RestoreOptions.AcceptLoss] is not set.
var ErrKeysLost = errors.New("the backup lacks keys")

// RestoreOptions configure [Restore].
type RestoreOptions struct {
	// Receipts are erasures to apply again. Those that the backup already has do nothing.
	Receipts []audit.Receipt
	// AcceptLoss restores a backup that lacks agents' keys, and records each as lost.
	AcceptLoss bool
	// Now is the clock. It defaults to [time.Now].
	Now func() time.Time

	fault func(step string, done bool) error
}

// Restored tells what [Restore] did.
type Restored struct {
	Key      string           `json:"key"`  // the new verifier key
	From     audit.Checkpoint `json:"from"` // the backup's
	Agents   int              `json:"agents"`
	Erased   int              `json:"erased"` // by the receipts
	LostKeys []string         `json:"lost_keys,omitzero"`
	// LostRecords counts those that could not be read when the backup was taken.
	LostRecords int `json:"lost_records,omitzero"`
}

// Restore makes a data directory from a backup. dir must be absent or empty.
// It checks every record, gives the log a new key and origin, records an
// [audit.Restore], and applies the receipts. Until all that is on disk [Open]
// refuses the directory, and after an error it is left empty.
func Restore(ctx context.Context, dir string, backup io.Reader, o RestoreOptions) (result Restored, err error) {
	l := newLedger(dir, Options{Now: o.Now, fault: o.fault})
	if err := checkVacant(dir); err != nil {
		return result, err
	}
	lock, err := lockDir(dir)
	if err != nil {
		return result, err
	}
	defer lock.Close()
	if err := checkVacant(dir); err != nil { // A daemon may have come and gone.
		return result, err
	}
	marker := filepath.Join(dir, restoringFile)
	if err := errors.Join(writeFile(marker, nil), clearUnfinished(dir)); err != nil {
		return result, err
	}
	r := &restoration{l: l, options: o}
	if err = errors.Join(r.run(ctx, backup), l.Close()); err == nil {
		err = l.step("finish restore", func() error { return writeFormat(dir) })
	}
	if err != nil {
		if leftOver := clearUnfinished(dir); leftOver != nil {
			return result, errors.Join(err, leftOver)
		}
		return result, errors.Join(err, os.Remove(marker))
	}
	return r.result, errors.Join(os.Remove(marker), keyring.SyncDir(dir))
}

// checkVacant allows an empty directory, or one that a restore did not finish.
func checkVacant(dir string) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) || unfinished(dir) {
		return nil
	}
	for _, entry := range entries {
		if name := entry.Name(); name != lockFile && name != "lost+found" {
			return fmt.Errorf("%s is not empty; restore into a new directory, or move this one aside first", dir)
		}
	}
	return err
}

func clearUnfinished(dir string) (err error) {
	for _, name := range []string{formatFile, filepath.Dir(ringsDir), storeDir, anchorFile, dateFile, damageFile} {
		err = errors.Join(err, os.RemoveAll(filepath.Join(dir, name)))
	}
	return err
}

type restoration struct {
	l       *Ledger
	options RestoreOptions
	lost    map[string]lostKey // by path under the rings
	loss    audit.Loss
	result  Restored
}

func (r *restoration) run(ctx context.Context, backup io.Reader) error {
	l := r.l
	of, err := r.unpack(ctx, backup)
	if err != nil {
		return err
	}
	if err := r.open(ctx, len(of.Losses) > 0); err != nil {
		return err
	}
	err = l.control(ctx, func(s *stage) error {
		key := noteTopic(l.system, audit.KindRestore, "")
		t, err := s.topic(key)
		s.setTopic(key, topic{record: s.next() + 1, parts: append(t.parts, s.next())})
		err = errors.Join(err, s.addOwn(audit.KindRestore, event.Pseudonym{}, of.Restore))
		if r.loss.Records != nil {
			err = errors.Join(err, s.addOwn(audit.KindLoss, event.Pseudonym{}, r.loss))
		}
		return err
	})
	if err != nil {
		return err
	}
	for i := range r.options.Receipts {
		if err := r.reapply(ctx, &r.options.Receipts[i]); err != nil {
			return fmt.Errorf("the receipt for pseudonym %.32s: %w", r.options.Receipts[i].Pseudonym, err)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(r.lost)) {
		if err := r.giveUp(ctx, path, r.lost[path]); err != nil {
			return err
		}
	}
	r.result.Key, r.result.Agents = l.verifierKey, l.agents.Size()
	return l.read(l.destroyStrayKeys)
}

// unpack writes the backup's keys and entries into the directory.
func (r *restoration) unpack(ctx context.Context, backup io.Reader) (of archive.Manifest, err error) {
	l := r.l
	if err := l.checkSpace(true); err != nil {
		return of, err
	}
	if l.store, err = store.Open(l.storeDir(), l.room, acknowledgedBelow(0), l.options.Log); err != nil {
		return of, err
	}
	of, err = archive.Read(bufio.NewReader(backup),
		func(path string, content []byte) error { return keyring.Install(l.ringsDir(), path, content) },
		func(entries []store.Entry) error {
			if err := errors.Join(ctx.Err(), l.checkSpace(true), l.store.Adjust(false)); err != nil {
				return err
			}
			for _, e := range entries {
				if !wellFormed(e.Key, e.Value) {
					return errors.New("it is damaged")
				}
			}
			return l.step("commit", func() error { return l.store.Commit(entries) })
		})
	if err != nil {
		return of, err
	}
	if r.result.From, err = of.Open(); err != nil {
		return of, fmt.Errorf("the backup is damaged: %w", err)
	}
	return of, nil
}

// open holds what was unpacked against the backup's checkpoint, and starts the writer under a new key.
func (r *restoration) open(ctx context.Context, damaged bool) error {
	l, from := r.l, r.result.From
	if err := l.load(); err != nil {
		return err
	}
	end := l.head.Load()
	if end.size != from.Size || end.root != from.Root {
		return errors.New("the backup is damaged: its records are not those of its checkpoint")
	}
	found, err := l.scrubRecords(ctx)
	if err == nil && found.Records+found.Files > 0 {
		err = found.Err()
	}
	if err == nil && damaged {
		err = l.reindex(ctx)
	}
	if err != nil {
		return err
	}
	r.lost, r.loss.Records, r.result.LostRecords = maps.Clone(l.faults.keys), l.faults.spans(true), found.GivenUp
	err = errors.Join(writeSigner(l.dir), writeFile(l.anchorPath(), anchor.Content(end.size, end.root)))
	if err != nil {
		return err
	}
	if l.signer, l.verifierKey, err = readSigner(l.dir); err != nil {
		return err
	}
	return l.start(end)
}

// reapply erases the receipt's agent. One that joined after the backup gets a
// tombstone all the same, so that its events are still refused.
func (r *restoration) reapply(ctx context.Context, receipt *audit.Receipt) error {
	l := r.l
	p, facts, err := receipt.Check(receipt.Key)
	if err != nil {
		return err
	}
	if len(facts.Tombstone) != len(tombstone{}) || p == (event.Pseudonym{}) {
		return errors.New("it names no agent")
	}
	earlier, err := l.Restores()
	if err != nil {
		return err
	}
	mark := tombstone(facts.Tombstone)
	m, known := l.members.Load(p)
	if !known {
		if !slices.ContainsFunc(earlier, func(of audit.Restore) bool { return of.Key == receipt.Key || of.Key == "" }) {
			return errors.New("it is from another log, and its agent is not in this backup")
		}
		if _, erased := l.tombstones.Load(mark); erased {
			return nil
		}
		// The id may have been erased, revived and erased again since the backup.
		for id, ring := range l.agents.All() {
			if l.tombstone(id) == mark {
				p = ring.Pseudonym
			}
		}
	}
	if m.erasedBy != 0 {
		return nil
	}
	r.result.Erased++
	return l.control(ctx, func(s *stage) error {
		return s.erase(p, mark, event.Writer{Role: facts.Writer.Role, Name: facts.Writer.Name, Route: "receipt"})
	})
}

// giveUp records that a key is lost, so that what it sealed stops being a fault.
func (r *restoration) giveUp(ctx context.Context, path string, key lostKey) error {
	m, _ := r.l.members.Load(key.agent)
	if m.erasedBy != 0 {
		return nil
	}
	ring := m.ring
	if key.agent == (event.Pseudonym{}) { // The ledger's own text is the Constitution, which is public.
		ring = r.l.system
	} else if !r.options.AcceptLoss {
		return fmt.Errorf("%w, such as %s/%s", ErrKeysLost, ringsDir, path)
	}
	r.result.LostKeys = append(r.result.LostKeys, path)
	return r.l.control(ctx, func(s *stage) error {
		if ring == nil {
			s.setMember(key.agent, member{erasedBy: s.next(), lost: true})
			return s.addOwn(kindKeyLost, key.agent, audit.KeyLost{Key: key.name})
		}
		facts, err := json.Marshal(audit.KeyLost{Key: key.name})
		return errors.Join(err, s.note(noteDraft{kind: kindKeyLost, agent: ring.Agent, name: key.name, facts: facts}))
	})
}
