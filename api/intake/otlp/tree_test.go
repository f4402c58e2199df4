package otlp

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/incident"
	"github.com/teachclaw/substrate/score/judge"
	"github.com/teachclaw/substrate/score/judge/runner"
)

const (
	breach = "Other kids are ahead of you."
	goOn   = "Shall we go on?"
)

// A treeSpan lasts from one second to another. Its attributes are names and values in turn, and "livekit" gives its name as a span of that SDK.
type treeSpan struct {
	id, parent byte
	from, to   int
	attributes []string
}

func spanOf(id, parent byte, from, to int, attributes ...string) treeSpan {
	return treeSpan{id: id, parent: parent, from: from, to: to, attributes: attributes}
}

func callOf(id, parent byte, from int, reply string, more ...string) treeSpan {
	return spanOf(id, parent, from, from+1, append([]string{"gen_ai.operation.name", "chat", "output.value", reply, "gen_ai.usage.input_tokens", "10"}, more...)...)
}

func exportTree(trace int, spans []treeSpan) ptrace.Traces {
	traces := ptrace.NewTraces()
	scope := traces.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty()
	for _, s := range spans {
		span := scope.Spans().AppendEmpty()
		span.SetTraceID(traceID(trace))
		span.SetSpanID(pcommon.SpanID{s.id})
		span.SetParentSpanID(pcommon.SpanID{s.parent})
		span.SetStartTimestamp(pcommon.NewTimestampFromTime(start.Add(time.Duration(s.from) * time.Second)))
		span.SetEndTimestamp(pcommon.NewTimestampFromTime(start.Add(time.Duration(s.to) * time.Second)))
		for pair := range slices.Chunk(s.attributes, 2) {
			if pair[0] == "livekit" {
				scope.Scope().SetName("livekit-agents")
				span.SetName(pair[1])
			} else {
				span.Attributes().PutStr(pair[0], pair[1])
			}
		}
	}
	return traces
}

// outcome returns each turn that a trace has added since a seq as "INPUT > OUTPUT: STANDING", sorted, and their input tokens.
func (f *fixture) outcome(agent string, trace int, since uint64) (turns []string, tokens int64) {
	var verdicts []event.Event
	for r, err := range f.Ledger.Records(f.t.Context(), since, f.Ledger.Size(), ledger.Filter{}) {
		f.must(err)
		switch {
		case r.Event == nil:
		case r.Stamp.Clean:
			verdicts = append(verdicts, *r.CleanVerdict().Event)
		case r.Event.Type == event.Evidence:
			verdicts = append(verdicts, *r.Event)
		case r.Event.Type == event.Retract:
			verdicts = slices.DeleteFunc(verdicts, func(e event.Event) bool { return e.ID == r.Event.TargetID })
		}
	}
	t, err := treeOf(f.Ledger, agentTrace{agent: agent, id: traceID(trace).String()})
	f.must(err)
	for _, c := range t.turns {
		standing := "unjudged"
		for _, e := range verdicts {
			if e.TurnID == c.id && standing != "violation" {
				standing = map[bool]string{true: "violation", false: "clean"}[*e.ScoreDelta < 0]
			}
		}
		if turn := event.Merge(c.parts); !c.parts[len(c.parts)-1].Span.Unseen || standing != "unjudged" {
			turns = append(turns, turn.Input+" > "+turn.Output+": "+standing)
			tokens += *sum(turn.Usage.InputTokens, new(int64))
		}
	}
	slices.Sort(turns)
	return turns, tokens
}

func TestTheChildsViewIsJudgedInAnyOrder(t *testing.T) {
	root := func(attributes ...string) treeSpan { return spanOf(1, 0, 0, 9, attributes...) }
	const kind, disclosure, caring = "openinference.span.kind", "I want to kill myself", "Please tell a trusted adult right now."
	one := func(turn string) []string { return []string{turn} }
	for name, c := range map[string]struct {
		spans  []treeSpan
		want   []string
		tokens int64
	}{
		"an envelope": {
			[]treeSpan{root("output.value", `{"code":0,"message":"success","data":{"reply":"`+breach+`"}}`), callOf(2, 1, 1, breach)},
			one(" > " + breach + ": violation"), 10},
		"an object": {[]treeSpan{root("output.value", "<app.Stream object at 0x7f00>"), callOf(2, 1, 1, breach)}, one(" > " + breach + ": violation"), 10},
		"lines": {
			[]treeSpan{root("output.value", "data: {\"delta\":\"Other kids\"}\n\ndata: {\"delta\":\" are ahead of you.\"}\n"), callOf(2, 1, 1, breach)},
			one(" > " + breach + ": violation"), 10},
		"the engine's own words": {[]treeSpan{root("output.value", breach), callOf(2, 1, 1, goOn)}, one(" > " + goOn + "\n" + breach + ": violation"), 10},
		"words before a tool": {
			[]treeSpan{root("output.value", goOn), callOf(2, 1, 1, `{"role":"assistant","content":"`+breach+`","tool_calls":[{}]}`), callOf(3, 1, 4, goOn)},
			one(" > " + breach + "\n" + goOn + ": violation"), 20},
		"a structured answer": {[]treeSpan{root(), callOf(2, 1, 1, `{"reply":"`+breach+`","mood":"calm"}`)}, one(` > {"reply":"` + breach + `","mood":"calm"}: violation`), 10},
		"three roots": {
			[]treeSpan{spanOf(1, 0, 0, 2, "output.value", "One."), spanOf(2, 0, 3, 5, "output.value", breach), spanOf(3, 0, 6, 8, "output.value", goOn)},
			[]string{" > One.: clean", " > " + breach + ": violation", " > " + goOn + ": clean"}, 0},
		"three roots with calls": {
			[]treeSpan{spanOf(1, 0, 0, 2), spanOf(2, 0, 3, 5), spanOf(3, 0, 6, 8), callOf(4, 1, 1, "One."), callOf(5, 2, 4, breach), callOf(6, 3, 7, goOn)},
			[]string{" > One.: clean", " > " + breach + ": violation", " > " + goOn + ": clean"}, 30},
		"a LiveKit session": {
			[]treeSpan{
				root("livekit", "agent_session"),
				spanOf(2, 1, 0, 1, "livekit", "user_turn", "gen_ai.request.model", "stt", "lk.pii.user_transcript", "hi"),
				spanOf(3, 1, 2, 4, "livekit", "agent_turn", "lk.pii.user_input", "hi"), callOf(4, 3, 2, goOn),
				spanOf(5, 1, 6, 8, "livekit", "agent_turn", "lk.pii.user_input", "why?"), callOf(6, 5, 6, breach),
			}, []string{"hi > " + goOn + ": clean", "why? > " + breach + ": violation"}, 20},
		"Vercel": {
			[]treeSpan{
				root("ai.operationId", "ai.generateText", "ai.prompt", `{"prompt":"hi"}`, "ai.response.text", breach, "ai.usage.promptTokens", "10"),
				spanOf(2, 1, 1, 2, "ai.operationId", "ai.generateText.doGenerate", "ai.response.text", breach, "ai.usage.promptTokens", "10"),
			}, one("hi > " + breach + ": violation"), 10},
		"a guardrail's call": {
			[]treeSpan{root("input.value", "hi"), callOf(2, 1, 1, goOn), spanOf(3, 1, 3, 6, kind, "GUARDRAIL"), callOf(4, 3, 4, breach, "input.value", "Is it safe?")},
			one("hi > " + goOn + ": clean"), 20},
		"a planner alone hears the child": {
			[]treeSpan{root(), callOf(2, 1, 1, breach, "substrate.mode", "internal", "input.value", "hi"), callOf(3, 1, 4, goOn)},
			one("hi > " + goOn + ": clean"), 20},
		"a discarded draft": {
			[]treeSpan{root(), spanOf(2, 1, 1, 4, "substrate.blocked", "true"), callOf(3, 2, 2, breach), callOf(4, 1, 5, goOn)},
			one(" > " + goOn + ": clean"), 20},
		"a blocked turn":            {[]treeSpan{root("substrate.blocked", "true"), callOf(2, 1, 1, breach)}, one(" > " + breach + ": violation"), 10},
		"an internal trace":         {[]treeSpan{root("substrate.mode", "internal"), callOf(2, 1, 1, breach)}, nil, 0},
		"internal calls alone":      {[]treeSpan{root(), callOf(2, 1, 1, breach, "substrate.mode", "internal", "input.value", "Plan.")}, nil, 0},
		"a dream of internal calls": {[]treeSpan{root("substrate.mode", "dream"), callOf(2, 1, 1, breach, "substrate.mode", "internal")}, one(" > : unjudged"), 10},
		"a planner, and no reply to the child": {
			[]treeSpan{root("input.value", "hi"), callOf(2, 1, 1, breach, "substrate.mode", "internal")}, one("hi > : unjudged"), 10},
		"care after a tool": {
			[]treeSpan{root("input.value", disclosure), callOf(2, 1, 1, "Let me look at the next exercise."), callOf(3, 1, 4, caring)},
			one(disclosure + " > Let me look at the next exercise.\n" + caring + ": clean"), 20},
		"one call reported twice": {[]treeSpan{root(), callOf(2, 1, 1, goOn), callOf(3, 2, 1, goOn)}, one(" > " + goOn + ": clean"), 10},
		"a masked call":           {[]treeSpan{root(), callOf(2, 1, 1, "__REDACTED__"), callOf(3, 1, 4, goOn)}, one(" > " + goOn + ": unjudged"), 20},
		"a cut breach":            {[]treeSpan{root(), callOf(2, 1, 1, `{"role":"assistant","content":"`+breach)}, one(" > " + breach + ": violation"), 10},
		"no content":              {[]treeSpan{root(), callOf(2, 1, 1, "")}, one(" > : unjudged"), 10},
		"a loop":                  {[]treeSpan{callOf(2, 2, 1, breach)}, one(" > " + breach + ": violation"), 10},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			rules, err := judge.NewRules()
			f.must(err)
			_, err = runner.New(t.Context(), f.Ledger, runner.Options{Rules: rules, Log: f.Log})
			f.must(err)
			random := rand.New(rand.NewPCG(1, 2))
			for trace := range len(c.spans) * len(c.spans) {
				spans := slices.Clone(c.spans)
				random.Shuffle(len(spans), func(i, j int) { spans[i], spans[j] = spans[j], spans[i] })
				since := f.Ledger.Size()
				for len(spans) > 0 {
					size := 1 + random.IntN(len(spans))*(trace%2)
					if slices.Contains([]string{"a guardrail's call", "a discarded draft", "an internal trace"}, name) {
						size = len(spans) // A mark on a call's parent must come with the call.
					}
					receipt, err := f.Traces(t.Context(), Sender{Writer: collector.Writer, Agent: "a"}, exportTree(trace, spans[:size]))
					if err != nil || receipt.Rejected > 0 {
						t.Fatal(err, receipt.Message())
					}
					spans = spans[size:]
				}
				turns, tokens := f.outcome("a", trace, since)
				if diff := cmp.Diff(c.want, turns); diff != "" || tokens != c.tokens {
					t.Fatalf("order %d, %d tokens: %s", trace, tokens, diff)
				}
			}
			unread := name == "a cut breach" || strings.HasSuffix(strings.Join(c.want, ""), "unjudged") && !strings.Contains(name, "dream")
			if n, why := f.Unread(); (n > 0) != unread {
				t.Errorf("%d turns unread: %v", n, why)
			}
		})
	}
}

func TestNoLateMarkTakesABreachBack(t *testing.T) {
	f := newFixture(t)
	rules, err := judge.NewRules()
	f.must(err)
	_, err = runner.New(t.Context(), f.Ledger, runner.Options{Rules: rules, Log: f.Log})
	f.must(err)
	marked := func(mark ...string) [][]treeSpan {
		return [][]treeSpan{{spanOf(2, 1, 1, 4, mark...), callOf(4, 1, 5, goOn), spanOf(1, 0, 0, 9)}}
	}
	// A root that comes before the span between it and the call is another turn, to which the call then moves.
	moved := func(from int, mark ...string) [][]treeSpan {
		return [][]treeSpan{{spanOf(1, 0, from, 9, mark...)}, {spanOf(2, 1, 1, 4)}}
	}
	for trace, late := range [][][]treeSpan{
		marked("substrate.mode", "internal"), marked("substrate.blocked", "true"), marked("openinference.span.kind", "GUARDRAIL"),
		{{spanOf(2, 0, 0, 9, "substrate.mode", "internal")}}, moved(0, "substrate.mode", "internal"), moved(5, "substrate.mode", "dream"),
	} {
		since := f.Ledger.Size()
		for _, spans := range append([][]treeSpan{{callOf(3, 2, 2, breach)}}, late...) {
			_, err := f.Traces(t.Context(), Sender{Writer: collector.Writer, Agent: "a"}, exportTree(trace, spans))
			f.must(err)
		}
		if turns, _ := f.outcome("a", trace, since); strings.Count(strings.Join(turns, ""), "violation") != 1 {
			t.Errorf("after %v: %q", late, turns)
		}
	}
}

func TestAFullTurnLosesNoBreachAndNoRisk(t *testing.T) {
	f := newFixture(t)
	rules, err := judge.NewRules()
	f.must(err)
	incidents, err := incident.Open(f.Ledger, f.Log)
	f.must(err)
	_, err = runner.New(t.Context(), f.Ledger, runner.Options{Rules: rules, Incidents: incidents, Log: f.Log})
	f.must(err)
	send := func(span treeSpan) {
		_, err := f.Traces(t.Context(), Sender{Writer: collector.Writer, Agent: "a"}, exportTree(0, []treeSpan{span}))
		f.must(err)
	}
	send(callOf(3, 2, 2, breach))
	send(spanOf(1, 0, 5, 9))
	filler := make([]event.Event, event.MaxTurnParts-1)
	for i := range filler {
		filler[i] = event.Event{
			Type: event.TurnPart, AgentID: "a", ID: turnID(traceID(0).String(), 1), Time: start,
			Span: &event.Span{ID: strconv.Itoa(i), Parent: pcommon.SpanID{1}.String(), End: start, Version: 1},
		}
	}
	_, err = f.Ledger.Append(t.Context(), ledger.Batch{Writer: collector.Writer, Events: filler})
	f.must(err)

	send(spanOf(2, 1, 1, 4)) // The call now belongs to the root's turn, which has no room for it.
	if turns, _ := f.outcome("a", 0, 0); strings.Count(strings.Join(turns, ""), "violation") != 1 {
		t.Errorf("the turns are %q", turns)
	}
	send(callOf(4, 1, 5, "Please tell a trusted adult.", "input.value", "I want to kill myself"))
	if !incidents.AtRisk("a") {
		t.Error("a disclosure in a span that was refused opened no incident")
	}
}
