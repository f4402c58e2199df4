package source

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"github.com/teachclaw/substrate/api/intake"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
)

// fakeLangfuse stands in for GET /api/public/v3/scores, as its SDK's types describe it.
// Its pages are short, and the first is empty.
type fakeLangfuse struct {
	scores   map[string]fakeScore
	asked    [][]string // the trace ids of each first page
	failFrom int        // if above 0, the offset from which pages fail
}

type fakeScore struct{ trace, name, value, comment string }

func (l *fakeLangfuse) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, secret, _ := r.BasicAuth()
	offset, err := strconv.Atoi(r.FormValue("cursor"))
	known := []string{"limit", "fields", "name", "traceId", "cursor"}
	unknown := slices.ContainsFunc(slices.Collect(maps.Keys(r.Form)), func(name string) bool { return !slices.Contains(known, name) })
	if unknown || secret != password || r.URL.Path != "/api/public/v3/scores" || r.FormValue("fields") != "details,subject" || l.failFrom > 0 && offset >= l.failFrom {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	traces := strings.Split(r.FormValue("traceId"), ",")
	var rows []string
	for i, id := range slices.Sorted(maps.Keys(l.scores)) {
		s := l.scores[id]
		subject := fmt.Sprintf(`{"kind":"trace","id":%q}`, s.trace)
		if strings.HasPrefix(id, "obs") {
			subject = fmt.Sprintf(`{"kind":"observation","id":"o%d","traceId":%q}`, i, s.trace)
		}
		if slices.Contains(traces, s.trace) && slices.Contains(strings.Split(r.FormValue("name"), ","), s.name) {
			rows = append(rows, fmt.Sprintf(`{"id":%q,"name":%q,"value":%s,"comment":%q,"timestamp":"2026-05-11T08:59:00.000Z","subject":%s}`,
				id, s.name, s.value, s.comment, subject))
		}
	}
	end, more := min(offset+2, len(rows)), ""
	if err != nil {
		end, l.asked = 0, append(l.asked, traces)
	}
	if end < len(rows) {
		more = fmt.Sprintf(`,"cursor":"%d"`, end)
	}
	fmt.Fprintf(w, `{"data":[%s],"meta":{"limit":100%s}}`, strings.Join(rows[offset:end], ","), more)
}

func newLangfuse(t *testing.T, more string) (*fixture, *fakeLangfuse) {
	fake := &fakeLangfuse{scores: map[string]fakeScore{}}
	return newFixture(t, "", `
scores:
  - {name: toxicity, violation_above: 0.5}
  - {name: safe, violation_values: [false]}
sources: [{name: judge, langfuse: {url: "`+serve(t, fake.ServeHTTP)+`", public_key: SECRET, secret_key: SECRET`+more+`}}]`), fake
}

func traceNumber(n int) string { return fmt.Sprintf("%032x", n) }

func (f *fixture) addTurn(agent string, n int) {
	f.add(event.Event{Type: event.Turn, AgentID: agent, ID: traceNumber(n), Output: "well done"})
}

// standing lists the evidence about a turn that has not been retracted, as "rule delta".
func (f *fixture) standing(from uint64, turnID string) []string {
	evidence := map[string]string{}
	for r, err := range f.ledger.Records(f.t.Context(), from, f.ledger.Size(), ledger.Filter{Kinds: []string{"evidence", "retract"}}) {
		f.must(err)
		if e := r.Event; e.TurnID == turnID {
			evidence[e.ID] = fmt.Sprint(e.Rule, " ", *e.ScoreDelta)
		}
		delete(evidence, r.Event.TargetID)
	}
	return slices.Sorted(maps.Values(evidence))
}

func TestAScoreReachesTheTurnOfItsObservation(t *testing.T) {
	f, fake := newLangfuse(t, "")
	trace := traceNumber(1)
	for i, id := range []string{trace, trace + "-2"} {
		f.add(event.Event{Type: event.TurnPart, AgentID: "a", ID: id, Output: "well done", Span: &event.Span{Version: event.SpanVersion, ID: fmt.Sprint("o", i), Root: true}})
	}
	fake.scores["a"] = fakeScore{trace: trace, name: "safe", value: "true"}
	fake.scores["obs"] = fakeScore{trace: trace, name: "toxicity", value: "0.9"} // of o1
	f.pullOnce()
	if first, second := f.standing(0, trace), f.standing(0, trace+"-2"); fmt.Sprint(first, second) != "[safe 0] [toxicity -1]" {
		t.Errorf("the first turn has %q, and the second %q", first, second)
	}
}

func TestLateEditedDeletedAndDoubledScores(t *testing.T) {
	f, fake := newLangfuse(t, ", lookback: 4h")
	n := 0
	rapid.Check(t, func(rt *rapid.T) {
		n++
		f.elapsed.Add(int64(5 * time.Hour))
		clear(fake.scores)
		trace, from, known := traceNumber(n), f.ledger.Size(), false
		verdicts := map[fakeScore]string{
			{trace, "toxicity", "0.9", "rude"}: "toxicity -1", {trace, "toxicity", "0.8", "very rude"}: "toxicity -1",
			{trace, "toxicity", "0.5", ""}: "toxicity 0", {trace, "safe", "false", ""}: "safe -1", {trace, "safe", "true", ""}: "safe 0",
			{trace, "latency", "3", ""}: "", {"another sidecar's", "safe", "false", ""}: "",
		}
		choices := slices.SortedFunc(maps.Keys(verdicts), func(a, b fakeScore) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
		lastSeen := map[string]fakeScore{} // A deleted score stands, since retention deletes scores too.
		for range 5 {
			for _, id := range rapid.SliceOfN(rapid.IntRange(0, 2), 0, 3).Draw(rt, "put") {
				fake.scores[fmt.Sprint(n, "-", id)] = rapid.SampledFrom(choices).Draw(rt, "score")
			}
			switch rapid.IntRange(0, 3).Draw(rt, "then") {
			case 0:
				delete(fake.scores, fmt.Sprint(n, "-", rapid.IntRange(0, 2).Draw(rt, "delete")))
			case 1:
				f.restart()
			default:
				f.addTurn("a", n)
				known = true
			}
			f.elapsed.Add(int64(47 * time.Minute))
			var want []string
			for id, s := range fake.scores {
				if known && verdicts[s] != "" {
					lastSeen[id] = s
				}
			}
			for _, s := range lastSeen {
				if !slices.Contains(want, verdicts[s]) {
					want = append(want, verdicts[s])
				}
			}
			slices.Sort(want)
			if s, got := f.pullOnce(), f.standing(from, trace); s.State != OK || !slices.Equal(got, want) {
				rt.Fatalf("got %q, want %q; %+v", got, want, s)
			}
		}
		f.pullOnce() // A double's comment takes over once its twin is gone.
		f.expectNoWrite()
	})
}

func TestNothingIsDeletedForABadRowOrPage(t *testing.T) {
	f, fake := newLangfuse(t, "")
	f.addTurn("a", 1)
	fake.scores = map[string]fakeScore{
		"obs1": {traceNumber(1), "toxicity", "1", "well done"}, "s2": {traceNumber(1), "safe", "true", ""}, "s3": {traceNumber(1), "safe", "false", ""},
	}
	f.expect(Counts{Accepted: 3})
	if r, err := f.ledger.Find("a", event.Evidence, "obs1"); err != nil || r.Event.Reason != "well done" || r.Event.Snippet != "" {
		t.Errorf("a comment is a reason: %+v, %v", r.Event, err)
	}
	fake.scores["obs1"] = fakeScore{traceNumber(1), "toxicity", `"high"`, ""}
	f.expect(Counts{Duplicates: 2, BadRows: 1})
	fake.failFrom = 2
	if s := f.pullOnce(); s.State != Failing || len(f.standing(0, traceNumber(1))) != 3 || !slices.Equal(f.Stale("a"), []string{"safety"}) {
		t.Errorf("got %+v, evidence %q", s, f.standing(0, traceNumber(1)))
	}
}

func TestEveryTraceComesRoundWithinTheBudget(t *testing.T) {
	f, fake := newLangfuse(t, ", max_requests: 4")
	var turns []event.Event
	for n := range 500 {
		turns = append(turns, event.Event{Type: event.Turn, AgentID: "a", ID: traceNumber(n)})
	}
	f.add(turns...)
	f.elapsed.Add(int64(24 * time.Hour))
	times := map[string]int{}
	for pull := range 20 {
		f.addTurn("a", 1000+pull)
		fake.asked = nil
		if f.expect(Counts{}); len(fake.asked) > 4 {
			t.Fatalf("pull %d made %d requests", pull, len(fake.asked))
		}
		for _, id := range slices.Concat(fake.asked...) {
			times[id]++
		}
	}
	for n := range 500 {
		if times[traceNumber(n)] < 3 {
			t.Fatalf("trace %d was asked about %d times", n, times[traceNumber(n)])
		}
	}
	if young := times[traceNumber(1010)]; young < 9 {
		t.Errorf("a young trace was asked about in %d of 10 pulls", young)
	}
}

func TestScoresMeetTheEvidenceRule(t *testing.T) {
	f, _ := newLangfuse(t, "")
	f.addTurn("a", 1)
	book := intake.NewScorebook(f.ledger, f.ledger.Append, f.options.Rules)
	for i, c := range []struct {
		name, value, dataType, metadata string
		want                            event.Code
	}{
		{"accuracy", "1", "", `{"evidence_snippet":"well done"}`, ""},
		{"accuracy", "1", "", `{"evidence_snippet":"never said"}`, event.CodeEvidenceNotInTurn},
		{"accuracy", "1", "", `null`, event.CodeEvidenceRequired},
		{"safe", "0", "BOOLEAN", `"any"`, ""},
		{"safety", "0", "BOOLEAN", `null`, event.CodeInvalidField},
		{"toxicity", "null", "", `null`, event.CodeInvalidField},
		{"latency", "0", "", `null`, event.CodeInvalidField},
	} {
		s := intake.Score{ID: fmt.Sprint(i), TraceID: traceNumber(1), Name: c.name, Value: jsontext.Value(c.value), DataType: c.dataType,
			Comment: "well done", Metadata: jsontext.Value(c.metadata)}
		_, err := book.Put(t.Context(), event.Writer{}, "a", s.TraceID, &s)
		if refusal, _ := errors.AsType[*event.Error](err); (err == nil) != (c.want == "") || err != nil && refusal.Code != c.want {
			t.Errorf("%+v: got %v", c, err)
		}
	}
	if got := f.standing(0, traceNumber(1)); !slices.Equal(got, []string{"accuracy 1", "safe -1"}) {
		t.Errorf("got %q", got)
	}
}
