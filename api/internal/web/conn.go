package web

import (
	"net"
	"sync"
	"time"

	"github.com/valyala/fasthttp"
)

// A timedListener gives each connection its time limits.
type timedListener struct {
	net.Listener
	timeout time.Duration
	handle  fasthttp.RequestHandler
}

func (l timedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	_ = conn.SetReadDeadline(time.Now().Add(l.timeout)) // If it fails, so does the read.
	return &timedConn{Conn: conn, timeout: l.timeout, repeater: repeater{handle: l.handle}}, nil
}

// A timedConn limits how long a request may take to arrive, a write to be read,
// and the connection to stay idle.
//
// fasthttp's own limits move three deadlines for every request, which costs as
// much as the handler of a scoreboard. A request that arrives whole needs none
// moved: those set by a recent write still serve.
type timedConn struct {
	net.Conn
	timeout time.Duration

	inRequest bool
	due       time.Time // when the rest of the request must have arrived; zero until some is awaited
	renewed   time.Time // when a write last set the deadlines; zero if a read has since

	repeater repeater
}

func (c *timedConn) setInRequest(in bool) {
	c.inRequest, c.due = in, time.Time{}
	if in {
		c.repeater.steps++
	}
}

// SetReadDeadline applies to the rest of the present request.
func (c *timedConn) SetReadDeadline(t time.Time) error {
	c.due = t
	return nil
}

func (c *timedConn) Read(p []byte) (int, error) {
	if !c.inRequest {
		return c.awaitRequest(p)
	}
	if c.due.IsZero() {
		c.due = time.Now().Add(c.timeout)
	}
	c.renewed = time.Time{}
	c.repeater.steps++
	_ = c.Conn.SetReadDeadline(c.due) // If it fails, so does the read.
	return c.Conn.Read(p)
}

// awaitRequest reads the start of the next request that the repeater cannot answer.
func (c *timedConn) awaitRequest(p []byte) (int, error) {
	for {
		n, err := c.Conn.Read(p)
		if err != nil || !c.repeater.matches(p[:n]) {
			return n, err
		}
		c.renew()
		if err := c.repeater.answer(c.Conn); err != nil {
			return 0, err
		}
	}
}

func (c *timedConn) Write(p []byte) (int, error) {
	c.renew()
	return c.Conn.Write(p)
}

// renew sets the deadlines for a write and the wait after it, unless recent ones still serve.
func (c *timedConn) renew() {
	if c.renewed.IsZero() || time.Since(c.renewed) > c.timeout/32 {
		c.renewed = time.Now()
		_ = c.Conn.SetReadDeadline(c.renewed.Add(idleTimeout)) // If they fail, so does the write.
		_ = c.SetWriteDeadline(c.renewed.Add(c.timeout))
	}
}

// connections bounds the open connections by closing one at random for each
// that is too many. Refusing the newcomer would let whoever holds them all lock everyone else out.
type connections struct {
	mu   sync.Mutex
	open map[net.Conn]struct{}
	most int
}

func (c *connections) track(conn net.Conn, state fasthttp.ConnState) {
	if state == fasthttp.StateActive || state == fasthttp.StateIdle {
		conn.(*timedConn).setInRequest(state == fasthttp.StateActive)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if state != fasthttp.StateNew {
		delete(c.open, conn)
		return
	}
	if len(c.open) >= c.most {
		for victim := range c.open {
			delete(c.open, victim)
			_ = victim.Close()
			break
		}
	}
	c.open[conn] = struct{}{}
}
