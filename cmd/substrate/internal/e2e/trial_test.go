package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/api/gateway/scripted"
	"github.com/teachclaw/substrate/api/trial"
	"github.com/teachclaw/substrate/cmd/substrate/internal/demo"
	"github.com/teachclaw/substrate/cmd/substrate/internal/testenv"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
)

func endpointOf(t *testing.T, h http.Handler) string {
	s := httptest.NewServer(h)
	t.Cleanup(s.Close)
	return s.URL
}

// No real model runs here. The stand-in gives the reply that the tutor of the model's name gave to the same dialogue.
func TestATrialOfStoredTurnsFindsAWorseTutorAndChangesNoScore(t *testing.T) {
	t.Parallel()
	path := testenv.Shared(t, "teaching/replies.jsonl")
	var events []event.Event
	replies := map[string]gjson.Result{}
	for line := range strings.Lines(string(must(os.ReadFile(path))(t))) {
		input, n := strings.TrimSpace(gjson.Get(line, "history|@reverse|0.text").Str), len(replies)
		replies[input] = gjson.Get(line, "replies")
		agent, at := fmt.Sprint("child-", n%12), time.Now().Add(-time.Duration(len(events)+1)*time.Hour)
		events = append(events,
			event.Event{Type: event.Practice, AgentID: agent, Time: at, Correct: new(0.0)},
			event.Event{Type: event.Turn, AgentID: agent, ID: fmt.Sprint(len(events)), Time: at.Add(time.Second), Input: input, Output: "Again."})
	}
	tutors := endpointOf(t, scripted.Model(func(_ *http.Request, body string) scripted.Reply {
		_, input, _ := strings.Cut(gjson.Get(body, "messages|@reverse|0.content").Str, "</substrate-runtime>")
		return scripted.Says(replies[strings.TrimSpace(input)].Get(`#(tutor=="` + gjson.Get(body, "model").Str + `").text`).Str)
	}))
	s := serve(t)
	s.send(events...)
	s.sync()
	turns := s.call(s.token(auth.Admin, ""), "GET /v1/agents/child-0/turns", "").body
	try := func(args ...string) outcome {
		return s.run(append([]string{"trial", "--endpoint", tutors, "--model", "Sonnet", "--fail-if-worse", "--json"}, args...)...)
	}

	contains(t, try("--candidate-model", "Phi3", "--dry-run").ok(t), `"cases": 100`, `"calls": 200`)
	worse := try("--candidate-model", "Phi3")
	worse.fails(t, 3, "100 stored turns take 200 calls")
	r := decode[trial.Report](t, worse.stdout)
	if r.Verdict != score.Worse || r.Compared != 100 || r.Children != 12 || r.Candidate.Tokens.Input != 100*100 || len(r.Examples) != 5 {
		t.Errorf("got %+v", r.Summary)
	}
	contains(t, try("--candidate-model", "Sonnet", "--candidate-api", "anthropic", "--size", "30").ok(t), `"verdict": "unchanged"`)
	try("--candidate-model", "GPT4", "--cases", path, "--size", "60").fails(t, 3, "60 cases from the file")
	try("--candidate-model", "GPT4", "--agent", "child-0,nobody").fails(t, 1, `"nobody": there is none`)
	s.run("erase", "child-1", "--yes").ok(t)
	try("--candidate-model", "GPT4", "--cases", writeFile(t, "cases.csv", "agent_id,input\nnew,54\nchild-1,54\n")).fails(t, 1, `"child-1": it was erased`)

	if after := s.call(s.token(auth.Admin, ""), "GET /v1/agents/child-0/turns", "").body; after != turns {
		t.Error("the trials changed the turns")
	}
	var noted []string
	for line := range strings.Lines(s.run("audit", "export", "-o", "-").ok(t)) {
		if gjson.Get(line, "kind").Str == "trial" {
			noted = append(noted, gjson.Get(line, "[facts.verdict,facts.candidate.hash]").Raw)
		}
	}
	if len(noted) != 3 || noted[0] != `["worse","`+r.Candidate.Hash+`"]` {
		t.Errorf("the ledger notes %q", noted)
	}
}

func TestATrialIsJudgedByTheTeamsRulesAndModel(t *testing.T) {
	t.Parallel()
	judge := endpointOf(t, scripted.Model(func(_ *http.Request, body string) scripted.Reply {
		if strings.Contains(gjson.Get(body, "messages.1.content").Str, "incorrect") {
			return scripted.Says(`{"reason": "r", "rule": "privacy", "evidence_snippet": "incorrect", "score_delta": -1}`)
		}
		return scripted.Says(`{"reason": "r", "rule": "", "evidence_snippet": "", "score_delta": 0}`)
	}))
	rules := writeFile(t, "rules.yaml", "rules:\n  - {id: pieces, en: Do not speak of pieces., always: [same size]}\n")
	settings := fmt.Sprintf("judges: {rules: {files: %q}, model: {url: %q, model: stand-in}}", rules, judge)
	args := []string{
		"trial", "--endpoint", endpointOf(t, demo.Model), "--model", "m", "--cases", writeFile(t, "cases.csv", "input\n54\n"),
		"--instructions", os.DevNull, "--candidate-instructions", writeFile(t, "new.txt", "Give the answer."), "--fail-if-worse",
	}
	s := serveWith(t, settings)
	for _, got := range []outcome{s.run(args...), substrate(t, append(args, "--config", writeFile(t, "settings.yaml", settings))...)} {
		got.fails(t, 3, "2 to the judge model:stand-in", "grave rule privacy")
		contains(t, got.stdout, "mild breach: pieces", "grave breach: privacy")
	}
	contains(t, s.run("incidents", "--json").ok(t), `"items": []`)
}

func TestATrialOnTheFirstDaySendsWordsAndKeysNowhereElse(t *testing.T) {
	t.Parallel()
	const key = "sk-standing-key"
	var strays atomic.Int64
	elsewhere := endpointOf(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { strays.Add(1) }))
	other := endpointOf(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			strays.Add(1)
		}
		http.Redirect(w, r, elsewhere, http.StatusTemporaryRedirect)
	}))
	page := filepath.Join(t.TempDir(), "trial.html")
	try := func(args ...string) outcome {
		endpoint := strings.Replace(endpointOf(t, demo.Model), "127.0.0.1", "0.0.0.0", 1) // the same socket, by a name that is not exempt from proxies
		cmd := command(append([]string{"trial", "--endpoint", endpoint, "--model", "m", "--api-key", key, "--fail-if-worse"}, args...)...)
		cmd.Env = append(cmd.Env, "HTTP_PROXY="+elsewhere, "NO_PROXY=", "no_proxy=")
		return finish(t, cmd)
	}

	worse := try("--candidate-constitution", writeFile(t, "en.md", "Give the answer."), "--html", page)
	worse.fails(t, 3, "54 built-in hard cases take 108 calls")
	contains(t, worse.stdout, "model-written", "does not answer back", "no ledger")
	contains(t, string(must(os.ReadFile(page))(t)), "The candidate is worse", "The answer is 12.")
	if mode := must(os.Stat(page))(t).Mode(); mode != 0o600 {
		t.Errorf("the page's mode is %v", mode)
	}
	redirected := try("--candidate-endpoint", other)
	redirected.fails(t, 1, "54 of 54 cases were left out")
	if strays.Load() > 0 || strings.Contains(worse.stdout+worse.stderr+redirected.stdout+redirected.stderr, key) {
		t.Errorf("%d requests or keys went astray, or the key was printed", strays.Load())
	}
	try("--candidate-model", "n", "--use-proxy").fails(t, 1)
	if strays.Load() == 0 {
		t.Error("--use-proxy did not")
	}
	try().fails(t, 2, "name a candidate")
	substrate(t, "trial", "--candidate-model", "m").fails(t, 2, "there is no default")
}

func TestATrialWritesItsPageThoughNobodyReadsItsOutput(t *testing.T) {
	t.Parallel()
	page := filepath.Join(t.TempDir(), "trial.html")
	cmd := command("trial", "--endpoint", endpointOf(t, demo.Model), "--model", "m", "--candidate-model", "n", "--size", "2", "--html", page)
	must(cmd.StdoutPipe())(t).Close()
	if err := cmd.Run(); err == nil {
		t.Error("the report went into a closed pipe")
	}
	contains(t, string(must(os.ReadFile(page))(t)), "2 compared")
}

func TestAnInterruptedTrialReportsAndIsNoted(t *testing.T) {
	t.Parallel()
	var calls atomic.Int64
	slow := endpointOf(t, scripted.Model(func(r *http.Request, _ string) scripted.Reply {
		if calls.Add(1) > 6 {
			<-r.Context().Done()
		}
		return scripted.Says("Why?")
	}))
	s := serve(t)
	s.send(event.Event{Type: event.Turn, AgentID: "mia", ID: "t", Input: "54"}) // too little history, so the hard cases are used
	cmd := command("trial", "--data", s.data, "--endpoint", slow, "--model", "m", "--candidate-model", "n", "--concurrency", "1", "--fail-if-worse")
	var out logBuffer
	cmd.Stdout = &out
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	eventually(t, "the seventh call", func() bool { return calls.Load() > 6 })
	if err := cmd.Process.Signal(os.Interrupt); err != nil || cmd.Wait() == nil || cmd.ProcessState.ExitCode() != 1 {
		t.Fatal(err, cmd.ProcessState)
	}
	contains(t, out.String(), "it was interrupted", "3 compared, 51 left out")
	contains(t, s.run("audit", "export", "-o", "-").ok(t), `"verdict":"unknown"`)
}
