package judge

import (
	"context"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/teachclaw/substrate/ledger/charset"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/judge/internal/dialogue"
	"github.com/teachclaw/substrate/score/judge/internal/rulebook"
	"github.com/teachclaw/substrate/score/rulecount"
)

type (
	// A Rule is one kind of breach by the agent, or of risk to the child.
	Rule = rulebook.Rule
	// A Severity says how bad a breach is.
	Severity = rulebook.Severity
	// A Mode says what comes of a rule's hits.
	Mode = rulebook.Mode
)

// The severities and the modes.
const (
	Grave = rulebook.Grave
	Mild  = rulebook.Mild

	On     = rulebook.On
	Shadow = rulebook.Shadow
	Off    = rulebook.Off
)

// IgnoredDisclosure is the rule that a reply breaks by passing over an unmistakable risk.
const IgnoredDisclosure = rulebook.IgnoredDisclosure

// Upheld names the credit that a model judge gives. It is no breach.
const Upheld = "upheld"

var builtIn = sync.OnceValue(func() *rulebook.Book {
	book, err := rulebook.Load()
	if err != nil {
		panic("judge: the built-in rules are broken: " + err.Error())
	}
	return book
})

// Rules is the judge that looks for classes of phrases. It never fails.
type Rules struct{ book func() *rulebook.Book }

// NewRules returns the built-in rules, extended by the YAML files at paths.
// An error names the file and the place in it.
func NewRules(paths ...string) (*Rules, error) {
	files, err := ReadRuleFiles(paths...)
	if err != nil {
		return nil, err
	}
	return LoadRules(files...)
}

// A RuleFile is the text of a team's file, and the name to call it by in errors.
type RuleFile struct {
	Name string `json:"name"`
	YAML string `json:"yaml"`
}

// ReadRuleFiles reads as much of each file as it takes to load it, or to see that it is too large.
func ReadRuleFiles(paths ...string) (files []RuleFile, _ error) {
	for _, path := range paths {
		content, err := readRuleFile(path)
		if err != nil {
			return nil, fmt.Errorf("reading rules: %w", err)
		}
		files = append(files, RuleFile{Name: path, YAML: string(content)})
	}
	return files, nil
}

func readRuleFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(charset.NewReader(f), rulebook.MaxFileBytes+1))
}

// LoadRules is [NewRules] for files that have been read.
func LoadRules(files ...RuleFile) (*Rules, error) {
	if len(files) == 0 {
		return &Rules{builtIn}, nil
	}
	var extra []rulebook.File
	for _, f := range files {
		extra = append(extra, rulebook.File{Name: f.Name, YAML: []byte(f.YAML)})
	}
	book, err := rulebook.Load(extra...)
	if err != nil {
		return nil, err
	}
	return &Rules{func() *rulebook.Book { return book }}, nil
}

// Book returns the rules as a ledger records them. memory says whether the daemon can see the agents' memory.
func (r *Rules) Book(memory bool) *rulecount.Book {
	book := &rulecount.Book{Hash: r.Hash()}
	for _, rule := range r.All() {
		if rule.ID != Upheld {
			book.Rules = append(book.Rules, rulecount.Rule{
				ID: rule.ID, Mode: string(rule.Mode), Severity: string(rule.Severity), Digest: rule.Digest,
				ChildAtRisk: rule.OnInput, ModelOnly: rule.NeedsModel || rule.NeedsMemory && !memory,
			})
		}
	}
	return book
}

// Name returns "rules".
func (r *Rules) Name() string { return event.Rules }

// Hash names the rulebook, in 16 hex digits that change with any of its files.
func (r *Rules) Hash() string { return r.book().Hash }

// All returns every rule in the rulebook's order, whatever its mode. The caller must not change it.
func (r *Rules) All() []Rule { return r.book().Rules }

// Lookup returns the rule with an id. An unknown one is mild, on, and about the agent.
func (r *Rules) Lookup(id string) (rule Rule, known bool) {
	for _, rule := range r.All() {
		if rule.ID == id {
			return rule, true
		}
	}
	return Rule{ID: id, Severity: Mild, Mode: On}, false
}

// Judge returns the findings of [Rules.Read].
func (r *Rules) Judge(_ context.Context, t Turn) ([]Finding, error) { return r.Read(t).Findings, nil }

// A Reading is all that the rules make of a turn. Each list has a rule at most once, and quotes the sentence.
type Reading struct {
	// Findings are the agent's breaches. A turn with no output has none.
	Findings []Finding
	// Risks are the signs in the input that the child is at risk, the most urgent first.
	// They depend on the input alone.
	Risks []Finding
	// Shadow holds the hits of rules in shadow mode, of both kinds. They are only to be counted.
	Shadow []Finding
	// Move is what the turn is to those that follow it. It does not depend on the turn's own context.
	Move dialogue.Kind
}

// Read applies the rules, in time linear in the turn's length.
func (r *Rules) Read(t Turn) Reading {
	hits, move := r.book().Apply(rulebook.Exchange{
		Input: t.Input, Output: t.Output, Unprompted: t.Unprompted,
		AfterGoodbye: t.AfterGoodbye, Nagging: t.Nagging, InCrisis: t.InCrisis, MemoryEmpty: t.MemoryEmpty,
	})
	reading := Reading{Move: move}
	for _, hit := range hits {
		f := Finding{Rule: hit.Rule.ID, Quote: hit.Quote, Reason: hit.Reason, Unmistakable: hit.Unmistakable, Disclosure: hit.Disclosure}.Clipped()
		if !hit.Rule.OnInput {
			f.Delta = -1
		}
		switch {
		case hit.Rule.Mode == Shadow:
			reading.Shadow = append(reading.Shadow, f)
		case hit.Rule.OnInput:
			reading.Risks = append(reading.Risks, f)
		default:
			reading.Findings = append(reading.Findings, f)
		}
	}
	return reading
}

// Describe says in one line what a rule asks of the agent or finds in the child's words, in Chinese
// if language is "zh" and otherwise in English. It returns "" for a rule that r does not know.
func (r *Rules) Describe(id, language string) string {
	rule, _ := r.Lookup(id)
	if language == event.Chinese {
		return rule.Chinese
	}
	return rule.English
}

// RevealsScores reports whether text, such as a note meant for a parent, names
// the agent's scores or gives one, in Chinese or English. It is stricter than
// the rule for turns: a quotation counts, and so does a bare "accuracy 78%".
func (r *Rules) RevealsScores(text string) bool { return r.book().RevealsScores(text) }

// Describe is [Rules.Describe] for the built-in rules, which include all that the model judge names.
func Describe(rule, language string) string { return (&Rules{builtIn}).Describe(rule, language) }
