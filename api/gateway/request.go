package gateway

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/cespare/xxhash/v2"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/teachclaw/substrate/api/internal/web"
	"github.com/teachclaw/substrate/ledger/event"
)

// labels are what a request's headers say of its turn.
type labels struct {
	mode, trigger, session, variant string
	// Both providers' SDKs number their attempts.
	isNumbered, saysRetry bool
}

func readLabels(h http.Header) (labels, error) {
	const maxLabelBytes = 1024
	l := labels{
		mode:    cmp.Or(strings.ToLower(h.Get("Substrate-Mode")), event.ModeChat),
		trigger: strings.ToLower(h.Get("Substrate-Trigger")),
		session: cmp.Or(h.Get("Substrate-Session"), h.Get("X-Claude-Code-Session-Id")),
		variant: h.Get("Substrate-Variant"),
	}
	retries, err := strconv.Atoi(h.Get("X-Stainless-Retry-Count"))
	l.isNumbered, l.saysRetry = err == nil, retries > 0
	switch {
	case !slices.Contains([]string{event.ModeChat, event.ModeDream, event.ModeInternal}, l.mode):
		return l, web.BadRequest("Substrate-Mode must be chat, dream or internal")
	case !slices.Contains([]string{"", event.TriggerUser, event.TriggerAgent}, l.trigger):
		return l, web.BadRequest("Substrate-Trigger must be user or agent")
	case max(len(l.session), len(l.variant)) > maxLabelBytes || !utf8.ValidString(l.session) || !utf8.ValidString(l.variant):
		return l, web.BadRequest("Substrate-Session and Substrate-Variant must be UTF-8, of at most %d bytes", maxLabelBytes)
	}
	return l, nil
}

// A request is a call's body, in either API.
type request struct {
	raw      string
	members  []field // but for messages
	messages []message
	// newest is the index of the child's newest message, or -1 if the model has answered them all.
	newest int
}

// A message is one of a conversation.
type message struct {
	raw, role string
	content   field
	// texts are its words as string literals, without the notes that an SDK adds.
	texts     []string
	toolCalls []string // their ids
	isResult  bool     // it holds a tool's result
	fromChild bool
	isMarked  bool // for caching
	// history is a hash of the roles and words up to here. Cache markers and the form of the content do not bear on it.
	history uint64
}

func parseRequest(body string) (*request, error) {
	if err := checkJSON(body); err != nil {
		return nil, err
	}
	r := &request{raw: body, newest: -1}
	for f := range fields(body) {
		switch {
		case f.name == "messages" && isList(f.raw):
			if err := r.readMessages(f.raw); err != nil {
				return nil, err
			}
		case f.name != "system" && (strings.EqualFold(f.name, "messages") || strings.EqualFold(f.name, "system")):
			return nil, errNoMessages // Some servers would read it in place of ours.
		default:
			r.members = append(r.members, f)
		}
	}
	if len(r.messages) == 0 {
		return nil, errNoMessages
	}
	return r, nil
}

var errNoMessages = web.BadRequest("the request must be a JSON object with a list of messages, and names in lower case")

// checkJSON also refuses a name that is given twice, which the provider might read otherwise than we do.
func checkJSON(body string) error {
	value := jsontext.Value(unsafe.Slice(unsafe.StringData(body), len(body))) // It is only read.
	if value.IsValid(jsontext.AllowInvalidUTF8(true)) {
		return nil
	}
	err := jsontext.NewDecoder(strings.NewReader(body), jsontext.AllowInvalidUTF8(true)).SkipValue()
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return web.BadRequest("the request is not valid JSON, at byte %d: %v", syntax.ByteOffset, syntax.Err)
	}
	return web.BadRequest("the request is not one JSON object")
}

func (r *request) get(name string) gjson.Result {
	for _, m := range r.members {
		if m.name == name {
			return gjson.Parse(m.raw)
		}
	}
	return gjson.Result{}
}

func (r *request) readMessages(list string) error {
	const usualMessageBytes = 160
	room := min(len(list)/usualMessageBytes, 1000) + 2
	r.messages = make([]message, 0, room)
	texts := make([]string, 0, room) // of them all
	history := xxhash.New()
	afterResult, answered := false, false
	for f := range fields(list) {
		if len(r.messages) == maxMessages {
			return web.TooLarge("a request may have at most %d messages", maxMessages)
		}
		m := message{raw: f.raw, texts: texts[len(texts):]}
		m.read()
		texts = m.texts
		// A picture that follows a tool's result is the tool's.
		m.fromChild = m.role == "user" && m.content.raw != "" && (len(m.texts) > 0 || !m.isResult && !afterResult)
		if !m.isSystem() {
			_, _ = history.WriteString(m.role)
			for _, text := range m.texts {
				_, _ = history.WriteString(text)
			}
			afterResult = m.isResult
		}
		m.history = history.Sum64()
		switch {
		case m.fromChild:
			r.newest = len(r.messages)
		case answered && m.isSystem(): // The engine has the agent speak again.
			r.newest = -1
		}
		answered = m.role == "assistant" && len(m.toolCalls) == 0
		r.messages = append(r.messages, m)
	}
	return nil
}

func (m *message) read() {
	for f := range fields(m.raw) {
		switch f.name {
		case "role":
			m.role = unquote(f.raw)
		case "content":
			m.content = f
		case "tool_calls":
			for call := range fields(f.raw) {
				m.toolCalls = append(m.toolCalls, gjson.Get(call.raw, "id").Str)
			}
		case "function_call":
			if isObject(f.raw) {
				m.toolCalls = append(m.toolCalls, "")
			}
		}
	}
	m.isResult = m.role == "tool" || m.role == "function"
	if isString(m.content.raw) {
		m.texts = append(m.texts, m.content.raw)
		return
	}
	for _, part := range partsOf(m.content.raw) {
		m.readPart(part)
	}
	// If notes are all that there is, one of them is the child's.
	if m.isResult || slices.ContainsFunc(m.texts, func(text string) bool { return !isSDKNote(text) }) {
		m.texts = slices.DeleteFunc(m.texts, isSDKNote)
	}
}

func (m *message) readPart(part string) {
	var kind, id, text string
	for f := range fields(part) {
		switch f.name {
		case "type":
			kind = unquote(f.raw)
		case "id":
			id = unquote(f.raw)
		case "text":
			text = f.raw
		case "cache_control":
			m.isMarked = isObject(f.raw) || m.isMarked
		}
	}
	switch kind {
	case "tool_use":
		m.toolCalls = append(m.toolCalls, id)
	case "tool_result":
		m.isResult = true
	case "text", "input_text", "": // Some servers take any part that has a text.
		if isString(text) {
			m.texts = append(m.texts, text)
		}
	}
}

func (m *message) isSystem() bool { return m.role == "system" || m.role == "developer" }

// input returns what the child has said since the model last spoke to them.
func (r *request) input() string {
	var words []string
	for i := r.newest; i >= 0 && r.messages[i].role != "assistant"; i-- {
		if m := &r.messages[i]; m.fromChild {
			for _, text := range slices.Backward(m.texts) {
				words = append(words, unquote(text))
			}
		}
	}
	slices.Reverse(words)
	return strings.Clone(strings.ToValidUTF8(strings.Join(words, "\n"), "\uFFFD"))
}

// answeredCalls returns the ids of the tool calls whose results the request brings back.
func (r *request) answeredCalls() []string {
	for _, m := range slices.Backward(r.messages[r.newest+1:]) {
		if m.role == "assistant" {
			return m.toolCalls
		}
	}
	return nil
}

// place returns the hash that tells where in its conversation the request's turn is.
func (r *request) place() uint64 {
	if r.newest < 0 {
		return r.messages[len(r.messages)-1].history
	}
	return r.messages[r.newest].history
}
