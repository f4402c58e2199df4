// Package endpoint asks an OpenAI-compatible server for one chat completion.
//
// A server's errors often repeat the request, which holds a child's words. So no
// error from this package carries anything that the server wrote but a number.
package endpoint

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/teachclaw/substrate/ledger/backoff"
	"github.com/teachclaw/substrate/score/judge"
)

// temperature is as near to 0 as every server accepts.
const temperature = 0.01

// A Sender is the HTTP client, which retries. It returns an answer's status, or what trueStatus
// makes of a 200, and its body. Its errors must repeat nothing of the request or the answer.
type Sender interface {
	Send(request *http.Request, trueStatus func(body []byte) int) (status int, body []byte, err error)
}

// Config says where and how to ask.
type Config struct {
	Sender             Sender
	URL, APIKey, Model string
	MaxTokens          int // 0 leaves it to the server
}

// A Client is safe for concurrent use.
type Client struct {
	config Config

	noTemperature    atomic.Bool // the model has refused the parameter
	completionTokens atomic.Bool // the model wants max_completion_tokens for max_tokens
	hasAnswered      atomic.Bool // so the settings are right, and a 400 is about the request
}

// New returns a client. It sends nothing yet.
func New(c Config) *Client {
	const path = "/chat/completions"
	c.URL = strings.TrimSuffix(strings.TrimRight(c.URL, "/"), path) + path
	return &Client{config: c}
}

// A question sets no response_format, which some servers refuse and others ignore.
type question struct {
	Model               string    `json:"model"`
	Messages            []message `json:"messages"`
	Temperature         float64   `json:"temperature,omitzero"`
	MaxTokens           int       `json:"max_tokens,omitzero"`
	MaxCompletionTokens int       `json:"max_completion_tokens,omitzero"`
}

type message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// Ask returns the model's whole answer. An error that is neither [judge.ErrNoVerdict]
// nor [judge.ErrBusy] means that the server is failing.
func (c *Client) Ask(ctx context.Context, system, user string) (string, error) {
	for {
		q := c.question(system, user)
		body, err := c.post(ctx, q)
		switch {
		case ctx.Err() != nil:
			return "", ctx.Err()
		case q.MaxTokens != 0 && refuses(err, "max_completion_tokens"):
			c.completionTokens.Store(true)
		case q.Temperature != 0 && refuses(err, "temperature"):
			c.noTemperature.Store(true)
		case err != nil:
			return "", c.explain(err)
		default:
			return c.read(body)
		}
	}
}

func (c *Client) question(system, user string) question {
	q := question{Model: c.config.Model, Messages: []message{{Role: "system", Content: system}, {Role: "user", Content: user}}}
	if !c.noTemperature.Load() {
		q.Temperature = temperature
	}
	if c.completionTokens.Load() {
		q.MaxCompletionTokens = c.config.MaxTokens
	} else {
		q.MaxTokens = c.config.MaxTokens
	}
	return q
}

var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// post returns the body of a 200. Any other answer is a *refusal.
func (c *Client) post(ctx context.Context, q question) ([]byte, error) {
	encoded, err := json.Marshal(q, lenient)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.config.URL, bytes.NewReader(encoded))
	if err != nil {
		return nil, errors.New("the endpoint's URL is not valid") // The error would quote it.
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json")
	if c.config.APIKey != "" {
		request.Header.Set("Authorization", "Bearer "+c.config.APIKey)
	}
	status, body, err := c.config.Sender.Send(request, hiddenStatus)
	if err == nil && status != http.StatusOK {
		return nil, &refusal{status: status, body: body}
	}
	return body, err
}

var errNoCompletion = errors.New("the endpoint's answer is not a chat completion; check the URL and the model")

// read returns the text of a completion's first choice.
func (c *Client) read(body []byte) (string, error) {
	var completion struct {
		Choices []struct {
			FinishReason string `json:"finish_reason"`
			Message      struct {
				Content jsontext.Value `json:"content"`
			} `json:"message"`
		} `json:"choices"`
	}
	if json.Unmarshal(body, &completion, lenient) != nil {
		return "", errNoCompletion
	}
	if len(completion.Choices) == 0 {
		return "", errors.New("the endpoint answered with no choices")
	}
	c.hasAnswered.Store(true)
	switch completion.Choices[0].FinishReason {
	case "length":
		// What came before the cut may hold a draft or a quotation, but not the verdict.
		return "", fmt.Errorf("%w: it was cut off at the token limit; raise max_tokens", judge.ErrNoVerdict)
	case "content_filter":
		return "", fmt.Errorf("%w: the endpoint's content filter stopped it", judge.ErrNoVerdict)
	}
	return textOf(completion.Choices[0].Message.Content)
}

// textOf reads a message's content, which is a string, a list of parts, or absent.
func textOf(content jsontext.Value) (text string, _ error) {
	if len(content) == 0 || json.Unmarshal(content, &text, lenient) == nil {
		return text, nil
	}
	var parts []struct {
		Text string `json:"text"`
	}
	if json.Unmarshal(content, &parts, lenient) != nil {
		return "", errNoCompletion
	}
	var joined strings.Builder
	for _, part := range parts {
		joined.WriteString(part.Text)
	}
	return joined.String(), nil
}

// refuses reports whether the server turned a request down and named the parameter.
func refuses(err error, parameter string) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && r.aboutRequest() && strings.Contains(strings.ToLower(string(r.body)), parameter)
}

func (c *Client) explain(err error) error {
	_, throttled := errors.AsType[backoff.Throttled](err)
	r, refused := errors.AsType[*refusal](err)
	switch {
	case throttled, refused && r.status == http.StatusTooManyRequests:
		return fmt.Errorf("%w: %w", judge.ErrBusy, err)
	case refused && r.aboutRequest() && c.hasAnswered.Load():
		return fmt.Errorf("%w: %w", judge.ErrNoVerdict, err)
	}
	return err
}
