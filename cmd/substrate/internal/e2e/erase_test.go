package e2e

import (
	"archive/tar"
	"bytes"
	"encoding/hex"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/audit"
	"github.com/teachclaw/substrate/ledger/event"
)

// filesYielding returns the files under dir that have one of the words in their name or content.
func filesYielding(t testing.TB, dir string, words ...string) (found []string) {
	t.Helper()
	must(0, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		for _, word := range words {
			if bytes.Contains(content, []byte(word)) || strings.Contains(path, word) {
				found = append(found, path)
				break
			}
		}
		return err
	}))(t)
	return found
}

// hasForgotten checks that nothing is left of 小波-gone, and leaves the daemon stopped.
func (s *server) hasForgotten(receipt audit.Receipt) {
	s.t.Helper()
	for _, e := range enrol("小波-gone", "外婆家的猫", time.Now())[19:] {
		if _, err := s.admin.Send(s.t.Context(), e); refusal(err) != "410 "+string(event.CodeErased) {
			s.t.Errorf("a late %s: %v", e.Type, err)
		}
	}
	admin := s.token(auth.Admin, "")
	for _, route := range []string{"scoreboard", "prompt", "turns", "evidence", "history", "review", "report", "usage"} {
		s.call(admin, "GET /v1/agents/小波-gone/"+route, "").is(s.t, http.StatusGone)
	}
	s.call(s.token(auth.Agent, "小波-gone"), "GET /api/internal/agent/scoreboard", "").is(s.t, http.StatusGone)
	lacksAll(s.t, "the list of agents", s.call(admin, "GET /v1/agents", "").is(s.t, http.StatusOK, "mia-kept"), "小波")
	file, v := s.audited()
	if lacksAll(s.t, "the export", file, "小波", "外婆"); v.Erased < 23 || v.Withheld != 0 || !strings.Contains(file, "dinosaurs") {
		s.t.Errorf("the export: %+v", v)
	}

	s.stop()
	lacksAll(s.t, "the log", s.log.String(), "小波", "外婆")
	summaries := string(must(os.ReadFile(filepath.Join(s.data, "summary.db")))(s.t))
	lacksAll(s.t, "summary.db", summaries, string(must(hex.DecodeString(receipt.Pseudonym))(s.t)))
	if found := filesYielding(s.t, s.data, "小波-gone", "外婆家的猫", receipt.Pseudonym); found != nil {
		s.t.Errorf("these still yield the child: %v", found)
	}
}

func TestErasingAChildWhoseKeyIsLost(t *testing.T) {
	t.Parallel()
	s := serveTwoChildren(t)
	s.stop()
	withLedger(t, s.data, time.Now(), func(l *ledger.Ledger) {
		must(0, os.Remove(filepath.Join(s.data, "keys", "rings", l.Pseudonym("小波-gone"), "facts")))(t)
	})
	s.start()
	s.hasForgotten(must(s.admin.Erase(t.Context(), "小波-gone"))(t))
}

func TestErasingAChild(t *testing.T) {
	t.Parallel()
	s := serveTwoChildren(t)
	s.call(s.token(auth.Engine, "小波-gone"), "GET /v1/agents/小波-gone/prompt", "").is(t, http.StatusOK, "外婆家的猫")
	keyFiles := must(filepath.Glob(filepath.Join(s.data, "keys", "rings", "*", "*")))(t)
	s.run("erase", "小波-gone").fails(t, 2, "--yes")
	s.run("erase", "nobody", "--yes").fails(t, 1, "no such agent")

	erased := s.run("erase", "小波-gone", "--yes")
	contains(t, erased.stderr, "older exports and backups", "tombstone")
	lacksAll(t, "the receipt", erased.ok(t), "小波")
	receipt := decode[audit.Receipt](t, erased.stdout)
	contains(t, strings.Join(keyFiles, "\n"), receipt.Pseudonym) // The id is sealed in one of these, so their going is what counts.
	check := func(receipt string) outcome {
		return substrate(t, "audit", "check", writeFile(t, "receipt.json", receipt), "--key", s.logKey())
	}
	contains(t, check(erased.stdout).ok(t), receipt.Pseudonym)
	check(strings.Replace(erased.stdout, receipt.Pseudonym, strings.Repeat("0", 32), 1)).fails(t, 1, "does not say what its record does")
	s.hasForgotten(receipt)

	s.start()
	s.run("revive", "mia-kept").fails(t, 1, "not erased")
	s.run("revive", "小波-gone").ok(t)
	s.send(event.Event{Type: event.Practice, AgentID: "小波-gone", Correct: new(1.0)})
	s.sync()
	if accuracy := s.board("小波-gone").Dims["accuracy_all"]; accuracy.N != 1 || accuracy.Prev != nil {
		t.Errorf("the revived id has a past: %+v", accuracy)
	}
	s.audited()
}

func TestAnErasureIsFinishedAfterACrash(t *testing.T) {
	t.Parallel()
	s := serveTwoChildren(t)
	s.restart()
	keys, summaries := t.TempDir(), must(os.ReadFile(filepath.Join(s.data, "summary.db")))(t)
	must(0, os.CopyFS(keys, os.DirFS(filepath.Join(s.data, "keys"))))(t)
	receipt := must(s.admin.Erase(t.Context(), "小波-gone"))(t)
	s.kill()

	// This is the disk as it was just after the erasure's record.
	contains(t, string(summaries), string(must(hex.DecodeString(receipt.Pseudonym))(t)))
	must(0, os.RemoveAll(filepath.Join(s.data, "keys")))(t)
	must(0, os.Rename(keys, filepath.Join(s.data, "keys")))(t)
	must(0, os.WriteFile(filepath.Join(s.data, "summary.db"), summaries, 0o600))(t)
	s.start()
	s.hasForgotten(receipt)
}

func TestARestartDoesNotBringBackAPinnedChild(t *testing.T) {
	t.Parallel()
	s := serve(t, "--agent", "mia", "--identity", writeFile(t, "identity.yaml", "name: Pip\nchild: {name: Mia Chen}\n"))
	s.run("erase", "mia", "--yes").ok(t)
	s.restart()
	s.sync()
	for _, route := range []string{"scoreboard", "prompt"} {
		s.call(s.token(auth.Engine, "mia"), "GET /v1/agents/mia/"+route, "").is(t, http.StatusGone)
	}
	file, _ := s.audited()
	lacksAll(t, "the export", file, "Mia Chen", `"mia"`)
}

func TestRetentionExpiresWordsAndKeepsNumbers(t *testing.T) {
	t.Parallel()
	s := &server{t: t, data: t.TempDir()}
	year, month, _ := time.Now().UTC().Date()
	for i, words := range []string{"long ago", "just within"} {
		then := time.Date(year, month-3+time.Month(i), 15, 0, 0, 0, 0, time.UTC)
		withLedger(t, s.data, then, func(l *ledger.Ledger) {
			must(l.Append(t.Context(), ledger.Batch{Events: append(lesson("mia", then.Add(-time.Hour), time.Minute, 7),
				event.Event{Type: event.Identity, AgentID: "mia", Name: "Pip", Tone: "tone of " + words},
				event.Event{Type: event.Identity, AgentID: words[:4], Name: "standing since " + words},
				event.Event{Type: event.Turn, AgentID: "mia", ID: words, Output: "said " + words + ". Other kids are ahead of you."})}))(t)
		})
	}
	s.start()
	s.sync()
	file, _ := s.audited()
	contains(t, file, "said long ago", "tone of long ago")
	s.stop()

	s.args = []string{"--config", writeFile(t, "substrate.yaml", "retention: {text_months: 2}")}
	s.start()
	s.scrape("").has(t, scrape{"expiry_waiting": 1}) // It was last run months ago.
	s.run("confirm-date", "2001-01-01").fails(t, 1, "the daemon's clock says")
	s.run("confirm-date", time.Now().Format(time.DateOnly)).ok(t)
	s.scrape("").has(t, scrape{"expiry_waiting": 0})
	eventually(t, "the expiry", func() bool { return strings.Contains(s.log.String(), "old text has expired") })
	s.stop()
	must(0, os.Remove(filepath.Join(s.data, "summary.db")))(t)
	s.start()
	s.sync()
	file, v := s.audited()
	contains(t, file, "said just within", "tone of just within", "standing since long ago")
	if lacksAll(t, "the export", file, "said long ago", "tone of long ago"); v.Expired < 12 || v.TextWithheld != 0 {
		t.Errorf("the export: %+v", v)
	}
	contains(t, s.run("rules", "--days", "200", "--json").ok(t), `"fired": 2`)
	contains(t, s.run("rules", "try", writeFile(t, "rules.yaml", "rules: [{id: comparison, mode: off}]")).ok(t), "could not be read", "cleared 1")
	if accuracy := s.board("mia").Dims["accuracy_all"]; accuracy.N != 20 || *accuracy.Value != 0.7 {
		t.Errorf("accuracy is %+v", accuracy)
	}
	admin := s.token(auth.Admin, "")
	s.call(admin, "GET /v1/agents/long/prompt", "").is(t, http.StatusOK, "standing since long ago")
	lacksAll(t, "the list of turns", s.call(admin, "GET /v1/agents/mia/turns", "").is(t, http.StatusOK, `"long ago"`), "said long ago")
}

func TestBackupAndRestore(t *testing.T) {
	t.Parallel()
	old := serveTwoChildren(t)
	old.call(old.token(auth.Source, ""), postTraces, rootSpanJSON(1, "input.value", "of no known child"), otlpJSON...).is(t, http.StatusOK)
	if waiting := must(os.ReadDir(filepath.Join(old.data, "waiting")))(t); len(waiting) != 1 {
		t.Fatalf("%d traces wait for their agent", len(waiting))
	}
	before := writeFile(t, "before", old.run("audit", "checkpoint").ok(t))
	backup := filepath.Join(t.TempDir(), "backup.tar")
	old.run("backup", "-o", backup).ok(t)
	content := must(os.ReadFile(backup))(t)
	files := tar.NewReader(bytes.NewReader(content))
	for file, err := files.Next(); err == nil; file, err = files.Next() {
		lacksAll(t, "the backup", file.Name, "waiting", "token.key", "log.key", "summary")
	}
	receipt := old.run("erase", "小波-gone", "--yes").ok(t)
	receiptFile := writeFile(t, "receipt.json", receipt)

	s := &server{t: t, data: filepath.Join(t.TempDir(), "restored")}
	s.run("restore", backup).fails(t, 2, "would come back", "--no-receipts")
	s.run("restore", backup, "--receipt", t.TempDir()).fails(t, 2, "there is no receipt")
	s.run("restore", backup, "--receipt", receiptFile, "--no-receipts").fails(t, 2, "contradict")
	s.run("restore", "--no-receipts", writeFile(t, "cut.tar", string(content[:len(content)/2]))).fails(t, 1, "nothing was restored", "cut short")
	old.run("restore", backup, "--no-receipts").fails(t, 1, "not empty")
	contains(t, s.run("restore", backup, "--receipt", filepath.Dir(receiptFile)).ok(t), "Erased again: 1")
	s.start()
	if diff := cmp.Diff(old.board("mia-kept").Dims, s.board("mia-kept").Dims); diff != "" {
		t.Errorf("the scoreboard changed:\n%s", diff)
	}
	s.call(old.token(auth.Admin, ""), "GET /v1/agents", "").is(t, http.StatusUnauthorized)
	file, v := s.audited()
	if len(v.Restores) != 1 || v.Restores[0].Key != old.logKey() || strings.HasPrefix(old.logKey(), v.Origin) {
		t.Errorf("the restored log is %s, and cites %+v", v.Origin, v.Restores)
	}
	verify := []string{"audit", "verify", writeFile(t, "export.jsonl", file), "--key", s.logKey(), "--since"}
	substrate(t, append(verify, before)...).ok(t)
	substrate(t, append(verify, receiptFile)...).fails(t, 1, "the rest were lost")
	s.hasForgotten(decode[audit.Receipt](t, receipt))
}
