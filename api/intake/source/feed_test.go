package source

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/teachclaw/substrate/ledger/event"
)

func serve(t *testing.T, handle http.HandlerFunc) string {
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	return server.URL
}

func answer(id int) string {
	return fmt.Sprintf(`{"id":%d,"agent_id":"a","time":"2026-05-11T08:00:00Z","correct":true}`, id)
}

func TestFeedMapsRowsAndKeepsItsCursor(t *testing.T) {
	var queries []string
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if queries = append(queries, r.URL.RawQuery); r.Header.Get("Authorization") != "Bearer "+password {
			w.WriteHeader(http.StatusUnauthorized)
		} else if r.FormValue("after") == "" {
			fmt.Fprint(w, `{"data":{"items":[
				{"id":12345678901234567890,"pupil":{"id":"小明"},"at":"2026-05-11 16:30:00","result":"对"},
				{"id":2,"pupil":{"id":"other"},"at":"2026-05-11 16:00:00","result":"对"},
				{"id":3,"pupil":{"id":"小明"},"at":"2099-01-01 00:00:00","result":"对"},
				{"id":4,"pupil":{"id":null},"at":"2026-05-11 16:00:00","result":"对"}]},"next":"a&b"}`)
		} else {
			fmt.Fprint(w, `{"data":{"items":[7, {"id":5,"pupil":{"id":"小明"},"at":"2026-05-11 16:00:00","result":"?"},
				{"id":6,"pupil":{"id":"小明"},"at":"2026-05-11 16:00:00","result":0.5}]},"next":null}`)
		}
	})
	f := newFixture(t, "小明", `
sources:
  - name: class
    feed:
      url: `+address+`/answers?pupil={agent}&since={cursor}&after={page}
      token: SECRET
      rows: data.items
      next: next
      cursor: at
      type: practice
      id_prefix: "class-"
      timezone: Asia/Shanghai
      fields: {agent_id: pupil.id, time: at, correct: result}
      values: {correct: {对: true}}
      constants: {skill: fractions}`)
	if tried := f.Try(t.Context())[0]; tried.Counts != (Counts{Accepted: 1, Skipped: 1, BadRows: 2}) || f.ledger.Size() != 0 {
		t.Errorf("a trial: %+v", tried)
	}
	queries = nil
	status := f.expect(Counts{Accepted: 2, Skipped: 1, BadRows: 4})
	if p := status.Problems[3]; p.Row != "5" || !strings.Contains(p.Message, "correct must be") {
		t.Errorf("problems: %+v", status.Problems)
	}
	r, err := f.ledger.Find("小明", event.Practice, "class-12345678901234567890")
	if err != nil || *r.Event.Correct != 1 || r.Event.Skill != "fractions" || !r.Event.Time.Equal(start.Add(-30*time.Minute)) || r.Stamp.Writer.Name != "class" {
		t.Errorf("got %+v, %v", r.Event, err)
	}
	f.restart()
	f.expectNoWrite()
	const pupil, since = "pupil=%E5%B0%8F%E6%98%8E", "&since=2026-05-11%2016%3A20%3A00"
	if want := []string{pupil, pupil + "&after=a%26b", pupil + since, pupil + since + "&after=a%26b"}; !slices.Equal(queries, want) {
		t.Errorf("asked %q, want %q", queries, want)
	}
}

func TestNoRowCanEndAFeedThroughItsCursor(t *testing.T) {
	yearAhead := start.AddDate(1, 0, 0)
	for good, poisons := range map[string][]any{
		"2026-05-11T08:00:00Z": {"Invalid Date", "NaN", "zzz9", yearAhead.Format(time.RFC3339), nil, true},
		"1778486400000":        {"Invalid Date", yearAhead.UnixMilli(), "Infinity"},
	} {
		for _, poison := range poisons {
			var since string
			address := serve(t, func(w http.ResponseWriter, r *http.Request) {
				since = r.FormValue("since")
				row := `{"id":%d,"agent_id":"a","time":"2026-05-11T08:00:00Z","correct":"Correct","at":"%v"}`
				fmt.Fprintf(w, "["+row+","+row+","+row+"]", 1, poison, 2, good, 3, poison)
			})
			f := newFixture(t, "", "sources: [{name: class, feed: {url: '"+address+"?since={cursor}', cursor: at, overlap: 0s, type: practice}}]")
			f.expect(Counts{Accepted: 3})
			f.pullOnce()
			if since != good {
				t.Errorf("after %v the cursor is %q, want %q", poison, since, good)
			}
		}
	}
}

func TestASourceWhoseEveryRowIsRefusedFailsUntilOneIsNot(t *testing.T) {
	var rows string
	address := serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "["+rows+"]") })
	f := newFixture(t, "", "sources: [{name: class, feed: {url: '"+address+"', type: practice}}]")
	const bad = `{"id":9,"agent_id":"a"}`
	for _, step := range []struct {
		rows string
		want State
	}{{bad, Failing}, {"", Failing}, {bad, Failing}, {bad + "," + answer(1), OK}, {bad, OK}} {
		rows = step.rows
		if got := f.pullOnce(); got.State != step.want || (len(f.Stale("a")) > 0) != (step.want == Failing) {
			t.Errorf("after [%s]: %+v, want %s", rows, got, step.want)
		}
	}
}

func TestFeedPaging(t *testing.T) {
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		n, _ := strconv.Atoi(r.FormValue("offset"))
		if page, err := strconv.Atoi(r.FormValue("page")); err == nil {
			n = page - 1
		}
		if n == 3 {
			fmt.Fprint(w, `{"rows":[]}`)
		} else {
			fmt.Fprintf(w, `{"rows":[%s],"link":"/?offset=%d","away":"http://127.0.0.1:1/"}`, answer(n), n+1)
		}
	})
	for settings, want := range map[string]string{
		`/?page={page}", rows: rows`:     "",
		`/?offset={offset}", rows: rows`: "",
		`/", rows: rows, next: link`:     "",
		`/", rows: rows, next: away`:     "same server",
		`/?p={page}", rows: rows`:        "same page twice",
		`/", rows: data`:                 `no array at "data"`,
	} {
		f := newFixture(t, "", `sources: [{name: s, feed: {type: practice, url: "`+address+settings+`}}]`)
		if s := f.pullOnce(); !strings.Contains(s.LastError, want) || want == "" && (s.State != OK || s.Accepted != 3) {
			t.Errorf("%s: got %+v", settings, s)
		}
	}
}

func TestAFailingSourceLeavesTheOthers(t *testing.T) {
	var down atomic.Bool
	down.Store(true)
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !down.Load() || r.URL.Path == "/good":
			fmt.Fprintf(w, "[%s]", answer(1))
		case r.URL.Path == "/slow":
			<-r.Context().Done()
		default:
			http.Error(w, r.Header.Get("X-Key")+r.URL.Path, http.StatusForbidden)
		}
	})
	f := newFixture(t, "", strings.ReplaceAll(`sources:
  - {name: refused, feed: {type: plan_update, url: "URL/{agent}", token: SECRET, token_header: X-Key}}
  - {name: good, feed: {type: practice, url: "URL/good"}}`, "URL", address))
	f.add(event.Event{Type: event.Activity, AgentID: "xiaoming"})
	f.pullOnce()
	all := f.Status(f.ledger)
	if all[0].State != Failing || all[0].LastSuccess != nil || all[1].Accepted != 1 || !slices.Equal(f.Stale("xiaoming"), []string{"plan_update"}) {
		t.Errorf("got %+v, stale %v", all, f.Stale("xiaoming"))
	}
	if told := fmt.Sprint(all, f.log.String()); !strings.Contains(told, "403") || strings.Contains(told, password) || strings.Contains(told, "xiaoming") {
		t.Errorf("told %s", told)
	}
	slow := newFixture(t, "", `sources: [{name: slow, timeout: 20ms, feed: {type: turn, url: "`+address+`/slow"}}]`)
	if s := slow.pullOnce(); !strings.Contains(s.LastError, "timeout of 20ms") {
		t.Errorf("got %+v", s)
	}
	down.Store(false)
	if s := f.pullOnce(); s.State != OK || s.LastError == "" || f.Stale("xiaoming") != nil {
		t.Errorf("after recovery: %+v, stale %v", s, f.Stale("xiaoming"))
	}
}

func TestALongRetryAfterIsKeptAndThePassResumes(t *testing.T) {
	var pages []string
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch pages = append(pages, r.FormValue("p")); len(pages) {
		case 2:
			w.Header().Set("Retry-After", "600")
			w.WriteHeader(http.StatusTooManyRequests)
		case 4:
			fmt.Fprint(w, "[]")
		default:
			fmt.Fprintf(w, "[%s]", answer(len(pages)))
		}
	})
	f := newFixture(t, "", `sources: [{name: s, feed: {type: practice, url: "`+address+`/?p={page}"}}]`)
	if first, second := f.pullOnce(), f.pullOnce(); !strings.Contains(first.LastError, "429") || !strings.Contains(second.LastError, "no requests until") {
		t.Errorf("got %+v, then %+v", first, second)
	}
	f.sources[0].driver.(*feed).server = newServer()
	if f.expect(Counts{Accepted: 1}); !slices.Equal(pages, []string{"1", "2", "2", "3"}) {
		t.Errorf("asked for pages %v", pages)
	}
}

func TestAnEditedRowAndAnErasedChild(t *testing.T) {
	address := serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, "[%s,%s]", answer(1), answer(2)) })
	f := newFixture(t, "", `sources: [{name: s, feed: {type: practice, url: "`+address+`"}}]`)
	f.add(event.Event{Type: event.Practice, AgentID: "a", ID: "1", Correct: new(0.0)})
	f.expect(Counts{Accepted: 1, BadRows: 1})
	_, err := f.ledger.Erase(t.Context(), "a", event.Writer{})
	f.must(err)
	if s := f.expect(Counts{Skipped: 2}); len(s.Problems) != 0 {
		t.Errorf("still shows %+v", s.Problems)
	}
}

func TestOneAgentsFailureIsItsOwn(t *testing.T) {
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/b" {
			w.WriteHeader(http.StatusNotFound)
		}
		fmt.Fprintf(w, "[%s]", answer(1))
	})
	f := newFixture(t, "", `sources: [{name: s, feed: {type: practice, url: "`+address+`/{agent}"}}]`)
	for _, agent := range []string{"a", "b", "c"} {
		f.add(event.Event{Type: event.Activity, AgentID: agent})
	}
	if s := f.pullOnce(); s.Counts != (Counts{Accepted: 1, Skipped: 1}) || !strings.Contains(s.LastError, "for 1 of 3 agents") {
		t.Errorf("got %+v", s)
	}
	if f.Stale("a") != nil || !slices.Contains(f.Stale("b"), "accuracy") {
		t.Errorf("stale: %v for a, %v for b", f.Stale("a"), f.Stale("b"))
	}
}

func TestARowsTime(t *testing.T) {
	berlin, err := Mapping{Type: event.Activity, Timezone: "Europe/Berlin"}.open()
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]string{
		"1778490000": "2026-05-11T09:00:00Z", "1778490000123": "2026-05-11T09:00:00.123Z", "1.77849E9": "2026-05-11T09:00:00Z",
		"1778490000.1234567": "2026-05-11T09:00:00.123456Z", "2026/5/11 11:00": "2026-05-11T09:00:00Z", "202605111100": "2026-05-11T09:00:00Z",
		"2026-10-25 02:30:00": "2026-10-25T01:30:00Z", // The clocks showed it twice.
	} {
		if got, err := berlin.time(text); err != nil || got.Format(time.RFC3339Nano) != want {
			t.Errorf("%s: got %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"2026-05-11 11:00:00", "01/02/2026 11:00 UTC", "soon"} {
		if got, err := new(mapper).time(text); err == nil || strings.Contains(err.Error(), text) {
			t.Errorf("%s: got %v, %v", text, got, err)
		}
	}
}

func FuzzRow(f *testing.F) {
	f.Add(`{"kind":"content","id":1,"agent_id":"a","time":1778490000000,"content_id":"c","action":"Created"}`)
	f.Add(`{"kind":"turn","id":"t","time":"2026-05-11 09:00:00+08","usage":{"input_tokens":3}}`)
	m, err := Mapping{Fields: map[string]string{"type": "kind"}}.open()
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		r := &run{only: "a", now: func() time.Time { return start }}
		r.take(m, jsontext.Value(raw), "a")
		if len(r.pending)+r.counts.BadRows+r.counts.Skipped != 1 {
			t.Fatalf("the row is not accounted for once: %+v", r)
		}
		for _, e := range r.pending {
			if e.AgentID != "a" || e.ID == "" || e.Time.IsZero() || e.Type == event.Label || e.Type == event.Identity {
				t.Errorf("took %+v", e)
			}
		}
	})
}
