package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/teachclaw/substrate/api/gateway/scripted"
)

// modelReply has 60 words, each a chunk of a stream. Its first sentence ends at firstSentenceEnd.
const (
	firstSentenceEnd = "together."
	modelReply       = "That is close, so let us look at it together. A half and a third are pieces of different sizes, and we can only add " +
		"pieces that are the same. Draw two bars of one length, and cut each into six. How many sixths cover the half? " +
		"And how many cover the third? Tell me what you find."
	stallModel = "stalling" // the model that says one sentence, and then waits
)

// standIn answers at once, so that what is measured is the proxy.
var standIn = scripted.Model(func(r *http.Request, body string) scripted.Reply {
	if !strings.HasPrefix(body, `{"model":"`+stallModel) {
		return scripted.Says(strings.SplitAfter(modelReply, " ")...)
	}
	return scripted.Reply{Chunks: func(yield func(string) bool) {
		yield("Let us look " + firstSentenceEnd + " ")
		<-r.Context().Done()
	}}
})

// A conversation is the messages so far, in OpenAI's form, each with a comma after it.
type conversation string

var messagesSent atomic.Int64

// childMessage is new each time, so that no call is a retry and each is stored.
func childMessage() string {
	return fmt.Sprintf(`{"role":"user","content":"For exercise %d I added the tops and the bottoms and got 2/5. Is that right?"}`, messagesSent.Add(1))
}

func (c conversation) request(model string, stream bool, message string) string {
	return fmt.Sprintf(`{"model":%q,"stream":%t,"messages":[%s%s]}`, model, stream, c, message)
}

func (c conversation) after(message string) conversation {
	return c + conversation(fmt.Sprintf(`%s,{"role":"assistant","content":%q},`, message, modelReply))
}

// A modelClient calls a model, or a proxy in front of one.
type modelClient struct{ address, token string }

// open returns once the reply's first sentence has come.
func (m modelClient) open(ctx context.Context, body string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+m.address+"/v1/chat/completions", strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+m.token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	for lines := bufio.NewReader(response.Body); err == nil; {
		var line []byte
		if line, err = lines.ReadSlice('\n'); bytes.Contains(line, []byte(firstSentenceEnd)) {
			return response.Body, nil
		}
	}
	response.Body.Close()
	return nil, fmt.Errorf("%s answered %s, without the model's reply: %w", m.address, response.Status, err)
}

// call returns the milliseconds to the first sentence and to the end.
func (m modelClient) call(body string) (first, whole float64, err error) {
	start := time.Now()
	rest, err := m.open(context.Background(), body)
	if err != nil {
		return 0, 0, err
	}
	defer rest.Close()
	first = time.Since(start).Seconds() * 1000
	if _, err := io.Copy(io.Discard, rest); err != nil {
		return 0, 0, fmt.Errorf("reading from %s: %w", m.address, err)
	}
	return first, time.Since(start).Seconds() * 1000, nil
}

// latencies hold each round's medians.
type latencies struct{ first, whole series }

// caller returns a contender that makes one call after another. With no address it does nothing.
func (p pace) caller(into *latencies, m modelClient, c conversation, stream bool) func() error {
	return func() error {
		if m.address == "" {
			return nil
		}
		var round latencies
		for start := time.Now(); len(round.whole) == 0 || time.Since(start) < p.turn; {
			first, whole, err := m.call(c.request(scripted.Name, stream, childMessage()))
			if err != nil {
				return err
			}
			round.first, round.whole = append(round.first, first), append(round.whole, whole)
		}
		into.first, into.whole = append(into.first, round.first.median()), append(into.whole, round.whole.median())
		return nil
	}
}

// less subtracts round by round.
func (s series) less(t series) series {
	differences := make(series, len(s))
	for i := range s {
		differences[i] = s[i] - t[i]
	}
	return differences
}
