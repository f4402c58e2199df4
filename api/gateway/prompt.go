package gateway

import (
	"strings"
	"unsafe"

	"github.com/cespare/xxhash/v2"
	"github.com/tidwall/gjson"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/compose"
	"github.com/teachclaw/substrate/ledger/event"
)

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
	for f := range fields(unsafe.String(unsafe.SliceData(prompt.Body), len(prompt.Body))) { // It never changes.
		switch f.name {
		case "prefix":
			l.prefix = f.raw
		case "memory":
			l.memory = strings.Clone(f.raw)
		case "runtime":
			l.runtime = strings.Clone(f.raw)
		case "memory_cursor":
			l.cursor = strings.Clone(unquote(f.raw))
		case "metadata":
			hashes := gjson.Parse(strings.Clone(f.raw))
			l.metadata = compose.Metadata{ConstitutionHash: hashes.Get("constitution_hash").Str, PrefixHash: hashes.Get("prefix_hash").Str}
		}
	}
	return l, nil
}

// compose returns the body for the provider. An internal call gets the prefix alone.
func (c *call) compose() (string, error) {
	r := c.request
	d := newDraft(r, c.dialect)
	var previous *addition
	if c.mode != event.ModeInternal {
		previous = c.replay(d)
	}
	now, err := c.layersSince(previous.nextCursor())
	if err != nil {
		return "", err
	}
	c.metadata = now.metadata
	if c.mode == event.ModeInternal {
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
		d.messages[r.newest].literals = added.literals
	}
	c.dialect.layOut(d, now.prefix, after)
	return d.String(), nil
}

// replay puts back what the child's earlier messages were given, and returns the last of that, or nil.
func (c *call) replay(d *draft) (previous *addition) {
	key := c.key(0)
	for i := range c.request.messages {
		m := &c.request.messages[i]
		if !m.fromChild || i == c.request.newest {
			continue
		}
		key.history = m.history
		if added := c.replays.addition(key); added.follows(previous) {
			d.messages[i].literals = added.literals
			previous = added
		}
	}
	return previous
}

func (c *call) key(history uint64) replayKey {
	return replayKey{agent: c.pseudonym, scope: xxhash.Sum64String(c.dialect.name() + " " + c.mode + " " + c.session), history: history}
}
