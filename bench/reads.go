package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/bench/internal/load"
	"github.com/teachclaw/substrate/bench/internal/proc"
	"github.com/teachclaw/substrate/bench/internal/workload"
)

const (
	readConnections = 32
	promptBytes     = 16 << 10
	busyAgents      = 100
	busyWrites      = 1000 // a second
)

var promptFormats = []string{"json", "text", "anthropic", "openai"}

// readings are one server's results for one kind of read, a round each.
type readings struct{ rate, p99 series }

// reader returns a contender that reads from a server and adds to r. A nil server does nothing.
func (p pace) reader(r *readings, server *proc.Server, requests ...[]byte) func() error {
	return func() error {
		if server == nil {
			return nil
		}
		result, err := load.Job{Address: server.Address, Connections: readConnections, Duration: p.turn, Requests: load.Cycle(requests...)}.Run()
		r.rate, r.p99 = append(r.rate, result.Rate()), append(r.p99, float64(result.P99)/float64(time.Millisecond))
		return err
	}
}

func (s *suite) reads() error {
	memory, files := filepath.Join(s.scratch, "memory"), filepath.Join(s.scratch, "files")
	d, err := s.startDaemon("reads", s.serverCores, "--memory", filepath.Join(memory, "{agent}"))
	if err != nil {
		return err
	}
	defer d.Stop() //nolint:errcheck // The figures are in by then.
	if err := d.fill(busyAgents, s.records/20); err != nil {
		return err
	}
	agent := workload.Agent(0)
	token := d.token(auth.Engine, agent)
	paths := map[string]string{"scoreboard": scoreboardPath}
	for _, format := range promptFormats {
		paths[format] = "/v1/agents/" + agent + "/prompt?format=" + format
	}
	bodies, err := copyAnswers(d, token, paths, filepath.Join(memory, agent), files)
	if err != nil {
		return err
	}
	ours := func(name string) []byte { return load.Request(nil, paths[name], token, nil) }
	static := func(name string) []byte { return load.Request(nil, "/"+name, token, nil) }

	bare, bareErr := startBaseline(s.serverCores, static("scoreboard"), "bare", files)
	sql, sqlErr := s.startSQL("reads", s.serverCores, d, bodies["scoreboard"])
	nginx, nginxErr := s.startNginx(files, static("scoreboard"))
	for _, server := range []*proc.Server{bare, sql, nginx} {
		if server != nil {
			defer server.Stop() //nolint:errcheck // As above.
		}
	}
	if err := errors.Join(bareErr, sqlErr, nginxErr, proc.Pin(s.clientCores)); err != nil {
		return err
	}

	const whileWriting = "Scoreboard read during 1,000 writes/s and a sync, p99 (either target suffices)"
	var quiet, bareQuiet, sqlQuiet, nginxQuiet readings
	work := fmt.Sprintf("Scoreboard read, %.1f KB", float64(len(bodies["scoreboard"]))/1024)
	if s.wants(work) || s.wants(whileWriting) {
		if err := s.short.alternate(s.short.reader(&quiet, d.Server, ours("scoreboard")), s.short.reader(&bareQuiet, bare, static("scoreboard")),
			s.short.reader(&sqlQuiet, sql, ours("scoreboard")), s.short.reader(&nginxQuiet, nginx, static("scoreboard"))); err != nil {
			return err
		}
		s.report.compare(work, "requests/s", quiet.rate, rival{"bare", bareQuiet.rate, atLeast(0.9)}, rival{"nginx", nginxQuiet.rate, none}, rival{"sql", sqlQuiet.rate, atLeast(4)})
		s.report.compare("Scoreboard read, p99", "ms", quiet.p99, rival{"bare", bareQuiet.p99, atMost(2)})
	}

	for _, format := range promptFormats {
		work := fmt.Sprintf("Prompt read, %s, %.0f KB", format, float64(len(bodies[format]))/1024)
		if !s.wants(work) {
			continue
		}
		var prompt, barePrompt, nginxPrompt readings
		if err := s.short.alternate(s.short.reader(&prompt, d.Server, ours(format)), s.short.reader(&barePrompt, bare, static(format)), s.short.reader(&nginxPrompt, nginx, static(format))); err != nil {
			return err
		}
		s.report.compare(work, "requests/s", prompt.rate, rival{"bare", barePrompt.rate, atLeast(0.92)}, rival{"nginx", nginxPrompt.rate, atLeast(1)})
	}

	if !s.wants(whileWriting) {
		return nil
	}
	var busy, bareBusy readings
	if err := s.long.alternate(s.whileBusy(d, s.long.reader(&busy, d.Server, ours("scoreboard"))), s.whileBusy(d, s.long.reader(&bareBusy, bare, static("scoreboard")))); err != nil {
		return err
	}
	s.report.compare(whileWriting, "ms", busy.p99, rival{"its quiet value", quiet.p99, atMost(3)}, rival{"bare under the same load", bareBusy.p99, atMost(2)})
	return nil
}

// copyAnswers gives the agent enough notes for a prompt of the size wanted, and
// saves the daemon's answers as files for the static servers.
func copyAnswers(d *daemon, token string, paths map[string]string, memory, files string) (map[string][]byte, error) {
	empty, err := d.get(paths["json"], token)
	if err := errors.Join(err, os.MkdirAll(memory, 0o755), os.MkdirAll(files, 0o755)); err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(memory, "profile.md"), []byte(workload.Notes(promptBytes-len(empty))), 0o644); err != nil {
		return nil, err
	}
	if _, err := d.get(paths["json"]+"&fresh=true", token); err != nil {
		return nil, err
	}
	bodies := map[string][]byte{}
	for name, path := range paths {
		if bodies[name], err = d.get(path, token); err != nil {
			return nil, err
		}
		if err := os.WriteFile(filepath.Join(files, name), bodies[name], 0o644); err != nil {
			return nil, err
		}
	}
	return bodies, nil
}

// whileBusy runs a contender while the daemon takes single events and, half way, a sync.
// The bare server shares the daemon's cores, so it bears the same load.
func (s *suite) whileBusy(d *daemon, read func() error) func() error {
	return func() error {
		var group errgroup.Group
		group.Go(read)
		group.Go(func() error {
			time.Sleep(s.long.turn / 2)
			return d.sync()
		})
		group.Go(func() error {
			job := s.writeJob(d.Address, d.token(auth.Source, ""), workload.Mixed, 64, 1)
			job.Rate = busyWrites
			result, err := job.Run()
			if err == nil && s.long.turn >= time.Second && result.Rate() < 0.85*busyWrites {
				err = fmt.Errorf("only %.0f writes a second got through", result.Rate())
			}
			return err
		})
		return group.Wait()
	}
}
