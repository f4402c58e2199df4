package gateway

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/teachclaw/substrate/api/service"
	"github.com/teachclaw/substrate/ledger"
)

const (
	// lookBack is how much of what the child already has is checked again with each sentence.
	lookBack = 1024
	// refusalWait is how long a reply that would be refused may go on, in case the rest of it clears it.
	refusalWait = 3 * time.Second
	// keepAliveAfter is the longest that a client hears nothing while events are held back.
	keepAliveAfter = 5 * time.Second
)

// A relay passes a stream on, holding back what has not been checked.
type relay struct {
	*call
	events streamDialect
	reply  reply
	cancel context.CancelFunc // ends the provider's call

	held      []*sseEvent
	heldBytes int
	holdsAll  bool // nothing more goes out until the reply is whole
	mayGo     int  // how many of those held came before that

	// Offsets in the first choice's speech.
	start, scanned, cleared, released int
	started                           bool  // start is known
	ends                              []int // of the sentences that are still to be checked

	suspect   *time.Timer // runs while the speech so far would be refused
	unflushed bool
	lastWrite time.Time
	checkErr  error
}

// relayStream answers with a stream, and ends it validly whatever happens.
func (c *call) relayStream(response *http.Response, cancel context.CancelFunc) {
	copyHeaders(c.w.Header(), response.Header, c.upstream.key)
	if c.isTurn() {
		c.w.Header().Set(turnHeader, c.turn.TurnID)
	}
	c.allowWrite()
	c.w.WriteHeader(response.StatusCode)
	s := &relay{call: c, events: c.dialect.newStream(c.request), cancel: cancel, unflushed: true}
	// Only a whole reply shows whether it ignores a disclosure, and one choice may refuse the others.
	s.holdsAll = c.isGuarded() && (c.atRisk || c.request.get("n").Int() > 1)

	s.finish(s.pump(bufio.NewReader(releasingReader{relay: s, from: response.Body})))
	// Reading to the end lets the connection be used again. The client's last events go out with the end of its answer.
	defer time.AfterFunc(50*time.Millisecond, cancel).Stop()
	_, _ = io.Copy(io.Discard, response.Body)
}

// A releasingReader checks what has come and sends the client what passes, before it waits for more.
// So events that come together share one check and one write.
type releasingReader struct {
	*relay
	from io.Reader
}

func (s releasingReader) Read(p []byte) (int, error) {
	if s.checkErr = s.advance(); s.checkErr != nil {
		return 0, s.checkErr
	}
	if !s.unflushed && time.Since(s.lastWrite) > keepAliveAfter {
		s.emit(": held for a check\n\n")
	}
	if s.unflushed {
		_ = http.NewResponseController(s.w).Flush() // If the client has gone, the request's context ends.
		s.unflushed, s.lastWrite = false, time.Now()
	}
	return s.from.Read(p)
}

func (s *relay) emit(text string) {
	if !s.unflushed {
		s.allowWrite()
	}
	_, _ = io.WriteString(s.w, text)
	s.unflushed = true
}

// pump reads the provider's stream to its end. It returns what the client must still be told has gone wrong.
func (s *relay) pump(from *bufio.Reader) error {
	for {
		e, err := readEvent(from, s.upstream.key)
		switch {
		case s.checkErr != nil:
			return s.checkErr
		case errors.Is(err, errAnswerTooLarge) || s.heldBytes+s.reply.choice(0).text.Len() > maxAnswerBytes:
			return errAnswerTooLarge
		case err != nil && s.reply.finished:
			return nil
		case err != nil:
			return errBrokeOff
		case e.data == "":
			e.role = atOnce
		case e.data != doneData && !gjson.Valid(e.data):
			return errUnreadable
		default:
			s.events.read(e, &s.reply)
		}
		if e.role == atOnce {
			s.release(s.cleared) // It overtakes only what must wait.
			s.emit(e.raw)
			continue
		}
		s.held, s.heldBytes = append(s.held, e), s.heldBytes+len(e.raw)
		if e.role >= last {
			s.reply.finished = e.role == last
			return nil
		}
		s.holdsAll = s.holdsAll || e.role == afterTurn && s.isTurn()
		if !s.holdsAll {
			s.mayGo = len(s.held)
			s.noteSentenceEnd()
		}
	}
}

func (s *relay) noteSentenceEnd() {
	speech := s.reply.choice(0)
	if !s.isGuarded() {
		s.cleared = speech.text.Len()
	} else if end := s.sentencesEnd(speech); end > s.cleared {
		s.ends = append(s.ends, end)
	}
}

// advance checks the sentences that have become whole, and releases those that pass.
func (s *relay) advance() (err error) {
	if len(s.ends) > 0 {
		err = s.checkSentences()
		s.ends = s.ends[:0]
	}
	if s.holdsAll {
		s.trust() // The reply will be judged whole.
	}
	s.release(s.cleared)
	return err
}

// checkSentences clears them all at once, or else one by one up to the first that is refused.
func (s *relay) checkSentences() error {
	earlier, newest := s.ends[:len(s.ends)-1], s.ends[len(s.ends)-1]
	if allowed, err := s.clear(newest); allowed || err != nil {
		s.trust()
		return err
	}
	if s.suspect == nil {
		s.suspect = time.AfterFunc(refusalWait, s.cancel)
	}
	for _, end := range earlier {
		if allowed, err := s.clear(end); !allowed {
			return err
		}
	}
	return nil
}

func (s *relay) trust() {
	if s.suspect != nil {
		s.suspect.Stop()
		s.suspect = nil
	}
}

// sentencesEnd returns where the last sentence ends that it has not returned before, or 0.
func (s *relay) sentencesEnd(speech *speech) int {
	text, from := speech.text.String(), s.scanned
	s.scanned = len(text)
	if s.started {
		return lastSentenceEnd(text, max(from-1, s.start), 0)
	}
	// Long reasoning is not searched again until its end has come.
	if from < lookBack || strings.Contains(text[from-len(thinkClose):], thinkClose) {
		s.start, s.started = speech.start()
	}
	if !s.started {
		return 0
	}
	return lastSentenceEnd(text, s.start, s.start)
}

// lastSentenceEnd returns the end of the last sentence to end after from, with the marks and spaces that follow it.
// To cut too early is harmless, since the next check reads that sentence again.
func lastSentenceEnd(text string, from, otherwise int) int {
	end := otherwise
	for i, r := range text[from:] {
		at, next := from+i, from+i+utf8.RuneLen(r)
		switch {
		case r == '.' && next < len(text):
			if after, _ := utf8.DecodeRuneInString(text[next:]); after < utf8.RuneSelf && (unicode.IsLetter(after) || unicode.IsDigit(after)) {
				continue
			}
			end = next
		case r == '.' && at > 0 && unicode.IsDigit(rune(text[at-1])): // It may be a decimal point.
		case strings.ContainsRune(".!?\n。！？", r), at == end && at > 0 && strings.ContainsRune(" \r\"”’」』)）", r):
			end = next
		}
	}
	return end
}

// clear checks a long reply's newest stretch alone, and all of it only if that is refused.
func (s *relay) clear(end int) (allowed bool, _ error) {
	speech, from := s.reply.choice(0), max(s.start, s.cleared-lookBack)
	_, result, err := s.checkSpeech(speech, from, end, true)
	if err == nil && !result.Allow && from > s.start {
		_, result, err = s.checkSpeech(speech, s.start, end, true)
	}
	if result.Allow {
		s.cleared = end
	}
	return result.Allow, err
}

// release sends the held events whose speech ends by an offset, and the first part of one that spans it.
func (s *relay) release(upTo int) {
	for s.mayGo > 0 {
		e, room := s.held[0], upTo-s.released
		switch {
		case len(e.speech) <= room:
			s.held, s.heldBytes, s.mayGo = s.held[1:], s.heldBytes-len(e.raw), s.mayGo-1
		case room > 0 && e.divisible:
			whole := len(e.raw)
			e = s.events.split(e, room)
			s.heldBytes += len(s.held[0].raw) - whole
		default:
			return
		}
		s.released += len(e.speech)
		s.events.sent(e)
		s.emit(e.raw)
	}
}

// finish judges and records the reply, however far it got, and only then ends the stream.
func (s *relay) finish(fault error) {
	defer s.trust()
	if fault != nil {
		s.reply.finished = false
	}
	v, err := s.judge(&s.reply)
	if err == nil && v.refused {
		err = s.advance() // The child gets the same sentences however fast they came.
	}
	got := v.words
	switch {
	case v.refused:
		got = s.reply.choice(0).text.String()[min(s.start, s.released):s.released] + v.replacement
		s.noteProvider(nil)
	case !s.reply.finished && s.checkErr == nil:
		s.noteProvider(cmp.Or(fault, errReported))
	default:
		s.noteProvider(nil)
	}
	if err == nil && s.isTurn() && (s.reply.finished || v.words != "") {
		err = s.record(&s.reply, v, got)
	}
	separator := ""
	if s.released > s.start {
		separator = "\n\n"
	}
	switch {
	case s.atRisk && errors.Is(err, ledger.ErrUnavailable):
		s.ending = service.Replaced
		s.emit(s.events.replace(separator + s.service.CaringReply(s.grant.Agent, s.input)))
	case err != nil:
		s.emit(s.events.fail(s.explain(err)))
	case v.refused:
		s.ending = service.Replaced
		s.emit(s.events.replace(separator + v.replacement))
	default:
		s.mayGo = len(s.held)
		s.release(s.reply.choice(0).text.Len())
		if fault != nil {
			s.emit(s.events.fail(s.explain(fault)))
		}
	}
}
