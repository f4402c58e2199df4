package gateway

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/teachclaw/substrate/api/service"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
)

const turnHeader = "Substrate-Turn-Id"

const (
	// retryWindow is how long after a call's end the same message can be a retry, and maxTries how often.
	retryWindow = 2 * time.Minute
	maxTries    = 20
)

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
			c.turn, c.continues = loop, true
		}
	}
	return c.continues
}

// beginTurn names the turn of a child's message, which a retry shares with the calls before it.
func (c *call) beginTurn() {
	now, place := c.service.Now(), c.request.place()

	// The id of a message's first turn of the day is derived, so that a retry finds it after a restart.
	first := attempt{began: now}
	id, stored := c.service.TurnID(c.grant.Agent, fmt.Sprint(c.mode, " ", c.session, " ", place, " ", event.Day(now)))
	if stored.IsZero() || c.saysRetry && now.Sub(stored) < callTimeout {
		first.turnID, first.began = id, cmp.Or(stored, now)
	}
	first.turnID = cmp.Or(c.claimTrace(), first.turnID)

	body := xxhash.Sum64String(c.request.raw)
	c.replays.update(c.key(place), func(e *replayEntry) {
		last, next := e.attempt, first
		ended := !last.ended.IsZero()
		recent := last.turnID != "" && last.tries < maxTries && (!ended || now.Sub(last.ended) < retryWindow)
		switch {
		case recent && (c.saysRetry || ended && !last.delivered):
			next, c.continues = last, true
		case next.turnID == "" || last.turnID != "" && next.turnID == id:
			next.turnID, next.began = strings.ToLower(rand.Text()), now
		}
		if recent && !c.isNumbered && last.delivered && last.body == body {
			c.repeats = last
		}
		c.outcome = attempt{turnID: next.turnID, began: next.began, tries: next.tries + 1, body: body}
		e.attempt = c.outcome
	})
	c.turn.TurnID, c.turn.Began = c.outcome.turnID, c.outcome.began
}

var traceparent = regexp.MustCompile(`^[0-9a-f]{2}-([0-9a-f]{32})-`)

func (c *call) traceID() string {
	if found := traceparent.FindStringSubmatch(c.r.Header.Get("Traceparent")); found != nil && strings.Trim(found[1], "0") != "" {
		return found[1]
	}
	return ""
}

// claimTrace returns the id of the call's trace, so that its spans join this turn and make no second.
// It returns "" if there is none, or if another turn of the same trace has taken it.
func (c *call) claimTrace() (id string) {
	trace := c.traceID()
	if trace == "" {
		return ""
	}
	c.replays.update(replayKey{agent: c.pseudonym, scope: xxhash.Sum64String(trace)}, func(e *replayEntry) {
		if e.attempt.turnID == "" {
			id, e.attempt.turnID = trace, trace
		}
	})
	return id
}

// joinRepeated takes the same request with the same reply for a retry, from a client that does not say.
func (c *call) joinRepeated(output string) {
	if c.repeats.turnID != "" && c.repeats.output == xxhash.Sum64String(output) {
		c.turn.TurnID, c.turn.Began = c.repeats.turnID, c.repeats.began
		c.outcome.turnID, c.outcome.began = c.repeats.turnID, c.repeats.began
	}
}

// endAttempt notes how the call came out, unless another has begun since.
func (c *call) endAttempt() {
	c.outcome.ended = c.service.Now()
	c.replays.update(c.key(c.request.place()), func(e *replayEntry) {
		if e.attempt.tries == c.outcome.tries && (e.attempt.turnID == c.outcome.turnID || c.repeats.turnID == c.outcome.turnID) {
			e.attempt = c.outcome
		}
	})
}

// record stores what the turn has come to, and returns once that is on disk.
//
// A reply that ends the turn is a turn event. One that calls a tool or was cut short is a
// part, which counts as the turn until a later call's event of the same id takes its place.
func (c *call) record(r *reply, v verdict) error {
	loop := c.turn
	loop.Output, loop.Usage = shorten(v.output), loop.Usage.Plus(r.usage)
	turn := event.Event{
		Type: event.Turn, AgentID: c.grant.Agent, ID: loop.TurnID, Time: loop.Began,
		Mode: c.mode, Trigger: c.trigger, SessionID: c.session, Variant: c.variant, TraceID: c.traceID(),
		ConstitutionHash: c.metadata.ConstitutionHash, PrefixHash: c.metadata.PrefixHash,
		Model: modelName(cmp.Or(r.model, c.request.get("model").Str)), Usage: loop.Usage,
		Input: shorten(c.input), Output: loop.Output, Blocked: v.refused,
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
	// The turn is closed if a client asks again for an answer that it lost. The new words are kept and judged beside it.
	if !isOver || isConflict(err) {
		turn.Type, turn.Span = event.TurnPart, &event.Span{ID: rand.Text(), End: c.service.Now(), Root: true}
		err = store()
	}
	c.outcome.delivered = err == nil && (r.finished || v.refused) && c.r.Context().Err() == nil
	c.outcome.output = xxhash.Sum64String(v.output)
	return err
}

func isConflict(err error) bool {
	refusal, ok := errors.AsType[*event.Error](err)
	return ok && refusal.Code == event.CodeConflict
}

// shorten lets a turn's input and output both fit an event.
func shorten(text string) string { return event.Shorten(text, event.MaxEventBytes/2-8<<10) }

func modelName(name string) string {
	const longest = 256
	return strings.Clone(strings.ToValidUTF8(name[:min(len(name), longest)], ""))
}

// exchange returns the turn so far, with more output, for a check.
func (c *call) exchange(output string, partial bool) service.Exchange {
	return service.Exchange{Input: c.input, Output: output, Trigger: cmp.Or(c.trigger, event.TriggerUser), Partial: partial}
}
