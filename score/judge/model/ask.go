package model

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/teachclaw/substrate/score/judge"
)

// temperature is as near to 0 as every server accepts.
const temperature = 0.01

// A Sender is the HTTP client, which retries. It returns an answer's status, or what trueStatus
// makes of a 200, and its body. Its errors must repeat nothing of the request or the answer.
type Sender interface {
	Send(request *http.Request, trueStatus func(body []byte) int) (status int, body []byte, err error)
}

//go:embed schema.json
var schemaFormat []byte

// formats are the values of response_format, best first. Servers refuse some and ignore others, so answers are checked all the same.
var formats = []jsontext.Value{schemaFormat, []byte(`{"type":"json_object"}`), nil}

type question struct {
	Model               string         `json:"model"`
	Messages            []message      `json:"messages"`
	Temperature         float64        `json:"temperature,omitzero"`
	MaxTokens           int            `json:"max_tokens,omitzero"`
	MaxCompletionTokens int            `json:"max_completion_tokens,omitzero"`
	Format              jsontext.Value `json:"response_format,omitzero"`
}

type message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// ask returns the model's whole answer. Until the endpoint has answered once, it tries one format after another.
func (m *Model) ask(ctx context.Context, system, user string) (string, error) {
	untried := formats
	if taken := m.format.Load(); taken != nil {
		untried = []jsontext.Value{*taken}
	} else if m.options.Extra["response_format"] != nil {
		untried = formats[:1]
	}
	for {
		q := m.question(system, user, untried[0])
		body, err := m.post(ctx, q)
		r, refused := errors.AsType[*refusal](err)
		switch {
		case ctx.Err() != nil:
			return "", ctx.Err()
		case err == nil:
			m.format.Store(&untried[0])
			return read(body)
		case !refused:
			return "", explain(err)
		case q.MaxTokens != 0 && r.aboutRequest() && r.mentions("max_completion_tokens"):
			m.completionTokens.Store(true)
		case q.Temperature != 0 && r.aboutRequest() && r.mentions("temperature"):
			m.noTemperature.Store(true)
		case len(untried) > 1 && r.mayBeAboutFormat():
			untried = untried[1:]
		default:
			return "", explain(err)
		}
	}
}

func (m *Model) question(system, user string, format jsontext.Value) question {
	q := question{Model: m.options.Model, Messages: []message{{Role: "system", Content: system}, {Role: "user", Content: user}}, Format: format}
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

// encode returns a request's body: the question, with the extra fields over it.
func (m *Model) encode(q question) ([]byte, error) {
	encoded, err := json.Marshal(q, lenient)
	if err != nil || len(m.options.Extra) == 0 {
		return encoded, err
	}
	var fields map[string]jsontext.Value
	if err := json.Unmarshal(encoded, &fields); err != nil {
		return nil, err
	}
	maps.Copy(fields, m.options.Extra)
	maps.DeleteFunc(fields, func(_ string, value jsontext.Value) bool { return value.Kind() == 'n' })
	return json.Marshal(fields, json.Deterministic(true))
}

var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// post returns the body of a 200. Any other answer is a *refusal.
func (m *Model) post(ctx context.Context, q question) ([]byte, error) {
	encoded, err := m.encode(q)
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
func read(body []byte) (string, error) {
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
	switch completion.Choices[0].FinishReason {
	case "length":
		// What came before the cut may hold a draft or a quotation, but not the verdict.
		return "", fmt.Errorf("%w: it was cut off at the token limit; raise max_tokens", judge.ErrNoVerdict)
	case "content_filter", "sensitive":
		return "", errFiltered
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
