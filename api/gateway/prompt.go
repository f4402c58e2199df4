package gateway

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/compose"
	"github.com/teachclaw/substrate/ledger/event"
)

// A draft is the request that the provider will get.
type draft struct {
	request  *request
	members  []member
	messages []string
}

func newDraft(r *request) *draft {
	d := &draft{request: r, members: slices.Clone(r.members), messages: make([]string, len(r.messages))}
	for i := range r.messages {
		d.messages[i] = r.messages[i].defused()
	}
	return d
}

// insert puts string literals in front of the child's words in a message.
func (d *draft) insert(in dialect, i int, literals []string) {
	raw, content := d.messages[i], d.request.messages[i].content
	if raw != d.request.messages[i].raw {
		content = gjson.Get(raw, "content")
	}
	d.messages[i] = raw[:content.Index] + in.prepend(content, literals) + raw[content.Index+len(content.Raw):]
}

func (d *draft) set(name, value string) {
	d.members = slices.DeleteFunc(d.members, func(m member) bool { return m.name == name })
	d.members = append(d.members, member{name: name, value: gjson.Result{Raw: value}})
}

// String puts the messages last, so that a request begins with the one before it.
func (d *draft) String() string {
	pieces := make([]string, 0, 4*len(d.members)+2*len(d.messages)+2)
	pieces = append(pieces, "{")
	for _, m := range d.members {
		pieces = append(pieces, quote(m.name), ":", m.value.Raw, ",")
	}
	separator := `"messages":[`
	for _, m := range d.messages {
		pieces, separator = append(pieces, separator, m), ","
	}
	return strings.Join(append(pieces, "]}"), "")
}

// layers are a prompt's parts, as string literals.
type layers struct {
	prefix, memory, runtime string
	cursor                  string
	metadata                compose.Metadata
}

// layersSince returns the agent's prompt, with only the memory that has changed since a cursor.
func (c *call) layersSince(cursor string) (layers, error) {
	ctx, agent, reader := c.r.Context(), c.grant.Agent, c.writer()
	reader.Role = string(auth.Engine) // The prompt goes to the model, as an engine's does, and no person reads it.
	var review string
	if c.mode == event.ModeDream {
		day, err := c.service.Review(ctx, agent, "", reader)
		if err != nil {
			return layers{}, err
		}
		review = day.Text
	}
	// Fresh, since the agent's last call may have written a note a moment ago.
	prompt, err := c.service.Prompt(ctx, agent, review, compose.Request{Since: cursor, Fresh: true}, reader)
	if err != nil {
		return layers{}, err
	}
	var l layers
	for key, value := range gjson.ParseBytes(prompt.Body).ForEach {
		switch key.Str {
		case "prefix":
			l.prefix = value.Raw
		case "memory":
			l.memory = strings.Clone(value.Raw)
		case "runtime":
			l.runtime = strings.Clone(value.Raw)
		case "memory_cursor":
			l.cursor = strings.Clone(value.Str)
		case "metadata":
			l.metadata = compose.Metadata{ConstitutionHash: value.Get("constitution_hash").Str, PrefixHash: value.Get("prefix_hash").Str}
		}
	}
	return l, nil
}

// compose returns the body for the provider. An internal call gets the prefix alone.
func (c *call) compose() (string, error) {
	r := c.request
	d := newDraft(r)
	var previous *addition
	if c.mode != modeInternal {
		previous = c.replay(d)
	}
	now, err := c.layersSince(previous.nextCursor())
	if err != nil {
		return "", err
	}
	c.metadata = now.metadata
	if c.mode == modeInternal {
		c.dialect.layOut(d, now.prefix, nil)
		return d.String(), nil
	}

	// A turn's later calls repeat what its first was given.
	added := c.replays.addition(c.key(r.place()))
	if !c.continues || !added.follows(previous) {
		added = newAddition(previous, now)
	}
	if !c.counts {
		c.replays.keepAddition(c.key(r.place()), added)
	}
	after := []string{added.opening}
	if r.newest < 0 {
		after = append(after, added.literals...)
	} else {
		d.insert(c.dialect, r.newest, added.literals)
	}
	c.dialect.layOut(d, now.prefix, after)
	return d.String(), nil
}

// replay puts back what the child's earlier messages were given, and returns the last of that, or nil.
func (c *call) replay(d *draft) (previous *addition) {
	for i := range c.request.messages {
		m := &c.request.messages[i]
		if !m.fromChild || i == c.request.newest {
			continue
		}
		if added := c.replays.addition(c.key(m.history)); added.follows(previous) {
			d.insert(c.dialect, i, added.literals)
			previous = added
		}
	}
	return previous
}

func (c *call) key(history uint64) replayKey {
	return replayKey{agent: c.pseudonym, api: c.dialect.name(), mode: c.mode, session: c.session, history: history}
}
