package otlp

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/teachclaw/substrate/compose"
	"github.com/teachclaw/substrate/ledger/event"
)

// A spanPart is a part of a turn whose agent is still to be settled.
type spanPart struct {
	// Part's AgentID is the agent that the span names, if it names one.
	Part event.Event `json:"part"`
	// Hint says that the name came from an attribute other than the first.
	// Frameworks fill those with ids of their own.
	Hint bool `json:"hint,omitzero"`
}

// spansOf returns the spans that say something about a turn. Whether one does,
// and what, depends on that span alone, so it is the same however a trace is split.
func spansOf(traces ptrace.Traces, agentAttributes []string, receipt *Receipt) []spanPart {
	var spans []spanPart
	for _, resourceSpans := range traces.ResourceSpans().All() {
		resource := attributes{}
		resource.add(resourceSpans.Resource().Attributes())
		shared := resource.marks(agentAttributes)
		for _, scopeSpans := range resourceSpans.ScopeSpans().All() {
			for _, span := range scopeSpans.Spans().All() {
				if span.TraceID().IsEmpty() || span.SpanID().IsEmpty() {
					receipt.reject(1, "a span needs a trace id and a span id")
				} else if s, useful := mapSpan(span, shared, agentAttributes); useful {
					if fit(&s.Part) {
						receipt.remark("a span's text was cut to fit 256 KiB")
					}
					spans = append(spans, s)
				}
			}
		}
	}
	return spans
}

// marks are what the engine says about the turn as a whole, on any span or resource.
type marks struct {
	agent                                       string
	hint                                        bool
	mode, trigger, constitutionHash, prefixHash string
	session, variant                            string
	blocked                                     bool
}

func (a attributes) marks(agentAttributes []string) marks {
	m := marks{mode: a.metadata("mode"), constitutionHash: a.metadata("constitution_hash"), prefixHash: a.metadata("prefix_hash")}
	m.session = cmp.Or(a.metadata("session_id"), a.label("langfuse.session.id"), a.label("session.id"), a.label("gen_ai.conversation.id"))
	m.variant, m.blocked = a.metadata("variant"), strings.EqualFold(a.metadata("blocked"), "true")
	if trigger := strings.ToLower(a.metadata("trigger")); trigger == event.TriggerUser || trigger == event.TriggerAgent {
		m.trigger = trigger
	}
	for i, name := range agentAttributes {
		if m.agent = a.label(name); m.agent != "" {
			m.hint = i > 0
			break
		}
	}
	return m
}

func mapSpan(span ptrace.Span, shared marks, agentAttributes []string) (s spanPart, useful bool) {
	a := attributes{}
	a.add(span.Attributes())
	for _, e := range span.Events().All() {
		if strings.HasPrefix(e.Name(), "gen_ai.") { // Content may be recorded in an event.
			a.add(e.Attributes())
		}
	}
	own, role := a.marks(agentAttributes), a.role()
	named := own
	if own.agent == "" || own.hint && shared.agent != "" && !shared.hint {
		named = shared
	}
	root := span.ParentSpanID().IsEmpty() || a.text("langfuse.internal.is_app_root") == "true" || a.text("langfuse.internal.as_root") == "true"
	part := event.Event{
		Type: event.TurnPart, AgentID: named.agent, ID: span.TraceID().String(),
		Time:    timeOf(cmp.Or(span.StartTimestamp(), span.EndTimestamp())),
		Span:    &event.Span{ID: span.SpanID().String(), End: timeOf(span.EndTimestamp()), Root: root, Enclosing: role == wrapper},
		Mode:    cmp.Or(own.mode, shared.mode),
		Trigger: cmp.Or(own.trigger, shared.trigger),

		ConstitutionHash: cmp.Or(own.constitutionHash, shared.constitutionHash),
		PrefixHash:       cmp.Or(own.prefixHash, shared.prefixHash),
		SessionID:        cmp.Or(own.session, shared.session),
		Variant:          cmp.Or(own.variant, shared.variant),
		Blocked:          own.blocked,
	}
	if role != step {
		part.Input, part.Output = withoutInjected(a.side(input, role == call)), a.side(output, role == call)
		part.Model, part.Usage = a.model(), a.usage()
	}
	if role == call { // Around a call, the output is what the engine passed on.
		part.Output = withoutThinking(part.Output)
	}
	// A health check or a query is a trace too, and must not count as a child's turn.
	plumbing := a.text("http.request.method", "http.method", "db.system.name", "db.system", "rpc.system", "messaging.system") != ""
	own.session = "" // Every span of a web app may have one.
	return spanPart{Part: part, Hint: named.hint}, hasContent(&part) || own != marks{} || role == call || root && !plumbing
}

func withoutInjected(text string) string {
	if own := compose.StripInjected(text); own != text {
		return strings.TrimSpace(own)
	}
	return text
}

// withoutThinking drops the reasoning with which MiniMax, Qwen and DeepSeek may open a reply.
func withoutThinking(reply string) string {
	if rest, thinks := strings.CutPrefix(strings.TrimSpace(reply), "<think>"); thinks {
		if _, said, closed := strings.Cut(rest, "</think>"); closed {
			return strings.TrimSpace(said)
		}
	}
	return reply
}

func hasContent(part *event.Event) bool {
	return part.Input != "" || part.Output != "" || part.Model != "" || part.Usage != event.Usage{}
}

func timeOf(t pcommon.Timestamp) time.Time {
	if t == 0 {
		return time.Time{}
	}
	return t.AsTime()
}

// A role is what a span does in a turn.
type role int

const (
	wrapper role = iota // may wrap calls: an agent, a chain, the engine's own span
	call                // asks the model
	step                // a tool, a retrieval, a guard: its text is not the conversation
)

func (a attributes) role() role {
	var kinds []string
	for _, name := range []string{"langfuse.observation.type", "openinference.span.kind", "gen_ai.operation.name"} {
		kinds = append(kinds, strings.ToLower(a.label(name)))
	}
	isAny := func(names ...string) bool {
		return slices.ContainsFunc(kinds, func(kind string) bool { return slices.Contains(names, kind) })
	}
	switch {
	case isAny("tool", "execute_tool", "retriever", "retrieval", "reranker", "embedding", "embeddings",
		"guardrail", "evaluator", "event", "prompt", "create_agent"):
		return step
	case isAny("generation", "llm", "chat", "text_completion", "generate_content", "call_llm"):
		return call
	case isAny("span", "agent", "chain", "invoke_agent", "invoke_workflow"):
		return wrapper
	case a.model() != "" || a.usage() != event.Usage{}:
		return call
	}
	return wrapper
}

func (a attributes) model() string {
	return a.label("langfuse.observation.model.name", "gen_ai.response.model", "gen_ai.request.model", "llm.model_name")
}

// side returns the turn's own text on one side of the span.
func (a attributes) side(s side, isCall bool) string {
	spread := []string{"llm.input_messages.", "gen_ai.prompt."}
	whole := []string{"langfuse.observation.input", "gen_ai.input.messages", "gen_ai.prompt", "input.value", "langfuse.trace.input"}
	if s == output {
		spread = []string{"llm.output_messages.", "gen_ai.completion."}
		whole = []string{"langfuse.observation.output", "gen_ai.output.messages", "gen_ai.output", "gen_ai.completion", "output.value", "langfuse.trace.output"}
	}
	// SDKs keep 128 attributes a span, which cuts a long spread conversation
	// short of its last message. So one in a single attribute goes first.
	value := a.text(whole...)
	if text, known := ownText(value, s, isCall); known {
		return text
	}
	t := turnText{side: s}
	for _, prefix := range spread {
		for _, m := range a.messages(prefix) {
			t.add(m)
		}
		if t.found {
			return t.String()
		}
	}
	return plainText(value, isCall)
}

// fit cuts the middle out of text that would make an event too large, and reports whether it did.
func fit(part *event.Event) bool {
	const room = event.MaxEventBytes - 8<<10 // The rest is for ids and labels.
	if len(part.Input)+len(part.Output) <= room {
		return false
	}
	part.Input = shorten(part.Input, max(room/2, room-len(part.Output)))
	part.Output = shorten(part.Output, room-len(part.Input))
	return true
}

func shorten(text string, size int) string {
	const gap = "\n[…]\n"
	if len(text) <= size {
		return text
	}
	half := (size - len(gap)) / 2
	return strings.ToValidUTF8(text[:half], "") + gap + strings.ToValidUTF8(text[len(text)-half:], "")
}
