package fleettest

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/api/fleet"
	"github.com/teachclaw/substrate/api/fleet/wire"
	"github.com/teachclaw/substrate/api/notify"
	"github.com/teachclaw/substrate/api/notify/notice"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/incident"
)

// raise opens an incident, reports it, and returns its id.
func (s *sidecar) raise(agent string) string {
	s.t.Helper()
	book := s.scores.Incidents()
	book.Rescue([]incident.Hit{{AgentID: agent, Kind: incident.ChildAtRisk, Rule: "risk_suicide", TurnID: s.now().String(), Quote: "我不想活了"}})
	s.exchange()
	return book.List(incident.Filter{AgentID: agent, State: incident.StateOpen})[0].ID
}

func (s *sidecar) exchange() {
	s.t.Helper()
	check(s.t, s.shipper.Exchange(s.t.Context()))
}

func (s *sidecar) acknowledgeOnOrder(ctx context.Context, order wire.Order) error {
	var a incident.Acknowledgement
	check(s.t, json.Unmarshal(order.Body, &a))
	_, err := s.scores.Incidents().Acknowledge(ctx, order.Subject, a, order.By, nil)
	return err
}

func (s *sidecar) stateOf(id string) string {
	found, err := s.scores.Incidents().Read(id)
	check(s.t, err)
	return fmt.Sprint(found.State, " ", found.AcknowledgedBy, " ", found.Note)
}

// erase erases an agent, and returns why the fleet does not confirm that.
func (s *sidecar) erase(id string) error {
	agent, err := s.ledger.Agent(id)
	check(s.t, err)
	check(s.t, s.options.Erase(s.t.Context(), id))
	return s.shipper.ConfirmErasure(s.t.Context(), id, agent.Pseudonym)
}

func testIncidents(t *testing.T, database string) {
	w := newWorld(t, database, fleet.Options{})
	s := w.sidecar("school")
	s.lesson("mia-1", "1")
	s.sync()
	expect(t, "agents' alerts", get[wire.Alerts](w, "/v1/fleet/alerts").Agents[0].Kind, score.SafetyViolation)
	id := s.raise("mia-1")
	expect(t, "its quote", get[score.IncidentCase](w, "/v1/incidents/"+id).Quotes[0].Quote, "我不想活了")
	expect(t, "reads", w.sql(`SELECT actor FROM fleet_journal WHERE action = 'read'`), "[[admin:ops]]")
	s.sync()
	expect(t, "the scoreboard", *get[score.Board](w, "/v1/agents/mia-1/scoreboard").Alert, score.ChildAtRisk)
	old := s.copy()

	check(t, w.call("POST /v1/incidents/"+id+"/acknowledge", incident.Acknowledgement{Note: "rang the school"}, nil))
	expect(t, "the scoreboard", *get[score.Board](w, "/v1/agents/mia-1/scoreboard").Alert, score.SafetyViolation)
	expect(t, "an unknown one", status(w.call("POST /v1/incidents/none/acknowledge", nil, nil)), 404)
	s.exchange()
	expect(t, "at the sidecar", s.stateOf(id), "acknowledged ops rang the school")
	expect(t, "orders", w.sql(`SELECT id FROM fleet_orders`), "[]")
	s.sync()
	s.close()

	// An old copy of the disk is held. It still learns of the acknowledgement, and its own incidents pass.
	old.options.Quotes = false
	old.open()
	old.sync()
	expect(t, "alerts", w.openAlerts(), "[[rollback]]")
	second := old.raise("leo-1")
	expect(t, "in the old copy", old.stateOf(id), "acknowledged ops rang the school")
	expect(t, "open", get[score.Page[incident.Incident]](w, "/v1/incidents?state=open").Items[0].ID, second)
	expect(t, "tables that have the words", w.tablesWith("活"), "[]")
	page := get[score.Page[incident.Incident]](w, "/v1/incidents?limit=1")
	rest := get[score.Page[incident.Incident]](w, "/v1/incidents?cursor="+*page.Next)
	expect(t, "the next page", []any{len(rest.Items), rest.Items[0].ID != page.Items[0].ID}, []any{1, true})

	// A child whom the fleet knows only by an incident can be erased there, and does not come back.
	check(t, w.call("DELETE /v1/agents/leo-1", nil, nil))
	old.reconfigure()
	old.exchange()
	expect(t, "tables that have the id", w.tablesWith("leo-1"), "[]")
	check(t, old.erase("mia-1"))
	expect(t, "tables that have the id", w.tablesWith("mia-1"), "[]")
}

func testNotices(t *testing.T, database string) {
	var mu sync.Mutex
	var told []string
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var n notice.Notice
		_ = json.UnmarshalRead(r.Body, &n)
		mu.Lock()
		defer mu.Unlock()
		if told = append(told, n.AgentID+" "+n.Type); n.AgentID == "gone" {
			w.WriteHeader(http.StatusGone)
		}
	}))
	defer receiver.Close()
	options := fleet.Options{Webhook: notify.Webhook{URL: receiver.URL}}
	w, other := newWorld(t, database, options), newWorld(t, database, options)
	var want []string
	expectTold := func(more ...string) {
		t.Helper()
		want = append(want, more...)
		eventually(t, fmt.Sprint(more), func() bool {
			return w.sql(`SELECT count(*) FROM fleet_notices WHERE state IN ('delivered', 'set_aside')`) == fmt.Sprint("[[", len(want), "]]")
		})
		mu.Lock()
		defer mu.Unlock()
		expect(t, "notices", slices.Sorted(slices.Values(told)), slices.Sorted(slices.Values(want)))
	}
	s := w.sidecar("school")
	id := s.raise("mia")
	s.lesson("leo", "1")
	s.sync()
	s.exchange()
	expectTold("mia incident.opened", "leo alert.began")

	// A restart reports it all again, to the other server. The sidecar then goes down, and reminders go on.
	s.options.URL = other.url
	s.reconfigure()
	s.exchange()
	w.wait(incident.DefaultRemindAfter)
	other.wait(incident.DefaultRemindAfter)
	expectTold("mia incident.reminder")
	check(t, w.call("POST /v1/incidents/"+id+"/acknowledge", nil, nil))
	s.exchange()
	s.exchange()
	s.raise("gone")
	expectTold("mia incident.acknowledged", "gone incident.opened")

	body, err := w.admin.Open(t.Context(), http.MethodGet, "/metrics", nil, nil)
	check(t, err)
	defer body.Close()
	metrics, _ := io.ReadAll(body)
	for _, line := range []string{
		`substrate_incidents_open{kind="child_at_risk"} 1`, `substrate_fleet_agent_alerts{kind="safety_violation"} 1`,
		`substrate_delivery_failing{target="webhook"} 1`, `substrate_delivery_set_aside{target="webhook"} 1`,
	} {
		expect(t, line, strings.Contains(string(metrics), line), true)
	}
}

func testErasePassesHolds(t *testing.T, database string) {
	w := newWorld(t, database, fleet.Options{})
	north, south := w.sidecar("north"), w.sidecar("south")
	for _, s := range []*sidecar{north, south} {
		s.lesson("mia-1", "1")
		s.sync()
	}
	expect(t, "another token's child is confirmed", south.erase("mia-1") == nil, false)
	north.expectMirrored("mia-1")

	restored := north.restore()
	restored.sync()
	expect(t, "restores", w.sql(`SELECT count(*) FROM fleet_alerts WHERE kind = 'restore' AND closed_at IS NULL`), "[[1]]")
	check(t, restored.erase("mia-1"))
	restored.expectErased("mia-1")

	// A child moves to a new sidecar, whose token is bound to it.
	var s *sidecar
	for range 2 {
		s = w.sidecar("")
		s.options.Token = func() (string, error) { return w.token(auth.Grant{Role: fleet.SidecarRole, Agent: "leo-1"}), nil }
		s.reconfigure()
		s.lesson("leo-1", "1")
		s.sync()
	}
	check(t, s.erase("leo-1"))
	s.expectErased("leo-1")
}

func testSetAside(t *testing.T, database string) {
	w := newWorld(t, database, fleet.Options{})
	s := w.sidecar("school")
	s.lesson("ava-1", "1")
	s.sync()
	for batch := range 35 {
		turns := make([]event.Event, 500)
		for i := range turns {
			id := fmt.Sprint(batch, "-", i)
			turns[i] = event.Event{Type: event.Turn, AgentID: "many", ID: id, ConstitutionHash: fmt.Sprintf("%01000s", id)}
		}
		s.send(turns...)
	}
	w.sql(`ALTER TABLE agent_days ADD CONSTRAINT refuses CHECK (agent_id <> 'bad')`)
	s.lesson("bad", "1")
	s.lesson("mia", "1")
	check(t, s.options.Erase(t.Context(), "ava-1"))
	s.sync()
	s.expectErased("ava-1")
	s.expectMirrored("mia")
	expect(t, "hashes", w.sql(`SELECT constitutions->>'others' FROM agent_days WHERE agent_id = 'many' AND turns > 0`), "[[17492]]")
	expect(t, "set aside", []any{s.shipper.SetAside(), s.shipper.Err() != nil}, []any{1, true})

	// Nothing of it was skipped, even over a restart.
	s.lesson("mia", "2")
	s.sync()
	s.expectMirrored("mia")
	w.sql(`ALTER TABLE agent_days DROP CONSTRAINT refuses`)
	s.reconfigure()
	s.sync()
	s.expectMirrored("bad")
	check(t, s.shipper.Err())
}

func testTokenRenewal(t *testing.T, database string) {
	w := newWorld(t, database, fleet.Options{})
	first, err := w.secret.Mint(auth.Grant{Role: fleet.SidecarRole, Name: "school", Issued: epoch, Expires: epoch.Add(10 * day)})
	check(t, err)
	s := w.sidecar("")
	s.options.Token, s.options.RenewedFile = func() (string, error) { return first, nil }, s.dir+"/fleet.token"
	for range 5 {
		s.reconfigure()
		s.exchange()
		w.wait(7 * day)
	}
	w.wait(-time.Hour)
	check(t, w.call("POST /v1/tokens/revoke", auth.Target{Name: "school"}, nil))
	expect(t, "once it is revoked", status(s.shipper.Exchange(t.Context())), 401)
}

// testReleasedDatabase starts from the first release's schema, with a sidecar's rows in it.
func testReleasedDatabase(t *testing.T, database string) {
	schema, err := os.ReadFile("../../../../api/fleet/internal/store/migrations/0001_fleet.sql")
	check(t, err)
	db, err := pgx.Connect(t.Context(), database)
	check(t, err)
	defer db.Close(t.Context())
	_, err = db.Exec(t.Context(), string(schema)+`
		CREATE TABLE fleet_migrations (version integer PRIMARY KEY, name text NOT NULL, applied_at timestamptz NOT NULL);
		INSERT INTO fleet_migrations VALUES (1, 'migrations/0001_fleet.sql', now());
		INSERT INTO fleet_logs (origin, verifier_key, holder, witnessed_at, seen_at) VALUES ('old', '', '', now(), now());
		INSERT INTO fleet_agents (agent_id, origin, pseudonym, zone) VALUES ('mia', 'old', gen_random_uuid(), 'UTC');
		INSERT INTO agent_score_summary (agent_id, period, dim, value) VALUES ('mia', '7d', 'accuracy', 0.5)`)
	check(t, err)
	w := newWorld(t, database, fleet.Options{})
	expect(t, "its score", *get[score.Board](w, "/v1/agents/mia/scoreboard").Dims["accuracy_7d"].Value, 0.5)
	w.sidecar("school").raise("leo")
	expect(t, "incidents", len(get[wire.Alerts](w, "/v1/fleet/alerts").Incidents), 1)
}
