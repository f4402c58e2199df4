package gateway

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/teachclaw/substrate/api/internal/web"
)

// anthropic is the dialect of Messages.
type anthropic struct{}

func (anthropic) name() string { return "anthropic" }

func (anthropic) authorize(h http.Header, key string) { h.Set("X-Api-Key", key) }

func (anthropic) errorBody(refusal *web.Error) string {
	return fmt.Sprintf(`{"type":"error","error":{"type":%q,"message":%s}}`, errorType(refusal), quote(refusal.Message))
}

// errorType gives Anthropic's names, which serve for OpenAI too, whose SDK goes by the status.
func errorType(refusal *web.Error) string {
	switch status := refusal.Status; {
	case status == http.StatusUnauthorized:
		return "authentication_error"
	case status == http.StatusForbidden:
		return "permission_error"
	case status == http.StatusNotFound:
		return "not_found_error"
	case status == http.StatusRequestEntityTooLarge:
		return "request_too_large"
	case status == http.StatusTooManyRequests:
		return "rate_limit_error"
	case status >= http.StatusInternalServerError:
		return "api_error"
	}
	return "invalid_request_error"
}

// prepend leaves tools' results in front, where the API wants them.
func (anthropic) prepend(to *strings.Builder, content string, literals []string) {
	separator := "["
	add := func(before, value, after string) {
		if value != `""` { // The API refuses an empty text.
			for _, piece := range [...]string{separator, before, value, after} {
				to.WriteString(piece)
			}
			separator = ","
		}
	}
	addTexts := func(texts ...string) {
		for _, text := range texts {
			add(`{"type":"text","text":`, text, "}")
		}
	}
	if isString(content) {
		addTexts(literals...)
		addTexts(content)
	} else {
		for _, part := range partsOf(content) {
			if literals != nil && gjson.Get(part, "type").Str != "tool_result" {
				addTexts(literals...)
				literals = nil
			}
			add("", part, "")
		}
		addTexts(literals...)
	}
	to.WriteString("]")
}

// attribution is how the Claude Agent SDK's first block begins. The provider drops it only from that place.
const attribution = "x-anthropic-billing-header:"

func (anthropic) layOut(d *draft, prefix string, after []string) {
	own, at := partsOf(d.request.get("system").Raw), 0
	if len(own) > 0 {
		if text := gjson.Get(own[0], "text").Str; strings.HasPrefix(text, attribution) && !strings.Contains(text, "\n") {
			at = 1
		}
	}
	system := slices.Concat(own[:at], textParts(prefix), own[at:], textParts(after...))

	free := freeMarkers(d.request.raw)
	mark := func(part string) string {
		if free <= 0 || gjson.Get(part, "cache_control").Exists() {
			return part
		}
		free--
		return set(part, "cache_control", `{"type":"ephemeral"}`)
	}
	// The longest stretch comes first: the conversation, the whole system text, the prefix.
	last := len(d.messages) - 1
	newest := d.message(last)
	content := gjson.Get(newest, "content").Raw
	if parts := partsOf(content); len(parts) > 0 && isList(content) && d.request.messages[last].role == "user" && !d.request.get("cache_control").Exists() {
		parts[len(parts)-1] = mark(parts[len(parts)-1])
		d.messages[last] = draftMessage{raw: set(newest, "content", list(parts...))}
	}
	system[len(system)-1] = mark(system[len(system)-1])
	system[at] = mark(system[at])
	d.set("system", list(system...))
}

// freeMarkers returns how many cache markers the client's own leave room for.
// Beside one that lasts an hour there is none, since no shorter one may come before it.
func freeMarkers(body string) int {
	const name, limit = `"cache_control"`, 4
	free := limit
	for {
		_, rest, found := strings.Cut(body, name)
		if !found {
			return free
		}
		body = rest
		if !strings.HasPrefix(strings.TrimSpace(rest), ":") { // It is someone's words.
			continue
		}
		marker, _, _ := strings.Cut(rest, "}")
		if free == 0 || strings.Contains(marker, `"1h"`) {
			return 0
		}
		free--
	}
}

func (anthropic) read(text string, into *reply) {
	answer := gjson.Parse(text)
	into.id, into.model = answer.Get("id").Str, answer.Get("model").Str
	new(messageUsage).update(answer.Get("usage"), into)
	content := answer.Get("content")
	into.finished = content.IsArray()
	for _, block := range content.Array() {
		readBlock(block, into)
	}
}

func readBlock(block gjson.Result, into *reply) {
	switch block.Get("type").Str {
	case "text":
		into.choice(0).beginPart()
		into.choice(0).text.WriteString(block.Get("text").Str)
	case "tool_use":
		into.toolCalls = append(into.toolCalls, block.Get("id").Str)
	}
}

// A messageUsage holds the latest of each count. Its input leaves out what was read from the cache or written to it.
type messageUsage struct{ input, written, cached, output *int64 }

func (u *messageUsage) update(usage gjson.Result, into *reply) {
	u.input = cmp.Or(countOf(usage.Get("input_tokens")), u.input)
	u.written = cmp.Or(countOf(usage.Get("cache_creation_input_tokens")), u.written)
	u.cached = cmp.Or(countOf(usage.Get("cache_read_input_tokens")), u.cached)
	u.output = cmp.Or(countOf(usage.Get("output_tokens")), u.output)
	var input *int64
	if none := new(int64); u.input != nil {
		input = new(*u.input + *cmp.Or(u.written, none) + *cmp.Or(u.cached, none))
	}
	into.setUsage(input, u.cached, u.output)
}

func (anthropic) replace(answer, replacement string) string {
	answer = set(answer, "content", list(textParts(quote(replacement))...))
	return set(set(answer, "stop_reason", `"end_turn"`), "stop_sequence", "null")
}

func (anthropic) blank(model string) string {
	return fmt.Sprintf(`{"id":"msg_%s","type":"message","role":"assistant","model":%s,"content":[],`+
		`"stop_reason":null,"stop_sequence":null,"usage":{"input_tokens":0,"output_tokens":0}}`, rand.Text(), quote(model))
}

func (anthropic) newStream(r *request) streamDialect {
	return &messageStream{opening: anthropic{}.blank(r.get("model").Str), closingUsage: `{"output_tokens":0}`}
}

// A messageStream follows the events of one message.
type messageStream struct {
	usage        messageUsage
	opening      string // the message with which the stream starts
	closingUsage string

	// How far the client has got.
	opened    bool
	blocks    int64
	openBlock string // its type
}

func (s *messageStream) read(e *sseEvent, into *reply) {
	data := gjson.Parse(e.data)
	before := into.choice(0).text.Len()
	switch data.Get("type").Str {
	case "ping":
		e.role = atOnce
	case "message_start":
		s.opening = data.Get("message").Raw
		into.id, into.model = data.Get("message.id").Str, data.Get("message.model").Str
		s.usage.update(data.Get("message.usage"), into)
		for _, block := range data.Get("message.content").Array() {
			readBlock(block, into)
		}
	case "content_block_start":
		readBlock(data.Get("content_block"), into)
		if len(into.toolCalls) > 0 { // The client must not run the tool of a reply that is refused.
			e.role = afterTurn
		}
	case "content_block_delta":
		into.choice(0).text.WriteString(data.Get("delta.text").Str)
		e.divisible = true
	case "message_delta":
		s.usage.update(data.Get("usage"), into)
		s.closingUsage = cmp.Or(data.Get("usage").Raw, s.closingUsage)
		into.finished, e.role = data.Get("delta.stop_reason").Str != "", afterTurn
	case "message_stop":
		e.role = last
	case "error":
		e.role = failure
	}
	e.speech = into.choice(0).text.String()[before:]
}

func (s *messageStream) split(e *sseEvent, n int) *sseEvent {
	head := &sseEvent{name: e.name, speech: e.speech[:n]}
	head.setData(set(e.data, "delta.text", quote(head.speech)))
	e.speech = e.speech[n:]
	e.setData(set(e.data, "delta.text", quote(e.speech)))
	return head
}

func (s *messageStream) sent(e *sseEvent) {
	switch gjson.Get(e.data, "type").Str {
	case "message_start":
		s.opened = true
	case "content_block_start":
		s.blocks, s.openBlock = gjson.Get(e.data, "index").Int()+1, gjson.Get(e.data, "content_block.type").Str
	case "content_block_stop":
		s.openBlock = ""
	}
}

func (s *messageStream) replace(replacement string) string {
	var events strings.Builder
	add := func(name, members string, args ...any) {
		events.WriteString(formatEvent(name, `{"type":"`+name+`"`+fmt.Sprintf(members, args...)+"}"))
	}
	if !s.opened {
		add("message_start", `,"message":%s`, set(s.opening, "content", "[]"))
	}
	index := s.blocks - 1
	if s.openBlock != "text" {
		if s.openBlock != "" {
			add("content_block_stop", `,"index":%d`, index)
		}
		index++
		add("content_block_start", `,"index":%d,"content_block":{"type":"text","text":""}`, index)
	}
	add("content_block_delta", `,"index":%d,"delta":{"type":"text_delta","text":%s}`, index, quote(replacement))
	add("content_block_stop", `,"index":%d`, index)
	add("message_delta", `,"delta":{"stop_reason":"end_turn","stop_sequence":null},"usage":%s`, s.closingUsage)
	add("message_stop", "")
	return events.String()
}

func (s *messageStream) fail(refusal *web.Error) string {
	return formatEvent("error", anthropic{}.errorBody(refusal))
}
