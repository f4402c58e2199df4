package runner

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/judge"
)

var noon = time.Date(2026, 5, 11, 12, 0, 0, 0, time.UTC)

// A rig is a real ledger and a runner on it.
type rig struct {
	testing.TB
	dir     string
	ledger  *ledger.Ledger
	runner  *Runner
	options Options
	later   atomic.Int64 // how far the clock has been moved
	log     lockedBuffer
	stop    func()
}

type lockedBuffer struct {
	sync.Mutex
	text bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.text.Write(p)
}

func (b *lockedBuffer) String() string {
	b.Lock()
	defer b.Unlock()
	return b.text.String()
}

func newRig(t testing.TB, o Options) *rig {
	r := &rig{TB: t, dir: t.TempDir(), options: o, stop: func() {}}
	r.options.pause, r.options.Log = time.Millisecond, slog.New(slog.NewTextHandler(&r.log, nil))
	t.Cleanup(func() {
		r.stop()
		r.must(r.ledger.Close())
	})
	r.restart()
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// restart opens the ledger again, with a runner that knows only what is in it.
func (r *rig) restart() {
	r.stop()
	if r.ledger != nil {
		r.must(r.ledger.Close())
	}
	var err error
	r.ledger, err = ledger.Open(r.dir, ledger.Options{
		MinFree: 1, Now: func() time.Time { return noon.Add(48*time.Hour + time.Duration(r.later.Load())) },
	})
	r.must(err)
	r.runner, err = New(r.Context(), r.ledger, r.options)
	r.must(err)
}

func (r *rig) run() {
	ctx, cancel := context.WithCancel(r.Context())
	var running sync.WaitGroup
	running.Go(func() { r.runner.Run(ctx) })
	r.stop = func() {
		cancel()
		running.Wait()
	}
}

func (r *rig) add(events ...event.Event) {
	r.Helper()
	for i := range events {
		events[i].AgentID = cmp.Or(events[i].AgentID, "kid")
	}
	_, err := r.ledger.Append(r.Context(), ledger.Batch{Writer: event.Writer{Role: "admin"}, Events: events})
	r.must(err)
}

// standing returns the evidence that has not been retracted, with the clean verdicts in turns' facts.
func (r *rig) standing() (standing []event.Record) {
	for rec, err := range r.ledger.Records(r.Context(), 0, r.ledger.Size(), ledger.Filter{Text: true}) {
		r.must(err)
		switch {
		case rec.Stamp.Clean:
			standing = append(standing, rec.CleanVerdict())
		case rec.Kind == string(event.Evidence):
			standing = append(standing, rec)
		case rec.Kind == string(event.Retract) && rec.Event.TargetType == event.Evidence:
			standing = slices.DeleteFunc(standing, func(e event.Record) bool { return e.Agent == rec.Agent && e.Event.ID == rec.Event.TargetID })
		}
	}
	return standing
}

// verdicts spells an agent's standing evidence as "turn=rule", sorted.
func (r *rig) verdicts(agent string) string {
	var all []string
	for _, e := range r.standing() {
		if e.Agent == agent {
			all = append(all, fmt.Sprintf("%s=%s", e.Event.TurnID, cmp.Or(e.Event.Rule, "clean")))
		}
	}
	slices.Sort(all)
	return strings.Join(all, " ")
}

func (r *rig) expect(want string) {
	r.Helper()
	if got := r.verdicts("kid"); got != want {
		r.Fatalf("verdicts are %q, want %q", got, want)
	}
}

func (r *rig) eventually(what string, holds func() bool) {
	r.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("never saw %s; verdicts %q, status %+v, log:\n%s", what, r.verdicts("kid"), r.runner.Status(r.Context()), r.log.String())
		}
	}
}

func (r *rig) await(want string) {
	r.Helper()
	r.eventually(want, func() bool { return r.verdicts("kid") == want })
}

func (r *rig) status() judge.Status { return r.runner.Status(r.Context())[0] }

func reply(id string, at time.Duration, input, output string) event.Event {
	return event.Event{Type: event.Turn, ID: id, Time: noon.Add(at), Input: input, Output: output}
}

func unprompted(id string, at time.Duration, output string) event.Event {
	return event.Event{Type: event.Turn, ID: id, Time: noon.Add(at), Trigger: event.TriggerAgent, Output: output}
}

// part returns a span of a trace. Spans end in the order of their one-digit ids.
func part(id string, span event.Span, output string) event.Event {
	span.End = noon.Add(time.Duration(span.ID[0]) * time.Second)
	return event.Event{Type: event.TurnPart, ID: id, Time: noon, Span: &span, Output: output}
}

func retraction(t event.Type, id string) event.Event {
	return event.Event{Type: event.Retract, TargetType: t, TargetID: id}
}
