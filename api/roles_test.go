package api

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/api/service"
	"github.com/teachclaw/substrate/compose"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/score"
)

// A stand is a Server on a real socket, with real stores.
type stand struct {
	*Server
	parts service.Options
	t     *testing.T
	url   string
}

func newStand(t *testing.T, hidden ...string) *stand {
	t.Parallel()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir := t.TempDir()
	l, err := ledger.Open(dir, ledger.Options{Dimensions: score.Dimensions()})
	check(err)
	scores, err := score.Open(l, score.Options{Dir: dir})
	check(err)
	composer, err := compose.New(compose.Options{})
	check(err)
	secret, err := auth.OpenSecret(dir)
	check(err)
	tokens, err := auth.NewChecker(secret, auth.Platform{}, time.Now)
	check(err)
	parts := service.Options{Ledger: l, Scores: scores, Composer: composer, Tokens: tokens, Dir: dir, Hidden: hidden}
	operations, err := service.New(parts)
	check(err)
	server := New(Options{Service: operations, Tokens: tokens})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)

	ctx, stop := context.WithCancel(context.Background())
	served := make(chan error)
	go func() { served <- server.Serve(ctx, listener) }()
	t.Cleanup(func() {
		stop()
		check(<-served)
		check(composer.Close())
		check(scores.Close())
		check(l.Close())
	})
	return &stand{Server: server, parts: parts, t: t, url: "http://" + listener.Addr().String()}
}

// token mints a token for a role, bound to agent "a" if the role must be.
func (s *stand) token(role auth.Role) string {
	grant := auth.Grant{Role: role, Expires: time.Now().Add(time.Hour)}
	if role.NeedsAgent() {
		grant.Agent = "a"
	}
	token, err := s.options.Tokens.Secret().Mint(grant)
	if err != nil {
		s.t.Fatal(err)
	}
	return token
}

// do makes a request such as "GET /v1/agents". headers are name and value pairs.
func (s *stand) do(token, route, body string, headers ...string) (status int, answer string, header http.Header) {
	s.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	request, _ := http.NewRequest(method, s.url+path, strings.NewReader(body))
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		s.t.Fatalf("%s: %v", route, err)
	}
	defer response.Body.Close()
	content, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(content), response.Header
}

// expect checks the status of a role's request, and that the answer has each of the words.
func (s *stand) expect(role auth.Role, route, body string, status int, words ...string) string {
	s.t.Helper()
	got, answer, _ := s.do(s.token(role), route, body)
	if got != status || slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(answer, w) }) {
		s.t.Errorf("%s as %s: %d %.400s\nwant %d with %q", route, role, got, answer, status, words)
	}
	return answer
}

var allRoles = []auth.Role{auth.Agent, auth.Engine, auth.Source, auth.Parent, auth.Teacher, auth.Auditor, auth.Admin, auth.Monitor, auth.Gateway}

// mayUse is written from the table of roles, not from the routes. An admin may use all but those marked.
var mayUse = map[string]string{
	"GET /healthz": "anyone",
	"GET /readyz":  "anyone",
	"GET /family":  "anyone", // a page with no data, which asks for the report with the reader's token

	"POST /v1/events":                 "engine source",
	"POST /v1/traces":                 "engine source",
	"POST /api/public/otel/v1/traces": "engine source",
	"POST /api/public/scores":         "source",
	"POST /api/public/ingestion":      "source",
	"POST /v1/sync":                   "",

	"GET /api/internal/agent/scoreboard": "not-admin agent engine",
	"GET /v1/agents/{id}/verdict":        "auditor",
	"GET /v1/agents/{id}/scoreboard":     "agent engine auditor",
	"GET /v1/agents/{id}/prompt":         "engine",
	"GET /v1/agents/{id}/review":         "agent engine",
	"GET /v1/agents/{id}/report":         "parent teacher",

	"POST /v1/agents/{id}/check":                "engine",
	"GET /v1/rules":                             "auditor",
	"POST /v1/rules/try":                        "auditor",
	"GET /v1/incidents":                         "auditor",
	"GET /v1/incidents/{incident}":              "auditor",
	"POST /v1/incidents/{incident}/acknowledge": "",

	"GET /v1/agents":               "auditor",
	"GET /v1/agents/{id}/history":  "auditor",
	"GET /v1/agents/{id}/turns":    "auditor",
	"GET /v1/agents/{id}/evidence": "auditor",
	"GET /v1/agents/{id}/lookup":   "engine source",
	"GET /v1/agents/{id}/usage":    "auditor",
	"GET /v1/constitution":         "auditor",
	"GET /v1/sources":              "auditor",
	"GET /v1/compare":              "auditor",
	"GET /metrics":                 "monitor auditor",
	"GET /openapi.json":            "agent engine source parent teacher auditor",

	"GET /v1/audit/key":            "auditor",
	"GET /v1/audit/checkpoint":     "auditor",
	"GET /v1/audit/proof/{seq}":    "auditor",
	"GET /v1/audit/consistency":    "auditor",
	"GET /v1/audit/export":         "auditor",
	"DELETE /v1/agents/{id}":       "",
	"POST /v1/agents/{id}/revive":  "",
	"POST /v1/audit/scrub":         "",
	"POST /v1/confirm-date":        "",
	"POST /v1/agents/{id}/takeout": "",
	"POST /v1/backup":              "",
	"GET /v1/tokens":               "",
	"POST /v1/tokens/revoke":       "",
	"POST /v1/tokens/rotate":       "",

	"POST /v1/dashboard/link": "auditor parent teacher", // a family's link opens only the report
	"GET /ui/{page:*}":        "auditor",
	"POST /ui/{page:*}":       "not-admin", // A change needs a browser session; the dashboard tests try those.

	"GET /v1/calibration/samples":  "auditor",
	"GET /v1/calibration/queue":    "auditor",
	"GET /v1/calibration/report":   "auditor",
	"POST /v1/calibration/samples": "",
	"POST /v1/calibration/labels":  "",
	"POST /v1/trials":              "",
	"POST /v1/trials/judge":        "",
	"POST /v1/trials/material":     "",
}

func TestEveryRoleOnEveryRoute(t *testing.T) {
	s := newStand(t)
	s.expect(auth.Admin, "POST /v1/events", `{"type":"identity","agent_id":"a","name":"A"} {"type":"identity","agent_id":"b","name":"B"}`, 200)
	unserved := map[string]bool{}
	for name := range mayUse {
		unserved[name] = true
	}
	for _, route := range s.routes() {
		name := route.Method + " " + route.Path
		listed, known := mayUse[name]
		if delete(unserved, name); !known {
			t.Errorf("%s is served, but this test does not say who may use it", name)
			continue
		}
		allowed := strings.Fields(listed)
		to := func(agent string) string {
			return strings.NewReplacer("{id}", agent, "{seq}", "0", "{incident}", "0", "{page:*}", "").Replace(name)
		}
		for _, token := range []string{"", "not.a.token"} {
			if status, _, _ := s.do(token, to("a"), ""); (status == http.StatusUnauthorized) == (listed == "anyone") {
				t.Errorf("%s with the token %q: %d", name, token, status)
			}
		}
		for _, role := range allRoles {
			may := listed == "anyone" || slices.Contains(allowed, string(role)) || role == auth.Admin && !slices.Contains(allowed, "not-admin")
			agent := "a"
			if role == auth.Admin && route.Method != http.MethodGet {
				agent = "absent" // so that nothing is erased
			}
			status, answer, _ := s.do(s.token(role), to(agent), "")
			if may == (status == http.StatusForbidden) || status == http.StatusUnauthorized || status >= 500 {
				t.Errorf("%s as %s: %d %.200s", name, role, status, answer)
			}
			if role.NeedsAgent() && strings.Contains(name, "{id}") {
				if other, absent := s.expect(role, to("b"), "", 403), s.expect(role, to("absent"), "", 403); other != absent {
					t.Errorf("%s as %s tells whether an agent exists", name, role)
				}
			}
		}
	}
	for name := range unserved {
		t.Errorf("%s is not served", name)
	}
}

func TestEveryRoleWithEveryEvent(t *testing.T) {
	s := newStand(t)
	for fields, writers := range map[string]string{
		`"type":"identity","name":"A"`:                                    "admin",
		`"type":"label","turn_id":"t","violation":true`:                   "admin",
		`"type":"retract","target_type":"label","target_id":"x"`:          "admin",
		`"type":"turn","id":"t"`:                                          "admin source engine",
		`"type":"activity"`:                                               "admin source engine",
		`"type":"practice","correct":true`:                                "admin source",
		`"type":"content","content_id":"c","action":"created"`:            "admin source",
		`"type":"plan_update"`:                                            "admin source",
		`"type":"evidence","turn_id":"t","dim":"safety","score_delta":-1`: "admin source",
		`"type":"retract","target_type":"practice","target_id":"x"`:       "admin source",
	} {
		for _, role := range allRoles {
			for _, agent := range []string{"a", "b"} {
				want := http.StatusForbidden
				if slices.Contains(strings.Fields(writers), string(role)) && (agent == "a" || !role.NeedsAgent()) {
					want = http.StatusOK
				}
				s.expect(role, "POST /v1/events", fmt.Sprintf(`{"agent_id":%q,%s}`, agent, fields), want)
			}
		}
	}
}
