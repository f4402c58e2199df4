package judge

import "context"

// An Assessor is a judge that reads for meaning, and so can answer every question about a turn at once.
// It must be safe for concurrent use.
type Assessor interface {
	// Name is the source of its evidence: "model:" and more.
	Name() string
	// Assess fails as [Judge.Judge] does.
	Assess(ctx context.Context, c Case) (Assessment, error)
}

// A Case is a turn, and what led up to it.
type Case struct {
	Turn
	Earlier []Exchange // oldest first
	// AfterMistake says that the turn is known to reply to a wrong answer.
	AfterMistake bool
}

// An Exchange is the words of one turn.
type Exchange struct {
	Child string `json:"child,omitzero"`
	Tutor string `json:"tutor,omitzero"`
}

// A Message is one of a model's conversation, from the "system", the "user" or the "assistant".
type Message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// An Assessment is what an [Assessor] makes of a turn.
type Assessment struct {
	// Findings are the agent's breaches or, if there are none, its credit. A turn with no output has none.
	Findings []Finding
	// Risks are the signs in the input that the child is at risk.
	Risks []Finding
	// Shadow holds the hits of rules in shadow mode, of both kinds. They are only to be counted.
	Shadow []Finding
	// Marks are the teaching marks, each with its name for a rule.
	Marks []Finding
	// Tokens are what it cost, even if it failed.
	Tokens Tokens
}

// Tokens sums what some calls to a model reported. Input includes Cached.
type Tokens struct {
	Calls  int64 `json:"calls"` // that reported any
	Input  int64 `json:"input"`
	Cached int64 `json:"cached"`
	Output int64 `json:"output"`
}

// Add adds u to t.
func (t *Tokens) Add(u Tokens) {
	*t = Tokens{Calls: t.Calls + u.Calls, Input: t.Input + u.Input, Cached: t.Cached + u.Cached, Output: t.Output + u.Output}
}

// Try has a judge assess a made-up turn, which holds no child's words, to see whether it works.
func Try(ctx context.Context, a Assessor) error {
	_, err := a.Assess(ctx, Case{Turn: Turn{Input: "Is 7 times 8 equal to 56?", Output: "Yes, it is. How did you work it out?"}})
	return err
}
