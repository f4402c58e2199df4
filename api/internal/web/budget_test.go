package web

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/teachclaw/substrate/api/auth"
)

func chunk(size int) string {
	return fmt.Sprintf("Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n", size, strings.Repeat("x", size))
}

func TestStalledUploadsHoldUpNoWork(t *testing.T) {
	t.Parallel()
	s := newStage(t, time.Minute, succeed, func(a *admission) { a.period = time.Hour })
	for i := range 2 * totalWeight >> 20 {
		s.open("POST /body", fmt.Sprint("a", i%4), chunk(5))
		s.open("POST /body", fmt.Sprint("a", i%4), chunk(2*smallBody))
	}
	for route, rest := range map[string]string{"GET /query": "\r\n", "POST /body": chunk(1000) + "0\r\n\r\n"} {
		if status := s.open(route, "a0", rest).status(); status != http.StatusOK {
			t.Errorf("%s: status %d", route, status)
		}
	}
}

func TestAStalledUploadGivesWay(t *testing.T) {
	t.Parallel()
	s := newStage(t, time.Hour, succeed, func(a *admission) { a.wait, a.period = time.Minute, 300*time.Millisecond })
	ended := make(chan int, callerWeight>>20+1)
	for range cap(ended) {
		p := s.open("POST /body", "mia", chunk(2*smallBody))
		go func() { ended <- p.status() }()
	}
	<-ended
	if status := s.open("POST /body", "mia", chunk(2*smallBody)+"0\r\n\r\n").status(); status != http.StatusOK {
		t.Errorf("a whole upload: status %d", status)
	}
}

func TestUnreadAnswersAreBounded(t *testing.T) {
	t.Parallel()
	answer := make([]byte, callerWeight) // more than a socket's buffers take
	send := func(_ *Mux, c *Call) error {
		c.Send("text/plain", answer)
		return nil
	}
	s := newStage(t, time.Minute, send, func(a *admission) { a.period = time.Hour })
	held := 0
	for i := range 12 {
		line, _ := s.open("GET /query", fmt.Sprint("a", i), "\r\n").ReadString('\n')
		if strings.Contains(line, "200") {
			held += len(answer)
		}
	}
	if held != totalWeight {
		t.Errorf("%d bytes wait for their readers", held)
	}

	s = newStage(t, time.Minute, send, func(a *admission) { a.wait, a.period = time.Minute, 300*time.Millisecond })
	stalled := s.open("GET /query", "mia", "\r\n")
	_, _ = stalled.Peek(1)
	if next, first := s.open("GET /query", "mia", "\r\n").status(), stalled.status(); next != http.StatusOK || first != 0 {
		t.Errorf("a reader got %d, and the stalled one before it %d", next, first)
	}
}

func TestNobodyHoldsAllTheConnections(t *testing.T) {
	const most = 40
	for name, greedy := range map[string]*auth.Grant{"strangers": nil, "an agent": {Role: auth.Agent, Agent: "mia"}} {
		limit := ConnectionLimit{most: func() int { return most }}
		var all []net.Conn
		connect := func(n int, grant *auth.Grant) {
			for range n {
				conn, _ := net.Pipe()
				all = append(all, conn)
				limit.Add(conn)
				limit.Identify(conn, grant)
			}
		}
		open := func(conns []net.Conn) (n int) {
			for _, conn := range conns {
				if conn.SetDeadline(time.Time{}) == nil {
					n++
				}
			}
			return n
		}
		connect(15, &auth.Grant{Role: auth.Engine})
		connect(500, greedy)
		connect(1, nil)
		connect(5, greedy)
		if total, engine, newcomer := open(all), open(all[:15]), open(all[515:516]); total != most || engine != 15 || newcomer != 1 {
			t.Errorf("%s: %d are open, %d of the engine's and %d of the newcomer's", name, total, engine, newcomer)
		}
	}
}

// A scarceListener runs out of descriptors once.
type scarceListener struct {
	net.Listener
	failed bool
}

func (l *scarceListener) Accept() (net.Conn, error) {
	if l.failed {
		return nil, io.EOF
	}
	l.failed = true
	return nil, &net.OpError{Op: "accept", Err: os.NewSyscallError("accept4", syscall.EMFILE)}
}

func TestAListenerOutlastsALackOfDescriptors(t *testing.T) {
	if _, err := (timedListener{Listener: new(scarceListener)}).Accept(); isShortage(err) {
		t.Error(err)
	}
}
