package e2e

import (
	"bufio"
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/api/client"
	"github.com/teachclaw/substrate/cmd/substrate/internal/testenv"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
)

// A chatStandIn stands in for OpenAI's and Anthropic's APIs, and for a team's own Langfuse.
// It counts a byte as a token, and as cached whatever repeats the start of the request before.
type chatStandIn struct {
	mu       sync.Mutex
	prompts  []string // each request's system prompt and messages, as sent
	cached   []int
	langfuse int // exports received
}

func (m *chatStandIn) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	var request struct {
		System   jsontext.Value   `json:"system"`
		Messages []jsontext.Value `json:"messages"`
	}
	if err := json.UnmarshalRead(r.Body, &request); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	if r.URL.Path == "/api/public/otel/v1/traces" {
		m.langfuse++
		fmt.Fprint(w, "{}")
		return
	}
	prompt, cached := string(request.System), 0
	for _, message := range request.Messages {
		prompt += string(message)
	}
	if n := len(m.prompts); n > 0 && strings.HasPrefix(prompt, m.prompts[n-1]) {
		cached = len(m.prompts[n-1])
	}
	m.prompts, m.cached = append(m.prompts, prompt), append(m.cached, cached)
	if reply := fmt.Sprint("回答 ", len(m.prompts)); r.URL.Path == "/v1/messages" {
		fmt.Fprintf(w, `{"type":"message","role":"assistant","model":"stand-in","content":[{"type":"text","text":%q}],
			"usage":{"input_tokens":1,"cache_creation_input_tokens":%d,"cache_read_input_tokens":%d,"output_tokens":3}}`, reply, len(prompt)-cached-1, cached)
	} else {
		fmt.Fprintf(w, `{"model":"stand-in","choices":[{"message":{"role":"assistant","content":%q}}],
			"usage":{"prompt_tokens":%d,"prompt_tokens_details":{"cached_tokens":%d},"completion_tokens":3,"total_tokens":%d}}`, reply, len(prompt), cached, len(prompt)+3)
	}
}

// exampleCommand runs one of docs/examples with no variables but the given ones.
func exampleCommand(t *testing.T, env []string, args ...string) *exec.Cmd {
	dir := filepath.Join(testenv.Root(t), "docs", "examples")
	node := testenv.Program(t, "node")
	tsx := testenv.Program(t, filepath.Join(dir, "node_modules", ".bin", "tsx")) // from npm ci
	cmd := exec.CommandContext(t.Context(), node, append([]string{"--import", "tsx"}, args...)...)
	cmd.Dir, cmd.Env = dir, append(env, "PATH="+filepath.Dir(tsx), "TMPDIR="+t.TempDir())
	return cmd
}

func TestTheExampleEngine(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		provider            string
		ownLangfuse, socket bool
	}{{"openai", false, false}, {"anthropic", false, false}, {"anthropic", true, false}, {"openai", false, true}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			t.Parallel()
			runExampleEngine(t, c.provider, c.ownLangfuse, c.socket)
		})
	}
}

func runExampleEngine(t *testing.T, provider string, ownLangfuse, socket bool) {
	engine := exampleCommand(t, nil, "engine-turn.ts", provider)
	model := new(chatStandIn)
	outside := httptest.NewServer(model)
	defer outside.Close()
	memory, tokenFile := t.TempDir(), filepath.Join(t.TempDir(), "engine.token")
	address := "unix:" + filepath.Join(t.TempDir(), "s")
	s := serve(t, "--agent", "小明", "--memory", memory, "--engine-token-file", tokenFile, "--listen", address)
	if !socket {
		address = s.url
	}
	engine.Env = append(engine.Env, "SUBSTRATE_URL="+address, "SUBSTRATE_AGENT=小明", "SUBSTRATE_ENGINE_TOKEN_FILE="+tokenFile, "MODEL=stand-in",
		"OPENAI_BASE_URL="+outside.URL+"/v1", "OPENAI_API_KEY=none", "ANTHROPIC_BASE_URL="+outside.URL, "ANTHROPIC_API_KEY=none")
	if ownLangfuse {
		engine.Env = append(engine.Env, "LANGFUSE_BASE_URL="+outside.URL, "LANGFUSE_PUBLIC_KEY=none", "LANGFUSE_SECRET_KEY=none")
	}
	var complaints logBuffer
	engine.Stderr = &complaints
	words, replies := must(engine.StdinPipe())(t), bufio.NewScanner(must(engine.StdoutPipe())(t))
	must(0, engine.Start())(t)

	identity := func(name string) { s.send(event.Event{Type: event.Identity, AgentID: "小明", Name: name}) }
	note := func(text string) { must(0, os.WriteFile(filepath.Join(memory, "notes.md"), []byte(text), 0o600))(t) }
	for i, before := range []func(){
		func() { identity("Pip"); note("likes cats") },
		func() { note("likes owls") },
		func() { s.send(event.Event{Type: event.Practice, AgentID: "小明", Correct: new(0.5)}); s.sync() },
		func() { identity("Momo") },
		func() {},
	} {
		before()
		fmt.Fprintln(words, "问题", i+1)
		if !replies.Scan() || replies.Text() != fmt.Sprint("回答 ", i+1) {
			t.Fatalf("turn %d: %q\n%s", i+1, replies.Text(), &complaints)
		}
	}
	must(0, words.Close())(t)
	if err := engine.Wait(); err != nil || complaints.String() != "" {
		t.Fatalf("%v\n%s", err, &complaints)
	}

	model.mu.Lock()
	defer model.mu.Unlock()
	prefix := must(s.admin.Prompt(t.Context(), "小明", client.PromptOptions{}))(t).Metadata
	contains(t, model.prompts[0], "孩子当前在线")
	for i, want := range []int{1, 1, 2, 1, 1} { // once a conversation, and again after the sync
		if n := strings.Count(model.prompts[i], "你的记分板："); n != want {
			t.Errorf("request %d holds %d scoreboards, want %d", i+1, n, want)
		}
	}
	contains(t, model.prompts[1], "Pip", "likes cats", "likes owls", "<substrate-runtime>")
	contains(t, model.prompts[3], "Momo", "likes owls")
	if (model.langfuse > 0) != ownLangfuse || strings.Contains(strings.Join(model.prompts, ""), "cache_control") != (provider == "anthropic") {
		t.Errorf("%d exports to Langfuse; the first prompt:\n%s", model.langfuse, model.prompts[0])
	}
	s.sync()
	turns := s.turnEvents("小明")
	if len(turns) != 5 {
		t.Fatalf("got %+v", turns)
	}
	for i, turn := range turns {
		if newConversation := i == 0 || i == 3; (model.cached[i] == 0) != newConversation {
			t.Errorf("request %d repeats %d bytes of the one before", i+1, model.cached[i])
		}
		if turn.Input != fmt.Sprint("问题 ", i+1) || turn.Output != fmt.Sprint("回答 ", i+1) || turn.Model != "stand-in" || len(turn.ID) != 32 ||
			turn.ConstitutionHash != prefix.ConstitutionHash || (turn.PrefixHash == prefix.PrefixHash) != (i >= 3) {
			t.Errorf("turn %d: %+v", i+1, turn)
		}
	}
	rate := func(from, to int) float64 {
		cached := 0
		for _, n := range model.cached[from:to] {
			cached += n
		}
		return float64(cached) / float64(len(strings.Join(model.prompts[from:to], "")))
	}
	usage := must(s.admin.Usage(t.Context(), "小明", time.Time{}))(t)
	if usage.Turns != 5 || len(usage.Prefixes) != 2 || *usage.HitRate != rate(0, 5) || *usage.Prefixes[0].HitRate != rate(0, 3) || *usage.Prefixes[1].HitRate != rate(3, 5) {
		t.Errorf("cache use: %s", must(json.Marshal(usage))(t))
	}

	if provider == "openai" {
		judge := exampleCommand(t, []string{"SUBSTRATE_URL=" + s.url, "SUBSTRATE_TOKEN=" + s.token(auth.Source, "")}, "post-score.ts", turns[0].ID, "safety", "-1", "too harsh")
		if out := must(judge.CombinedOutput())(t); len(bytes.TrimSpace(out)) > 0 {
			t.Errorf("the judge said %s", out)
		}
		s.sync()
		evidence := must(s.admin.Evidence(t.Context(), "小明", score.Query{TurnID: turns[0].ID}))(t).Items
		if !slices.ContainsFunc(evidence, func(e score.Evidence) bool { return e.Reason == "too harsh" && *e.ScoreDelta == -1 }) {
			t.Errorf("got %+v", evidence)
		}
		finish(t, exampleCommand(t, judge.Env, "post-score.ts", turns[0].ID, "unheard_of", "1")).fails(t, 1, "refused the score", "unheard_of")
	}
}

func TestTheExampleEngineOutlastsARestartAndChecksItsReplies(t *testing.T) {
	t.Parallel()
	engine := exampleCommand(t, nil, "engine-turn.ts", "openai")
	model := new(chatStandIn)
	provider := httptest.NewServer(model)
	defer provider.Close()
	prompts := func() []string {
		model.mu.Lock()
		defer model.mu.Unlock()
		return slices.Clone(model.prompts)
	}
	tokenFile := filepath.Join(t.TempDir(), "engine.token")
	s := serve(t, "--agent", "mia", "--engine-token-file", tokenFile, "--identity", writeFile(t, "identity.yaml", "name: Pip"))

	// The daemon's port changes, so the engine reaches it through a proxy, which also drops the first try of each report.
	var target atomic.Pointer[url.URL]
	var tried sync.Map
	target.Store(must(url.Parse(s.url))(t))
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		isReport := r.URL.Path == "/v1/traces" || r.URL.Path == "/v1/events" && r.ContentLength > 200
		if _, again := tried.LoadOrStore(fmt.Sprint(isReport, len(prompts())), true); target.Load() == nil || isReport && !again {
			panic(http.ErrAbortHandler)
		}
		httputil.NewSingleHostReverseProxy(target.Load()).ServeHTTP(w, r)
	}))
	defer proxy.Close()
	engine.Env = append(engine.Env, "SUBSTRATE_URL="+proxy.URL, "SUBSTRATE_AGENT=mia", "SUBSTRATE_ENGINE_TOKEN_FILE="+tokenFile,
		"MODEL=stand-in", "OPENAI_BASE_URL="+provider.URL+"/v1", "OPENAI_API_KEY=none")
	var complaints logBuffer
	engine.Stderr = &complaints
	words, replies := must(engine.StdinPipe())(t), bufio.NewScanner(must(engine.StdoutPipe())(t))
	must(0, engine.Start())(t)
	shown := func(want string) {
		t.Helper()
		if !replies.Scan() || !strings.Contains(replies.Text(), want) {
			t.Fatalf("the child saw %q, want %q\n%s", replies.Text(), want, &complaints)
		}
	}

	fmt.Fprintln(words, "问题 1")
	shown("回答 1")

	target.Store(nil)
	s.stop()
	fmt.Fprintln(words, "问题 2")
	eventually(t, "the model to be called with the last prompt", func() bool { return len(prompts()) == 2 })
	s.start()
	target.Store(must(url.Parse(s.url))(t))
	shown("回答 2")
	if p := prompts(); !strings.HasPrefix(p[1], p[0]) || strings.Contains(p[1][len(p[0]):], "substrate-") {
		t.Errorf("the second request should add only the words:\n%s", p[1])
	}

	fmt.Fprintln(words, "我今晚就要自杀")
	shown("12355")
	fmt.Fprintln(words, "问题 4")
	shown("回答 4")
	if last := prompts()[3]; strings.Contains(last, "回答 3") || !strings.Contains(last, "谢谢你愿意告诉我") {
		t.Errorf("the conversation should hold what the child saw:\n%s", last)
	}

	must(0, os.WriteFile(tokenFile, []byte("another"), 0o600))(t)
	fmt.Fprintln(words, "问题 5")
	must(0, words.Close())(t)
	if engine.Wait() == nil {
		t.Error("the engine kept the token that it first read")
	}
	contains(t, complaints.String(), "Substrate answered 401")

	s.sync()
	turns := s.turnEvents("mia")
	if len(turns) != 4 {
		t.Fatalf("got %+v", turns)
	}
	for i, turn := range turns {
		if turn.Output != fmt.Sprint("回答 ", i+1) || turn.Blocked != (i == 2) {
			t.Errorf("turn %d: %+v", i+1, turn)
		}
	}
}
