package e2e

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/api/service"
	"github.com/teachclaw/substrate/cmd/substrate/internal/daemon"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
)

func TestADamagedTurnCostsThatTurn(t *testing.T) {
	t.Parallel()
	s := serve(t)
	var turns []event.Event
	for i := range 100 {
		turns = append(turns, event.Event{Type: event.Turn, AgentID: "mia", ID: fmt.Sprint(i), Output: strings.Repeat("好", 240)})
	}
	s.send(turns...)
	s.send(lesson("leo", time.Now().Add(-time.Hour), time.Minute, 5)...)
	s.sync()
	contains(t, s.run("audit", "scrub").ok(t), "Damaged: 0")
	s.stop()
	rewrite(t, s.data, "ledger/*1.vlog", func(b []byte) []byte { b[len(b)/2] ^= 1; b[len(b)/2+30] ^= 1; return b })

	s.start()
	s.run("audit", "scrub").fails(t, 1, "damaged")
	admin := s.token(auth.Admin, "")
	list := s.call(admin, "GET /v1/agents/mia/turns?limit=100", "").is(t, http.StatusOK, `"damaged":true`)
	lost := strings.Count(list, `"damaged":true`)
	if lost > 2 || strings.Count(list, `"safety":"clean"`) != 100-lost {
		t.Errorf("%d turns are damaged, and %d clean", lost, strings.Count(list, `"safety":"clean"`))
	}

	s.stop()
	must(0, os.Remove(filepath.Join(s.data, "summary.db")))(t)
	s.start()
	s.sync()
	s.scrape("").has(t, scrape{"damaged_records": float64(lost), "ledger_intact": 0, "agents_set_aside": 0})
	if !s.board("mia").Dims["accuracy_7d"].Stale || s.board("leo").Dims["accuracy_7d"].N != 10 {
		t.Errorf("after a rebuild:\n%s\n%s", s.board("mia").Text, s.board("leo").Text)
	}
	contains(t, s.run("scoreboard").ok(t), "stale")
}

func TestLostKeysStopNobodyElse(t *testing.T) {
	t.Parallel()
	s := serveTwoChildren(t)
	want := s.board("mia-kept").Dims["accuracy_7d"].N
	s.stop()
	var ring string
	withLedger(t, s.data, time.Now(), func(l *ledger.Ledger) { ring = l.Pseudonym("mia-kept") })
	for _, pattern := range []string{event.Pseudonym{}.String() + "/text-*", ring + "/text-*", ring + "/identity-*", ring + "/facts"} {
		key := must(filepath.Glob(filepath.Join(s.data, "keys", "rings", pattern)))(t)[0]
		content := must(os.ReadFile(key))(t)
		must(0, errors.Join(os.Remove(key), os.Remove(filepath.Join(s.data, "summary.db"))))(t)
		s.start()
		s.sync()
		s.run("audit", "scrub").fails(t, 1, key)
		s.scrape("").has(t, scrape{"lost_keys": 1})
		s.stop()
		contains(t, s.run("backup", "--salvage", "-o", filepath.Join(t.TempDir(), "salvaged")).stderr, "Lost:", key)

		must(0, os.WriteFile(key, content, 0o600))(t)
		s.start()
		s.sync()
		if s.run("audit", "scrub").ok(t); s.board("mia-kept").Dims["accuracy_7d"].N != want {
			t.Errorf("with %s back:\n%s", pattern, s.board("mia-kept").Text)
		}
		s.stop()
	}
}

func TestAZoneThatOnlyTheLastMachineKnewSetsOneAgentAside(t *testing.T) {
	var zones bytes.Buffer // the smallest TZif file: a header that counts one type and one name, and then those
	zones.WriteString("TZif" + strings.Repeat("\x00", 32) + "\x00\x00\x00\x01\x00\x00\x00\x04" + strings.Repeat("\x00", 6) + "UTC\x00")
	t.Setenv("ZONEINFO", filepath.Dir(writeFile(t, "Atlantis", zones.String())))
	s := serve(t)
	s.call(s.token(auth.Admin, ""), "POST /v1/events", `{"type":"identity","agent_id":"mia","name":"Pip","timezone":"Atlantis"}`).is(t, http.StatusOK)
	s.sync()
	t.Setenv("ZONEINFO", "")
	s.restart()
	s.send(lesson("leo", time.Now().Add(-time.Hour), time.Minute, 5)...)
	s.sync()
	s.scrape("").has(t, scrape{"agents_set_aside": 1})
	if s.board("leo").Dims["accuracy_7d"].N != 10 || !s.board("mia").Dims["accuracy_7d"].Stale {
		t.Errorf("%s\n%s", s.board("leo").Text, s.board("mia").Text)
	}

	s.send(event.Event{Type: event.Identity, AgentID: "mia", Name: "Pip", Timezone: "UTC"})
	s.sync()
	s.scrape("").has(t, scrape{"agents_set_aside": 0})
}

func TestARunWithTheClockFarAheadLeavesNoHarm(t *testing.T) {
	t.Parallel()
	const fiveYears = 5 * 365 * 24 * time.Hour
	var offset atomic.Int64
	now := func() time.Time { return time.Now().Add(time.Duration(offset.Load())) }
	config := daemon.DefaultConfig()
	config.Data, config.Listen, config.Retention.TextMonths = t.TempDir(), daemon.List{"127.0.0.1:0"}, 12
	// run starts a daemon at an offset, and has the tutor call three times with no answer.
	run := func(at time.Duration, name string, waits bool, then func(*daemon.Daemon)) {
		t.Helper()
		offset.Store(int64(at))
		d := openDaemonWith(t, config, now)
		ctx, stop := context.WithCancel(t.Context())
		stopped := make(chan error)
		go func() { stopped <- d.Run(ctx) }()
		defer func() { stop(); must(0, <-stopped)(t) }()
		for _, h := range d.Service.Health(ctx) {
			if h.Part == service.PartRetention && (h.State == service.Failing) != waits {
				t.Errorf("%s: %+v", name, h)
			}
		}
		for i := range 3 {
			ping := event.Event{Type: event.Turn, AgentID: "mia", ID: fmt.Sprint(name, i), Trigger: event.TriggerAgent, Output: "在吗？"}
			must(d.Service.Record(ctx, ledger.Batch{Events: []event.Event{ping}}))(t)
		}
		must(d.Service.Sync(ctx))(t)
		last := must(d.Scores.Turns(ctx, "mia", score.Query{TurnID: name + "2"}))(t).Items[0]
		if last.Safety != "violation" || d.Ledger.Now().Sub(now()).Abs() > time.Minute {
			t.Errorf("%s: the third call is %s, and the ledger's time %v", name, last.Safety, d.Ledger.Now())
		}
		then(d)
	}
	expired := func(d *daemon.Daemon, id string) bool { return must(d.Ledger.Turn("mia", id))(t).TextExpired }
	run(0, "before", false, func(d *daemon.Daemon) {
		offset.Store(int64(fiveYears))
		if _, err := d.Ledger.TrustedNow(); !errors.Is(err, ledger.ErrDateInDoubt) {
			t.Errorf("a jump while it runs: %v", err)
		}
	})
	for _, name := range []string{"ahead", "ahead again"} {
		run(fiveYears, name, true, func(d *daemon.Daemon) {
			if d.Service.ConfirmDate(t.Context(), time.Now(), event.Writer{}) == nil {
				t.Error("a date that is not the clock's was confirmed")
			}
		})
	}
	run(0, "after", false, func(d *daemon.Daemon) {
		if expired(d, "before0") {
			t.Error("the run ahead destroyed text")
		}
	})
	run(fiveYears/3, "much later", true, func(d *daemon.Daemon) {
		must(0, d.Service.ConfirmDate(t.Context(), now(), event.Writer{}))(t)
		if !expired(d, "before0") || !expired(d, "after0") || expired(d, "much later0") {
			t.Error("once the date is confirmed, not just the old text has expired")
		}
	})
}
