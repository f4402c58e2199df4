package ledger

import (
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/teachclaw/substrate/ledger/audit"
)

// VerifierKey returns the public key that checks this ledger's checkpoints.
// The key's name is the log's origin.
func (l *Ledger) VerifierKey() string { return l.verifierKey }

// Checkpoint returns the present size and root as a signed C2SP checkpoint.
// It covers only records that are on disk.
func (l *Ledger) Checkpoint() (string, error) { return l.sign(l.head.Load()) }

func (l *Ledger) sign(h *head) (string, error) { return l.signAs(l.signer.Name(), h) }

func (l *Ledger) signAs(origin string, h *head) (string, error) {
	signed, err := note.Sign(&note.Note{Text: audit.Checkpoint{Origin: origin, Size: h.size, Root: h.root}.String()}, l.signer)
	return string(signed), err
}

// ProveInclusion proves a record against the present checkpoint.
// It returns [ErrNotFound] past the ledger's end.
func (l *Ledger) ProveInclusion(seq uint64) (audit.Inclusion, error) {
	h := l.head.Load()
	if seq >= h.size {
		return audit.Inclusion{}, ErrNotFound
	}
	p := audit.Inclusion{Seq: seq, Size: h.size}
	err := l.read(func(v *view) (err error) {
		s := v.stored(seq)
		p.Leaf = s.leaf
		if p.Proof, err = tlog.ProveRecord(int64(h.size), int64(seq), v); err != nil {
			return err
		}
		if tlog.CheckRecord(p.Proof, int64(h.size), h.root, int64(seq), tlog.RecordHash(s.leaf)) != nil {
			return damaged(seq, "is not in the tree")
		}
		p.Checkpoint, err = l.sign(h)
		return err
	})
	return p, err
}

// ProveConsistency proves the present checkpoint against an earlier size.
// From 0 needs no hashes. It returns [ErrNotFound] past the ledger's end.
func (l *Ledger) ProveConsistency(from uint64) (audit.Consistency, error) {
	h := l.head.Load()
	if from > h.size {
		return audit.Consistency{}, ErrNotFound
	}
	p := audit.Consistency{From: from, Size: h.size}
	err := l.read(func(v *view) (err error) {
		if from > 0 {
			if p.Proof, err = tlog.ProveTree(int64(h.size), int64(from), v); err != nil {
				return err
			}
		}
		p.Checkpoint, err = l.sign(h)
		return err
	})
	return p, err
}

// Restores returns what this log cites of the logs that it was restored from,
// oldest first. It is empty for a log that has always had its present key.
func (l *Ledger) Restores() (all []audit.Restore, err error) {
	err = l.read(func(v *view) error {
		t, err := v.topic(noteTopic(l.system, audit.KindRestore, ""))
		if err != nil {
			return err
		}
		for _, seq := range t.parts {
			r, err := v.record(seq, false)
			if errors.Is(err, ErrDamaged) {
				continue
			}
			if err != nil {
				return err
			}
			var of audit.Restore
			if err := json.Unmarshal(r.Facts, &of); err != nil {
				return fmt.Errorf("record %d: %w", seq, err)
			}
			all = append(all, of)
		}
		return nil
	})
	return all, err
}

// ReadHashes makes a view a [tlog.HashReader].
func (v *view) ReadHashes(indexes []int64) (hashes []tlog.Hash, err error) {
	hashes = make([]tlog.Hash, len(indexes))
	for i, index := range indexes {
		level, n := tlog.SplitStoredHashIndex(index)
		if hashes[i], err = v.node(level, uint64(n)); err != nil {
			return nil, err
		}
	}
	return hashes, nil
}
