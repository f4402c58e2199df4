package runner

import (
	"time"

	"github.com/go-json-experiment/json"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/incident"
	"github.com/teachclaw/substrate/score/judge/internal/dialogue"
)

// kindDialogue is the note that carries an agent's open dialogue over a restart.
const kindDialogue = "judge_timeline"

// dialogues holds each agent's recent dialogue, as of the commit that the writer is staging.
type dialogues struct {
	now    func() time.Time
	latest map[event.Pseudonym]*version
	// Only an open dialogue is stored. For the other agents that were there
	// at the start, what came before horizon is unknown.
	old     map[event.Pseudonym]bool
	horizon int64
	newest  int64 // the latest time of any turn or answer
}

// A version is an agent's dialogue as one batch left it.
type version struct {
	dialogue.Dialogue
	agent  string
	crises incident.Crises
	before *version // nil once the batch is known to be stored
	failed bool     // the batch was not stored after all
}

func newDialogues(l *ledger.Ledger, horizon int64) dialogues {
	d := dialogues{now: l.Now, latest: map[event.Pseudonym]*version{}, old: map[event.Pseudonym]bool{}, horizon: horizon, newest: horizon}
	for _, id := range l.Agents() {
		if agent, err := l.Agent(id); err == nil {
			d.old[agent.Pseudonym] = true
		}
	}
	return d
}

func (d *dialogues) forget(agent event.Pseudonym) {
	delete(d.latest, agent)
	delete(d.old, agent)
}

// A noteFinder is a ledger, or a commit in progress.
type noteFinder interface {
	Latest(agent, kind, name string) (event.Record, error)
}

// next returns a copy of an agent's dialogue, for one batch to change.
func (d *dialogues) next(in noteFinder, s subject) (*version, error) {
	// What a clock that ran ahead left behind would put every true turn before the horizon.
	now := d.now()
	if event.InFuture(d.newest, now) {
		d.horizon, d.newest = 0, 0
	}
	v := d.latest[s.pseudonym]
	for v != nil && v.failed {
		v = v.before
	}
	if v == nil {
		v = new(version)
		note, err := in.Latest(s.agent, kindDialogue, event.Rules)
		if err == nil {
			err = json.Unmarshal(note.Facts, &v.Dialogue)
		}
		if err != nil && !isGone(err) {
			return nil, err
		}
		if !v.Open() && d.old[s.pseudonym] {
			v.Dialogue = dialogue.Dialogue{Horizon: d.horizon}
		}
	}
	if event.InFuture(v.Newest(), now) {
		return &version{agent: s.agent, before: v}, nil
	}
	return &version{Dialogue: v.Clone(), agent: s.agent, before: v}, nil
}

// save stores what a restart would need of v, if that has changed.
func (v *version) save(tx *ledger.Tx) error {
	v.Trim()
	open := v.Unanswered()
	if open.Equal(v.before.Unanswered()) {
		return nil
	}
	return tx.Note(ledger.Note{Kind: kindDialogue, Agent: v.agent, Name: event.Rules, Facts: open})
}
