package model

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/teachclaw/substrate/score/judge"
)

// A Tutor is a model that replies to a child, at its endpoint's own temperature. It is safe for concurrent use.
type Tutor struct {
	*client
	anthropic bool
}

// NewTutor returns the model at an OpenAI-compatible endpoint. It needs no Constitution and no Rules.
func NewTutor(o Options) (*Tutor, error) {
	c, err := newClient(o, "/chat/completions")
	return &Tutor{client: c}, err
}

// NewAnthropicTutor is [NewTutor] for an endpoint with Anthropic's Messages API. Its URL may end in /v1 or not.
func NewAnthropicTutor(o Options) (*Tutor, error) {
	const defaultMaxTokens = 4096 // The API requires a limit.
	o.MaxTokens = cmp.Or(o.MaxTokens, defaultMaxTokens)
	o.URL = strings.TrimSuffix(strings.TrimRight(o.URL, "/"), "/v1")
	c, err := newClient(o, "/v1/messages")
	if err != nil {
		return nil, err
	}
	c.header.Del("Authorization")
	c.header.Set("Anthropic-Version", "2023-06-01")
	if o.APIKey != "" {
		c.header.Set("X-Api-Key", o.APIKey)
	}
	return &Tutor{client: c, anthropic: true}, nil
}

type systemBlock struct {
	Type  string         `json:"type"`
	Text  string         `json:"text"`
	Cache jsontext.Value `json:"cache_control"`
}

// Reply returns what the model says next, without its thinking. The tokens count even if that fails.
// A reply that is empty or cut off is an error.
func (t *Tutor) Reply(ctx context.Context, system string, messages []judge.Message) (text string, tokens judge.Tokens, err error) {
	body, err := t.send(ctx, system, messages)
	switch {
	case err != nil:
		err = explain(err)
	case !t.anthropic:
		text, err = read(body)
	case gjson.GetBytes(body, "content").IsArray():
		text, err = finished(gjson.GetBytes(body, "stop_reason").Str, []byte(gjson.GetBytes(body, "content").Raw))
	default:
		err = errNoCompletion
	}
	if errors.Is(err, judge.ErrNoVerdict) { // No verdict was asked for.
		err = errors.New(strings.TrimPrefix(err.Error(), judge.ErrNoVerdict.Error()+": "))
	}
	text = t.spoken(text)
	if text == "" && err == nil {
		err = errors.New("the model's reply is empty")
	}
	return text, tokensOf(body), err
}

func (t *Tutor) send(ctx context.Context, system string, messages []judge.Message) ([]byte, error) {
	q := t.questionOf(messages)
	if t.anthropic {
		q.System = []systemBlock{{Type: "text", Text: system, Cache: []byte(`{"type":"ephemeral"}`)}}
	} else {
		q.Messages = append([]judge.Message{{Role: "system", Content: system}}, messages...)
	}
	body, err := t.post(ctx, q)
	if r, refused := errors.AsType[*refusal](err); refused && t.renamesLimit(q, r) {
		return t.send(ctx, system, messages)
	}
	return body, err
}

// spoken returns the part of an answer that a child would see. It never holds the key, whatever the endpoint echoes.
func (t *Tutor) spoken(text string) string {
	const shortestKey = 8 // Local servers take a placeholder such as "none".
	if _, after, thought := strings.Cut(text, "</think>"); thought || strings.HasPrefix(strings.TrimSpace(text), "<think>") {
		text = after
	}
	if key := t.options.APIKey; len(key) >= shortestKey {
		text = strings.ReplaceAll(text, key, "[redacted]")
	}
	return strings.ToValidUTF8(strings.TrimSpace(text), "\uFFFD")
}
