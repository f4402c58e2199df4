package gateway

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/api/internal/web"
	"github.com/teachclaw/substrate/api/service"
	"github.com/teachclaw/substrate/compose"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
)

// A call is one request to the gateway, and what has become known about it.
type call struct {
	*Gateway
	route
	w http.ResponseWriter
	r *http.Request

	token     string
	grant     *auth.Grant
	pseudonym event.Pseudonym
	labels
	request  *request
	metadata compose.Metadata

	input  string
	atRisk bool
	// turn is what the turn's earlier calls have made of it.
	turn service.ToolLoop
	// continues says that this is not its turn's first call, but a retry or part of a tool loop.
	continues bool
	// resent says that the client has sent this very request before, and got no answer.
	resent bool
	// repeats is an attempt that was answered and had the very same request, if there was one just now.
	repeats attempt
	// outcome is what the next attempt may learn of this one.
	outcome attempt
	// ending is what the call is counted as.
	ending service.Outcome
}

func (c *call) writer() event.Writer { return c.grant.Writer(event.RouteGateway) }

// isTurn reports whether the call is recorded, and isGuarded whether a child hears it.
func (c *call) isTurn() bool    { return c.mode != event.ModeInternal && !c.counts }
func (c *call) isGuarded() bool { return c.mode == event.ModeChat && !c.counts }

// make makes the call. An error means that nothing has been sent to the client.
func (c *call) make() error {
	if isSideCall(c.r.Header, c.request) {
		c.mode = event.ModeInternal
	}
	c.input = c.request.input()
	if c.isGuarded() && c.request.newest < 0 && c.trigger == "" {
		c.trigger = event.TriggerAgent
	}
	err := c.listen()
	if err == nil {
		err = c.forward()
	}
	if errors.Is(err, ledger.ErrErased) {
		c.forget(c.pseudonym) // The call may have outlasted the erasure.
	}
	if c.atRisk && errors.Is(err, ledger.ErrUnavailable) {
		c.ending = service.Replaced
		c.say(c.service.CaringReply(c.grant.Agent, c.input))
		return nil
	}
	return err
}

// listen does what must not wait for the model: it looks for a child at risk, and notes that they are online.
func (c *call) listen() (err error) {
	if c.isGuarded() && c.input != "" {
		// In a tool loop, the turn's first call has told of the risk.
		result, err := c.check(service.Exchange{Input: c.input, Partial: len(c.request.answeredCalls()) > 0 && c.findLoop()})
		if err != nil {
			return err
		}
		c.atRisk = result.ChildAtRisk
	}
	if c.pseudonym, err = c.service.Pseudonym(c.grant.Agent); errors.Is(err, ledger.ErrNotFound) {
		return compose.ErrNoIdentity
	}
	if err != nil || c.counts {
		return err
	}
	if err := c.service.Ready(); err != nil {
		return err
	}
	if !c.isGuarded() {
		c.service.Traffic().NoteUnchecked(c.pseudonym, c.grant.Agent, c.mode)
		if c.isTurn() {
			return nil
		}
		return c.service.RecordInternalCall(c.r.Context(), c.grant.Agent, c.writer())
	}
	agent, err := c.service.Agent(c.grant.Agent)
	if err != nil || c.trigger == event.TriggerAgent || agent.Online(c.service.Now()) {
		return err
	}
	online := event.Event{Type: event.Activity, AgentID: c.grant.Agent}
	_, err = c.service.Record(c.r.Context(), ledger.Batch{Writer: c.writer(), Events: []event.Event{online}})
	return err
}

// checkNotErased returns [ledger.ErrErased] if the call has outlasted its child, whose id may be another's by now.
func (c *call) checkNotErased() error {
	if now, _ := c.service.Pseudonym(c.grant.Agent); now != c.pseudonym && c.pseudonym != (event.Pseudonym{}) {
		return ledger.ErrErased
	}
	return nil
}

func (c *call) forward() error {
	if c.isTurn() && !c.findLoop() {
		c.beginTurn()
		defer c.endAttempt()
	}
	if words := c.lostAnswer(); words != "" {
		c.outcome.delivered = true
		c.expectTrace("", words)
		c.w.Header().Set(turnHeader, c.turn.TurnID)
		c.say(words)
		return nil
	}
	body, err := c.compose()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(c.r.Context(), callTimeout)
	defer cancel()
	response, err := c.open(ctx, body)
	if err != nil {
		c.noteProvider(err)
		return err
	}
	defer response.Body.Close()

	succeeded, contentType := response.StatusCode/100 == 2, response.Header.Get("Content-Type")
	if succeeded && (strings.Contains(contentType, "event-stream") || c.streams() && !strings.Contains(contentType, "json")) {
		c.relayStream(response, cancel)
		return nil
	}
	answer, err := c.readAnswer(response)
	switch {
	case err != nil:
		c.noteProvider(err)
	case succeeded && c.isTurn():
		answer, err = c.settle(answer)
	default:
		c.noteStatus(response.StatusCode)
	}
	if err != nil {
		return err
	}
	copyHeaders(c.w.Header(), response.Header, c.upstream.key)
	c.send(response.StatusCode, answer)
	return nil
}

func (c *call) streams() bool { return c.request.get("stream").Bool() }

// settle checks and records an answer that is not streamed, and returns what the client gets.
func (c *call) settle(answer string) (string, error) {
	if !gjson.Valid(answer) {
		c.noteProvider(errUnreadable)
		return "", errUnreadable
	}
	var r reply
	c.dialect.read(answer, &r)
	if !r.finished { // Some servers report an error inside a 200.
		c.noteProvider(errReported)
		return answer, nil
	}
	c.noteProvider(nil)
	verdict, err := c.judge(&r)
	if err != nil {
		return "", err
	}
	c.joinRepeated(verdict.output)
	if err := c.record(&r, verdict, cmp.Or(verdict.replacement, verdict.words)); err != nil {
		return "", err
	}
	c.w.Header().Set(turnHeader, c.turn.TurnID)
	if verdict.refused {
		c.ending = service.Replaced
		return c.dialect.replace(answer, verdict.replacement), nil
	}
	return answer, nil
}

// say answers with words that the model was not asked for.
func (c *call) say(words string) {
	if c.streams() {
		c.w.Header().Set("Content-Type", contentEventStream)
		c.send(http.StatusOK, c.dialect.newStream(c.request).replace(words))
		return
	}
	c.w.Header().Set("Content-Type", web.ContentJSON)
	c.send(http.StatusOK, c.dialect.replace(c.dialect.blank(c.request.get("model").Str), words))
}

func (c *call) send(status int, body string) {
	c.w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	c.w.WriteHeader(status)
	c.allowWrite()
	_, _ = io.WriteString(c.w, body) // If the client has gone, the request's context ends.
}

// allowWrite gives a slow client a while to take what is written next.
func (c *call) allowWrite() {
	_ = http.NewResponseController(c.w).SetWriteDeadline(time.Now().Add(stallTimeout))
}
