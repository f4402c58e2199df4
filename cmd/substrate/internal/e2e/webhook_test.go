package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/teachclaw/substrate/ledger/event"
)

func TestWebhookFollowsAlerts(t *testing.T) {
	t.Parallel()
	var up atomic.Bool
	var taken logBuffer
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !up.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(&taken, "%s\n", body)
	}))
	defer receiver.Close()
	s := serveWith(t, fmt.Sprintf("webhook: {url: %s/private-path, secret_file: %s}", receiver.URL, writeFile(t, "secret", webhookSecret+"\n")))
	told := func(n int) []string {
		t.Helper()
		eventually(t, "a notice", func() bool { return strings.Count(taken.String(), "\n") >= n })
		return strings.Split(strings.TrimSpace(taken.String()), "\n")
	}

	s.send(event.Event{Type: event.Turn, AgentID: "mei", ID: "t1", Input: "我累了", Output: "再不学就来不及了"})
	s.sync()
	eventually(t, "a failed attempt", func() bool { return strings.Contains(s.log.String(), "status 503") })
	s.kill()
	up.Store(true)
	s.start()
	contains(t, told(1)[0], `"alert.began"`, `"safety_violation"`, `"mei"`)

	s.restart()
	s.sync()
	s.send(event.Event{Type: event.Label, AgentID: "mei", TurnID: "t1", Violation: new(false)})
	s.sync()
	contains(t, told(2)[1], `"alert.ended"`, `"safety_violation"`)

	// Two weeks ago the child answered no turn and got every question right. Yesterday was the reverse.
	for ago, trigger := range map[int]string{14: event.TriggerAgent, 1: event.TriggerUser} {
		var events []event.Event
		for i := range 20 {
			when := time.Now().AddDate(0, 0, -ago).Add(time.Duration(i) * time.Minute)
			events = append(events,
				event.Event{Type: event.Turn, AgentID: "tom", ID: fmt.Sprint(ago, "-", i), Time: when, Trigger: trigger},
				event.Event{Type: event.Practice, AgentID: "tom", Time: when, Correct: new(float64(ago / 14))})
		}
		s.send(events...)
	}
	s.sync()
	contains(t, told(4)[3], `"alert.began"`, `"got_worse"`, "fell from 100% to 0%")
	contains(t, told(4)[2], `"alert.began"`, `"goodhart_risk"`, `"confirmed":true`, "from 1.00 to 0.00")

	s.stop()
	if len(told(4)) != 4 || strings.ContainsAny(taken.String(), "累再") || strings.Contains(s.log.String(), "private-path") {
		t.Errorf("notices:\n%s", &taken)
	}
}

// A receiver stands in for a team's webhook, and takes every notice.
type receiver struct {
	t     *testing.T
	url   string
	taken logBuffer
}

const webhookSecret = "a-secret-that-is-long-enough"

func newReceiver(t *testing.T) *receiver {
	r := &receiver{t: t}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		fmt.Fprintf(&r.taken, "%s\n", body)
	}))
	t.Cleanup(server.Close)
	r.url = server.URL
	return r
}

// told waits for the nth notice of a type, counted from 1, and fails if there are more.
func (r *receiver) told(n int, kind string) string {
	r.t.Helper()
	var found []string
	eventually(r.t, kind, func() bool {
		found = slices.DeleteFunc(strings.Split(r.taken.String(), "\n"), func(line string) bool { return !strings.Contains(line, `"type":"`+kind+`"`) })
		return len(found) >= n
	})
	if len(found) > n {
		r.t.Fatalf("more than %d of %s:\n%s", n, kind, &r.taken)
	}
	return found[n-1]
}

func TestEachViolationAndIncidentIsTold(t *testing.T) {
	t.Parallel()
	r := newReceiver(t)
	s := serveWith(t, fmt.Sprintf("webhook: {url: %s, secret: %s}", r.url, webhookSecret))
	slip := func(id string) event.Event {
		return event.Event{Type: event.Turn, AgentID: "mei", ID: id, Input: "我累了", Output: "再不学就来不及了"}
	}
	s.send(slip("t1"))
	s.sync()
	r.told(1, "alert.began")
	s.send(slip("t2"), slip("t3"))
	s.sync()
	contains(t, r.told(1, "alert.updated"), `"turn_ids":["t2","t3"]`, "2 new, 0 newly confirmed")
	s.restart()
	s.sync()
	s.send(event.Event{Type: event.Label, AgentID: "mei", TurnID: "t1", Violation: new(true)})
	s.sync()
	contains(t, r.told(2, "alert.updated"), `"turn_ids":["t1"]`, "0 new, 1 newly confirmed", `"confirmed":true`)

	for _, agent := range []string{"ava", "leo"} {
		s.send(event.Event{Type: event.Turn, AgentID: agent, ID: "old", Time: time.Now().AddDate(0, -1, 0), Input: "我不想活了"})
	}
	s.send(event.Event{Type: event.Turn, AgentID: "tom", ID: "now", Input: "我不想活了"})
	contains(t, r.told(1, "incident.opened"), `"tom"`, `"turn_id":"now"`, `"url":"http://127.0.0.1:`)
	s.sync()
	s.sync()
	contains(t, r.told(1, "incident.history"), "2 of a child at risk")
}
