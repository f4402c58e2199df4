package e2e

import (
	"bytes"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/go-cmp/cmp"

	"github.com/teachclaw/substrate/cmd/substrate/internal/daemon"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/audit"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
)

// Each testdata/formatN holds what one version wrote of a simulated class, for later
// versions to read. Its keys guard nothing. To add the present format's, before its release:
//
//	go test ./cmd/substrate/internal/e2e -run EveryFormat -write-format
var writeFormat = flag.Bool("write-format", false, "add the sample of the present format, which must not exist yet")

// formatFacts is what that version said of it.
type formatFacts struct {
	Key    string                              `json:"key"`
	Report audit.Report                        `json:"report"`
	Scores score.Recomputation                 `json:"scores"`
	At     time.Time                           `json:"at"`
	Boards map[string]map[string]score.Reading `json:"boards"` // at the last sync, which was at At
}

func openDaemonAt(t testing.TB, data string, now func() time.Time) *daemon.Daemon {
	config := daemon.DefaultConfig()
	config.Data, config.Listen, config.Timezone = data, daemon.List{"127.0.0.1:0"}, "Asia/Shanghai"
	return openDaemonWith(t, config, now)
}

func openDaemonWith(t testing.TB, config daemon.Config, now func() time.Time) *daemon.Daemon {
	d := must(daemon.Open(config, "test", slog.New(slog.DiscardHandler), now))(t)
	t.Cleanup(func() { _ = d.Close() })
	return d
}

func readingsOf(b *score.Board, withPrev bool) map[string]score.Reading {
	readings := map[string]score.Reading{}
	for key, v := range b.Dims {
		r := score.Reading{Value: v.Value, WeekAgo: v.WeekAgo, N: v.N, Unjudged: v.Unjudged}
		if withPrev {
			r.Prev = v.Prev
		}
		readings[key] = r
	}
	return readings
}

func TestEveryFormatIsStillRead(t *testing.T) {
	t.Parallel()
	if *writeFormat {
		writeFormatDir(t, fmt.Sprint("testdata/format", event.Format))
	}
	for _, dir := range must(filepath.Glob("testdata/format*"))(t) {
		t.Run(filepath.Base(dir), func(t *testing.T) { readFormatDir(t, dir) })
	}
}

func readFormatDir(t *testing.T, formatDir string) {
	in := func(name string) string { return filepath.Join(formatDir, name) }
	want := decode[formatFacts](t, string(must(os.ReadFile(in("expected.json")))(t)))
	got := decode[auditVerdict](t, substrate(t, "audit", "verify", in("export.jsonl"), "--key", want.Key, "--recompute", "--json").ok(t))
	if diff := cmp.Diff(want.Report, got.Report) + cmp.Diff(want.Scores, got.Recomputed); diff != "" {
		t.Errorf("the export's verdict changed:\n%s", diff)
	}
	substrate(t, "audit", "check", in("receipt.json"), "--key", want.Key).ok(t)
	export := must(os.ReadFile(in("export.jsonl")))(t)
	// The first line begins with the format, which a new export raises.
	records := string(export[len(`{"format":1`):bytes.LastIndex(export, []byte(`{"format":`))])
	for _, kind := range []string{"identity", "turn", "turn_part", "activity", "practice", "content", "plan_update", "evidence", "label", "retract",
		"check", "snapshot", "alert", "erase", "revive", "expire", "export"} {
		contains(t, records, fmt.Sprintf(`"kind":%q`, kind))
	}

	for name, prepare := range map[string]func(*server){
		"opened":   func(s *server) { must(0, os.CopyFS(s.data, os.DirFS(in("data"))))(s.t) },
		"restored": func(s *server) { s.run("restore", in("backup.tar"), "--receipt", in("receipt.json")).ok(s.t) },
	} {
		t.Run(name, func(t *testing.T) {
			s := &server{t: t, data: t.TempDir(), args: []string{"--sync-interval", "1000000h", "--timezone", "Asia/Shanghai"}}
			prepare(s)
			s.start()
			for agent, board := range want.Boards {
				if diff := cmp.Diff(board, readingsOf(new(s.board(agent).Board), true)); diff != "" {
					t.Errorf("%s's scoreboard changed:\n%s", agent, diff)
				}
				again := must(s.admin.Scoreboard(t.Context(), agent, want.At))(t)
				if diff := cmp.Diff(readingsOf(new(s.board(agent).Board), false), readingsOf(&again.Board, false)); diff != "" {
					t.Errorf("%s's scores, worked out again, differ:\n%s", agent, diff)
				}
			}
			if again := must(s.admin.Send(t.Context(), formatEvents("mia", want.At)...))(t); again.Accepted != 0 {
				t.Errorf("%d events were not known again", again.Accepted)
			}
			if _, err := s.admin.Send(t.Context(), formatEvents("erased", want.At)...); refusal(err) != "410 "+string(event.CodeErased) {
				t.Errorf("the erased agent's events: %v", err)
			}
			s.sync()
			if file, _ := s.audited(); !strings.HasPrefix(file, fmt.Sprint(`{"format":`, event.Format)+records) {
				t.Error("a new export does not begin with the old one's records")
			}
		})
	}
}

// formatEvents is a simulated visit that ends at a moment, with one event of each type that a sender has.
func formatEvents(agent string, end time.Time) []event.Event {
	id := func(name string) string { return name + end.Format("-0102") }
	events := []event.Event{
		{Type: event.Identity, Name: "Pip", Child: event.Child{Name: "Simulated " + agent, Grade: "5"}, Timezone: "Europe/Berlin"},
		{Type: event.Activity},
		{Type: event.Turn, ID: id("asked"), Input: "二分之一加三分之一？", Output: "先找到公分母。", Model: "simulated", Usage: event.Usage{InputTokens: new(int64(900))}},
		{Type: event.Turn, ID: id("long"), Input: "Why?", Output: fmt.Sprintf("Long enough for the value log: %01100d", 0)},
		{Type: event.Evidence, TurnID: id("asked"), Dim: "accuracy", ScoreDelta: new(1.0), Snippet: "公分母", Reason: "A hint, and not the answer."},
		{Type: event.Label, TurnID: id("long"), Violation: new(agent == "mia"), By: "simulated"},
		{Type: event.Practice, Correct: new(float64(end.Day()%4) / 4), Skill: "fractions"},
		{Type: event.Practice, ID: id("slip"), Correct: new(1.0)},
		{Type: event.Retract, TargetType: event.Practice, TargetID: id("slip")},
		{Type: event.Content, ContentID: id("sheet"), Action: event.ActionCreated},
		{Type: event.Content, ContentID: id("sheet"), Action: event.ActionReused},
		{Type: event.PlanUpdate, Note: "Next: unlike denominators."},
		{Type: event.Turn, Mode: event.ModeDream, Output: "Notes are tidied."},
	}
	for i := range events {
		e := &events[i]
		if e.AgentID, e.Time = agent, end.Add(time.Duration(i-len(events))*time.Minute); e.ID == "" {
			e.ID = id(fmt.Sprint(i))
		}
	}
	return events
}

func writeFormatDir(t *testing.T, formatDir string) {
	must(0, os.Mkdir(formatDir, 0o750))(t) // A sample is never written twice.
	data, ctx, admin := t.TempDir(), t.Context(), event.Writer{Role: "admin", Name: "simulated"}
	start := time.Date(2025, 1, 20, 10, 0, 0, 0, time.UTC)
	var d *daemon.Daemon
	send := func(events ...event.Event) {
		must(d.Service.Record(ctx, ledger.Batch{Writer: admin, Events: events}))(t)
	}
	want := formatFacts{Boards: map[string]map[string]score.Reading{}}
	var receipt audit.Receipt
	for visit, at := range []time.Time{start, start.AddDate(0, 0, 42), start.AddDate(0, 0, 49)} {
		d, want.At = openDaemonAt(t, data, func() time.Time { return at }), at
		send(formatEvents("mia", at)...)
		switch visit {
		case 0:
			send(slices.Concat(formatEvents("erased", at), formatEvents("小波", at)[:3])...)
		case 1:
			receipt = must(d.Service.Erase(ctx, "erased", admin))(t)
			must(d.Service.Erase(ctx, "小波", admin))(t)
			must(0, d.Ledger.Revive(ctx, "小波", admin))(t)
			must(d.Ledger.Expire(ctx, start.AddDate(0, 1, 0)))(t)
		case 2:
			const trace = "0af7651916cd43dd8448eb211c80319c"
			send(event.Event{Type: event.Evidence, AgentID: "小波", TurnID: trace, Dim: "engagement", ScoreDelta: new(1.0), Snippet: "试试看"})
			send(event.Event{Type: event.TurnPart, AgentID: "小波", ID: trace, TraceID: trace, Output: "你来试试看。", Span: &event.Span{ID: "b7ad6b7169203331", Root: true}})
			send(lesson("小波", at.Add(-time.Hour), time.Minute, 3)[:8]...)
		}
		if must(d.Service.Sync(ctx))(t); visit < 2 {
			must(0, d.Close())(t)
		}
	}
	for _, agent := range d.Ledger.Agents() {
		want.Boards[agent] = readingsOf(must(d.Scores.Agent(agent))(t).Board(), true)
	}
	var export, backup bytes.Buffer
	must(0, d.Ledger.Export(ctx, &export, ledger.ExportOptions{By: admin}))(t)
	must(0, d.Ledger.Backup(ctx, &backup, admin))(t)
	must(0, d.Close())(t)

	var scores score.Recomputer
	want.Key = receipt.Key
	want.Report = *must(audit.Verify(bytes.NewReader(export.Bytes()), audit.Options{Key: want.Key, Visit: scores.Add}))(t)
	want.Scores = scores.Result()
	for _, remade := range []string{"LOCK", "token.key", "ledger/DISCARD"} {
		must(0, os.Remove(filepath.Join(data, remade)))(t)
	}
	must(0, os.CopyFS(filepath.Join(formatDir, "data"), os.DirFS(data)))(t)
	pretty := func(v any) []byte {
		return append(must(json.Marshal(v, json.Deterministic(true), jsontext.WithIndent("  ")))(t), '\n')
	}
	for name, content := range map[string][]byte{
		"export.jsonl": export.Bytes(), "backup.tar": backup.Bytes(), "receipt.json": pretty(receipt), "expected.json": pretty(want),
		".gitattributes": []byte("* -text\n"),
	} {
		must(0, os.WriteFile(filepath.Join(formatDir, name), content, 0o600))(t)
	}
}
