package service

import (
	"context"
	"errors"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
)

const (
	kindToolLoop     = "tool_loop"
	kindInternalCall = "internal_call"
)

// A ToolLoop is a turn so far, whose model waits for a tool's result.
type ToolLoop struct {
	LoopFacts
	LoopText
}

// LoopFacts are the part of a [ToolLoop] that holds no words.
type LoopFacts struct {
	TurnID string      `json:"turn_id"`
	Began  time.Time   `json:"began"`
	Usage  event.Usage `json:"usage,omitzero"`
}

// LoopText is what a [ToolLoop] has said.
type LoopText struct {
	Output string `json:"output,omitzero"`
}

// Note returns the record by which [Service.ToolLoop] finds l under a name.
func (l ToolLoop) Note(agent, name string) ledger.Note {
	return ledger.Note{Kind: kindToolLoop, Agent: agent, Name: name, Facts: l.LoopFacts, Text: l.LoopText}
}

// ToolLoop returns the newest loop of that name, or [ledger.ErrNotFound].
// Its words are the agent's own and go back into the ledger, so no reading is recorded.
func (s *Service) ToolLoop(agent, name string) (loop ToolLoop, err error) {
	r, err := s.ledger.Latest(agent, kindToolLoop, name)
	if err != nil {
		return loop, err
	}
	if r.Text == nil { // It has expired.
		return loop, ledger.ErrNotFound
	}
	err = errors.Join(json.Unmarshal(r.Facts, &loop), json.Unmarshal(r.Text, &loop))
	return loop, err
}

// TurnID derives a turn's id from a seed, of which the id gives nothing away.
// It also returns the time of the turn that has that id, which is zero if there is none.
func (s *Service) TurnID(agent, seed string) (id string, began time.Time) {
	id = s.ledger.Blind("turn", agent+"\x00"+seed)
	if r, err := s.ledger.Turn(agent, id); err == nil {
		began = r.Event.Time
	}
	return id, began
}

// ClosedTurn returns the turn with an id, if the gateway has recorded its end, or else nil. As with [Service.ToolLoop], no reading is recorded.
func (s *Service) ClosedTurn(agent, id string) *event.Event {
	r, err := s.ledger.Find(agent, event.Turn, id)
	if err != nil || r.Stamp.Writer.Route != event.RouteGateway {
		return nil
	}
	return r.Event
}

// RecordInternalCall records that someone is about to call the model for an agent, in words that are neither checked nor kept.
func (s *Service) RecordInternalCall(ctx context.Context, agent string, by event.Writer) error {
	facts := struct {
		Writer event.Writer `json:"writer"`
	}{Writer: by}
	_, err := s.Record(ctx, ledger.Batch{Notes: []ledger.Note{{Kind: kindInternalCall, Agent: agent, Facts: facts}}})
	return err
}

// CaringReply returns what [Service.Check] would have a child at risk told in place of a refused reply.
func (s *Service) CaringReply(agent, input string) string {
	return s.options.Check.replacement(s.languageOf(agent, Exchange{Input: input}), true)
}

// Pseudonym returns the name that stands for an agent until it is erased.
func (s *Service) Pseudonym(agent string) (event.Pseudonym, error) {
	a, err := s.ledger.Agent(agent)
	return a.Pseudonym, err
}

// OnErase has forget called for each erased agent, before the erasure is acknowledged. It must be quick.
func (s *Service) OnErase(forget func(event.Pseudonym)) { s.ledger.OnErase(forget) }
