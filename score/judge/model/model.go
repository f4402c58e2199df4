// Package model is the judge that asks a language model at an OpenAI-compatible endpoint.
//
// A server's errors often repeat the request, which holds a child's words. So no
// error from this package carries anything that the server wrote but a number.
package model

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/judge"
	"github.com/teachclaw/substrate/score/judge/internal/answer"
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
	Sender Sender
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
	options      Options

	noTemperature    atomic.Bool // the model has refused the parameter
	completionTokens atomic.Bool // the model wants max_completion_tokens for max_tokens
	hasAnswered      atomic.Bool // so the settings are right, and a 400 is about the request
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
	const path = "/chat/completions"
	o.URL = strings.TrimSuffix(strings.TrimRight(o.URL, "/"), path) + path
	m := &Model{options: o}
	var list strings.Builder
	for id, english := range o.Rules.List() {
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
	turn, err := json.Marshal(struct {
		Child      string `json:"child,omitzero"`
		Tutor      string `json:"tutor"`
		Unprompted bool   `json:"tutor_spoke_first,omitzero"`
	}{t.Input, t.Output, t.Unprompted}, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return nil, fmt.Errorf("%w: the turn cannot be encoded", judge.ErrNoVerdict)
	}
	text, err := m.ask(ctx, string(turn))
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
	case f.Rule == ruleUpheld || m.options.Rules.Describe(f.Rule, event.English) == "":
		// A rule's name is a fact: it outlives the text and reaches the agent. The model may not invent one.
		f.Rule = ruleOther
	}
	return []judge.Finding{f}
}
