package web

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/teachclaw/substrate/api/auth"
)

var secret = auth.Secret(strings.Repeat("s", 32))

// A stage is a Mux on a socket.
type stage struct {
	*Mux
	t       *testing.T
	address string
}

func newStage(t *testing.T, timeout time.Duration, handle func(*Mux, *Call) error, adjust ...func(*admission)) *stage {
	tokens, _ := auth.NewChecker(secret, auth.Platform{}, time.Now)
	s := &stage{t: t}
	handler := func(c *Call) error { return handle(s.Mux, c) }
	s.Mux = NewMux(tokens, slog.New(slog.DiscardHandler), []Route{
		{Method: http.MethodGet, Path: "/hot", Roles: Everyone, Hot: true, Handle: func(*Call) error { return nil }},
		{Method: http.MethodGet, Path: "/query", Roles: Everyone, Handle: handler},
		{Method: http.MethodPost, Path: "/body", Roles: Everyone, MaxBody: 1 << 20, Handle: handler},
		{Method: http.MethodPost, Path: "/query", Roles: Everyone, MaxBody: 1 << 20, Query: true, Handle: handler},
	})
	s.timeout, s.admission.wait = timeout, 100*time.Millisecond
	for _, change := range adjust {
		change(s.admission)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	s.address = listener.Addr().String()
	served := make(chan error)
	go func() { served <- s.Serve(t.Context(), listener) }()
	t.Cleanup(func() {
		if err := <-served; err != nil {
			t.Error(err)
		}
	})
	return s
}

// A peer is a raw connection.
type peer struct {
	net.Conn
	*bufio.Reader
}

// open sends a request line, an agent's token, and then rest, which may end the headers.
func (s *stage) open(route, agent, rest string) peer {
	conn, err := net.Dial("tcp", s.address)
	if err != nil {
		s.t.Fatal(err)
	}
	context.AfterFunc(s.t.Context(), func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	token, _ := secret.Mint(auth.Grant{Role: auth.Engine, Agent: agent, Expires: time.Now().Add(time.Hour)})
	fmt.Fprintf(conn, "%s HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer %s\r\n%s", route, token, rest)
	return peer{conn, bufio.NewReader(conn)}
}

// status reads one whole answer. It is 0 if there is none, or it is cut short.
func (p peer) status() int {
	response, err := http.ReadResponse(p.Reader, nil)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	if _, err := io.Copy(io.Discard, response.Body); err != nil {
		return 0
	}
	return response.StatusCode
}

func succeed(*Mux, *Call) error { return nil }

func TestARequestThatStallsIsEnded(t *testing.T) {
	t.Parallel()
	s := newStage(t, 200*time.Millisecond, succeed)
	for name, rest := range map[string]string{
		"headers":      "Content-Le",
		"a small body": "Content-Length: 10\r\n\r\n12345",
		"a large body": "Content-Length: 100000\r\n\r\n" + strings.Repeat("x", 50_000),
		"chunks":       "Transfer-Encoding: chunked\r\n\r\n5\r\n12345\r\n",
	} {
		p := s.open("POST /body", "mia", rest)
		if status := p.status(); status != http.StatusRequestTimeout {
			t.Errorf("stalled in %s: status %d", name, status)
		}
		if _, err := p.ReadByte(); !errors.Is(err, io.EOF) {
			t.Errorf("stalled in %s, the connection stays open: %v", name, err)
		}
	}
}

func TestAQueryInAShortBodyWeighsAsAnyQuery(t *testing.T) {
	t.Parallel()
	const allowed, body = callerWeight / queryWeight, "Content-Length: 2\r\n\r\n{}"
	entered := make(chan struct{}, allowed+1)
	s := newStage(t, time.Minute, func(*Mux, *Call) error {
		entered <- struct{}{}
		<-t.Context().Done()
		return nil
	})
	for range allowed {
		s.open("POST /query", "mia", body)
		<-entered
	}
	if status := s.open("POST /query", "mia", body).status(); status != http.StatusServiceUnavailable {
		t.Errorf("one too many: status %d", status)
	}
}

func TestABodyThatEndsEarlyReachesNoHandler(t *testing.T) {
	t.Parallel()
	s := newStage(t, time.Minute, succeed)
	for _, rest := range []string{
		"Content-Length: 10\r\n\r\n12345",
		"Content-Length: 100000\r\n\r\n" + strings.Repeat("x", 50_000),
		"Transfer-Encoding: chunked\r\n\r\n5\r\n12345\r\n",
		"Transfer-Encoding: chunked\r\n\r\n9\r\n12345",
	} {
		p := s.open("POST /body", "mia", rest)
		_ = p.Conn.(*net.TCPConn).CloseWrite()
		if status := p.status(); status == http.StatusOK { // fasthttp hangs up on some.
			t.Errorf("%.40q was taken as whole", rest)
		}
	}
}

func TestAnUnreadBodyIsNotTakenForARequest(t *testing.T) {
	t.Parallel()
	s := newStage(t, time.Minute, succeed)
	const inner = "GET /inner HTTP/1.1\r\nHost: test\r\n\r\n"
	for _, route := range []string{"GET /hot", "GET /query"} {
		body := strings.Repeat("\r\n", 10_000) + inner
		p := s.open(route, "mia", fmt.Sprintf("Content-Length: %d\r\n\r\n%s", len(body), body))
		p.status()
		_ = p.Conn.(*net.TCPConn).CloseWrite()
		if status := p.status(); status != 0 {
			t.Errorf("%s: its body got an answer of its own, %d", route, status)
		}
	}
}

func TestACallerWaitsOnlyBehindItself(t *testing.T) {
	t.Parallel()
	const share = callerWeight / queryWeight
	entered, release := make(chan struct{}, totalWeight/queryWeight), make(chan struct{})
	s := newStage(t, time.Minute, func(_ *Mux, c *Call) error {
		if c.Grant.Agent == "greedy" {
			entered <- struct{}{}
			<-release
		}
		return nil
	})
	answers := make(chan int, 100)
	for range cap(entered) + share {
		p := s.open("GET /query", "greedy", "\r\n")
		go func() { answers <- p.status() }()
	}
	for range share {
		<-entered
	}
	if other, own := s.open("GET /query", "mia", "\r\n").status(), s.open("GET /hot", "greedy", "\r\n").status(); other != http.StatusOK || own != http.StatusOK {
		t.Errorf("another agent's query got %d, and a read from memory %d", other, own)
	}
	for range cap(entered) {
		if status := <-answers; status != http.StatusServiceUnavailable {
			t.Errorf("past its share: status %d", status)
		}
	}
	close(release)
	for range share {
		if status := <-answers; status != http.StatusOK {
			t.Errorf("within its share: status %d", status)
		}
	}
}

func TestAStreamThatIsNotReadIsEnded(t *testing.T) {
	t.Parallel()
	ended := make(chan error, 1)
	s := newStage(t, 200*time.Millisecond, func(m *Mux, c *Call) error {
		return m.Stream(c, "text/plain", func(_ context.Context, w io.Writer) (err error) {
			for piece := make([]byte, 64<<10); err == nil; {
				_, err = w.Write(piece)
			}
			ended <- err
			return err
		})
	})
	p := s.open("GET /query", "mia", "\r\n")
	if err := <-ended; p.status() != 0 {
		t.Errorf("the stream ended with %v, and looks whole", err)
	}
}

func TestAStreamThatFailsDoesNotLookWhole(t *testing.T) {
	t.Parallel()
	s := newStage(t, time.Minute, func(m *Mux, c *Call) error {
		how := c.Query("how")
		return m.Stream(c, "text/plain", func(_ context.Context, w io.Writer) error {
			if how == "refuse" {
				return NotFound("nothing")
			}
			fmt.Fprintln(w, "a part")
			if how == "panic" {
				panic(how)
			}
			return map[string]error{"fail": errors.New(how)}[how]
		})
	})
	for range maxStreams { // Each must give its place back.
		for how, want := range map[string]int{"succeed": http.StatusOK, "refuse": http.StatusNotFound, "fail": 0, "panic": 0} {
			if status := s.open("GET /query?how="+how, "mia", "\r\n").status(); status != want {
				t.Errorf("%s: status %d, want %d", how, status, want)
			}
		}
	}
}
