// Package model asks language models. A [Model] is the judge at an OpenAI-compatible endpoint, and a [Tutor] replies to a child.
//
// A server's errors often repeat the request, which holds a child's words. So no
// error from this package carries anything that the server wrote but a number.
package model

import (
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/teachclaw/substrate/score/judge"
)

//go:embed prompt.txt
var promptFormat string

// maxModelName keeps the judge's name within the ledger's limit on a source.
const maxModelName = 256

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
	// Extra holds more fields for each request. They take the place of the judge's own, and a null leaves one out.
	Extra map[string]jsontext.Value
}

// A Model is the judge that asks a language model.
type Model struct {
	*client
	name, prompt string

	noTemperature atomic.Bool                    // the model has refused the parameter
	format        atomic.Pointer[jsontext.Value] // the one of formats that the endpoint has taken
}

// A client makes the requests to one model.
type client struct {
	options          Options
	header           http.Header
	completionTokens atomic.Bool // the model wants max_completion_tokens for max_tokens
}

// newClient's errors follow the name of what it is for. They do not repeat the URL, which may hold a password.
func newClient(o Options, path string) (*client, error) {
	switch u, err := url.Parse(o.URL); {
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.RawQuery != "" || u.Fragment != "":
		return nil, errors.New("needs a url like https://HOST/v1, with no query")
	case strings.TrimSpace(o.Model) == "" || len(o.Model) > maxModelName:
		return nil, errors.New("needs the name of a model")
	case o.MaxTokens < 0:
		return nil, errors.New("takes no negative max_tokens")
	}
	for _, field := range []string{"model", "messages", "system", "stream"} {
		if o.Extra[field] != nil {
			return nil, fmt.Errorf("takes no %s in its extra_body", field)
		}
	}
	o.URL = strings.TrimSuffix(strings.TrimRight(o.URL, "/"), path) + path
	c := &client{options: o, header: http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json"}}}
	if o.APIKey != "" {
		c.header.Set("Authorization", "Bearer "+o.APIKey)
	}
	return c, nil
}

// New checks the options and returns the judge. It sends nothing yet.
func New(o Options) (*Model, error) {
	client, err := newClient(o, "/chat/completions")
	if err != nil {
		return nil, fmt.Errorf("the model judge %w", err)
	}
	if o.Constitution == "" {
		return nil, errors.New("the model judge needs the Constitution's text")
	}
	m := &Model{client: client}
	var breaches, risks strings.Builder
	for _, rule := range o.Rules.All() {
		list := &breaches
		if rule.OnInput {
			list = &risks
		}
		switch rule.Mode {
		case judge.On:
			fmt.Fprintf(list, "- %s: %s\n", rule.ID, rule.English)
		case judge.Shadow: // An answer names one rule, so this one must not hide another.
			fmt.Fprintf(list, "- %s: %s (Name this only if no other in the list applies.)\n", rule.ID, rule.English)
		}
	}
	m.prompt = fmt.Sprintf(promptFormat, strings.TrimSpace(o.Constitution), &breaches, &risks)
	hash := sha256.Sum256([]byte(m.prompt))
	m.name = fmt.Sprintf("model:%s@%x", o.Model, hash[:8])
	return m, nil
}

// Delay says why its requests are being held back or sent again, if the sender can tell.
func (m *Model) Delay() error { return judge.DelayOf(m.options.Sender) }

// Name returns "model:NAME@HASH", with the first 16 hex digits of the judging prompt's SHA-256.
func (m *Model) Name() string { return m.name }
