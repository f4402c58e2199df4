package web

import (
	"errors"
	"net"
	"syscall"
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
	for isShortage(err) { // fasthttp would stop serving.
		time.Sleep(50 * time.Millisecond)
		conn, err = l.Listener.Accept()
	}
	if err != nil {
		return nil, err
	}
	_ = conn.SetReadDeadline(time.Now().Add(l.timeout)) // If it fails, so does the read.
	return &timedConn{Conn: conn, timeout: l.timeout, repeater: repeater{handle: l.handle}}, nil
}

func isShortage(err error) bool {
	errno, _ := errors.AsType[syscall.Errno](err)
	return errno == syscall.EMFILE || errno == syscall.ENFILE || errno == syscall.ENOBUFS || errno == syscall.ENOMEM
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

	identified bool
	transfer   *transfer // of a large body or answer, if one is under way
	repeater   repeater
}

func (c *timedConn) setInRequest(in bool) {
	c.inRequest, c.due = in, time.Time{}
	if in {
		c.repeater.steps++
	} else {
		c.endTransfer()
	}
}

func (c *timedConn) endTransfer() {
	if c.transfer != nil {
		c.transfer.end()
		c.transfer = nil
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
	n, err := c.Conn.Read(p)
	if c.transfer != nil {
		c.transfer.moved.Add(int64(n))
	}
	return n, err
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

func (c *timedConn) Write(p []byte) (written int, err error) {
	c.renew()
	if c.transfer == nil {
		return c.Conn.Write(p)
	}
	for n := 0; written < len(p) && err == nil; written += n { // in pieces, so that its progress shows
		n, err = c.Conn.Write(p[written:min(written+leastProgress, len(p))])
		c.transfer.moved.Add(int64(n))
	}
	return written, err
}

// renew sets the deadlines for a write and the wait after it, unless recent ones still serve.
func (c *timedConn) renew() {
	if c.renewed.IsZero() || time.Since(c.renewed) > c.timeout/32 {
		c.renewed = time.Now()
		_ = c.Conn.SetReadDeadline(c.renewed.Add(idleTimeout)) // If they fail, so does the write.
		_ = c.SetWriteDeadline(c.renewed.Add(c.timeout))
	}
}

func trackConnection(conn net.Conn, state fasthttp.ConnState) {
	c := conn.(*timedConn)
	switch state {
	case fasthttp.StateActive, fasthttp.StateIdle:
		c.setInRequest(state == fasthttp.StateActive)
	case fasthttp.StateNew:
		Connections.Add(c)
	default:
		c.endTransfer()
		Connections.Remove(c)
	}
}

// identify gives a connection to the first caller who shows a token on it.
func identify(c *Call) {
	if conn, ok := c.HTTP.Conn().(*timedConn); ok && !conn.identified && c.Grant != nil {
		conn.identified = true
		Connections.Identify(conn, c.Grant)
	}
}
