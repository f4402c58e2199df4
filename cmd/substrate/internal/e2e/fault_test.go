package e2e

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
)

// smallDisk returns a directory on a file system of its own, which lives in a child's mount namespace.
func smallDisk(t *testing.T, size string) string {
	dir := t.TempDir()
	holder := exec.Command("unshare", "--map-root-user", "--mount", "sh", "-c", `mount -t tmpfs -o size="$1" tmpfs "$0" && echo && exec cat`, dir, size)
	stdin, stdout := must(holder.StdinPipe())(t), must(holder.StdoutPipe())(t)
	err := holder.Start()
	if err == nil {
		t.Cleanup(func() { _ = errors.Join(stdin.Close(), holder.Wait()) })
		_, err = bufio.NewReader(stdout).ReadByte()
	}
	if err != nil {
		t.Skipf("this test needs Linux's user namespaces: %v", err)
	}
	return fmt.Sprintf("/proc/%d/root%s", holder.Process.Pid, dir)
}

func TestAFullDisk(t *testing.T) {
	t.Parallel()
	disk := smallDisk(t, "48m")
	s := &server{t: t, data: filepath.Join(disk, "data"), args: []string{"--config", writeFile(t, "substrate.yaml", "min_free_mib: 16")}}
	s.start()
	s.send(enrol("mia", "dinosaurs", time.Now())...)
	s.sync()
	admin, ballast, turns := s.token(auth.Admin, ""), filepath.Join(disk, "ballast"), 0
	write := func() answer {
		a := s.call(admin, "POST /v1/events", fmt.Sprintf(`{"type":"turn","mode":"dream","agent_id":"mia","id":"%d","output":"%0200000d"}`, turns, 0))
		if a.status == http.StatusOK {
			turns++
		}
		return a
	}
	servesOnlyReads := func() {
		t.Helper()
		refused := write()
		if refused.is(t, http.StatusServiceUnavailable, "disk"); refused.header.Get("Retry-After") == "" {
			t.Error("no Retry-After")
		}
		s.call("", "GET /readyz", "").is(t, http.StatusServiceUnavailable, "disk")
		for _, route := range []string{"/healthz", "/v1/agents/mia/scoreboard", "/v1/agents/mia/prompt", "/v1/audit/checkpoint", "/v1/audit/proof/1"} {
			s.call(admin, "GET "+route, "").is(t, http.StatusOK)
		}
	}

	// The ledger's own growth meets the reserve.
	must(0, os.WriteFile(ballast, make([]byte, 28<<20), 0o600))(t)
	for write().status == http.StatusOK {
	}
	servesOnlyReads()
	s.audited("--no-text")

	// Another program takes every last byte, and then the daemon restarts.
	fill := func() {
		if err := os.WriteFile(ballast, make([]byte, 48<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
			t.Fatalf("filling the disk: %v", err)
		}
	}
	for _, end := range []func(){s.kill, s.stop} {
		fill()
		servesOnlyReads()
		end()
		fill()
		s.startAt(strings.TrimPrefix(s.url, "http://"))
		servesOnlyReads()
		must(0, os.Remove(ballast))(t)
		write().is(t, http.StatusOK)
	}
	s.call("", "GET /readyz", "").is(t, http.StatusOK)
	s.restart()
	s.sync()
	if file, _ := s.audited("--no-text"); turns < 5 || strings.Count(file, `"mode":"dream"`) != turns {
		t.Errorf("%d turns were acknowledged, and %d are stored", turns, strings.Count(file, `"mode":"dream"`))
	}
}

// startAt starts the daemon on a known address, since on a full disk it cannot write where it listens.
func (s *server) startAt(address string) {
	cmd, exited := command(append([]string{"serve", "--data", s.data, "--listen", address}, s.args...)...), make(chan struct{})
	cmd.Stderr = &s.log
	starts := strings.Count(s.log.String(), "msg=serving")
	must(0, cmd.Start())(s.t)
	s.cmd, s.exited = cmd, exited
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()
	s.t.Cleanup(func() { _ = cmd.Process.Kill() })
	eventually(s.t, "the daemon to listen", func() bool {
		select {
		case <-exited:
			s.t.Fatalf("the daemon exited at start:\n%s", &s.log)
		default:
		}
		return strings.Count(s.log.String(), "msg=serving") > starts
	})
	http.DefaultTransport.(*http.Transport).CloseIdleConnections()
}

// rewrite changes the content of the first file that matches a pattern under dir, and returns its path.
func rewrite(t *testing.T, dir, pattern string, change func([]byte) []byte) string {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(dir, pattern))
	if len(paths) == 0 {
		t.Fatalf("no file matches %s", pattern)
	}
	must(0, os.WriteFile(paths[0], change(must(os.ReadFile(paths[0]))(t)), 0o600))(t)
	return paths[0]
}

func TestDamagedSummariesAreRebuilt(t *testing.T) {
	t.Parallel()
	s := serveTwoChildren(t)
	at := time.Now()
	last, past := s.board("mia-kept").Dims, must(s.admin.Scoreboard(t.Context(), "mia-kept", at))(t).Dims
	for name, spoil := range map[string]func([]byte) []byte{
		"empty":    func([]byte) []byte { return nil },
		"cut":      func(b []byte) []byte { return b[:9000] },
		"garbage":  func(b []byte) []byte { return bytes.Repeat([]byte("garbage!"), len(b)/8) },
		"no pages": func(b []byte) []byte { return append(b[:8192], bytes.Repeat([]byte{0xff}, len(b)-8192)...) },
		"a digit":  func(b []byte) []byte { return bytes.ReplaceAll(b, []byte(`"value":0.7`), []byte(`"value":0.9`)) },
	} {
		s.stop()
		rewrite(t, s.data, "summary.db", spoil)
		rebuilds := strings.Count(s.log.String(), "rebuilding the summaries")
		s.start()
		diff := cmp.Diff(last, s.board("mia-kept").Dims) + cmp.Diff(past, must(s.admin.Scoreboard(t.Context(), "mia-kept", at))(t).Dims)
		if diff != "" || strings.Count(s.log.String(), "rebuilding the summaries") != rebuilds+1 {
			t.Errorf("%s: the summaries were not rebuilt to the same scores:\n%s", name, diff)
		}
	}
}

// failsToStart runs a daemon that must refuse its directory.
func (s *server) failsToStart(words ...string) {
	s.t.Helper()
	cmd := command("serve", "--data", s.data, "--listen", "127.0.0.1:0")
	defer time.AfterFunc(patience, func() { _ = cmd.Process.Kill() }).Stop()
	finish(s.t, cmd).fails(s.t, 1, words...)
}

func TestACutTailIsNamedAndCanBeSalvaged(t *testing.T) {
	t.Parallel()
	s := serveTwoChildren(t)
	s.kill()
	for _, name := range []string{"00009.mem", "000009.vlog"} { // A crash can leave these, and they do no harm.
		must(0, os.WriteFile(filepath.Join(s.data, "ledger", name), nil, 0o600))(t)
	}
	s.start()
	s.send(enrol("lost", "these words", time.Now())...)
	s.kill()
	logs, _ := filepath.Glob(filepath.Join(s.data, "ledger", "*.mem"))
	rewrite(t, "", logs[len(logs)-1], func(b []byte) []byte { return b[:len(bytes.TrimRight(b, "\x00"))/2] })
	s.failsToStart("damaged", "acknowledged", "backup --salvage")

	backup := filepath.Join(t.TempDir(), "salvaged.tar")
	salvaged := s.run("backup", "--salvage", "-o", backup)
	contains(t, salvaged.stderr, "Lost:", "record")
	s = &server{t: t, data: t.TempDir()}
	s.run("restore", backup, "--no-receipts").ok(t)
	s.start()
	file, v := s.audited()
	if contains(t, file, "dinosaurs"); v.Damaged == 0 {
		t.Errorf("the verdict hides the loss: %+v", v)
	}
}

func TestAFlippedBitIsNamedAndNotServed(t *testing.T) {
	t.Parallel()
	s := serve(t)
	s.send(judgedTurn("mia", "long", "Hello", strings.Repeat("A long answer. ", 4000)))
	s.sync()
	s.send(lesson("leo", time.Now().Add(-time.Hour), time.Minute, 5)...)
	s.sync()
	s.stop()
	rewrite(t, s.data, "ledger/*1.vlog", func(b []byte) []byte { b[len(b)-30_000] ^= 1; return b })
	s.start()
	s.call(s.token(auth.Auditor, ""), "GET /v1/agents/mia/turns", "").is(t, http.StatusOK, `"damaged":true`)
	export := filepath.Join(t.TempDir(), "export")
	s.run("audit", "export", "--text", "-o", export).ok(t)
	finish(t, command("audit", "verify", export, "--key", must(s.admin.VerifierKey(t.Context()))(t))).fails(t, 1, "damaged")
	contains(t, s.run("backup", "-o", filepath.Join(t.TempDir(), "backup")).stderr, "Lost: record")
	s.call(s.token(auth.Auditor, ""), "GET /v1/agents/leo/turns", "").is(t, http.StatusOK, "denominator")
}

func TestAMissingKeyIsNamedAndIsNoErasure(t *testing.T) {
	t.Parallel()
	s := serveTwoChildren(t)
	s.stop()
	var ring string
	withLedger(t, s.data, time.Now(), func(l *ledger.Ledger) { ring = filepath.Join(s.data, "keys", "rings", l.Pseudonym("mia-kept")) })
	aside, facts := filepath.Join(t.TempDir(), "key"), filepath.Join(ring, "facts")
	must(0, os.Rename(facts, aside))(t)
	s.start()
	contains(t, s.log.String(), facts)
	s.stop()
	must(0, os.Rename(aside, facts))(t)

	text := must(filepath.Glob(filepath.Join(ring, "text-*")))(t)[0]
	must(0, os.Rename(text, aside))(t)
	s.start()
	s.call(s.token(auth.Auditor, ""), "GET /v1/agents/mia-kept/turns", "").is(t, http.StatusOK, `"damaged":true`)
	contains(t, s.log.String(), text)
	s.stop()
	must(0, os.Rename(aside, text))(t)
	s.start()
	if _, v := s.audited(); v.Disclosed != v.Records {
		t.Errorf("with the keys back: %+v", v)
	}
}

func TestTheClockStepsBackBetweenStarts(t *testing.T) {
	t.Parallel()
	for _, step := range []time.Duration{20 * time.Minute, 48 * time.Hour} {
		s := &server{t: t, data: t.TempDir()}
		d := openDaemonAt(t, s.data, func() time.Time { return time.Now().Add(step) })
		must(d.Service.Record(t.Context(), ledger.Batch{Events: lesson("mia", time.Now().Add(-time.Hour), time.Minute, 5)}))(t)
		must(d.Service.Sync(t.Context()))(t)
		must(0, d.Close())(t)

		s.start()
		s.send(event.Event{Type: event.Practice, AgentID: "mia", Correct: new(1.0)})
		s.sync()
		if _, v := s.audited(); s.board("mia").Dims["accuracy_7d"].N != 11 || v.Recomputed.Agree != 2 {
			t.Errorf("after a step of %v: %+v\n%s", step, v, s.board("mia").Text)
		}
	}
}
