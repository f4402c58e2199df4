package e2e

import (
	"encoding/csv"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/cmd/substrate/internal/importer"
	"github.com/teachclaw/substrate/cmd/substrate/internal/testenv"
	"github.com/teachclaw/substrate/score"
)

// imports runs an import, and checks how many rows it stored and how many were there already.
func (s *server) imports(accepted, duplicates int, args ...string) {
	s.t.Helper()
	got := decode[importer.Result](s.t, s.run(append([]string{"import", "--json"}, args...)...).ok(s.t))
	if got.Accepted != accepted || got.Duplicates != duplicates || got.Rows != accepted+duplicates {
		s.t.Errorf("import %v: %+v, want %d accepted and %d duplicates", args, got, accepted, duplicates)
	}
}

func TestImportedPracticeGivesTheExpectedValues(t *testing.T) {
	t.Parallel()
	args := []string{testenv.Shared(t, "practice/practice.csv"), "--type", "practice", "--map", "user_id=agent_id"}
	expected := must(csv.NewReader(strings.NewReader(string(must(os.ReadFile(testenv.Shared(t, "practice/expected.csv")))(t)))).ReadAll())(t)
	s := serve(t, "--timezone", "Asia/Shanghai")
	s.imports(10873, 0, args...)
	s.imports(0, 10873, args...)

	type class struct {
		Agents []score.Board `json:"agents"`
	}
	boards := map[string]score.Board{}
	for _, board := range decode[class](t, s.run("scoreboard", "--at", "2026-05-08T12:00:00Z", "--json").ok(t)).Agents {
		boards[board.AgentID] = board
	}
	keys, students := expected[0], expected[1:]
	if len(students) != 186 || len(boards) != len(students) {
		t.Fatalf("%d scoreboards for %d students", len(boards), len(students))
	}
	for _, student := range students {
		for i := 1; i < len(keys); i++ {
			got, want := boards[student[0]].Dims[keys[i]].Value, student[i]
			if (got == nil) != (want == "") {
				t.Errorf("%s of %s: null is %t, want %q", keys[i], student[0], got == nil, want)
			} else if got != nil && math.Abs(*got-must(strconv.ParseFloat(want, 64))(t)) > 1e-9 {
				t.Errorf("%s of %s is %v, want %s", keys[i], student[0], *got, want)
			}
		}
	}
}

func TestImportedCreditMustQuoteAnImportedTurn(t *testing.T) {
	t.Parallel()
	turns := testenv.Shared(t, "dialogues/turns.jsonl")
	s := serveWith(t, "judges: {rules: {enabled: false}}")
	s.imports(2051, 0, turns)

	turn := must(s.admin.Turns(t.Context(), "tutor-0", score.Query{}))(t).Items[0]
	credit := func(quote string) string {
		return writeFile(t, "credit.jsonl", fmt.Sprintf(
			`{"type": "evidence", "agent_id": "tutor-0", "turn_id": %q, "dim": "accuracy", "score_delta": 1, "evidence_snippet": %q}`, turn.ID, quote))
	}
	s.run("import", credit("")).fails(t, 1, "nothing was stored", "line 1", "evidence_snippet")
	s.run("import", credit("words that no tutor said")).fails(t, 1, "nothing was stored", "line 1", "evidence_snippet", "turn")
	s.imports(1, 0, credit(turn.Output))

	stored := must(s.admin.Evidence(t.Context(), "tutor-0", score.Query{}))(t).Items
	if len(stored) != 1 || stored[0].Snippet != turn.Output {
		t.Errorf("the ledger's evidence is %+v, want only the credit that quotes %q", stored, turn.Output)
	}
}

func TestImportKeepsIdenticalRowsAndDoublesNothing(t *testing.T) {
	t.Parallel()
	s := serve(t)
	const answers = "\ufeff三年级练习;\r\n\r\n时间;Correct\r\n2026/5/11 9:30;对\r\n2026/5/11 9:30;对\r\n2026/5/11 9:31;0,5\r\n"
	args := []string{"--type", "practice", "--agent", "小雨", "--map", "时间=time", "--timezone", "Asia/Shanghai"}
	file := writeFile(t, "练习.csv", answers)
	s.imports(3, 0, append(args, file, "--dry-run")...)
	s.imports(3, 0, append(args, file)...)

	piped := command(append([]string{"import", "-"}, args...)...)
	piped.Stdin = strings.NewReader(answers + "2026/5/11 9:30;对\r\n")
	piped.Env = append(piped.Env, "SUBSTRATE_URL="+s.url, "SUBSTRATE_TOKEN="+s.token(auth.Source, ""))
	contains(t, finish(t, piped).ok(t), "Stored: 1.", "Already there: 3.")

	for at, want := range map[string]int{"01:29": 0, "01:30": 3, "01:31": 4} {
		board := must(s.admin.Scoreboard(t.Context(), "小雨", must(time.Parse(time.RFC3339, "2026-05-11T"+at+":00Z"))(t)))(t)
		if got := board.Dims["accuracy_all"].N; got != want {
			t.Errorf("%d answers by %s UTC, want %d", got, at, want)
		}
	}
}

func TestImportRefusesAWholeFileAndNamesThePlace(t *testing.T) {
	t.Parallel()
	s := serve(t)
	good := "agent_id,correct\n" + strings.Repeat("mia,1\n", 1500) // more than one request
	practice := func(content string, args ...string) outcome {
		return s.run(append([]string{"import", writeFile(t, "answers.csv", content), "--type", "practice", "--time", "2026-05-11T09:30:00Z"}, args...)...)
	}
	practice(good+"mia,maybe\n").fails(t, 1, "answers.csv", `line 1502, column 2 ("correct")`, `"maybe"`)
	practice(good+"leo,1\n", "--token", s.token(auth.Source, "mia")).fails(t, 1, `line 1502, column 1 ("agent_id")`, "another agent")
	practice("user,correct\nmia,1\n").fails(t, 1, `unknown column "user"`, "--map")
	practice(good, "--token", "wrong").fails(t, 1, "belongs to this daemon")
	s.run("import", "missing.csv").fails(t, 1, "missing.csv", "no such file")
	for _, wrong := range [][]string{{"--map", "user"}, {"--map", "user=pupil"}, {"--timezone", "Mars"}, {"--type", "quiz"}, {"--encoding", "morse"}} {
		practice(good, wrong...).fails(t, 2, wrong[1], "--help")
	}
	if agents := must(s.admin.Agents(t.Context()))(t); len(agents) > 0 {
		t.Errorf("refused files stored %+v", agents)
	}
}
