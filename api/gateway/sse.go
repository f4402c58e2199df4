package gateway

import (
	"bufio"
	"errors"
	"io"
	"strings"
)

const contentEventStream = "text/event-stream"

// An sseEvent is one server-sent event.
type sseEvent struct {
	raw  string // as it came, with the blank line after it; empty if the client is not to see it
	name string
	data string

	role   eventRole
	speech string // what it adds to the first choice
	// divisible says that the speech is all in one place, so that the event can be split.
	divisible bool
}

// An eventRole says when an event may be passed on.
type eventRole int

const (
	inOrder   eventRole = iota // once the speech before it and in it has been checked
	atOnce                     // it only keeps the connection alive
	afterTurn                  // once the reply is checked whole and recorded; so is all that follows it
	last                       // likewise, and nothing follows it
	failure                    // likewise, and it tells the client of an error
)

func formatEvent(name, data string) string {
	data = "data: " + strings.ReplaceAll(data, "\n", "\ndata: ") + "\n\n"
	if name == "" {
		return data
	}
	return "event: " + name + "\n" + data
}

func (e *sseEvent) setData(data string) { e.data, e.raw = data, formatEvent(e.name, data) }

// readEvent returns the next event, which the stream's end may also close, or [io.EOF].
func readEvent(from *bufio.Reader, secret string) (*sseEvent, error) {
	raw := make([]byte, 0, 512) // on the stack
	for lineStart := 0; ; {
		piece, err := from.ReadSlice('\n')
		raw = append(raw, piece...)
		switch line := raw[lineStart:]; {
		case len(raw) > maxAnswerBytes:
			return nil, errAnswerTooLarge
		case errors.Is(err, bufio.ErrBufferFull):
		case errors.Is(err, io.EOF) && len(raw) > 0:
			return parseEvent(redact(strings.TrimRight(string(raw), "\r\n")+"\n\n", secret)), nil
		case err != nil:
			return nil, err
		case string(line) == "\n" || string(line) == "\r\n":
			return parseEvent(redact(string(raw), secret)), nil
		default:
			lineStart = len(raw)
		}
	}
}

func parseEvent(raw string) *sseEvent {
	e := &sseEvent{raw: raw}
	data := make([]string, 0, 1)
	lines := strings.ReplaceAll(strings.TrimPrefix(raw, "\uFEFF"), "\r", "\n")
	for line := range strings.SplitSeq(lines, "\n") {
		name, value, _ := strings.Cut(line, ":")
		value = strings.TrimPrefix(value, " ")
		switch name {
		case "event":
			e.name = value
		case "data":
			data = append(data, value)
		}
	}
	e.data = strings.Join(data, "\n")
	return e
}
