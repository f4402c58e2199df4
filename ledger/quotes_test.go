package ledger

import (
	"errors"
	"strconv"
	"strings"
	"testing"

	"github.com/teachclaw/substrate/ledger/event"
)

func TestTheWriterReadsNoTurnToCheckQuotes(t *testing.T) {
	l, err := Open(t.TempDir(), Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	turn := func(i int) event.Event {
		return event.Event{Type: event.Turn, AgentID: "a", ID: strconv.Itoa(i), Output: strings.Repeat("long ", 4000) + "end"}
	}
	const turns = 17
	batch := Batch{Events: []event.Event{turn(0)}} // The others are stored before.
	for i := 1; i < turns; i++ {
		if _, err := l.Append(t.Context(), Batch{Events: []event.Event{turn(i)}}); err != nil {
			t.Fatal(err)
		}
	}
	quote := func(id int, snippet string) event.Event {
		return event.Event{Type: event.Evidence, AgentID: "a", TurnID: strconv.Itoa(id), Dim: "safety", ScoreDelta: new(1.0), Snippet: snippet}
	}
	for i := range event.MaxBatchEvents - 1 {
		batch.Events = append(batch.Events, quote(i%turns, "long end"))
	}
	for _, batch.DryRun = range []bool{true, false} {
		r, err := l.prepare(batch)
		if err == nil {
			err = l.submit(t.Context(), r)
		}
		if err != nil || r.folded != 0 || r.result.Accepted != len(batch.Events) {
			t.Fatalf("dry run %v: %v, %+v", batch.DryRun, err, r)
		}
	}

	// A turn that arrives while a batch waits is the one that counts.
	late, err := l.prepare(Batch{Events: []event.Event{turn(turns), quote(turns, "long end")}})
	other := turn(turns)
	other.Output = "short"
	if _, stored := l.Append(t.Context(), Batch{Events: []event.Event{other}}); err != nil || stored != nil {
		t.Fatal(err, stored)
	}
	late.events = late.events[1:]
	if refusal, ok := errors.AsType[*event.Error](l.submit(t.Context(), late)); !ok || refusal.Code != event.CodeEvidenceNotInTurn {
		t.Errorf("a quote of text that was never stored gave %v", refusal)
	}
}
