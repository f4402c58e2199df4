package otlp

import (
	"bytes"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/teachclaw/substrate/api/intake"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
)

const agentAttribute = "langfuse.trace.metadata.agent_id"

var collector = Sender{Writer: event.Writer{Role: event.RoleSource}}

type fixture struct {
	*Intake
	t       *testing.T
	elapsed atomic.Int64
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{t: t}
	dir := t.TempDir()
	l, err := ledger.Open(filepath.Join(dir, "data"), ledger.Options{Now: func() time.Time { return start.Add(time.Hour + time.Duration(f.elapsed.Load())) }})
	f.must(err)
	t.Cleanup(func() { f.must(l.Close()) })
	f.Intake = &Intake{Options: Options{Ledger: l, Dir: filepath.Join(dir, "hold"), Log: slog.New(slog.DiscardHandler)}}
	f.restart()
	return f
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) restart() {
	f.Record = f.Ledger.Append
	in, err := NewIntake(f.Options)
	f.must(err)
	f.Intake = in
}

func (f *fixture) send(spans ...testSpan) Receipt {
	f.t.Helper()
	receipt, err := f.Traces(f.t.Context(), collector, export(spans...))
	f.must(err)
	return receipt
}

func (f *fixture) heldFiles() []string {
	files, _ := filepath.Glob(filepath.Join(f.Dir, "*"))
	return files
}

// tutorTrace names its agent only on the root, and has a framework's own id further in.
func tutorTrace(n int, agent string) []testSpan {
	return []testSpan{
		{n, 2, map[string]any{"gen_ai.operation.name": "chat", "gen_ai.prompt": "my question", "gen_ai.usage.input_tokens": 10}},
		{n, 3, map[string]any{"gen_ai.operation.name": "execute_tool", "gen_ai.agent.id": "asst_1", "substrate.trigger": "agent"}},
		{n, 4, map[string]any{"gen_ai.operation.name": "chat", "gen_ai.output": "the answer", "gen_ai.usage.input_tokens": 20}},
		{n, 1, map[string]any{agentAttribute: agent, "constitution_hash": "c"}},
	}
}

func tutorTurn(n int, agent string) *event.Event {
	id := traceID(n).String()
	return &event.Event{
		Type: event.Turn, AgentID: agent, ID: id, TraceID: id, Time: start.Add(time.Millisecond), Mode: "chat", Trigger: "agent",
		Input: "my question", Output: "the answer", ConstitutionHash: "c", Usage: event.Usage{InputTokens: new(int64(30))},
	}
}

func TestAnySplitOrderResendAndRestartGivesOneTurn(t *testing.T) {
	f, n := newFixture(t), 0
	rapid.Check(t, func(rt *rapid.T) {
		n++
		spans := tutorTrace(n, "a")
		spans = append(spans, rapid.SliceOfN(rapid.SampledFrom(spans), 0, 2).Draw(rt, "again")...)
		for spans = rapid.Permutation(spans).Draw(rt, "order"); len(spans) > 0; {
			size := rapid.IntRange(1, len(spans)).Draw(rt, "size")
			if receipt := f.send(spans[:size]...); receipt.Rejected > 0 {
				rt.Fatal(receipt.Message())
			}
			if spans = spans[size:]; rapid.Bool().Draw(rt, "restart") {
				f.restart()
			}
		}
		turn, _ := f.Ledger.Turn("a", traceID(n).String())
		if diff := cmp.Diff(tutorTurn(n, "a"), turn.Event); diff != "" {
			rt.Fatal(diff)
		}
		if agents := f.Ledger.Agents(); len(agents) != 1 || f.heldFiles() != nil || f.Ledger.Size() != uint64(4*n) {
			rt.Fatalf("agents %v, files %v, %d records", agents, f.heldFiles(), f.Ledger.Size())
		}
	})
}

func TestSpansThatRaceTheirRoot(t *testing.T) {
	f := newFixture(t)
	var all sync.WaitGroup
	for n := range 20 {
		for _, span := range tutorTrace(n, "a") {
			all.Go(func() {
				if _, err := f.Traces(t.Context(), collector, export(span)); err != nil {
					t.Error(err)
				}
			})
		}
	}
	all.Wait()
	for n := range 20 {
		turn, _ := f.Ledger.Turn("a", traceID(n).String())
		if diff := cmp.Diff(tutorTurn(n, "a"), turn.Event); diff != "" {
			t.Error(diff)
		}
	}
}

func TestWhatWaitsIsSealedAndGoes(t *testing.T) {
	f := newFixture(t)
	f.send(tutorTrace(9, "gone")...)
	_, err := f.Ledger.Erase(t.Context(), "gone", event.Writer{})
	f.must(err)
	size := f.Ledger.Size()

	receipt := f.send(tutorTrace(1, "")[0], tutorTrace(2, "")[0])
	if receipt.Rejected != 0 || !strings.Contains(receipt.Message(), agentAttribute) || len(f.heldFiles()) != 2 {
		t.Fatalf("receipt %+v, files %v", receipt, f.heldFiles())
	}
	for _, name := range f.heldFiles() {
		content, _ := os.ReadFile(name)
		if content = append(content, name...); bytes.Contains(content, []byte("my question")) || bytes.Contains(content, []byte(traceID(1).String())) {
			t.Errorf("%s is readable", name)
		}
	}
	_, err = f.Traces(t.Context(), collector, export(tutorTrace(1, "gone")[3]))
	if refusal, _ := errors.AsType[*event.Error](err); refusal == nil || refusal.Code != event.CodeErased || len(f.heldFiles()) != 1 {
		t.Errorf("naming an erased agent: error %v, files %v", err, f.heldFiles())
	}
	for _, want := range []int{1, 0} {
		f.elapsed.Add(int64(holdFor / 2))
		f.must(f.Settle(t.Context()))
		if len(f.heldFiles()) != want || f.Ledger.Size() != size {
			t.Errorf("files %v, %d new records", f.heldFiles(), f.Ledger.Size()-size)
		}
	}
}

func TestABoundToken(t *testing.T) {
	f := newFixture(t)
	engine := Sender{event.Writer{Role: "engine"}, "a"}
	_, err := f.Traces(t.Context(), engine, export(tutorTrace(1, "b")...))
	if refusal, _ := errors.AsType[*event.Error](err); refusal == nil || refusal.Code != event.CodeForbidden || f.Ledger.Size() != 0 {
		t.Errorf("another's trace: error %v, %d records", err, f.Ledger.Size())
	}
	_, err = f.Traces(t.Context(), engine, export(tutorTrace(1, "")...))
	f.must(err)
	if agents := f.Ledger.Agents(); !slices.Equal(agents, []string{"a"}) {
		t.Errorf("agents %v", agents)
	}
}

func TestARequestLargerThanABatch(t *testing.T) {
	f := newFixture(t)
	spans := []testSpan{{0, 1, map[string]any{agentAttribute: "not an id"}}}
	for n := 1; n <= 1200; n++ {
		text := "short"
		if n%50 == 0 {
			text = strings.Repeat("x", 200<<10)
		}
		spans = append(spans, testSpan{n, 1, map[string]any{agentAttribute: "a", "output.value": text}})
		spans = append(spans, testSpan{1, n + 1, map[string]any{agentAttribute: "a", "langfuse.observation.type": "tool"}})
		spans = append(spans, testSpan{2, n + 1, map[string]any{"llm.token_count.prompt": 1}})
	}
	// One part stands for all of trace 1's tools, and trace 2 has room for 999 calls beside its root.
	if receipt := f.send(spans...); receipt.Rejected != 1+201 || f.Ledger.Size() != 1200+1+999 {
		t.Errorf("%d rejected (%s), %d records", receipt.Rejected, receipt.Message(), f.Ledger.Size())
	}
}

func TestAScoreWaitsForItsTurn(t *testing.T) {
	f := newFixture(t)
	for n, id := range []string{"by spans", "by event"} {
		f.must(f.Score(t.Context(), collector, &intake.Score{ID: id, TraceID: traceID(n).String(), Name: "safety", Value: jsontext.Value("-1")}))
	}
	if f.restart(); f.Ledger.Size() != 0 {
		t.Fatal("a score was stored with no agent")
	}
	f.send(tutorTrace(0, "a")...)
	_, err := f.Ledger.Append(t.Context(), ledger.Batch{Events: []event.Event{{Type: event.Turn, AgentID: "a", ID: "t1", TraceID: traceID(1).String()}}})
	f.must(errors.Join(err, f.Settle(t.Context())))
	for id, turn := range map[string]string{"by spans": traceID(0).String(), "by event": "t1"} {
		if r, err := f.Ledger.Find("a", event.Evidence, id); err != nil || r.Event.TurnID != turn || *r.Event.ScoreDelta != -1 {
			t.Errorf("%s: %+v, %v", id, r.Event, err)
		}
	}
	if f.heldFiles() != nil {
		t.Errorf("left %v", f.heldFiles())
	}
}
