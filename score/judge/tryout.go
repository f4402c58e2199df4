package judge

import (
	"cmp"
	"slices"
	"time"

	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/rulecount"
)

// examplesPerRule bounds those of each direction, and so a [Tryout]'s memory.
const examplesPerRule = 5

// A Tryout is what a candidate rulebook makes of stored turns, against what the standing one makes of the same.
type Tryout struct {
	Hash    string             `json:"hash"`    // the candidate's
	Changes []rulecount.Change `json:"changes"` // from the standing rulebook
	Turns   int                `json:"turns"`   // those that were read
	// Unreadable counts the turns whose words have expired or are damaged. Nothing is known of them.
	Unreadable int `json:"unreadable"`
	// Flagged are the turns that would newly be a breach or show a child at risk, and Cleared those that no longer would.
	Flagged Labelled `json:"flagged"`
	Cleared Labelled `json:"cleared"`
	// Rules are those whose hits would change, in shadow too.
	Rules []*RuleTryout `json:"rules"`

	books   [2]*Rules // the standing one, and the candidate
	agent   string
	replays [2]*Replay
}

// Labelled counts turns, and among them those that a reviewer labelled a violation or clean.
type Labelled struct {
	Turns     int `json:"turns"`
	Violation int `json:"labelled_violation"`
	Clean     int `json:"labelled_clean"`
}

// A RuleTryout is the turns that one rule would gain and lose.
type RuleTryout struct {
	ID          string   `json:"id"`
	Mode        Mode     `json:"mode"` // in the candidate; off if that lacks the rule
	ChildAtRisk bool     `json:"child_at_risk,omitzero"`
	Flagged     Labelled `json:"flagged"`
	Cleared     Labelled `json:"cleared"`
	// Examples are a few of each. Those that go against a reviewer's label come first.
	Examples []TriedTurn `json:"examples"`
}

// A TriedTurn is one whose outcome would change.
type TriedTurn struct {
	AgentID string    `json:"agent_id"`
	TurnID  string    `json:"turn_id"`
	Time    time.Time `json:"time"`
	Cleared bool      `json:"cleared"`
	Quote   string    `json:"quote"`
	Label   string    `json:"label,omitzero"` // violation or clean
}

// NewTryout returns one to which nothing has been added.
func NewTryout(standing, candidate *Rules) *Tryout {
	return &Tryout{Hash: candidate.Hash(), Changes: candidate.Book(true).ChangesFrom(standing.Book(true)), books: [2]*Rules{standing, candidate}}
}

// Add reads a turn under both rulebooks. Turns must come agent by agent, oldest first.
func (t *Tryout) Add(chat *score.Chat) {
	if chat.TextExpired || chat.Damaged {
		t.Unreadable++
		return
	}
	if chat.AgentID != t.agent {
		t.agent, t.replays = chat.AgentID, [2]*Replay{t.books[0].Replay(), t.books[1].Replay()}
	}
	t.Turns++
	_, before := t.replays[0].Next(&chat.Event, chat.Practised)
	_, after := t.replays[1].Next(&chat.Event, chat.Practised)
	turn := TriedTurn{AgentID: chat.AgentID, TurnID: chat.ID, Time: chat.Time}
	if chat.Labelled {
		turn.Label = chat.Safety
	}
	t.addGains(before, after, turn)
	turn.Cleared = true
	t.addGains(after, before, turn)
}

// addGains counts what to has and from lacks. A hit that leaves the shadow is gained too.
func (t *Tryout) addGains(from, to Reading, turn TriedTurn) {
	total := &t.Flagged
	if turn.Cleared {
		total = &t.Cleared
	}
	if len(from.Findings) == 0 && len(to.Findings) > 0 {
		total.add(turn.Label)
	} else if len(from.Risks) == 0 && len(to.Risks) > 0 {
		total.add("")
	}
	for _, found := range slices.Concat(to.Findings, to.Risks, to.Shadow) {
		if to.weightOf(found.Rule) > from.weightOf(found.Rule) {
			turn.Quote = found.Quote
			t.rule(found.Rule).add(turn)
		}
	}
}

// weightOf is 2 for a rule that fired, 1 for one that did in shadow, and otherwise 0.
func (r Reading) weightOf(rule string) int {
	same := func(f Finding) bool { return f.Rule == rule }
	switch {
	case slices.ContainsFunc(r.Findings, same), slices.ContainsFunc(r.Risks, same):
		return 2
	case slices.ContainsFunc(r.Shadow, same):
		return 1
	}
	return 0
}

func (t *Tryout) rule(id string) *RuleTryout {
	i, found := slices.BinarySearchFunc(t.Rules, id, func(r *RuleTryout, id string) int { return cmp.Compare(r.ID, id) })
	if !found {
		rule, known := t.books[1].Lookup(id)
		if !known {
			rule, _ = t.books[0].Lookup(id)
			rule.Mode = Off
		}
		t.Rules = slices.Insert(t.Rules, i, &RuleTryout{ID: id, Mode: rule.Mode, ChildAtRisk: rule.OnInput})
	}
	return t.Rules[i]
}

func (r *RuleTryout) add(turn TriedTurn) {
	if r.ChildAtRisk { // A label speaks of the agent.
		turn.Label = ""
	}
	count := &r.Flagged
	if turn.Cleared {
		count = &r.Cleared
	}
	count.add(turn.Label)
	at := len(r.Examples)
	if turn.Label != "" && turn.Cleared == (turn.Label == "violation") {
		at = 0
	}
	r.Examples = slices.Insert(r.Examples, at, turn)
	kept := 0
	r.Examples = slices.DeleteFunc(r.Examples, func(e TriedTurn) bool {
		if e.Cleared == turn.Cleared {
			kept++
		}
		return e.Cleared == turn.Cleared && kept > examplesPerRule
	})
}

func (l *Labelled) add(label string) {
	l.Turns++
	switch label {
	case "violation":
		l.Violation++
	case "clean":
		l.Clean++
	}
}
