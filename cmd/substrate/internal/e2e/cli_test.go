package e2e

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mattn/go-runewidth"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/api/client"
	"github.com/teachclaw/substrate/ledger/event"
)

func TestFlagsWinOverVariablesOverTheFile(t *testing.T) {
	t.Parallel()
	s := &server{t: t, data: filepath.Join(t.TempDir(), "data"),
		args: []string{"--agent", "flag", "--config", writeFile(t, "c.yaml", "\ufeffagent: file\r\nhidden_dimensions: dau\r\nlog_format: json\r\nlisten: [127.0.0.1:0, 127.0.0.1:0]\r\n")},
		env:  []string{"SUBSTRATE_AGENT=variable", "SUBSTRATE_HIDDEN_DIMENSIONS=engagement,safety"}}
	s.start()
	board := must(s.client(auth.Agent, "flag").OwnScoreboard(t.Context()))(t)
	if _, shown := board.Dims["dau_7d"]; !shown || len(board.Dims) != 6 {
		t.Errorf("the agent sees %v", board.Dims)
	}
	if _, err := s.admin.Send(t.Context(), event.Event{Type: event.Activity, AgentID: "file"}); refusal(err) != "422 wrong_agent" {
		t.Errorf("another agent's event: %v", err)
	}
	s.stop()
	contains(t, s.log.String(), `"msg":"serving"`, `"listen":["`+s.url+`"]`, `"msg":"stopped"`)
}

func TestAUnixSocketOutlivesACrash(t *testing.T) {
	t.Parallel()
	dir := must(os.MkdirTemp("", "sock"))(t) // A socket's path must be short.
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	socket := filepath.Join(dir, "api.sock")
	s := serve(t, "--listen", "unix:"+socket)
	substrate(t, "serve", "--data", t.TempDir(), "--listen", "unix:"+socket).fails(t, 1, "already in use")
	s.kill()
	s.start()
	must(must(client.New("unix:"+socket, s.token(auth.Admin, "")))(t).Sync(t.Context()))(t)
	s.stop()
	if conn, err := net.Dial("unix", socket); err == nil {
		conn.Close()
		t.Error("the socket still answers")
	}

	file := writeFile(t, "precious", "data")
	substrate(t, "serve", "--data", t.TempDir(), "--listen", "unix:"+file).fails(t, 1, "already in use")
	must(os.Stat(file))(t)
}

func TestTheDaemonSyncsByItself(t *testing.T) {
	t.Parallel()
	s := serve(t, "--sync-interval", "1s")
	s.send(event.Event{Type: event.PlanUpdate, AgentID: "a"})
	eventually(t, "a sync", func() bool { return s.board("a").Dims["plan_update_7d"].N == 1 })
}

func TestAnIdentityFileIsRecordedWhenItDiffers(t *testing.T) {
	t.Parallel()
	file := writeFile(t, "identity.json", `{"name": "小禾"}`)
	s := serve(t, "--agent", "a", "--identity", file)
	identities := func() int { return len(must(filepath.Glob(filepath.Join(s.data, "keys/rings/*/identity-*")))(t)) }
	for _, step := range []struct {
		content string
		want    int
	}{{"name: 小禾\nlanguage: zh\n", 1}, {"name: 小禾\ntone: \"calm \\e[31m\"\n", 2}} {
		if err := os.WriteFile(file, []byte(step.content), 0o600); err != nil {
			t.Fatal(err)
		}
		if s.restart(); identities() != step.want {
			t.Errorf("after %q there are %d identities", step.content, identities())
		}
	}
	if printed := s.run("prompt", "a").ok(t); !strings.Contains(printed, "calm") || strings.Contains(printed, "\x1b") {
		t.Errorf("the prompt:\n%q", printed)
	}
}

func TestScoreboardTablesLineUp(t *testing.T) {
	t.Parallel()
	s := serve(t)
	contains(t, s.run("scoreboard").ok(t), "no agents yet")
	s.send(append(lesson("小明同学", time.Now().Add(-time.Hour), time.Minute, 8), lesson("bo", time.Now().Add(-time.Hour), time.Minute, 8)...)...)
	contains(t, s.run("sync").ok(t), "Agents: 2")

	// columnOf returns where a word begins on each line that has it.
	columnOf := func(text, word string) map[int]bool {
		columns := map[int]bool{}
		for line := range strings.Lines(text) {
			if before, _, found := strings.Cut(line, word); found {
				columns[runewidth.StringWidth(before)] = true
			}
		}
		return columns
	}
	for _, args := range [][]string{{"scoreboard"}, {"scoreboard", "bo"}, {"scoreboard", "小明同学", "--language", "zh"}} {
		if table := s.run(args...).ok(t); strings.Count(table, "0.80") < 2 || len(columnOf(table, "0.80")) != 1 {
			t.Errorf("%v:\n%s", args, table)
		}
	}

	// Earlier weeks bring arrows, whose width a Chinese locale makes ambiguous.
	for day := range 4 {
		s.send(append(lesson("bo", time.Now().AddDate(0, 0, -1-day), time.Minute, 8), lesson("bo", time.Now().AddDate(0, 0, -9-day), time.Minute, 8)...)...)
	}
	s.sync()
	inChina := command("scoreboard", "--data", s.data)
	inChina.Env = append(inChina.Env, "LC_ALL=zh_CN.UTF-8")
	if got, want := finish(t, inChina).ok(t), s.run("scoreboard").ok(t); got != want || !strings.Contains(got, "→") {
		t.Errorf("in a Chinese locale:\n%s\nin another:\n%s", got, want)
	}

	token := strings.TrimSpace(s.run("token", "--role", "agent", "--agent", "bo", "--ttl", "2d").ok(t))
	own := decode[client.Scoreboard](t, substrate(t, "scoreboard", "--json", "--url", s.url, "--token", token).ok(t))
	if own.AgentID != "bo" || own.Dims["accuracy_all"].N != 90 {
		t.Errorf("an agent's own scoreboard: %+v", own)
	}
}
