package source

import (
	"bytes"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/goccy/go-yaml"

	"github.com/teachclaw/substrate/api/intake"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
)

var start = time.Date(2026, 5, 11, 9, 0, 0, 0, time.UTC)

const password = "hunter2-hunter2"

type fixture struct {
	*Puller
	t       *testing.T
	ledger  *ledger.Ledger
	options Options
	log     bytes.Buffer
	elapsed atomic.Int64
}

func parse(settings string) (Options, error) {
	var parsed struct {
		Sources []Config           `yaml:"sources"`
		Rules   []intake.ScoreRule `yaml:"scores"`
	}
	err := yaml.UnmarshalWithOptions([]byte(settings), &parsed, yaml.Strict())
	return Options{Sources: parsed.Sources, Rules: parsed.Rules}, err
}

// newFixture reads settings in which SECRET stands for a file that holds password.
func newFixture(t *testing.T, only, settings string) *fixture {
	t.Helper()
	f, dir := &fixture{t: t}, t.TempDir()
	f.must(os.WriteFile(filepath.Join(dir, "secret"), []byte(password+"\n"), 0o600))
	var err error
	f.options, err = parse(strings.ReplaceAll(settings, "SECRET", "{file: "+filepath.Join(dir, "secret")+"}"))
	f.must(err)
	f.options.Now = func() time.Time { return start.Add(time.Duration(f.elapsed.Load())) }
	f.options.OnlyAgent, f.options.Log = only, slog.New(slog.NewTextHandler(&f.log, nil))
	f.ledger, err = ledger.Open(filepath.Join(dir, "data"), ledger.Options{Now: f.options.Now, OnlyAgent: only})
	f.must(err)
	t.Cleanup(func() { f.must(f.ledger.Close()) })
	f.restart()
	return f
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) restart() {
	f.t.Helper()
	var err error
	f.Puller, err = New(f.options)
	f.must(err)
}

func (f *fixture) add(events ...event.Event) {
	f.t.Helper()
	_, err := f.ledger.Append(f.t.Context(), ledger.Batch{Events: events})
	f.must(err)
}

// pullOnce returns the first source's status.
func (f *fixture) pullOnce() Status {
	f.Pull(f.t.Context(), f.ledger, f.ledger.Append)
	return f.Status(f.ledger)[0]
}

func (f *fixture) expect(want Counts) Status {
	f.t.Helper()
	got := f.pullOnce()
	if got.State != OK || got.Counts != want {
		f.t.Fatalf("got %+v, want %+v", got, want)
	}
	return got
}

func (f *fixture) expectNoWrite() {
	f.t.Helper()
	size := f.ledger.Size()
	if s := f.pullOnce(); s.State != OK || f.ledger.Size() != size {
		f.t.Fatalf("a pull with nothing new wrote %d records: %+v", f.ledger.Size()-size, s)
	}
}

func TestBadSettings(t *testing.T) {
	const feed = `sources: [{name: s, feed: {type: practice, url: "http://127.0.0.1/`
	for settings, want := range map[string]string{
		`sources: [{name: s}]`:                                           "exactly one of the sections langfuse, feed, postgres",
		`sources: [{feed: {}}]`:                                          "name must be",
		`sources: [{name: s, feed: {}}]`:                                 "type is required",
		`sources: [{name: s, feed: {type: label}}]`:                      `type is "label"`,
		`sources: [{name: s, feed: {type: turn, url: "http://u:p@h/"}}]`: "must not hold a credential",
		`sources: [{name: s, postgres: {type: turn}}]`:                   "dsn, query and cursor are required",
		feed + `{child}"}}]`:                                             "only the placeholders",
		feed + `", cursor: at}}]`:                                        "need each other",
		feed + `", fields: {corect: ok}}}]`:                              `"corect" is not a field`,
		feed + `", constants: {agent_id: a}}}]`:                          "cannot be constants",
		feed + `", timezone: Mars}}]`:                                    "unknown time zone",
		feed + `", row: data}}]`:                                         `unknown field "row"`,
		feed + `", token: abc}}]`:                                        "{env: NAME} or {file: PATH}",
		feed + `"}, dimensions: [precision]}]`:                           "none of the dimensions",
		feed + `"}}, {name: s, feed: {type: turn, url: "http://h/"}}]`:   "source 2 (s): another source has this name",
		`scores: [{name: a, dim: safe}]`:                                 "rule 1 (a)",
		`sources: [{name: s, langfuse: {url: "http://h", public_key: {env: A}, secret_key: {env: B}}}]`: "needs rules",
	} {
		o, err := parse(settings)
		if err == nil {
			_, err = New(o)
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", settings, err, want)
		}
	}
}
