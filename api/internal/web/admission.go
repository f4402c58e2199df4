package web

import (
	"bytes"
	"context"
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
	"golang.org/x/sync/semaphore"

	"github.com/teachclaw/substrate/api/auth"
)

// Work in progress is weighed in bytes. Each caller may have a share of the
// total, and waits in a queue of its own for more, so one that floods or
// trickles holds up only itself, and memory stays bounded.
const (
	totalWeight  = 64 << 20
	callerWeight = 16 << 20
	leastWeight  = 32 << 10 // of a request with a body
	queryWeight  = 4 << 20  // of one without, which may read a whole history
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

type share struct {
	*semaphore.Weighted
	users int
}

type admission struct {
	total *semaphore.Weighted
	wait  time.Duration // the longest that a request queues for each pool

	mu      sync.Mutex
	shares  map[caller]*share
	streams []caller
}

func newAdmission() *admission {
	return &admission{total: semaphore.NewWeighted(totalWeight), wait: maxWait, shares: map[caller]*share{}}
}

// run waits for the caller's turn, reads the body, and calls the handler.
func (a *admission) run(c *Call, maxBody int, handle func(*Call) error) error {
	c.admitted = true
	header := &c.HTTP.Request.Header
	weight := int64(queryWeight)
	if maxBody > 0 {
		length := header.ContentLength()
		if length > maxBody {
			return bodyTooLarge(maxBody)
		}
		if length < 0 || len(header.ContentEncoding()) > 0 {
			length = maxBody
		}
		weight = min(max(int64(length), min(expansion*int64(length), queryWeight), leastWeight), callerWeight)
	}
	who := callerOf(c.Grant)
	own := a.join(who)
	defer a.leave(who, own)
	for _, pool := range [...]*semaphore.Weighted{own.Weighted, a.total} {
		if !a.acquire(c.Context, pool, weight) {
			return Unavailable("too many requests are in progress; try again shortly")
		}
		defer pool.Release(weight)
	}
	if maxBody > 0 {
		buffer := bytebufferpool.Get()
		defer bytebufferpool.Put(buffer)
		if err := readBody(c.HTTP, buffer, maxBody); err != nil {
			return err
		}
		c.Body = buffer.B
	}
	return handle(c)
}

func (a *admission) acquire(ctx context.Context, pool *semaphore.Weighted, weight int64) bool {
	if pool.TryAcquire(weight) {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, a.wait)
	defer cancel()
	return pool.Acquire(ctx, weight) == nil
}

func (a *admission) join(who caller) *share {
	a.mu.Lock()
	defer a.mu.Unlock()
	s := a.shares[who]
	if s == nil {
		s = &share{Weighted: semaphore.NewWeighted(callerWeight)}
		a.shares[who] = s
	}
	s.users++
	return s
}

func (a *admission) leave(who caller, s *share) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if s.users--; s.users == 0 {
		delete(a.shares, who)
	}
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

func readBody(ctx *fasthttp.RequestCtx, into *bytebufferpool.ByteBuffer, limit int) (err error) {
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
		_, err = into.ReadFrom(io.LimitReader(body, int64(limit)+1))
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
