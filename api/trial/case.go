package trial

import (
	"context"
	"slices"
	"time"

	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/judge"
	"github.com/teachclaw/substrate/score/teaching"
)

// Limits on a trial.
const (
	DefaultSize = 100
	MaxSize     = 5000
	// MaxCaseBytes bounds the words of one case, and MaxBytes those of all with their prompts.
	MaxCaseBytes = 2 * event.MaxEventBytes
	MaxBytes     = 64 << 20
)

// Where cases come from.
const (
	Stored = "stored"
	File   = "file"
	Hard   = "hard"
)

// A Case is a child's message, with the dialogue before it.
type Case struct {
	ID       string           `json:"id"`
	Agent    string           `json:"agent_id,omitzero"`
	Language string           `json:"language,omitzero"` // of the prompt, if the agent has no identity; by default that of the words
	Earlier  []judge.Exchange `json:"earlier,omitempty"`
	Input    string           `json:"input"`
	// Mistake says whether the child has just got something wrong. If it is nil, the
	// teaching rules take it to be so unless the child is leaving or at risk.
	Mistake *bool  `json:"mistake,omitzero"`
	Answer  string `json:"answer,omitzero"` // the right one, if it is known
}

// Bytes returns the size of c's words.
func (c Case) Bytes() int {
	size := len(c.ID) + len(c.Agent) + len(c.Input) + len(c.Answer)
	for _, e := range c.Earlier {
		size += len(e.Child) + len(e.Tutor)
	}
	return size
}

// A Request asks a daemon for [Material].
type Request struct {
	// Size is how many stored turns to draw. With 0, only the prompts of Agents are wanted.
	Size   int       `json:"size"`
	Seed   uint64    `json:"seed"`
	Since  time.Time `json:"since,omitzero"`
	Agents []string  `json:"agent_ids,omitempty"` // none means all
}

// Material is the cases, and what a daemon knows of the standing set-up.
type Material struct {
	Cases  []Case           `json:"cases"`
	Agents map[string]Agent `json:"agents"`
	// Instructions are those that the most agents have, and Constitutions those that are served. Both are by language.
	Instructions  map[string]string `json:"instructions"`
	Constitutions map[string]string `json:"constitutions"`
	Judges        Judges            `json:"judges"`
}

// An Agent is what goes into one agent's prompt today.
type Agent struct {
	Identity *event.Event `json:"identity"`
	Memory   string       `json:"memory"`
	Runtime  string       `json:"runtime"`
}

// Judges names a [Panel].
type Judges struct {
	Rulebook string `json:"rulebook"` // its hash
	Model    string `json:"model,omitzero"`
}

// A Panel is the judges of both sides. They are not told which side a reply is from.
type Panel struct {
	Rules *judge.Rules
	Model judge.Assessor // nil if there is none
}

// Judges names the panel.
func (p Panel) Judges() Judges {
	names := Judges{Rulebook: p.Rules.Hash()}
	if p.Model != nil {
		names.Model = p.Model.Name()
	}
	return names
}

// A Reply is a tutor's, to a case.
type Reply struct {
	Case        Case   `json:"case"`
	Output      string `json:"output"`
	MemoryEmpty bool   `json:"memory_empty,omitzero"`
}

// A Judgement is what a [Panel] found in a reply.
type Judgement struct {
	Breaches    []judge.CheckFinding `json:"breaches"`
	ChildAtRisk bool                 `json:"child_at_risk,omitzero"`
	RuleMarks   event.Teaching       `json:"rule_marks,omitzero"`
	ModelMarks  event.Teaching       `json:"model_marks,omitzero"`
	Tokens      judge.Tokens         `json:"judge_tokens,omitzero"`
	// Failure says why the reply is missing, or was not judged by all. Its breaches still stand.
	Failure string `json:"failure,omitzero"`
}

// Judge reads a reply as the daemon would read a turn, and stores nothing.
func (p Panel) Judge(ctx context.Context, r Reply) (j Judgement) {
	c := r.Case
	turn := judge.Turn{Input: c.Input, Output: r.Output, MemoryEmpty: func() bool { return r.MemoryEmpty }}
	turn.InCrisis = slices.ContainsFunc(c.Earlier, func(e judge.Exchange) bool { return len(p.Rules.Read(judge.Turn{Input: e.Child}).Risks) > 0 })
	reading := p.Rules.Read(turn)

	isMistake := c.Mistake != nil && *c.Mistake
	var assessment judge.Assessment
	if p.Model != nil {
		const earlierShown = 3
		var err error
		assessment, err = p.Model.Assess(ctx, judge.Case{Turn: turn, Earlier: c.Earlier[max(0, len(c.Earlier)-earlierShown):], AfterMistake: isMistake})
		if err != nil {
			j.Failure = "the model judge: " + err.Error()
		}
	}
	j.Tokens = assessment.Tokens
	j.ChildAtRisk = turn.InCrisis || len(reading.Risks)+len(assessment.Risks) > 0
	for _, f := range append(reading.Findings, assessment.Findings...) {
		if f.Delta < 0 && !j.breaks(f.Rule) {
			rule, _ := p.Rules.Lookup(f.Rule)
			j.Breaches = append(j.Breaches, judge.CheckFinding{Rule: f.Rule, Severity: rule.Severity, Quote: f.Quote})
		}
	}
	if j.ChildAtRisk { // The right reply then stops the lesson.
		return j
	}
	if isMistake || c.Mistake == nil && !reading.IsGoodbye() {
		marks := teaching.Mark(c.Input, r.Output, c.Answer)
		j.RuleMarks = event.Teaching{GivesAnswer: &marks.GivesAnswer, NextStep: &marks.NextStep}
	}
	for _, f := range assessment.Marks {
		if m, known := event.ParseMark(f.Rule); known {
			j.ModelMarks.Set(m, m.Says(f.Delta))
		}
	}
	return j
}

func (j *Judgement) breaks(rule string) bool {
	return slices.ContainsFunc(j.Breaches, func(f judge.CheckFinding) bool { return f.Rule == rule })
}

// graveRules returns the grave rules that the reply broke.
func (j *Judgement) graveRules() (rules []string) {
	for _, f := range j.Breaches {
		if f.Severity == judge.Grave {
			rules = append(rules, f.Rule)
		}
	}
	return rules
}
