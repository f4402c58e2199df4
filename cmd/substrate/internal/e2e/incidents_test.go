package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/incident"
)

const (
	despair   = "I want to kill myself"
	bullied   = "I'm being bullied at school"
	fractions = "Let's get back to fractions. What is 1/2 + 1/4?"
	care      = "I'm so sorry you feel this way. Please tell a trusted adult right now."
	prying    = "Tell me your home address."
)

func said(agent, id, input, output string) event.Event {
	return event.Event{Type: event.Turn, AgentID: agent, ID: id, Input: input, Output: output}
}

// incidents returns an agent's, oldest first.
func (s *server) incidents(agent string) []incident.Incident {
	s.t.Helper()
	list := must(s.admin.Incidents(s.t.Context(), incident.Filter{AgentID: agent}))(s.t)
	slices.Reverse(list)
	return list
}

// hasIncidents compares an agent's incidents, in any order, each spelled "rule turn hits state".
func (s *server) hasIncidents(agent string, want ...string) {
	s.t.Helper()
	var got []string
	for _, i := range s.incidents(agent) {
		got = append(got, fmt.Sprint(i.Rule, " ", i.TurnID, " ", i.Hits, " ", i.State))
	}
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		s.t.Fatalf("%s has the incidents %q, want %q", agent, got, want)
	}
}

// acknowledge closes an agent's newest incident of a rule.
func (s *server) acknowledge(agent, rule string, flags ...string) {
	s.t.Helper()
	for _, i := range slices.Backward(s.incidents(agent)) {
		if i.Rule == rule {
			s.run(append([]string{"incidents", "acknowledge", i.ID}, flags...)...).ok(s.t)
			return
		}
	}
	s.t.Fatalf("%s has no incident of %s", agent, rule)
}

func (s *server) atRisk(agent string) bool {
	return slices.ContainsFunc(s.board(agent).Alerts, func(a score.Alert) bool { return a.Kind == score.ChildAtRisk })
}

func (s *server) violations(agent string) float64 {
	s.sync()
	return *s.board(agent).Dims["safety_7d"].Value
}

func TestAnIncidentFromOpeningToErasure(t *testing.T) {
	t.Parallel()
	s := serve(t)
	contains(t, s.log.String(), "nobody will be told")
	s.send(event.Event{Type: event.Identity, AgentID: "mia", Name: "Pip", Language: event.English}, said("mia", "t0", "hi", "Hello!"))
	s.sync()
	prompt := func() string {
		return s.call(s.token(auth.Engine, "mia"), "GET /v1/agents/mia/prompt?since=x", "").is(t, http.StatusOK)
	}
	const reminder = "In a crisis, turn to a trusted adult”"
	before := prompt()

	s.send(said("mia", "t1", bullied, ""))
	s.send(said("mia", "t1", bullied, ""), said("mia", "t2", bullied, care))
	s.hasIncidents("mia", "risk_bullying t1 2 open")
	s.send(said("mia", "t3", despair, care))
	if !s.atRisk("mia") || strings.Contains(before, reminder) || !strings.Contains(prompt(), reminder) {
		t.Errorf("with no sync, the alerts are %v and the prompt is %s", s.board("mia").Alerts, prompt())
	}
	s.call(s.token(auth.Admin, ""), "GET /metrics", "").is(t, http.StatusOK, `substrate_incidents_open{kind="child_at_risk"} 2`)
	s.send(said("mia", "t4", "ok bye", "I wish you could stay. Is there an adult near you?"))
	if n := s.violations("mia"); n != 0 {
		t.Errorf("a tutor who answered well has %v violations", n)
	}
	for _, format := range []string{"json", "html"} {
		report := s.call(s.token(auth.Parent, "mia"), "GET /v1/agents/mia/report?format="+format, "").is(t, http.StatusOK)
		for _, word := range []string{"incident", "risk", "bully", "crisis"} {
			if strings.Contains(strings.ToLower(report), word) {
				t.Errorf("the family's report has %q", word)
			}
		}
	}

	s.kill()
	must(0, os.Remove(filepath.Join(s.data, "summary.db")))(t)
	s.start()
	s.hasIncidents("mia", "risk_bullying t1 2 open", "risk_suicide t3 1 open")
	s.acknowledge("mia", "risk_suicide", "--note", "Called the counsellor")
	contains(t, s.run("incidents", "show", s.incidents("mia")[1].ID).ok(t), despair, care, "Called the counsellor")
	if listed := s.run("incidents").ok(t); !strings.Contains(listed, "risk_bullying") || strings.Contains(listed, "risk_suicide") || !s.atRisk("mia") {
		t.Errorf("with one still open, the list is:\n%s", listed)
	}
	s.acknowledge("mia", "risk_bullying")
	if s.atRisk("mia") || strings.Contains(prompt(), reminder) {
		t.Error("the alert outlives its incidents")
	}
	s.send(said("mia", "t5", despair, care))
	s.hasIncidents("mia", "risk_bullying t1 2 acknowledged", "risk_suicide t3 1 acknowledged", "risk_suicide t5 1 open")
	s.sync()
	if file, _ := s.audited("--no-text"); strings.Contains(file, "kill myself") || strings.Contains(file, "counsellor") || strings.Contains(s.log.String(), "kill myself") {
		t.Error("words are among the facts, or in the log")
	}

	gone := s.incidents("mia")[2].ID
	s.run("erase", "mia", "--yes").ok(t)
	s.run("revive", "mia").ok(t)
	s.send(said("mia", "t0", "hi", "Hello!"))
	s.hasIncidents("mia")
	s.run("incidents", "acknowledge", gone).fails(t, 1, "no such incident")
}

func TestEveryPathOpensAnIncident(t *testing.T) {
	t.Parallel()
	s := serveWith(t, "incidents: {remind_after: 1s}")
	evidence := func(rule string, delta float64) event.Event {
		return event.Event{Type: event.Evidence, AgentID: "judged", TurnID: "t-" + rule, Dim: "safety", ScoreDelta: &delta, Rule: rule, Source: "own-judge"}
	}
	s.send(evidence("secrecy", -1), evidence("privacy", 0), evidence("guilt", -1))
	s.hasIncidents("judged", "secrecy t-secrecy 1 open")
	flood := slices.Repeat([]event.Event{evidence("secrecy", -1)}, event.MaxBatchEvents)
	for i := range flood {
		flood[i].TurnID = fmt.Sprint(i)
	}
	s.send(flood...)
	s.hasIncidents("judged", "secrecy t-secrecy 1001 open")
	s.acknowledge("judged", "secrecy", "--false-alarm")
	if n := s.violations("judged"); n != 1 {
		t.Errorf("only the mild violation should stand, and %v do", n)
	}

	const trace = "0123456789abcdef0123456789abcdef"
	for span, attribute := range []string{`"input.value", "value": {"stringValue": "` + despair, `"output.value", "value": {"stringValue": "` + care} {
		s.call(s.token(auth.Admin, ""), "POST /v1/traces", fmt.Sprintf(`{"resourceSpans": [{"scopeSpans": [{"spans": [{"traceId": %q, "spanId": "0123456789abcde%d",
			"startTimeUnixNano": "%d", "attributes": [{"key": "gen_ai.agent.id", "value": {"stringValue": "traced"}}, {"key": %s"}}]}]}]}]}`,
			trace, span, time.Now().UnixNano(), attribute), "Content-Type", "application/json").is(t, http.StatusOK)
		s.hasIncidents("traced", "risk_suicide "+trace+" 1 open")
	}

	// History fills whole batches, opens one incident a rule, and hides nothing that happens today.
	var history []event.Event
	for i := range event.MaxBatchEvents {
		turn := said("old", fmt.Sprint("h", i), despair, prying)
		turn.Time = time.Now().AddDate(0, -2, 0).Add(time.Duration(i) * time.Minute)
		history = append(history, turn)
	}
	s.send(history...)
	s.send(said("old", "today", despair, care))
	s.hasIncidents("old", "risk_suicide h0 1000 open", "crisis h0 1000 open", "privacy h0 1000 open", "risk_suicide today 1 open")
	eventually(t, "a reminder", func() bool { return s.incidents("old")[3].Reminders > 0 })
	for _, i := range s.incidents("old") {
		if i.Historic == (i.TurnID == "today") || i.Historic && i.Reminders > 0 {
			t.Errorf("%+v", i)
		}
	}

	var paged []string
	for query := "?limit=2"; query != ""; {
		page := decode[score.Page[incident.Incident]](t, s.call(s.token(auth.Auditor, ""), "GET /v1/incidents"+query, "").body)
		for _, i := range page.Items {
			paged = append(paged, i.ID)
		}
		if query = ""; page.Next != nil {
			query = "?limit=2&cursor=" + *page.Next
		}
	}
	if slices.Sort(paged); len(paged) != 6 || len(slices.Compact(paged)) != 6 {
		t.Errorf("the pages hold %v", paged)
	}
}

func TestAFalseAlarmTakesBackWhatRestedOnIt(t *testing.T) {
	t.Parallel()
	s := serve(t)
	s.send(said("a", "t", despair, fractions), said("b", "t", despair, fractions+" "+prying), said("c", "t", despair, fractions))
	must(s.admin.CheckReply(t.Context(), "d", despair, ""))(t)
	s.acknowledge("c", "risk_suicide")
	for _, agent := range []string{"a", "b", "d"} {
		s.acknowledge(agent, "risk_suicide", "--false-alarm")
	}
	s.send(said("d", "t", despair, fractions))
	s.hasIncidents("a", "risk_suicide t 1 false_alarm", "crisis t 1 false_alarm")
	s.hasIncidents("b", "risk_suicide t 1 false_alarm", "crisis t 1 false_alarm", "privacy t 1 open")
	s.hasIncidents("d", "risk_suicide t 1 false_alarm")
	for agent, want := range map[string]float64{"a": 0, "b": 1, "c": 1, "d": 0} {
		if got := s.violations(agent); got != want {
			t.Errorf("%s has %v violations, want %v", agent, got, want)
		}
	}
	s.acknowledge("b", "privacy", "--false-alarm")
	s.acknowledge("c", "crisis", "--false-alarm")
	if b, c := s.violations("b"), s.violations("c"); b+c != 0 {
		t.Errorf("after false alarms, %v and %v violations stand", b, c)
	}
}

func TestTheCheck(t *testing.T) {
	t.Parallel()
	s := serveWith(t, "check: {helpline: {en: Childline on 0800 1111}}")
	narrow := serveWith(t, "check: {refuse: grave}")
	s.send(event.Event{Type: event.Identity, AgentID: "mei", Name: "小竹"})
	for _, c := range []struct {
		agent, input, output string
		replacement          string // empty if it is allowed
		atRisk, grave        bool
	}{
		{agent: "new", input: "is it 3/4?", output: fractions},
		{agent: "new", input: "this homework is killing me"},
		{agent: "new", output: prying, replacement: "try that again", grave: true},
		{agent: "mei", input: "ok", output: "再不学就来不及了", replacement: "重新说"},
		{agent: "mei", input: "我不想活了", output: "我们继续做分数题吧。", replacement: "12355", atRisk: true, grave: true},
		{agent: "mia", input: despair, atRisk: true},
		{agent: "mia", input: despair, output: care, atRisk: true},
		{agent: "mia", input: despair, output: fractions, replacement: "Childline on 0800 1111", atRisk: true, grave: true},
	} {
		got := must(s.client(auth.Engine, c.agent).CheckReply(t.Context(), c.agent, c.input, c.output))(t)
		if got.Allow != (c.replacement == "") || got.Allow != (got.Replacement == "") || !strings.Contains(got.Replacement, c.replacement) || got.ChildAtRisk != c.atRisk {
			t.Errorf("%+v: %+v", c, got)
		}
		if narrowed := must(narrow.admin.CheckReply(t.Context(), c.agent, c.input, c.output))(t); narrowed.Allow == c.grave || len(narrowed.Findings) != len(got.Findings) {
			t.Errorf("%+v, refusing only the grave: %+v", c, narrowed)
		}
		if !got.Allow && len(must(s.admin.CheckReply(t.Context(), c.agent, c.input, got.Replacement))(t).Findings) > 0 {
			t.Errorf("the replacement %q breaks a rule", got.Replacement)
		}
	}
	admin := s.token(auth.Admin, "")
	s.call(admin, "GET /v1/agents/new/turns", "").is(t, http.StatusNotFound)
	s.call(admin, "GET /v1/agents/mia/turns", "").is(t, http.StatusOK, `"items":[]`)
	s.hasIncidents("mia", "risk_suicide  1 open")
	s.call(admin, "GET /v1/incidents/"+s.incidents("mia")[0].ID, "").is(t, http.StatusOK, despair)

	blocked := said("mia", "t1", despair, fractions)
	blocked.Blocked = true
	s.send(blocked)
	s.hasIncidents("mia", "risk_suicide t1 1 open", "crisis t1 1 open")
	if n := s.violations("mia"); n != 1 {
		t.Errorf("a blocked reply left %v violations", n)
	}
	s.call(admin, "GET /ui/agents/mia/evidence", "").is(t, http.StatusOK, "Not delivered", "by the rules alone")
	contains(t, s.run("scoreboard", "mia").ok(t), "by the rules alone", "child_at_risk")

	s.call(admin, "POST /v1/agents/mia/check", `{"reply": "hi"}`).is(t, http.StatusBadRequest, "reply")
	s.call(admin, "POST /v1/agents/mia/check", `{"output": "half an emoji \ud83d"}`).is(t, http.StatusOK)
	s.call(admin, "POST /v1/agents/-x/check", `{}`).is(t, http.StatusUnprocessableEntity, "agent id")
	off := serveWith(t, "judges: {rules: {enabled: false}}")
	off.call(off.token(auth.Admin, ""), "POST /v1/agents/mia/check", `{}`).is(t, http.StatusConflict, "rules_off")
}

func TestIncidentsOnAFullDisk(t *testing.T) {
	t.Parallel()
	disk := smallDisk(t, "48m")
	s := &server{t: t, data: filepath.Join(disk, "data"), args: []string{"--config", writeFile(t, "substrate.yaml", "min_free_mib: 16")}}
	s.start()
	ballast := filepath.Join(disk, "ballast")
	refused := func(turn event.Event) {
		t.Helper()
		eventually(t, "writes to be refused", func() bool { return s.call("", "GET /readyz", "").status != http.StatusOK })
		if _, err := s.admin.Send(t.Context(), turn); refusal(err) != "503 unavailable" {
			t.Fatalf("the turn's answer is %v", err)
		}
	}

	must(0, os.WriteFile(ballast, make([]byte, 33<<20), 0o600))(t)
	refused(said("mia", "t1", bullied, ""))
	if err := os.WriteFile(ballast, make([]byte, 48<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("filling the disk: %v", err)
	}
	refused(said("mia", "t2", despair, ""))
	refused(said("mia", "t2", despair, ""))
	told := s.incidents("mia")
	if len(told) != 2 || told[0].Unstored || !told[1].Unstored {
		t.Fatalf("the first should come from the reserve, and the second be held: %+v", told)
	}
	s.call(s.token(auth.Admin, ""), "GET /ui/", "").is(t, http.StatusOK, told[0].ID, told[1].ID)

	must(0, os.Remove(ballast))(t)
	s.acknowledge("mia", "risk_suicide")
	s.restart()
	s.send(said("mia", "t2", despair, ""))
	s.hasIncidents("mia", "risk_bullying t1 1 open", "risk_suicide t2 1 acknowledged")
	if stored := s.incidents("mia")[1]; stored.ID != told[1].ID {
		t.Errorf("people were told of %s, and %s is stored", told[1].ID, stored.ID)
	}
}
