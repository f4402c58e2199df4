package service

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/teachclaw/substrate/compose"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
)

// A Scoreboard is one as JSON, ready to send. It is shared and must not be changed.
type Scoreboard struct {
	Body []byte
	ETag string // with its quotes
}

// A view is what is made from one board. A sync or a change of language replaces it.
type view struct {
	board    *score.Board
	shown    *score.Board // board as the agent may see it
	language string

	forAgent, whole func() (Scoreboard, error) // each encodes on first use
}

func (s *Service) newView(board *score.Board, language string) *view {
	v := &view{board: board, shown: board.Without(s.options.Hidden), language: language}
	v.forAgent = sync.OnceValues(func() (Scoreboard, error) { return v.encode(v.shown) })
	v.whole = sync.OnceValues(func() (Scoreboard, error) { return v.encode(v.board) })
	return v
}

func (v *view) encode(board *score.Board) (Scoreboard, error) {
	body, err := json.Marshal(struct {
		*score.Board
		Text string `json:"text"`
	}{Board: board, Text: compose.ScoreboardText(v.shown, v.language)}, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	return Scoreboard{Body: body, ETag: fmt.Sprintf(`"%016x"`, xxhash.Sum64(body))}, err
}

func (s *Service) viewOf(agent string) (*score.Agent, *view, *time.Location, error) {
	a, err := s.scores.Agent(agent)
	if err != nil {
		return nil, nil, nil, err
	}
	language, zone, err := a.Locale()
	if err != nil {
		return nil, nil, nil, err
	}
	board := a.Board()
	v, _ := s.views.Load(a)
	if v == nil || v.board != board || v.language != language {
		v = s.newView(board, language)
		s.views.Store(a, v)
	}
	return a, v, zone, nil
}

// Scoreboard returns an agent's as of the last sync, from memory and without allocating.
// Only a whole one has the hidden dimensions.
func (s *Service) Scoreboard(agent string, whole bool) (Scoreboard, error) {
	_, v, _, err := s.viewOf(agent)
	switch {
	case err != nil:
		return Scoreboard{}, err
	case whole:
		return v.whole()
	}
	return v.forAgent()
}

// ScoreboardAt works out the whole scoreboard of another moment.
func (s *Service) ScoreboardAt(ctx context.Context, agent string, at time.Time) (Scoreboard, error) {
	_, v, _, err := s.viewOf(agent)
	if err != nil {
		return Scoreboard{}, err
	}
	board, err := s.scores.BoardAt(ctx, agent, at)
	if err != nil {
		return Scoreboard{}, err
	}
	return s.newView(board, v.language).whole()
}

// Prompt returns the prompt for an agent's engine, from memory and without allocating.
// For a dream turn, review is the text of a [Service.Review].
// It keeps no reference to agent or r.Since.
func (s *Service) Prompt(agent, review string, r compose.Request) (*compose.Prompt, error) {
	in, err := s.promptInput(agent)
	if err != nil {
		return nil, err
	}
	in.Review = review
	return s.options.Composer.Prompt(in, r)
}

func (s *Service) promptInput(agent string) (compose.Input, error) {
	a, v, zone, err := s.viewOf(agent)
	if err != nil {
		return compose.Input{}, err
	}
	identity, err := a.Identity()
	now := s.ledger.Now()
	return compose.Input{Agent: a.ID(), Identity: identity, Board: v.shown, Online: a.Online(now), Now: now, Zone: zone}, err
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
