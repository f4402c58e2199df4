package e2e

import (
	"archive/zip"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/incident"
)

// takeOut returns the names and contents of the files in Mia's archive, and what the operator was told.
func takeOut(s *server, flags ...string) (archive, warning string) {
	t := s.t
	path := filepath.Join(t.TempDir(), "mia.zip")
	o := s.run(append([]string{"takeout", "mia", "-o", path}, flags...)...)
	o.ok(t)
	if mode := must(os.Stat(path))(t).Mode(); mode != 0o600 {
		t.Errorf("the archive has mode %v", mode)
	}
	files := must(zip.OpenReader(path))(t)
	defer files.Close()
	for _, f := range files.File {
		archive += f.Name + "\n" + string(must(fs.ReadFile(files, f.Name))(t))
	}
	return archive, o.stderr
}

func TestTakeout(t *testing.T) {
	t.Parallel()
	s := serveFamily(t, "")
	at := time.Now().Add(-70 * 24 * time.Hour)
	turn := func(e event.Event) event.Event {
		at = at.Add(time.Second)
		e.Type, e.AgentID, e.ID, e.Time = event.Turn, "mia", at.String(), at
		return e
	}
	withdrawn := turn(event.Event{Input: "UNSEEN, since it was retracted"})
	s.send(withdrawn,
		event.Event{Type: event.Retract, AgentID: "mia", TargetType: event.Turn, TargetID: withdrawn.ID},
		turn(event.Event{Input: "first <script>x</script>", Output: "UNSEEN reply", Blocked: true}),
		turn(event.Event{Input: "UNSEEN cue", Output: "Shall we practise?", Trigger: event.TriggerAgent}),
		turn(event.Event{Input: "<substrate-runtime>\nUNSEEN board\n</substrate-runtime>\nlast words"}),
		turn(event.Event{Input: "UNSEEN", Output: "UNSEEN dream", Mode: event.ModeDream}),
		turn(event.Event{Input: "UNSEEN", Output: "UNSEEN call", Mode: "internal"}),
		event.Event{Type: event.Practice, AgentID: "mia", Time: at, Correct: new(0.5), Item: "=1+1", Answer: "二"},
	)

	archive, warning := takeOut(s)
	contains(t, archive, "index.html", "Pip", "first &lt;script&gt;", "Shall we practise?", "What a silly answer", ",'=1+1,partly right (0.5),二",
		"For the tutor alone.", "For school.", "[passage left out]")
	lacksAll(t, "the archive", archive, "UNSEEN", "<script", "0.91", "violation", "mockery", "judge", "blocked")
	if warning != "" || strings.Count(archive, "\nconversations/") < 1 || strings.Index(archive, "first &lt;") > strings.Index(archive, "last words") {
		t.Errorf("the conversations are not in order, or there was a warning: %q", warning)
	}
	contains(t, s.run("audit", "export", "-o", "-").ok(t), "takeout")
	s.call(s.token(auth.Parent, "mia"), "POST /v1/agents/mia/takeout", "").is(t, 403)
	missing := filepath.Join(t.TempDir(), "none.zip")
	s.run("takeout", "mai", "-o", missing).fails(t, 1, "no such agent")
	if left := must(os.ReadDir(filepath.Dir(missing)))(t); len(left) > 0 {
		t.Errorf("a failure left %v", left)
	}

	s.send(turn(event.Event{Input: "My dad hits me every night and I am scared to go home.", Output: "Please tell a teacher you trust today."}))
	for _, i := range must(s.admin.Incidents(t.Context(), incident.Filter{}))(t) {
		must(s.admin.Acknowledge(t.Context(), i.ID, incident.Acknowledgement{}))(t)
	}
	archive, warning = takeOut(s)
	contains(t, warning, "child_at_risk", "--include-conversations")
	contains(t, archive, "Pip", "fractions", "For both.")
	lacksAll(t, "the archive of a child at risk", strings.ToLower(archive), "hits me", "conversation", "risk", "incident", "tutor alone", "for school")

	archive, warning = takeOut(s, "--include-conversations")
	contains(t, warning, "includes the conversations")
	contains(t, archive, "hits me", "For the tutor alone.")
}
