package main

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/teachclaw/substrate/api"
	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/api/service"
	"github.com/teachclaw/substrate/bench/internal/load"
	"github.com/teachclaw/substrate/bench/internal/workload"
	"github.com/teachclaw/substrate/compose"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// stores opens a ledger and its scores, with agents that have so many events over five weeks.
func stores(t testing.TB, now func() time.Time, agents, events int) (*ledger.Ledger, *score.Keeper) {
	dir := t.TempDir()
	l, err := ledger.Open(dir, ledger.Options{Now: now})
	check(t, err)
	scores, err := score.Open(l, score.Options{Dir: dir})
	check(t, err)
	t.Cleanup(func() {
		check(t, scores.Close())
		check(t, l.Close())
	})
	store(t, l, []byte(workload.Identity(0)))
	const span, batch = 35 * 24 * time.Hour, 500
	source, step := workload.New(agents), span/time.Duration(events+batch)
	for sent := 0; sent < events; sent += batch {
		store(t, l, source.Batch(nil, workload.Mixed, batch, now().Add(time.Duration(sent)*step-span), step))
	}
	_, err = scores.Sync(context.Background())
	check(t, err)
	return l, scores
}

func store(t testing.TB, l *ledger.Ledger, body []byte) {
	events, err := event.ParseBatch(body)
	check(t, err)
	_, err = l.Append(context.Background(), ledger.Batch{Events: events})
	check(t, err)
}

var readPaths = []struct{ name, path string }{
	{"scoreboard", scoreboardPath},
	{"scoreboard-by-id", "/v1/agents/agent-0/scoreboard"},
	{"prompt-json", "/v1/agents/agent-0/prompt"},
	{"prompt-text", "/v1/agents/agent-0/prompt?format=text"},
	{"prompt-anthropic", "/v1/agents/agent-0/prompt?format=anthropic"},
	{"prompt-openai", "/v1/agents/agent-0/prompt?format=openai"},
}

// server serves in this process on a real socket, so that counts of allocations
// take in all of fasthttp. It returns what makes one request, warmed up.
func server(t testing.TB) (reader func(path string) func()) {
	start := time.Now()
	now := func() time.Time { return start } // A new minute would be a new prompt.
	l, scores := stores(t, now, 1, 1000)
	memory := t.TempDir()
	check(t, os.WriteFile(filepath.Join(memory, "profile.md"), []byte(workload.Notes(10<<10)), 0o600))
	composer, err := compose.New(compose.Options{MemoryPath: memory})
	check(t, err)
	secret, err := auth.OpenSecret(t.TempDir())
	check(t, err)
	tokens, err := auth.NewChecker(secret, auth.Platform{}, now)
	check(t, err)
	token, err := secret.Mint(auth.Grant{Role: auth.Engine, Agent: workload.Agent(0), Expires: start.Add(time.Hour)})
	check(t, err)
	operations, err := service.New(service.Options{Ledger: l, Scores: scores, Composer: composer, Tokens: tokens, Dir: t.TempDir()})
	check(t, err)
	s := api.New(api.Options{Service: operations, Tokens: tokens})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	served := make(chan error)
	go func() { served <- s.Serve(t.Context(), listener) }()
	conn, err := load.Dial(listener.Addr().String())
	check(t, err)
	t.Cleanup(func() {
		check(t, conn.Close())
		check(t, <-served)
		check(t, composer.Close())
	})
	return func(path string) func() {
		request := load.Request(nil, path, token, nil)
		check(t, conn.Do(request))
		return func() {
			if err := conn.Do(request); err != nil {
				t.Fatal(err)
			}
		}
	}
}

func TestReadsAllocateNothing(t *testing.T) {
	reader := server(t)
	for _, read := range readPaths {
		if allocations := testing.AllocsPerRun(2000, reader(read.path)); allocations != 0 {
			t.Errorf("%s: %v allocations a request", read.name, allocations)
		}
	}
	// The count can be other than zero.
	if testing.AllocsPerRun(10, reader("/v1/agents/agent-0/review")) == 0 {
		t.Error("the server's allocations are not being counted")
	}
}

// BenchmarkRead is a whole round trip on one connection, client included.
func BenchmarkRead(b *testing.B) {
	reader := server(b)
	for _, read := range readPaths {
		b.Run(read.name, func(b *testing.B) {
			b.ReportAllocs()
			for do := reader(read.path); b.Loop(); {
				do()
			}
		})
	}
}

var eventKinds = []struct {
	name string
	kind workload.Kind
}{{"answers", workload.Practice}, {"turns", workload.Turn}}

func BenchmarkParse500(b *testing.B) {
	for _, events := range eventKinds {
		b.Run(events.name, func(b *testing.B) {
			body := workload.New(busyAgents).Batch(nil, events.kind, 500, time.Now(), 0)
			b.SetBytes(int64(len(body)))
			b.ReportAllocs()
			for b.Loop() {
				_, err := event.ParseBatch(body)
				check(b, err)
			}
		})
	}
}

// BenchmarkAppend500 parses, seals and syncs a batch, with the summaries following.
func BenchmarkAppend500(b *testing.B) {
	for _, events := range eventKinds {
		b.Run(events.name, func(b *testing.B) {
			l, _ := stores(b, time.Now, busyAgents, 1000)
			source := workload.New(busyAgents)
			var body []byte
			b.ReportAllocs()
			for b.Loop() {
				body = source.Batch(body[:0], events.kind, 500, time.Now(), 0)
				store(b, l, body)
			}
		})
	}
}

// BenchmarkSync scores 100 agents with 1,000 events each.
func BenchmarkSync(b *testing.B) {
	_, scores := stores(b, time.Now, 100, 100_000)
	b.ReportAllocs()
	for b.Loop() {
		_, err := scores.Sync(context.Background())
		check(b, err)
	}
}
