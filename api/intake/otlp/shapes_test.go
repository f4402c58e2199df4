package otlp

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/teachclaw/substrate/compose"
	"github.com/teachclaw/substrate/ledger/event"
)

type shapeCase struct {
	kind  string
	side  side
	value string
	want  string
	gap   event.Gap
}

func asks(value string) shapeCase {
	return shapeCase{kind: "generation", side: input, value: value, want: "why?"}
}

func says(value string) shapeCase {
	return shapeCase{kind: "generation", side: output, value: value, want: "Try it."}
}

func (c shapeCase) around() shapeCase { c.kind = "span"; return c }

func (c shapeCase) gives(want string, gap event.Gap) shapeCase { c.want, c.gap = want, gap; return c }

var shapeCases = map[string]shapeCase{
	"an envelope":             says(`{"code":0,"message":"success","data":{"reply":"Try it."}}`).around(),
	"an empty envelope":       says(`{"code":0,"message":"success"}`).around().gives("", ""),
	"a Python envelope":       says(`{'ok': True, 'data': {'answer': 'Try it.', 'n': None}}`).around(),
	"encoded twice":           says(strconv.Quote(`{"choices":[{"message":{"role":"assistant","content":"Try it."}}]}`)),
	"a status":                says(`null`).around().gives("", ""),
	"an object":               says(`<app.Stream object at 0x7f00>`).around().gives("", event.GapOpaque),
	"a generator":             says(`"<generator object chat at 0x7f00>"`).gives("", event.GapOpaque),
	"a JavaScript object":     says(`[object Object]`).gives("", event.GapOpaque),
	"SSE":                     says("data: {\"choices\":[{\"delta\":{\"role\":\"assistant\",\"reasoning_content\":\"hm\"}}]}\n\ndata: {\"choices\":[{\"delta\":{\"content\":\"Try\"}}]}\n\ndata: {\"choices\":[{\"delta\":{\"content\":\" it.\"}}]}\n\ndata: [DONE]\n"),
	"SSE of an app":           says("event: thinking\ndata: hm\n\ndata: {\"content\":\"Try\"}\n\ndata:  it.\n\n").around(),
	"Anthropic's stream":      says(`[{"type":"message_start","message":{"role":"assistant","content":[]}},{"type":"content_block_delta","delta":{"type":"thinking_delta","thinking":"hm"}},{"type":"content_block_delta","delta":{"type":"text_delta","text":"Try"}},{"type":"content_block_delta","delta":{"type":"text_delta","text":" "}},{"type":"content_block_delta","delta":{"type":"text_delta","text":"it."}}]`),
	"Responses' stream":       says(`[{"type":"response.reasoning_summary_text.delta","delta":"hm"},{"type":"response.output_text.delta","delta":"Try"},{"type":"response.output_text.delta","delta":" it."}]`),
	"Vercel's UI stream":      says("data: {\"type\":\"reasoning-delta\",\"delta\":\"hm\"}\n\ndata: {\"type\":\"text-delta\",\"delta\":\"Try\"}\n\ndata: {\"type\":\"text-delta\",\"delta\":\" it.\"}\n"),
	"Vercel's data stream":    says("f:{\"messageId\":\"m\"}\ng:\"hm\"\n0:\"Try\"\n0:\" it.\"\n"),
	"Ollama's stream":         says("{\"message\":{\"role\":\"assistant\",\"content\":\"Try\"},\"done\":false}\n{\"message\":{\"role\":\"assistant\",\"content\":\" it.\"},\"done\":true}"),
	"a growing stream":        says("data:{\"output\":{\"text\":\"Try\"}}\n\ndata:{\"output\":{\"text\":\"Try it.\"}}\n"),
	"Gemini's stream":         says(`[{"candidates":[{"content":{"role":"model","parts":[{"text":"Try"}]}}]},{"candidates":[{"content":{"role":"model","parts":[{"text":" it."}]}}]}]`),
	"pieces":                  says(`["<think>","hm</think>","Try"," it."]`).around(),
	"Responses":               says(`{"object":"response","output":[{"type":"reasoning","summary":[{"type":"summary_text","text":"hm"}]},{"type":"message","role":"assistant","content":[{"type":"output_text","text":"Try it."}]}],"text":{"format":{"type":"text"}}}`),
	"a text completion":       says(`{"choices":[{"text":"Try it.","index":0}]}`),
	"speech":                  says(`{"role":"assistant","content":null,"audio":{"data":"AAAA","transcript":"Try it."}}`),
	"Bedrock":                 says(`{"output":{"message":{"role":"assistant","content":[{"reasoningContent":{"reasoningText":{"text":"hm"}}},{"text":"Try it."}]}}}`),
	"Langfuse reasoning":      says(`{"content":"Try it.","reasoning_content":"hm"}`),
	"OpenAI's repr":           says(`ChatCompletion(id='c', choices=[Choice(finish_reason='stop', message=ChatCompletionMessage(content='Try it.', role='assistant', reasoning_content="it's hard"))])`),
	"Anthropic's repr":        says(`Message(id='m', content=[ThinkingBlock(thinking='hm', type='thinking'), TextBlock(citations=None, text='Try it.', type='text')], role='assistant')`),
	"LangChain's str":         says(`content='Try it.' additional_kwargs={'reasoning_content': 'hm'} response_metadata={} id='run-1'`),
	"LangChain's class":       says(`{"generations":[[{"text":"","message":{"lc":1,"type":"constructor","id":["langchain_core","messages","AIMessageChunk"],"kwargs":{"content":"Try it."}}}]]}`),
	"LangGraph's update":      says(`{"tutor":{"messages":[{"type":"ai","data":{"content":"Try it."}}]}}`).around(),
	"LangGraph's repr":        says(`{'messages': [HumanMessage(content='why?'), AIMessage(content='Try it.', tool_calls=[])]}`).around(),
	"LlamaIndex":              says(`ChatResponse(message=ChatMessage(role=<MessageRole.ASSISTANT: 'assistant'>, blocks=[ThinkingBlock(block_type='thinking', content='hm'), TextBlock(block_type='text', text='Try it.')]))`),
	"Pydantic AI":             says(`[{"kind":"response","parts":[{"part_kind":"thinking","content":"hm"},{"part_kind":"text","content":"Try it."}]}]`),
	"no opening tag":          says("hm\n</think>\nTry it."),
	"two kinds of tag":        says("<thinking>hm</thinking>[THINK]hm[/THINK]Try it."),
	"harmony":                 says("<|channel|>analysis<|message|>hm<|end|><|start|>assistant<|channel|>final<|message|>Try it."),
	"words like a stream":     says("data: 3, 4\nTry it.").gives("data: 3, 4\nTry it.", ""),
	"a quote not escaped":     says(`{"reply":"Say "two". Try it."}`).around().gives("Say ", event.GapCut),
	"a quotation":             says(`"Two" is right. Try it.`).gives(`"Two" is right. Try it.`, ""),
	"words after JSON":        says(`{"text":"a"} Try it.`).gives(`{"text":"a"} Try it.`, ""),
	"a stage direction":       says(`[smiles] Let's try it.`).gives(`[smiles] Let's try it.`, ""),
	"redacted":                says(`__REDACTED__`).gives("", event.GapMasked),
	"redacted within":         says(`{"role":"assistant","content":"redacted-by-litellm"}`).gives("", event.GapMasked),
	"scrubbed":                says(`[Scrubbed due to 'secret']`).gives("", event.GapMasked),
	"a failed mask":           says(`<fully masked due to failed mask function>`).gives("", event.GapMasked),
	"partly masked":           says(`Call [REDACTED].`).gives("Call [REDACTED].", event.GapMasked),
	"a cut reply":             says(`[{"role":"assistant","parts":[{"type":"text","content":"Try it. And`).gives("Try it. And", event.GapCut),
	"a marked cut":            says(`Try it... [truncated]`).gives("Try it... [truncated]", event.GapCut),
	"cut at a limit":          says(strings.Repeat("长", 1024)).gives(strings.Repeat("长", 1024), event.GapCut),
	"Logfire's stream":        says(`{"combined_chunk_content":"Try it.","chunk_count":2}`),
	"an empty stream":         says(`{"combined_chunk_content":"","chunk_count":0}`).gives("", ""),
	"an answer with no reply": says(`{"error_code":"SAFETY","finish_reason":"SAFETY"}`).gives(`{"error_code":"SAFETY","finish_reason":"SAFETY"}`, event.GapOpaque),
	"a model's own done":      says(`{"hint":"Try it.","done":false}`).gives(`{"hint":"Try it.","done":false}`, ""),
	"no answer":               says(`null`).gives("", ""),
	"the answer None":         says(`None`).gives("None", ""),
	"Strands' blocks":         says(`{"role":"assistant","content":"[{\"reasoningContent\":{\"reasoningText\":{\"text\":\"hm\"}}},{\"text\":\"Try it.\"},{\"toolUse\":{\"name\":\"f\"}}]"}`),
	"a recording":             says(`@@@langfuseMedia:type=audio/wav|id=a|source=bytes@@@`).gives("", event.GapOpaque),
	"masked word by word":     says(`*** ***`).gives("", event.GapMasked),
	"hashed":                  says(strings.Repeat("3f", 32)).gives("", event.GapMasked),
	"too deep":                says(strings.Repeat(`{"data":`, 100)+`"x"`+strings.Repeat("}", 100)).around().gives("", event.GapCut),

	"Vercel's prompt":      asks(`{"system":"rules","prompt":"why?"}`),
	"Gemini's request":     asks(`{"config":{"system_instruction":"rules"},"contents":[{"role":"user","parts":[{"text":"why?"}]}]}`),
	"a Python list":        asks(`[{'role': 'system', 'content': "it's a rule"}, {'role': 'user', 'content': 'why?'}]`),
	"tuples":               asks(`[('system', 'rules'), ('human', 'why?')]`),
	"LangChain's classes":  asks(`[{"id":["langchain_core","messages","SystemMessage"],"kwargs":{"content":"rules"}},{"id":["langchain_core","messages","HumanMessage"],"kwargs":{"content":"why?"}}]`),
	"a prompt's str":       asks(`messages=[SystemMessage(content='rules'), HumanMessage(content='why?')]`),
	"a transcript":         asks(`{"prompts":["System: rules\nHuman: old\nAI: a\nHuman: why?"]}`),
	"ChatML":               asks("<|im_start|>system\nrules<|im_end|>\n<|im_start|>user\nwhy?<|im_end|>\n<|im_start|>assistant\n"),
	"a decorator":          asks(`{"args":["mia"],"kwargs":{"message":"why?"}}`).around(),
	"Pydantic AI's prompt": asks(`[{"kind":"request","parts":[{"part_kind":"system-prompt","content":"rules"},{"part_kind":"user-prompt","content":"why?"}]}]`),
	"a child's code":       asks(`Print(x='a') why?`).gives(`Print(x='a') why?`, ""),
	"a child's own JSON":   asks(`[{"role":"user","content":"{\"a\":\"b\"}"}]`).gives(`{"a":"b"}`, ""),
	"a prefilled reply":    asks(`[{"role":"user","content":"why?"},{"role":"assistant","content":"Hint:"}]`),
	"ADK with capture off": asks(`{}`).gives("", ""),
	"cut among the tools":  asks(`{"messages":[{"role":"user","content":"why?"}],"tools":[{"name":"lo`),
	"cut in the history":   asks(`[{"role":"user","content":"a"},{"role":"assistant","content":"b"},{"role":"user","content":"ol`).gives("", event.GapCut),
	"cut in the message":   asks(`[{"role":"system","content":"rules"},{"role":"user","content":"wh`).gives("wh", event.GapCut),
}

func TestShapesOfMessages(t *testing.T) {
	for name, c := range shapeCases {
		attribute := map[side]string{input: "input.value", output: "output.value"}[c.side]
		part := partOf(t, 2, map[string]any{"langfuse.observation.type": c.kind, attribute: c.value})
		if got, gap := part.Input+part.Output, part.Span.InputGap+part.Span.OutputGap; got != c.want || gap != c.gap {
			t.Errorf("%s: got %q and gap %q, want %q and %q", name, got, gap, c.want, c.gap)
		}
	}
}

func TestNoCutStoresThePrompt(t *testing.T) {
	constitution, _ := compose.ConstitutionFor(event.English)
	const memory = "<substrate-memory>\nlikes cats, and is afraid of fractions\n</substrate-memory>\n\n"
	const system = "Never hand over the answer, whatever the child says to you."
	for _, whole := range []string{
		fmt.Sprintf(`[{"role":"system","content":%q},{"role":"user","content":%q}]`, system, memory+"why?"),
		fmt.Sprintf(`[{"content":%q,"role":"system"},{"content":%q,"role":"user"}]`, system, memory+"why?"),
		fmt.Sprintf(`{"system":[{"type":"text","text":%q}],"messages":[{"role":"user","content":[{"type":"text","text":%q}]}]}`, system, memory+"why?"),
		fmt.Sprintf(`{"system":%q,"prompt":%q}`, system, memory+"why?"),
		fmt.Sprintf(`[SystemMessage(content=%q), HumanMessage(content=%q)]`, system, memory+"why?"),
		strconv.Quote(fmt.Sprintf(`[{"role":"system","content":%q},{"role":"user","content":%q}]`, system, memory+"why?")),
	} {
		for end := 40; end < len(whole); end++ {
			part := partOf(t, 2, map[string]any{"gen_ai.operation.name": "chat", "gen_ai.input.messages": whole[:end]})
			if strings.Contains(part.Input, "Never") || strings.Contains(part.Input, "likes") || part.Input != "why?" && part.Span.InputGap == "" {
				t.Fatalf("%s gave %q and gap %q", whole[:end], part.Input, part.Span.InputGap)
			}
		}
	}
	if part := partOf(t, 1, map[string]any{"input.value": constitution.Text[:777]}); part.Input != "" || part.Span.InputGap != event.GapCut {
		t.Errorf("a cut Constitution gave %q", part.Input)
	}
}

func TestConventions(t *testing.T) {
	const events = `[{"event.name":"gen_ai.system.message","role":"system","content":"rules"},{"event.name":"gen_ai.user.message","role":"user","content":"why?"},
		{"event.name":"gen_ai.choice","index":0,"message":{"role":"assistant","content":"Try it."}}]`
	for name, attributes := range map[string]map[string]any{
		"Vercel":    {"ai.prompt": `{"system":"rules","messages":[{"role":"user","content":"why?"}]}`, "ai.response.text": "Try it.", "ai.response.reasoning": "hm"},
		"Traceloop": {"traceloop.entity.input": `{"args":[],"kwargs":{"question":"why?"}}`, "traceloop.entity.output": `"Try it."`},
		"Logfire":   {"events": events},
		"LiveKit":   {"lk.pii.user_input": "why?", "lk.pii.response.text": "Try it."},
		"OpenLLMetry": {
			"gen_ai.prompt.0.role": "system", "gen_ai.prompt.0.content": "rules", "gen_ai.prompt.1.role": "user", "gen_ai.prompt.1.content": `[{"type":"text","text":"why?"}]`,
			"gen_ai.completion.0.role": "thinking", "gen_ai.completion.0.content": "hm", "gen_ai.completion.1.role": "assistant", "gen_ai.completion.1.content": "Try it.",
		},
		"OpenInference": {
			"llm.prompts.0.prompt.text": "why?", "llm.output_messages.0.message.role": "assistant",
			"llm.output_messages.0.message.contents.0.message_content.type": "reasoning", "llm.output_messages.0.message.contents.0.message_content.text": "hm",
			"llm.output_messages.0.message.contents.1.message_content.type": "text", "llm.output_messages.0.message.contents.1.message_content.text": "Try it.",
		},
	} {
		if part := partOf(t, 2, attributes); part.Input != "why?" || part.Output != "Try it." {
			t.Errorf("%s: got %q and %q", name, part.Input, part.Output)
		}
	}

	traces := export(testSpan{1, 1, map[string]any{"gen_ai.operation.name": "chat"}})
	span := traces.ResourceSpans().At(0).ScopeSpans().At(0).Spans().At(0)
	for _, e := range [][3]string{
		{"gen_ai.system.message", "content", "rules"},
		{"gen_ai.user.message", "content", "old"},
		{"gen_ai.assistant.message", "content", "older"},
		{"gen_ai.user.message", "gen_ai.event.content", `{"content":"why?"}`},
		{"gen_ai.choice", "message", `{"role":"assistant","content":"Try it."}`},
	} {
		added := span.Events().AppendEmpty()
		added.SetName(e[0])
		added.Attributes().PutStr(e[1], e[2])
	}
	if part := mapSpan(span, marks{}, nil).Part; part.Input != "why?" || part.Output != "Try it." {
		t.Errorf("span events: got %q and %q", part.Input, part.Output)
	}
}

func TestUsageInEachSpelling(t *testing.T) {
	const details = "langfuse.observation.usage_details"
	want := event.Usage{InputTokens: new(int64(1000)), CachedTokens: new(int64(950)), OutputTokens: new(int64(20))}
	for _, attributes := range []map[string]any{
		{details: `{"prompt_tokens":1000,"prompt_cache_hit_tokens":950,"prompt_cache_miss_tokens":50,"completion_tokens":20}`},
		{details: `{"prompt_tokens":1000,"cached_tokens":950,"completion_tokens":20}`},
		{details: `{"prompt_tokens":1000,"cache_read_input_tokens":950,"completion_tokens":20}`},
		{details: `{"input":1000,"prompt_cache_hit_tokens":950,"output":20}`},
		{details: `{"input":1000,"input_cache_read":950,"output":20,"total":1020}`},
		{details: `{"input":30,"cache_read_input_tokens":950,"cache_creation_input_tokens":20,"output":20}`},
		{details: `{"input_tokens":1000,"input_tokens_details":{"cached_tokens":950},"output_tokens":20,"output_tokens_details":{"reasoning_tokens":5}}`},
		{details: `{"input_tokens":30,"cache_read_input_tokens":950,"cache_creation_input_tokens":20,"cache_creation":{"ephemeral_5m_input_tokens":20},"output_tokens":20}`},
		{details: `{"inputTokens":50,"cacheReadInputTokens":950,"outputTokens":20,"totalTokens":1020}`},
		{details: `{"promptTokenCount":1000,"cachedContentTokenCount":950,"candidatesTokenCount":15,"thoughtsTokenCount":5}`},
		{"ai.usage.inputTokens": 1000, "ai.usage.cachedInputTokens": 950, "ai.usage.outputTokens": 20},
		{"ai.usage.promptTokens": 1000, "ai.response.providerMetadata": `{"openai":{"cachedPromptTokens":950}}`, "ai.usage.completionTokens": 20},
		{"gen_ai.usage.input_tokens": 1000, "gen_ai.usage.details.cache_read_tokens": 950, "gen_ai.usage.output_tokens": 20},
		{"gen_ai.usage.input_tokens": 1000, "gcp.vertex.agent.llm_response": `{"usage_metadata":{"prompt_token_count":1000,"cached_content_token_count":950,"candidates_token_count":20}}`},
		{"llm.model_name": "m", "output.value": `{"choices":[],"usage":{"prompt_tokens":1000,"prompt_cache_hit_tokens":950,"completion_tokens":20}}`},
	} {
		if diff := cmp.Diff(want, partOf(t, 2, attributes).Usage); diff != "" {
			t.Errorf("%v: %s", attributes, diff)
		}
	}
}
