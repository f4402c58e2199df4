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
	"github.com/tidwall/gjson"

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
	Model               string          `json:"model"`
	System              []systemBlock   `json:"system,omitempty"` // in Anthropic's format only
	Messages            []judge.Message `json:"messages"`
	Temperature         float64         `json:"temperature,omitzero"`
	MaxTokens           int             `json:"max_tokens,omitzero"`
	MaxCompletionTokens int             `json:"max_completion_tokens,omitzero"`
	Format              jsontext.Value  `json:"response_format,omitzero"`
}

// ask returns the model's whole answer. Until the endpoint has answered once, it tries one format after another.
func (m *Model) ask(ctx context.Context, system, user string, tokens *judge.Tokens) (string, error) {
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
			tokens.Add(tokensOf(body))
			return read(body)
		case !refused:
			return "", explain(err)
		case m.renamesLimit(q, r):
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
	q := m.questionOf([]judge.Message{{Role: "system", Content: system}, {Role: "user", Content: user}})
	q.Format = format
	if !m.noTemperature.Load() {
		q.Temperature = temperature
	}
	return q
}

func (c *client) questionOf(messages []judge.Message) question {
	if c.completionTokens.Load() {
		return question{Model: c.options.Model, Messages: messages, MaxCompletionTokens: c.options.MaxTokens}
	}
	return question{Model: c.options.Model, Messages: messages, MaxTokens: c.options.MaxTokens}
}

// renamesLimit reports whether q was refused for its max_tokens. Later questions then use the other name.
func (c *client) renamesLimit(q question, r *refusal) bool {
	renames := q.MaxTokens != 0 && r.aboutRequest() && r.mentions("max_completion_tokens")
	if renames {
		c.completionTokens.Store(true)
	}
	return renames
}

// encode returns a request's body: the question, with the extra fields over it.
func (c *client) encode(q question) ([]byte, error) {
	encoded, err := json.Marshal(q, lenient)
	if err != nil || len(c.options.Extra) == 0 {
		return encoded, err
	}
	var fields map[string]jsontext.Value
	if err := json.Unmarshal(encoded, &fields); err != nil {
		return nil, err
	}
	maps.Copy(fields, c.options.Extra)
	maps.DeleteFunc(fields, func(_ string, value jsontext.Value) bool { return value.Kind() == 'n' })
	return json.Marshal(fields, json.Deterministic(true))
}

var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// post returns the body of a 200. Any other answer is a *refusal.
func (c *client) post(ctx context.Context, q question) ([]byte, error) {
	encoded, err := c.encode(q)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.options.URL, bytes.NewReader(encoded))
	if err != nil {
		return nil, errors.New("the endpoint's URL is not valid") // The error would quote it.
	}
	request.Header = c.header.Clone()
	status, body, err := c.options.Sender.Send(request, hiddenStatus)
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
	return finished(completion.Choices[0].FinishReason, completion.Choices[0].Message.Content)
}

// finished returns a message's text, unless it stopped for a reason that leaves it unfinished.
func finished(reason string, content jsontext.Value) (string, error) {
	switch reason {
	case "length", "max_tokens":
		// What came before the cut may hold a draft or a quotation, but not the verdict.
		return "", fmt.Errorf("%w: it was cut off at the token limit; raise max_tokens", judge.ErrNoVerdict)
	case "content_filter", "sensitive", "refusal":
		return "", errFiltered
	}
	return textOf(content)
}

// tokensOf reads an answer's usage, in either format. Only Anthropic's leaves cached tokens out of the input.
func tokensOf(body []byte) judge.Tokens {
	usage := gjson.GetBytes(body, "usage")
	count := func(path string) int64 { return max(0, usage.Get(path).Int()) }
	switch {
	case usage.Get("prompt_tokens").Exists():
		return judge.Tokens{Calls: 1, Input: count("prompt_tokens"), Cached: count("prompt_tokens_details.cached_tokens"), Output: count("completion_tokens")}
	case usage.Get("input_tokens").Exists():
		cached := count("cache_read_input_tokens")
		return judge.Tokens{Calls: 1, Input: count("input_tokens") + count("cache_creation_input_tokens") + cached, Cached: cached, Output: count("output_tokens")}
	}
	return judge.Tokens{}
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
