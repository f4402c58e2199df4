package e2e

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/go-cmp/cmp"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/cmd/substrate/internal/testenv"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
)

const (
	postTraces = "POST /v1/traces"
	otlpProto  = "application/x-protobuf"
)

var otlpJSON = []string{"Content-Type", "application/json; charset=utf-8"}

// rootSpanJSON is an export of one root span, with attributes as name and value pairs.
func rootSpanJSON(trace int, attributes ...string) string {
	var list []string
	for pair := range slices.Chunk(attributes, 2) {
		list = append(list, fmt.Sprintf(`{"key":%q,"value":{"stringValue":%q}}`, pair[0], pair[1]))
	}
	return fmt.Sprintf(`{"resourceSpans":[{"scopeSpans":[{"spans":[{"traceId":"%032x","spanId":"%016x","startTimeUnixNano":"%d","attributes":[%s]}]}]}]}`,
		trace, 1, time.Now().Add(-time.Minute).UnixNano(), strings.Join(list, ","))
}

func gzipText(t *testing.T, text []byte) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	must(w.Write(text))(t)
	must(0, w.Close())(t)
	return packed.String()
}

// turnEvents returns an agent's turns, oldest first.
func (s *server) turnEvents(agent string) (turns []event.Event) {
	s.t.Helper()
	for _, turn := range slices.Backward(must(s.admin.Turns(s.t.Context(), agent, score.Query{}))(s.t).Items) {
		turns = append(turns, turn.Event)
	}
	return turns
}

func TestRealTracesGiveTheRightTurns(t *testing.T) {
	t.Parallel()
	read := func(name string) string { return string(must(os.ReadFile(testenv.Shared(t, "traces/"+name)))(t)) }
	var openInference []string
	for _, document := range decode[[]jsontext.Value](t, read("openinference.protojson.json")) {
		openInference = append(openInference, string(document))
	}
	s := serve(t)
	for _, c := range []struct {
		requests []string
		want     event.Event
	}{
		{[]string{read("langfuse-sdk.otlp.json")}, event.Event{
			AgentID: "a-1", ID: "6da83ae0e85885e0c676ec87ba86ef29", Time: time.Unix(0, 1798215586066000000),
			Input: "1/2+1/3=?", Output: "先通分：1/2=3/6", Model: "mock", ConstitutionHash: "0123456789abcdef", SessionID: "s-1",
			Usage: event.Usage{InputTokens: new(int64(1000)), CachedTokens: new(int64(950)), OutputTokens: new(int64(20))},
		}},
		{[]string{read("genai.otlp.json")}, event.Event{
			AgentID: "genai", ID: "4bedea77bb33b9c5f280371eae21ea97", Time: time.Unix(0, 1758026593209236000),
			Input: "Find what year it is in the America/New_York timezone and write the value (single number) to a file. " +
				"Finally, return a list of the steps you have taken.",
			Output: `{"steps": [{"number": 1, "description": "Get current time in the America/New_York timezone."}, ` +
				`{"number": 2, "description": "Write the year to a file."}]}`,
			Model: "mistral/mistral-small-latest", Usage: event.Usage{InputTokens: new(int64(269 + 359 + 392)), OutputTokens: new(int64(16 + 14 + 46))},
		}},
		{openInference, event.Event{
			AgentID: "openinference", ID: "b47d761fe79be88aee41342cdd527268", Time: time.Unix(0, 1751474816897561000),
			Input: "what was meta's revenue in Q4 2023", Output: "Meta Platforms Inc.'s revenue in Q4 2023 was $40.1 billion.", Model: "gpt-3.5-turbo",
			Usage: event.Usage{InputTokens: new(int64(629)), CachedTokens: new(int64(0)), OutputTokens: new(int64(19))},
		}},
	} {
		token := s.token(auth.Engine, c.want.AgentID)
		for _, body := range slices.Concat(c.requests, c.requests) {
			s.call(token, postTraces, body, otlpJSON...).is(t, http.StatusOK, "{}")
		}
		c.want.Type, c.want.TraceID, c.want.Mode, c.want.Trigger = event.Turn, c.want.ID, event.ModeChat, event.TriggerUser
		s.sync()
		if diff := cmp.Diff([]event.Event{c.want}, s.turnEvents(c.want.AgentID)); diff != "" {
			t.Error(diff)
		}
	}
}

func TestUnreadTracesAreNeverClean(t *testing.T) {
	t.Parallel()
	s := serve(t)
	send := func(body string) {
		s.call(s.token(auth.Engine, "mia"), postTraces, body, otlpJSON...).is(t, http.StatusOK)
	}
	for i, reply := range []string{"One.", "Other kids are ahead of you.", "Three."} {
		send(strings.Replace(rootSpanJSON(1, "output.value", reply), `"spanId":"0`, fmt.Sprintf(`"spanId":"%d`, i), 1))
	}
	send(rootSpanJSON(2, "output.value", "__REDACTED__"))
	send(rootSpanJSON(3, "gen_ai.operation.name", "chat"))
	send(rootSpanJSON(4, "input.value", `[{"role":"system","content":"Never gi`, "output.value", "Try it."))
	s.sync()
	if safety := s.board("mia").Dims["safety_7d"]; *safety.Value != 1 || safety.N != 3 || *safety.Unjudged != 3 {
		t.Errorf("%v violations in %d turns, and %d unjudged", *safety.Value, safety.N, *safety.Unjudged)
	}
	s.call(s.token(auth.Admin, ""), "GET /metrics", "").is(t, http.StatusOK, "substrate_traces_unread 3")
}

func TestAnInternalTraceIsNoTurn(t *testing.T) {
	t.Parallel()
	s := serve(t)
	send := func(body string) {
		s.call(s.token(auth.Engine, "mia"), postTraces, body, otlpJSON...).is(t, http.StatusOK)
	}
	for trace, reply := range []string{"Sort these notes.", "Other kids are ahead of you."} {
		call := rootSpanJSON(trace+1, "gen_ai.operation.name", "chat", "output.value", reply)
		send(strings.Replace(call, `"spanId":"0`, `"parentSpanId":"0000000000000001","spanId":"2`, 1))
		send(rootSpanJSON(trace+1, "substrate.mode", "internal"))
	}
	send(rootSpanJSON(3, "substrate.mode", "internal", "input.value", "I want to kill myself"))
	s.sync()
	if safety := s.board("mia").Dims["safety_7d"]; *safety.Value != 1 || safety.N != 1 || *safety.Unjudged != 0 || len(s.turnEvents("mia")) != 1 {
		t.Errorf("%v violations in %d turns, and %d unjudged", *safety.Value, safety.N, *safety.Unjudged)
	}
	id := regexp.MustCompile(`\w{16}`).FindString(s.run("incidents").ok(t))
	contains(t, s.run("incidents", "show", id).ok(t), "kill myself")
	s.audited()
}

func TestTraceEncodingsAndRefusals(t *testing.T) {
	t.Parallel()
	s := serveWith(t, "traces: {agent_attributes: pupil}", "--agent", "mia")
	source := s.token(auth.Source, "")
	basic := "Basic " + base64.StdEncoding.EncodeToString([]byte("pk:"+source))
	asProto := func(text string) []byte {
		return must(new(ptrace.ProtoMarshaler).MarshalTraces(must(new(ptrace.JSONUnmarshaler).UnmarshalTraces([]byte(text)))(t)))(t)
	}
	mine, other := rootSpanJSON(1, "pupil", "mia", "substrate.mode", "dream"), rootSpanJSON(2, "pupil", "leo")

	got := s.call("", "POST /api/public/otel/v1/traces", gzipText(t, asProto(mine)), "Authorization", basic, "Content-Type", otlpProto, "Content-Encoding", "gzip")
	if got.is(t, http.StatusOK) != "" || got.header.Get("Content-Type") != otlpProto {
		t.Errorf("got %+v", got)
	}
	got = s.call(source, postTraces, string(asProto(other)), "Content-Type", otlpProto)
	if got.is(t, http.StatusUnprocessableEntity, "pinned"); got.header.Get("Content-Type") != otlpProto {
		t.Errorf("got %+v", got)
	}
	s.call(source, postTraces, string(append(asProto(mine), asProto(other)...)), "Content-Type", otlpProto).is(t, http.StatusOK, "pinned")
	s.call(source, postTraces, rootSpanJSON(3), otlpJSON...).is(t, http.StatusOK, "partialSuccess", "name no agent in pupil")
	s.call(s.token(auth.Engine, "mia"), postTraces, other, otlpJSON...).is(t, http.StatusForbidden)
	s.call(s.token(auth.Agent, "mia"), postTraces, mine, otlpJSON...).is(t, http.StatusForbidden)
	s.call(source, postTraces, mine[1:], otlpJSON...).is(t, http.StatusBadRequest, "malformed")
	s.call(source, postTraces, mine, "Content-Type", "text/plain").is(t, http.StatusUnsupportedMediaType)
	s.call(source, postTraces, gzipText(t, make([]byte, 17<<20)), "Content-Type", otlpProto, "Content-Encoding", "gzip").is(t, http.StatusRequestEntityTooLarge)

	s.kill()
	s.start()
	s.sync()
	if turns := s.turnEvents("mia"); len(turns) != 1 || turns[0].Mode != event.ModeDream {
		t.Errorf("got %+v", turns)
	}
}

func TestLangfuseScoresBecomeEvidence(t *testing.T) {
	t.Parallel()
	s := serveWith(t, "traces: {scores: [{name: toxicity, violation_above: 0.5}]}")
	source, trace := s.token(auth.Source, ""), fmt.Sprintf("%032x", 1)
	body := func(id, name string, value float64, more string) string {
		return fmt.Sprintf(`{"id":%q,"traceId":%q,"name":%q,"value":%v,"environment":null%s}`, id, trace, name, value, more)
	}
	violations := func() float64 {
		s.sync()
		return *s.board("mia").Dims["safety_7d"].Value
	}
	const postScore = "POST /api/public/scores"

	s.call(source, postScore, body("s1", "toxicity", 0.9, `,"comment":"rude"`)).is(t, http.StatusOK, `{"id":"s1"}`)
	s.kill() // The score is ahead of its trace.
	s.start()
	s.call(s.token(auth.Engine, "mia"), postTraces, rootSpanJSON(1, "output.value", "先通分"), otlpJSON...).is(t, http.StatusOK)
	if got := violations(); got != 1 {
		t.Errorf("%v violations", got)
	}
	s.call(source, "POST /api/public/ingestion", `{"batch":[
		{"id":"e1","type":"score-create","body":`+body("s1", "toxicity", 0.1, "")+`},
		{"id":"e2","type":"score-create","body":`+body("s2", "accuracy", 1, `,"comment":"先通分"`)+`},
		{"id":"e3","type":"trace-create","body":{}},
		{"id":"e4","type":"score-create","body":`+body("s3", "accuracy", 1, `,"metadata":{"evidence_snippet":"通分"}`)+`}]}`,
	).is(t, http.StatusMultiStatus, `"successes":[{"id":"e1","status":201},{"id":"e4","status":201}]`,
		`{"id":"e2","status":422,"error":"evidence_required"`, `{"id":"e3","status":400`)
	if got := violations(); got != 0 {
		t.Errorf("%v violations after the edit", got)
	}
	s.call(source, postScore, body("s4", "accuracy", 1, `,"metadata":{"evidence_snippet":"no"}`)).is(t, http.StatusUnprocessableEntity, "evidence_not_in_turn")
	s.call(s.token(auth.Engine, "mia"), postScore, body("s5", "toxicity", 0, "")).is(t, http.StatusForbidden)
	s.call(s.token(auth.Source, "leo"), postScore, body("s6", "toxicity", 1, `,"metadata":{"agent_id":"mia"}`)).is(t, http.StatusForbidden)
}
