package web

import (
	"bytes"
	"net"

	"github.com/valyala/fasthttp"
)

// A repeater answers, on one connection, a request to a hot route that is byte for byte
// the one before, as an engine's are. It saves parsing the request again and copying the
// answer's body. It keeps no answer: the token is checked and the handler runs every time.
//
// It parses nothing itself. The bytes of one read are known to be exactly one request
// if fasthttp began one request with them, and read no more until it was idle again.
type repeater struct {
	handle fasthttp.RequestHandler

	raw   []byte // of the last read between requests, if it began a GET
	twice bool   // the read before gave the same
	steps int    // requests begun and further reads made since

	kept   bool // parsed is what raw says
	parsed *fasthttp.RequestCtx

	pieces [2][]byte
	unsent net.Buffers
}

// matches is told of each read between requests, and reports whether [repeater.answer] can answer it.
func (r *repeater) matches(read []byte) bool {
	r.twice = bytes.Equal(read, r.raw)
	if r.twice && r.kept && r.steps == 1 {
		return true
	}
	r.raw, r.kept, r.steps = r.raw[:0], false, 0
	if bytes.HasPrefix(read, []byte("GET ")) {
		r.raw = append(r.raw, read...)
	}
	return false
}

// mayRepeat says that a request was answered from memory.
func mayRepeat(ctx *fasthttp.RequestCtx) {
	conn, ok := ctx.Conn().(*timedConn)
	if !ok || !conn.repeater.twice || !ctx.Request.Header.IsHTTP11() {
		return
	}
	r := &conn.repeater
	if r.parsed == nil {
		r.parsed = new(fasthttp.RequestCtx)
	}
	r.parsed.Request.Reset()
	ctx.Request.Header.CopyTo(&r.parsed.Request.Header)
	r.kept = true
}

// answer sends the header and the body in one call, from where they lie.
func (r *repeater) answer(conn net.Conn) error {
	response := &r.parsed.Response
	defer response.Reset()
	r.handle(r.parsed)
	body := response.Body()
	response.Header.SetContentLength(len(body))
	r.pieces = [2][]byte{response.Header.Header(), body}
	r.unsent = r.pieces[:]
	_, err := r.unsent.WriteTo(conn)
	return err
}
