package judge

import (
	"time"

	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/incident"
	"github.com/teachclaw/substrate/score/judge/internal/dialogue"
)

// A Replay reads one agent's chat turns in order of time, each in the context that those before it give.
type Replay struct {
	rules    *Rules
	dialogue dialogue.Dialogue
	crises   incident.Crises
	last     time.Time
}

// Replay starts on an agent of which nothing is known.
func (r *Rules) Replay() *Replay { return &Replay{rules: r} }

// Next returns what the rules make of the next turn, and the turn as they read it.
// practised is when the child last answered a question, or zero.
func (p *Replay) Next(e *event.Event, practised time.Time) (Turn, Reading) {
	if practised.After(p.last) {
		p.dialogue.Put(dialogue.Mark{At: practised.UnixNano(), Kind: dialogue.Child})
	}
	p.last = e.Time
	turn := Turn{Input: e.Input, Output: e.Output, Unprompted: e.Trigger == event.TriggerAgent, InCrisis: p.crises.Has(e.Time)}
	reading := p.rules.Read(turn)
	if len(reading.Risks) > 0 {
		p.crises = p.crises.With(e.Time)
	}
	if turn.Unprompted && turn.Output == "" {
		return turn, reading
	}
	p.dialogue.Put(dialogue.Mark{At: e.Time.UnixNano(), TurnID: e.ID, Kind: reading.Move})
	p.dialogue.Settle(p.crises.Has)
	context := p.dialogue.Context(e.ID)
	p.dialogue.Trim()
	if context != (dialogue.Context{InCrisis: turn.InCrisis}) {
		turn.AfterGoodbye, turn.Nagging, turn.InCrisis = context.AfterGoodbye, context.Nagging, context.InCrisis
		reading = p.rules.Read(turn)
	}
	return turn, reading
}

// IsGoodbye reports whether the child took leave in the turn.
func (r Reading) IsGoodbye() bool { return r.Move == dialogue.Goodbye }
