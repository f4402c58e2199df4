package service

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/puzpuzpuz/xsync/v4"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/backoff"
	"github.com/teachclaw/substrate/ledger/event"
)

const (
	kindRevocation = "revocation"

	// pendingFile holds, a line each, the revocations that the ledger has had no room for.
	// It is filled with newlines beforehand and written in place, which a full disk allows.
	pendingFile  = "revocations.pending"
	pendingBytes = 64 << 10
)

// revocationFacts are a revocation as it is stored. An agent's id is blinded, since the record outlasts the agent.
type revocationFacts struct {
	auth.Revocation `json:",embed"`
	Writer          event.Writer `json:"writer"`
}

// revocations are those in force. In the ledger they are notes named by number from 0, so a start reads only them.
type revocations struct {
	latest *xsync.Map[auth.Subject, auth.Revocation]

	mu       sync.Mutex
	recorded int
	pending  []revocationFacts
	spilled  bool // pendingFile is not blank
}

// Revoke ends tokens or a session at once, and for good. If it ends the engine's token, that gets a successor.
func (s *Service) Revoke(ctx context.Context, r auth.Revocation, by event.Writer) error {
	s.revoked.mu.Lock()
	defer s.revoked.mu.Unlock()
	r.Subject, r.At = s.blind(r.Subject), s.Now().Add(time.Nanosecond)
	s.enforce(r)
	s.revoked.pending = append(s.revoked.pending, revocationFacts{Revocation: r, Writer: by})
	var keepErr error
	if s.recordPending(context.WithoutCancel(ctx)) != nil {
		keepErr = s.writePending()
	}
	var tokenErr error
	if r.Basis != auth.BySession {
		s.options.Tokens.Recheck()
		s.log.Info("tokens were revoked", "by", r.Basis)
		tokenErr = s.replaceEngineToken(ctx, r.At)
	}
	if keepErr != nil {
		return fmt.Errorf("%w: it is revoked, but a restart would undo that until there is room to record it: %w", ledger.ErrUnavailable, keepErr)
	}
	if tokenErr != nil {
		return fmt.Errorf("%w: it is revoked, but the engine has no new token: %w", ledger.ErrUnavailable, tokenErr)
	}
	return nil
}

// Admit returns [auth.ErrRevoked] if a revocation has ended the grant. It takes no lock.
func (s *Service) Admit(_ context.Context, g *auth.Grant) error {
	for _, m := range g.Memberships() {
		if r, _ := s.revoked.latest.Load(s.blind(m.Subject)); m.Since.Before(r.At) {
			return auth.ErrRevoked
		}
	}
	return nil
}

func (s *Service) blind(subject auth.Subject) auth.Subject {
	if subject.Basis == auth.ByAgent {
		subject.Value = s.ledger.Blind("agent", subject.Value)
	}
	return subject
}

func (s *Service) enforce(r auth.Revocation) {
	old, _ := s.revoked.latest.Load(r.Subject)
	if r.At.After(old.At) && (r.Until.IsZero() || s.Now().Before(r.Until)) {
		s.revoked.latest.Store(r.Subject, r)
	}
}

// loadRevocations puts the stored revocations in force.
func (s *Service) loadRevocations() error {
	state := &s.revoked
	state.latest = xsync.NewMap[auth.Subject, auth.Revocation]()
	for ; ; state.recorded++ {
		record, err := s.ledger.Latest("", kindRevocation, strconv.Itoa(state.recorded))
		if errors.Is(err, ledger.ErrDamaged) {
			s.log.Error("a revocation cannot be read, so a revoked token may work again; run 'substrate token rotate'", "error", err)
			continue
		}
		if errors.Is(err, ledger.ErrNotFound) {
			break
		}
		var facts revocationFacts
		if err == nil {
			err = json.Unmarshal(record.Facts, &facts)
		}
		if err != nil {
			return err
		}
		s.enforce(facts.Revocation)
	}
	s.options.Tokens.SetRevoker(s)
	return s.loadPending()
}

func (s *Service) loadPending() error {
	content, err := os.ReadFile(filepath.Join(s.options.Dir, pendingFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for line := range bytes.Lines(bytes.TrimRight(content, "\n")) {
		var facts revocationFacts
		if json.Unmarshal(line, &facts) == nil { // A crash may have torn the last.
			s.enforce(facts.Revocation)
			s.revoked.pending = append(s.revoked.pending, facts)
		}
		s.revoked.spilled = true
	}
	if len(content) < pendingBytes {
		if err := s.writePending(); err != nil {
			s.log.Warn("no room is set aside for revocations", "error", err)
		}
	}
	return nil
}

// recordPending moves the pending revocations into the ledger. It needs revoked.mu.
func (s *Service) recordPending(ctx context.Context) error {
	state := &s.revoked
	for len(state.pending) > 0 {
		note := ledger.Note{Kind: kindRevocation, Name: strconv.Itoa(state.recorded), Facts: state.pending[0]}
		if _, err := s.ledger.Append(ctx, ledger.Batch{Notes: []ledger.Note{note}, Vital: true}); err != nil {
			return err
		}
		state.recorded++
		state.pending = slices.Delete(state.pending, 0, 1)
	}
	if state.spilled {
		_ = s.writePending() // A line that stays is only recorded twice.
	}
	return nil
}

func (s *Service) writePending() error {
	var content []byte
	for _, facts := range s.revoked.pending {
		line, err := json.Marshal(facts)
		if err != nil {
			return err
		}
		content = append(append(content, line...), '\n')
	}
	s.revoked.spilled = len(content) > 0
	content = append(content, bytes.Repeat([]byte("\n"), max(pendingBytes-len(content), 0))...)
	file, err := os.OpenFile(filepath.Join(s.options.Dir, pendingFile), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Truncate(int64(len(content))), file.Sync(), file.Close())
}

// settleRevocations records those that were waiting for room.
func (s *Service) settleRevocations(ctx context.Context) error {
	s.revoked.mu.Lock()
	defer s.revoked.mu.Unlock()
	return s.recordPending(context.WithoutCancel(ctx))
}

func (s *Service) settleRevocationsOnSchedule(ctx context.Context) {
	for backoff.Sleep(ctx, time.Minute) == nil {
		_ = s.settleRevocations(ctx) // Health shows a ledger that takes no writes.
	}
}
