package service

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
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
	tokenErr := s.writeEngineToken()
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
		err := s.writeEngineToken()
		s.rotating.Unlock()
		if err != nil {
			s.log.Error("the engine's token was not renewed", "error", err)
		}
	}
}

func (s *Service) writeEngineToken() error {
	e := s.options.EngineToken
	if e.File == "" {
		return nil
	}
	token, err := s.options.Tokens.Secret().Mint(auth.Grant{
		Role: auth.Engine, Agent: e.Agent, Name: "engine", Expires: s.Now().Add(engineTokenLife),
	})
	if err == nil {
		err = renameio.WriteFile(e.File, []byte(token), e.Mode.Perm(), renameio.WithTempDir(filepath.Dir(e.File)), renameio.IgnoreUmask())
	}
	if err != nil {
		return fmt.Errorf("--engine-token-file: %w", err)
	}
	return nil
}
