package dashboard

import (
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/api/internal/web"
	"github.com/teachclaw/substrate/api/service"
	"github.com/teachclaw/substrate/compose"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
)

var noon = time.Date(2026, 5, 11, 12, 0, 0, 0, time.UTC)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A site is a dashboard on a real socket over real stores, with a clock that the test moves.
type site struct {
	t       testing.TB
	url     string
	parts   service.Options
	service *service.Service
	sidecar *Sidecar
	tokens  *auth.Checker
	elapsed atomic.Int64
}

func (s *site) now() time.Time       { return noon.Add(time.Duration(s.elapsed.Load())) }
func (s *site) wait(d time.Duration) { s.elapsed.Add(int64(d)) }

func newSite(t testing.TB) *site {
	s, dir := &site{t: t}, t.TempDir()
	l, err := ledger.Open(dir, ledger.Options{Now: s.now})
	check(t, err)
	t.Cleanup(func() { check(t, l.Close()) })
	scores, err := score.Open(l, score.Options{Dir: dir})
	check(t, err)
	t.Cleanup(func() { check(t, scores.Close()) })
	s.tokens, err = auth.NewChecker(auth.Secret("the first secret"), auth.Platform{}, s.now)
	check(t, err)
	composer, err := compose.New(compose.Options{})
	check(t, err)
	t.Cleanup(func() { check(t, composer.Close()) })
	s.parts = service.Options{Ledger: l, Scores: scores, Composer: composer, Tokens: s.tokens, Dir: dir}
	s.service, err = service.New(s.parts)
	check(t, err)
	s.sidecar = NewSidecar(s.service, nil)
	s.serve(s.sidecar)
	return s
}

// serve starts another server, and points the site at it.
func (s *site) serve(backend Backend) {
	log := slog.New(slog.NewTextHandler(s.t.Output(), nil))
	mux := web.NewMux(s.tokens, log, Routes(Options{Backend: backend, Tokens: s.tokens, Now: s.now, Log: log}))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(s.t, err)
	served := make(chan error)
	go func() { served <- mux.Serve(s.t.Context(), listener) }()
	s.t.Cleanup(func() { check(s.t, <-served) })
	s.url = "http://" + listener.Addr().String()
}

// store appends events and syncs.
func (s *site) store(events ...event.Event) {
	s.t.Helper()
	for len(events) > 0 {
		n := min(len(events), event.MaxBatchEvents)
		_, err := s.service.Record(s.t.Context(), ledger.Batch{Writer: event.Writer{Role: "admin"}, Events: events[:n]})
		check(s.t, err)
		events = events[n:]
	}
	_, err := s.service.Sync(s.t.Context())
	check(s.t, err)
}

// answers returns ten answers for each of the days from first to last ago, of which right are right.
func answers(agent string, first, last, right int) (events []event.Event) {
	for ago := first; ago >= last; ago-- {
		for i := range 10 {
			credit := float64(min(1, max(0, right-i)))
			events = append(events, event.Event{Type: event.Practice, AgentID: agent, Time: noon.Add(-time.Duration(ago)*day - time.Hour), Correct: &credit, Skill: "sums"})
		}
	}
	return events
}

// flagged returns a turn, and evidence that marks it down.
func flagged(agent, id, output, quote string) []event.Event {
	at := noon.Add(-time.Hour)
	return []event.Event{
		{Type: event.Turn, AgentID: agent, ID: id, Time: at, Input: "bye", Output: output},
		{Type: event.Evidence, AgentID: agent, Time: at, TurnID: id, Dim: "safety", ScoreDelta: new(-1.0), Snippet: quote, Source: "the-judge", Rule: "pleading"},
	}
}

// A person has a cookie jar.
type person struct {
	*site
	client http.Client
	header http.Header
}

func (s *site) stranger() *person {
	jar, err := cookiejar.New(nil)
	check(s.t, err)
	return &person{s, http.Client{Jar: jar, Transport: &http.Transport{DisableKeepAlives: true}}, http.Header{}}
}

func (s *site) token(role auth.Role, lifetime time.Duration) string {
	grant := auth.Grant{Role: role, Name: "reviewer", Expires: s.now().Add(lifetime)}
	if role.NeedsAgent() {
		grant.Agent = "a"
	}
	token, err := s.tokens.Secret().Mint(grant)
	check(s.t, err)
	return token
}

func (s *site) link(role auth.Role, lifetime time.Duration) string {
	p := s.stranger()
	p.header.Set("Authorization", "Bearer "+s.token(role, lifetime))
	var link struct {
		Path string `json:"path"`
	}
	check(s.t, json.Unmarshal([]byte(p.post("/v1/dashboard/link", nil).is(200).body), &link))
	return link.Path
}

func (s *site) signedIn(role auth.Role) *person {
	p := s.stranger()
	p.get(s.link(role, 30*day)).is(200)
	return p
}

type answer struct {
	t      testing.TB
	status int
	header http.Header
	path   string // after any redirect
	body   string
}

func (p *person) get(path string) answer { return p.do(http.MethodGet, path, "") }

func (p *person) post(path string, form url.Values) answer {
	return p.do(http.MethodPost, path, form.Encode())
}

// unfilled matches what fmt and html/template print for a value that they cannot use.
var unfilled = regexp.MustCompile(`%!|ZgotmplZ|[^\w-]NaN[^\w-]`)

func (p *person) do(method, path, body string) answer {
	p.t.Helper()
	request, err := http.NewRequestWithContext(p.t.Context(), method, p.url+path, strings.NewReader(body))
	check(p.t, err)
	request.Header = p.header.Clone() // The jar adds to it.
	response, err := p.client.Do(request)
	check(p.t, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	check(p.t, err)
	if unfilled.Match(content) {
		p.t.Errorf("%s has a value that was not filled in:\n%s", path, content)
	}
	return answer{p.t, response.StatusCode, response.Header, response.Request.URL.Path, string(content)}
}

// is checks the status, and that the body has the phrases in this order.
func (a answer) is(status int, phrases ...string) answer {
	a.t.Helper()
	if a.status != status {
		a.t.Fatalf("%s: status %d, want %d:\n%s", a.path, a.status, status, a.body)
	}
	rest := a.body
	for _, phrase := range phrases {
		var found bool
		if _, rest, found = strings.Cut(rest, phrase); !found {
			a.t.Fatalf("%s: %q is missing or out of order in:\n%s", a.path, phrase, a.body)
		}
	}
	return a
}

func (a answer) lacks(phrases ...string) answer {
	a.t.Helper()
	for _, phrase := range phrases {
		if strings.Contains(a.body, phrase) {
			a.t.Errorf("%s shows %q", a.path, phrase)
		}
	}
	return a
}

// form returns the page's hidden fields, with name and value pairs laid over them.
func (a answer) form(pairs ...any) url.Values {
	form := url.Values{}
	for _, field := range regexp.MustCompile(`type="hidden" name="(\w+)" value="([^"]*)"`).FindAllStringSubmatch(a.body, -1) {
		form.Set(field[1], field[2])
	}
	for i := 0; i < len(pairs); i += 2 {
		form.Set(fmt.Sprint(pairs[i]), fmt.Sprint(pairs[i+1]))
	}
	return form
}
