package otlp

import (
	"cmp"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/teachclaw/substrate/ledger/event"
)

// The tables in this file say in which attributes the conventions put things, the most trusted first.
var (
	kindAttributes = []string{
		"langfuse.observation.type", "openinference.span.kind", "gen_ai.operation.name", "traceloop.span.kind", "llm.request.type",
		"mlflow.spanType", "langsmith.span.kind", "gen_ai.span.kind",
	}
	modelAttributes = []string{
		"langfuse.observation.model.name", "gen_ai.response.model", "gen_ai.request.model", "llm.model_name", "ai.response.model", "ai.model.id",
		"mlflow.llm.model",
	}
	// metadataPrefixes go in front of the name of a value that the engine attached.
	metadataPrefixes = []string{
		"substrate.", "langfuse.trace.metadata.", "langfuse.observation.metadata.", "metadata.", "ai.telemetry.metadata.",
		"traceloop.association.properties.", "langsmith.metadata.", "",
	}
	plumbingAttributes = []string{"http.request.method", "http.method", "db.system.name", "db.system", "rpc.system", "rpc.system.name", "messaging.system"}

	// textAttributes hold a whole side in one value.
	textAttributes = map[side][]string{
		input: {
			"langfuse.observation.input", "gen_ai.input.messages", "ai.prompt.messages", "ai.prompt", "gen_ai.prompt", "input.value",
			"traceloop.entity.input", "mlflow.spanInputs", "gcp.vertex.agent.llm_request", "request_data", "lk.pii.user_input", "lk.user_input",
			"lk.pii.user_transcript", "lk.user_transcript", "llm.prompts", "langfuse.trace.input",
		},
		output: {
			"langfuse.observation.output", "gen_ai.output.messages", "ai.response.text", "ai.result.text", "ai.response.object", "ai.result.object",
			"gen_ai.output", "gen_ai.completion", "output.value", "traceloop.entity.output", "mlflow.spanOutputs", "gcp.vertex.agent.llm_response",
			"response_data", "lk.pii.response.text", "lk.response.text", "final_result", "langfuse.trace.output",
		},
	}
	// callTextAttributes have names so plain that they count only on a model call.
	callTextAttributes = map[side][]string{input: {"input", "raw_input", "prompt"}, output: {"output", "response"}}
	// conversationAttributes hold both sides.
	conversationAttributes = []string{"pydantic_ai.all_messages", "all_messages_events", "events"}
	// spreadPrefixes begin the attributes of a conversation that has some for each message.
	spreadPrefixes = map[side][]string{
		input:  {"llm.input_messages.", "gen_ai.prompt.", "llm.prompts."},
		output: {"llm.output_messages.", "gen_ai.completion.", "llm.completions.", "llm.choices."},
	}
)

// A role is what a span does in a turn. Of several that it claims, the greatest counts.
type role int

const (
	wrapper   role = iota + 1 // may wrap calls: an agent, a chain, the engine's own span
	call                      // asks the model
	step                      // a tool or a retrieval: its text is not the conversation
	guard                     // a guardrail or a planner: it hears the child, and the child does not hear it
	evaluator                 // reads a turn afterwards
)

// roles gives the role by the bare value of one of kindAttributes.
var roles = map[string]role{
	"span": wrapper, "agent": wrapper, "chain": wrapper, "invokeagent": wrapper, "invokeworkflow": wrapper, "workflow": wrapper, "task": wrapper,

	"generation": call, "llm": call, "chat": call, "chatmodel": call, "completion": call, "textcompletion": call, "generatecontent": call, "callllm": call,

	"tool": step, "executetool": step, "retriever": step, "retrieval": step, "reranker": step, "rerank": step, "embedding": step,
	"embeddings": step, "event": step, "prompt": step, "createagent": step, "memory": step,

	"guardrail": guard, "guardrails": guard, "applyguardrail": guard, "moderation": guard, "plan": guard, "planner": guard,

	"evaluator": evaluator, "evaluation": evaluator,
}

func (a attributes) role(usage event.Usage) (r role) {
	for _, name := range kindAttributes {
		r = max(r, roles[bare(a.label(name))])
	}
	switch operation := a.label("ai.operationId"); { // the Vercel AI SDK's
	case operation == "ai.toolCall", strings.HasPrefix(operation, "ai.embed"), strings.HasPrefix(operation, "ai.rerank"):
		r = max(r, step)
	case strings.Contains(operation, ".do"):
		r = max(r, call)
	case operation != "": // It repeats its last call.
		r = max(r, wrapper)
	}
	switch {
	case a.label("gen_ai.guardrail.name") != "":
		return guard
	case r != 0:
		return r
	case a.text("final_result", "all_messages_events", "pydantic_ai.all_messages") != "": // a whole run of Pydantic AI
		return wrapper
	case a.label(modelAttributes...) != "" || usage != event.Usage{}:
		return call
	}
	return wrapper
}

// splitSession makes a root of each turn of LiveKit's, which traces a whole session under one.
// Its transcription of the child stands apart from the reply, so that is read only for a child at risk.
func splitSession(span ptrace.Span) {
	switch span.Name() {
	case "user_turn":
		span.Attributes().PutStr("substrate.mode", event.ModeInternal)
		fallthrough
	case "agent_turn":
		span.SetParentSpanID(pcommon.NewSpanIDEmpty())
	}
}

// side returns a reader that has been given the span's best record of one side: the first that is whole, or else the first with words.
func (a attributes) side(span ptrace.Span, s side, isCall bool) *reader {
	var best *reader
	var bestText string
	try := func(read func(*reader)) (done bool) {
		r := &reader{side: s, isCall: isCall}
		read(r)
		text, gap := r.result()
		done = gap == "" && text != ""
		if done || best == nil || bestText == "" && (text != "" || best.gap == "" && (gap != "" || r.found)) {
			best, bestText = r, text
			best.gap = gap
		}
		return done
	}
	for _, prefix := range spreadPrefixes[s] {
		const defaultAttributeLimit = 128 // It cuts a long conversation short of its last message.
		done := try(func(r *reader) {
			list, fromFirst := a.messages(prefix)
			for _, message := range list {
				r.readSpread(message)
			}
			if r.found && s == input && fromFirst && (span.DroppedAttributesCount() > 0 || span.Attributes().Len() == defaultAttributeLimit) {
				r.cutShort()
			}
		})
		if done {
			return best
		}
	}
	names := textAttributes[s]
	if isCall {
		names = slices.Concat(names, callTextAttributes[s])
	}
	for _, name := range names {
		if text := a.text(name); text != "" && try(func(r *reader) { r.readText(text, 0) }) {
			return best
		}
	}
	if try(func(r *reader) { r.readEvents(span) }) {
		return best
	}
	if text := a.text(conversationAttributes...); hasRoles.MatchString(text) {
		try(func(r *reader) {
			r.withReply = true
			r.read(parse(text), 0)
		})
	}
	return best
}

// readSpread reads one message of a conversation that is spread over attributes.
func (r *reader) readSpread(message *value) {
	who, hasRole := speakerOf(message)
	content := message.get("content").text
	switch {
	case !hasRole && content != "":
		r.readText(content, 0)
	case hasRole || r.side == output:
		r.add(who, contentOf(message), callsTool(message))
		r.gap = "" // An earlier message is history.
		if looksCut(content) && who != other {
			r.gap = event.GapCut
		}
	}
}

// readEvents reads the span events that are one message, or one piece of the reply, each.
func (r *reader) readEvents(span ptrace.Span) {
	for _, e := range span.Events().All() {
		isPiece := strings.HasSuffix(e.Name(), "completion.chunk")
		isReply := isPiece || e.Name() == "gen_ai.choice"
		if _, known := speakers[bare(e.Name())]; !known && !isPiece || isReply != (r.side == output) {
			continue
		}
		a := attributes{}
		a.add(e.Attributes())
		message := &value{kind: anObject, text: e.Name()}
		for name := range a {
			item := stringValue(strings.TrimPrefix(name, "message."), a.text(name))
			if body := parse(item.text); body.get("content", "message", "tool_calls") != noValue && name != "content" {
				item, body.name = body, "message"
			} else if name == "gen_ai.event.content" {
				item.name = "content"
			}
			message.items = append(message.items, item)
		}
		r.streaming = isPiece
		r.add(cmp.Or(speakers[bare(e.Name())], model), contentOf(message), callsTool(message))
		if slices.ContainsFunc(message.items, func(item *value) bool { return item.cut || looksCut(item.text) }) {
			r.gap = event.GapCut
		}
	}
	if r.found && span.DroppedEventsCount() > 0 {
		r.cutShort()
	}
}
