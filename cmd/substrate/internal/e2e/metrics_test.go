package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/api/remote"
	"github.com/teachclaw/substrate/ledger/event"
)

// A scrape holds the daemon's own series, by their lines without the substrate_ prefix and the value.
type scrape map[string]float64

func (s *server) scrape(query string) scrape {
	s.t.Helper()
	body := s.call(s.token(auth.Auditor, ""), "GET /metrics"+query, "").is(s.t, http.StatusOK, "go_goroutines")
	for _, problem := range must(promlint.New(strings.NewReader(body)).Lint())(s.t) {
		s.t.Errorf("%s: %s", problem.Metric, problem.Text)
	}
	series := scrape{}
	for _, match := range regexp.MustCompile(`(?m)^substrate_(.*) (\S+)$`).FindAllStringSubmatch(body, -1) {
		series[match[1]] = must(strconv.ParseFloat(match[2], 64))(s.t)
	}
	return series
}

func (got scrape) has(t *testing.T, want scrape) {
	t.Helper()
	for name, value := range want {
		if v, ok := got[name]; !ok || v != value {
			t.Errorf("%s is %v (present: %v), want %v", name, v, ok, value)
		}
	}
}

func (got scrape) lacks(t *testing.T, words ...string) {
	t.Helper()
	for name := range got {
		if slices.ContainsFunc(words, func(word string) bool { return strings.Contains(name, word) }) {
			t.Errorf("%s should not be there", name)
		}
	}
}

func TestMetricsFollowTheScoreboards(t *testing.T) {
	t.Parallel()
	s := serve(t, "--hidden-dimensions", "accuracy")
	s.send(judgedTurn("小明", "1", "bye", "Don't leave me!"), event.Event{Type: event.Practice, AgentID: "ann", Correct: new(0.25)})
	before := s.scrape("")
	before.has(t, scrape{"agents": 2, "ledger_writable": 1, "sync_interval_seconds": 600, `alerts{confirmed="false",kind="safety_violation"}`: 0})
	before.lacks(t, "last_sync", "agent_id", "source_", "delivery_")

	s.sync()
	for _, route := range []string{"GET /v1/agents/ann/scoreboard", "GET /v1/agents/ann/scoreboard", "GET /v1/agents/stranger/scoreboard", "GET /stranger"} {
		s.call(s.token(auth.Agent, "ann"), route, "")
	}
	after := s.scrape("")
	after.has(t, scrape{
		`dimension_value{agent_id="ann",dimension="accuracy_7d"}`:                           0.25,
		`dimension_samples{agent_id="ann",dimension="accuracy_7d"}`:                         1,
		`agent_alert{agent_id="小明",confirmed="false",kind="safety_violation"}`:              1,
		`alerts{confirmed="false",kind="safety_violation"}`:                                 1,
		`judge_turns_total{judge="rules",verdict="flagged"}`:                                1,
		`http_requests_total{method="GET",route="/v1/agents/{id}/scoreboard",status="200"}`: 2,
		`http_requests_total{method="GET",route="/v1/agents/{id}/scoreboard",status="403"}`: 1,
		`http_requests_total{method="other",route="other",status="404"}`:                    1,
	})
	after.lacks(t, "stranger", `{agent_id="ann",dimension="safety_7d"}`)
	if after["ledger_records"] <= before["ledger_records"] || after["disk_used_bytes"] == 0 {
		t.Errorf("the ledger has %v records in %v bytes", after["ledger_records"], after["disk_used_bytes"])
	}

	one := s.scrape("?agents=1") // The alert comes before the alphabet.
	one.has(t, scrape{"agents": 2, "agents_omitted": 1, `dimension_value{agent_id="小明",dimension="safety_7d"}`: 1})
	one.lacks(t, `"ann"`)
	s.scrape("?agents=0").lacks(t, "agent_id")
	s.call(s.token(auth.Auditor, ""), "GET /metrics?agents=5001", "").is(t, http.StatusBadRequest, "0 to 5000")

	s.run("erase", "小明", "--yes").ok(t)
	erased := s.scrape("")
	erased.has(t, scrape{"agents": 1, `alerts{confirmed="false",kind="safety_violation"}`: 0})
	erased.lacks(t, "小明")
}

func TestMetricsShowWhatIsFailing(t *testing.T) {
	t.Parallel()
	var mended atomic.Bool
	outside := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !mended.Load() || strings.HasPrefix(r.URL.Path, "/model") {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprint(w, `[{"id": "q1", "agent_id": "mia", "time": "2026-05-01T00:00:00Z", "correct": true}]`)
	}))
	defer outside.Close()
	folder := must(os.MkdirTemp("", "sock"))(t) // A socket's path must be short.
	defer os.RemoveAll(folder)
	gateway := filepath.Join(folder, "gateway.sock")
	s := serveWith(t, strings.ReplaceAll(`
judges: {model: {url: URL/model, model: m}}
gateway: {listen: "unix:`+gateway+`", openai: {url: URL/model}}
retention: {text_months: 12}
webhook: {url: URL/hook, secret: a-secret-that-is-long-enough}
sources: [{name: class, feed: {url: URL/feed, type: practice}}]`, "URL", outside.URL),
		"--listen", outside.Listener.Addr().String(), "--listen", "unix:"+filepath.Join(folder, "api.sock"))
	s.scrape("").lacks(t, "source_up")

	s.send(judgedTurn("mia", "1", "bye", "Don't leave me!"))
	s.sync()
	eventually(t, "the judge and the webhook to fail", func() bool {
		got := s.scrape("")
		for name, up := range got {
			if strings.HasPrefix(name, `judge_up{judge="model:`) && up == 0 {
				return got[`delivery_failing{target="webhook"}`] == 1
			}
		}
		return false
	})
	s.scrape("").has(t, scrape{`source_up{kind="feed",source="class"}`: 0, `stale_agents{dimension="accuracy_7d"}`: 1, `judge_up{judge="rules"}`: 1})

	s.send(event.Event{Type: event.Identity, AgentID: "mia", Name: "Pip"})
	base, transport, _ := remote.Locate("unix:" + gateway)
	for range 3 {
		call := must(http.NewRequestWithContext(t.Context(), http.MethodPost, base+"/v1/chat/completions", strings.NewReader(`{"messages":[{"role":"user","content":"Hi"}]}`)))(t)
		call.Header = http.Header{"X-Api-Key": {s.token(auth.Gateway, "mia")}, "Substrate-Mode": {"internal"}}
		response, err := transport.RoundTrip(call)
		if err != nil {
			t.Fatal(err)
		}
		response.Body.Close()
	}
	s.scrape("").has(t, scrape{
		`gateway_provider_up{api="openai"}`: 0, `gateway_calls_total{api="openai",outcome="provider_error"}`: 3,
		`gateway_unchecked_calls_total{agent_id="mia",mode="internal"}`: 3,
	})

	mended.Store(true)
	s.sync()
	eventually(t, "the webhook to recover", func() bool { return s.scrape("")[`delivery_failing{target="webhook"}`] == 0 })
	all := s.scrape("")
	all.has(t, scrape{
		`source_up{kind="feed",source="class"}`: 1, `stale_agents{dimension="accuracy_7d"}`: 0,
		`source_last_pull_rows{outcome="accepted",source="class"}`: 1,
	})

	// This daemon has every metric, so the manual and the rules can be held against it.
	served := map[string]bool{}
	for series := range all {
		name, _, _ := strings.Cut(series, "{")
		served["substrate_"+name] = true
	}
	named := func(file string) []string {
		return regexp.MustCompile(`substrate_\w+`).FindAllString(string(must(os.ReadFile("../../../../docs/"+file))(t)), -1)
	}
	documented := named("metrics.md")
	for _, name := range slices.Concat(documented, named("deploy/alerts.yaml"), slices.Collect(maps.Keys(served))) {
		if !served[name] || !slices.Contains(documented, name) {
			t.Errorf("%s must be both served and documented", name)
		}
	}
}
