package ledger

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"maps"
	"slices"
	"sync"

	"github.com/teachclaw/substrate/ledger/audit"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/ledger/internal/archive"
	"github.com/teachclaw/substrate/ledger/internal/keyring"
	"github.com/teachclaw/substrate/ledger/internal/store"
)

// kindBackup is the kind of record that says who took a backup.
const kindBackup = "backup"

// Backup records that a backup is taken, then writes the ledger as of one moment,
// with the keys that open it. Whoever has the backup can read every child's words.
// The signing key is left out. Writers are not held up.
//
// It checks every record, and goes on past what is damaged or lost. The backup names that: see [CheckBackup].
func (l *Ledger) Backup(ctx context.Context, w io.Writer, by event.Writer) error {
	if err := l.appendVital(ctx, Note{Kind: kindBackup, Facts: readFacts{Reader: by}}); err != nil {
		return err
	}
	l.forgetMendedKeys()
	l.scrubKeys()
	for _, fault := range l.store.CheckTables() {
		l.noteFile(fault)
	}
	// No key may be destroyed between the moment of the view and the reading of the keys.
	l.destroying.Lock()
	unlock := sync.OnceFunc(l.destroying.Unlock)
	defer unlock()
	return l.read(func(v *view) error {
		end, err := v.storedHead()
		if err != nil {
			l.noteFile(err)
			end = l.head.Load()
		}
		members := v.membersAt(end)
		unlock()
		return v.archive(ctx, w, end, members)
	})
}

// archivedMembers is the roster, and the key files of the ledger itself and of the living.
type archivedMembers struct {
	roster map[event.Pseudonym]member
	keys   map[string][]byte
}

// membersAt takes the view's roster, and from memory what that has lost.
func (v *view) membersAt(end *head) archivedMembers {
	l, roster := v.l, map[event.Pseudonym]member{}
	for e, err := range v.Entries([]byte{rosterPrefix}, nil) {
		if err == nil {
			roster[event.Pseudonym(e.Key[1:])] = decodeMember(e.Value)
		}
	}
	incomplete := uint64(len(roster)) < end.members
	for p, m := range l.members.All() {
		if m.erasedBy >= end.size {
			m = member{}
		}
		if stored, ok := roster[p]; !ok && incomplete || ok && stored.erasedBy < m.erasedBy {
			roster[p] = m
		}
	}
	living := []event.Pseudonym{{}}
	for p, m := range roster {
		if m.erasedBy == 0 {
			living = append(living, p)
		}
	}
	keys := keyring.Files(l.ringsDir(), living)
	if own := living[0].String() + "/" + keyring.FactsKey; keys[own] == nil {
		keys[own] = l.system.FactsFile()
	}
	return archivedMembers{roster: roster, keys: keys}
}

// archive writes a whole ledger, in which a stand-in takes the place of each lost record.
func (v *view) archive(ctx context.Context, w io.Writer, end *head, members archivedMembers) error {
	l, buffered := v.l, bufio.NewWriterSize(w, 64<<10)
	out := archive.NewWriter(buffered, l.Now())
	for _, path := range slices.Sorted(maps.Keys(members.keys)) {
		if err := out.Key(path, members.keys[path]); err != nil {
			return err
		}
	}
	for p, m := range members.roster {
		if err := out.Entry(rosterKey(p), m.encode()); err != nil {
			return err
		}
	}
	for e, err := range v.Entries([]byte{topicPrefix}, nil) {
		if err != nil {
			l.noteFile(err)
		} else if err := cmp.Or(out.Entry(e.Key, e.Value), ctx.Err()); err != nil {
			return err
		}
	}
	made, err := v.examine(ctx, end, func(e store.Entry) error { return out.Entry(e.Key, e.Value) })
	if err != nil {
		return err
	}
	made.members = uint64(len(members.roster))
	manifest := archive.Manifest{Losses: l.Damage().Causes}
	manifest.Checkpoint = audit.Checkpoint{Origin: "unknown", Size: made.size, Root: made.root}.String()
	if l.signer != nil && made.root == end.root { // The key must never sign two heads that disagree.
		manifest.Key = l.verifierKey
		manifest.Checkpoint, err = l.sign(made)
	}
	return cmp.Or(err, out.Entry([]byte{headPrefix}, made.encode()), out.Close(manifest), buffered.Flush())
}

// CheckBackup reads a backup to its end. If it is whole and unchanged, it returns its
// checkpoint, and a sentence for each of the first things that were lost before it was taken.
func CheckBackup(r io.Reader) (_ audit.Checkpoint, losses []string, _ error) {
	manifest, err := archive.Read(r, func(string, []byte) error { return nil }, func([]store.Entry) error { return nil })
	if err != nil {
		return audit.Checkpoint{}, nil, err
	}
	head, err := manifest.Open()
	return head, manifest.Losses, err
}
