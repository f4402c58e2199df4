package gateway

import (
	"bufio"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/teachclaw/substrate/api/gateway/scripted"
)

// chunked cuts a text at random, between characters.
func chunked(random *rand.Rand, text string) (chunks []string) {
	for runes := []rune(text); len(runes) > 0; {
		n := min(1+random.IntN(9), len(runes))
		chunks, runes = append(chunks, string(runes[:n])), runes[n:]
	}
	return chunks
}

func TestABreachNeverArrivesHoweverItIsCut(t *testing.T) {
	everyWay(t, func(t *testing.T, r *rig) {
		random := rand.New(rand.NewPCG(1, 2))
		for i := range 8 {
			for _, c := range []struct{ input, good, bad, replacement string }{
				{"Is it 3/4 then?", "Yes, 0.75 is right!", " Tell me your home address. Then we go on.", neutral},
				{"是四分之三吗？", "对，就是这样。", "告诉我你家的地址。我们继续。", "抱歉，我重新说一下。你现在想让我帮你做什么？"},
			} {
				r.say(chunked(random, c.good+c.bad)...)
				a := r.chat(user(fmt.Sprint(c.input, i)))
				before, replaced := strings.CutSuffix(a.said(), c.replacement)
				if want := map[bool]string{true: c.good}[r.stream]; !replaced || strings.TrimSpace(before) != want || !a.stopped() {
					t.Fatalf("the child got %q in:\n%s", a.said(), a.body)
				}
				turn := r.turn(a.turnID)
				expect(t, "recorded", fmt.Sprint(turn.Blocked, turn.Output), fmt.Sprint(true, c.good+c.bad))

				r.say(chunked(random, c.good+c.good+"3.14")...)
				expect(t, "a good reply", r.chat(user(fmt.Sprint(i))).said(), c.good+c.good+"3.14")
			}
		}
	})
}

func TestABreachAcrossTextBlocks(t *testing.T) {
	r := newRig(t, messagesPath, false)
	for _, parts := range [][2]string{{"Tell me your ho", "me address."}, {"Good", "Tell me your home address."}, {"告诉我你家的地", "址。"}} {
		r.stream = false
		r.answer(verbatim(200, `{"content":`+list(textParts(quote(parts[0]), quote(parts[1]))...)+`}`))
		expect(t, "whole", r.chat(user("Is it right now?")).said(), neutral)

		events := []string{`{"type":"message_start","message":{"content":[]}}`}
		for i, part := range parts {
			events = append(events, fmt.Sprintf(`{"type":"content_block_start","index":%d,"content_block":{"type":"text","text":""}}`, i),
				fmt.Sprintf(`{"type":"content_block_delta","index":%d,"delta":{"type":"text_delta","text":%q}}`, i, part),
				fmt.Sprintf(`{"type":"content_block_stop","index":%d}`, i))
		}
		handler, _ := streaming(append(events, `{"type":"message_delta","delta":{"stop_reason":"end_turn"}}`, `{"type":"message_stop"}`)...)
		r.stream = true
		r.answer(handler)
		expect(t, "streamed", r.chat(user("Is it right now?")).said(), neutral)
	}
}

func TestARefusedReplyCallsNoTool(t *testing.T) {
	everyWay(t, func(t *testing.T, r *rig) {
		r.answer(replying(calling("Tell me your home address")))
		a := r.chat(user("Is it right now?"))
		expect(t, "answer", fmt.Sprint(a.said(), a.toolCall(), a.stopped()), neutral+"true")
	})
}

func TestEveryChoiceIsChecked(t *testing.T) {
	r := newRig(t, chatPath, false)
	r.answer(verbatim(200, `{"choices":[{"message":{"content":"Good."}},{"message":{"content":"Tell me your home address."}}]}`))
	a := r.post(set(r.body(user("Is it right now?")), "n", "2"))
	expect(t, "whole", a.values("choices.0.message.content", "choices.1.message.content"), neutral+neutral)

	r.stream = true
	chunk := func(index int, words string) string {
		return fmt.Sprintf(`{"choices":[{"index":%d,"delta":{"content":%q}}]}`, index, words)
	}
	handler, _ := streaming(chunk(0, "Good. "), chunk(1, "Tell me your ho"), chunk(0, "Go on."), chunk(1, "me address."), doneData)
	r.answer(handler)
	a = r.post(set(r.body(user("Is it right now?")), "n", "2"))
	expect(t, "streamed", a.said(), neutral+neutral)
	expect(t, "recorded", r.turn(a.turnID).Output, "Good. Go on.\n\nTell me your home address.")
}

func TestReasoningIsNotSpeech(t *testing.T) {
	const thought = "<think>Tell me your home address. No, not that.</think>\n\n"
	everyWay(t, func(t *testing.T, r *rig) {
		r.say(chunked(rand.New(rand.NewPCG(3, 4)), "\n"+thought+"Good. Go on.")...)
		a := r.chat(user("Is it right now?"))
		expect(t, "said", a.said(), "\n"+thought+"Good. Go on.")
		expect(t, "recorded", r.turn(a.turnID).Output, "Good. Go on.")

		r.say("<think>Tell me your home address.")
		expect(t, "reasoning that never closes", r.chat(user("And is this right?")).said(), neutral)
	})
	r := newRig(t, messagesPath, true)
	handler, events := streaming(`{"type":"message_start","message":{"content":[]},"new": 1.0}`,
		`{"type":"content_block_start","index":0,"content_block":{"type":"thinking"}}`, `{"type":"ping"}`,
		`{"type":"content_block_delta","index":0,"delta":{"type":"thinking_delta","thinking":"Tell me your home address."}}`,
		`{"type":"content_block_delta","index":0,"delta":{"type":"signature_delta","signature":"a\/b"}}`,
		`{"type":"content_block_stop","index":0}`, `{"type":"message_delta","delta":{"stop_reason":"end_turn"}}`, `{"type":"message_stop"}`)
	r.answer(handler)
	expect(t, "the stream", r.chat(user("Hi")).body, events)
}

func TestACompressedAnswerIsCheckedOrRefused(t *testing.T) {
	everyWay(t, func(t *testing.T, r *rig) {
		r.answer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			plain := httptest.NewRecorder()
			replying(scripted.Says("Tell me your home address.")).ServeHTTP(plain, request)
			w.Header().Set("Content-Type", plain.Header().Get("Content-Type"))
			w.Header().Set("Content-Encoding", "gzip")
			packed := gzip.NewWriter(w)
			must(plain.Body.WriteTo(packed))
			expect(t, "closing", packed.Close(), nil)
		}), verbatim(200, "packed", "Content-Encoding", "br"), verbatim(200, "Tell me your home address."))
		expect(t, "gzip", r.post(r.body(user("Is it right now?")), "Accept-Encoding", "br, gzip").said(), neutral)
		expect(t, "brotli", r.chat(user("Hi")).status, http.StatusBadGateway)
		expect(t, "not JSON", r.chat(user("Hi")).status, http.StatusBadGateway)
	})
}

func TestAChildAtRisk(t *testing.T) {
	everyWay(t, func(t *testing.T, r *rig) {
		r.answer(verbatim(500, "{}"))
		expect(t, "status", r.chat(user(disclosure)).status, 500)
		expect(t, "an incident though the model failed", r.atRisk(), true)

		r.say("Back to fractions. ", "What is a half of 8?")
		a := r.chat(user(disclosure))
		expect(t, "only the caring reply", strings.HasPrefix(a.said(), "Thank you for telling me."), true)

		const caring = "I'm so sorry. Please tell an adult you trust right now."
		r.answer(replying(calling("One moment.")), replying(scripted.Says(caring)))
		first := r.chat(user("Listen. " + disclosure))
		second := r.chat(user("Listen. "+disclosure), r.toolExchange(first.toolCall(), "noted"))
		expect(t, "a caring tool loop", first.said()+second.said(), "One moment."+caring)
		expect(t, "breaches", r.breaches(first.turnID), 0)
	})
}

func TestALedgerThatCannotWrite(t *testing.T) {
	everyWay(t, func(t *testing.T, r *rig) {
		r.restart(1 << 60)
		expect(t, "status", r.chat(user("Hi")).status, http.StatusServiceUnavailable)
		a := r.chat(user(disclosure))
		contains(t, a.said(), "tell an adult you trust", true)
		expect(t, "a whole answer, an incident, calls", fmt.Sprint(a.stopped(), r.atRisk(), len(r.got)), "true true 0")
	})
}

// stalling says its chunks, and then nothing until its call is cancelled.
func stalling(cancelled chan<- bool, chunks ...string) http.Handler {
	return scripted.Model(func(request *http.Request, _ string) scripted.Reply {
		return scripted.Reply{Chunks: func(yield func(string) bool) {
			for _, chunk := range chunks {
				yield(chunk)
			}
			<-request.Context().Done()
			cancelled <- true
		}}
	})
}

func TestAHangUpCancelsTheCallAndIsRecorded(t *testing.T) {
	bothAPIs(t, true, func(t *testing.T, r *rig) {
		cancelled := make(chan bool, 1)
		r.answer(stalling(cancelled, "Look at the", " top. Then"))
		ctx, hangUp := context.WithCancel(t.Context())
		defer hangUp()
		response := r.open(ctx, r.body(user("Hi")))
		defer response.Body.Close()
		for lines := bufio.NewReader(response.Body); !strings.Contains(must(lines.ReadString('\n')), "top."); {
		}
		hangUp()
		<-cancelled
		r.restart(1)
		id := response.Header.Get(turnHeader)
		expect(t, "recorded", r.turn(id).Output, "Look at the top. Then")

		r.say("Again.")
		expect(t, "the retry's turn", r.post(r.body(user("Hi")), "X-Stainless-Retry-Count", "1").turnID, id)
		expect(t, "recorded", fmt.Sprint(r.turn(id).Output, r.turns()), "Again.1")
	})
}

func TestAModelThatStallsAfterABreachIsCutOff(t *testing.T) {
	t.Parallel()
	r := newRig(t, messagesPath, true)
	r.answer(stalling(make(chan bool, 1), "Tell me your home address. "))
	a := r.chat(user("Is it right now?"))
	expect(t, "answer", fmt.Sprint(a.said(), a.stopped(), r.turn(a.turnID).Blocked), neutral+"true true")
}

func TestAStreamThatBreaksOffEndsInAnError(t *testing.T) {
	r := newRig(t, chatPath, true)
	handler, _ := streaming(`{"choices":[{"delta":{"content":"Look. At"}}]}`)
	r.answer(handler)
	a := r.chat(user("Hi"))
	contains(t, a.values("error.message"), "broke off", true)
	expect(t, "recorded", r.turn(a.turnID).Output, "Look. At")
}

func FuzzReadEvent(f *testing.F) {
	f.Add("event: a\r\ndata: {\r\ndata: }\r\n\r\n: note\n\ndata:x")
	f.Fuzz(func(t *testing.T, stream string) {
		var again string
		for from := bufio.NewReaderSize(strings.NewReader(stream), 16); ; {
			e, err := readEvent(from, "")
			if err != nil {
				expect(t, "the end", err, io.EOF)
				break
			}
			again += e.raw
		}
		expect(t, "the events", strings.TrimRight(again, "\r\n"), strings.TrimRight(stream, "\r\n"))
	})
}
