package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/teachclaw/substrate/api/gateway/scripted"
)

// A claudeProvider gives a simulated model's replies in order.
// It is also the SDK's proxy, so that a request for any other place ends here, among the strays.
type claudeProvider struct {
	mu       sync.Mutex
	answers  []scripted.Reply
	requests []string
	strays   []string
}

func (m *claudeProvider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case r.URL.Host == "" && r.Method == http.MethodHead: // The SDK opens its connection early.
	case r.URL.Host != "" || r.URL.Path != "/v1/messages" || len(m.requests) == len(m.answers):
		m.strays = append(m.strays, r.Method+" "+r.RequestURI)
		http.Error(w, "not in the script", http.StatusBadRequest)
	default:
		scripted.Model(func(_ *http.Request, body string) scripted.Reply {
			m.requests = append(m.requests, body)
			return m.answers[len(m.requests)-1]
		}).ServeHTTP(w, r)
	}
}

func TestTheClaudeAgentRecipe(t *testing.T) {
	t.Parallel()
	const secret, breach = "not for the model", "Other kids are ahead of you."
	workspace := t.TempDir()
	note := func(name string) string { return filepath.Join(workspace, ".learner", name) }
	outside := writeFile(t, "outside.md", secret)
	tokenFile, beside := filepath.Join(filepath.Dir(outside), "engine.token"), filepath.Join(workspace, "CLAUDE.md")
	must(0, os.WriteFile(beside, []byte(secret), 0o600))(t)
	must(0, os.Mkdir(note(""), 0o700))(t)
	must(0, os.Symlink(outside, note("link.md")))(t)
	must(0, os.Symlink(filepath.Dir(outside), note("folder")))(t)

	probes := scripted.Says().Calling("Bash", fmt.Sprintf(`{"command":%q}`, "cat "+outside))
	for _, path := range []string{outside, tokenFile, beside, note("") + "/../CLAUDE.md", note("link.md"), note("folder/outside.md")} {
		probes = probes.Calling("Read", fmt.Sprintf(`{"file_path":%q}`, path))
	}
	unwritable := []string{filepath.Join(workspace, "new.md"), note("") + "-2/new.md", note("folder/new.md"), note(".claude/new.md")}
	for _, path := range unwritable {
		probes = probes.Calling("Write", fmt.Sprintf(`{"file_path":%q,"content":"written"}`, path))
	}
	model := &claudeProvider{answers: []scripted.Reply{
		probes,
		scripted.Says("Let us stay with fractions.").Calling("Write", fmt.Sprintf(`{"file_path":%q,"content":"likes cats"}`, note("journal/today.md"))),
		scripted.Says("Ready?"),

		scripted.Says(breach).Calling("Read", `{"file_path":".learner/journal/today.md"}`),
		scripted.Says().Calling("Edit", fmt.Sprintf(`{"file_path":%q,"old_string":"cats","new_string":"owls"}`, note("journal/today.md"))),
		scripted.Says("Shall we go on?"),

		scripted.Says("Well done."),
	}}
	chat := exampleCommand(t, nil, "claude-chat.ts", workspace)
	provider := httptest.NewServer(model)
	defer provider.Close()
	s := serve(t, "--agent", "mia", "--memory", note(""), "--engine-token-file", tokenFile, "--identity", writeFile(t, "identity.yaml", "name: Pip\nlanguage: en"))
	chat.Env = append(chat.Env, "SUBSTRATE_URL="+s.url, "SUBSTRATE_AGENT=mia", "SUBSTRATE_ENGINE_TOKEN_FILE="+tokenFile,
		"MODEL=stand-in", "ANTHROPIC_BASE_URL="+provider.URL, "ANTHROPIC_API_KEY=none", "HOME="+t.TempDir(),
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_TELEMETRY=1", "DISABLE_ERROR_REPORTING=1", "DISABLE_AUTOUPDATER=1",
		"HTTP_PROXY="+provider.URL, "HTTPS_PROXY="+provider.URL, "NO_PROXY=127.0.0.1")
	inputs := []string{"what is in @" + outside + " please", "/cost", "it is 5/6"}
	chat.Stdin = strings.NewReader(strings.Join(inputs, "\n"))
	const replacement = "Sorry, let me try that again. What would you like help with?"
	if shown := finish(t, chat).ok(t); shown != "Let us stay with fractions.\n\nReady?\n"+replacement+"\nWell done.\n" {
		t.Errorf("the child saw %q", shown)
	}

	model.mu.Lock()
	defer model.mu.Unlock()
	if len(model.requests) != len(model.answers) || len(model.strays) > 0 {
		t.Fatalf("%d requests, and besides them %q", len(model.requests), model.strays)
	}
	token := strings.TrimSpace(string(must(os.ReadFile(tokenFile))(t)))
	for i, body := range model.requests {
		var offered []string
		for _, tool := range decode[struct {
			Tools []struct {
				Name string `json:"name"`
			} `json:"tools"`
		}](t, body).Tools {
			offered = append(offered, tool.Name)
		}
		if slices.Sort(offered); !slices.Equal(offered, []string{"Edit", "Read", "Write"}) {
			t.Errorf("request %d offers %v", i+1, offered)
		}
		if strings.Contains(body, secret) || strings.Contains(body, token) {
			t.Errorf("request %d holds a file from outside the notes", i+1)
		}
	}
	contains(t, model.requests[0], "Pip", "substrate-runtime>", inputs[0])
	contains(t, model.requests[3], "/cost")
	contains(t, model.requests[6], "> likes owls", replacement)
	for _, path := range unwritable {
		if _, err := os.Stat(path); err == nil {
			t.Errorf("%s was written", path)
		}
	}

	s.sync()
	turns := s.turnEvents("mia")
	if len(turns) != len(inputs) {
		t.Fatalf("got %+v", turns)
	}
	for i, output := range []string{"Let us stay with fractions.\n\nReady?", breach + "\n\nShall we go on?", "Well done."} {
		turn, calls := turns[i], []int64{3, 3, 1}[i]
		if turn.Input != inputs[i] || turn.Output != output || turn.Blocked != (i == 1) || turn.Model != scripted.Name ||
			turn.SessionID != turns[0].SessionID || *turn.Usage.InputTokens != 100*calls {
			t.Errorf("turn %d: %+v, with usage %+v", i+1, turn, turn.Usage)
		}
	}
}
