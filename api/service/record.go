package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/api/intake/otlp"
	"github.com/teachclaw/substrate/compose"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
)

// Record stores a batch, whole or not at all, and returns once it is on disk.
// Every event that the daemon stores for someone comes this way. The ledger has the rules judge its turns first.
func (s *Service) Record(ctx context.Context, batch ledger.Batch) (ledger.Result, error) {
	return s.ledger.Append(ctx, batch)
}

// RecordFor is [Service.Record] for a token's holder. It refuses the first event that the grant does not allow.
func (s *Service) RecordFor(ctx context.Context, grant *auth.Grant, batch ledger.Batch) (ledger.Result, error) {
	for i := range batch.Events {
		if field, reason := forbidden(grant, &batch.Events[i]); reason != "" {
			return ledger.Result{}, &event.Error{Code: event.CodeForbidden, Index: i, Field: field, Message: reason}
		}
	}
	return s.Record(ctx, batch)
}

func forbidden(grant *auth.Grant, e *event.Event) (field, reason string) {
	switch {
	case !grant.MayWrite(e.Type):
		return "type", fmt.Sprintf("a token with role %s may not write an event of type %s", grant.Role, e.Type)
	case e.AgentID != "" && !grant.Covers(e.AgentID):
		return "agent_id", "this token is bound to another agent"
	case e.Type == event.Retract && (e.TargetType == event.Identity || e.TargetType == event.Label) && !grant.MayWrite(e.TargetType):
		return "target_type", "a source may retract only the events that it wrote"
	}
	return "", ""
}

// Daemon names the daemon as the writer of what it records by the given route.
func Daemon(route string) event.Writer { return event.Writer{Role: "daemon", Route: route} }

// Intake returns what turns traces and scores into events, and records them.
func (s *Service) Intake() *otlp.Intake { return s.intake }

// Label records a reviewer's label, or undoes earlier ones. It cannot bring an agent into being.
func (s *Service) Label(ctx context.Context, label event.Event, by event.Writer) error {
	if _, err := s.scores.Agent(label.AgentID); err != nil {
		return err
	}
	label.Type, label.By = event.Label, cmp.Or(by.Name, by.Role)
	_, err := s.Record(ctx, ledger.Batch{Writer: by, Events: []event.Event{label}})
	return err
}

const kindConstitution = "constitution"

// A Constitution is one that the ledger has seen.
type Constitution struct {
	constitutionText
	constitutionFacts
}

type constitutionFacts struct {
	Hash     string `json:"hash"`
	Version  int    `json:"version"`
	Language string `json:"language"`
}

type constitutionText struct {
	Text string `json:"text"`
}

// Constitution returns the one with a hash, or [ledger.ErrNotFound].
func (s *Service) Constitution(hash string) (c Constitution, err error) {
	r, err := s.ledger.Latest("", kindConstitution, hash)
	if err != nil {
		return c, err
	}
	err = errors.Join(json.Unmarshal(r.Facts, &c), json.Unmarshal(r.Text, &c))
	return c, err
}

// recordConstitutions lets the hash on any turn be traced to its text, long after this build is gone.
func (s *Service) recordConstitutions() error {
	var notes []ledger.Note
	for _, language := range []string{event.Chinese, event.English} {
		c, _ := compose.ConstitutionFor(language)
		switch _, err := s.ledger.Latest("", kindConstitution, c.Hash); {
		case errors.Is(err, ledger.ErrNotFound):
			notes = append(notes, ledger.Note{
				Kind: kindConstitution, Name: c.Hash,
				Facts: constitutionFacts{Hash: c.Hash, Version: c.Version, Language: language}, Text: constitutionText{Text: c.Text},
			})
		case err != nil:
			return err
		}
	}
	_, err := s.ledger.Append(context.Background(), ledger.Batch{Notes: notes})
	if errors.Is(err, ledger.ErrUnavailable) { // Reads must start all the same, and the next start records it.
		s.log.Warn("the Constitution is not recorded yet", "error", err)
		return nil
	}
	return err
}
