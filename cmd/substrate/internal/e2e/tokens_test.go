package e2e

import (
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/api/client"
)

const (
	schoolSecret   = "a secret that the school's platform keeps"
	schoolSettings = "platform_tokens: {secret: \"" + schoolSecret + "\", roles: {guardian: parent}}\n"
)

// mint makes a token with the command, as an operator does.
func (s *server) mint(role string, flags ...string) string {
	s.t.Helper()
	return strings.TrimSpace(s.run(append([]string{"token", "--role", role}, flags...)...).ok(s.t))
}

// signed makes a token that lasts an hour, with the daemon's key id if it has one.
func signed(t testing.TB, secret []byte, keyID string, claims jwt.MapClaims) string {
	claims["exp"] = time.Now().Add(time.Hour).Unix()
	token := jwt.NewWithClaims(jwt.SigningMethodHS256, claims)
	if keyID != "" {
		token.Header["kid"] = keyID
	}
	return must(token.SignedString(secret))(t)
}

// honours checks which tokens the server takes. It asks often enough to be answered as a repeat.
func (s *server) honours(want bool, tokens ...string) {
	s.t.Helper()
	for i, token := range tokens {
		for range 4 {
			if a := s.call(token, "GET /v1/agents/mia/scoreboard", ""); (a.status != http.StatusUnauthorized) != want {
				s.t.Fatalf("token %d got %d: %.200s", i, a.status, a.body)
			}
		}
	}
}

// sessionOf signs in to a dashboard, and returns what gives the status of one of its pages.
func sessionOf(t *testing.T, link string) func(page string) int {
	answer, err := http.DefaultTransport.RoundTrip(must(http.NewRequest(http.MethodGet, strings.TrimSpace(link), nil))(t))
	if err != nil {
		t.Fatal(err)
	}
	defer answer.Body.Close()
	site := &server{t: t, url: "http://" + answer.Request.URL.Host}
	cookie, _, _ := strings.Cut(answer.Header.Get("Set-Cookie"), ";")
	return func(page string) int {
		t.Helper()
		if page != "sign-out" {
			return site.call("", "GET /ui/"+page, "", "Cookie", cookie).status
		}
		_, rest, _ := strings.Cut(site.call("", "GET /ui/", "", "Cookie", cookie).body, `name="form_token" value="`)
		formToken, _, _ := strings.Cut(rest, `"`)
		return site.call("", "POST /ui/sign-out", "form_token="+formToken, "Cookie", cookie).status
	}
}

func TestRevocationsHoldAtOnceAndOutlastARestore(t *testing.T) {
	t.Parallel()
	engineFile := filepath.Join(t.TempDir(), "engine.token")
	s := serveWith(t, schoolSettings, "--agent", "mia", "--engine-token-file", engineFile)
	s.send(enrol("mia", "dinosaurs", time.Now())...)
	secret := must(auth.ReadSecret(s.data))(t)
	engine := func() string { return string(must(os.ReadFile(engineFile))(t)) }
	leaked, twin := s.mint("auditor", "--name", "ann"), s.mint("auditor", "--name", "ann")
	named := s.mint("source", "--name", "班级服务器")
	idless := signed(t, secret, "substrate", jwt.MapClaims{"role": "source", "name": "班级服务器"})
	idlessAlone := signed(t, secret, "substrate", jwt.MapClaims{"role": "auditor", "name": "bo"})
	bound := []string{s.mint("gateway", "--agent", "mia"), engine(), signed(t, []byte(schoolSecret), "", jwt.MapClaims{"sub": "mia"})}
	listing := s.run("token", "list").ok(t)
	contains(t, listing, "ann", "班级服务器", "gateway", "mia")
	lacksAll(t, "the list", listing, leaked, "cli")
	revoked := append([]string{leaked, named, idless, idlessAlone}, bound...)
	s.honours(true, revoked...)
	session := sessionOf(t, s.run("dashboard", "--token", leaked).ok(t))
	link := s.run("dashboard", "--token", leaked).ok(t)

	contains(t, s.run("token", "revoke", leaked).ok(t), "ann")
	s.run("token", "revoke", idlessAlone).ok(t)
	s.run("token", "revoke", "--name", "班级服务器").ok(t)
	s.honours(true, bound...)
	s.run("token", "revoke", "--agent", "mia").ok(t)
	successors := []string{twin, s.mint("source", "--name", "班级服务器"), s.mint("agent", "--agent", "mia"), engine()}
	check := func() {
		t.Helper()
		s.honours(false, revoked...)
		s.honours(true, successors...)
	}
	check()
	if session("") != http.StatusUnauthorized || sessionOf(t, link)("") != http.StatusUnauthorized {
		t.Error("a session or a link outlives its token")
	}
	s.run("token", "revoke", "no-such-id").fails(t, 1, "nothing was revoked")
	s.run("token", "revoke").fails(t, 2, "exactly one")
	contains(t, s.run("token", "revoke", "--name", "typo").ok(t), "Check the spelling")
	s.kill()
	s.start()
	check()
	contains(t, s.run("token", "list").ok(t), "revoked", "by agent: mia")

	backup := writeFile(t, "backup.tar", s.run("backup", "-o", "-").ok(t))
	s.stop()
	s.data = t.TempDir()
	s.run("restore", backup, "--no-receipts").ok(t)
	must(0, os.WriteFile(filepath.Join(s.data, "token.key"), secret, 0o600))(t)
	s.start()
	check()
}

func TestARevocationOnAFullDiskOutlastsACrash(t *testing.T) {
	t.Parallel()
	disk := smallDisk(t, "48m")
	s := &server{t: t, data: filepath.Join(disk, "data"), args: []string{"--config", writeFile(t, "substrate.yaml", "min_free_mib: 16")}}
	s.start()
	token, ballast := s.mint("auditor", "--name", "ann"), filepath.Join(disk, "ballast")
	if os.WriteFile(ballast, make([]byte, 48<<20), 0o600) == nil {
		t.Fatal("the disk is not full")
	}
	s.run("token", "revoke", "--name", "ann").ok(t)
	s.honours(false, token)
	s.kill()
	must(0, os.Remove(ballast))(t)
	s.start()
	s.honours(false, token)

	s.run("backup", "-o", "-").ok(t) // It is in the ledger by then.
	s.stop()
	must(0, os.Remove(filepath.Join(s.data, "revocations.pending")))(t)
	s.start()
	s.honours(false, token)
}

func TestTheFleetRevokesOnEveryServer(t *testing.T) {
	t.Parallel()
	f := startFleet(t)
	site := &server{t: t, url: f.url} // Its requests go to each server in turn.
	leaked, twin := f.token("auditor", "--name", "ann"), f.token("auditor", "--name", "ann")
	named, bound, monitor := f.token("sidecar", "--name", "north"), f.token("sidecar", "--agent", "mia"), f.token("monitor")
	contains(t, f.run("fleet", "token", "list").ok(t), "ann", "north", "sidecar", "monitor")
	site.call(monitor, "GET /metrics", "").is(t, http.StatusOK)
	site.call(monitor, "GET /v1/agents", "").is(t, http.StatusForbidden)
	signIn := func(token string) func(string) int {
		return sessionOf(t, must(must(client.New(f.url, token))(t).SignInLink(t.Context()))(t).URL)
	}
	ofLeaked, signedOut, kept := signIn(leaked), signIn(twin), signIn(twin)

	signedOut("sign-out")
	f.run("fleet", "token", "revoke", leaked).ok(t)
	f.run("token", "revoke", "--name", "north").ok(t)
	f.run("token", "revoke", "--agent", "mia").ok(t)
	site.honours(false, leaked)
	site.honours(true, twin)
	site.call(leaked, "POST /v1/dashboard/link", "").is(t, http.StatusUnauthorized)
	for range 2 {
		for _, token := range []string{named, bound} {
			site.call(token, "POST /v1/fleet/shipments", "{}").is(t, http.StatusUnauthorized, "revoked")
		}
		if ofLeaked("") != http.StatusUnauthorized || signedOut("") != http.StatusUnauthorized || kept("") != http.StatusOK {
			t.Error("the wrong sessions have ended")
		}
	}
	site.call(f.token("sidecar", "--agent", "mia"), "POST /v1/fleet/shipments", "{}").is(t, http.StatusUnprocessableEntity)
	contains(t, f.run("token", "list").ok(t), "revoked", "by name: north")
}

func TestARevivedIDHasNothingOfTheErasedChild(t *testing.T) {
	t.Parallel()
	notes, engineFile := t.TempDir(), filepath.Join(t.TempDir(), "engine.token")
	write := func(name, text string) { must(0, os.WriteFile(filepath.Join(notes, name), []byte(text), 0o600))(t) }
	const old = "---\nscope: [child, parent]\n---\n# Mia\n她怕黑。\n"
	write("profile.md", old)
	write("journal.md", "Her dog is Biscuit.\n")
	s := serveWith(t, schoolSettings, "--agent", "mia", "--memory", notes, "--engine-token-file", engineFile)
	s.send(enrol("mia", "dinosaurs", time.Now())...)
	engine := func() string { return string(must(os.ReadFile(engineFile))(t)) }
	parent := s.mint("parent", "--agent", "mia")
	tokens := []string{parent, engine(), signed(t, []byte(schoolSecret), "", jwt.MapClaims{"sub": "mia", "role": "guardian", "iat": time.Now().Unix()})}
	session := sessionOf(t, s.run("dashboard", "--token", parent).ok(t))
	shown := func() string {
		return s.call(engine(), "GET /v1/agents/mia/prompt?fresh=true", "").is(t, http.StatusOK) +
			s.call(s.mint("parent", "--agent", "mia"), "GET /v1/agents/mia/report", "").is(t, http.StatusOK)
	}
	contains(t, shown(), "怕黑", "Biscuit")

	s.run("erase", "mia", "--yes").ok(t)
	s.run("revive", "mia").ok(t)
	s.send(enrol("mia", "volcanoes", time.Now())...)
	s.honours(false, tokens...)
	if session("report") != http.StatusUnauthorized {
		t.Error("the old parent's session reads the new child's report")
	}
	lacksAll(t, "the new child's prompt or report", shown(), "怕黑", "Biscuit", "# Mia")

	write("profile.md", old+"He likes chess.\n")
	must(0, os.Rename(filepath.Join(notes, "journal.md"), filepath.Join(notes, "atlas.md")))(t)
	s.restart()
	s.honours(false, tokens...)
	if now := shown(); strings.Count(now, "He likes chess.") < 2 {
		t.Errorf("the new note is missing:\n%s", now)
	}
	lacksAll(t, "once the old notes were appended to and renamed, the prompt or report", shown(), "怕黑", "Biscuit")
}

func TestAFreshAdminTokenGoesOnlyToItsOwnDaemon(t *testing.T) {
	t.Parallel()
	var asked atomic.Int64
	other := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { asked.Add(1) }))
	other.Start()
	defer other.Close()
	s := serve(t)
	s.run("sync", "--url", other.URL).fails(t, 2, "no admin's token is sent there", s.url)
	s.run("sync", "--url", s.url+"/").ok(t)
	s.run("sync", "--url", strings.Replace(s.url, "127.0.0.1", "localhost", 1)).ok(t)

	// A crash leaves the address behind, and something else may listen there by now.
	s.kill()
	must(0, os.WriteFile(filepath.Join(s.data, "address"), []byte(other.URL+"\n"), 0o600))(t)
	s.run("sync").fails(t, 1, "none is running")
	s.run("sync", "--url", other.URL).fails(t, 1, "none is running")
	if asked.Load() != 0 {
		t.Error("another server was called")
	}
}

func TestPlainHTTPBeyondLoopbackNeedsAFlag(t *testing.T) {
	t.Parallel()
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0"} {
		check := []string{"serve", "--check", "--data", t.TempDir(), "--listen", address}
		substrate(t, check...).fails(t, 2, "--allow-plain-http")
		substrate(t, append(check, "--allow-plain-http")...).ok(t)
		substrate(t, "fleet", "--postgres", "unused", "--listen", address).fails(t, 2, "--allow-plain-http")
	}
}

func TestATakenPortLeavesTheSocket(t *testing.T) {
	t.Parallel()
	squatter := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	defer squatter.Close()
	port := squatter.Addr().String()
	substrate(t, "serve", "--data", t.TempDir(), "--listen", port).fails(t, 1, "already in use")

	folder := must(os.MkdirTemp("", "sock"))(t) // A socket's path must be short.
	defer os.RemoveAll(folder)
	socket := "unix:" + filepath.Join(folder, "api.sock")
	s := serve(t, "--listen", port, "--listen", socket)
	s.run("sync", "--url", socket).ok(t)
	s.run("sync", "--url", port).fails(t, 2, "no admin's token")
	contains(t, s.log.String(), "a port is taken", port)
	contains(t, s.run("health", "--url", socket, "--ready").ok(t), port)
	admin := s.token(auth.Admin, "")
	s.call(admin, "GET /ui/health", "").is(t, http.StatusOK, port)
	s.call(admin, "GET /metrics", "").is(t, http.StatusOK, `substrate_port_taken{address="`+port+`"} 1`)

	withGateway := serve(t, "--listen", socket+"2", "--gateway", port, "--openai-url", "http://127.0.0.1:1/v1")
	contains(t, withGateway.run("health", "--ready").ok(t), port)
}
