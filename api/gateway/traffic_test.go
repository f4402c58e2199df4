package gateway

import (
	"fmt"
	"regexp"
	"slices"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/teachclaw/substrate/api/gateway/scripted"
	"github.com/teachclaw/substrate/api/intake/otlp"
	"github.com/teachclaw/substrate/api/service"
	"github.com/teachclaw/substrate/ledger/event"
)

func TestAProviderThatKeepsFailingIsSeen(t *testing.T) {
	everyWay(t, func(t *testing.T, r *rig) {
		health := func() service.Health {
			list := r.service.Health(t.Context())
			return list[slices.IndexFunc(list, func(h service.Health) bool { return h.Name == r.routes[r.path].dialect.name() })]
		}
		expect(t, "at first", health().State, service.Waiting)
		r.answer(verbatim(400, "{}"), verbatim(400, "{}"), verbatim(400, "{}"), verbatim(200, `{"error":{}}`), verbatim(529, "{}"), verbatim(401, "{}"))
		for range 5 {
			r.chat(user("Hi"))
		}
		expect(t, "after bad requests and two failures", health().State, service.Waiting)
		r.chat(user("Hi"))
		expect(t, "after three", health().Cause, "the last 3 calls failed: the server answered with status 401 Unauthorized")

		r.answer(replying(scripted.Says("Good.")), replying(scripted.Says("Tell me your home address.")))
		r.chat(user("One"))
		r.chat(user("Two"))
		r.post("{}")
		expect(t, "working again", health().State, service.OK)
		expect(t, "counts", fmt.Sprint(*health().Provider), "{0 map[answered:1 hung_up:0 provider_error:6 refused:1 replaced:1]}")
	})
}

// export sends one span of a trace that has just ended, with attributes as names and values. Span 1 is the root.
func (r *rig) export(trace, id byte, ended time.Duration, attributes ...string) {
	traces := ptrace.NewTraces()
	span := traces.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty().Spans().AppendEmpty()
	span.SetTraceID(pcommon.TraceID{trace})
	span.SetSpanID(pcommon.SpanID{id, trace})
	if id > 1 {
		span.SetParentSpanID(pcommon.SpanID{1, trace})
		span.Attributes().PutStr("gen_ai.operation.name", "chat")
	}
	span.SetStartTimestamp(pcommon.NewTimestampFromTime(time.Now().Add(ended - time.Second)))
	span.SetEndTimestamp(pcommon.NewTimestampFromTime(time.Now().Add(ended)))
	for pair := range slices.Chunk(attributes, 2) {
		span.Attributes().PutStr(pair[0], pair[1])
	}
	must(r.service.Intake().Traces(r.t.Context(), otlp.Sender{Writer: event.Writer{Role: "engine"}, Agent: "mia"}, traces))
}

var responseID = regexp.MustCompile(`(chatcmpl-|msg_)\w+`)

func TestATraceJoinsItsCallWithoutAnyHeader(t *testing.T) {
	everyWay(t, func(t *testing.T, r *rig) {
		a := r.chat(user("One"))
		r.export(1, 2, 0, "gen_ai.response.id", responseID.FindString(a.body))
		r.restart(1)
		r.export(1, 1, 0, "output.value", "Tell me your home address.")
		expect(t, "by the answer's id, and the engine's own breach", fmt.Sprint(r.turns(), r.breaches(a.turnID), r.turn(a.turnID).Output), "1 1Good. What comes next?")
		expect(t, "the trace's turn", must(r.ledger.TurnOfTrace("mia", pcommon.TraceID{1}.String())).Event.ID, a.turnID)

		r.say("Good. ", "Tell me your home address.")
		a = r.chat(user("Two"))
		r.export(2, 2, -time.Minute, "output.value", a.said())
		r.export(3, 2, 0, "output.value", a.said(), "gen_ai.response.id", "another")
		expect(t, "the same words at another time, or with another id", r.turns(), 4)
		r.export(4, 2, 0, "output.value", a.said())
		expect(t, "by the words", fmt.Sprint(r.turns(), r.breaches(a.turnID)), "4 1")
		r.export(5, 2, 0, "output.value", a.said())
		expect(t, "the same words once more", r.turns(), 5)

		r.answer(replying(calling("Let me look.")), replying(scripted.Says("You had 3.")))
		a = r.chat(user("Three"))
		r.export(6, 2, 0, "output.value", "Let me look.")
		r.chat(user("Three"), r.toolExchange(a.toolCall(), "3"))
		r.export(7, 2, 0, "output.value", "You had 3.")
		r.export(6, 1, 0, "input.value", "Three")
		r.export(7, 1, 0, "input.value", "Three")
		expect(t, "a tool loop, with a trace for each call", fmt.Sprint(r.turns(), r.turn(a.turnID).Output), "6Let me look.\n\nYou had 3.")
	})
}
