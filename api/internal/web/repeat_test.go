package web

import (
	"bufio"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/teachclaw/substrate/api/auth"
)

func TestARepeatedRequestIsAnsweredAsANewOneWouldBe(t *testing.T) {
	t.Parallel()
	var version, late, unparsed atomic.Int64
	tokens, _ := auth.NewChecker(secret, auth.Platform{}, func() time.Time { return time.Now().Add(time.Duration(late.Load())) })
	content := func(name string) string { return strings.Repeat(name, 40<<10) + strconv.FormatInt(version.Load(), 10) }
	mux := NewMux(tokens, slog.New(slog.DiscardHandler), []Route{
		{Method: http.MethodGet, Path: "/hot", Roles: Everyone, Hot: true, Handle: func(c *Call) error {
			if c.HTTP.Conn() == nil {
				unparsed.Add(1)
			}
			c.SendTagged("text/x-test", []byte(content(c.Query("name"))), fmt.Sprintf(`"%d"`, version.Load()))
			return nil
		}},
	})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	served := make(chan error)
	go func() { served <- mux.Serve(t.Context(), listener) }()
	t.Cleanup(func() { // with the connection still open
		if err := <-served; err != nil {
			t.Error(err)
		}
	})
	conn, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	answers := bufio.NewReader(conn)

	token, _ := secret.Mint(auth.Grant{Role: auth.Auditor, Expires: time.Now().Add(time.Hour)})
	request := func(method, name, more string) string {
		return fmt.Sprintf("%s /hot?name=%s HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer %s\r\n%s\r\n", method, name, token, more)
	}
	expect := func(method string, status int, want string) {
		t.Helper()
		answer, err := http.ReadResponse(answers, &http.Request{Method: method})
		if err != nil {
			t.Fatal(err)
		}
		defer answer.Body.Close()
		body, err := io.ReadAll(answer.Body)
		if err != nil || answer.StatusCode != status || status != 401 && string(body) != want || answer.Header.Get("Date") == "" {
			t.Fatalf("want %d, got %d %v with %d bytes: %v", status, answer.StatusCode, answer.Header, len(body), err)
		}
		if status == 200 && (answer.Header.Get("Content-Type") != "text/x-test" || answer.Header.Get("ETag") != fmt.Sprintf(`"%d"`, version.Load())) {
			t.Fatalf("header: %v", answer.Header)
		}
	}
	a, b := request("GET", "a", ""), request("GET", "b", "")
	const rounds = 5
	for range rounds {
		version.Add(1)
		fmt.Fprint(conn, a)
		expect("GET", 200, content("a"))
	}
	if unparsed.Load() != rounds-2 {
		t.Errorf("%d of %d requests were not parsed again", unparsed.Load(), rounds)
	}
	for range rounds {
		fmt.Fprint(conn, a+b)
		expect("GET", 200, content("a"))
		expect("GET", 200, content("b"))
	}
	for range rounds { // Each begins alike, and ends in a later read.
		fmt.Fprint(conn, a+b[:20])
		expect("GET", 200, content("a"))
		fmt.Fprint(conn, b[20:])
		expect("GET", 200, content("b"))
	}
	for range rounds {
		fmt.Fprint(conn, request("HEAD", "a", ""))
		expect("HEAD", 200, "")
	}
	known := request("GET", "a", fmt.Sprintf("If-None-Match: \"%d\"\r\n", version.Load()))
	for range rounds {
		fmt.Fprint(conn, known)
		expect("GET", 304, "")
	}
	version.Add(1)
	for _, step := range []struct {
		change func()
		status int
	}{
		{change: func() { late.Store(int64(2 * time.Hour)) }, status: 401},
		{change: func() { late.Store(0) }, status: 200},
		{change: func() { tokens.SetSecret(auth.Secret("another")) }, status: 401},
	} {
		step.change()
		fmt.Fprint(conn, known)
		expect("GET", step.status, content("a"))
	}
}
