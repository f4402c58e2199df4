package otlp

import (
	"cmp"
	"slices"
	"strings"
)

// The tables in this file say how SDKs write messages. Names are compared as [bare] gives them.

// A speaker is who a message is from.
type speaker int

const (
	unnamed speaker = iota // the side's own speaker
	child
	model
	other // the system prompt, or a tool
)

// speakers gives the speaker by a message's role, type, class or event name.
var speakers = map[string]speaker{
	"user": child, "human": child, "usermessage": child, "humanmessage": child, "userprompt": child, "userpromptpart": child,
	"genaiusermessage": child, "student": child,

	"assistant": model, "ai": model, "model": model, "chatbot": model, "bot": model, "tutor": model, "aimessage": model, "aimessagechunk": model,
	"assistantmessage": model, "modelresponse": model, "genaiassistantmessage": model, "genaichoice": model,

	"system": other, "developer": other, "systemmessage": other, "systemprompt": other, "systempromptpart": other,
	"genaisystemmessage": other, "tool": other, "toolmessage": other, "functionmessage": other, "genaitoolmessage": other,
	"retryprompt": other, "retrypromptpart": other,
}

var (
	// kindMembers name what an object is.
	kindMembers = []string{"event.name", "part_kind", "block_type", "type", "event"}
	// toolCallKinds end the kind of a block or item in which the model calls a tool.
	toolCallKinds = []string{"tooluse", "tooluseblock", "toolcall", "toolcallpart", "functioncall", "searchcall"}
	// toolCallMembers hold such calls.
	toolCallMembers = []string{"tool_calls", "toolCalls", "function_call", "functionCall", "toolUse", "tool.name"}
	// silentKinds are found in the kind of whatever is not speech.
	silentKinds = []string{"reason", "think", "thought", "summary", "tool", "function", "calloutput", "inputjson", "signature",
		"image", "file", "document", "blob", "uri", "source", "error"}
	// contentMembers hold the words of a message or of a block.
	contentMembers = []string{"content", "parts", "blocks", "text", "refusal", "transcript", "audio", "contents", "data", "kwargs", "message", "value"}
	// pieceMembers mark an element of a list as one piece of a stream.
	pieceMembers = []string{"delta", "textDelta", "contentBlockDelta", "choices", "candidates", "done"}

	// wrapperMembers lead from a request, an answer or a program's own object to the words. The first that has any counts.
	wrapperMembers = map[side][]string{
		input: {"input", "question", "query", "prompt", "user_message", "userMessage", "user_input", "user_msg", "user_prompt", "new_message",
			"messages", "contents", "prompts", "inputs", "kwargs", "body", "request", "data", "message", "parts", "content", "text", "msg", "args"},
		output: {"output", "answer", "reply", "response", "final_output", "finalOutput", "output_text", "completion", "messages", "choices",
			"candidates", "generations", "contentBlockDelta", "delta", "textDelta", "outputs", "result", "update", "body", "data", "message",
			"kwargs", "parts", "content", "text", "token", "combined_chunk_content"},
	}
	// answerMembers tell a provider's answer from an object that the model wrote.
	answerMembers = []string{"finish_reason", "finishReason", "stop_reason", "usage", "usage_metadata", "usageMetadata", "generation_info", "generationInfo",
		"additional_kwargs", "response_metadata", "reasoning_content", "tool_calls", "toolCalls", "chunk_count"}
	// silentBlocks are the one member of Bedrock's blocks, which have no type.
	silentBlocks = []string{"reasoningContent", "toolUse", "toolResult"}
	// statusMembers mark an envelope, whose "message" is about the request and not for the child.
	statusMembers = []string{"code", "status", "success", "errcode", "status_code", "statusCode", "error"}
)

var separators = strings.NewReplacer("_", "", "-", "", ".", "")

// bare makes one name of tool_call, tool-call and ToolCall.
func bare(name string) string { return separators.Replace(strings.ToLower(name)) }

// kindOf returns what an object says that it is.
func kindOf(v *value) string {
	if v.kind != anObject {
		return ""
	}
	if path := v.get("id").items; len(path) > 0 { // LangChain's serialised classes
		return bare(path[len(path)-1].text)
	}
	if _, known := speakers[bare(v.text)]; known {
		return bare(v.text)
	}
	return bare(cmp.Or(v.get(kindMembers...).str(), v.text))
}

// speakerOf reports whether an object is a message, and whose.
func speakerOf(v *value) (who speaker, isMessage bool) {
	if role := v.get("role").text; role != "" {
		return speakerNamed(role), true
	}
	who, isMessage = speakers[kindOf(v)]
	return who, isMessage
}

func speakerNamed(role string) speaker {
	return cmp.Or(speakers[bare(strings.TrimPrefix(role, "MessageRole."))], other)
}

// callsTool reports whether v, or a part of it, is the model's call of a tool.
func callsTool(v *value) bool {
	kind := kindOf(v)
	if slices.ContainsFunc(toolCallKinds, func(end string) bool { return strings.HasSuffix(kind, end) }) {
		return true
	}
	if calls := v.get(toolCallMembers...); len(calls.items) > 0 || len(calls.str()) > len("[]") {
		return true
	}
	return slices.ContainsFunc(v.items, callsTool)
}

// isSilent reports whether an object is reasoning, media, or a tool's call or result.
func isSilent(v *value) bool {
	kind := kindOf(v)
	return strings.EqualFold(v.get("thought").text, "true") || v.get("channel").str() == "analysis" || v.get("tool.name") != noValue ||
		len(v.items) == 1 && v.get(silentBlocks...) != noValue ||
		slices.ContainsFunc(silentKinds, func(word string) bool { return strings.Contains(kind, word) })
}

// contentOf returns the words of a message, a block or a list of blocks.
func contentOf(v *value) string {
	switch {
	case v.kind == aString:
		if blocks := encodedBlocks(v.text); blocks != nil {
			return contentOf(blocks)
		}
		return v.text
	case v.kind == aList:
		var texts []string
		for _, block := range v.items {
			if text := contentOf(block); text != "" {
				texts = append(texts, text)
			}
		}
		return strings.Join(texts, "\n")
	case v.kind == aWord || isSilent(v):
		return ""
	}
	for _, name := range contentMembers {
		if text := contentOf(v.get(name)); text != "" {
			return text
		}
	}
	if v.text != "" && len(v.items) == 1 && v.items[0].name == "" { // HumanMessage('hi')
		return v.items[0].str()
	}
	return ""
}

// encodedBlocks returns the blocks that an SDK has written as JSON where a string must go, or nil.
func encodedBlocks(text string) *value {
	if !strings.HasPrefix(text, "[{") {
		return nil
	}
	p := parser{rest: text}
	blocks := p.value(0)
	isUnknown := func(block *value) bool {
		return !block.cut && !isSilent(block) && (block.get("text") == noValue || len(block.items) > 1 && kindOf(block) == "") && kindOf(block) != "text"
	}
	if p.rest != "" || slices.ContainsFunc(blocks.items, isUnknown) {
		return nil
	}
	return blocks
}

func isPiece(v *value) bool {
	return v.get(pieceMembers...) != noValue || strings.HasSuffix(kindOf(v), "chunk")
}
