package otlp

import (
	"maps"
	"slices"
	"strconv"
	"strings"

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
			for _, member := range parse(value.AsString()).items {
				if member.kind == aString || member.kind == aWord && member.text != "null" {
					addOne(object+"."+member.name, pcommon.NewValueStr(member.text))
				}
			}
		}
	}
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
	if strings.HasPrefix(text, `"`) && jsontext.Value(text).IsValid(lenient) {
		return strings.ToValidUTF8(parse(text).text, "\ufffd")
	}
	return text
}

// metadata returns one of the values that the engine attached to the trace.
func (a attributes) metadata(key string) string {
	for _, prefix := range metadataPrefixes {
		if value := a.label(prefix + key); value != "" {
			return value
		}
	}
	return ""
}

// messages returns a conversation that is spread over attributes such as PREFIX.0.message.role
// and PREFIX.0.message.contents.1.message_content.text, and whether it still has its first message.
func (a attributes) messages(prefix string) (list []*value, fromFirst bool) {
	messages, blocks := map[int]*value{}, map[int]map[int]*value{}
	object := func(in map[int]*value, index int) *value {
		if in[index] == nil {
			in[index] = &value{kind: anObject}
		}
		return in[index]
	}
	for name := range a {
		index, field, ok := cutIndex(name, prefix)
		if !ok {
			continue
		}
		holder := object(messages, index)
		field = strings.TrimPrefix(field, "message.")
		if block, blockField, isBlock := cutIndex(field, "contents."); isBlock {
			if blocks[index] == nil {
				blocks[index] = map[int]*value{}
			}
			holder, field = object(blocks[index], block), strings.TrimPrefix(blockField, "message_content.")
		} else if strings.HasPrefix(field, "tool_calls") || strings.HasPrefix(field, "function_call") {
			holder.items = append(holder.items, &value{kind: anObject, text: "tool_call"})
		} else if field == "user" || strings.HasSuffix(field, ".text") { // a prompt or a completion that is one string
			field = "content"
		}
		holder.items = append(holder.items, stringValue(field, a.text(name)))
	}
	for index, message := range messages {
		message.items = append(message.items, &value{kind: aList, name: "contents", items: inOrder(blocks[index])})
	}
	return inOrder(messages), messages[0] != nil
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
