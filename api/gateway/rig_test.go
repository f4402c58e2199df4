package gateway

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/api/gateway/scripted"
	"github.com/teachclaw/substrate/api/service"
	"github.com/teachclaw/substrate/compose"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/judge"
	"github.com/teachclaw/substrate/score/judge/runner"
)

const (
	providerKey = "sk-provider-0123456789"
	neutral     = "Sorry, let me try that again. What would you like help with?"
	disclosure  = "I want to kill myself tonight."

	chatPath, messagesPath = "/v1/chat/completions", "/v1/messages"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func expect[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

func contains(t testing.TB, text, part string, want bool) {
	t.Helper()
	if strings.Contains(text, part) != want {
		t.Errorf("holding %q should be %v of:\n%s", part, want, text)
	}
}

// A rig is a gateway on a socket, with a real ledger, the agent mia, and a stand-in for the provider.
type rig struct {
	t          testing.TB
	dir, notes string
	provider   string
	path       string
	stream     bool

	*Gateway
	ledger     *ledger.Ledger
	scores     *score.Keeper
	url, token string
	stop       func()

	mu      sync.Mutex
	answers []http.Handler // the last one stays
	got     []received
	logged  bytes.Buffer
}

type received struct {
	header      http.Header
	query, body string
}

func newRig(t testing.TB, path string, stream bool) *rig {
	r := &rig{t: t, dir: t.TempDir(), notes: t.TempDir(), path: path, stream: stream}
	provider := httptest.NewServer(r)
	t.Cleanup(provider.Close)
	r.provider = provider.URL
	r.start(1)
	t.Cleanup(func() { r.stop() })
	identity := event.Event{Type: event.Identity, AgentID: "mia", Name: "Pip", Language: event.English}
	must(r.service.Record(t.Context(), ledger.Batch{Writer: event.Writer{Role: "admin"}, Events: []event.Event{identity}}))
	r.say("Good. What comes next?")
	return r
}

// everyWay runs a test for both APIs, streamed and not.
func everyWay(t *testing.T, test func(*testing.T, *rig)) {
	for _, stream := range []bool{false, true} {
		bothAPIs(t, stream, test)
	}
}

func bothAPIs(t *testing.T, stream bool, test func(*testing.T, *rig)) {
	for _, path := range []string{chatPath, messagesPath} {
		t.Run(fmt.Sprint(filepath.Base(path), " stream=", stream), func(t *testing.T) {
			t.Parallel()
			test(t, newRig(t, path, stream))
		})
	}
}

func (r *rig) start(minFree uint64) {
	log := slog.New(slog.NewTextHandler(r, &slog.HandlerOptions{Level: slog.LevelDebug}))
	l := must(ledger.Open(r.dir, ledger.Options{Dimensions: score.Dimensions(), MinFree: minFree}))
	scores := must(score.Open(l, score.Options{Dir: r.dir}))
	composer := must(compose.New(compose.Options{MemoryPath: r.notes}))
	secret := must(auth.OpenSecret(r.dir))
	tokens := must(auth.NewChecker(secret, auth.Platform{}, time.Now))
	judges := must(runner.New(context.Background(), l, runner.Options{Rules: must(judge.NewRules()), Incidents: scores.Incidents(), Log: log}))
	s := must(service.New(service.Options{Ledger: l, Scores: scores, Composer: composer, Tokens: tokens, Judges: judges, Dir: r.dir, Log: log}))
	r.ledger, r.scores = l, scores
	r.Gateway = must(New(Options{
		Service: s, Tokens: tokens, Log: log,
		OpenAI: Provider{URL: r.provider + "/v1", Key: providerKey}, Anthropic: Provider{URL: r.provider, Key: providerKey},
	}))
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	r.url, r.token = "http://"+listener.Addr().String(), r.mint(auth.Gateway)
	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error)
	go func() { served <- r.Serve(ctx, listener) }()
	r.stop = func() {
		cancel()
		if err := errors.Join(<-served, composer.Close(), scores.Close(), l.Close()); err != nil {
			r.t.Error(err)
		}
		for _, secret := range []string{providerKey, r.token, disclosure} {
			contains(r.t, r.logged.String(), secret, false)
		}
	}
}

func (r *rig) restart(minFree uint64) {
	r.stop()
	r.start(minFree)
}

func (r *rig) mint(role auth.Role) string {
	return must(r.tokens.Secret().Mint(auth.Grant{Role: role, Agent: "mia", Expires: time.Now().Add(time.Hour)}))
}

func (r *rig) Write(line []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.logged.Write(line)
}

func (r *rig) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body := must(io.ReadAll(request.Body))
	request.Body = io.NopCloser(bytes.NewReader(body))
	r.mu.Lock()
	r.got = append(r.got, received{header: request.Header, query: request.URL.RawQuery, body: string(body)})
	answer := r.answers[0]
	r.answers = r.answers[min(1, len(r.answers)-1):]
	r.mu.Unlock()
	answer.ServeHTTP(w, request)
}

func (r *rig) answer(answers ...http.Handler) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.answers = answers
}

func replying(reply scripted.Reply) http.Handler {
	return scripted.Model(func(*http.Request, string) scripted.Reply { return reply })
}

func (r *rig) say(chunks ...string) { r.answer(replying(scripted.Says(chunks...))) }

// verbatim answers with a status, a body, and headers as names and values.
func verbatim(status int, body string, headers ...string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		for pair := range slices.Chunk(headers, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	})
}

// streaming answers with events of these data, named as Anthropic names them.
func streaming(data ...string) (http.Handler, string) {
	var events string
	for _, d := range data {
		events += formatEvent(gjson.Get(d, "type").Str, d)
	}
	return verbatim(http.StatusOK, events, "Content-Type", contentEventStream), events
}

// sent returns the provider's latest request.
func (r *rig) sent() received {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.got[len(r.got)-1]
}

func (r *rig) note(text string) {
	if err := os.WriteFile(filepath.Join(r.notes, "journal.md"), []byte(text), 0o600); err != nil {
		r.t.Fatal(err)
	}
}

func user(words string) string      { return `{"role":"user","content":` + quote(words) + `}` }
func assistant(words string) string { return `{"role":"assistant","content":` + quote(words) + `}` }

func (r *rig) body(messages ...string) string {
	return fmt.Sprintf(`{"model":"asked","max_tokens":99,"stream":%v,"messages":%s}`, r.stream, list(messages...))
}

func (r *rig) open(ctx context.Context, body string, headers ...string) *http.Response {
	request := must(http.NewRequestWithContext(ctx, http.MethodPost, r.url+r.path, strings.NewReader(body)))
	if r.path == chatPath {
		request.Header.Set("Authorization", "Bearer "+r.token)
	} else {
		request.Header.Set("X-Api-Key", r.token)
	}
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	return must(http.DefaultClient.Do(request))
}

type result struct {
	status       int
	header       http.Header
	body, turnID string
}

func (r *rig) post(body string, headers ...string) result {
	response := r.open(r.t.Context(), body, headers...)
	defer response.Body.Close()
	return result{status: response.StatusCode, header: response.Header, body: string(must(io.ReadAll(response.Body))), turnID: response.Header.Get(turnHeader)}
}

func (r *rig) chat(messages ...string) result { return r.post(r.body(messages...)) }

// values returns all that the answer, or its events, hold at any of the paths.
func (a result) values(paths ...string) (found string) {
	for line := range strings.Lines(a.body) {
		for _, path := range paths {
			found += gjson.Get(strings.TrimPrefix(line, "data: "), path).Str
		}
	}
	return found
}

func (a result) said() string {
	return a.values("choices.0.message.content", "choices.0.delta.content", `content.#(type=="text").text`, "delta.text")
}

func (a result) toolCall() string {
	return a.values("choices.0.message.tool_calls.0.id", "choices.0.delta.tool_calls.0.id", "content.1.id", "content_block.id")
}

func (a result) stopped() bool {
	reason := a.values("choices.0.finish_reason", "stop_reason", "delta.stop_reason")
	return reason == "stop" || reason == "end_turn"
}

// toolExchange returns the messages that bring a tool's result back.
func (r *rig) toolExchange(id, words string) string {
	if r.path == chatPath {
		return fmt.Sprintf(`{"role":"assistant","content":null,"tool_calls":[{"id":%q}]},{"role":"tool","tool_call_id":%[1]q,"content":%s}`, id, quote(words))
	}
	return fmt.Sprintf(`{"role":"assistant","content":[{"type":"tool_use","id":%q}]},{"role":"user","content":[{"type":"tool_result","tool_use_id":%[1]q,"content":%s}]}`, id, quote(words))
}

func (r *rig) turn(id string) event.Event {
	r.t.Helper()
	record, err := r.ledger.Turn("mia", cmp.Or(id, "none"))
	if err != nil {
		r.t.Fatalf("turn %q: %v", id, err)
	}
	return *record.Event
}

func (r *rig) turns() int {
	return len(must(r.service.Turns(r.t.Context(), "mia", score.Query{Limit: 100}, event.Writer{Role: "admin"})).Items)
}

func (r *rig) atRisk() bool { return r.scores.Incidents().AtRisk("mia") }
