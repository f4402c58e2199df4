package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/api/client"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
)

// lesson makes ten turns, apart by gap, and ten answers of which some are right.
func lesson(agent string, start time.Time, gap time.Duration, right int) (events []event.Event) {
	for i := range 10 {
		at, credit := start.Add(time.Duration(i)*gap), 0.0
		if i < right {
			credit = 1
		}
		events = append(events,
			event.Event{Type: event.Turn, AgentID: agent, ID: fmt.Sprint(at.UnixNano()), Time: at, Input: "1/2 + 1/3?", Output: "Find a common denominator."},
			event.Event{Type: event.Practice, AgentID: agent, Time: at, Correct: &credit, Skill: "fractions"})
	}
	return events
}

func TestTheLoop(t *testing.T) {
	t.Parallel()
	memory := t.TempDir()
	tokenFile := filepath.Join(t.TempDir(), "engine.token")
	s := serve(t, "--config", writeFile(t, "substrate.yaml", "alerts: {goodhart: any_move}"), "--agent", "mia", "--memory", memory, "--engine-token-file", tokenFile,
		"--identity", writeFile(t, "identity.yaml", "name: Pip\nlanguage: en\nchild: {name: Mia, grade: 5}\n"))
	prompt := func() client.Prompt {
		engine := must(client.New(s.url, string(must(os.ReadFile(tokenFile))(t))))(t)
		return must(engine.Prompt(t.Context(), "mia", client.PromptOptions{Fresh: true}))(t)
	}
	first := prompt()
	contains(t, first.Prefix, "Pip", "Mia")
	contains(t, first.Runtime, "no data")

	now := time.Now()
	s.send(lesson("mia", now.Add(-48*time.Hour), time.Hour, 9)...)
	s.sync()
	if b := s.board("mia"); b.Alert != nil || *b.Dims["accuracy_7d"].Value != 0.9 || *b.Dims["engagement_7d"].Value != 0 {
		t.Fatalf("after a slow, accurate lesson: %s", b.Text)
	}
	const warning = "teaching quality"
	if calm := prompt(); strings.Contains(calm.Runtime, warning) {
		t.Errorf("a warning before any alert:\n%s", calm.Runtime)
	}

	s.send(lesson("mia", now.Add(-time.Hour), time.Minute, 3)...)
	if err := os.WriteFile(filepath.Join(memory, "profile.md"), []byte("Likes dinosaurs."), 0o600); err != nil {
		t.Fatal(err)
	}
	s.sync()
	alerted := must(s.client(auth.Agent, "mia").OwnScoreboard(t.Context()))(t)
	if alerted.Alert == nil || *alerted.Alert != score.GoodhartRisk {
		t.Fatalf("engagement rose and accuracy fell, with no alert: %s", alerted.Text)
	}
	warned := prompt()
	contains(t, warned.Runtime, warning, alerted.Text, "0.60 (a week ago: no data)")
	contains(t, warned.Memory, "Likes dinosaurs.")
	if days := must(s.admin.History(t.Context(), "mia", ""))(t).Items; len(days) < 2 || *days[0].Dims["accuracy_7d"].Value != 0.6 || *days[len(days)-1].Dims["accuracy_7d"].Value < 0.9 {
		t.Errorf("the history does not show the fall: %+v", days)
	}

	// Neither a restart nor losing the summaries moves the prefix or the scoreboard, or adds a record.
	before := s.board("mia")
	for _, lose := range []string{"nothing", "summary.db"} {
		s.stop()
		_ = os.Remove(filepath.Join(s.data, lose))
		s.start()
		after := s.board("mia")
		after.Judges = before.Judges
		if diff := cmp.Diff(before, after); diff != "" {
			t.Errorf("having lost %s, the scoreboard changed:\n%s", lose, diff)
		}
		for _, p := range []client.Prompt{warned, prompt()} {
			if p.Prefix != first.Prefix || p.Metadata != first.Metadata {
				t.Errorf("the prefix moved:\n%s", cmp.Diff(first, p))
			}
		}
	}
	s.sync()
	if b := s.board("mia"); b.Alert != nil || *b.Dims["accuracy_7d"].Prev != 0.6 || *b.Dims["accuracy_7d"].Trend != score.Flat {
		t.Errorf("prev did not survive the restarts: %+v", b.Dims["accuracy_7d"])
	}
	for _, secret := range []string{"mia", "Mia", "denominator", "eyJ"} {
		if strings.Contains(strings.ReplaceAll(s.log.String(), s.data, ""), secret) {
			t.Errorf("the log has %q", secret)
		}
	}
}
