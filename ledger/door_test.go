package ledger_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
)

// A desk is a ledger with a fixed clock, written to in JSON.
type desk struct {
	*ledger.Ledger
	t   *testing.T
	dir string
}

var deskTime = time.Date(2026, 5, 11, 10, 0, 0, 0, time.UTC)

func newDesk(t *testing.T) *desk {
	t.Parallel()
	d := &desk{t: t, dir: t.TempDir()}
	d.reopen()
	t.Cleanup(func() { d.Close() })
	return d
}

func (d *desk) reopen() {
	if d.Ledger != nil {
		d.check(d.Close())
	}
	var err error
	d.Ledger, err = ledger.Open(d.dir, ledger.Options{Now: func() time.Time { return deskTime }, Dimensions: []string{"safety"}})
	d.check(err)
}

func (d *desk) check(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

// as appends events of agent "a", each given as its type and its other fields, and checks
// the outcome: "ACCEPTED+DUPLICATES", or "CODE@INDEX" with nothing stored.
func (d *desk) as(writer event.Writer, want string, lines ...string) {
	d.t.Helper()
	var events []event.Event
	for _, line := range lines {
		kind, fields, _ := strings.Cut(line, " ")
		e := event.Event{Type: event.Type(kind), AgentID: "a"}
		d.check(json.Unmarshal([]byte("{"+fields+"}"), &e))
		events = append(events, e)
	}
	size := d.Size()
	result, err := d.Append(d.t.Context(), ledger.Batch{Writer: writer, Events: events})
	got := fmt.Sprintf("%d+%d", result.Accepted, result.Duplicates)
	if refusal, ok := errors.AsType[*event.Error](err); ok {
		got, err = fmt.Sprintf("%s@%d", refusal.Code, refusal.Index), nil
	}
	if d.check(err); got != want || result.Accepted == 0 && d.Size() != size {
		d.t.Fatalf("%.200v: got %s and %d records, want %s", lines, got, d.Size()-size, want)
	}
}

func (d *desk) send(want string, lines ...string) {
	d.t.Helper()
	d.as(event.Writer{Role: "admin"}, want, lines...)
}

func (d *desk) last() event.Record {
	d.t.Helper()
	r, err := d.Read(d.Size() - 1)
	d.check(err)
	return r
}

func TestIDsTellDuplicatesFromConflicts(t *testing.T) {
	d := newDesk(t)
	const turn = `turn "id":"1","output":"hi","time":"2026-05-11T09:00:00Z"`
	d.send("1+1", turn, turn)
	d.reopen()
	d.send("0+3", turn, `turn "id":"1","output":"hi","mode":"chat"`, `turn "id":"1","output":"hi","time":"2026-05-11T17:00:00+08:00"`)
	d.send("conflict@0", `turn "id":"1","output":"ho"`)
	d.send("conflict@0", `turn "id":"1","output":"hi","time":"2026-05-11T09:00:01Z"`)
	d.send("2+0", `activity "id":"1"`, `turn "id":"1","agent_id":"b"`)
	d.send("2+0", `activity`, `activity`)
}

func TestARefusedBatchLeavesNothing(t *testing.T) {
	d := newDesk(t)
	d.send("conflict@2", `activity "id":"1"`, `activity "agent_id":"b"`, `activity "id":"1","state":"offline"`)
	d.send("invalid_field@1", `activity`, `evidence "turn_id":"t","dim":"charm","score_delta":0`)
	result, err := d.Append(t.Context(), ledger.Batch{DryRun: true, Events: []event.Event{{Type: event.Activity, AgentID: "a", ID: "1"}}})
	if d.check(err); result.Accepted != 1 || d.Size() != 0 || len(d.Agents()) != 0 {
		t.Fatalf("dry run: %+v, with %d records and agents %v", result, d.Size(), d.Agents())
	}
	d.send("1+0", `activity "id":"1","state":"offline"`)
}

func TestASourceRetractsOnlyItsOwn(t *testing.T) {
	d := newDesk(t)
	one, other := event.Writer{Role: "source", Name: "one"}, event.Writer{Role: "source", Name: "other"}
	retract := func(id string) string { return `retract "target_type":"turn","target_id":"` + id + `"` }
	stands := func(id string) bool { _, err := d.Turn("a", id); return err == nil }

	d.as(one, "1+0", `turn "id":"1"`)
	d.as(other, "forbidden@0", retract("1"))
	d.as(other, "1+0", retract("2")) // before its target, which turns out not to be its own
	d.as(one, "1+0", `turn "id":"2"`)
	if !stands("1") || !stands("2") {
		t.Fatal("another source retracted a turn")
	}
	d.as(one, "1+0", retract("1"))
	d.send("1+0", retract("2"))
	if stands("1") || stands("2") {
		t.Fatal("a retracted turn stands")
	}
}

func TestTheNewestIdentityStands(t *testing.T) {
	d := newDesk(t)
	identity := func(name string, hour int) string {
		return fmt.Sprintf(`identity "id":%q,"name":%[1]q,"time":"2026-05-11T0%d:00:00Z"`, name, hour)
	}
	standing := func(at time.Time) string {
		r, _ := d.Identity("a", at)
		if r.Event == nil {
			return ""
		}
		return r.Event.ID
	}
	d.send("3+0", identity("second", 5), identity("third", 5), identity("late", 2))
	d.send("1+0", `retract "target_type":"identity","target_id":"third","time":"2026-05-11T08:00:00Z"`)
	for hoursAgo, want := range map[time.Duration]string{0: "second", 3: "third", 6: "late", 9: ""} {
		if got := standing(deskTime.Add(-hoursAgo * time.Hour)); got != want {
			t.Errorf("%d hours ago %q stood, want %q", hoursAgo, got, want)
		}
	}
}

func TestTheStampIsStoredAsMarshalled(t *testing.T) {
	d := newDesk(t)
	d.send("1+0", `turn "id":"t","output":"well done","time":"2026-05-01T00:00:00Z"`)
	d.send("1+0", `retract "target_type":"evidence","target_id":"e","time":"2026-05-02T00:00:00Z"`)
	writer := event.Writer{Role: "source", Name: `a "name"`, Route: "events"}
	d.as(writer, "1+0", `evidence "id":"e","turn_id":"t","dim":"safety","score_delta":1,"evidence_snippet":"well"`)
	r := d.last()
	day := event.Day(time.Date(2026, 5, 1, 0, 0, 0, 0, time.UTC))
	want := event.Stamp{Writer: writer, Digest: r.Stamp.Digest, Undated: true, Quote: event.QuoteVerified, Links: []int32{day + 1, day}}
	if diff := cmp.Diff(want, r.Stamp); diff != "" || len(r.Stamp.Digest) != 16 || !r.Event.Time.Equal(deskTime) {
		t.Errorf("%s\n%s", r.Facts, diff)
	}
}

func TestTheLargestRequestsFit(t *testing.T) {
	d := newDesk(t)
	// The most and the largest events, and the size that costs a commit most: just under Badger's value threshold.
	for round, size := range []int{event.MaxEventBytes - 200, event.MaxBatchBytes/event.MaxBatchEvents - 200, 350, 500, 650} {
		var body strings.Builder
		count := min(event.MaxBatchEvents, event.MaxBatchBytes/(size+200))
		for i := range count {
			fmt.Fprintf(&body, `{"type":"turn","agent_id":"agent-%d","id":"%d-%d","trace_id":"%[2]d-%[3]d","output":%q}`, i%20, round, i, strings.Repeat("x", size))
		}
		events, err := event.ParseBatch([]byte(body.String()))
		d.check(err)
		var writers sync.WaitGroup
		for w := range 3 { // Together they must not be grouped into a commit that is too big.
			writers.Go(func() {
				own := append([]event.Event(nil), events...)
				for i := range own {
					own[i].ID += fmt.Sprint("-", w)
				}
				if result, err := d.Append(t.Context(), ledger.Batch{Events: own}); err != nil || result.Accepted != count {
					t.Errorf("%d events of %d bytes: %+v, %v", count, size, result, err)
				}
			})
		}
		writers.Wait()
		if d.reopen(); len(d.last().Event.Output) != size {
			t.Fatalf("an output of %d bytes came back with %d", size, len(d.last().Event.Output))
		}
	}
}

func TestConcurrentWritersStoreEachIDOnce(t *testing.T) {
	d := newDesk(t)
	const ids = 100
	var writers sync.WaitGroup
	accepted := make([]int, 16)
	for w := range accepted {
		writers.Go(func() {
			for i := range ids {
				result, err := d.Append(t.Context(), ledger.Batch{Events: []event.Event{{Type: event.Activity, AgentID: fmt.Sprint("a", i%5), ID: fmt.Sprint(i)}}})
				if err != nil {
					t.Error(err)
				}
				accepted[w] += result.Accepted
			}
		})
	}
	writers.Wait()
	total := 0
	for _, n := range accepted {
		total += n
	}
	next := 0
	for _, err := range d.Records(t.Context(), 0, d.Size(), ledger.Filter{}) {
		d.check(err)
		next++
	}
	if total != ids || next != ids || len(d.Agents()) != 5 {
		t.Errorf("accepted %d, scanned %d, agents %v", total, next, d.Agents())
	}
}
