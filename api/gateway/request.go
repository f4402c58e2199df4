package gateway

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/cespare/xxhash/v2"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/teachclaw/substrate/api/internal/web"
	"github.com/teachclaw/substrate/ledger/event"
)

// modeInternal marks a call that no child sees, and that is no turn.
const modeInternal = "internal"

// labels are what a request's headers say of its turn.
type labels struct{ mode, trigger, session, variant string }

func readLabels(h http.Header) (labels, error) {
	const maxLabelBytes = 1024
	l := labels{
		mode:    cmp.Or(strings.ToLower(h.Get("Substrate-Mode")), event.ModeChat),
		trigger: strings.ToLower(h.Get("Substrate-Trigger")),
		session: cmp.Or(h.Get("Substrate-Session"), h.Get("X-Claude-Code-Session-Id")),
		variant: h.Get("Substrate-Variant"),
	}
	switch {
	case !slices.Contains([]string{event.ModeChat, event.ModeDream, modeInternal}, l.mode):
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
	members  []member // but for messages
	messages []message
	// newest is the index of the child's newest message, or -1 if the model has answered them all.
	newest int
}

type member struct {
	name  string
	value gjson.Result
}

// A message is one of a conversation.
type message struct {
	raw     string
	role    string
	content gjson.Result // its Index is within raw
	// texts are its words, without the notes that an SDK adds.
	texts     []gjson.Result
	toolCalls []string // their ids
	isResult  bool     // it holds a tool's result
	fromChild bool
	// history is a hash of the roles and words up to here. Cache markers and the form of the content do not bear on it.
	history uint64
}

func parseRequest(body string) (*request, error) {
	if err := checkJSON(body); err != nil {
		return nil, err
	}
	r := &request{raw: body, newest: -1}
	for key, value := range gjson.Parse(body).ForEach {
		switch name := key.Str; {
		case name == "messages" && value.IsArray():
			r.readMessages(value)
		case name != "system" && (strings.EqualFold(name, "messages") || strings.EqualFold(name, "system")):
			return nil, errNoMessages // Some servers would read it in place of ours.
		default:
			r.members = append(r.members, member{name: name, value: value})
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
			return m.value
		}
	}
	return gjson.Result{}
}

func (r *request) readMessages(list gjson.Result) {
	history := xxhash.New()
	afterResult, answered := false, false
	for _, value := range list.ForEach {
		m := readMessage(value.Raw)
		// A picture that follows a tool's result is the tool's.
		m.fromChild = m.role == "user" && m.content.Exists() && (len(m.texts) > 0 || !m.isResult && !afterResult)
		if !m.isSystem() {
			_, _ = history.WriteString(m.role)
			for _, text := range m.texts {
				_, _ = history.WriteString(text.Raw)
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
}

func readMessage(raw string) message {
	m := message{raw: raw}
	for key, value := range gjson.Parse(raw).ForEach {
		switch key.Str {
		case "role":
			m.role = value.Str
		case "content":
			m.content = value
		case "tool_calls":
			for _, call := range value.Array() {
				m.toolCalls = append(m.toolCalls, call.Get("id").Str)
			}
		case "function_call":
			if value.IsObject() {
				m.toolCalls = append(m.toolCalls, "")
			}
		}
	}
	m.isResult = m.role == "tool" || m.role == "function"
	if m.content.Type == gjson.String {
		m.texts = []gjson.Result{m.content}
		return m
	}
	parts := m.content.Array()
	for _, part := range parts {
		switch part.Get("type").Str {
		case "tool_use":
			m.toolCalls = append(m.toolCalls, part.Get("id").Str)
		case "tool_result":
			m.isResult = true
		case "text":
			m.texts = append(m.texts, part.Get("text"))
		}
	}
	// If notes are all that there is, one of them is the child's.
	if m.isResult || slices.ContainsFunc(m.texts, func(text gjson.Result) bool { return !isSDKNote(text) }) {
		m.texts = slices.DeleteFunc(m.texts, isSDKNote)
	}
	return m
}

func (m *message) isSystem() bool { return m.role == "system" || m.role == "developer" }

// input returns what the child has said since the model last spoke to them.
func (r *request) input() string {
	var words []string
	for i := r.newest; i >= 0 && r.messages[i].role != "assistant"; i-- {
		if m := &r.messages[i]; m.fromChild {
			for _, text := range slices.Backward(m.texts) {
				words = append(words, text.Str)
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
