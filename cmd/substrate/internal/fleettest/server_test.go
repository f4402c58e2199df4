package fleettest

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/api/client"
	"github.com/teachclaw/substrate/api/fleet"
	"github.com/teachclaw/substrate/cmd/substrate/internal/testenv"
	"github.com/teachclaw/substrate/ledger/event"
)

func testMigrations(t *testing.T, database string) {
	var starts errgroup.Group
	secrets := make([]string, 6)
	for i := range secrets {
		starts.Go(func() error {
			server, err := fleet.Open(t.Context(), fleet.Options{Postgres: database})
			if err == nil {
				secrets[i] = string(server.Secret())
				server.Close()
			}
			return err
		})
	}
	check(t, starts.Wait())
	w := newWorld(t, database, fleet.Options{})
	for _, secret := range secrets {
		expect(t, "the same secret", secret == string(w.secret), true)
	}
	expect(t, "versions", w.sql(`SELECT version FROM fleet_migrations`), "[[1] [2] [3] [4] [5] [6] [7] [8]]")

	w.sql(`INSERT INTO fleet_migrations VALUES (99, 'from a later release', now())`)
	if _, err := fleet.Open(t.Context(), fleet.Options{Postgres: database}); err == nil || !strings.Contains(err.Error(), "version 99") {
		t.Errorf("a newer schema gave %v", err)
	}
	w.sql(`CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0`)
	latin := strings.Replace(database, "test_migrations", "latin", 1)
	if _, err := fleet.Open(t.Context(), fleet.Options{Postgres: latin}); err == nil || !strings.Contains(err.Error(), "encoding is LATIN1") {
		t.Errorf("a database that cannot hold Chinese gave %v", err)
	}
	if _, err := fleet.Open(t.Context(), fleet.Options{Postgres: "postgres://u:hunter2@[bad"}); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("a bad URL gave %v", err)
	}
}

// The two tables whose names and columns are promised.
func testTables(t *testing.T, database string) {
	w := newWorld(t, database, fleet.Options{})
	s := w.sidecar("school")
	s.lesson("mia", "1")
	s.sync()
	w.wait(time.Minute)
	s.send(event.Event{Type: event.Practice, AgentID: "mia", Correct: new(0.0)})
	s.sync()
	expect(t, "summary", w.sql(`SELECT value, prev, trend, updated_at = $1 FROM agent_score_summary WHERE (agent_id, period, dim) = ('mia', '7d', 'accuracy')`, w.now()),
		"[[0.5 1 down true]]")
	expect(t, "no data", w.sql(`SELECT value, trend FROM agent_score_summary WHERE dim = 'output_quality'`), "[[<nil> <nil>]]")
	first := get[client.Scoreboard](w, "/v1/agents/mia/scoreboard?at="+epoch.Add(time.Second).Format(time.RFC3339))
	expect(t, "the first snapshot", *first.Dims["accuracy_7d"].Value, 1)

	for values, refused := range map[string]bool{"1, NULL": true, "1, ''": true, "1, E' \\n'": true, "1, 'quote'": false, "0, NULL": false, "-1, NULL": false} {
		_, err := w.db.Exec(t.Context(), `INSERT INTO agent_score_evidence (agent_id, turn_id, dim, score_delta, evidence_snippet) VALUES ('a', 't', 'safety', `+values+`)`)
		if refused != (err != nil) || refused && !strings.Contains(err.Error(), "credit_needs_snippet") {
			t.Errorf("inserting %s: %v", values, err)
		}
	}
}

// Tables that are partitioned as docs/fleet.md says work as before.
func testPartitions(t *testing.T, database string) {
	w := newWorld(t, database, fleet.Options{})
	s := w.sidecar("school")
	s.lesson("mia-1", "before")
	s.sync()
	manual, err := os.ReadFile(filepath.Join(testenv.Root(t), "docs", "fleet.md"))
	check(t, err)
	_, err = w.db.Exec(t.Context(), string(regexp.MustCompile(`(?s)DO \$\$.*?\$\$;`).Find(manual)))
	check(t, err)
	expect(t, "partitioned tables", w.sql(`SELECT count(*) FROM pg_partitioned_table`), "[[5]]")

	s.lesson("mia-1", "after")
	s.lesson("leo-1", "after")
	s.send(event.Event{Type: event.Label, AgentID: "mia-1", TurnID: "before", Violation: new(false)})
	s.sync()
	s.expectMirrored("mia-1")
	check(t, w.call("DELETE /v1/agents/mia-1", nil, nil))
	s.sync()
	s.expectErased("mia-1")
	s.expectMirrored("leo-1")
}

func testRoles(t *testing.T, database string) {
	w := newWorld(t, database, fleet.Options{})
	allowed := map[auth.Role][]string{
		fleet.SidecarRole: {"GET /v1/fleet/position", "POST /v1/fleet/shipments", "POST /v1/fleet/exchange", "POST /v1/fleet/pool"},
		auth.Auditor: {
			"GET /v1/agents", "GET /v1/agents/mia/scoreboard", "GET /v1/agents/mia/history", "GET /v1/agents/mia/evidence", "GET /v1/compare",
			"GET /metrics", "GET /v1/fleet/logs", "GET /v1/fleet/alerts", "GET /v1/fleet/constitutions", "GET /v1/fleet/erasures",
			"GET /v1/incidents", "GET /v1/incidents/i",
		},
		auth.Admin: {"POST /v1/incidents/i/acknowledge", "POST /v1/fleet/accept", "POST /v1/fleet/dismiss", "POST /v1/fleet/retire", "DELETE /v1/agents/mia", "POST /v1/agents/mia/revive"},
	}
	for _, grant := range []auth.Grant{{Role: fleet.SidecarRole, Agent: "mia"}, {Role: auth.Agent, Agent: "mia"}, {Role: auth.Auditor}, {Role: auth.Admin}} {
		for role, routes := range allowed {
			for _, route := range routes {
				method, path, _ := strings.Cut(route, " ")
				got := status(w.client(grant).Do(t.Context(), method, path, nil, nil, nil))
				if (got == http.StatusForbidden) == grant.Is(role) || got >= 500 {
					t.Errorf("%s as %s: %d", route, grant.Role, got)
				}
			}
		}
	}

	// A token writes only its own agents, and its own log.
	s := w.sidecar("school")
	s.lesson("mia", "1")
	use := func(g auth.Grant) int {
		g.Role = fleet.SidecarRole
		s.options.Token = func() (string, error) { return w.token(g), nil }
		s.reconfigure()
		return status(s.trySync())
	}
	expect(t, "another agent's token", use(auth.Grant{Agent: "leo"}), 403)
	expect(t, "rows", w.tablesWith("mia"), "[]")
	expect(t, "its own", use(auth.Grant{Agent: "mia"}), 200)
	expect(t, "its own, renewed", use(auth.Grant{Agent: "mia", Name: "again"}), 200)
	expect(t, "an unbound token of that name", use(auth.Grant{Name: "mia"}), 403)
}

// A rawShipment is what a test writes itself.
type rawShipment struct {
	Format     int              `json:"format"`
	Key        string           `json:"key"`
	Checkpoint string           `json:"checkpoint"`
	Sidecar    map[string]any   `json:"sidecar"`
	Erased     [][16]byte       `json:"erased"`
	Updates    []map[string]any `json:"updates"`
}

func (s *sidecar) shipment() rawShipment {
	checkpoint, err := s.ledger.Checkpoint()
	check(s.t, err)
	return rawShipment{Format: 1, Key: s.ledger.VerifierKey(), Checkpoint: checkpoint}
}

func testBadShipments(t *testing.T, database string) {
	w := newWorld(t, database, fleet.Options{})
	s, victim := w.sidecar("school"), w.sidecar("victim")
	s.lesson("mia", "1")
	victim.lesson("leo", "1")
	victim.sync()
	update := func(field string, value any) func(*rawShipment) {
		return func(r *rawShipment) {
			r.Updates = []map[string]any{{"agent_id": "mia", "pseudonym": [16]byte{1}, "zone": "UTC"}}
			r.Updates[0][field] = value
		}
	}
	list := func(item map[string]any) []any { return []any{item} }
	for complaint, spoil := range map[string]func(*rawShipment){
		"format 2":               func(r *rawShipment) { r.Format = 2 },
		"checkpoint":             func(r *rawShipment) { r.Key = victim.ledger.VerifierKey() },
		"valid agent_id":         update("agent_id", "../mia"),
		"zone":                   update("zone", "Mars/Olympus"),
		"needs a date":           update("days", list(map[string]any{"date": "11/5"})),
		"from 0 to its trials":   update("days", list(map[string]any{"date": "2026-05-11", "totals": map[string]any{"accuracy": []int{3, 2}}})),
		"credit without a quote": update("verdicts", list(map[string]any{"score_delta": 1, "evidence_snippet": " "})),
		"past the checkpoint":    update("verdicts", list(map[string]any{"seq": 99})),
		"refuses a value":        update("board", map[string]any{"dims": map[string]any{"x": map[string]any{"trend": "sideways"}}}),
		"not a shipment":         update("days", "all of them"),
	} {
		shipment := s.shipment()
		spoil(&shipment)
		if err := w.call("POST /v1/fleet/shipments", shipment, nil); status(err)/100 != 4 || !strings.Contains(err.Error(), complaint) {
			t.Errorf("want a refusal with %q, got %v", complaint, err)
		}
	}
	expect(t, "logs", w.sql(`SELECT count(*) FROM fleet_logs`), "[[1]]")

	// Pseudonyms are in every export. Knowing one erases nothing.
	leo, err := victim.ledger.Agent("leo")
	check(t, err)
	shipment := s.shipment()
	shipment.Erased = [][16]byte{leo.Pseudonym}
	check(t, w.call("POST /v1/fleet/shipments", shipment, nil))
	victim.sync()
	victim.expectMirrored("leo")
}

// Each shipment reaches two servers at once, every third answer is lost, and all are sent again much later.
func testRepeats(t *testing.T, database string) {
	w, second := newWorld(t, database, fleet.Options{}), newWorld(t, database, fleet.Options{})
	s := w.sidecar("school")
	token, _ := s.options.Token()
	forward := func(to *world, method, target string, body []byte) (answer []byte, err error) {
		request, _ := http.NewRequestWithContext(t.Context(), method, to.url+target, bytes.NewReader(body))
		request.Header.Set("Authorization", "Bearer "+token)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return nil, err
		}
		defer response.Body.Close()
		return io.ReadAll(response.Body)
	}
	shipped := make(chan []byte, 1000)
	balancer := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var answers [2][]byte
		var both errgroup.Group
		for i, to := range []*world{w, second} {
			both.Go(func() (err error) {
				answers[i], err = forward(to, r.Method, r.RequestURI, body)
				return err
			})
		}
		if err := both.Wait(); err != nil {
			t.Error(err)
		}
		if taken := bytes.Count(bytes.Join(answers[:], nil), []byte(`"taken"`)); taken > 1 {
			t.Errorf("both servers took one shipment")
		} else if taken == 1 {
			if shipped <- body; len(shipped)%3 == 0 {
				out.WriteHeader(http.StatusBadGateway)
				return
			}
		}
		if bytes.Contains(answers[1], []byte(`"taken"`)) {
			answers[0] = answers[1]
		}
		_, _ = out.Write(answers[0])
	}))
	defer balancer.Close()
	s.options.URL = balancer.URL
	s.reconfigure()
	for id := range strings.FieldsSeq("1 2 3 4 5 6") {
		s.lesson("mia", id)
		if err := s.trySync(); err != nil {
			expect(t, "the lost answer", status(err), http.StatusBadGateway)
		}
	}
	eventually(t, "a whole round", func() bool { return s.trySync() == nil })
	for len(shipped) > 0 {
		answer, err := forward(w, http.MethodPost, "/v1/fleet/shipments", <-shipped)
		check(t, err)
		expect(t, "a late shipment is stale", bytes.Contains(answer, []byte(`"stale"`)), true)
	}
	s.expectMirrored("mia")
	expect(t, "alerts", w.openAlerts(), "[]")
}

// The fleet holds the cursor, so a database that loses its rows gets them again.
func testDatabaseRestored(t *testing.T, database string) {
	w := newWorld(t, database, fleet.Options{})
	s := w.sidecar("school")
	s.lesson("mia", "1")
	s.sync()
	w.sql(`TRUNCATE fleet_logs, fleet_agents, agent_score_summary, agent_score_evidence, agent_days, agent_snapshots`)
	check(t, s.shipper.Ship(t.Context()))
	s.expectMirrored("mia")
	expect(t, "snapshots", w.sql(`SELECT count(*) FROM agent_snapshots`), "[[1]]")
}
