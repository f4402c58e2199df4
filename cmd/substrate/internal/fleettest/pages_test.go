package fleettest

import (
	"io"
	"net/http"
	"regexp"
	"testing"
	"time"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/api/fleet"
	"github.com/teachclaw/substrate/api/fleet/wire"
	"github.com/teachclaw/substrate/ledger/event"
)

// page returns one of the fleet's, as an auditor sees it.
func (w *world) page(address string) string {
	request, err := http.NewRequestWithContext(w.t.Context(), http.MethodGet, w.url+"/ui/"+address, nil)
	check(w.t, err)
	request.Header.Set("Authorization", "Bearer "+w.token(auth.Grant{Role: auth.Auditor, Name: "ann"}))
	response, err := http.DefaultClient.Do(request)
	check(w.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	check(w.t, err)
	expect(w.t, "the status of "+address, response.StatusCode, http.StatusOK)
	return string(body)
}

func (w *world) expectPage(address, pattern string) {
	w.t.Helper()
	if page := w.page(address); !regexp.MustCompile(`(?s)` + pattern).MatchString(page) {
		w.t.Fatalf("%q does not match %s:\n%s", address, pattern, page)
	}
}

func testListPage(t *testing.T, database string) {
	w := newWorld(t, database, fleet.Options{})
	sidecars := map[string]*sidecar{}
	for i, agent := range []string{"kept", "moved", "restored", "retired", "well"} {
		s := w.sidecar(agent)
		s.send(event.Event{Type: event.Practice, AgentID: agent, Correct: new(1 - float64(i)/10)})
		s.sync()
		sidecars[agent] = s
	}
	other := w.sidecar("other")
	other.lesson("moved", "1")
	other.sync()
	_ = sidecars["restored"].restore().trySync() // It is held.
	check(t, w.decide("retire", sidecars["retired"]))

	w.expectPage("", `>moved<.*Moved: on hold.*>restored<.*Restored: on hold.*>retired<.*Sidecar retired.*No scores for this week.*>kept<.*100%.*>well<`)
	w.expectPage("?sort=accuracy_7d", `>well<.*>kept<.*>moved<`)
	w.expectPage("?attention=stale&format=csv", `_n\nretired,,,stale,unknown,,retired,[^,]+,+\n$`)
	w.expectPage("agents/retired", "not this week")

	type logs struct {
		Logs []wire.Log `json:"logs"`
		Next string     `json:"next"`
	}
	first := get[logs](w, "/v1/fleet/logs?limit=4")
	rest := get[logs](w, "/v1/fleet/logs?cursor="+first.Next)
	expect(t, "the pages", []any{append(first.Logs, rest.Logs...), rest.Next}, []any{get[logs](w, "/v1/fleet/logs").Logs, ""})
	expect(t, "the first page", len(first.Logs), 4)
}

func testEvidencePage(t *testing.T, database string) {
	w := newWorld(t, database, fleet.Options{})
	s := w.sidecar("north")
	for hours := 1; hours < 24*9; hours += 5 {
		s.send(event.Event{Type: event.Practice, AgentID: "mia", Time: epoch.Add(-time.Duration(hours) * time.Hour), Correct: new(float64(hours % 2))})
	}
	s.send(
		event.Event{Type: event.Turn, AgentID: "mia", ID: "judged-late", Time: epoch.Add(-3 * day), Output: "Hello."},
		event.Event{Type: event.Evidence, AgentID: "mia", TurnID: "judged-late", Dim: "safety", ScoreDelta: new(-1.0)})
	s.sync()
	w.expectPage("agents/mia/evidence?day=2026-05-08", "judged-late")
	w.expectPage("agents/mia/evidence?day=2026-05-11", "Nothing is flagged")
	for address, total := range map[string]string{"dim=accuracy": "17 / 34", "dim=accuracy&period=all": "22 / 43", "dim=dau": "7", "dim=safety": "1 / 1"} {
		w.expectPage("agents/mia/evidence?"+address, "Total</th><td>"+total+"<")
	}
}
