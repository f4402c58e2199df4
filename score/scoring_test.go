package score

import (
	"os"
	"slices"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/audit"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/internal/dimension"
	"github.com/teachclaw/substrate/score/internal/timeline"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// upgrade follows the comment on scoring: under a version, it adds a dimension and an alert, and supersedes one of each.
// It returns a way back. A test that calls it must not be parallel.
func upgrade(t *testing.T, version int) (downgrade func()) {
	one := func(dimension.Moment, timeline.Span) timeline.Sum { return timeline.Sum{Units: timeline.Unit, N: 1} }
	always := func(*weeks, *Snapshot) (Alert, bool) { return Alert{Confirmed: true}, true }
	added := &dimension.Dimension{Name: "added", Since: version, Tally: one, Values: []dimension.Value{{Period: "7d"}}}
	accuracy, goodhart, other := *dimension.Accuracy, *goodhartRisk, *goodhartRisk
	accuracy.Since, accuracy.Tally = version, one
	goodhart.since, goodhart.decide = version, always
	other.kind, other.since, other.decide = "added", version, always

	released := scorings
	use := func(all []*scoring) { scorings, current = all, all[len(all)-1] }
	use(scoringsOf(append(slices.Clone(dimension.All), added, &accuracy), append(slices.Clone(alertDefinitions), &goodhart, &other)))
	downgrade = func() { use(released) }
	t.Cleanup(downgrade)
	return downgrade
}

func TestNewDefinitionsLeaveTheFormat1ExportVerifying(t *testing.T) {
	const sample = "../cmd/substrate/internal/e2e/testdata/format1/"
	var want struct {
		Key    string        `json:"key"`
		Scores Recomputation `json:"scores"`
	}
	expected, err := os.ReadFile(sample + "expected.json")
	must(t, err)
	must(t, json.Unmarshal(expected, &want))
	recompute := func() Recomputation {
		export, err := os.Open(sample + "export.jsonl")
		must(t, err)
		defer export.Close()
		var c Recomputer
		_, err = audit.Verify(export, audit.Options{Key: want.Key, Visit: c.Add})
		must(t, err)
		return c.Result()
	}

	upgrade(t, current.version+1)
	if got := recompute(); got.Agree == 0 || got.Agree != want.Scores.Agree || got.Differ+got.UnknownScoring != 0 {
		t.Errorf("under a new version: %+v", got)
	}
	upgrade(t, 1)
	if got := recompute(); got.Differ != want.Scores.Agree {
		t.Errorf("with version 1 itself changed: %+v", got)
	}
}

func TestALedgerThatSpansTwoVersions(t *testing.T) {
	dir, now := t.TempDir(), time.Date(2026, 5, 11, 10, 0, 0, 0, time.UTC)
	l, err := ledger.Open(dir, ledger.Options{Now: func() time.Time { return now }})
	must(t, err)
	defer l.Close()
	run := func(correct float64) *Board {
		k, err := Open(l, Options{Dir: dir})
		must(t, err)
		defer k.Close()
		_, err = l.Append(t.Context(), ledger.Batch{Events: []event.Event{{Type: event.Practice, AgentID: "a", Correct: &correct}}})
		must(t, err)
		_, err = k.Sync(t.Context())
		must(t, err)
		return k.Agents()[0].Board()
	}
	recompute := func() Recomputation {
		var c Recomputer
		for seq := range l.Size() {
			r, err := l.ReadFacts(seq)
			must(t, err)
			must(t, c.Add(event.Record{Seq: r.Seq, Recorded: r.Recorded, Kind: r.Kind, Pseudonym: r.Pseudonym, Facts: r.Facts}))
		}
		return c.Result()
	}

	run(0)
	downgrade := upgrade(t, current.version+1)
	if b := run(0.5); *b.Dims["added_7d"].Value != 1 || *b.Dims[accuracyKey].Value != 1 || len(b.Alerts) != 2 || Keys()[1].Name != accuracyKey {
		t.Errorf("the new definitions give %+v", b)
	}
	if got := recompute(); got.Agree != 2 || got.Differences != nil {
		t.Errorf("a build that knows both: %+v", got)
	}
	downgrade()
	if got := recompute(); got.Agree != 1 || got.UnknownScoring != 1 || got.Differences != nil {
		t.Errorf("a build that knows the first alone: %+v", got)
	}
}
