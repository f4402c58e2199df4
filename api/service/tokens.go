package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/renameio/v2"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/backoff"
	"github.com/teachclaw/substrate/ledger/event"
)

const (
	engineTokenLife    = 24 * time.Hour
	engineTokenRefresh = time.Hour

	kindRotation = "rotation"
)

// EngineToken says where a fresh token for an agent's engine is kept. Without a File, none is.
type EngineToken struct {
	File  string
	Mode  os.FileMode
	Agent string
}

// RotateSecret replaces the secret of the daemon's own tokens, which ends them all at once.
func (s *Service) RotateSecret(ctx context.Context, by event.Writer) error {
	s.rotating.Lock()
	defer s.rotating.Unlock()
	secret, err := auth.NewSecret(s.options.Dir)
	if err != nil {
		return fmt.Errorf("%w: the secret is unchanged: %w", ledger.ErrUnavailable, err)
	}
	s.options.Tokens.SetSecret(secret)
	s.log.Info("the token secret was rotated")
	tokenErr := s.writeEngineToken(s.Now())
	facts := struct {
		Writer event.Writer `json:"writer"`
	}{Writer: by}
	// A leaked secret must go even when the ledger takes no writes.
	if _, err := s.ledger.Append(ctx, ledger.Batch{Notes: []ledger.Note{{Kind: kindRotation, Facts: facts}}}); err != nil {
		s.log.Warn("the rotation is not recorded", "error", err)
	}
	if tokenErr != nil {
		return fmt.Errorf("%w: the secret is rotated, but the engine has no new token: %w", ledger.ErrUnavailable, tokenErr)
	}
	return nil
}

func (s *Service) renewEngineToken(ctx context.Context) {
	for s.options.EngineToken.File != "" && backoff.Sleep(ctx, engineTokenRefresh) == nil {
		s.rotating.Lock() // or a token of the old secret could replace one of the new
		err := s.writeEngineToken(s.Now())
		s.rotating.Unlock()
		if err != nil {
			s.log.Error("the engine's token was not renewed", "error", err)
		}
	}
}

// replaceEngineToken writes a new token for the engine if a revocation at that time has ended its last.
func (s *Service) replaceEngineToken(ctx context.Context, at time.Time) error {
	s.rotating.Lock()
	defer s.rotating.Unlock()
	if s.Admit(ctx, &s.engineGrant) == nil {
		return nil
	}
	return s.writeEngineToken(at)
}

func (s *Service) writeEngineToken(now time.Time) error {
	e := s.options.EngineToken
	if e.File == "" {
		return nil
	}
	grant := auth.Grant{Role: auth.Engine, Agent: e.Agent, Name: "engine", Issued: now, Expires: now.Add(engineTokenLife)}
	grant.Issue()
	token, err := s.options.Tokens.Secret().Mint(grant)
	if err == nil {
		err = renameio.WriteFile(e.File, []byte(token), e.Mode.Perm(), renameio.WithTempDir(filepath.Dir(e.File)), renameio.IgnoreUmask())
	}
	if err != nil {
		return fmt.Errorf("--engine-token-file: %w", err)
	}
	s.engineGrant = grant
	return nil
}

// startTokens puts the revocations in force, and gives the engine its token.
func (s *Service) startTokens() error {
	if err := s.loadRevocations(); err != nil {
		return err
	}
	if err := s.register().Create(); err != nil {
		s.log.Warn("new tokens will be listed only once they are used", "error", err)
	}
	return s.writeEngineToken(s.Now())
}

func (s *Service) register() auth.Register { return s.options.Tokens.Secret().Register(s.options.Dir) }

// ListTokens lists the tokens that commands minted from the data directory, and others that are in use.
func (s *Service) ListTokens(ctx context.Context) (list auth.List, _ error) {
	listed := map[string]auth.Listed{}
	for _, g := range slices.Concat(s.sweepRegister(), s.options.Tokens.InUse()) {
		if s.isListed(g) {
			token := g.Listed()
			token.Revoked = s.Admit(ctx, g) != nil
			listed[g.ID] = token
		}
	}
	list.Items = slices.SortedFunc(maps.Values(listed), func(a, b auth.Listed) int {
		return cmp.Or(b.Issued.Compare(a.Issued), cmp.Compare(a.ID, b.ID))
	})

	agents := map[auth.Subject]string{}
	for _, id := range s.ledger.Agents() {
		agents[s.blind(auth.Subject{Basis: auth.ByAgent, Value: id})] = id
	}
	for _, r := range s.revoked.latest.All() {
		if r.Basis == auth.ByAgent {
			r.Value = agents[r.Subject]
		}
		if r.Basis != auth.BySession {
			list.Revocations = append(list.Revocations, r)
		}
	}
	slices.SortFunc(list.Revocations, func(a, b auth.Revocation) int { return b.At.Compare(a.At) })
	return list, nil
}

// sweepRegister returns the registered tokens, and deletes those that have expired or name an erased agent.
func (s *Service) sweepRegister() []*auth.Grant {
	s.rotating.Lock() // or the new secret's tokens could be swept under the old
	defer s.rotating.Unlock()
	grants, err := s.register().Sweep(s.isListed)
	if err != nil {
		s.log.Warn("the register of tokens cannot be brought up to date", "error", err)
	}
	return grants
}

func (s *Service) isListed(g *auth.Grant) bool {
	_, err := s.ledger.Agent(g.Agent)
	return !errors.Is(err, ledger.ErrErased) && s.Now().Before(g.Expires) && !g.IsCommand()
}
