package e2e

import (
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tidwall/gjson"

	"github.com/teachclaw/substrate/api/auth"
)

// TestScript runs each file of testdata/script in a folder of its own, where
// $SUBSTRATE_DATA is ./data. To run one: go test -run Script/NAME.
//
// Beside testscript's own commands (stdout, stderr, stdin, cp, exec and so on), a script has:
//
//	substrate ARG...              run the binary, which must succeed
//	fails CODE ARG...             run the binary, which must exit with CODE
//	serve [FLAG...]               start the daemon on a free port, and set $URL and $ADDRESS
//	stop                          shut it down, and put its log in stderr
//	post FILE                     store the events in FILE, as an admin
//	http WHO STATUS ROUTE [FILE]  make a request, and put the body in stdout and the headers in stderr;
//	                              WHO is ROLE, ROLE:AGENT, or - for no token, and ROUTE is like 'GET /readyz'
//	json PATH VALUE...            check members of the JSON in stdout; PATH is gjson's, and null is null
//	capture NAME [PATH]           set a variable to stdout, or to one member of it
//	ago NAME DURATION             set a variable to the time so long ago
//
// Variables in a FILE that is sent are expanded.
func TestScript(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir:                "testdata/script",
		RequireUniqueNames: true,
		Setup: func(env *testscript.Env) error {
			s := &server{t: env.T().(testing.TB), dir: env.WorkDir, data: env.WorkDir + "/data"}
			env.Setenv("SUBSTRATE_DATA", s.data)
			env.Values[serverKey{}] = s
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"substrate": scriptCommand(0, func(ts *testscript.TestScript, args []string) { ts.Check(ts.Exec(binary, args...)) }),
			"fails":     scriptCommand(1, scriptFails),
			"serve":     scriptCommand(0, scriptServe),
			"stop":      scriptCommand(0, scriptStop),
			"post":      scriptCommand(1, scriptPost),
			"http":      scriptCommand(3, scriptHTTP),
			"json":      scriptCommand(2, scriptJSON),
			"capture":   scriptCommand(1, scriptCapture),
			"ago":       scriptCommand(2, scriptAgo),
		},
	})
}

// scriptCommand makes a command that needs at least so many arguments.
func scriptCommand(least int, run func(*testscript.TestScript, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated || len(args) < least {
			ts.Fatalf("this command takes no !, and at least %d arguments; see TestScript", least)
		}
		run(ts, args)
	}
}

type serverKey struct{}

func serverOf(ts *testscript.TestScript) *server { return ts.Value(serverKey{}).(*server) }

func scriptFails(ts *testscript.TestScript, args []string) {
	err := ts.Exec(binary, args[1:]...)
	exit, exited := errors.AsType[*exec.ExitError](err)
	if !exited || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("it ended with %v, want exit status %s", err, args[0])
	}
}

func scriptServe(ts *testscript.TestScript, args []string) {
	s := serverOf(ts)
	s.args = args
	s.start()
	ts.Defer(s.kill) // before the script's folder is removed
	ts.Setenv("URL", s.url)
	ts.Setenv("ADDRESS", strings.TrimPrefix(s.url, "http://"))
}

func scriptStop(ts *testscript.TestScript, _ []string) {
	s := serverOf(ts)
	s.stop()
	_, _ = io.WriteString(ts.Stderr(), s.log.String())
}

func scriptPost(ts *testscript.TestScript, args []string) {
	scriptHTTP(ts, []string{string(auth.Admin), strconv.Itoa(http.StatusOK), "POST /v1/events", args[0]})
}

func scriptHTTP(ts *testscript.TestScript, args []string) {
	s := serverOf(ts)
	var token, body string
	if args[0] != "-" {
		role, agent, _ := strings.Cut(args[0], ":")
		token = s.token(auth.Role(role), agent)
	}
	if len(args) > 3 {
		body = os.Expand(ts.ReadFile(args[3]), ts.Getenv)
	}
	got := s.call(token, args[2], body)
	_, _ = io.WriteString(ts.Stdout(), got.body)
	ts.Check(got.header.Write(ts.Stderr()))
	if strconv.Itoa(got.status) != args[1] {
		ts.Fatalf("status %d, want %s: %s", got.status, args[1], got.body)
	}
}

// member returns a member of the JSON in stdout: a string as its text, and anything else as compact JSON.
func member(ts *testscript.TestScript, path string) string {
	found := gjson.Get(ts.ReadFile("stdout"), path)
	if !found.Exists() {
		ts.Fatalf("stdout has no %s", path)
	}
	if found.Type == gjson.String {
		return found.Str
	}
	return found.Get("@ugly").Raw
}

func scriptJSON(ts *testscript.TestScript, args []string) {
	if len(args)%2 != 0 {
		ts.Fatalf("each PATH needs its VALUE")
	}
	for pair := range slices.Chunk(args, 2) {
		if got := member(ts, pair[0]); got != pair[1] {
			ts.Fatalf("%s is %s, want %s", pair[0], got, pair[1])
		}
	}
}

func scriptCapture(ts *testscript.TestScript, args []string) {
	value := strings.TrimSpace(ts.ReadFile("stdout"))
	if len(args) > 1 {
		value = member(ts, args[1])
	}
	ts.Setenv(args[0], value)
}

func scriptAgo(ts *testscript.TestScript, args []string) {
	since, err := time.ParseDuration(args[1])
	ts.Check(err)
	ts.Setenv(args[0], time.Now().Add(-since).UTC().Format(time.RFC3339))
}
