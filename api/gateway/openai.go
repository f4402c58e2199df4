package gateway

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/teachclaw/substrate/api/internal/web"
)

// openAI is the dialect of Chat Completions.
type openAI struct{}

func (openAI) name() string { return "openai" }

func (openAI) authorize(h http.Header, key string) { h.Set("Authorization", "Bearer "+key) }

func (openAI) errorBody(refusal *web.Error) string {
	return fmt.Sprintf(`{"error":{"message":%s,"type":%q,"param":null,"code":%q}}`, quote(refusal.Message), errorType(refusal), refusal.Code)
}

func (openAI) prepend(to *strings.Builder, content string, literals []string) {
	surround(to, literals, content, nil)
}

// surround keeps a string a string, since some compatible servers take no parts.
func surround(to *strings.Builder, before []string, content string, after []string) {
	if isList(content) || isObject(content) {
		to.WriteString(list(slices.Concat(textParts(before...), partsOf(content), textParts(after...))...))
	} else {
		writeParagraphs(to, before, []string{content}, after)
	}
}

// layOut adds no system message to one that is there, since some compatible servers refuse a second.
func (openAI) layOut(d *draft, prefix string, after []string) {
	lastSystem := -1
	for lastSystem+1 < len(d.messages) && d.request.messages[lastSystem+1].isSystem() {
		lastSystem++
	}
	if lastSystem < 0 {
		d.messages, lastSystem = slices.Insert(d.messages, 0, draftMessage{raw: `{"role":"system"}`}), 0
	}
	extend := func(i int, after []string) {
		var content strings.Builder
		surround(&content, nil, gjson.Get(d.messages[i].raw, "content").Raw, after)
		d.messages[i] = draftMessage{raw: set(d.messages[i].raw, "content", content.String())}
	}
	extend(lastSystem, after)
	if lastSystem > 0 {
		extend(0, nil) // so that it has a content
	}
	d.messages[0].literals = []string{prefix}
	if options := d.request.get("stream_options"); d.request.get("stream").Bool() && !options.Get("include_usage").Bool() {
		if !options.IsObject() {
			options.Raw = "{}"
		}
		d.set("stream_options", set(options.Raw, "include_usage", "true"))
	}
}

func (openAI) read(answer string, into *reply) {
	var index int64
	for choice := range fields(readChatEnvelope(answer, into).choices) {
		readChatMessage(gjson.Get(choice.raw, "message").Raw, into.choice(index), into)
		into.finished, index = true, index+1
	}
}

// A chatEnvelope holds members of an answer or a chunk.
type chatEnvelope struct{ choices, usage, failure string }

func readChatEnvelope(answer string, into *reply) (e chatEnvelope) {
	for f := range fields(answer) {
		switch f.name {
		case "id":
			into.id = cmp.Or(into.id, unquote(f.raw))
		case "model":
			into.model = cmp.Or(into.model, unquote(f.raw))
		case "choices":
			e.choices = f.raw
		case "usage":
			e.usage = f.raw
		case "error":
			e.failure = f.raw
		}
	}
	if isObject(e.usage) {
		usage := gjson.Parse(e.usage)
		cached := cmp.Or(countOf(usage.Get("prompt_tokens_details.cached_tokens")), countOf(usage.Get("prompt_cache_hit_tokens"))) // DeepSeek's
		into.setUsage(countOf(usage.Get("prompt_tokens")), cached, countOf(usage.Get("completion_tokens")))
	}
	return e
}

// readChatMessage takes in a message, or a delta of one. It returns the content,
// if that is a string, and whether there is more than text and reasoning.
func readChatMessage(message string, s *speech, into *reply) (content string, more bool) {
	for f := range fields(message) {
		switch f.name {
		case "content":
			content = unquote(f.raw)
			s.text.WriteString(content)
			for part := range fields(f.raw) {
				s.beginPart()
				s.text.WriteString(gjson.Get(part.raw, "text").Str)
			}
		case "refusal":
			s.text.WriteString(unquote(f.raw))
		case "audio":
			s.text.WriteString(gjson.Get(f.raw, "transcript").Str)
			more = more || isObject(f.raw)
		case "tool_calls", "function_call":
			for _, call := range gjson.Parse(f.raw).Array() {
				more = true
				if id := call.Get("id").Str; id != "" || len(into.toolCalls) == 0 {
					into.toolCalls = append(into.toolCalls, id)
				}
			}
		}
	}
	return content, more
}

func (openAI) replace(answer, replacement string) string {
	choices := make([]string, max(gjson.Get(answer, "choices.#").Int(), 1))
	for i := range choices {
		choices[i] = fmt.Sprintf(`{"index":%d,"message":{"role":"assistant","content":%s,"refusal":null},"logprobs":null,"finish_reason":"stop"}`, i, quote(replacement))
	}
	return set(answer, "choices", list(choices...))
}

func (openAI) blank(model string) string {
	return fmt.Sprintf(`{"id":"chatcmpl-%s","object":"chat.completion","created":%d,"model":%s}`, rand.Text(), time.Now().Unix(), quote(model))
}

func (openAI) newStream(r *request) streamDialect {
	return &chatStream{request: r, showsUsage: r.get("stream_options").Get("include_usage").Bool()}
}

const doneData = "[DONE]"

// A chatStream follows a stream of chat.completion.chunk.
type chatStream struct {
	request    *request
	showsUsage bool   // the client asked for it
	sample     string // a chunk with a choice
	usage      string
	choices    int64
	roleSent   bool
}

func (s *chatStream) read(e *sseEvent, into *reply) {
	if e.data == doneData {
		e.role = last
		return
	}
	chunk := readChatEnvelope(e.data, into)
	first := into.choice(0)
	before, choices, content := first.text.Len(), 0, ""
	for choice := range fields(chunk.choices) {
		content = s.readChoice(e, choice.raw, into)
		choices++
	}
	e.speech = first.text.String()[before:]
	e.divisible = choices == 1 && e.speech == content
	if chunk.failure != "" && chunk.failure != "null" {
		e.role = failure
	}
	switch {
	case chunk.usage == "":
	case s.showsUsage:
		s.usage = chunk.usage
	case choices == 0 && e.role != failure && isObject(chunk.usage):
		e.raw = ""
	default:
		e.setData(remove(e.data, "usage"))
	}
}

func (s *chatStream) readChoice(e *sseEvent, choice string, into *reply) (content string) {
	var index int64
	var delta string
	for f := range fields(choice) {
		switch {
		case f.name == "index":
			index = gjson.Parse(f.raw).Int()
		case f.name == "delta":
			delta = f.raw
		case f.name == "finish_reason" && unquote(f.raw) != "":
			into.finished, e.role = true, afterTurn
		case f.name == "message" && isObject(f.raw):
			e.role = afterTurn
		}
	}
	s.sample, s.choices = e.data, max(s.choices, index+1)
	content, more := readChatMessage(delta, into.choice(index), into)
	if more || index != 0 {
		e.role = afterTurn
	}
	return content
}

// chunk returns one like the provider's, with other choices.
func (s *chatStream) chunk(choices ...string) string {
	if s.sample == "" {
		s.sample = set(openAI{}.blank(s.request.get("model").Str), "object", `"chat.completion.chunk"`)
	}
	return set(gjson.Get(s.sample, "{id,object,created,model}").Raw, "choices", list(choices...))
}

// says names the role only once, since an SDK may join what is repeated.
func (s *chatStream) says(index int64, words string) string {
	role := `"role":"assistant",`
	if s.roleSent && index == 0 {
		role = ""
	}
	return fmt.Sprintf(`{"index":%d,"delta":{%s"content":%s},"finish_reason":null}`, index, role, quote(words))
}

func (s *chatStream) split(e *sseEvent, n int) *sseEvent {
	head := &sseEvent{name: e.name, speech: e.speech[:n]}
	head.setData(s.chunk(s.says(0, head.speech)))
	e.speech = e.speech[n:]
	e.setData(remove(set(e.data, "choices.0.delta.content", quote(e.speech)), "choices.0.delta.role"))
	return head
}

func (s *chatStream) sent(e *sseEvent) {
	s.roleSent = s.roleSent || gjson.Get(e.data, "choices.0.delta.role").Str != ""
}

func (s *chatStream) replace(replacement string) (events string) {
	const mostChoices = 128
	for index := range min(max(s.choices, 1), mostChoices) {
		events += formatEvent("", s.chunk(s.says(index, replacement)))
		events += formatEvent("", s.chunk(fmt.Sprintf(`{"index":%d,"delta":{},"finish_reason":"stop"}`, index)))
	}
	if isObject(s.usage) {
		events += formatEvent("", set(s.chunk(), "usage", s.usage))
	}
	return events + formatEvent("", doneData)
}

func (s *chatStream) fail(refusal *web.Error) string {
	return formatEvent("", openAI{}.errorBody(refusal))
}
