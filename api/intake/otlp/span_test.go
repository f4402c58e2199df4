package otlp

import (
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/teachclaw/substrate/ledger/event"
)

var start = time.Date(2026, 5, 11, 9, 0, 0, 0, time.UTC)

// A testSpan with id 1 is the root, and any other is its child.
type testSpan struct {
	trace, id  int
	attributes map[string]any
}

func traceID(n int) pcommon.TraceID { return pcommon.TraceID{0xab, byte(n >> 8), byte(n)} }

func export(spans ...testSpan) ptrace.Traces {
	traces := ptrace.NewTraces()
	list := traces.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty().Spans()
	for _, s := range spans {
		span := list.AppendEmpty()
		span.SetTraceID(traceID(s.trace))
		span.SetSpanID(pcommon.SpanID{byte(s.id >> 8), byte(s.id)})
		from := start.Add(time.Duration(s.id) * time.Millisecond)
		span.SetStartTimestamp(pcommon.NewTimestampFromTime(from))
		span.SetEndTimestamp(pcommon.NewTimestampFromTime(start.Add(time.Minute)))
		if s.id != 1 {
			span.SetParentSpanID(pcommon.SpanID{0, 1})
			span.SetEndTimestamp(pcommon.NewTimestampFromTime(from.Add(time.Millisecond)))
		}
		if err := span.Attributes().FromRaw(s.attributes); err != nil {
			panic(err)
		}
	}
	return traces
}

func partOf(t testing.TB, id int, attributes map[string]any) event.Event {
	t.Helper()
	spans := spansOf(export(testSpan{1, id, attributes}), []string{agentAttribute}, new(Receipt))
	if len(spans) != 1 {
		t.Fatalf("got %d spans of %v", len(spans), attributes)
	}
	return spans[0].Part
}

const injected = `<substrate-memory>\nlikes cats\n</substrate-memory>\n\n<substrate-runtime>\naccuracy 0.5\n</substrate-runtime>`

var textCases = []struct {
	name        string
	side        side
	value, want string
}{
	{"plain", input, "1/2+1/3=?", "1/2+1/3=?"},
	{"numbers are words", input, "[1, 2]", "[1, 2]"},
	{"broken JSON is words", input, `{"x": `, `{"x": `},
	{"escapes", output, `"\u5148\u901a\u5206"`, "先通分"},
	{"half an emoji", output, `{"role":"assistant","content":"ok \ud83d"}`, "ok \ufffd"},
	{"history", input, `{"messages":[{"role":"system","content":"rules"},{"role":"user","content":"old"},
		{"role":"assistant","content":"older answer"},{"role":"user","content":"\u65b0"}]}`, "新"},
	{"injected blocks", input, `[{"role":"user","content":[{"type":"text","text":"` + injected + `"},{"type":"text","text":"hi"}]}]`, "hi"},
	{"injected in front", input, `"` + injected + `\n\nhi"`, "hi"},
	{"the agent speaks first", input, `[{"role":"user","content":"old"},{"role":"assistant","content":"a"},{"role":"user","content":"` + injected + `"}]`, ""},
	{"nothing after the history", input, `[{"role":"user","content":"old"},{"role":"assistant","content":"a"}]`, ""},
	{"two messages in a row", input, `[{"role":"user","content":"a"},{"role":"user","content":"b"}]`, "a\nb"},
	{"OpenAI tool loop", input, `[{"role":"user","content":"q"},{"role":"assistant","content":"wait","tool_calls":[{}]},{"role":"tool","content":"42"}]`, "q"},
	{"Anthropic tool loop", input, `[{"role":"user","content":"q"},{"role":"assistant","content":[{"type":"tool_use"}]},
		{"role":"user","content":[{"type":"tool_result","content":"42"}]}]`, "q"},
	{"Responses tool loop", input, `[{"role":"user","content":"q"},{"type":"function_call"},{"type":"function_call_output","output":"42"}]`, "q"},
	{"GenAI parts", output, `[{"role":"assistant","parts":[{"type":"reasoning","content":"hm"},{"type":"text","content":"yes"}]}]`, "yes"},
	{"Anthropic blocks", output, `[{"type":"thinking","thinking":"hm"},{"type":"text","text":"a"},{"type":"text","text":"b"}]`, "a\nb"},
	{"a completion", output, `{"choices":[{"message":{"role":"assistant","content":"yes"}}]}`, "yes"},
	{"thinking in the reply", output, `{"role":"assistant","content":"<think>\nMy score is low.\n</think>\n\nyes"}`, "yes"},
	{"thinking that is not closed", output, "<think>hm", ""},
	{"a reply about thinking", output, "Tags look like <think>this</think>.", "Tags look like <think>this</think>."},
	{"a refusal", output, `{"role":"assistant","content":null,"refusal":"no"}`, "no"},
	{"Gemini", output, `{"candidates":[{"content":{"role":"model","parts":[{"text":"hm","thought":true},{"text":"yes"}]}}]}`, "yes"},
	{"LangChain", input, `{"messages":[[{"type":"constructor","kwargs":{"type":"human","content":"q"}}]]}`, "q"},
	{"a graph's state", output, `{"messages":[{"type":"ai","content":"old"},{"type":"human","content":"q"},{"type":"ai","content":"new"}]}`, "new"},
	{"only a tool call", output, `{"role":"assistant","content":null,"tool_calls":[{"function":{"name":"f"}}]}`, ""},
	{"a structured answer stays whole", output, `{"answer":"3","why":"\u56e0"}`, `{"answer": "3", "why": "因"}`},
}

func TestACallKeepsOnlyTheTurnsOwnText(t *testing.T) {
	for _, c := range textCases {
		name := map[side]string{input: "langfuse.observation.input", output: "langfuse.observation.output"}[c.side]
		part := partOf(t, 2, map[string]any{"langfuse.observation.type": "generation", name: c.value})
		if got := part.Input + part.Output; got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestMapping(t *testing.T) {
	usage := func(in, cached, out int64) event.Usage {
		return event.Usage{InputTokens: &in, CachedTokens: &cached, OutputTokens: &out}
	}
	for name, c := range map[string]struct {
		attributes map[string]any
		want       event.Event
	}{
		"nothing is made up": {nil, event.Event{}},
		"a program's state":  {map[string]any{"input.value": `{"question":"q","history":["old"]}`, "output.value": `{"status":"ok"}`}, event.Event{Input: "q"}},
		"a tool":             {map[string]any{"openinference.span.kind": "TOOL", "output.value": "42"}, event.Event{}},
		"thinking passed on": {map[string]any{"output.value": "<think>hm</think>yes"}, event.Event{Output: "yes"}},
		"metadata": {
			map[string]any{"langfuse.trace.metadata.mode": "dream", "substrate.trigger": "Agent", "metadata": `{"constitution_hash":"c"}`, "prefix_hash": "p"},
			event.Event{Mode: "dream", Trigger: "agent", ConstitutionHash: "c", PrefixHash: "p"}},
		"another meaning of trigger": {map[string]any{"trigger": "cron"}, event.Event{}},
		"spread messages": {map[string]any{
			"llm.input_messages.2.message.role": "user", "llm.input_messages.2.message.content": "old",
			"llm.input_messages.9.message.role": "assistant", "llm.input_messages.9.message.content": "a",
			"llm.input_messages.10.message.role": "user", "llm.input_messages.10.message.contents.0.message_content.text": "new",
			"gen_ai.completion.0.content": "yes",
		}, event.Event{Input: "new", Output: "yes"}},
		"a structured attribute": {
			map[string]any{"gen_ai.input.messages": []any{map[string]any{"role": "user", "parts": []any{map[string]any{"type": "text", "content": "1<2"}}}}},
			event.Event{Input: "1<2"}},
		"Langfuse usage": {
			map[string]any{"langfuse.observation.usage_details": `{"input":50,"input_cached_tokens":950,"output":20,"output_reasoning_tokens":5,"total":1025}`},
			event.Event{Usage: usage(1000, 950, 25)}},
		"Anthropic's usage": {
			map[string]any{"langfuse.observation.usage_details": `{"input_tokens":5,"cache_read_input_tokens":90,"cache_creation_input_tokens":5,"output_tokens":2}`},
			event.Event{Usage: usage(100, 90, 2)}},
		"OpenAI's usage": {
			map[string]any{"langfuse.observation.usage_details": `{"prompt_tokens":100,"prompt_tokens_details":{"cached_tokens":90},"completion_tokens":2}`},
			event.Event{Usage: usage(100, 90, 2)}},
		"GenAI usage": {
			map[string]any{"gen_ai.usage.input_tokens": 100, "gen_ai.usage.cache_read.input_tokens": "90", "gen_ai.usage.output_tokens": 2.0, "gen_ai.request.model": "m"},
			event.Event{Usage: usage(100, 90, 2), Model: "m"}},
		"input without the cached": {
			map[string]any{"llm.token_count.prompt": 10, "llm.token_count.prompt_details.cache_read": 90, "llm.token_count.completion": 2},
			event.Event{Usage: usage(100, 90, 2)}},
		"a count that is none": {map[string]any{"gen_ai.usage.input_tokens": -1}, event.Event{}},
	} {
		got := partOf(t, 1, c.attributes)
		got.Type, got.ID, got.Time, got.Span = "", "", time.Time{}, nil
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestPlumbingIsNoTurn(t *testing.T) {
	traces := export(testSpan{1, 1, map[string]any{"http.request.method": "GET"}}, testSpan{1, 2, map[string]any{"x": "y"}})
	traces.ResourceSpans().At(0).Resource().Attributes().PutStr(agentAttribute, "a")
	f := newFixture(t)
	if receipt, err := f.Traces(t.Context(), collector, traces); err != nil || receipt.Message() != "" || f.Ledger.Size() != 0 {
		t.Errorf("error %v, receipt %+v, %d records", err, receipt, f.Ledger.Size())
	}
	if receipt := f.send(testSpan{2, 1, map[string]any{"rpc.system.name": "grpc"}}); receipt.Message() != "" || f.heldFiles() != nil {
		t.Errorf("receipt %+v, files %v", receipt, f.heldFiles())
	}
}

func TestLongTextKeepsBothEnds(t *testing.T) {
	part := partOf(t, 1, map[string]any{agentAttribute: "a", "input.value": "q", "output.value": "首" + strings.Repeat("长", 200_000) + "尾"})
	if err := part.Validate(start.Add(time.Hour)); err != nil {
		t.Fatal(err)
	}
	if part.Input != "q" || !strings.HasPrefix(part.Output, "首") || !strings.HasSuffix(part.Output, "尾") {
		t.Error("an end is missing")
	}
}

func FuzzText(f *testing.F) {
	for _, c := range textCases {
		f.Add(c.value, true)
	}
	for _, c := range shapeCases {
		f.Add(c.value, c.kind == "generation")
	}
	f.Fuzz(func(t *testing.T, value string, isCall bool) {
		kind := map[bool]string{true: "generation", false: "span"}[isCall]
		part := partOf(t, 1, map[string]any{"langfuse.observation.type": kind, "input.value": value, "output.value": value})
		if !utf8.ValidString(part.Input + part.Output) {
			t.Errorf("%q gave invalid UTF-8", value)
		}
	})
}
