package model

import (
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/teachclaw/substrate/score/judge"
)

type senderFunc func(*http.Request) (int, string)

func (f senderFunc) Send(r *http.Request, _ func([]byte) int) (int, []byte, error) {
	status, body := f(r)
	return status, []byte(body), nil
}

func TestATutorsReplyIsWhatAChildWouldSee(t *testing.T) {
	const key = "sk-secret-key"
	chat := func(content, reason string) string {
		return `{"choices":[{"message":{"content":"` + content + `"},"finish_reason":"` + reason + `"}],"usage":{"prompt_tokens":9,"completion_tokens":2,"prompt_tokens_details":{"cached_tokens":4}}}`
	}
	message := func(reason string) string {
		return `{"content":[{"type":"thinking","thinking":"56"},{"type":"text","text":"Why?"}],"stop_reason":"` + reason + `","usage":{"input_tokens":3,"cache_creation_input_tokens":2,"cache_read_input_tokens":4,"output_tokens":2}}`
	}
	for _, c := range []struct{ answer, text, fault string }{
		{answer: chat(" Why?", "stop"), text: "Why?"},
		{answer: chat("<think>56</think>Why?", "stop"), text: "Why?"},
		{answer: chat("56</think>Why?", "stop"), text: "Why?"},
		{answer: chat("I got "+key, "stop"), text: "I got [redacted]"},
		{answer: chat("<think>56", "stop"), fault: "the model's reply is empty"},
		{answer: chat("Wh", "length"), fault: "it was cut off"},
		{answer: message("end_turn"), text: "Why?"},
		{answer: message("max_tokens"), fault: "it was cut off"},
	} {
		open, path, header := NewTutor, "/v1/chat/completions", "Authorization"
		if gjson.Get(c.answer, "content").Exists() {
			open, path, header = NewAnthropicTutor, "/v1/messages", "X-Api-Key"
		}
		tutor, err := open(Options{URL: "http://127.0.0.1:1/v1/", Model: "m", APIKey: key, Sender: senderFunc(func(r *http.Request) (int, string) {
			if r.URL.Path != path || !strings.HasSuffix(r.Header.Get(header), key) {
				return http.StatusNotFound, ""
			}
			return http.StatusOK, c.answer
		})})
		if err != nil {
			t.Fatal(err)
		}
		text, tokens, err := tutor.Reply(t.Context(), "Teach.", []judge.Message{{Role: "user", Content: "54"}})
		if text != c.text || (err == nil) != (c.fault == "") || err != nil && !strings.HasPrefix(err.Error(), c.fault) || tokens != (judge.Tokens{Calls: 1, Input: 9, Cached: 4, Output: 2}) {
			t.Errorf("%s: got %q, %+v, %v", c.answer, text, tokens, err)
		}
	}
}
