package fleettest

import (
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/teachclaw/substrate/api/fleet"
	"github.com/teachclaw/substrate/api/fleet/wire"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
)

func (s *sidecar) expectErased(agent string) {
	s.t.Helper()
	if _, err := s.ledger.Agent(agent); !errors.Is(err, ledger.ErrErased) {
		s.t.Fatalf("the sidecar has not erased the agent: %v", err)
	}
	expect(s.t, "tables that have the id", s.tablesWith(agent), "[]")
	expect(s.t, "its scoreboard", status(s.call("GET /v1/agents/"+agent+"/scoreboard", nil, nil)), 410)
}

func testEraseAtSidecar(t *testing.T, database string) {
	w := newWorld(t, database, fleet.Options{})
	s := w.sidecar("school")
	for _, agent := range []string{"mia-1", "leo-1", "ava-1"} {
		s.lesson(agent, "before")
	}
	s.send(event.Event{Type: event.Label, AgentID: "mia-1", TurnID: "before", Violation: new(true)})
	s.sync()
	old := s.copy()
	expect(t, "tables that have the id", w.tablesWith("mia-1"),
		"[agent_adjustments agent_days agent_labels agent_score_evidence agent_score_summary agent_snapshots fleet_agents]")
	check(t, s.options.Erase(t.Context(), "mia-1"))
	// This one is erased and revived between two shipments.
	check(t, s.options.Erase(t.Context(), "leo-1"))
	check(t, s.ledger.Revive(t.Context(), "leo-1", event.Writer{}))
	s.lesson("leo-1", "after")
	s.sync()
	s.expectErased("mia-1")
	expect(t, "the revived id", w.turnsOf("leo-1"), "[[after]]")
	s.expectMirrored("ava-1")
	expect(t, "pending", len(get[wire.Erasures](w, "/v1/fleet/erasures").Copies), 0)
	s.close()

	// An old copy of the disk brings the children back, and is told to erase them before anyone accepts it.
	old.open()
	old.sync()
	old.expectErased("mia-1")
	expect(t, "agents in the old copy", old.ledger.Agents(), "[ava-1]")
	expect(t, "alerts", w.openAlerts(), "[[rollback]]")
}

func testEraseAtFleet(t *testing.T, database string) {
	w := newWorld(t, database, fleet.Options{})
	s := w.sidecar("school")
	s.lesson("mia-1", "before")
	s.sync()
	expect(t, "erasing an unknown id", status(w.call("DELETE /v1/agents/nobody", nil, nil)), 404)
	check(t, w.call("DELETE /v1/agents/mia-1", nil, nil))
	expect(t, "tables that have the id", w.tablesWith("mia-1"), "[]")
	expect(t, "pending", len(get[wire.Erasures](w, "/v1/fleet/erasures").Copies), 1)
	s.sync() // with nothing new to ship
	s.sync()
	s.expectErased("mia-1")
	expect(t, "pending", len(get[wire.Erasures](w, "/v1/fleet/erasures").Copies), 0)

	// The id is barred in a ledger that the fleet had never met.
	other := w.sidecar("other")
	other.lesson("mia-1", "elsewhere")
	other.sync()
	other.expectErased("mia-1")

	// A revival in a ledger that applied the erasure is an admin's word.
	check(t, s.ledger.Revive(t.Context(), "mia-1", event.Writer{}))
	s.lesson("mia-1", "revived")
	s.sync()
	expect(t, "evidence", w.turnsOf("mia-1"), "[[revived]]")

	// So is one at the fleet, for a new ledger. The erased copy stays erased.
	check(t, w.call("DELETE /v1/agents/mia-1", nil, nil))
	check(t, w.call("POST /v1/agents/mia-1/revive", nil, nil))
	fresh := w.sidecar("fresh")
	fresh.lesson("mia-1", "fresh")
	fresh.sync()
	s.sync()
	s.sync()
	expect(t, "agents in the first ledger", s.ledger.Agents(), "[]")
	expect(t, "evidence", w.turnsOf("mia-1"), "[[fresh]]")
}

func testEraseInFlight(t *testing.T, database string) {
	w := newWorld(t, database, fleet.Options{})
	s := w.sidecar("school")
	for i := range 10 {
		agent := fmt.Sprintf("mia-%d", i)
		s.lesson(agent, "1")
		s.sync()
		s.lesson(agent, "2")
		erased := make(chan error)
		go func() {
			time.Sleep(time.Duration(i) * time.Millisecond)
			erased <- w.admin.Do(t.Context(), http.MethodDelete, "/v1/agents/"+agent, nil, nil, nil)
		}()
		s.sync()
		check(t, <-erased)
		expect(t, "tables that have the id", w.tablesWith(agent), "[]")
	}
}

func (w *world) words() string {
	return w.sql(`SELECT turn_id, score_delta, evidence_snippet, reason FROM agent_score_evidence ORDER BY 1, 2`)
}

func testExpiry(t *testing.T, database string) {
	w := newWorld(t, database, fleet.Options{SilentAfter: time.Second, KeepSnapshots: 45 * day})
	w.wait(epoch.AddDate(-6, 0, 0).Sub(epoch)) // Nothing expires ahead of the database's clock, which is the real one.
	s := w.sidecar("school")
	s.lesson("mia", "may")
	s.sync()
	w.wait(30 * day)
	s.lesson("mia", "june")
	s.sync()
	_, err := s.ledger.Expire(t.Context(), w.now())
	check(t, err)
	s.options.TextMonths = 1
	s.reconfigure()
	s.sync()
	const june = "[june -1 别人都比你快 compares] [june 1 well tried <nil>]"
	expect(t, "once May has expired", w.words(), "["+june+" [may -1 <nil> <nil>]]")

	// The fleet carries the setting on without the sidecar: June's words last through July.
	w.wait(51 * day)
	eventually(t, "old snapshots to go", func() bool { return w.sql(`SELECT count(*) FROM agent_snapshots`) == "[[0]]" })
	expect(t, "on "+w.now().Format(time.DateOnly), w.words(), "["+june+" [may -1 <nil> <nil>]]")
	w.wait(day)
	eventually(t, "June to expire", func() bool { return w.words() == "[[june -1 <nil> <nil>] [may -1 <nil> <nil>]]" })

	// The sidecar, which has not expired them yet, cannot bring them back.
	s.send(event.Event{Type: event.Label, AgentID: "mia", TurnID: "june", Violation: new(true)})
	s.sync()
	expect(t, "tables that have the words", w.tablesWith("别人"), "[]")

	// Words that were dated half a year ahead last no longer than others.
	s.ahead.Store(int64(180 * day))
	s.send(event.Event{Type: event.Evidence, AgentID: "mia", TurnID: "ahead", Time: w.now(), Dim: "safety", ScoreDelta: new(-1.0), Snippet: "别人"})
	s.ahead.Store(0)
	s.sync()
	expect(t, "tables that have the words", w.tablesWith("别人"), "[agent_score_evidence]")
	w.wait(62 * day)
	eventually(t, "them to expire", func() bool { return len(w.tablesWith("别人")) == 0 })
}

func testClockAhead(t *testing.T, database string) {
	w := newWorld(t, database, fleet.Options{SilentAfter: time.Second, KeepSnapshots: 45 * day})
	w.wait(time.Since(epoch))
	s := w.sidecar("school")
	s.options.TextMonths = 12
	s.reconfigure()
	s.lesson("mia", "1")
	s.sync()
	words := w.words()
	w.wait(5 * 365 * day)
	eventually(t, "a sweep", func() bool { return w.sql(`SELECT kind FROM fleet_alerts`) == "[[silent]]" })
	expect(t, "with the server's clock ahead", w.words(), words)
	expect(t, "snapshots", w.sql(`SELECT count(*) > 0 FROM agent_snapshots`), "[[true]]")

	w.wait(-5 * 365 * day)
	w.sql(`UPDATE fleet_logs SET text_expired_before = now() + '4 years'`) // as two wrong clocks leave it
	eventually(t, "words to be taken again", func() bool { return w.sql(`SELECT text_expired_before < now() FROM fleet_logs`) == "[[true]]" })
}

func testQuotes(t *testing.T, database string) {
	w := newWorld(t, database, fleet.Options{})
	s := w.sidecar("school")
	s.lesson("mia", "1")
	s.send(event.Event{Type: event.Identity, AgentID: "mia", Name: "Tutor", Child: event.Child{Name: "米娅"}})
	for _, quotes := range []bool{false, true, false} {
		s.options.Quotes = quotes
		s.reconfigure()
		s.sync()
		expect(t, fmt.Sprint("with quotes ", quotes), w.words(),
			map[bool]string{false: "[[1 -1 <nil> <nil>]]", true: "[[1 -1 别人都比你快 compares] [1 1 well tried <nil>]]"}[quotes])
		check(t, w.call("GET /v1/agents/mia/evidence", nil, nil))
	}
	expect(t, "reads of words", w.sql(`SELECT actor, detail FROM fleet_journal WHERE action = 'read'`), "[[admin:ops [2,1]]]")
	expect(t, "tables that have the child's name", w.tablesWith("米娅"), "[]")

	s.options.Quotes = true
	s.reconfigure()
	s.send(event.Event{Type: event.Evidence, AgentID: "leo", TurnID: "nul", Dim: "safety", ScoreDelta: new(-1.0), Snippet: "a\x00b'); --"})
	s.sync()
	expect(t, "text that PostgreSQL cannot hold", w.sql(`SELECT evidence_snippet FROM agent_score_evidence WHERE agent_id = 'leo'`), "[[a\uFFFDb'); --]]")
}
