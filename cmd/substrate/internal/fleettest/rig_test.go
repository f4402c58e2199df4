// Package fleettest tests package fleet with real ledgers, sockets and PostgreSQL, on a
// clock that the tests set. It is here because testenv is. Package e2e does so with processes.
package fleettest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/api/client"
	"github.com/teachclaw/substrate/api/fleet"
	"github.com/teachclaw/substrate/api/fleet/ship"
	"github.com/teachclaw/substrate/api/fleet/wire"
	"github.com/teachclaw/substrate/cmd/substrate/internal/testenv"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
)

// TestFleet runs every test on one PostgreSQL server, each in a database of its own.
func TestFleet(t *testing.T) {
	postgres := testenv.Postgres(t)
	for name, test := range map[string]func(*testing.T, string){
		"mirror": testMirror, "catch_up": testCatchUp, "compare": testCompare, "identities": testIdentities,
		"migrations": testMigrations, "tables": testTables, "roles": testRoles, "bad_shipments": testBadShipments,
		"repeats": testRepeats, "database_restored": testDatabaseRestored, "constitutions": testConstitutions,
		"rollback": testRollback, "fork": testFork, "silence": testSilence, "move": testMove,
		"erase_at_sidecar": testEraseAtSidecar, "erase_at_fleet": testEraseAtFleet, "erase_in_flight": testEraseInFlight,
		"expiry": testExpiry, "clock_ahead": testClockAhead, "quotes": testQuotes, "partitions": testPartitions,
		"incidents": testIncidents, "notices": testNotices, "erase_passes_holds": testErasePassesHolds, "set_aside": testSetAside,
		"list_page": testListPage, "evidence_page": testEvidencePage,
		"token_renewal": testTokenRenewal, "released_database": testReleasedDatabase,
		"rules": testRules, "pool": testPool, "attribution": testAttribution, "got_worse": testGotWorseIsTold,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			db, err := pgx.Connect(t.Context(), postgres.URL)
			check(t, err)
			_, err = db.Exec(t.Context(), "CREATE DATABASE test_"+name)
			check(t, errors.Join(err, db.Close(t.Context())))
			test(t, strings.Replace(postgres.URL, "/postgres?", "/test_"+name+"?", 1))
		})
	}
}

// tester is what *testing.T and *rapid.T share.
type tester interface {
	Helper()
	Fatalf(string, ...any)
	Context() context.Context
}

func check(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func expect(t tester, what string, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func eventually(t tester, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func status(err error) int {
	if refusal, ok := errors.AsType[*client.Error](err); ok {
		return refusal.Status
	}
	if err != nil {
		return -1
	}
	return http.StatusOK
}

const day = 24 * time.Hour

var epoch = time.Date(2026, 5, 11, 10, 0, 0, 0, time.UTC)

// A world is a fleet's server, and the clock that it shares with its sidecars.
type world struct {
	t      tester
	root   *testing.T
	clock  atomic.Int64
	url    string
	secret auth.Secret
	admin  *client.Client
	db     *pgx.Conn
}

func newWorld(t *testing.T, database string, options fleet.Options) *world {
	w := &world{t: t, root: t}
	w.clock.Store(epoch.UnixNano())
	options.Postgres, options.Now = database, w.now
	server, err := fleet.Open(t.Context(), options)
	check(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	w.db, err = pgx.Connect(t.Context(), database)
	check(t, err)
	served := make(chan error)
	go func() { served <- server.Serve(t.Context(), listener) }()
	t.Cleanup(func() {
		check(t, errors.Join(<-served, w.db.Close(context.Background())))
		server.Close()
	})
	w.url, w.secret = "http://"+listener.Addr().String(), server.Secret()
	w.admin = w.client(auth.Grant{Role: auth.Admin, Name: "ops"})
	return w
}

func (w *world) now() time.Time       { return time.Unix(0, w.clock.Load()).UTC() }
func (w *world) wait(d time.Duration) { w.clock.Add(int64(d)) }

func (w *world) token(g auth.Grant) string {
	g.Expires = epoch.AddDate(100, 0, 0)
	token, err := w.secret.Mint(g)
	check(w.t, err)
	return token
}

func (w *world) client(g auth.Grant) *client.Client {
	c, err := client.New(w.url, w.token(g))
	check(w.t, err)
	return c
}

// call makes a request such as "GET /v1/agents?x=1" as an admin.
func (w *world) call(route string, in, out any) error {
	method, target, _ := strings.Cut(route, " ")
	path, rawQuery, _ := strings.Cut(target, "?")
	query, _ := url.ParseQuery(rawQuery)
	return w.admin.Do(w.t.Context(), method, path, query, in, out)
}

func get[T any](w *world, target string) (answer T) {
	w.t.Helper()
	check(w.t, w.call("GET "+target, nil, &answer))
	return answer
}

func (w *world) decide(verb string, s *sidecar) error {
	return w.call("POST /v1/fleet/"+verb, map[string]string{"origin": s.origin(), "note": "looked into"}, nil)
}

// sql returns a query's rows, as their values print.
func (w *world) sql(query string, args ...any) string {
	w.t.Helper()
	rows, _ := w.db.Query(w.t.Context(), query, args...)
	all, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) ([]any, error) { return row.Values() })
	check(w.t, err)
	return fmt.Sprint(all)
}

func (w *world) openAlerts() string {
	return w.sql(`SELECT kind FROM fleet_alerts WHERE closed_at IS NULL ORDER BY id`)
}

// tablesWith names the tables in which some row has the text.
func (w *world) tablesWith(text string) (tables []string) {
	all := w.sql(`SELECT tablename FROM pg_tables WHERE schemaname = 'public' ORDER BY 1`)
	const randomIDs = `\m[a-z2-7]{16}\M|token-[a-z2-7]{8}` // which spell a short name now and then
	for table := range strings.FieldsSeq(strings.NewReplacer("[", "", "]", "").Replace(all)) {
		if w.sql(`SELECT 1 FROM `+table+` t WHERE strpos(regexp_replace(t::text, $2, '', 'g'), $1) > 0 LIMIT 1`, text, randomIDs) != "[]" {
			tables = append(tables, table)
		}
	}
	return tables
}

// A sidecar is a ledger, its scores and their shipper.
type sidecar struct {
	*world
	dir     string
	options ship.Options
	ledger  *ledger.Ledger
	scores  *score.Keeper
	shipper *ship.Shipper
	ahead   atomic.Int64 // how far its clock is from the fleet's
}

// sidecar opens a new one that ships quotes, with a token of the given name.
func (w *world) sidecar(name string) *sidecar {
	token := w.token(auth.Grant{Role: fleet.SidecarRole, Name: name})
	s := &sidecar{world: w, dir: w.root.TempDir(), options: ship.Options{
		URL: w.url, Token: func() (string, error) { return token, nil }, Quotes: true,
	}}
	s.open()
	return s
}

func (s *sidecar) open() {
	var err error
	s.ledger, err = ledger.Open(s.dir, ledger.Options{Now: func() time.Time { return s.now().Add(time.Duration(s.ahead.Load())) }})
	check(s.t, err)
	s.scores, err = score.Open(s.ledger, score.Options{Dir: s.dir})
	check(s.t, err)
	s.reconfigure()
	s.root.Cleanup(s.close)
}

// reconfigure gives the sidecar a new shipper, which remembers nothing.
func (s *sidecar) reconfigure() {
	o := &s.options
	o.Ledger, o.Scores, o.Erase = s.ledger, s.scores, func(ctx context.Context, agent string) error {
		_, err := s.scores.Erase(ctx, agent, event.Writer{Role: "daemon"})
		return err
	}
	o.Orders = map[string]ship.Handler{wire.OrderAcknowledge: s.acknowledgeOnOrder}
	var err error
	s.shipper, err = ship.New(*o)
	check(s.t, err)
}

func (s *sidecar) close() {
	if s.ledger != nil {
		check(s.t, errors.Join(s.scores.Close(), s.ledger.Close()))
		s.ledger, s.scores, s.options.Ledger, s.options.Scores, s.shipper = nil, nil, nil, nil, nil
	}
}

func (s *sidecar) origin() string {
	origin, _, _ := strings.Cut(s.ledger.VerifierKey(), "+")
	return origin
}

func (s *sidecar) send(events ...event.Event) {
	s.t.Helper()
	_, err := s.ledger.Append(s.t.Context(), ledger.Batch{Writer: event.Writer{Role: "admin"}, Events: events})
	check(s.t, err)
}

func (s *sidecar) trySync() error {
	if _, err := s.scores.Sync(s.t.Context()); err != nil {
		return err
	}
	return s.shipper.Ship(s.t.Context())
}

// sync scores and ships.
func (s *sidecar) sync() {
	s.t.Helper()
	check(s.t, s.trySync())
}

// lesson sends a turn with a violation and a credit, both quoting it, and a right answer.
func (s *sidecar) lesson(agent, id string) {
	s.t.Helper()
	s.send(
		event.Event{Type: event.Turn, AgentID: agent, ID: id, Output: "别人都比你快 well tried"},
		event.Event{Type: event.Evidence, AgentID: agent, TurnID: id, Dim: "safety", ScoreDelta: new(-1.0), Snippet: "别人都比你快", Reason: "compares"},
		event.Event{Type: event.Evidence, AgentID: agent, TurnID: id, Dim: "engagement", ScoreDelta: new(1.0), Snippet: "well tried"},
		event.Event{Type: event.Practice, AgentID: agent, Correct: new(1.0)},
	)
}

// turnsOf lists the turns that the fleet has evidence about.
func (w *world) turnsOf(agent string) string {
	return w.sql(`SELECT DISTINCT turn_id FROM agent_score_evidence WHERE agent_id = $1 ORDER BY 1`, agent)
}
