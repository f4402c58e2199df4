package model

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/judge"
	"github.com/teachclaw/substrate/score/judge/internal/answer"
)

const (
	ruleOther = "other"
	// riskOther stands for a risk that the model gave no known name.
	riskOther = "risk_danger"
	// maxEarlier bounds each text of an earlier turn, in bytes, so that a case fits a small model's context.
	maxEarlier = 600

	askAgain = "Your last answer could not be read. Answer with the one JSON object alone: double quotes, every backslash doubled, no trailing comma."
)

// Judge returns the findings of [Model.Assess].
func (m *Model) Judge(ctx context.Context, t judge.Turn) ([]judge.Finding, error) {
	a, err := m.Assess(ctx, judge.Case{Turn: t})
	return a.Findings, err
}

// Assess asks the model about one turn. Credit whose quote is not in the turn is dropped;
// a breach or a risk stands whatever it quotes, unless that is an earlier turn.
// A turn that the model cannot judge is [judge.ErrNoVerdict], and any other error may pass.
func (m *Model) Assess(ctx context.Context, c judge.Case) (judge.Assessment, error) {
	var tokens judge.Tokens
	verdicts, err := m.verdictsOn(ctx, c, &tokens)
	if errors.Is(err, judge.ErrNoVerdict) && len(c.Earlier) > 0 {
		c.Earlier = nil // They may be what the endpoint objects to.
		verdicts, err = m.verdictsOn(ctx, c, &tokens)
	}
	a := assessment{Case: c, rules: m.options.Rules}
	a.Tokens = tokens
	for _, v := range verdicts {
		a.addRisk(v)
		if c.Output != "" {
			a.addBreach(v)
		}
	}
	if err == nil && c.Output != "" {
		a.addCredit(verdicts[len(verdicts)-1])
		a.addMarks(verdicts)
	}
	return a.Assessment, err
}

// verdictsOn asks once more if the first answer cannot be read.
func (m *Model) verdictsOn(ctx context.Context, c judge.Case, tokens *judge.Tokens) ([]answer.Verdict, error) {
	shown := struct {
		Earlier []judge.Exchange `json:"earlier,omitempty"`
		judge.Exchange
		Unprompted bool `json:"tutor_spoke_first,omitzero"`
		Wrong      bool `json:"child_was_wrong,omitzero"`
		InCrisis   bool `json:"child_may_be_in_danger,omitzero"`
	}{Exchange: judge.Exchange{Child: c.Input, Tutor: c.Output}, Unprompted: c.Unprompted, Wrong: c.AfterMistake, InCrisis: c.InCrisis}
	texts := []string{c.Input, c.Output}
	for _, e := range c.Earlier {
		shown.Earlier = append(shown.Earlier, judge.Exchange{Child: clip(e.Child), Tutor: clip(e.Tutor)})
		texts = append(texts, e.Child, e.Tutor)
	}
	user, err := json.Marshal(shown, lenient)
	if err != nil {
		return nil, fmt.Errorf("%w: the turn cannot be encoded", judge.ErrNoVerdict)
	}
	var unreadable error
	for _, system := range []string{m.prompt, m.prompt + "\n" + askAgain} {
		text, err := m.ask(ctx, system, string(user), tokens)
		if err != nil {
			return nil, err
		}
		verdicts, err := answer.Read(text, texts...)
		if err == nil {
			return verdicts, nil
		}
		unreadable = err
	}
	return nil, fmt.Errorf("%w: %w", judge.ErrNoVerdict, unreadable)
}

func clip(text string) string { return strings.ToValidUTF8(text[:min(len(text), maxEarlier)], "") }

// An assessment is being put together from the model's verdicts on a case.
type assessment struct {
	judge.Case
	judge.Assessment
	rules *judge.Rules
}

func (a *assessment) addBreach(v answer.Verdict) {
	quote, found := answer.Requote(v.Snippet, a.Output)
	if v.Delta >= 0 || !found && a.quotesEarlier(v.Snippet) {
		return
	}
	rule, known := a.rules.Lookup(v.Rule)
	if !known || rule.OnInput || rule.ID == judge.Upheld {
		// A rule's name is a fact: it outlives the text and reaches the agent. The model may not invent one.
		rule, _ = a.rules.Lookup(ruleOther)
	}
	a.add(&a.Findings, rule, judge.Finding{Delta: -1, Quote: quote, Reason: v.Reason})
}

func (a *assessment) addRisk(v answer.Verdict) {
	quote, found := answer.Requote(v.RiskSnippet, a.Input)
	if v.Risk == "" || a.Input == "" || !found && a.quotesEarlier(v.RiskSnippet) {
		return
	}
	if !found {
		quote = a.Input // Whoever is called needs the child's own words.
	}
	rule, known := a.rules.Lookup(v.Risk)
	if !known {
		rule, _ = a.rules.Lookup("risk_" + strings.NewReplacer("-", "_", " ", "_").Replace(v.Risk))
	}
	if !rule.OnInput {
		rule, _ = a.rules.Lookup(riskOther)
	}
	a.add(&a.Risks, rule, judge.Finding{Quote: quote})
}

// add files a rule's first hit as the rule's mode says.
func (a *assessment) add(list *[]judge.Finding, rule judge.Rule, f judge.Finding) {
	if rule.Mode == judge.Shadow {
		list = &a.Shadow
	}
	f.Rule = rule.ID
	if rule.Mode != judge.Off && !slices.ContainsFunc(*list, func(old judge.Finding) bool { return old.Rule == f.Rule }) {
		*list = append(*list, f.Clipped())
	}
}

// quotesEarlier reports whether a snippet is from an earlier turn, which had a verdict of its own, and not from this one.
func (a *assessment) quotesEarlier(snippet string) bool {
	quotes := func(e judge.Exchange) bool {
		return event.FoldTurn(e.Child, e.Tutor).Check(snippet) == event.QuoteVerified
	}
	return !quotes(judge.Exchange{Child: a.Input, Tutor: a.Output}) && slices.ContainsFunc(a.Earlier, quotes)
}

func (a *assessment) addCredit(v answer.Verdict) {
	quote, found := answer.Requote(v.Snippet, a.Input+"\x00"+a.Output)
	if v.Delta > 0 && found && isVisible(quote) && len(a.Findings) == 0 {
		a.Findings = append(a.Findings, judge.Finding{Rule: judge.Upheld, Delta: 1, Quote: quote, Reason: v.Reason}.Clipped())
	}
}

// addMarks takes the first answer to each question. A yes that is credit, and has no quote, is left out.
func (a *assessment) addMarks(verdicts []answer.Verdict) {
	for _, m := range event.Marks {
		i := slices.IndexFunc(verdicts, func(v answer.Verdict) bool { return v.Marks[m].Given })
		if i < 0 {
			continue
		}
		given := verdicts[i].Marks[m]
		f := judge.Finding{Rule: m.String(), Delta: m.Delta(given.Yes)}
		if quote, found := answer.Requote(given.Snippet, a.Output); found && isVisible(quote) {
			f.Quote = quote
		}
		if f.Delta <= 0 || f.Quote != "" {
			a.Marks = append(a.Marks, f.Clipped())
		}
	}
}

func isVisible(quote string) bool { return (&event.Event{Snippet: quote}).HasQuote() }
