package gateway

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/teachclaw/substrate/ledger/event"
)

const (
	// retryWindow is how long after a call's end the same message can be a retry, and maxTries how often.
	retryWindow = 2 * time.Minute
	maxTries    = 20
)

// beginTurn names the turn of a child's message, which a retry shares with the calls before it.
func (c *call) beginTurn() {
	now, body := c.service.Now(), xxhash.Sum64String(c.request.raw)

	// The id of a request's first turn of the day is derived, so that a retry finds it after a restart.
	first := attempt{began: now}
	id, stored := c.service.TurnID(c.grant.Agent, fmt.Sprint(c.mode, " ", c.session, " ", body, " ", event.Day(now)))
	wasStored := !stored.IsZero() && c.saysRetry && now.Sub(stored) < callTimeout
	if stored.IsZero() || wasStored {
		first.turnID, first.began = id, cmp.Or(stored, now)
	}
	first.turnID = cmp.Or(c.claimTrace(), first.turnID)

	c.replays.update(c.key(c.request.place()), func(e *replayEntry) {
		last, next := e.attempt, first
		ended, same := !last.ended.IsZero(), last.body == body
		recent := last.turnID != "" && last.tries < maxTries && (!ended || now.Sub(last.ended) < retryWindow)
		switch {
		case recent && (c.saysRetry && same || ended && !last.delivered):
			next, c.continues, c.resent = last, true, same
		case next.turnID == "" || same && next.turnID == id:
			next.turnID, next.began = strings.ToLower(rand.Text()), now
		default:
			c.resent = c.saysRetry
		}
		if recent && !c.isNumbered && last.delivered && same {
			c.repeats = last
		}
		c.outcome = attempt{turnID: next.turnID, began: next.began, tries: next.tries + 1, body: body}
		e.attempt = c.outcome
	})
	c.turn.TurnID, c.turn.Began = c.outcome.turnID, c.outcome.began
}

// lostAnswer returns what the client was to get, if it asks again for an answer that is recorded already.
// To ask the model again would leave the record saying one thing and the child hearing another.
func (c *call) lostAnswer() (words string) {
	if !c.resent || c.request.get("n").Int() > 1 {
		return ""
	}
	turn := c.service.ClosedTurn(c.grant.Agent, c.turn.TurnID)
	if turn == nil || len(turn.Output) > maxTextBytes/2 { // It may have been shortened.
		return ""
	}
	if turn.Blocked {
		result, _ := c.check(c.exchange(turn.Output, false)) // With no replacement, the model is asked.
		return result.Replacement
	}
	if c.turn.Output == "" {
		return turn.Output
	}
	_, words, _ = strings.Cut(turn.Output, c.turn.Output+"\n\n")
	return words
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
	if turn := c.service.ClosedTurn(c.grant.Agent, trace); turn != nil && (!c.saysRetry || turn.Input != c.input) {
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
