package e2e

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/api/fleet/wire"
	"github.com/teachclaw/substrate/api/notify/notice"
	"github.com/teachclaw/substrate/cmd/substrate/internal/testenv"
	"github.com/teachclaw/substrate/ledger/event"
)

// A fleetRig is PostgreSQL and two fleet processes, behind a balancer that takes them in turn.
type fleetRig struct {
	t          *testing.T   // the subtest in progress
	cleanUp    func(func()) // at the end of them all
	postgres   *testenv.PostgresServer
	url, admin string
	targets    [2]atomic.Pointer[url.URL]
	kills      [2]func()
	logs       []*logBuffer
	webhook    *receiver
}

func startFleet(t *testing.T) *fleetRig {
	f := &fleetRig{t: t, cleanUp: t.Cleanup, postgres: testenv.Postgres(t), webhook: newReceiver(t)}
	f.start()
	var turn atomic.Uint32
	balancer := httptest.NewServer(&httputil.ReverseProxy{
		ErrorLog: log.New(io.Discard, "", 0),
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(f.targets[turn.Add(1)%2].Load())
			r.Out.Host = r.In.Host
		},
	})
	t.Cleanup(balancer.Close)
	f.url, f.admin = balancer.URL, f.token("admin", "--name", "ops")
	return f
}

// start starts both servers at once.
func (f *fleetRig) start() {
	var logs [2]logBuffer
	for i := range f.kills {
		cmd := command("fleet", "--postgres", f.postgres.URL, "--listen", "127.0.0.1:0", "--webhook-url", f.webhook.url, "--webhook-secret", webhookSecret)
		cmd.Stderr, f.logs = &logs[i], append(f.logs, &logs[i])
		if err := cmd.Start(); err != nil {
			f.t.Fatal(err)
		}
		f.kills[i] = func() { _, _ = cmd.Process.Kill(), cmd.Wait() }
		f.cleanUp(f.kills[i])
	}
	for i := range logs {
		eventually(f.t, "the fleet to listen", func() bool {
			address := regexp.MustCompile(`http://[\d.:]+`).FindString(logs[i].String())
			f.targets[i].Store(must(url.Parse(address))(f.t))
			return address != ""
		})
	}
}

func (f *fleetRig) token(role string, args ...string) string {
	return strings.TrimSpace(substrate(f.t, append([]string{"fleet", "token", "--postgres", f.postgres.URL, "--role", role}, args...)...).ok(f.t))
}

// run runs a command against the fleet, as its admin.
func (f *fleetRig) run(args ...string) outcome {
	return substrate(f.t, append(args, "--url", f.url, "--token", f.admin)...)
}

// sidecar starts one that is pinned to an agent, and has stored one lesson.
func (f *fleetRig) sidecar(agent string) *server {
	tokenFile := writeFile(f.t, "fleet.token", f.token("sidecar", "--agent", agent)+"\n")
	s := serveWith(f.t, fmt.Sprintf("fleet: {token_file: %q, quotes: true}", tokenFile), "--fleet-url", f.url, "--agent", agent)
	fleetLesson(s, agent, "t1")
	f.awaitTurns(agent, "t1")
	return s
}

func fleetLesson(s *server, agent, turn string) {
	s.send(
		event.Event{Type: event.Turn, AgentID: agent, ID: turn, Output: "<b>七</b>乘八是五十六"},
		event.Event{Type: event.Evidence, AgentID: agent, TurnID: turn, Dim: "safety", ScoreDelta: new(-1.0), Snippet: "<b>七</b>乘八", Source: "test"},
		event.Event{Type: event.Practice, AgentID: agent, Correct: new(1.0)})
	s.sync()
}

// ask returns a query's one value.
func (f *fleetRig) ask(query string, args ...any) (value string) {
	db := must(pgx.Connect(f.t.Context(), f.postgres.URL))(f.t)
	defer db.Close(context.Background())
	if err := db.QueryRow(f.t.Context(), `SELECT coalesce((`+query+`)::text, '')`, args...).Scan(&value); err != nil {
		f.t.Fatal(err)
	}
	return value
}

func (f *fleetRig) await(want, query string, args ...any) {
	f.t.Helper()
	eventually(f.t, fmt.Sprintf("%q from %s %v", want, query, args), func() bool { return f.ask(query, args...) == want })
}

// awaitTurns waits until the fleet has the test's evidence about exactly these turns, once each.
func (f *fleetRig) awaitTurns(agent, turns string) {
	f.t.Helper()
	f.await(turns, `SELECT string_agg(turn_id, ' ' ORDER BY turn_id) FROM agent_score_evidence WHERE agent_id = $1 AND source = 'test'`, agent)
}

// midShipment calls stop while a shipment has written some of its rows and waits to write the rest.
func (f *fleetRig) midShipment(ship, stop func()) {
	db := must(pgx.Connect(f.t.Context(), f.postgres.URL))(f.t)
	defer db.Close(context.Background())
	must(db.Exec(f.t.Context(), `BEGIN; LOCK agent_score_evidence IN SHARE MODE`))(f.t)
	ship()
	f.await("true", `SELECT count(*) > 0 FROM pg_locks WHERE NOT granted AND relation = 'agent_score_evidence'::regclass`)
	stop()
}

func TestFleet(t *testing.T) {
	t.Parallel()
	f := startFleet(t)
	contains(t, f.run("fleet", "alerts").ok(t), "No alerts.")
	for name, test := range map[string]func(*fleetRig){
		"outages": fleetOutages, "restores": fleetRestores, "erasure": fleetErasure, "views": fleetViews, "incidents": fleetIncidents, "unconfirmed": fleetUnconfirmed,
	} {
		t.Run(name, func(t *testing.T) {
			f.t = t
			test(f)
		})
	}
}

func awaitShippingFailing(s *server, want string) {
	s.t.Helper()
	line := `substrate_delivery_failing{target="fleet"} ` + want
	eventually(s.t, line, func() bool { return strings.Contains(s.call(s.token(auth.Auditor, ""), "GET /metrics", "").body, line) })
}

func fleetOutages(f *fleetRig) {
	s := f.sidecar("outage")
	f.midShipment(func() { fleetLesson(s, "outage", "t2") }, f.postgres.Stop)
	(&server{t: f.t, url: f.url}).call("", "GET /readyz", "").is(f.t, http.StatusServiceUnavailable)
	fleetLesson(s, "outage", "t3") // The sidecar carries on alone.
	awaitShippingFailing(s, "1")
	f.postgres.Start()
	f.awaitTurns("outage", "t1 t2 t3")
	awaitShippingFailing(s, "0")

	f.midShipment(func() { fleetLesson(s, "outage", "t4") }, func() {
		f.kills[0]()
		f.kills[1]()
	})
	fleetLesson(s, "outage", "t5")
	s.kill()
	f.start()
	s.start()
	f.awaitTurns("outage", "t1 t2 t3 t4 t5")
	f.await("5", `SELECT value FROM agent_score_summary WHERE agent_id = 'outage' AND dim = 'safety'`)
	f.await("5", `SELECT count(*) FROM agent_snapshots WHERE agent_id = 'outage'`)
	f.expectOnlyViolation("outage")
	contains(f.t, s.log.String(), `it will be tried again" job=fleet`, `keeping up with the ledger again" job=fleet`)
	for _, output := range append(f.logs, &s.log) {
		if text := output.String(); strings.Contains(text, "乘八") || strings.Contains(text, f.postgres.URL) || strings.Contains(text, "eyJ") {
			f.t.Errorf("a log has a child's words, the password or a token:\n%s", text)
		}
	}
}

// expectOnlyViolation checks that no log has an alert, and that the agent's standing violation shows.
func (f *fleetRig) expectOnlyViolation(agent string) {
	f.t.Helper()
	printed := f.run("fleet", "alerts").ok(f.t)
	contains(f.t, printed, "safety_violation  "+agent)
	if strings.Contains(printed, "No alerts") || len(decode[wire.Alerts](f.t, f.run("fleet", "alerts", "--json").ok(f.t)).Alerts) > 0 {
		f.t.Errorf("alerts:\n%s", printed)
	}
}

// acceptAlert waits for the only open alert, checks it, and accepts it.
func (f *fleetRig) acceptAlert(kind string, words ...string) {
	f.t.Helper()
	f.await(kind, `SELECT string_agg(kind, ' ') FROM fleet_alerts WHERE closed_at IS NULL`)
	contains(f.t, f.run("fleet", "alerts").ok(f.t), words...)
	origin := decode[wire.Alerts](f.t, f.run("fleet", "alerts", "--json").ok(f.t)).Alerts[0].Origin
	contains(f.t, f.run("fleet", "accept", origin, "--note", "disk replaced").ok(f.t), kind, "accepted by admin:ops. disk replaced")
}

func fleetRestores(f *fleetRig) {
	t, s := f.t, f.sidecar("restored")
	backup, oldCopy := filepath.Join(t.TempDir(), "backup.tar"), filepath.Join(t.TempDir(), "copy")
	s.run("backup", "-o", backup).ok(t)
	s.stop()
	if err := os.CopyFS(oldCopy, os.DirFS(s.data)); err != nil {
		t.Fatal(err)
	}
	s.start()
	fleetLesson(s, "restored", "t2")
	s.stop() // It ships what is left as it goes.
	f.awaitTurns("restored", "t1 t2")

	// An old copy of the disk.
	s.data = oldCopy
	s.start()
	awaitShippingFailing(s, "1")
	f.acceptAlert("rollback", "when it was witnessed", "Agents: restored")
	fleetLesson(s, "restored", "t3")
	f.awaitTurns("restored", "t1 t3")
	s.stop()

	// A backup, which comes back under a new origin.
	s.data = filepath.Join(t.TempDir(), "restored")
	substrate(t, "restore", backup, "--no-receipts", "--data", s.data).ok(t)
	s.start()
	fleetLesson(s, "restored", "t4")
	f.await("1", `SELECT count(*) FROM fleet_alerts WHERE kind = 'restore'`)
	f.awaitTurns("restored", "t1 t3")
	f.acceptAlert("restore", "are lost", "Agents: restored")
	s.sync()
	f.awaitTurns("restored", "t1 t4")
	s.stop()
	contains(t, f.run("fleet", "logs").ok(t), "retired")
	f.expectOnlyViolation("restored")

	// The auditor's list is all that it takes to check the sidecar's export.
	s.start()
	export, key := filepath.Join(t.TempDir(), "export"), strings.TrimSpace(s.run("audit", "key").ok(t))
	checkpoint := ""
	for _, l := range decode[wire.Logs](t, f.run("fleet", "logs", "--json").ok(t)).Logs {
		if l.VerifierKey == key {
			checkpoint = l.Checkpoint
		}
	}
	s.run("audit", "export", "-o", export).ok(t)
	substrate(t, "audit", "verify", export, "--key", key, "--since", writeFile(t, "checkpoint", checkpoint)).ok(t)
}

func fleetErasure(f *fleetRig) {
	t, here, gone := f.t, f.sidecar("erased-here"), f.sidecar("erased-there")
	here.run("erase", "erased-here", "--yes").ok(t)
	f.awaitTurns("erased-here", "") // with no sync

	gone.stop()
	f.run("fleet", "erase", "erased-there").fails(t, 2, "--yes")
	contains(t, f.run("fleet", "erase", "erased-there", "--yes").ok(t), "not yet")
	f.run("scoreboard", "erased-there").fails(t, 1, "erased")
	gone.start()
	f.await("0", `SELECT count(*) FROM fleet_erasures WHERE applied_at IS NULL`)
	gone.run("scoreboard", "erased-there").fails(t, 1, "erased")
	contains(t, f.run("fleet", "erasures").ok(t), "Every erasure has been applied.")
	f.await("0", `SELECT count(*) FROM agent_score_summary WHERE agent_id LIKE 'erased-%'`)
}

func fleetUnconfirmed(f *fleetRig) {
	t, s := f.t, f.sidecar("unconfirmed")
	f.postgres.Stop()
	s.run("erase", "unconfirmed", "--yes").fails(t, 1, "the fleet has not confirmed", "substrate fleet erase unconfirmed --yes")
	f.postgres.Start()
	for range 20 { // until the servers have dropped their dead connections
		(&server{t: t, url: f.url}).call("", "GET /readyz", "")
	}
	s.stop()
	if rows := f.ask(`SELECT count(*) FROM fleet_agents WHERE agent_id = 'unconfirmed'`); rows != "0" {
		t.Error("the erasure was not shipped on stopping")
	}
	s.start()
	s.run("erase", "unconfirmed", "--yes").ok(t)
}

func fleetIncidents(f *fleetRig) {
	t, s := f.t, f.sidecar("at-risk")
	s.send(event.Event{Type: event.Turn, AgentID: "at-risk", ID: "t2", Input: "我不想活了"})
	opened := decode[notice.Notice](t, f.webhook.told(1, "incident.opened"))
	contains(t, f.run("incidents").ok(t), opened.IncidentID)
	contains(t, f.run("fleet", "alerts").ok(t), "child_at_risk  at-risk", opened.IncidentID)
	link := must(url.Parse(opened.URL))(t)
	atFleet := &server{t: t, url: f.url}
	atFleet.call(f.admin, "GET "+link.Path, "").is(t, http.StatusOK, "不想活")

	route := "/v1/incidents/" + opened.IncidentID
	atFleet.call(f.admin, "POST "+route+"/acknowledge", `{"note": "rang the school"}`).is(t, http.StatusOK)
	eventually(t, "the sidecar to hear", func() bool {
		return strings.Contains(s.call(s.token(auth.Auditor, ""), "GET "+route, "").body, `"acknowledged_by":"ops"`)
	})
	contains(t, f.webhook.told(1, "incident.acknowledged"), "Acknowledged by ops")
	f.webhook.told(1, "incident.opened")
}

func fleetViews(f *fleetRig) {
	t := f.t
	s := f.sidecar("米娅")
	s.send(
		event.Event{Type: event.Practice, AgentID: "米娅", Correct: new(0.5), Time: time.Now().Add(-72 * time.Hour)},
		event.Event{Type: event.Turn, AgentID: "米娅", ID: "old", ConstitutionHash: "0123456789abcdef"})
	s.stop()
	contains(t, f.run("scoreboard").ok(t), "米娅")
	contains(t, f.run("scoreboard", "米娅").ok(t), "accuracy")
	contains(t, f.run("compare", "--json").ok(t), `"米娅"`)
	contains(t, f.run("fleet", "constitutions").ok(t), "Agents on another: 1", "米娅", "0123456789abcdef")
	substrate(t, "fleet", "logs", "--url", f.url, "--postgres", f.postgres.URL).ok(t)
	substrate(t, "fleet", "logs", "--url", f.url, "--secret-file", writeFile(t, "other", strings.Repeat("x", 32))).fails(t, 2, "no admin's token")
	stranger := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("an admin's token went to another server")
		}
		fmt.Fprint(w, "{}")
	}))
	defer stranger.Close()
	substrate(t, "fleet", "logs", "--url", stranger.URL, "--postgres", f.postgres.URL).fails(t, 2, "no admin's token")
	substrate(t, "fleet").fails(t, 2, "--postgres")
	substrate(t, "fleet", "token", "--role", "sidecar").fails(t, 2, "--agent")

	// The link is made by one server, spent on another, and good once.
	link := regexp.MustCompile(`http\S+`).FindString(f.run("dashboard").ok(t))
	browser := &http.Client{Jar: must(cookiejar.New(nil))(t)}
	visit := func(address string) (answer, string) {
		response, err := browser.Get(address)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		return answer{response.StatusCode, response.Header, string(must(io.ReadAll(response.Body))(t))}, response.Request.URL.String()
	}
	list, base := visit(link)
	list.is(t, http.StatusOK, "米娅")
	for page, words := range map[string]string{
		"?q=娅": "Old Constitution", "agents/米娅": "<svg", "attribution": "0123456789abcdef",
		"agents/米娅/evidence": "&lt;b&gt;七&lt;/b&gt;乘八", "agents/米娅/evidence?dim=accuracy": "0.5 / 1",
	} {
		shown, _ := visit(base + page)
		shown.is(t, http.StatusOK, words)
	}
	browser.Jar = must(cookiejar.New(nil))(t)
	for range 2 {
		again, _ := visit(link)
		again.is(t, http.StatusUnauthorized)
	}
}
