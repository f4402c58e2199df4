package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/audit"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
)

// An auditVerdict is what 'audit verify --json' prints.
type auditVerdict struct {
	audit.Report
	OK         bool                `json:"ok"`
	Recomputed score.Recomputation `json:"recomputed"`
	FirstBad   *uint64             `json:"first_bad_record"`
}

// enrol gives an agent an identity, a lesson, and credit for a turn in which it says the words.
func enrol(agent, words string, at time.Time) []event.Event {
	return append(lesson(agent, at.Add(-time.Hour), time.Minute, 7),
		event.Event{Type: event.Identity, AgentID: agent, Time: at, Name: "Pip", Child: event.Child{Notes: words}},
		event.Event{Type: event.Turn, AgentID: agent, ID: "quoted", Time: at, Input: "Hello", Output: "Think of " + words},
		event.Event{Type: event.Evidence, AgentID: agent, Time: at, TurnID: "quoted", Dim: "accuracy", ScoreDelta: new(1.0), Snippet: words})
}

// serveTwoChildren starts a daemon that has scored mia-kept and 小波-gone.
func serveTwoChildren(t *testing.T, args ...string) *server {
	s := serve(t, args...)
	s.send(slices.Concat(enrol("mia-kept", "dinosaurs", time.Now()), enrol("小波-gone", "外婆家的猫", time.Now()))...)
	s.sync()
	return s
}

func (s *server) logKey() string {
	s.t.Helper()
	return must(s.admin.VerifierKey(s.t.Context()))(s.t)
}

// audited takes an export, with words unless told otherwise, which must verify with its scores, and returns its content and the verdict.
func (s *server) audited(filters ...string) (string, auditVerdict) {
	s.t.Helper()
	path := filepath.Join(s.t.TempDir(), "export.jsonl")
	if !slices.Contains(filters, "--no-text") {
		filters = append(filters, "--text")
	}
	s.run(append([]string{"audit", "export", "-o", path}, filters...)...).ok(s.t)
	verdict := substrate(s.t, "audit", "verify", path, "--key", s.logKey(), "--json").ok(s.t)
	return string(must(os.ReadFile(path))(s.t)), decode[auditVerdict](s.t, verdict)
}

// withLedger opens a stopped daemon's ledger on a clock that stands at now.
func withLedger(t testing.TB, data string, now time.Time, do func(*ledger.Ledger)) {
	t.Helper()
	l := must(ledger.Open(data, ledger.Options{Now: func() time.Time { return now }}))(t)
	defer func() { must(0, l.Close())(t) }()
	do(l)
}

func lacksAll(t testing.TB, what, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if strings.Contains(text, word) {
			t.Errorf("%s has %q", what, word)
		}
	}
}

func TestExportsVerifyWhateverTheyDisclose(t *testing.T) {
	t.Parallel()
	s := serveTwoChildren(t)
	file, v := s.audited()
	contains(t, file, "dinosaurs", "外婆家的猫", `"kind":"export"`)
	if !v.OK || v.Disclosed != v.Records || v.Evidence.Credit != 2 || v.Evidence.Found != 2 || v.Recomputed.Agree != 2 {
		t.Errorf("the whole export: %+v", v)
	}

	file, v = s.audited("--agent", "小波-gone")
	contains(t, file, "外婆家的猫")
	lacksAll(t, "one child's export", file, "mia-kept", "dinosaurs")
	if v.Withheld == 0 || v.Gaps != 0 || v.OnlyAgent == "" || v.Evidence.Found != 1 || v.Recomputed.Agree != 1 || v.Recomputed.NotDisclosed != 1 {
		t.Errorf("one child's export: %+v", v)
	}

	file, v = s.audited("--no-text")
	lacksAll(t, "an export without text", file, "dinosaurs", "外婆家的猫", "denominator", "Pip")
	if v.Withheld != 0 || v.TextWithheld == 0 || v.Evidence.Unchecked != 2 || v.Recomputed.Agree != 2 {
		t.Errorf("an export without text: %+v", v)
	}

	auditor := s.token(auth.Auditor, "")
	unasked := s.run("audit", "export", "-o", "-").ok(t) + s.call(auditor, "GET /v1/audit/export", "").body
	contains(t, unasked, "mia-kept")
	lacksAll(t, "an export that did not ask for words", unasked, "dinosaurs", "外婆家的猫", "Pip")
	s.call(auditor, "GET /v1/audit/export?text=true", "").is(t, http.StatusOK, "dinosaurs")
	s.call(auditor, "GET /v1/audit/export?text=true&no_text=true", "").is(t, http.StatusBadRequest, "contradict")
	s.run("audit", "export", "-o", "-", "--text", "--no-text").fails(t, 2, "contradict")

	kept := writeFile(t, "export.jsonl", "an earlier export")
	s.run("audit", "export", "-o", kept, "--agent", "nobody").fails(t, 1, "no such agent")
	contains(t, string(must(os.ReadFile(kept))(t)), "an earlier export")
	s.call(s.token(auth.Auditor, ""), "GET /v1/audit/export?notext=true", "").is(t, http.StatusBadRequest, "no_text")
}

func TestVerifyNamesTheFirstBadRecord(t *testing.T) {
	t.Parallel()
	s := serveTwoChildren(t)
	file, _ := s.audited()
	key := writeFile(t, "log.key", s.run("audit", "key").ok(t))
	s.stop() // Verifying needs no daemon.
	verify := func(file string) outcome {
		return substrate(t, "audit", "verify", writeFile(t, "export.jsonl", file), "--key", key, "--json")
	}
	verify("\ufeff" + strings.ReplaceAll(file, "\n", "\r\n")).ok(t)

	lines := strings.SplitAfter(file, "\n")
	wrong := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, `"correct":0`) })
	swapped := slices.Clone(lines)
	swapped[wrong], swapped[wrong+1] = lines[wrong+1], lines[wrong]
	for reason, file := range map[string]string{
		"facts are not what its leaf commits to": strings.ReplaceAll(file, `"correct":0`, `"correct":1`),
		"dropped":                                strings.Replace(file, lines[wrong], "", 1),
		"reordered":                              strings.Join(swapped, ""),
		"cut short":                              strings.Join(lines[:wrong], ""),
		"it is missing":                          strings.Join(lines[:wrong], "") + lines[len(lines)-2],
	} {
		got := verify(file)
		got.fails(t, 1, fmt.Sprintf("record %d (line %d)", wrong, wrong+1), reason)
		if v := decode[auditVerdict](t, got.stdout); v.OK || v.FirstBad == nil || *v.FirstBad != uint64(wrong) {
			t.Errorf("%s: %s", reason, got.stdout)
		}
	}
	verify(gzipText(t, []byte(file))).fails(t, 1, "not compressed")

	// Withholding a wrong answer breaks no hash, and fails all the same.
	bare := fmt.Sprintf(`{"seq":%d,%s`, wrong, lines[wrong][strings.LastIndex(lines[wrong], `"leaf":`):])
	withGap := substrate(t, "audit", "verify", writeFile(t, "export.jsonl", strings.Replace(file, lines[wrong], bare, 1)), "--key", key)
	withGap.fails(t, 1, fmt.Sprintf("record %d (line %d): it is withheld", wrong, wrong+1))
	contains(t, withGap.stdout, "Gaps: 1 of")
	lacksAll(t, "the verdict on a gap", withGap.stdout, "Verified")

	withLedger(t, t.TempDir(), time.Now(), func(other *ledger.Ledger) { key = other.VerifierKey() })
	verify(file).fails(t, 1, "not signed by this key")
}

func TestACheckpointKeptElsewhereCatchesARewrite(t *testing.T) {
	t.Parallel()
	s := serveTwoChildren(t)
	key, early := s.logKey(), writeFile(t, "early", s.run("audit", "checkpoint").ok(t))
	s.stop()
	rewritten := &server{t: t, data: t.TempDir()}
	must(0, os.CopyFS(rewritten.data, os.DirFS(s.data)))(t)
	s.start()
	s.send(judgedTurn("mia-kept", "cruel", "I got 4", "Wrong again."))
	late := writeFile(t, "late", s.run("audit", "checkpoint").ok(t))
	proof := writeFile(t, "proof.json", s.run("audit", "prove", "3").ok(t))
	contains(t, substrate(t, "audit", "check", proof, "--key", key).ok(t), "record 3")
	s.run("audit", "prove", "99999").fails(t, 1, "past the end")

	rewritten.start()
	rewritten.send(lesson("mia-kept", time.Now().Add(-time.Hour), time.Second, 10)...)
	since := func(s *server, checkpoint string) outcome {
		file, _ := s.audited()
		verify := command("audit", "verify", "-", "--key", key, "--since", checkpoint)
		verify.Stdin = strings.NewReader(file)
		return finish(t, verify)
	}
	contains(t, since(s, late).ok(t)+since(rewritten, early).ok(t), "only grown")
	since(rewritten, late).fails(t, 1, "history was rewritten")
}

func TestRecomputingCatchesAForgedScore(t *testing.T) {
	t.Parallel()
	s := serveTwoChildren(t)
	s.stop()
	var forged uint64
	withLedger(t, s.data, time.Now(), func(l *ledger.Ledger) {
		var snapshot score.Snapshot
		must(0, json.Unmarshal(must(l.Latest("mia-kept", score.KindSnapshot, ""))(t).Facts, &snapshot))(t)
		for key, reading := range snapshot.Values {
			reading.Prev = reading.Value
			snapshot.Values[key] = reading
		}
		snapshot.Values["accuracy_7d"], forged = score.Reading{Value: new(0.95), Prev: new(0.7), N: 10}, l.Size()
		must(l.Append(t.Context(), ledger.Batch{Notes: []ledger.Note{{Kind: score.KindSnapshot, Agent: "mia-kept", Facts: snapshot}}}))(t)
	})
	s.start()
	file := writeFile(t, "export.jsonl", s.run("audit", "export", "-o", "-", "--no-text").ok(t))
	contains(t, substrate(t, "audit", "verify", file, "--key", s.logKey(), "--recompute=false").ok(t), "scores, which were not checked")
	substrate(t, "audit", "verify", file, "--key", s.logKey()).
		fails(t, 1, fmt.Sprintf("record %d: accuracy_7d is stored as 0.95", forged), "give 0.7")
}

func TestASnapshotOfAnUnknownScoringVersionDoesNotVerify(t *testing.T) {
	t.Parallel()
	withLedger(t, t.TempDir(), time.Now(), func(l *ledger.Ledger) {
		must(l.Append(t.Context(), ledger.Batch{Events: enrol("mia", "dinosaurs", time.Now())}))(t)
		forged := l.Size()
		must(l.Append(t.Context(), ledger.Batch{Notes: []ledger.Note{{Kind: score.KindSnapshot, Agent: "mia", Facts: score.Snapshot{Scoring: 99}}}}))(t)
		var file strings.Builder
		must(0, l.Export(t.Context(), &file, ledger.ExportOptions{}))(t)
		substrate(t, "audit", "verify", writeFile(t, "export.jsonl", file.String()), "--key", l.VerifierKey()).
			fails(t, 1, fmt.Sprintf("record %d: it claims a scoring version", forged))
	})
}

func TestRotatingTheSecretKeepsTheLedger(t *testing.T) {
	t.Parallel()
	tokenFile := filepath.Join(t.TempDir(), "engine.token")
	s := serve(t, "--agent", "mia", "--engine-token-file", tokenFile)
	s.send(enrol("mia", "dinosaurs", time.Now())...)
	const route = "GET /v1/agents/mia/prompt"
	engineToken := func() string { return string(must(os.ReadFile(tokenFile))(t)) }
	key, old := s.logKey(), engineToken()
	s.call(old, route, "").is(t, http.StatusOK)

	s.run("token", "rotate").ok(t)
	s.call(old, route, "").is(t, http.StatusUnauthorized)
	s.call(engineToken(), route, "").is(t, http.StatusOK, "dinosaurs")
	s.kill()
	s.start()
	s.call(old, route, "").is(t, http.StatusUnauthorized)
	if file, _ := s.audited(); s.logKey() != key || !strings.Contains(file, `"kind":"rotation"`) {
		t.Error("the rotation changed the log's key, or is not recorded")
	}
}
