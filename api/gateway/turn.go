package gateway

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/teachclaw/substrate/api/intake/otlp"
	"github.com/teachclaw/substrate/api/service"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
)

const turnHeader = "Substrate-Turn-Id"

// loopName is how the ledger finds a turn by one of its tool calls, also after a restart.
func (c *call) loopName(toolCall string) string {
	return c.mode + "\x00" + c.session + "\x00" + c.input + "\x00" + toolCall
}

// findLoop reports whether the call brings a tool's result back to a turn, and takes that turn up.
func (c *call) findLoop() bool {
	for _, id := range c.request.answeredCalls() {
		if c.continues {
			break
		}
		if loop, err := c.service.ToolLoop(c.grant.Agent, c.loopName(id)); err == nil {
			c.turn, c.continues, c.resent = loop, true, c.saysRetry
		}
	}
	return c.continues
}

// record stores what the turn has come to, and returns once that is on disk. The client gets the words got.
//
// A reply that ends the turn is a turn event. One that calls a tool or was cut short is a
// part, which counts as the turn until a later call's event of the same id takes its place.
func (c *call) record(r *reply, v verdict, got string) error {
	if err := c.checkNotErased(); err != nil {
		return err
	}
	loop := c.turn
	loop.Output, loop.Usage = shorten(v.output), loop.Usage.Plus(r.usage)
	turn := event.Event{
		Type: event.Turn, AgentID: c.grant.Agent, ID: loop.TurnID, Time: loop.Began,
		Mode: c.mode, Trigger: c.trigger, SessionID: c.session, Variant: c.variant,
		ConstitutionHash: c.metadata.ConstitutionHash, PrefixHash: c.metadata.PrefixHash,
		Model: modelName(cmp.Or(r.model, c.request.get("model").Str)), Usage: loop.Usage,
		Input: shorten(c.input), Output: loop.Output, Blocked: v.refused,
	}
	if turn.ID == c.traceID() {
		turn.TraceID = turn.ID
	}
	var notes []ledger.Note
	if r.finished && !v.refused {
		for _, id := range r.toolCalls {
			notes = append(notes, loop.Note(c.grant.Agent, c.loopName(id)))
		}
	}
	isOver := v.refused || r.endsTurn()
	if !isOver && c.atRisk {
		turn.Output = "" // Half a reply would be judged to have ignored the child.
	}
	store := func() error {
		_, err := c.service.Record(context.WithoutCancel(c.r.Context()), ledger.Batch{Writer: c.writer(), Events: []event.Event{turn}, Notes: notes})
		return err
	}
	var err error
	if isOver {
		err = store()
	}
	// If the turn is closed, and the model was asked all the same, the new words are kept and judged beside it.
	if !isOver || isConflict(err) {
		now := c.service.Now()
		id := fmt.Sprintf("%016x-%s", ^uint64(now.UnixNano()), rand.Text()) // The newest sorts first, and so its usage stands.
		turn.Type, turn.Span = event.TurnPart, &event.Span{ID: id, End: now, Root: true}
		err = store()
	}
	if err == nil {
		c.expectTrace(r.id, got)
	}
	c.outcome.delivered = err == nil && (r.finished || v.refused) && c.r.Context().Err() == nil
	c.outcome.output = xxhash.Sum64String(v.output)
	return err
}

// expectTrace lets the engine's own trace of an answer join this turn.
func (c *call) expectTrace(response, words string) {
	c.service.Intake().NoteCall(otlp.GatewayCall{Agent: c.pseudonym, TurnID: c.turn.TurnID, Response: response, Words: words})
}

func isConflict(err error) bool {
	refusal, ok := errors.AsType[*event.Error](err)
	return ok && refusal.Code == event.CodeConflict
}

// maxTextBytes lets a turn's input and output both fit an event.
const maxTextBytes = event.MaxEventBytes/2 - 8<<10

func shorten(text string) string { return event.Shorten(text, maxTextBytes) }

func modelName(name string) string {
	const longest = 256
	return strings.Clone(strings.ToValidUTF8(name[:min(len(name), longest)], ""))
}

// exchange returns the turn so far, with more output, for a check.
func (c *call) exchange(output string, partial bool) service.Exchange {
	return service.Exchange{Input: c.input, Output: output, Trigger: cmp.Or(c.trigger, event.TriggerUser), Partial: partial}
}
