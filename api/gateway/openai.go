package gateway

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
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

func (openAI) prepend(content gjson.Result, literals []string) string {
	return surround(literals, content, nil)
}

// surround keeps a string a string, since some compatible servers take no parts.
func surround(before []string, content gjson.Result, after []string) string {
	var own string
	switch {
	case content.IsArray():
		return list(slices.Concat(textParts(before...), partsOf(content), textParts(after...))...)
	case content.Type == gjson.String:
		own = content.Raw
	}
	literals := append(make([]string, 0, 4), before...) // on the stack, since every replayed message comes here
	return paragraphs(append(append(literals, own), after...)...)
}

// layOut adds no system message to one that is there, since some compatible servers refuse a second.
func (openAI) layOut(d *draft, prefix string, after []string) {
	lastSystem := -1
	for lastSystem+1 < len(d.messages) && d.request.messages[lastSystem+1].isSystem() {
		lastSystem++
	}
	wrap := func(i int, before, after []string) {
		d.messages[i] = set(d.messages[i], "content", surround(before, gjson.Get(d.messages[i], "content"), after))
	}
	switch lastSystem {
	case -1:
		d.messages = slices.Insert(d.messages, 0, `{"role":"system","content":`+paragraphs(append([]string{prefix}, after...)...)+`}`)
	case 0:
		wrap(0, []string{prefix}, after)
	default:
		wrap(0, []string{prefix}, nil)
		wrap(lastSystem, nil, after)
	}
	if options := d.request.get("stream_options"); d.request.get("stream").Bool() && !options.Get("include_usage").Bool() {
		if !options.IsObject() {
			options.Raw = "{}"
		}
		d.set("stream_options", set(options.Raw, "include_usage", "true"))
	}
}

func (openAI) read(answer gjson.Result, into *reply) {
	readChatEnvelope(answer, into)
	for i, choice := range answer.Get("choices").Array() {
		into.finished = true
		readChatMessage(choice.Get("message"), into.choice(int64(i)), into)
	}
}

func readChatEnvelope(answer gjson.Result, into *reply) {
	if into.model == "" {
		into.model = answer.Get("model").Str
	}
	if usage := answer.Get("usage"); usage.IsObject() {
		cached := cmp.Or(countOf(usage.Get("prompt_tokens_details.cached_tokens")), countOf(usage.Get("prompt_cache_hit_tokens"))) // DeepSeek's
		into.setUsage(countOf(usage.Get("prompt_tokens")), cached, countOf(usage.Get("completion_tokens")))
	}
}

// readChatMessage takes in a message, or a delta of one. It reports whether that holds more than text and reasoning.
func readChatMessage(message gjson.Result, s *speech, into *reply) (more bool) {
	for key, value := range message.ForEach {
		switch key.Str {
		case "content", "refusal":
			s.text.WriteString(value.Str)
			if value.IsArray() {
				for _, part := range value.Array() {
					s.beginPart()
					s.text.WriteString(part.Get("text").Str)
				}
			}
		case "audio":
			s.text.WriteString(value.Get("transcript").Str)
			more = more || value.IsObject()
		case "tool_calls", "function_call":
			for _, call := range value.Array() {
				more = true
				if id := call.Get("id").Str; id != "" || len(into.toolCalls) == 0 {
					into.toolCalls = append(into.toolCalls, id)
				}
			}
		}
	}
	return more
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
	chunk := gjson.Parse(e.data)
	readChatEnvelope(chunk, into)
	choices := chunk.Get("choices").Array()
	before := into.choice(0).text.Len()
	for _, choice := range choices {
		index, delta := choice.Get("index").Int(), choice.Get("delta")
		s.sample, s.choices = e.data, max(s.choices, index+1)
		more := readChatMessage(delta, into.choice(index), into)
		stops := choice.Get("finish_reason").Str != ""
		into.finished = into.finished || stops
		if more || stops || index != 0 || choice.Get("message").IsObject() {
			e.role = afterTurn
		}
		e.speech = into.choice(0).text.String()[before:]
		e.divisible = len(choices) == 1 && e.speech == delta.Get("content").Str
	}
	if chunk.Get("error").Type != gjson.Null {
		e.role = failure
	}
	switch usage := chunk.Get("usage"); {
	case !usage.Exists():
	case s.showsUsage:
		s.usage = usage.Raw
	case len(choices) == 0 && e.role != failure && usage.IsObject():
		e.raw = ""
	default:
		e.setData(remove(e.data, "usage"))
	}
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
	if gjson.Parse(s.usage).IsObject() {
		events += formatEvent("", set(s.chunk(), "usage", s.usage))
	}
	return events + formatEvent("", doneData)
}

func (s *chatStream) fail(refusal *web.Error) string {
	return formatEvent("", openAI{}.errorBody(refusal))
}
