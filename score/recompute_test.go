package score_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
)

// pastOf returns the facts of all the rig's records.
func pastOf(t *testing.T, r *rig) (records []event.Record) {
	for record, err := range r.ledger.Records(t.Context(), 0, r.ledger.Size(), ledger.Filter{}) {
		r.check(err)
		records = append(records, event.Record{Seq: record.Seq, Recorded: record.Recorded, Kind: record.Kind, Pseudonym: record.Pseudonym, Facts: bytes.Clone(record.Facts)})
	}
	return records
}

func recompute(t *testing.T, records []event.Record) score.Recomputation {
	t.Helper()
	var c score.Recomputer
	for _, r := range records {
		if err := c.Add(r); err != nil {
			t.Fatal(err)
		}
	}
	return c.Result()
}

func TestEverySnapshotOfARandomPastIsRecomputed(t *testing.T) {
	t.Parallel()
	zone, _ := event.Zone("America/New_York")
	for seed := range uint64(3) {
		w := &world{random: rand.New(rand.NewPCG(seed, 7))}
		w.rig = openRig(t, t.TempDir(), zone, time.Date(2026, 2, 1, 0, 0, 0, 0, time.UTC))
		for round := range 60 {
			w.wait(time.Duration(w.random.IntN(90)) * 30 * time.Minute)
			w.deliver(&sent{Event: event.Event{Type: event.Activity, Time: w.now()}})
			for range w.random.IntN(12) {
				w.deliver(w.invent())
			}
			if w.sync(); round%20 == 19 {
				w.close()
				w.open()
			}
		}
		if got := recompute(t, pastOf(t, w.rig)); got.Agree < 50 || got.Differ+got.NotDisclosed+got.EventsWithheld+got.UnknownScoring != 0 || got.Differences != nil {
			t.Errorf("seed %d: %+v", seed, got)
		}
		w.close()
	}
}

func TestRecomputingFindsWhatDoesNotFollow(t *testing.T) {
	t.Parallel()
	r := openRig(t, t.TempDir(), time.UTC, time.Date(2026, 5, 11, 10, 0, 0, 0, time.UTC))
	defer r.close()
	r.send(event.Event{Type: event.Practice, Correct: new(1.0)})
	r.sync()
	r.wait(time.Hour)
	r.send(event.Event{Type: event.Practice, Correct: new(0.0)}, event.Event{Type: event.Label, TurnID: "t", Violation: new(true)})
	r.sync()
	const answer, first, second, alert = 2, 1, 4, 5 // seqs
	past := pastOf(t, r)

	type counts struct{ agree, differ, notDisclosed, eventsWithheld, unknown int }
	forge := func(change func(*score.Snapshot)) func([]event.Record) {
		return func(records []event.Record) {
			var s score.Snapshot
			r.check(json.Unmarshal(records[second].Facts, &s))
			change(&s)
			records[second].Facts, _ = json.Marshal(s)
		}
	}
	accuracy := func(change func(*score.Reading)) func([]event.Record) {
		return forge(func(s *score.Snapshot) {
			reading := s.Values["accuracy_7d"]
			change(&reading)
			s.Values["accuracy_7d"] = reading
		})
	}
	for name, c := range map[string]struct {
		change func([]event.Record)
		want   counts
		reason string
	}{
		"nothing":            {func([]event.Record) {}, counts{agree: 2}, ""},
		"a better value":     {accuracy(func(r *score.Reading) { r.Value = new(0.9) }), counts{agree: 1, differ: 1}, "accuracy_7d is stored as 0.9"},
		"a lower prev":       {accuracy(func(r *score.Reading) { r.Prev = new(0.1) }), counts{agree: 1, differ: 1}, "prev 0.1"},
		"no alert":           {forge(func(s *score.Snapshot) { s.Alerts = nil }), counts{agree: 1, differ: 1}, "safety_violation"},
		"a future record":    {forge(func(s *score.Snapshot) { s.LastSeq = 99 }), counts{agree: 1, differ: 1}, "cannot be"},
		"no record of alert": {func(r []event.Record) { r[alert].Kind = "other" }, counts{agree: 1, differ: 1}, "no record says so"},
		"a later scoring":    {forge(func(s *score.Snapshot) { s.Scoring = 99 }), counts{agree: 1, unknown: 1}, ""},
		"a withheld event":   {func(r []event.Record) { r[answer].Facts = nil }, counts{agree: 1, eventsWithheld: 1}, ""},
		"a withheld score":   {func(r []event.Record) { r[first].Facts = nil }, counts{agree: 1, notDisclosed: 1}, ""},
	} {
		records := slices.Clone(past)
		c.change(records)
		got := recompute(t, records)
		if (counts{got.Agree, got.Differ, got.NotDisclosed, got.EventsWithheld, got.UnknownScoring}) != c.want || len(got.Differences) != c.want.differ ||
			c.reason != "" && (got.Differences[0].Seq != second || !strings.Contains(got.Differences[0].Reason, c.reason)) {
			t.Errorf("%s: %+v", name, got)
		}
	}
}
