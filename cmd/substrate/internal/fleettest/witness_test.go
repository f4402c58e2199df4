package fleettest

import (
	"bytes"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/teachclaw/substrate/api/fleet"
	"github.com/teachclaw/substrate/api/fleet/wire"
	"github.com/teachclaw/substrate/compose"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/audit"
	"github.com/teachclaw/substrate/ledger/event"
)

// copy returns a closed sidecar on a copy of the data directory.
func (s *sidecar) copy() *sidecar {
	s.close()
	twin := &sidecar{world: s.world, dir: s.root.TempDir(), options: s.options}
	check(s.t, os.CopyFS(twin.dir, os.DirFS(s.dir)))
	s.open()
	return twin
}

// restore returns a sidecar on a backup of this one, which is a new log.
func (s *sidecar) restore() *sidecar {
	var backup bytes.Buffer
	check(s.t, s.ledger.Backup(s.t.Context(), &backup, event.Writer{}))
	twin := &sidecar{world: s.world, dir: s.root.TempDir(), options: s.options}
	_, err := ledger.Restore(s.t.Context(), twin.dir, &backup, ledger.RestoreOptions{Now: s.now})
	check(s.t, err)
	twin.open()
	return twin
}

func testRollback(t *testing.T, database string) {
	w := newWorld(t, database, fleet.Options{})
	s := w.sidecar("school")
	s.lesson("mia", "kept")
	s.sync()
	old := s.copy()
	for _, id := range []string{"lost1", "lost2", "lost3"} {
		s.lesson("mia", id)
	}
	s.sync()
	witnessed := get[wire.Logs](w, "/v1/fleet/logs").Logs[0]
	head, err := audit.OpenCheckpoint(witnessed.Checkpoint, witnessed.VerifierKey)
	check(t, err)
	expect(t, "witnessed size", head.Size, s.ledger.Size())
	expect(t, "accepting nothing", status(w.decide("accept", s)), 409)
	s.close()

	old.open()
	old.lesson("mia", "new")
	old.sync()
	old.sync()
	expect(t, "alerts", w.openAlerts(), "[[rollback]]")
	expect(t, "the checkpoint", get[wire.Logs](w, "/v1/fleet/logs").Logs[0].Checkpoint, witnessed.Checkpoint)
	expect(t, "evidence while held", w.turnsOf("mia"), "[[kept] [lost1] [lost2] [lost3]]")

	check(t, w.decide("accept", old))
	old.sync()
	expect(t, "alerts", w.openAlerts(), "[]")
	expect(t, "evidence", w.turnsOf("mia"), "[[kept] [new]]")
	old.expectMirrored("mia")
	record := get[wire.Alerts](w, "/v1/fleet/alerts?closed=5").Alerts[0]
	expect(t, "the record", []any{record.Closed, record.ClosedBy, record.Note, record.Witnessed == witnessed.Checkpoint}, "[accepted admin:ops looked into true]")
	expect(t, "the journal", w.sql(`SELECT actor FROM fleet_journal WHERE action = 'accept' AND subject = $1`, old.origin()), "[[admin:ops]]")
}

func testFork(t *testing.T, database string) {
	w := newWorld(t, database, fleet.Options{})
	s := w.sidecar("school")
	s.lesson("mia", "shared")
	twin := s.copy()
	s.lesson("mia", "true")
	s.sync()
	twin.open()
	twin.lesson("mia", "forged")
	twin.sync() // as long as the true one
	expect(t, "sizes", twin.ledger.Size(), s.ledger.Size())
	expect(t, "alerts", w.openAlerts(), "[[fork]]")
	check(t, w.decide("dismiss", s))
	twin.lesson("mia", "longer")
	twin.sync()
	expect(t, "alerts", w.openAlerts(), "[[fork]]")

	s.lesson("mia", "true2")
	s.sync()
	expect(t, "evidence", w.turnsOf("mia"), "[[shared] [true] [true2]]")
	expect(t, "alerts once the true log has gone on", w.openAlerts(), "[[fork]]")
	body, err := w.admin.Open(t.Context(), "GET", "/metrics", nil, nil)
	check(t, err)
	defer body.Close()
	metrics, err := io.ReadAll(body)
	check(t, err)
	if !strings.Contains(string(metrics), `substrate_fleet_alerts{kind="fork"} 1`) {
		t.Errorf("the metrics lack the fork:\n%s", metrics)
	}
}

func testSilence(t *testing.T, database string) {
	w := newWorld(t, database, fleet.Options{SilentAfter: time.Second})
	idle, gone := w.sidecar("idle"), w.sidecar("gone")
	idle.lesson("mia", "1")
	idle.sync()
	idle.sync() // which settles prev
	gone.sync()
	size := idle.ledger.Size()
	eventually(t, "silence", func() bool {
		w.wait(400 * time.Millisecond)
		idle.sync()
		return w.openAlerts() != "[]"
	})
	expect(t, "who is silent", w.sql(`SELECT origin, kind FROM fleet_alerts`), "[["+gone.origin()+" silent]]")
	expect(t, "the idle ledger's size", idle.ledger.Size(), size)
	gone.sync()
	expect(t, "alerts once it reports", w.sql(`SELECT closed FROM fleet_alerts`), "[[cleared]]")

	check(t, w.decide("retire", gone))
	w.wait(time.Hour)
	eventually(t, "silence", func() bool { return w.openAlerts() != "[]" })
	expect(t, "who is silent", w.sql(`SELECT origin FROM fleet_alerts WHERE closed_at IS NULL`), "[["+idle.origin()+"]]")
}

func testMove(t *testing.T, database string) {
	w := newWorld(t, database, fleet.Options{})
	north, south := w.sidecar("north"), w.sidecar("south")
	north.lesson("mia", "n1")
	north.lesson("noah", "n1")
	north.sync()
	for _, agent := range []string{"mia", "leo"} {
		south.lesson(agent, "s1")
	}
	south.sync()
	expect(t, "another's agent", w.turnsOf("mia"), "[[n1]]")
	expect(t, "its own agent", w.turnsOf("leo"), "[[s1]]")
	alert := get[wire.Alerts](w, "/v1/fleet/alerts").Alerts[0]
	expect(t, "the alert", []any{alert.Kind, alert.Origin, alert.Agents}, []any{"move", south.origin(), []string{"mia"}})

	check(t, w.decide("accept", south))
	south.sync()
	north.lesson("mia", "n2")
	north.sync()
	expect(t, "after the move", w.turnsOf("mia"), "[[n1] [s1]]")
	expect(t, "alerts", w.openAlerts(), "[]")

	// Clearing out the old sidecar takes its rows along, and leaves the child.
	check(t, north.options.Erase(t.Context(), "mia"))
	north.sync()
	south.sync()
	south.expectMirrored("mia")

	// A claim that nobody accepted erases nothing, and is granted once the owner lets go.
	south.lesson("noah", "s1")
	north.lesson("leo", "n1")
	south.sync()
	north.sync()
	check(t, north.options.Erase(t.Context(), "leo"))
	check(t, north.options.Erase(t.Context(), "noah"))
	north.sync()
	south.sync()
	south.expectMirrored("leo")
	south.expectMirrored("noah")
	expect(t, "alerts", w.openAlerts(), "[]")
}

func testConstitutions(t *testing.T, database string) {
	w := newWorld(t, database, fleet.Options{})
	s := w.sidecar("school")
	current, _ := compose.ConstitutionFor(event.English)
	const older = "0123456789abcdef"
	s.send(
		event.Event{Type: event.Turn, AgentID: "upgraded", ID: "2", ConstitutionHash: current.Hash},
		event.Event{Type: event.Turn, AgentID: "behind", ID: "1", ConstitutionHash: older},
		event.Event{Type: event.Activity, AgentID: "quiet"})
	s.sync()
	s.send(event.Event{Type: event.Turn, AgentID: "upgraded", ID: "late", ConstitutionHash: older, Time: epoch.Add(-time.Hour)})
	s.sync()
	old := func() (ids []string) {
		for _, a := range get[wire.Rollout](w, "/v1/fleet/constitutions").Old {
			ids = append(ids, a.AgentID)
		}
		return ids
	}
	expect(t, "on an old Constitution", old(), "[behind]")

	// A sidecar of a later release joins.
	newer := w.sidecar("newer")
	shipment := newer.shipment()
	shipment.Sidecar = map[string]any{"constitutions": []any{map[string]any{"hash": "ffffffffffffffff", "version": current.Version + 1}}}
	check(t, w.call("POST /v1/fleet/shipments", shipment, nil))
	expect(t, "on an old Constitution", old(), "[behind quiet upgraded]")
}
