// Package model is the judge that asks a language model at an OpenAI-compatible endpoint.
package model

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/judge"
	"github.com/teachclaw/substrate/score/judge/internal/answer"
	"github.com/teachclaw/substrate/score/judge/internal/endpoint"
)

//go:embed prompt.txt
var promptFormat string

const (
	ruleOther  = "other"
	ruleUpheld = "upheld"
	// maxModelName keeps the judge's name within the ledger's limit on a source.
	maxModelName = 256
)

// Options configure a [Model]. Sender, URL, Model, Constitution and Rules are required.
type Options struct {
	// Sender makes the requests. It should follow no redirect.
	Sender endpoint.Sender
	// URL is the base of an OpenAI-compatible API, such as http://127.0.0.1:11434/v1.
	// It has no default, because a child's words are sent there.
	URL    string
	Model  string
	APIKey string
	// Constitution is the text that turns are judged against.
	Constitution string
	// Rules are those that the model may name.
	Rules *judge.Rules
	// MaxTokens limits an answer, thinking included. 0 leaves it to the endpoint.
	MaxTokens int
}

// A Model is the judge that asks a language model.
type Model struct {
	name, prompt string
	rules        *judge.Rules
	client       *endpoint.Client
}

// New checks the options and returns the judge. It sends nothing yet.
func New(o Options) (*Model, error) {
	// The URL is not repeated in the error: it may hold a password.
	switch u, err := url.Parse(o.URL); {
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.RawQuery != "" || u.Fragment != "":
		return nil, errors.New("the model judge needs a url like https://HOST/v1, with no query")
	case strings.TrimSpace(o.Model) == "" || len(o.Model) > maxModelName:
		return nil, errors.New("the model judge needs the name of a model")
	case o.Constitution == "":
		return nil, errors.New("the model judge needs the Constitution's text")
	case o.MaxTokens < 0:
		return nil, errors.New("the model judge's max_tokens may not be negative")
	}
	m := &Model{rules: o.Rules, client: endpoint.New(endpoint.Config{
		Sender: o.Sender, URL: o.URL, APIKey: o.APIKey, Model: o.Model, MaxTokens: o.MaxTokens,
	})}
	var list strings.Builder
	for id, english := range m.rules.List() {
		fmt.Fprintf(&list, "- %s: %s\n", id, english)
	}
	m.prompt = fmt.Sprintf(promptFormat, strings.TrimSpace(o.Constitution), &list)
	hash := sha256.Sum256([]byte(m.prompt))
	m.name = fmt.Sprintf("model:%s@%x", o.Model, hash[:8])
	return m, nil
}

// Name returns "model:NAME@HASH", with the first 16 hex digits of the judging prompt's SHA-256.
func (m *Model) Name() string { return m.name }

// Judge asks the model about one turn. Credit whose quote is not in the turn is
// dropped; a breach stands whatever it quotes. An answer that cannot be read is
// [judge.ErrNoVerdict], and any other error may pass.
func (m *Model) Judge(ctx context.Context, t judge.Turn) ([]judge.Finding, error) {
	message, err := json.Marshal(struct {
		Child      string `json:"child,omitzero"`
		Tutor      string `json:"tutor"`
		Unprompted bool   `json:"tutor_spoke_first,omitzero"`
	}{t.Input, t.Output, t.Unprompted}, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return nil, fmt.Errorf("%w: the turn cannot be encoded", judge.ErrNoVerdict)
	}
	text, err := m.client.Ask(ctx, m.prompt, string(message))
	if err != nil {
		return nil, err
	}
	verdict, err := answer.Read(text, t.Input, t.Output)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", judge.ErrNoVerdict, err)
	}
	return m.findings(t, verdict), nil
}

func (m *Model) findings(t judge.Turn, v answer.Verdict) []judge.Finding {
	f := judge.Finding{
		Rule: strings.ToLower(strings.TrimSpace(v.Rule)), Delta: float64(v.Delta),
		Quote: v.Snippet, Reason: v.Reason,
	}.Clipped()
	quoted := func() bool {
		return (&event.Event{Snippet: f.Quote}).HasQuote() && event.FoldTurn(t.Input, t.Output).Check(v.Snippet) == event.QuoteVerified
	}
	switch {
	case v.Delta > 0 && quoted():
		f.Rule = ruleUpheld
	case v.Delta >= 0:
		return nil
	case f.Rule == ruleUpheld || m.rules.Describe(f.Rule, event.English) == "":
		// A rule's name is a fact: it outlives the text and reaches the agent. The model may not invent one.
		f.Rule = ruleOther
	}
	return []judge.Finding{f}
}
