package otlp

import (
	"cmp"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/teachclaw/substrate/ledger/event"
)

// A spanPart is a part of a turn whose agent is still to be settled.
type spanPart struct {
	// Part's AgentID is the agent that the span names, if it names one.
	Part event.Event `json:"part"`
	// Hint says that the name came from an attribute other than the first.
	// Frameworks fill those with ids of their own.
	Hint bool `json:"hint,omitzero"`
	// Idle says that the span adds nothing, unless it links others to their root.
	Idle bool `json:"idle,omitzero"`
}

// spansOf returns what each span says about a turn, read by itself.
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
					continue
				}
				if scopeSpans.Scope().Name() == "livekit-agents" {
					splitSession(span)
				}
				s := mapSpan(span, shared, agentAttributes)
				if fit(&s.Part) {
					receipt.remark("a span's text was cut to fit 256 KiB")
				}
				spans = append(spans, s)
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
	m.session = cmp.Or(a.metadata("session_id"), a.label("langfuse.session.id", "session.id", "gen_ai.conversation.id", "ai.telemetry.metadata.sessionId"))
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

func mapSpan(span ptrace.Span, shared marks, agentAttributes []string) spanPart {
	a := attributes{}
	a.add(span.Attributes())
	for _, e := range span.Events().All() {
		if strings.HasPrefix(e.Name(), "gen_ai.") && e.Name() != "gen_ai.evaluation.result" { // Content may be recorded in an event.
			a.add(e.Attributes())
		}
	}
	own, usage := a.marks(agentAttributes), a.usage()
	role, named := a.role(usage), own
	if own.agent == "" || own.hint && shared.agent != "" && !shared.hint {
		named = shared
	}
	part := event.Event{
		Type: event.TurnPart, AgentID: named.agent, ID: span.TraceID().String(),
		Time: timeOf(cmp.Or(span.StartTimestamp(), span.EndTimestamp())),
		Span: &event.Span{
			Version: event.SpanVersion, ID: span.SpanID().String(), Parent: span.ParentSpanID().String(), End: timeOf(span.EndTimestamp()),
			Root: a.isRoot(span), Enclosing: role == wrapper, Response: a.label("gen_ai.response.id"),
		},
		Mode:    cmp.Or(own.mode, shared.mode),
		Trigger: cmp.Or(own.trigger, shared.trigger),

		ConstitutionHash: cmp.Or(own.constitutionHash, shared.constitutionHash),
		PrefixHash:       cmp.Or(own.prefixHash, shared.prefixHash),
		SessionID:        cmp.Or(own.session, shared.session),
		Variant:          cmp.Or(own.variant, shared.variant),
		Blocked:          own.blocked,
	}
	if role != step {
		part.Model, part.Usage = a.label(modelAttributes...), usage
	}
	if role != step && role != evaluator {
		a.readWords(span, role == call, &part)
	}
	a.setUse(role, &part)
	// A health check or a query is a trace too, and must not count as a child's turn. Nor must the spans around LiveKit's turns.
	plumbing := a.text(plumbingAttributes...) != "" || span.Name() == "agent_session" || span.Name() == "job_entrypoint"
	own.session = "" // Every span of a web app may have one.
	useful := hasContent(&part) || own != marks{} || role == call || role >= guard || part.Span.Root && !plumbing
	return spanPart{Part: part, Hint: named.hint, Idle: !useful}
}

// isRoot reports whether a span begins the engine's work, though it may go on with a caller's trace.
func (a attributes) isRoot(span ptrace.Span) bool {
	const remoteParent = 0x300 // known, and so
	return span.ParentSpanID().IsEmpty() || span.Flags()&remoteParent == remoteParent || span.Kind() == ptrace.SpanKindServer ||
		a.text("langfuse.internal.is_app_root") == "true" || a.text("langfuse.internal.as_root") == "true"
}

// readWords gives a part its text, and notes what is missing from it.
func (a attributes) readWords(span ptrace.Span, isCall bool, part *event.Event) {
	in, out := a.side(span, input, isCall), a.side(span, output, isCall)
	part.Input, part.Span.InputGap = in.result()
	part.Output, part.Span.OutputGap = out.result()
	part.Span.InputGuessed = in.guessed
	if part.Output == "null" || !isCall && (part.Output == "None" || part.Output == "undefined") { // A model may well answer with those two.
		part.Output = ""
	}
	if !isCall {
		return
	}
	if part.Usage.CachedTokens == nil {
		if within := usageInAnswer(a.text(textAttributes[output]...)); within.CachedTokens != nil || part.Usage == (event.Usage{}) {
			part.Usage = within
		}
	}
	if part.Output == "" && (span.DroppedAttributesCount() > 0 || span.DroppedEventsCount() > 0) {
		part.Span.OutputGap = cmp.Or(part.Span.OutputGap, event.GapDropped)
	}
}

// setUse notes whether the child got what a span says, by the span's own marks.
func (a attributes) setUse(role role, part *event.Event) {
	span := part.Span
	internal := strings.EqualFold(part.Mode, event.ModeInternal)
	if internal {
		part.Mode = ""
	}
	switch {
	case role == evaluator, role == step && !span.Root:
		span.Use = event.UseNone
	case internal, role == guard:
		span.Use = event.UseInternal
	case part.Blocked && !span.Root && a.label("langfuse.trace.metadata.blocked") == "":
		span.Use, part.Blocked = event.UseDraft, false
	}
	span.NoTurn = span.Root && span.Parent == "" && (internal || role == evaluator)
}

func hasContent(part *event.Event) bool {
	return part.Input != "" || part.Output != "" || part.Model != "" || part.Usage != event.Usage{} ||
		part.Span.InputGap != "" || part.Span.OutputGap != ""
}

func timeOf(t pcommon.Timestamp) time.Time {
	if t == 0 {
		return time.Time{}
	}
	return t.AsTime()
}

// fit cuts the middle out of text that would make an event too large, and reports whether it did.
func fit(part *event.Event) bool {
	const room = event.MaxEventBytes - 8<<10 // The rest is for ids and labels.
	if len(part.Input)+len(part.Output) <= room {
		return false
	}
	shorten(&part.Input, &part.Span.InputGap, max(room/2, room-len(part.Output)))
	shorten(&part.Output, &part.Span.OutputGap, room-len(part.Input))
	return true
}

func shorten(text *string, gap *event.Gap, size int) {
	if len(*text) > size {
		*text, *gap = event.Shorten(*text, size), event.GapCut
	}
}
