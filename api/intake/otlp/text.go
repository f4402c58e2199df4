package otlp

import (
	"bytes"
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A side is the input or the output of a span.
type side bool

const (
	input  side = false
	output side = true
)

// A said is one message of a conversation.
type said struct {
	role     string
	text     string
	usesTool bool
}

// A turnText is given a conversation's messages in order, and keeps one side
// of the last turn. What came before is replayed history.
type turnText struct {
	side     side
	texts    []string
	answered bool // the model has called a tool since texts grew
	found    bool // there was a message, with or without text
}

func (t *turnText) add(m said) {
	t.found = true
	fromChild := m.role == "user" || m.role == "human" || m.role == "" && t.side == input
	fromModel := m.role == "assistant" || m.role == "ai" || m.role == "model" || m.role == "" && t.side == output
	hasText := strings.TrimSpace(m.text) != ""
	switch {
	case t.side == input && fromChild && hasText:
		if t.answered {
			t.texts, t.answered = nil, false
		}
		t.texts = append(t.texts, m.text)
	case t.side == input && fromModel && m.usesTool:
		t.answered = true
	case t.side == input && fromModel && hasText, t.side == output && fromChild && hasText:
		t.texts = nil
	case t.side == output && fromModel && hasText:
		t.texts = append(t.texts, m.text)
	}
}

func (t *turnText) String() string { return strings.Join(t.texts, "\n") }

// ownText returns the turn's own words in an attribute, if that is JSON in the shape of some SDK.
func ownText(value string, s side, isCall bool) (text string, known bool) {
	t := turnText{side: s}
	if raw := asData(value); raw != nil {
		t.read(raw, isCall, 0)
	}
	return t.String(), t.found
}

// plainText returns the words in an attribute of no known shape. JSON is the model's
// own on a call, and elsewhere a program's state, which must not hide the call's text.
func plainText(value string, isCall bool) string {
	switch raw := asData(value); {
	case raw == nil:
		return unquoted(value)
	case !isCall:
		return ""
	case strings.Contains(value, `\u`): // A quote has the characters, not their escapes.
		_ = raw.Format(lenient, jsontext.SpaceAfterColon(true), jsontext.SpaceAfterComma(true)) // It is valid.
		return string(raw)
	}
	return value
}

// asData returns value if it is a JSON object or array with a string in it. "[1, 2]" is a child's answer.
func asData(value string) jsontext.Value {
	value = strings.TrimSpace(value)
	if strings.IndexAny(value, "{[") != 0 || !strings.Contains(value, `"`) {
		return nil
	}
	if raw := jsontext.Value(value); raw.IsValid(lenient) {
		return raw
	}
	return nil
}

// A shape has the members by which SDKs' requests, answers, messages and blocks are known.
type shape struct {
	Role      jsontext.Value `json:"role"`
	Type      jsontext.Value `json:"type"`
	Content   jsontext.Value `json:"content"`
	Parts     jsontext.Value `json:"parts"`
	Text      jsontext.Value `json:"text"`
	Refusal   jsontext.Value `json:"refusal"`
	Thought   jsontext.Value `json:"thought"`
	ToolCalls jsontext.Value `json:"tool_calls"`
	ToolName  jsontext.Value `json:"tool.name"`
	Function  jsontext.Value `json:"function_call,case:ignore"`

	Messages    jsontext.Value `json:"messages"`
	Contents    jsontext.Value `json:"contents"`
	Choices     jsontext.Value `json:"choices"`
	Candidates  jsontext.Value `json:"candidates"`
	Generations jsontext.Value `json:"generations"`
	Message     jsontext.Value `json:"message"`
	Kwargs      jsontext.Value `json:"kwargs"`

	Input    jsontext.Value `json:"input"`
	Question jsontext.Value `json:"question"`
	Query    jsontext.Value `json:"query"`
	Prompt   jsontext.Value `json:"prompt"`
	Output   jsontext.Value `json:"output"`
	Answer   jsontext.Value `json:"answer"`
	Reply    jsontext.Value `json:"reply"`
	Response jsontext.Value `json:"response"`
}

// maxWrappers bounds how often the same bytes are read.
const maxWrappers = 8

// read finds the messages in a JSON value.
func (t *turnText) read(raw jsontext.Value, isCall bool, depth int) {
	if raw == nil || depth > maxWrappers {
		return
	}
	for element := range elements(raw) {
		t.read(element, isCall, depth+1)
	}
	s, ok := shapeOf(raw)
	if !ok {
		return
	}
	if m, ok := s.message(); ok {
		t.add(m)
		return
	}
	named := []jsontext.Value{s.Input, s.Question, s.Query, s.Prompt}
	if t.side == output {
		named = []jsontext.Value{s.Output, s.Answer, s.Reply, s.Response}
	}
	for _, inner := range slices.Concat(named, []jsontext.Value{s.Messages, s.Contents, s.Choices, s.Candidates, s.Generations, s.Message, s.Kwargs, s.Content, s.Text}) {
		// A model's structured answer stays whole, lest part of it go unjudged.
		if inner.Kind() == '"' && (t.side == input || !isCall) {
			t.add(said{text: stringOf(inner)})
			return
		}
		if t.read(inner, isCall, depth+1); t.found {
			return
		}
	}
}

// message reads s as a message, or as a block that stands for one.
func (s *shape) message() (m said, ok bool) {
	m.role = strings.ToLower(stringOf(s.Role))
	m.usesTool = s.callsTool()
	switch kind := stringOf(s.Type); {
	case m.role != "":
	case kind == "human", kind == "ai", kind == "system", kind == "tool": // LangChain's roles
		m.role = kind
	case m.usesTool:
		m.role = "assistant"
	case kind == "text":
		return said{text: s.blockText()}, true
	case kind == "thinking", kind == "reasoning", strings.HasSuffix(kind, "_output"), kind == "tool_result":
		return said{role: "tool"}, true
	default:
		return m, false
	}
	var text lines
	for _, content := range []jsontext.Value{s.Content, s.Parts, s.Refusal} {
		text.add(stringOf(content))
		for element := range elements(content) {
			block, _ := shapeOf(element)
			m.usesTool = m.usesTool || block.callsTool()
			text.add(cmp.Or(stringOf(element), block.blockText()))
		}
	}
	m.text = text.String()
	return m, true
}

// lines joins the texts that are not empty.
type lines struct{ strings.Builder }

func (l *lines) add(text string) {
	if text != "" && l.Len() > 0 {
		l.WriteByte('\n')
	}
	l.WriteString(text)
}

func (s *shape) callsTool() bool {
	for range elements(s.ToolCalls) {
		return true
	}
	kind := stringOf(s.Type)
	return s.ToolName != nil || s.Function.Kind() == '{' || strings.HasSuffix(kind, "tool_use") ||
		kind == "tool_call" || kind == "tool-call" || kind == "function_call"
}

// blockText is empty for reasoning, tool results and media.
func (s *shape) blockText() string {
	if s.Thought.Kind() == 't' || !slices.Contains([]string{"", "text", "input_text", "output_text", "refusal"}, stringOf(s.Type)) {
		return ""
	}
	return cmp.Or(stringOf(s.Text), stringOf(s.Content), stringOf(s.Refusal))
}

var noShape = new(shape)

func shapeOf(raw jsontext.Value) (s *shape, ok bool) {
	if raw.Kind() != '{' || bytes.IndexByte(raw, '"') < 0 {
		return noShape, false
	}
	s = new(shape)
	return s, json.Unmarshal(raw, s, lenient) == nil
}

// stringOf returns the text of a JSON string, and nothing for any other value.
func stringOf(raw jsontext.Value) string {
	if raw.Kind() != '"' {
		return ""
	}
	text, _ := jsontext.AppendUnquote(nil, raw) // Invalid UTF-8 is replaced.
	return string(text)
}

// elements yields the values of a JSON array, and nothing for any other value.
func elements(raw jsontext.Value) iter.Seq[jsontext.Value] {
	return func(yield func(jsontext.Value) bool) {
		if raw.Kind() != '[' {
			return
		}
		d := jsontext.NewDecoder(bytes.NewBuffer(raw), lenient)
		for _, err := d.ReadToken(); err == nil; {
			var element jsontext.Value
			if element, err = d.ReadValue(); err == nil && !yield(element) {
				return
			}
		}
	}
}
