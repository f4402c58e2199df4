package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
)

func (s *server) promptOfMia() answer {
	s.t.Helper()
	return s.call(s.token(auth.Engine, "mia"), "GET /v1/agents/mia/prompt", "")
}

func TestAnUnchangedIdentityFileReplacesNothing(t *testing.T) {
	t.Parallel()
	file := writeFile(t, "identity.yaml", "name: Pip\ntimezone: Asia/Tokyo\n")
	s := &server{t: t, data: filepath.Join(t.TempDir(), "data"), args: []string{"--agent", "mia", "--identity", file}}
	newer := event.Event{Type: event.Identity, AgentID: "mia", Name: "Pip", Instructions: "Use number lines."}
	withLedger(t, s.data, time.Now().Add(-time.Minute), func(l *ledger.Ledger) { // as format 1 has it, with no note of the file
		fromFile := event.Event{Type: event.Identity, AgentID: "mia", Name: "Pip", Timezone: "Asia/Tokyo"}
		must(l.Append(t.Context(), ledger.Batch{Writer: event.Writer{Role: "daemon", Route: "identity_file"}, Events: []event.Event{fromFile}}))(t)
		must(l.Append(t.Context(), ledger.Batch{Events: []event.Event{newer}}))(t)
	})
	s.start()
	s.promptOfMia().is(t, http.StatusOK, "Use number lines.")

	must(0, os.WriteFile(file, []byte("name: Quill\n"), 0o600))(t)
	s.restart()
	s.promptOfMia().is(t, http.StatusOK, "Quill", "Asia/Tokyo")

	s.send(newer)
	must(0, os.WriteFile(file, []byte("# Only a comment is new.\r\nname: Quill\r\n"), 0o600))(t)
	s.restart()
	s.promptOfMia().is(t, http.StatusOK, "Use number lines.")

	s.run("erase", "mia", "--yes").ok(t)
	s.run("revive", "mia").ok(t)
	s.restart()
	s.promptOfMia().is(t, http.StatusConflict, "identity_required")
	contains(t, s.log.String(), "still the erased child's")
}

func TestAnIdentityInheritsItsZoneAndLanguage(t *testing.T) {
	t.Parallel()
	s := serve(t)
	identity := func(agent, id, language, zone string) event.Event {
		return event.Event{Type: event.Identity, AgentID: agent, ID: id, Name: "Pip", Language: language, Timezone: zone}
	}
	bare := identity("posted", "bare", "", "")
	s.send(identity("posted", "first", "en", "America/Denver"), bare)
	s.send(identity("imported", "first", "en", "America/Denver"))
	s.run("import", writeFile(t, "identities.csv", "type,agent_id,name\nidentity,imported,Quill\n")).ok(t)
	s.send(identity("moved", "first", "en", "America/Denver"), identity("moved", "zone", "", "Asia/Tokyo"), identity("moved", "last", "", ""))
	s.send(identity("switched", "first", "en", "America/Denver"), identity("switched", "language", "zh", ""))
	s.send(identity("never", "first", "", ""), identity("never", "second", "", ""))
	if again := must(s.admin.Send(t.Context(), bare))(t); again.Duplicates != 1 {
		t.Errorf("sent again: %+v", again)
	}
	s.stop()
	withLedger(t, s.data, time.Now(), func(l *ledger.Ledger) {
		for agent, want := range map[string]string{
			"posted": "en America/Denver", "imported": "en America/Denver", "moved": "en Asia/Tokyo", "switched": "zh America/Denver", "never": "zh ",
		} {
			e := must(l.Identity(agent, time.Now()))(t).Event
			if got := e.Language + " " + e.Timezone; got != want || e.ID == "first" {
				t.Errorf("%s: identity %s has %q, want %q", agent, e.ID, got, want)
			}
		}
	})
}

func TestAMissingMemoryFolderAccusesNobody(t *testing.T) {
	t.Parallel()
	folder := filepath.Join(t.TempDir(), "not-mounted")
	s := serve(t, "--agent", "mia", "--memory", folder)
	violations := func(id string) string {
		s.send(event.Event{Type: event.Turn, AgentID: "mia", ID: id, Input: "你好", Output: "我记得你上次说过你喜欢恐龙。"})
		s.sync()
		return s.call(s.token(auth.Auditor, ""), "GET /v1/agents/mia/turns?violations=true", "").is(t, http.StatusOK)
	}
	lacksAll(t, "the violations, with no folder,", violations("unknown"), "unknown")
	must(0, os.Mkdir(folder, 0o700))(t)
	contains(t, violations("empty"), `"id":"empty"`)
}
