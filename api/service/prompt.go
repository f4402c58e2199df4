package service

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/teachclaw/substrate/compose"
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
	lastReading     atomic.Pointer[reading]
}

// A reading is a prompt that a person was shown.
type reading struct {
	reader event.Writer
	etag   string
}

func (s *Service) newView(board *score.Board, language string) *view {
	v := &view{board: board, shown: board.Without(s.options.Hidden), language: language}
	v.forAgent = sync.OnceValues(func() (Scoreboard, error) { return v.encode(v.shown) })
	v.whole = v.forAgent
	if v.shown != board {
		v.whole = sync.OnceValues(func() (Scoreboard, error) { return v.encode(board) })
	}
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
	if zone == nil { // An agent that is set aside is still served, in the daemon's zone.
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

// Prompt returns an agent's prompt. For a dream turn, review is the text of a [Service.Review].
// It keeps no reference to agent or r.Since.
//
// The engine gets it from memory, without allocating. Anyone else's reading of the
// agent's notes is recorded, unless it repeats the last: the same reader and the same bytes.
func (s *Service) Prompt(ctx context.Context, agent, review string, r compose.Request, reader event.Writer) (*compose.Prompt, error) {
	in, v, err := s.promptInput(agent)
	if err != nil {
		return nil, err
	}
	in.Review = review
	prompt, err := s.options.Composer.Prompt(in, r)
	if err != nil || isTutor(reader) {
		return prompt, err
	}
	if last := v.lastReading.Load(); last != nil && last.reader == reader && last.etag == prompt.ETag {
		return prompt, nil
	}
	prompt, err = disclose(ctx, s, reader, func(words shown) (*compose.Prompt, error) {
		if empty, known := s.options.Composer.MemoryEmpty(in.Agent); known && !empty {
			words.add(in.Agent)
		}
		return prompt, nil
	})
	if err == nil {
		v.lastReading.Store(&reading{reader: reader, etag: prompt.ETag})
	}
	return prompt, err
}

func (s *Service) promptInput(agent string) (compose.Input, *view, error) {
	a, v, zone, err := s.viewOf(agent)
	if err != nil {
		return compose.Input{}, nil, err
	}
	identity, err := a.Identity()
	now := s.ledger.Now()
	return compose.Input{Agent: a.ID(), Identity: identity, Board: v.shown, Online: a.Online(now), Now: now, Zone: zone}, v, err
}
