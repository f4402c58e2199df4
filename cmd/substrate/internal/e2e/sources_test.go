package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/api/intake/source"
	"github.com/teachclaw/substrate/cmd/substrate/internal/testenv"
)

// pulled syncs, and returns how each source did.
func (s *server) pulled() []source.Status {
	s.t.Helper()
	s.sync()
	return decode[struct {
		Sources []source.Status `json:"sources"`
	}](s.t, s.call(s.token(auth.Auditor, ""), "GET /v1/sources", "").is(s.t, http.StatusOK)).Sources
}

func TestPullingFromPostgres(t *testing.T) {
	t.Parallel()
	database := testenv.Postgres(t)
	session := func() func(sql string) {
		conn := must(pgx.Connect(t.Context(), database.URL))(t)
		t.Cleanup(func() { _ = conn.Close(t.Context()) })
		return func(sql string) {
			t.Helper()
			must(conn.Exec(t.Context(), sql))(t)
		}
	}
	run, slow, idle := session(), session(), session()
	run(`CREATE TABLE answers (n serial, pupil text DEFAULT 'mia', at timestamptz DEFAULT now(), ok numeric DEFAULT 1);
		CREATE TABLE turns (id text, agent_id text, at timestamp DEFAULT (now() AT TIME ZONE 'Asia/Shanghai'), reply text, usage jsonb);
		INSERT INTO answers (ok) SELECT 1 FROM generate_series(1, 1200);
		INSERT INTO answers (pupil, ok) VALUES ('leo', 0), ('mia', 7);
		INSERT INTO turns (id, agent_id, reply, usage) VALUES ('t1', 'mia', '先通分', '{"input_tokens": 9}'), ('t2', 'leo', '', NULL);
		CREATE ROLE reader LOGIN PASSWORD 'reader-password'; GRANT SELECT ON answers, turns TO reader`)
	_, host, _ := strings.Cut(database.URL, "@")
	settings := strings.ReplaceAll(`
sources:
  - name: answers
    postgres:
      dsn: DSN
      query: SELECT n AS id, at AS time, ok AS correct FROM answers WHERE pupil = {agent};
      cursor: id
      type: practice
  - name: turns
    postgres: {dsn: DSN, query: SELECT * FROM turns, cursor: at, overlap: 0s, type: turn, timezone: Asia/Shanghai, fields: {time: at, output: reply}}
`, "DSN", "{file: "+writeFile(t, "dsn", "postgres://reader:reader-password@"+host)+"}")
	check := func(settings string) outcome {
		return substrate(t, "serve", "--check", "--agent", "mia", "--config", writeFile(t, "substrate.yaml", settings))
	}
	contains(t, check(settings).ok(t), "answers (postgres): ok; rows: 100 good", "turns (postgres): ok; rows: 1 good, 0 bad, 1 for other agents")
	broken := check(strings.NewReplacer("pupil = {agent}", "n = {agent}", "cursor: at", "cursor: created").Replace(settings))
	if broken.fails(t, 1, "2 of 2"); !strings.Contains(broken.stdout, "created does not exist") || strings.Contains(broken.stdout, "mia") {
		t.Errorf("got %s", broken.stdout)
	}

	s := serveWith(t, settings, "--agent", "mia")
	expect := func(answers, turns int) []source.Status {
		t.Helper()
		got := s.pulled()
		if got[0].State != source.OK || got[1].State != source.OK || got[0].Accepted != answers || got[1].Accepted != turns {
			t.Fatalf("got %+v, want %d answers and %d turns", got, answers, turns)
		}
		return got
	}
	if p := expect(1200, 1)[0].Problems; len(p) != 1 || p[0].Row != "1202" {
		t.Errorf("bad rows: %+v", p)
	}
	if turn := s.turnEvents("mia")[0]; turn.Output != "先通分" || *turn.Usage.InputTokens != 9 || time.Since(turn.Time).Abs() > time.Hour {
		t.Errorf("got %+v", turn)
	}

	// One transaction takes a serial number, and one only its time. Rows after theirs are read, and read again, before they commit.
	idle("BEGIN")
	run("INSERT INTO turns (id, agent_id) VALUES ('t4', 'mia')")
	expect(0, 1)
	expect(0, 0)
	slow("BEGIN; INSERT INTO answers (ok) VALUES (0)")
	run("INSERT INTO answers (ok) VALUES (1)")
	expect(1, 0)
	s.restart()
	expect(0, 0)
	slow("COMMIT")
	idle("INSERT INTO turns (id, agent_id) VALUES ('t3', 'mia'); COMMIT")
	expect(1, 1)
	eventually(t, "the cursor to settle", func() bool { return expect(0, 0)[0].Duplicates == 1 })

	// Each writer holds a block of numbers, and the one with the lower block may use it at any time.
	run("ALTER SEQUENCE answers_n_seq CACHE 20")
	for _, write := range []func(string){slow, run, run, slow, idle, slow, run} {
		write("INSERT INTO answers (ok) VALUES (1)")
		expect(1, 0)
		expect(0, 0)
	}

	database.Stop()
	down := s.pulled()[0]
	dims := s.board("mia").Dims
	if accuracy := dims["accuracy_all"]; down.State != source.Failing || down.LastSuccess == nil || !accuracy.Stale || accuracy.N != 1209 || dims["plan_update_7d"].Stale {
		t.Errorf("got %+v and %+v", down, dims)
	}
	database.Start()
	if expect(0, 0); s.board("mia").Dims["accuracy_all"].Stale {
		t.Error("still stale")
	}
	if told := s.log.String() + down.LastError; strings.Contains(told, "reader-password") {
		t.Errorf("told %s", told)
	}
}

func TestAPostgresPullThatBreaksOffGoesOn(t *testing.T) {
	t.Parallel()
	database := testenv.Postgres(t)
	conn := must(pgx.Connect(t.Context(), database.URL))(t)
	defer conn.Close(t.Context())
	must(conn.Exec(t.Context(), `CREATE TABLE answers AS SELECT n AS id, now() AS time, '1' AS ok FROM generate_series(1, 1300) n;
		UPDATE answers SET ok = 'my words' WHERE id = 1200; CREATE INDEX ON answers (id); ALTER ROLE postgres SET enable_sort = off`))(t)
	s := serveWith(t, `sources: [{name: s, postgres: {dsn: {file: `+writeFile(t, "dsn", database.URL)+`}, type: practice, cursor: id,
  query: "SELECT id, time, 'mia' AS agent_id, ok::int AS correct FROM answers"}}]`)
	if got := s.pulled()[0]; got.Accepted != 1000 || !strings.Contains(got.LastError, "22P02") || strings.Contains(got.LastError, "my words") {
		t.Errorf("got %+v", got)
	}
	must(conn.Exec(t.Context(), "UPDATE answers SET ok = '0' WHERE id = 1200"))(t)
	s.restart()
	if got := s.pulled()[0]; got.State != source.OK || got.Counts != (source.Counts{Accepted: 300, Duplicates: 1}) {
		t.Errorf("got %+v", got)
	}
}

func TestAFeedIsCheckedAndThenPulledOnSchedule(t *testing.T) {
	t.Parallel()
	class := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `[{"id":1,"agent_id":"mia","time":"2026-01-05T08:00:00Z","right":true}]`)
	}))
	defer class.Close()
	settings := func(more string) string {
		return `sources: [{name: class, feed: {url: "` + class.URL + `", type: practice` + more + `}}]`
	}
	data := filepath.Join(t.TempDir(), "data")
	for more, want := range map[string]string{
		"":                             `row 1: correct is required, and the row has nothing at "correct"`,
		", token: {env: NO_SUCH_NAME}": "NO_SUCH_NAME is not set",
		", token: in-the-clear":        "{env: NAME}",
		", fields: {corect: right}":    `source 1 (class): feed: "corect" is not a field`,
	} {
		got := substrate(t, "serve", "--check", "--data", data, "--config", writeFile(t, "substrate.yaml", settings(more)))
		if told := got.stdout + got.stderr; got.code == 0 || !strings.Contains(told, want) || strings.Contains(told, "in-the-clear") {
			t.Errorf("%s: exit %d\n%s", more, got.code, told)
		}
	}
	substrate(t, "serve", "--check", "--data", data, "--agent", "mia", "--identity", writeFile(t, "identity.yaml", "title: Pip")).fails(t, 1, "title")
	if _, err := os.Stat(data); err == nil {
		t.Error("a check made the data directory")
	}

	s := serveWith(t, settings(", fields: {correct: right}"), "--agent", "mia", "--sync-interval", "1s")
	eventually(t, "a scheduled pull", func() bool { return s.board("mia").Dims["accuracy_all"].N == 1 })
}
