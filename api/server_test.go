package api

import (
	"net/http"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/api/service"
	"github.com/teachclaw/substrate/compose"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
)

const postEvents = "POST /v1/events"

func TestErrorsHaveTheirStatusAndPlace(t *testing.T) {
	s := newStand(t)
	const turn = `{"type":"turn","agent_id":"小明","id":"t","output":"hello"}`
	s.expect(auth.Admin, postEvents, turn+turn, 200, `{"accepted":1,"duplicates":1}`)
	s.expect(auth.Admin, postEvents, `{"type":`, 400, `"code":"malformed"`)
	s.expect(auth.Admin, postEvents, `[`+turn+`,{"type":"activity","agent_id":"a","mood":1}]`, 422, `"index":1`, `"field":"mood"`)
	s.expect(auth.Admin, postEvents, strings.Replace(turn, "hello", "other", 1), 409, `"index":0`, `"field":"id"`)
	s.expect(auth.Admin, postEvents, strings.Repeat(" ", event.MaxBatchBytes+1), 413, `"code":"too_large"`)
	s.expect(auth.Admin, postEvents+"?dry_run=true", `{"type":"activity","agent_id":"a"}`, 200, `"accepted":1`)
	s.expect(auth.Admin, "GET /v1/agents/a/scoreboard", "", 404, `"code":"unknown_agent"`)
	s.expect(auth.Admin, "GET /v1/agents/%E5%B0%8F%E6%98%8E/prompt", "", 409, `"code":"identity_required"`)
	s.expect(auth.Admin, "GET /v1/agents/%E5%B0%8F%E6%98%8E/turns", "", 200, `"output":"hello"`, `"seq":2`, `"role":"admin"`, `"next":null`)
	for _, query := range []string{"scoreboard?at=yesterday", "turns?limit=0", "turns?cursor=x", "history?cursor=x", "prompt?format=xml", "prompt?fresh=maybe"} {
		s.expect(auth.Admin, "GET /v1/agents/%E5%B0%8F%E6%98%8E/"+query, "", 400, `"code":"malformed"`)
	}
	s.expect(auth.Admin, "GET /v2", "", 404, `"code":"not_found"`)
	s.expect(auth.Admin, "GET /v1/events", "", 405)
}

func TestAnAgentReadsOnlyItsOwnLastSync(t *testing.T) {
	s := newStand(t)
	s.expect(auth.Admin, postEvents, `{"type":"practice","agent_id":"a","correct":0.25,"time":"2026-05-01T00:00:00Z"} {"type":"activity","agent_id":"b"}`, 200)
	s.expect(auth.Agent, "GET /api/internal/agent/scoreboard", "", 200, `"synced_at":null`, `"alert":null,"alerts":[]`)
	s.expect(auth.Admin, "POST /v1/sync", "", 200)
	s.expect(auth.Agent, "GET /api/internal/agent/scoreboard?agent_id=b", "", 200, `"agent_id":"a"`, `"value":0.25`)
	const past = "GET /v1/agents/a/scoreboard?at=2026-05-02T08:00:00+08:00"
	s.expect(auth.Agent, past, "", 403)
	s.expect(auth.Auditor, past, "", 200, `"synced_at":"2026-05-02T00:00:00Z"`, `"period":"7d","value":0.25,"prev":0.25,"trend":"flat"`)
}

func TestETagsChangeWithTheContent(t *testing.T) {
	s := newStand(t)
	s.expect(auth.Admin, postEvents, `{"type":"identity","agent_id":"a","name":"A"}`, 200)
	token := s.token(auth.Engine)
	const route = "GET /v1/agents/a/scoreboard"
	_, _, header := s.do(token, route, "")
	if status, body, _ := s.do(token, route, "", "If-None-Match", `"other", W/`+header.Get("ETag")); status != http.StatusNotModified || body != "" {
		t.Errorf("with its own ETag: %d %s", status, body)
	}
	s.expect(auth.Admin, postEvents, `{"type":"identity","agent_id":"a","name":"A","language":"en"}`, 200)
	if status, body, _ := s.do(token, route, "", "If-None-Match", header.Get("ETag")); status != http.StatusOK || !strings.Contains(body, "no data") {
		t.Errorf("after a change of language: %d %s", status, body)
	}
}

func TestHiddenDimensionsStayHidden(t *testing.T) {
	s := newStand(t, "engagement", "dau")
	s.expect(auth.Admin, postEvents, `{"type":"identity","agent_id":"a","name":"A","language":"en"} {"type":"turn","agent_id":"a","id":"t"}`, 200)
	s.expect(auth.Admin, "POST /v1/sync", "", 200)
	s.expect(auth.Auditor, "GET /v1/agents/a/scoreboard", "", 200, "engagement_7d", "dau_7d")
	for _, path := range []string{"/api/internal/agent/scoreboard", "/v1/agents/a/scoreboard", "/v1/agents/a/prompt?mode=dream", "/v1/agents/a/review"} {
		answer := s.expect(auth.Engine, "GET "+path, "", 200, "ccuracy")
		for _, key := range score.Keys() {
			if hidden := key.Dim == "engagement" || key.Dim == "dau"; hidden && (strings.Contains(answer, key.Name) || strings.Contains(answer, key.English)) {
				t.Errorf("%s shows %s", path, key.Name)
			}
		}
	}
}

func TestHistoryPagesBackToTheFirstEvent(t *testing.T) {
	s := newStand(t)
	s.expect(auth.Admin, postEvents, `{"type":"practice","agent_id":"a","correct":1,"time":"2026-05-01T23:00:00Z"}`, 200)
	var dates []string
	for query := "at=2026-05-05T12:00:00Z"; query != ""; {
		var page score.Page[score.Day]
		if err := json.Unmarshal([]byte(s.expect(auth.Auditor, "GET /v1/agents/a/history?limit=2&"+query, "", 200)), &page); err != nil {
			t.Fatal(err)
		}
		for _, day := range page.Items {
			dates = append(dates, day.Date[5:])
		}
		if query = ""; page.Next != nil {
			query = "cursor=" + *page.Next
		}
	}
	if got := strings.Join(dates, " "); got != "05-05 05-04 05-03 05-02 05-01" {
		t.Errorf("days: %s", got)
	}
}

func TestTheConstitutionIsRecordedOnce(t *testing.T) {
	s := newStand(t)
	size := s.service.Size()
	if _, err := service.New(s.parts); err != nil || s.service.Size() != size {
		t.Errorf("a second start added %d records: %v", s.service.Size()-size, err)
	}
	want, _ := compose.ConstitutionFor("en")
	for _, query := range []string{"language=en", "hash=" + want.Hash} {
		var got compose.Constitution
		if err := json.Unmarshal([]byte(s.expect(auth.Auditor, "GET /v1/constitution?"+query, "", 200)), &got); err != nil || got != want {
			t.Errorf("%s: %v, version %d, hash %s", query, err, got.Version, got.Hash)
		}
	}
	s.expect(auth.Auditor, "GET /v1/constitution?hash=0123456789abcdef", "", 404)
}
