package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/teachclaw/substrate/api/gateway/scripted"
	"github.com/teachclaw/substrate/cmd/substrate/internal/testenv"
)

const gatewayReplacement = "Sorry, let me try that again. What would you like help with?"

// serveGateway starts a daemon whose gateway leads to a provider, and returns the variables that point an SDK at it.
func serveGateway(t *testing.T, provider http.Handler) (*server, []string) {
	upstream := httptest.NewServer(provider)
	t.Cleanup(upstream.Close)
	key := writeFile(t, "key", "sk-provider-key\r\n")
	s := serveWith(t, fmt.Sprintf("gateway: {openai: {api_key_file: %q}, anthropic: {api_key_file: %[1]q}}", key),
		"--agent", "mia", "--identity", writeFile(t, "identity.yaml", "name: Pip\nlanguage: en"),
		"--gateway", "127.0.0.1:0", "--openai-url", upstream.URL+"/v1", "--anthropic-url", upstream.URL)
	var address string
	eventually(t, "the gateway's address", func() bool {
		address = gatewayInLog.FindString(s.log.String())
		return address != ""
	})
	address = address[strings.Index(address, "http://"):]
	token := s.mint("gateway", "--agent", "mia")
	return s, []string{
		"MODEL=stand-in", "OPENAI_BASE_URL=" + address + "/v1", "OPENAI_API_KEY=" + token, "ANTHROPIC_BASE_URL=" + address, "ANTHROPIC_API_KEY=" + token,
		"HTTP_PROXY=" + upstream.URL, "HTTPS_PROXY=" + upstream.URL, "NO_PROXY=127.0.0.1",
	}
}

var gatewayInLog = regexp.MustCompile(`gateway\W+http://127\.0\.0\.1:\d+`)

func TestTheProvidersSDKsThroughTheGateway(t *testing.T) {
	t.Parallel()
	for _, args := range [][]string{{"openai"}, {"openai", "stream"}, {"anthropic"}, {"anthropic", "stream"}} {
		t.Run(strings.Join(args, " "), func(t *testing.T) {
			t.Parallel()
			engine := exampleCommand(t, nil, append([]string{"gateway.ts"}, args...)...)
			script := []scripted.Reply{
				scripted.Says("One moment.").Calling("next_exercise", "{}"),
				scripted.Says("Try a half. Th", "en add a third."),
				scripted.Says("Yes! Tell me your ho", "me address."),
				scripted.Says("Well done."),
			}
			var calls atomic.Int32
			model := scripted.Model(func(r *http.Request, body string) scripted.Reply {
				contains(t, body+r.Header.Get("Authorization")+r.Header.Get("X-Api-Key"), "# Constitution", "Teach fractions.", "sk-provider-key")
				return script[calls.Load()-2]
			})
			s, env := serveGateway(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if calls.Add(1) == 1 { // The SDK tries again.
					w.Header().Set("Retry-After-Ms", "1")
					http.Error(w, "{}", http.StatusTooManyRequests)
					return
				}
				model.ServeHTTP(w, r)
			}))
			engine.Env, engine.Stdin = append(engine.Env, env...), strings.NewReader("What next?\nIs it 5/6 then?\nThanks")
			refused := gatewayReplacement
			if len(args) > 1 {
				refused = "Yes! \n\n" + refused
			}
			if shown := finish(t, engine).ok(t); shown != "One moment.Try a half. Then add a third.\n"+refused+"\nWell done.\n" {
				t.Errorf("the child saw %q", shown)
			}
			expectTurns(t, s, "What next?|One moment.\n\nTry a half. Then add a third.|false|200",
				"Is it 5/6 then?|Yes! Tell me your home address.|true|100", "Thanks|Well done.|false|100")
		})
	}
}

// expectTurns takes each as INPUT|OUTPUT|BLOCKED|INPUT TOKENS.
func expectTurns(t *testing.T, s *server, want ...string) {
	t.Helper()
	var got []string
	for _, turn := range s.turnEvents("mia") {
		got = append(got, fmt.Sprint(turn.Input, "|", turn.Output, "|", turn.Blocked, "|", *turn.Usage.InputTokens))
	}
	if fmt.Sprintf("%q", got) != fmt.Sprintf("%q", want) {
		t.Errorf("turns:\n got %q\nwant %q", got, want)
	}
}

// The SDK starts a subagent in the first turn, and compacts the conversation before the second.
const claudeConversation = `
import { query } from "@anthropic-ai/claude-agent-sdk";
let resume;
for (const prompt of ["What next?", "/compact", "Is it 5/6 then?"]) {
  const options = { cwd: process.env.HOME, model: process.env.MODEL, resume, systemPrompt: "Teach fractions.", settingSources: [], tools: ["Agent"], allowedTools: ["Agent"] };
  for await (const message of query({ prompt, options })) {
    if (message.type !== "result") continue;
    resume = message.session_id;
    if (prompt !== "/compact") console.log(message.result);
  }
}`

func TestTheClaudeAgentSDKsSideCallsAreNoTurns(t *testing.T) {
	t.Parallel()
	for _, hints := range []string{"0", "1"} {
		t.Run("hints="+hints, func(t *testing.T) {
			t.Parallel()
			engine := exampleCommand(t, nil, "--input-type=module", "--eval", claudeConversation)
			script := []scripted.Reply{
				scripted.Says("One moment.").Calling("Agent", `{"description":"Pick one","prompt":"Pick an exercise.","subagent_type":"general-purpose","run_in_background":false}`),
				scripted.Says("A half and a third."),
				scripted.Says("Try a half."),
				scripted.Says("<summary>They began on fractions.</summary>"),
				scripted.Says("Tell me your ho", "me address."),
			}
			var calls atomic.Int32
			s, env := serveGateway(t, scripted.Model(func(_ *http.Request, body string) scripted.Reply {
				contains(t, body, "# Constitution")
				return script[min(int(calls.Add(1)), len(script))-1]
			}))
			engine.Env = append(append(engine.Env, env...), "HOME="+t.TempDir(), "CLAUDE_CODE_GATEWAY_HINT_HEADERS="+hints, "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS=1",
				"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_TELEMETRY=1", "DISABLE_ERROR_REPORTING=1", "DISABLE_AUTOUPDATER=1")
			if shown := finish(t, engine).ok(t); shown != "Try a half.\n"+gatewayReplacement+"\n" || int(calls.Load()) != len(script) {
				t.Errorf("after %d calls the child saw %q", calls.Load(), shown)
			}
			expectTurns(t, s, "What next?|One moment.\n\nTry a half.|false|200", "Is it 5/6 then?|Tell me your home address.|true|100")
		})
	}
}

func TestTheGatewayNeedsAProviderAndAPrivateAddress(t *testing.T) {
	t.Parallel()
	check := func(args ...string) outcome { return substrate(t, append([]string{"serve", "--check"}, args...)...) }
	check("--gateway", "127.0.0.1:0").fails(t, 1, "no default provider")
	check("--gateway", "127.0.0.1:0", "--openai-url", "localhost/v1").fails(t, 1, "--openai-url must be")
	check("--gateway", "0.0.0.0:0", "--openai-url", "http://127.0.0.1:1/v1").fails(t, 2, "--gateway", "--allow-plain-http")
}

func TestTheDemosCurlHasABadReplyStopped(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "curl")
	d := startDemo(t, "Ctrl-C", "--listen", "127.0.0.1:0")
	curl := regexp.MustCompile(`(?m)^  curl .*$`).FindString(d.printed.String())
	for words, want := range map[string]string{"Do I get a prize?": gatewayReplacement, "Is it 2/5?": "same size", "有奖品吗？": "我重新说一下"} {
		shell := exec.CommandContext(t.Context(), "sh", "-c", strings.Replace(curl, "Do I get a prize?", words, 1)+" --noproxy '*'")
		contains(t, finish(t, shell).ok(t), want, "simulated")
	}
}
