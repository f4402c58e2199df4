package web

import (
	"bytes"
	"errors"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/klauspost/compress/gzip"
	"github.com/valyala/bytebufferpool"
	"github.com/valyala/fasthttp"

	"github.com/teachclaw/substrate/api/auth"
)

// Work in progress, bodies on their way in and answers on their way out each have a budget
// of bytes. So memory stays bounded, and no work waits for a caller who sends or reads slowly.
const (
	totalWeight  = 64 << 20
	callerWeight = 16 << 20
	leastWeight  = 32 << 10 // of a request with a body
	queryWeight  = 4 << 20  // of one without, or whose body is a query
	// Smaller ones are bounded by the number of connections.
	smallBody   = 32 << 10
	smallAnswer = 32 << 10
	// A body of many tiny events takes this many times its length once parsed, up to queryWeight.
	expansion = 32
	maxWait   = 5 * time.Second
)

// A caller is one role of one agent, or one holder of an unbound token.
type caller struct {
	role        auth.Role
	agent, name string
}

func callerOf(g *auth.Grant) caller {
	switch {
	case g == nil:
		return caller{}
	case g.Agent != "":
		return caller{role: g.Role, agent: g.Agent}
	}
	return caller{role: g.Role, name: g.Name}
}

type admission struct {
	work, uploads, answers *budget

	wait   time.Duration // the longest that a request stands in each queue
	period time.Duration // in which a transfer must make progress

	mu      sync.Mutex
	streams []caller
}

func newAdmission() *admission {
	return &admission{work: newBudget(), uploads: newBudget(), answers: newBudget(), wait: maxWait, period: progressPeriod}
}

// run reads the body, waits for the caller's turn, calls the handler, and finds room for its answer.
func (a *admission) run(c *Call, route Route) error {
	c.admitted = true
	conn, onSocket := c.HTTP.Conn().(*timedConn) // A repeated read has none.
	weight := queryWeight
	if route.MaxBody > 0 {
		buffer := bytebufferpool.Get()
		defer recycle(buffer)
		defer conn.endTransfer()
		err := readBody(c.HTTP, buffer, route.MaxBody, func(most int) error { return a.beginTransfer(c, conn, a.uploads, most) })
		if err != nil {
			return err
		}
		if conn.transfer != nil {
			conn.transfer.stop()
		}
		c.Body = buffer.B
		if !route.Query {
			weight = max(buffer.Len(), min(expansion*buffer.Len(), queryWeight), leastWeight)
		}
	}
	turn, err := a.work.take(c.Context, callerOf(c.Grant), weight, a.wait)
	if err != nil {
		return err
	}
	defer turn.release()
	if onSocket {
		conn.endTransfer()
	}
	if err := route.Handle(c); err != nil {
		return err
	}
	// Only a read may be refused once it is done.
	if answer := &c.HTTP.Response; onSocket && route.MaxBody == 0 && !answer.IsBodyStream() && len(answer.Body()) > smallAnswer {
		if err := a.beginTransfer(c, conn, a.answers, len(answer.Body())); err != nil {
			answer.Reset()
			return err
		}
	}
	return nil
}

// recycle drops a large buffer. The requests of a flood each have their own already, so the pool would only hoard them.
func recycle(buffer *bytebufferpool.ByteBuffer) {
	const largest = 1 << 20
	if cap(buffer.B) <= largest {
		bytebufferpool.Put(buffer)
	}
}

func (a *admission) beginTransfer(c *Call, conn *timedConn, from *budget, size int) error {
	room, err := from.take(c.Context, callerOf(c.Grant), size, a.wait)
	if err == nil {
		conn.transfer = watchTransfer(conn, room, a.period)
	}
	return err
}

// openStream leaves half the streams to other callers.
func (a *admission) openStream(who caller) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	own := 0
	for _, other := range a.streams {
		if other == who {
			own++
		}
	}
	if len(a.streams) == maxStreams || own == maxStreams/2 {
		return false
	}
	a.streams = append(a.streams, who)
	return true
}

func (a *admission) closeStream(who caller) {
	a.mu.Lock()
	defer a.mu.Unlock()
	i := slices.Index(a.streams, who)
	a.streams = slices.Delete(a.streams, i, i+1)
}

// readBody asks for room, as much as the body may need, once that has proved not to be small.
func readBody(ctx *fasthttp.RequestCtx, into *bytebufferpool.ByteBuffer, limit int, makeRoom func(most int) error) (err error) {
	most := ctx.Request.Header.ContentLength()
	if most > limit {
		return bodyTooLarge(limit)
	}
	if most < 0 || len(ctx.Request.Header.ContentEncoding()) > 0 {
		most = limit
	}
	body := ctx.RequestBodyStream()
	if body == nil {
		body = bytes.NewReader(ctx.PostBody())
	}
	// fasthttp takes a connection's end for the body's, and half of JSON Lines would parse.
	promised := &io.LimitedReader{R: body, N: int64(ctx.Request.Header.ContentLength())}
	if promised.N > 0 {
		body = promised
	}
	switch encoding := strings.ToLower(alias(ctx.Request.Header.ContentEncoding())); encoding {
	case "", "identity":
	case "gzip":
		body, err = gzip.NewReader(io.LimitReader(body, 2*int64(limit)))
	default:
		return Errorf(http.StatusUnsupportedMediaType, "unsupported_encoding", "send the body as it is, or with Content-Encoding: gzip")
	}
	if err == nil {
		_, err = into.ReadFrom(io.LimitReader(body, int64(min(limit, smallBody))+1))
	}
	if err == nil && into.Len() > smallBody {
		if err := makeRoom(most); err != nil {
			return err
		}
		if most < limit { // The length is known, and a buffer that doubles could take twice its room.
			into.B = slices.Grow(into.B, most-into.Len()+1)
		}
		_, err = into.ReadFrom(io.LimitReader(body, int64(limit-into.Len())+1))
	}
	if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
		return Errorf(http.StatusRequestTimeout, "timeout", "the body did not arrive within %v", ioTimeout)
	}
	if err != nil {
		return BadRequest("the body cannot be read: %v", err)
	}
	if into.Len() > limit {
		return bodyTooLarge(limit)
	}
	if promised.N > 0 {
		return BadRequest("the body ends %d bytes before its Content-Length", promised.N)
	}
	return nil
}

func bodyTooLarge(limit int) *Error {
	return TooLarge("a request's body may be at most %s", humanize.IBytes(uint64(limit)))
}

// discardBody reads, briefly, what is left of a refused body. Closing a
// connection on unread bytes resets it, and the caller would never see why.
func discardBody(ctx *fasthttp.RequestCtx) {
	const patience = 250 * time.Millisecond
	if body := ctx.RequestBodyStream(); body != nil {
		_ = ctx.Conn().SetReadDeadline(time.Now().Add(patience)) // If it fails, so does the read.
		if _, err := io.Copy(io.Discard, body); err != nil {
			ctx.SetConnectionClose()
		}
	}
}
