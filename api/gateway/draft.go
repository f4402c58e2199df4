package gateway

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// A draft is the request that the provider will get.
type draft struct {
	request  *request
	dialect  dialect
	members  []field
	messages []draftMessage
}

// A draftMessage is a message, and the string literals that go in front of the child's words in it.
type draftMessage struct {
	raw      string
	content  *field // within raw; nil if that is not the request's own text
	literals []string
}

func newDraft(r *request, in dialect) *draft {
	d := &draft{request: r, dialect: in, members: slices.Clone(r.members), messages: make([]draftMessage, len(r.messages), len(r.messages)+1)}
	mayForge := mayHoldOpener(r.raw)
	for i := range r.messages {
		m := &r.messages[i]
		d.messages[i] = draftMessage{raw: m.raw, content: &m.content}
		if !mayForge {
			continue
		}
		if safe := m.defused(); safe != m.raw {
			d.messages[i] = draftMessage{raw: safe}
		}
	}
	return d
}

// message returns one as the provider would get it.
func (d *draft) message(i int) string {
	var text strings.Builder
	d.writeMessage(&text, &d.messages[i])
	return text.String()
}

func (d *draft) writeMessage(to *strings.Builder, m *draftMessage) {
	if m.literals == nil {
		to.WriteString(m.raw)
		return
	}
	content := m.content
	if content == nil {
		found := gjson.Get(m.raw, "content")
		content = &field{raw: found.Raw, at: found.Index}
	}
	to.WriteString(m.raw[:content.at])
	d.dialect.prepend(to, content.raw, m.literals)
	to.WriteString(m.raw[content.at+len(content.raw):])
}

func (d *draft) set(name, value string) {
	d.members = slices.DeleteFunc(d.members, func(m field) bool { return m.name == name })
	d.members = append(d.members, field{name: name, raw: value})
}

// size is at least that of the text.
func (d *draft) size() int {
	const punctuation = len(`[{"type":"text","text":}],`)
	size := punctuation
	for _, m := range d.members {
		size += len(m.name) + len(m.raw) + punctuation
	}
	for _, m := range d.messages {
		size += len(m.raw) + punctuation
		for _, literal := range m.literals {
			size += len(literal) + punctuation
		}
	}
	return size
}

// String puts the messages last, so that a request begins with the one before it.
func (d *draft) String() string {
	var text strings.Builder
	text.Grow(d.size())
	text.WriteString("{")
	for _, m := range d.members {
		text.WriteString(quote(m.name) + ":")
		text.WriteString(m.raw)
		text.WriteString(",")
	}
	separator := `"messages":[`
	for i := range d.messages {
		text.WriteString(separator)
		d.writeMessage(&text, &d.messages[i])
		separator = ","
	}
	text.WriteString("]}")
	return text.String()
}
