// Package e2e drives the built binary as its users do.
package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/api/client"
	"github.com/teachclaw/substrate/cmd/substrate/internal/daemon"
	"github.com/teachclaw/substrate/ledger/event"
)

// binary is the program under test.
var binary string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "substrate-e2e")
	if err != nil {
		panic(err)
	}
	binary = filepath.Join(dir, "substrate")
	build := exec.Command("go", "build", "-ldflags=-s -w", "-o", binary, "../..")
	build.Stderr = os.Stderr
	code := 1
	if build.Run() == nil {
		code = m.Run()
	}
	_ = os.RemoveAll(dir)
	os.Exit(code)
}

// patience is how long a test waits for what takes milliseconds on an idle machine.
const patience = 60 * time.Second

// eventually waits for a condition.
func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// must(f())(t) returns f's value, or ends the test with its error.
func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// writeFile writes a file into a new temporary directory and returns its path.
func writeFile(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// command returns the binary's command, free of the variables of whoever runs the tests.
func command(args ...string) *exec.Cmd {
	cmd := exec.Command(binary, args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "SUBSTRATE_") })
	return cmd
}

// An outcome is how a command ended.
type outcome struct {
	stdout, stderr string
	code           int
}

func finish(t testing.TB, cmd *exec.Cmd) outcome {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil && cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return outcome{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// substrate runs a command that needs no daemon.
func substrate(t testing.TB, args ...string) outcome {
	t.Helper()
	return finish(t, command(args...))
}

// ok ends the test unless the command succeeded, and returns what it printed.
func (o outcome) ok(t testing.TB) string {
	t.Helper()
	if o.code != 0 {
		t.Fatalf("exit %d\n%s%s", o.code, o.stdout, o.stderr)
	}
	return o.stdout
}

// fails checks the exit code, and that the message has each of the words.
func (o outcome) fails(t testing.TB, code int, words ...string) {
	t.Helper()
	if o.code != code {
		t.Errorf("exit %d, want %d\n%s%s", o.code, code, o.stdout, o.stderr)
	}
	contains(t, o.stderr, words...)
}

func contains(t testing.TB, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%q is missing from:\n%s", word, text)
		}
	}
}

func decode[T any](t testing.TB, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return value
}

// A logBuffer is a process's output, which may be read while it runs.
type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// A server is a daemon's process.
type server struct {
	t     testing.TB
	dir   string // its working directory, if not the test's
	data  string
	args  []string
	env   []string
	url   string
	admin *client.Client
	log   logBuffer

	cmd    *exec.Cmd
	exited chan struct{}
}

// serve starts a daemon with a new data directory on a free port, and stops it when the test ends.
func serve(t testing.TB, args ...string) *server {
	t.Helper()
	s := &server{t: t, data: filepath.Join(t.TempDir(), "data"), args: args}
	s.start()
	return s
}

// serveWith is serve with a settings file.
func serveWith(t testing.TB, settings string, args ...string) *server {
	t.Helper()
	return serve(t, append(args, "--config", writeFile(t, "substrate.yaml", settings))...)
}

// start starts the daemon, again if it has been stopped. Its port is new each time.
func (s *server) start() {
	s.t.Helper()
	_ = os.Remove(filepath.Join(s.data, "address"))
	cmd := command(append([]string{"serve", "--data", s.data, "--listen", "127.0.0.1:0"}, s.args...)...)
	cmd.Dir, cmd.Env, cmd.Stderr = s.dir, append(cmd.Env, s.env...), &s.log
	if err := cmd.Start(); err != nil {
		s.t.Fatal(err)
	}
	exited := make(chan struct{})
	s.cmd, s.exited = cmd, exited
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()
	s.t.Cleanup(func() {
		_ = cmd.Process.Kill()
		<-exited
		if s.t.Failed() && s.cmd == cmd {
			s.t.Logf("the daemon's log:\n%s", &s.log)
		}
	})
	eventually(s.t, "the daemon to listen", func() (listening bool) {
		select {
		case <-exited:
			s.t.Fatal("the daemon exited at start")
		default:
		}
		s.url, listening = daemon.AddressOf(s.data)
		return listening
	})
	s.admin = s.client(auth.Admin, "")
}

// stop shuts the daemon down, which must go cleanly.
func (s *server) stop() {
	s.t.Helper()
	_ = s.cmd.Process.Signal(syscall.SIGTERM)
	<-s.exited
	if code := s.cmd.ProcessState.ExitCode(); code != 0 {
		s.t.Fatalf("the daemon exited with %d", code)
	}
}

func (s *server) kill() {
	_ = s.cmd.Process.Kill()
	<-s.exited
}

func (s *server) restart() {
	s.t.Helper()
	s.stop()
	s.start()
}

func (s *server) token(role auth.Role, agent string) string {
	s.t.Helper()
	secret := must(auth.ReadSecret(s.data))(s.t)
	return must(secret.Mint(auth.Grant{Role: role, Agent: agent, Expires: time.Now().Add(time.Hour)}))(s.t)
}

func (s *server) client(role auth.Role, agent string) *client.Client {
	s.t.Helper()
	return must(client.New(s.url, s.token(role, agent)))(s.t)
}

// run runs a command against the daemon, as on its machine.
func (s *server) run(args ...string) outcome {
	s.t.Helper()
	return substrate(s.t, append(args, "--data", s.data)...)
}

// send stores events as an admin, in as many batches as it takes.
func (s *server) send(events ...event.Event) {
	s.t.Helper()
	for batch := range slices.Chunk(events, event.MaxBatchEvents) {
		must(s.admin.Send(s.t.Context(), batch...))(s.t)
	}
}

func (s *server) sync() {
	s.t.Helper()
	must(s.admin.Sync(s.t.Context()))(s.t)
}

// board returns an agent's scoreboard as of the last sync.
func (s *server) board(agent string) client.Scoreboard {
	s.t.Helper()
	return must(s.admin.Scoreboard(s.t.Context(), agent, time.Time{}))(s.t)
}

// An answer is an HTTP response, read.
type answer struct {
	status int
	header http.Header
	body   string
}

// call makes a request such as "GET /v1/agents". headers are name and value pairs.
func (s *server) call(token, route, body string, headers ...string) answer {
	s.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	request := must(http.NewRequestWithContext(s.t.Context(), method, s.url+path, strings.NewReader(body)))(s.t)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		s.t.Fatalf("%s: %v", route, err)
	}
	defer response.Body.Close()
	return answer{response.StatusCode, response.Header, string(must(io.ReadAll(response.Body))(s.t))}
}

// is checks the status, and that the body has each of the words. It returns the body.
func (a answer) is(t testing.TB, status int, words ...string) string {
	t.Helper()
	if a.status != status {
		t.Errorf("status %d, want %d: %s", a.status, status, a.body)
	}
	contains(t, a.body, words...)
	return a.body
}

// refusal returns a client's error as "STATUS code", or "" for none.
func refusal(err error) string {
	if e, ok := errors.AsType[*client.Error](err); ok {
		return fmt.Sprint(e.Status, " ", e.Code)
	}
	if err != nil {
		return err.Error()
	}
	return ""
}
