package service

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
)

const kindIdentityFile = "identity_file"

// identityFileFacts say what the identity file held when it was last recorded. The note is about
// no agent, so that an erased child's file does not become the identity of the id's next child.
type identityFileFacts struct {
	Digest string `json:"digest"`
}

// RecordIdentityFile records the identity in a file, unless the file is as it was when it was last
// recorded. So a restart leaves alone an identity that has been sent since.
func (s *Service) RecordIdentityFile(ctx context.Context, identity event.Event) error {
	if _, err := s.ledger.Agent(identity.AgentID); errors.Is(err, ledger.ErrErased) {
		return err
	}
	content, err := json.Marshal(&identity, json.Deterministic(true))
	if err != nil {
		return err
	}
	facts := identityFileFacts{Digest: s.ledger.Blind(kindIdentityFile, string(content))}
	batch := ledger.Batch{Writer: Daemon(kindIdentityFile), Notes: []ledger.Note{{Kind: kindIdentityFile, Name: identity.AgentID, Facts: facts}}}

	var last identityFileFacts
	note, err := s.ledger.Latest("", kindIdentityFile, identity.AgentID)
	unchanged := false
	if errors.Is(err, ledger.ErrNotFound) {
		unchanged, err = s.recordedWithoutNote(identity, batch.Writer)
	} else if err == nil {
		err = json.Unmarshal(note.Facts, &last)
	}
	if err != nil || last == facts {
		return err
	}
	if !unchanged && !s.stands(identity) {
		batch.Events = []event.Event{identity}
	}
	_, err = s.Record(ctx, batch)
	return err
}

// stands reports whether recording an identity is known to change nothing.
func (s *Service) stands(identity event.Event) bool {
	agent, err := s.scores.Agent(identity.AgentID)
	if err != nil {
		return false
	}
	standing, err := agent.Identity()
	if err != nil || standing == nil {
		return false
	}
	identity.ID, identity.Time = standing.ID, standing.Time
	identity.Language, identity.Timezone = cmp.Or(identity.Language, standing.Language), cmp.Or(identity.Timezone, standing.Timezone)
	return identity == *standing
}

// recordedWithoutNote reports whether a file's identity is the last that came from the file, in a ledger
// of format 1, which has no note of that. One whose text has expired is taken to be.
func (s *Service) recordedWithoutNote(identity event.Event, fromFile event.Writer) (bool, error) {
	identities, err := s.ledger.Identities(identity.AgentID)
	if err != nil && !errors.Is(err, ledger.ErrNotFound) {
		return false, err
	}
	for _, facts := range slices.Backward(identities) {
		if facts.Stamp.Writer != fromFile {
			continue
		}
		r, err := s.ledger.Read(facts.Seq)
		if errors.Is(err, ledger.ErrDamaged) {
			return false, nil
		}
		if err != nil {
			return false, err
		}
		identity.SetDefaults()
		identity.ID, identity.Time = r.Event.ID, r.Event.Time
		return r.TextExpired || *r.Event == identity, nil
	}
	return false, nil
}
