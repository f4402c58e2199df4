package service

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/compose"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/backtest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

const secretWords = "my dog is called Biscuit"

// newService has one agent, whose note, turn and evidence all hold secretWords.
func newService(t *testing.T) *Service {
	t.Parallel()
	dir, notes := t.TempDir(), t.TempDir()
	now := func() time.Time { return time.Date(2026, 5, 11, 12, 0, 0, 0, time.UTC) }
	if err := os.WriteFile(filepath.Join(notes, "pets.md"), []byte("---\nscope: parent\n---\n"+secretWords), 0o600); err != nil {
		t.Fatal(err)
	}
	l := must(ledger.Open(dir, ledger.Options{Now: now, Dimensions: score.Dimensions()}))
	scores := must(score.Open(l, score.Options{Dir: dir}))
	composer := must(compose.New(compose.Options{MemoryPath: notes}))
	t.Cleanup(func() { _ = errors.Join(composer.Close(), scores.Close(), l.Close()) })
	tokens := must(auth.NewChecker(must(auth.OpenSecret(dir)), auth.Platform{}, now))
	s := must(New(Options{Ledger: l, Scores: scores, Composer: composer, Tokens: tokens, Dir: dir}))
	at := now().Add(-time.Hour)
	must(s.Record(t.Context(), ledger.Batch{Writer: event.Writer{Role: "admin"}, Events: []event.Event{
		{Type: event.Identity, AgentID: "a", Time: at, Name: "A"},
		{Type: event.Turn, AgentID: "a", ID: "t", Time: at, Output: secretWords},
		{Type: event.Evidence, AgentID: "a", TurnID: "t", Time: at, Dim: "safety", ScoreDelta: new(-1.0), Snippet: secretWords, Source: "judge"},
	}}))
	must(s.Sync(t.Context()))
	return s
}

// readsSince counts the readings that the ledger has recorded.
func readsSince(t *testing.T, s *Service, from uint64) (n int) {
	for _, err := range s.ledger.Records(t.Context(), from, s.Size(), ledger.Filter{Kinds: []string{ledger.KindRead}}) {
		n += must(1, err)
	}
	return n
}

func TestWordsLeaveOnlyWithTheirReadingRecorded(t *testing.T) {
	s, ctx, admin := newService(t), t.Context(), event.Writer{Role: "admin", Name: "someone"}
	var queue backtest.Queue
	must(s.DrawSample(ctx, backtest.MinSize, time.Time{}, "", admin))
	for _, read := range []struct {
		name  string
		words bool
		do    func() any
	}{
		{name: "turns", words: true, do: func() any { return must(s.Turns(ctx, "a", score.Query{}, admin)) }},
		{name: "no turns", do: func() any { return must(s.Turns(ctx, "a", score.Query{TurnID: "other"}, admin)) }},
		{name: "evidence", words: true, do: func() any { return must(s.Evidence(ctx, "a", score.Query{}, admin)) }},
		{name: "cases", words: true, do: func() any { return must(s.Cases(ctx, "a", []string{"t"}, time.Time{}, admin)) }},
		{name: "layers", words: true, do: func() any { return must(s.Layers(ctx, "a", admin)) }},
		{name: "prompt", words: true, do: func() any { return string(must(s.Prompt(ctx, "a", "", compose.Request{}, admin)).Body) }},
		{name: "review", words: true, do: func() any { return must(s.Review(ctx, "a", "2026-05-11", admin)) }},
		{name: "report", words: true, do: func() any { return must(s.Report(ctx, ReportRequest{Agent: "a", For: "parent", Weeks: 1}, admin)) }},
		{name: "queue", words: true, do: func() any {
			queue = must(s.Unlabelled(ctx, "", 0, 1, admin))
			return queue
		}},
		{name: "labels", do: func() any {
			return must(s.SubmitLabels(ctx, []backtest.Label{{Item: queue.Items[0].Item, Violation: new(false), By: "someone"}}, admin))
		}},
		{name: "back-test", words: true, do: func() any { return must(s.Backtest(ctx, "", admin)) }},
		{name: "back-test's figures", do: func() any { return must(s.BacktestFigures(ctx)) }},
		{name: "scoreboard", do: func() any { return string(must(s.Scoreboard("a", true)).Body) }},
	} {
		from := s.Size()
		words := bytes.Contains(must(json.Marshal(read.do())), []byte(secretWords))
		if reads := readsSince(t, s, from); words != read.words || words != (reads == 1) {
			t.Errorf("%s: words shown: %t, readings recorded: %d", read.name, words, reads)
		}
	}
}

func TestAPromptIsRecordedForEachNewReaderButTheEngine(t *testing.T) {
	s := newService(t)
	from := s.Size()
	for _, reader := range []event.Writer{{Role: "engine"}, {Role: "admin", Name: "one"}, {Role: "admin", Name: "one"}, {Role: "admin", Name: "two"}} {
		must(s.Prompt(t.Context(), "a", "", compose.Request{}, reader))
	}
	if reads := readsSince(t, s, from); reads != 2 {
		t.Errorf("%d readings were recorded, want 2", reads)
	}
}

func TestAReadingThatCannotBeRecordedGivesNothing(t *testing.T) {
	s := newService(t)
	answer, err := disclose(t.Context(), s, event.Writer{Role: "admin"}, func(words shown) (string, error) {
		words.add("nobody")
		return secretWords, nil
	})
	if answer != "" || err == nil {
		t.Errorf("got %q, %v", answer, err)
	}
}
