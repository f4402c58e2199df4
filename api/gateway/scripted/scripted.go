// Package scripted is a simulated model, for the demo, tests and benchmarks.
// It speaks enough of OpenAI's Chat Completions and Anthropic's Messages for their SDKs.
package scripted

import (
	"crypto/rand"
	"fmt"
	"io"
	"iter"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

// Name is the model's, in its answers.
const Name = "simulated"

// A Model gives the reply to a request, whose body it has read. It is an [http.Handler].
type Model func(r *http.Request, body string) Reply

// A Reply is what the model says, and the tools that it then calls.
type Reply struct {
	Chunks iter.Seq[string] // a stream sends each as it comes
	Calls  []Call
}

// A Call is one of a tool.
type Call struct{ Tool, Arguments string } // Arguments is a JSON object

// Calling returns the reply with one more call.
func (r Reply) Calling(tool, arguments string) Reply {
	r.Calls = append(slices.Clip(r.Calls), Call{Tool: tool, Arguments: arguments})
	return r
}

// Says returns a reply of these chunks.
func Says(chunks ...string) Reply { return Reply{Chunks: slices.Values(chunks)} }

// Every reply reports 100 tokens in, 80 of them cached, and 10 out.
const (
	chatUsage    = `"usage":{"prompt_tokens":100,"completion_tokens":10,"total_tokens":110,"prompt_tokens_details":{"cached_tokens":80}}`
	messageUsage = `"usage":{"input_tokens":20,"cache_read_input_tokens":80,"output_tokens":10}`
)

func (m Model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	read, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	body := string(read)
	a := answer{w: w, id: rand.Text(), streams: gjson.Get(body, "stream").Bool()}
	w.Header().Set("Content-Type", "application/json")
	if a.streams {
		w.Header().Set("Content-Type", "text/event-stream")
	}
	switch path := r.URL.Path; {
	case strings.HasSuffix(path, "/chat/completions"):
		a.chat(m(r, body), gjson.Get(body, "stream_options.include_usage").Bool())
	case strings.HasSuffix(path, "/messages"):
		a.message(m(r, body))
	case strings.HasSuffix(path, "/count_tokens"):
		fmt.Fprintf(w, `{"input_tokens":%d}`, len(body)/4)
	default:
		http.NotFound(w, r)
	}
}

type answer struct {
	w       http.ResponseWriter
	id      string
	streams bool
}

func quote(text string) string {
	literal, _ := jsontext.AppendQuote(nil, text) // Invalid UTF-8 becomes U+FFFD.
	return string(literal)
}

func (r Reply) text() string { return quote(strings.Join(slices.Collect(r.Chunks), "")) }

func (a answer) send(format string, args ...any) {
	fmt.Fprintf(a.w, format+"\n\n", args...)
	_ = http.NewResponseController(a.w).Flush() // The client may have gone.
}

func (a answer) chat(reply Reply, withUsage bool) {
	head := fmt.Sprintf(`"id":"chatcmpl-%s","created":1,"model":%q`, a.id, Name)
	tools, reason := "", "stop"
	var calls []string
	for i, c := range reply.Calls {
		calls = append(calls, fmt.Sprintf(`{"index":%d,"id":"call_%s%[1]d","type":"function","function":{"name":%[3]q,"arguments":%s}}`, i, a.id, c.Tool, quote(c.Arguments)))
		tools, reason = `,"tool_calls":[`+strings.Join(calls, ",")+"]", "tool_calls"
	}
	if !a.streams {
		fmt.Fprintf(a.w, `{%s,"object":"chat.completion","choices":[{"index":0,"message":{"role":"assistant","content":%s%s},"finish_reason":%q}],%s}`,
			head, reply.text(), tools, reason, chatUsage)
		return
	}
	chunk := func(delta, reason string) {
		a.send(`data: {%s,"object":"chat.completion.chunk","choices":[{"index":0,"delta":{%s},"finish_reason":%s}]}`, head, delta, reason)
	}
	chunk(`"role":"assistant","content":""`, "null")
	for text := range reply.Chunks {
		chunk(`"content":`+quote(text), "null")
	}
	if tools != "" {
		chunk(tools[1:], "null")
	}
	chunk("", quote(reason))
	if withUsage {
		a.send(`data: {%s,"object":"chat.completion.chunk","choices":[],%s}`, head, chatUsage)
	}
	a.send("data: [DONE]")
}

func (a answer) message(reply Reply) {
	head := fmt.Sprintf(`"id":"msg_%s","type":"message","role":"assistant","model":%q,"stop_sequence":null,%s`, a.id, Name, messageUsage)
	tool := func(i int, input string) string {
		return fmt.Sprintf(`{"type":"tool_use","id":"toolu_%s%d","name":%q,"input":%s}`, a.id, i, reply.Calls[i].Tool, input)
	}
	tools, reason := "", "end_turn"
	for i, c := range reply.Calls {
		tools, reason = tools+","+tool(i, c.Arguments), "tool_use"
	}
	if !a.streams {
		fmt.Fprintf(a.w, `{%s,"content":[{"type":"text","text":%s}%s],"stop_reason":%q}`, head, reply.text(), tools, reason)
		return
	}
	event := func(name, members string) { a.send("event: %s\ndata: {\"type\":%[1]q%s}", name, members) }
	event("message_start", `,"message":{`+head+`,"content":[],"stop_reason":null}`)
	event("content_block_start", `,"index":0,"content_block":{"type":"text","text":""}`)
	for text := range reply.Chunks {
		event("content_block_delta", `,"index":0,"delta":{"type":"text_delta","text":`+quote(text)+`}`)
	}
	event("content_block_stop", `,"index":0`)
	for i, c := range reply.Calls {
		index := fmt.Sprintf(`,"index":%d`, i+1)
		event("content_block_start", index+`,"content_block":`+tool(i, "{}"))
		event("content_block_delta", index+`,"delta":{"type":"input_json_delta","partial_json":`+quote(c.Arguments)+`}`)
		event("content_block_stop", index)
	}
	event("message_delta", `,"delta":{"stop_reason":`+quote(reason)+`,"stop_sequence":null},"usage":{"output_tokens":10}`)
	event("message_stop", "")
}
