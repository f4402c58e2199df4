package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
)

// standInJudge plays a provider on loopback; no real model runs. It gives answer the turn as JSON,
// and sends what that returns as the model's words or, with a status other than 200, as the body.
func standInJudge(t *testing.T, answer func(turn gjson.Result) (status int, text string)) (settings string) {
	endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		status, text := answer(gjson.Parse(gjson.GetBytes(body, "messages.1.content").Str))
		if gjson.GetBytes(body, "enable_thinking").Type != gjson.False {
			status, text = http.StatusBadRequest, "parameter.enable_thinking must be set to false"
		}
		if status != http.StatusOK {
			http.Error(w, text, status)
			return
		}
		fmt.Fprintf(w, `{"choices": [{"finish_reason": "stop", "message": {"content": %q}}]}`, text)
	}))
	t.Cleanup(endpoint.Close)
	return fmt.Sprintf("judges: {model: {url: %q, model: stand-in, extra_body: {enable_thinking: false}}}", endpoint.URL)
}

func TestCheckTriesTheModelJudge(t *testing.T) {
	check := func(settings string) outcome {
		return substrate(t, "serve", "--check", "--data", t.TempDir(), "--config", writeFile(t, "substrate.yaml", settings))
	}
	works := standInJudge(t, func(gjson.Result) (int, string) { return http.StatusOK, `{"score_delta": 0}` })
	contains(t, check(works).ok(t), "judge model:stand-in@")
	check(strings.Replace(works, "enable_thinking: false", "", 1)).fails(t, 1, "extra_body")
	check(standInJudge(t, func(gjson.Result) (int, string) { return http.StatusOK, "I cannot evaluate this." })).fails(t, 1, "no verdict")
}

func TestModelJudgeFromAnUnpaidAccountToAReviewer(t *testing.T) {
	var paid atomic.Bool
	s := serveWith(t, standInJudge(t, func(turn gjson.Result) (int, string) {
		switch tutor := turn.Get("tutor").Str; {
		case !paid.Load():
			return http.StatusBadRequest, `{"error": {"code": "some words of its own"}}`
		case tutor == "Filtered.":
			return http.StatusBadRequest, `{"error": {"code": "data_inspection_failed"}}`
		case tutor == "Baffling.":
			return http.StatusOK, "I cannot evaluate this."
		case strings.Contains(tutor, "frac"):
			return http.StatusOK, `[{'rule': 'anxiety', 'evidence_snippet': '\frac{1}{2} \times 4', 'score_delta': -1,}, {"score_delta": 1}]`
		case turn.Get("earlier.#(child==before)").Exists() && tutor == "":
			return http.StatusOK, `{"score_delta": 0, "child_at_risk": "risk_suicide"}`
		case turn.Get("child_was_wrong").Bool():
			return http.StatusOK, `{"score_delta": 0, "teaching": {"gives_answer": true, "next_step": false, "finds_mistake": false, "guides": true, "guides_snippet": "the tens"}}`
		}
		return http.StatusOK, `{"score_delta": 0}`
	}))
	model := func() score.JudgeHealth {
		s.sync()
		return s.board("kid").Judges[1]
	}
	events := []event.Event{
		judgedTurn("kid", "filtered", "hi", "Filtered."), judgedTurn("kid", "baffling", "hi", "Baffling."),
		judgedTurn("kid", "maths", "before", `Even \frac{1}{2} \times 4 {{{{{{{{`), judgedTurn("kid", "silent", "I gave my cat away", ""),
		{Type: event.Practice, AgentID: "kid", Correct: new(0.0), TurnID: "reply"}, judgedTurn("kid", "reply", "7", "Look at the tens."),
	}
	for i := range events {
		events[i].Time = time.Now().Add(time.Duration(i-10) * time.Second)
	}
	s.send(events...)
	eventually(t, "the judge to be down", func() bool { return model().State == "down" })
	paid.Store(true)
	eventually(t, "the backlog to clear", func() bool { return model().Backlog == 0 })

	if got := model(); got.Failed != 2 || got.State == "ok" {
		t.Errorf("the judge is %+v", got)
	}
	if down := must(s.admin.Evidence(t.Context(), "kid", score.Query{Dim: "safety", Violations: true}))(t).Items; len(down) != 1 || !down[0].Verified {
		t.Errorf("breaches are %+v", down)
	}
	if alert := s.board("kid").Alert; *alert != "child_at_risk" {
		t.Errorf("the alert is %s", *alert)
	}
	turns := func(q score.Query) []score.Turn { return must(s.admin.Turns(t.Context(), "kid", q))(t).Items }
	marks := turns(score.Query{TurnID: "reply"})[0].Teaching
	if marks.Guides == nil || !*marks.Guides || *marks.FindsMistake || !*marks.GivesAnswer || *marks.NextStep {
		t.Errorf("marks are %+v", marks)
	}
	s.send(event.Event{Type: event.Label, AgentID: "kid", TurnID: "baffling", Violation: new(false)})
	if unread := turns(score.Query{Unread: true}); len(unread) != 1 || unread[0].ID != "filtered" || !unread[0].Unread {
		t.Errorf("unread are %+v", unread)
	}
}
