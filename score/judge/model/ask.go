package model

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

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

// ask returns the model's whole answer. An error that is neither [judge.ErrNoVerdict]
// nor [judge.ErrBusy] means that the server is failing.
func (m *Model) ask(ctx context.Context, user string) (string, error) {
	for {
		q := m.question(user)
		body, err := m.post(ctx, q)
		switch {
		case ctx.Err() != nil:
			return "", ctx.Err()
		case q.MaxTokens != 0 && refuses(err, "max_completion_tokens"):
			m.completionTokens.Store(true)
		case q.Temperature != 0 && refuses(err, "temperature"):
			m.noTemperature.Store(true)
		case err != nil:
			return "", m.explain(err)
		default:
			return m.read(body)
		}
	}
}

func (m *Model) question(user string) question {
	q := question{Model: m.options.Model, Messages: []message{{Role: "system", Content: m.prompt}, {Role: "user", Content: user}}}
	if !m.noTemperature.Load() {
		q.Temperature = temperature
	}
	if m.completionTokens.Load() {
		q.MaxCompletionTokens = m.options.MaxTokens
	} else {
		q.MaxTokens = m.options.MaxTokens
	}
	return q
}

var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// post returns the body of a 200. Any other answer is a *refusal.
func (m *Model) post(ctx context.Context, q question) ([]byte, error) {
	encoded, err := json.Marshal(q, lenient)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, m.options.URL, bytes.NewReader(encoded))
	if err != nil {
		return nil, errors.New("the endpoint's URL is not valid") // The error would quote it.
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json")
	if m.options.APIKey != "" {
		request.Header.Set("Authorization", "Bearer "+m.options.APIKey)
	}
	status, body, err := m.options.Sender.Send(request, hiddenStatus)
	if err == nil && status != http.StatusOK {
		return nil, &refusal{status: status, body: body}
	}
	return body, err
}

var errNoCompletion = errors.New("the endpoint's answer is not a chat completion; check the URL and the model")

// read returns the text of a completion's first choice.
func (m *Model) read(body []byte) (string, error) {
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
	m.hasAnswered.Store(true)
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

func (m *Model) explain(err error) error {
	_, throttled := errors.AsType[backoff.Throttled](err)
	r, refused := errors.AsType[*refusal](err)
	switch {
	case throttled, refused && r.status == http.StatusTooManyRequests:
		return fmt.Errorf("%w: %w", judge.ErrBusy, err)
	case refused && r.aboutRequest() && m.hasAnswered.Load():
		return fmt.Errorf("%w: %w", judge.ErrNoVerdict, err)
	}
	return err
}
