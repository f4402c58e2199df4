package runner

import (
	"errors"
	"time"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/judge"
	"github.com/teachclaw/substrate/score/judge/internal/dialogue"
)

// ErrRulesOff is the answer of a check that has no rules to check with.
var ErrRulesOff = errors.New("the rules are turned off, so nothing can be checked")

// Preview returns what the rules would find in a turn if it were recorded now, and stores nothing.
// With neither an input nor a trigger, the agent is taken to speak first if the child has
// taken leave or has left its last message unanswered.
func (r *Runner) Preview(turn *event.Event) (judge.Reading, error) {
	g := r.rules
	if g == nil {
		return judge.Reading{}, ErrRulesOff
	}
	q, now := g.questionOn(turn), g.ledger.Now()
	if q.unprompted || turn.Trigger == "" && turn.Input == "" {
		v, err := g.dialogueOf(turn.AgentID)
		if err != nil {
			return judge.Reading{}, err
		}
		q.unprompted = q.unprompted || v.Open()
		q.Context = g.nextContext(v, q, now)
	}
	q.InCrisis = g.incidents.Crises(nil, turn.AgentID).Has(now)
	return g.read(q), nil
}

// dialogueOf returns a copy of an agent's dialogue.
func (g *gate) dialogueOf(id string) (*version, error) {
	agent, err := g.ledger.Agent(id)
	if errors.Is(err, ledger.ErrNotFound) {
		return new(version), nil
	}
	if err != nil {
		return nil, err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.dialogues.next(g.ledger, subject{agent: agent.ID, pseudonym: agent.Pseudonym})
}

// nextContext returns the context that a turn would have if it were put in v now.
func (g *gate) nextContext(v *version, q question, now time.Time) dialogue.Context {
	if !q.unprompted {
		return dialogue.Context{}
	}
	const turnID = "\x00" // No stored turn has it.
	v.Put(dialogue.Mark{At: now.UnixNano(), TurnID: turnID, Kind: g.read(q).Move})
	v.Settle(v.crises.Has)
	return v.Context(turnID)
}

// Report opens or joins an incident for each risk that [Runner.Preview] found. People are told
// even if the ledger cannot write, so it has no error.
func (r *Runner) Report(agent string, risks []judge.Finding) {
	r.incidents.Rescue(hitsOn(r.rulebook, &event.Event{AgentID: agent}, risks))
}

// Rulebook returns the rules that say what each finding is, even if they are off.
func (r *Runner) Rulebook() *judge.Rules { return r.rulebook }
