package gateway

import (
	"net/http"
	"strings"

	"github.com/teachclaw/substrate/api/internal/web"
)

// A dialect is one provider's way of spelling a call. Its texts are JSON, but for a replacement.
type dialect interface {
	name() string
	authorize(h http.Header, key string)
	errorBody(refusal *web.Error) string

	// prepend writes a message's content, with string literals in front of the child's words.
	prepend(to *strings.Builder, content string, literals []string)
	// layOut gives d its system text, between which the engine's own goes, and what else the provider needs.
	layOut(d *draft, prefix string, after []string)

	// read takes in an answer that is not streamed.
	read(answer string, into *reply)
	// replace returns an answer in which the model says only the replacement.
	replace(answer, replacement string) string
	// blank returns an answer that no model gave, for replace.
	blank(model string) string
	newStream(r *request) streamDialect
}

// A streamDialect follows one stream.
type streamDialect interface {
	// read takes in an event and says what it is. It may change it.
	read(e *sseEvent, into *reply)
	// split moves the first n bytes of e's speech into an event of their own.
	split(e *sseEvent, n int) *sseEvent
	// sent is told of each event that the client gets.
	sent(e *sseEvent)
	// replace returns the events that end the stream, from wherever the client is, with the replacement.
	replace(replacement string) string
	// fail returns the event that ends the stream with an error.
	fail(refusal *web.Error) string
}
