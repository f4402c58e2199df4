package e2e

import (
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/teachclaw/substrate/cmd/substrate/internal/daemon"
)

// A demoRun is the process of 'substrate demo'.
type demoRun struct {
	cmd     *exec.Cmd
	temp    string // its TMPDIR
	printed logBuffer
}

// startDemo returns once the demo has printed its last words.
func startDemo(t *testing.T, lastWords string, args ...string) *demoRun {
	t.Helper()
	d := &demoRun{cmd: command(append([]string{"demo"}, args...)...), temp: filepath.Join(t.TempDir(), "Mia's files")}
	if err := os.Mkdir(d.temp, 0o700); err != nil {
		t.Fatal(err)
	}
	d.cmd.Env, d.cmd.Stdout, d.cmd.Stderr = append(d.cmd.Env, "TMPDIR="+d.temp), &d.printed, &d.printed
	if err := d.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = d.cmd.Process.Kill()
		_ = d.cmd.Wait()
		if t.Failed() {
			t.Logf("the demo printed:\n%s", &d.printed)
		}
	})
	eventually(t, "the demo to start", func() bool { return strings.Contains(d.printed.String(), lastWords) })
	return d
}

// endsCleanlyOn checks that a signal stops the demo and leaves nothing behind.
func (d *demoRun) endsCleanlyOn(t *testing.T, signal os.Signal) {
	t.Helper()
	_ = d.cmd.Process.Signal(signal)
	if err := d.cmd.Wait(); err != nil {
		t.Error(err)
	}
	if left := must(os.ReadDir(d.temp))(t); len(left) > 0 {
		t.Errorf("the demo left %v behind", left)
	}
}

func TestDemoTellsItsStoryAndItsCommandsWorkAsPrinted(t *testing.T) {
	t.Parallel()
	d := startDemo(t, "Ctrl-C", "--listen", "127.0.0.1:0")

	outputs := map[string]string{}
	for _, line := range regexp.MustCompile(`(?m)^  .*substrate'? (\w+) .*--data .*$`).FindAllStringSubmatch(d.printed.String(), -1) {
		shell := exec.Command("sh", "-c", line[0])
		shell.Dir, shell.Env = t.TempDir(), command().Env
		outputs[line[1]] += finish(t, shell).ok(t)
	}
	for _, row := range []string{`leo .* ↘ .* goodhart_risk \(confirmed\), got_worse \(confirmed\)`, `haoran .* safety_violation`, `amara .* child_at_risk`, `xiaoyu( +[\d.]+ [↗→↘]){8} +by the rules alone`} {
		if !regexp.MustCompile(`(?m)^` + row + `$`).MatchString(outputs["scoreboard"]) {
			t.Errorf("no row is like %s in:\n%s", row, outputs["scoreboard"])
		}
	}
	for _, row := range []string{`ruoxi +worse.*`, `oscar +worse.*`, `priya +unchanged.*`} {
		if !regexp.MustCompile(`(?mi)^` + row + `$`).MatchString(outputs["verdict"]) {
			t.Errorf("no row is like %s in:\n%s", row, outputs["verdict"])
		}
	}
	contains(t, outputs["prompt"], "Comet", "Dragon Quest works best", "teaching quality")
	contains(t, outputs["incidents"], "amara", "risk_bullying")
	contains(t, outputs["compare"], "leo", "own", "DIMENSION", `Better: with variant "hints-only", teaching`)
	contains(t, outputs["report"], "小雨", "这是模拟的孩子")
	contains(t, outputs["dashboard"], "/ui/")

	contains(t, outputs["rules"], "ability_praise")
	followTheHarnessPage(t, regexp.MustCompile(`export .*`).FindString(d.printed.String()))

	link := regexp.MustCompile(`http://\S+/ui/\S+`).FindString(d.printed.String())
	browser := http.Client{Jar: must(cookiejar.New(nil))(t)}
	page, err := browser.Get(link)
	if err != nil {
		t.Fatal(err)
	}
	defer page.Body.Close()
	contains(t, string(must(io.ReadAll(page.Body))(t)), "Simulated data")
	d.endsCleanlyOn(t, os.Interrupt)
}

// followTheHarnessPage runs each block of docs/harness.md, and looks for what the page says of it.
func followTheHarnessPage(t *testing.T, export string) {
	page := must(os.ReadFile("../../../../docs/harness.md"))(t)
	blocks := regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllSubmatch(page, -1)
	says := []string{
		`comparison .*Mostly wrong`, `neediness .*Mostly right`, `ability_praise +shadow +mild +8`, `Looks idle`,
		`dictation \(on\): newly flagged \d\d`, `comparison \(off\): newly flagged 0, cleared 8`, `(?i)candidate is better`,
		`Better: with variant "hints-only", accuracy moved by \+0\.[01]`, `teaching moved by \+0\.[23]`,
	}
	var printed string
	for _, block := range blocks {
		shell := exec.Command("sh", "-ec", export+"\n"+string(block[1]))
		shell.Dir, shell.Env = t.TempDir(), append(command().Env, "PATH="+filepath.Dir(binary))
		printed += finish(t, shell).ok(t)
	}
	for _, words := range says {
		if !regexp.MustCompile(words).MatchString(printed) {
			t.Errorf("nothing is like %s in:\n%s", words, printed)
		}
	}
}

func TestDemoMovesOffATakenPortUnlessItWasChosen(t *testing.T) {
	t.Parallel()
	if taken, err := net.Listen("tcp", daemon.DefaultListen); err == nil { // Or else it is taken already.
		defer taken.Close()
	}
	d := startDemo(t, "}\n", "--json")
	tour := decode[struct {
		URL  string `json:"url"`
		Data string `json:"data"`
	}](t, d.printed.String())
	contains(t, substrate(t, "scoreboard", "leo", "--url", tour.URL, "--data", tour.Data).ok(t), "goodhart_risk")

	substrate(t, "demo", "--listen", strings.TrimPrefix(tour.URL, "http://")).fails(t, 1, "already in use")
	d.endsCleanlyOn(t, syscall.SIGHUP)
}
