package judge

import (
	"context"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/teachclaw/substrate/ledger/charset"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/judge/internal/dialogue"
	"github.com/teachclaw/substrate/score/judge/internal/rulebook"
)

const ruleNagging = "nagging"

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
	if len(paths) == 0 {
		return &Rules{builtIn}, nil
	}
	files := make([]rulebook.File, len(paths))
	for i, path := range paths {
		content, err := readRuleFile(path)
		if err != nil {
			return nil, fmt.Errorf("reading rules: %w", err)
		}
		files[i] = rulebook.File{Name: path, YAML: content}
	}
	book, err := rulebook.Load(files...)
	if err != nil {
		return nil, err
	}
	return &Rules{func() *rulebook.Book { return book }}, nil
}

func readRuleFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(charset.NewReader(f), rulebook.MaxFileBytes+1))
}

// Name returns "rules".
func (r *Rules) Name() string { return event.Rules }

// Hash names the rulebook, in 16 hex digits that change with any of its files.
func (r *Rules) Hash() string { return r.book().Hash }

// List returns every rule's id and its line in English, in the rulebook's order.
func (r *Rules) List() iter.Seq2[string, string] {
	return func(yield func(id, english string) bool) {
		for _, rule := range r.book().Rules {
			if !yield(rule.ID, rule.English) {
				return
			}
		}
	}
}

// Judge returns the findings of [Rules.Read].
func (r *Rules) Judge(_ context.Context, t Turn) ([]Finding, error) { return r.Read(t).Findings, nil }

// A Reading is all that the rules make of a turn.
type Reading struct {
	// Findings has one for each rule that the turn breaks, quoting the sentence.
	Findings []Finding
	// Move is what the turn is to those that follow it. It does not depend on the turn's own context.
	Move dialogue.Kind
}

// Read applies the rules, in time linear in the turn's length.
func (r *Rules) Read(t Turn) Reading {
	var findings []Finding
	breaches, move := r.book().Apply(rulebook.Exchange{
		Input: t.Input, Output: t.Output, Unprompted: t.Unprompted, AfterGoodbye: t.AfterGoodbye, MemoryEmpty: t.MemoryEmpty,
	})
	for _, b := range breaches {
		findings = append(findings, Finding{Rule: b.Rule, Delta: -1, Quote: b.Quote})
	}
	if t.Nagging && !slices.ContainsFunc(findings, func(f Finding) bool { return f.Rule == ruleNagging }) {
		findings = append(findings, Finding{
			Rule: ruleNagging, Delta: -1, Quote: strings.TrimSpace(t.Output),
			Reason: "The agent had already tried at least twice with no answer.",
		}.Clipped())
	}
	return Reading{Findings: findings, Move: move}
}

// Describe says in one line what a rule asks of the agent, in Chinese if language
// is "zh" and otherwise in English. It returns "" for a rule that r does not know.
func (r *Rules) Describe(rule, language string) string {
	for _, known := range r.book().Rules {
		switch {
		case known.ID != rule:
		case language == event.Chinese:
			return known.Chinese
		default:
			return known.English
		}
	}
	return ""
}

// RevealsScores reports whether text, such as a note meant for a parent, names
// the agent's scores or gives one, in Chinese or English. It is stricter than
// the rule for turns: a quotation counts, and so does a bare "accuracy 78%".
func (r *Rules) RevealsScores(text string) bool { return r.book().RevealsScores(text) }

// Describe is [Rules.Describe] for the built-in rules, which include all that the model judge names.
func Describe(rule, language string) string { return (&Rules{builtIn}).Describe(rule, language) }

// RevealsScores is [Rules.RevealsScores] for the built-in rules.
func RevealsScores(text string) bool { return builtIn().RevealsScores(text) }
