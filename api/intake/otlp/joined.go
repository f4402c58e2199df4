package otlp

import (
	"errors"
	"hash/maphash"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
)

// A GatewayCall is a model call that the gateway has recorded, and that the engine may trace as well.
type GatewayCall struct {
	Agent    event.Pseudonym
	TurnID   string
	Response string // the provider's id for the answer, if it gave one
	Words    string // that the engine got
}

const (
	maxGatewayCalls = 1 << 13
	// clockSlack is how far outside a span its call's answer may seem to have come.
	clockSlack = 5 * time.Second
)

// gatewayCalls are the latest that no trace has been found to tell of. They hold only hashes of words.
type gatewayCalls struct {
	mu    sync.Mutex
	calls []gatewayCall
}

type gatewayCall struct {
	agent           event.Pseudonym
	turnID          string
	response, words uint64 // 0 if there is none
	answered        time.Time
}

var seed = maphash.MakeSeed()

// hashOfWords ignores white space, which tracers trim and join in their own ways.
func hashOfWords(text string) uint64 {
	if text = strings.Join(strings.Fields(text), ""); text == "" {
		return 0
	}
	return maphash.String(seed, text)
}

// NoteCall has the trace of a call join the call's turn, and make no second. Call it before the engine gets the answer.
func (in *Intake) NoteCall(c GatewayCall) {
	call := gatewayCall{agent: c.Agent, turnID: c.TurnID, response: hashOfWords(c.Response), words: hashOfWords(c.Words), answered: in.Ledger.Now()}
	g := &in.gateway
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.calls) == maxGatewayCalls {
		g.calls = slices.Delete(g.calls, 0, maxGatewayCalls/8)
	}
	g.calls = append(g.calls, call)
}

// distance returns how far from a span's end the call was answered, if the span tells of it.
// Words count only where an id is lacking. Mocks and caches repeat both, so the time must fit too.
func (c *gatewayCall) distance(span *gatewayCall, start time.Time) (time.Duration, bool) {
	same := c.words == span.words && c.words != 0
	if c.response != 0 && span.response != 0 {
		same = c.response == span.response
	}
	if !same || c.agent != span.agent || c.answered.Before(start.Add(-clockSlack)) || c.answered.After(span.answered.Add(clockSlack)) {
		return 0, false
	}
	return span.answered.Sub(c.answered).Abs(), true
}

// claim returns the turn of the call that the parts tell of, or nothing. No other trace can then claim that call.
func (g *gatewayCalls) claim(agent event.Pseudonym, parts []event.Event) (turnID string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.calls) == 0 {
		return ""
	}
	found, nearest := -1, time.Duration(math.MaxInt64)
	for _, p := range parts {
		span := gatewayCall{agent: agent, response: hashOfWords(p.Span.Response), words: hashOfWords(p.Output), answered: p.Span.End}
		for i := range g.calls {
			if distance, tells := g.calls[i].distance(&span, p.Time); tells && distance < nearest {
				found, nearest = i, distance
			}
		}
	}
	if found < 0 {
		return ""
	}
	turnID = g.calls[found].turnID
	g.calls = slices.Delete(g.calls, found, found+1)
	return turnID
}

// join moves a traced turn that is not stored yet into the gateway's turn of the same call, if there is one.
// Its spans are stored and judged there, so a breach that only they show still counts.
func (in *Intake) join(agent string, c *turn) {
	known, err := in.Ledger.Agent(agent)
	if err != nil || c.stored > 0 {
		return
	}
	if id := in.gateway.claim(known.Pseudonym, c.parts); id != "" {
		c.id = id
		for i := range c.parts {
			p := &c.parts[i]
			p.ID, p.TraceID, p.Span.Unseen = id, c.name, false
		}
	}
}

// storedTurn returns the id and the parts of the traced turn with a name, which is its id unless it has joined another.
func storedTurn(l *ledger.Ledger, agent, name string) (id string, parts []event.Event, err error) {
	if parts, err = l.Parts(agent, name); !errors.Is(err, ledger.ErrNotFound) {
		return name, parts, err
	}
	joined, err := l.TurnOfTrace(agent, name)
	if err != nil {
		return "", nil, err
	}
	if joined.Stamp.Writer.Route != event.RouteGateway {
		return "", nil, ledger.ErrNotFound
	}
	parts, err = l.Parts(agent, joined.Event.ID)
	// Each call of a tool loop may have a trace of its own.
	return joined.Event.ID, slices.DeleteFunc(parts, func(p event.Event) bool { return p.TraceID != name }), err
}
