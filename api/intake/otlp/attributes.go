package otlp

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.opentelemetry.io/collector/pdata/pcommon"
)

// attributes are those of a span or a resource, by name.
type attributes map[string]pcommon.Value

// metadataObjects hold a JSON object whose members other senders write as attributes of their own.
var metadataObjects = []string{"langfuse.trace.metadata", "langfuse.observation.metadata", "metadata"}

// add takes in the attributes of m that a lacks.
func (a attributes) add(m pcommon.Map) {
	addOne := func(name string, value pcommon.Value) {
		if _, has := a[name]; !has {
			a[name] = value
		}
	}
	for name, value := range m.All() {
		addOne(name, value)
	}
	for _, object := range metadataObjects {
		if value, ok := m.Get(object); ok {
			for name, member := range members(value.AsString()) {
				if kind := member.Kind(); kind == '"' || kind == '0' {
					addOne(object+"."+name, pcommon.NewValueStr(string(member)))
				}
			}
		}
	}
}

// members returns those of a JSON object. It passes over one so large that they would crowd memory.
func members(text string) (object map[string]jsontext.Value) {
	const largest = 1 << 20
	if text == "" || len(text) > largest || json.Unmarshal([]byte(text), &object, lenient) != nil {
		return nil
	}
	return object
}

// text returns the first of the named attributes that is not empty. A structured one comes as JSON.
func (a attributes) text(names ...string) string {
	for _, name := range names {
		if value, ok := a[name]; ok {
			if text := value.AsString(); text != "" {
				return strings.ToValidUTF8(text, "\ufffd")
			}
		}
	}
	return ""
}

// label returns a short value, such as a model's name. What is too long to be one is left out.
func (a attributes) label(names ...string) string {
	const longest = 1024
	if text := unquoted(strings.TrimSpace(a.text(names...))); len(text) <= longest {
		return text
	}
	return ""
}

func unquoted(text string) string {
	if raw := jsontext.Value(strings.TrimSpace(text)); raw.Kind() == '"' && raw.IsValid(lenient) {
		return stringOf(raw)
	}
	return text
}

// metadata returns one of the values that the engine attached to the trace.
func (a attributes) metadata(key string) string {
	return a.label("substrate."+key, "langfuse.trace.metadata."+key, "langfuse.observation.metadata."+key, "metadata."+key, key)
}

// messages returns a conversation that is spread over attributes such as
// PREFIX.0.message.role and PREFIX.0.message.contents.1.message_content.text.
func (a attributes) messages(prefix string) []said {
	type draft struct {
		said
		texts map[int]string
	}
	drafts := map[int]*draft{}
	for name := range a {
		index, field, ok := cutIndex(name, prefix)
		if !ok {
			continue
		}
		if drafts[index] == nil {
			drafts[index] = &draft{texts: map[int]string{}}
		}
		d, field := drafts[index], strings.TrimPrefix(field, "message.")
		switch block, blockField, _ := cutIndex(field, "contents."); {
		case field == "role":
			d.role = strings.ToLower(a.text(name))
		case field == "content":
			d.texts[-1] = a.text(name)
		case blockField == "message_content.text":
			d.texts[block] = a.text(name)
		case strings.HasPrefix(field, "tool_calls"), strings.HasPrefix(field, "function_call"):
			d.usesTool = true
		}
	}
	var list []said
	for _, d := range inOrder(drafts) {
		var text lines
		for _, block := range inOrder(d.texts) {
			text.add(block)
		}
		d.text = text.String()
		list = append(list, d.said)
	}
	return list
}

// cutIndex splits PREFIX12.rest into 12 and "rest".
func cutIndex(name, prefix string) (index int, rest string, ok bool) {
	if name, ok = strings.CutPrefix(name, prefix); !ok {
		return 0, "", false
	}
	digits, rest, _ := strings.Cut(name, ".")
	index, err := strconv.Atoi(digits)
	return index, rest, err == nil && index >= 0
}

func inOrder[V any](m map[int]V) (values []V) {
	for _, key := range slices.Sorted(maps.Keys(m)) {
		values = append(values, m[key])
	}
	return values
}
