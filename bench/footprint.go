package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/bench/internal/load"
	"github.com/teachclaw/substrate/bench/internal/proc"
	"github.com/teachclaw/substrate/bench/internal/workload"
)

// filled makes a data directory with about so many records. It returns how many
// it has, and the daemon's anonymous memory once the last is in.
func (s *suite) filled(name string, agents, about int) (records int, memory float64, err error) {
	d, err := s.startDaemon(name, s.all)
	if err != nil {
		return 0, 0, err
	}
	fillErr := d.fill(agents, about)
	memory, memoryErr := d.Memory("RssAnon")
	records, sizeErr := d.size()
	return records, memory, errors.Join(fillErr, memoryErr, sizeErr, d.Stop())
}

// starter returns a contender that starts and stops a daemon, and adds how long it took to be ready.
func (s *suite) starter(times *series, name string, args ...string) func() error {
	return func() error {
		d, err := s.startDaemon(name, s.all, args...)
		if err != nil {
			return err
		}
		*times = append(*times, d.Ready.Seconds())
		return d.Stop()
	}
}

// sidecar measures the usual deployment: one daemon for one agent.
// Its five weeks have about 140 events a day, and then ten times as many.
func (s *suite) sidecar() error {
	memory := filepath.Join(s.scratch, "learner")
	if err := errors.Join(os.Mkdir(memory, 0o755), os.WriteFile(filepath.Join(memory, "profile.md"), []byte(workload.Notes(8<<10)), 0o644)); err != nil {
		return err
	}
	return errors.Join(s.oneAgent("sidecar-small", memory, s.records/200), s.oneAgent("sidecar", memory, s.records/20))
}

func (s *suite) oneAgent(name, memory string, about int) error {
	agent := workload.Agent(0)
	records, _, err := s.filled(name, 1, about)
	if err != nil {
		return err
	}
	args := []string{"--agent", agent, "--memory", memory}
	var ready series
	if err := s.long.alternate(s.starter(&ready, name, args...)); err != nil {
		return err
	}

	d, err := s.startDaemon(name, s.all, args...)
	if err != nil {
		return err
	}
	_, promptErr := d.get("/v1/agents/"+agent+"/prompt", d.token(auth.Engine, agent))
	turnErr := d.record(workload.Turn(workload.New(1), nil, time.Now()))
	syncErr := d.sync()
	time.Sleep(s.idle / 3) // for that sync's snapshot to reach the summaries
	cpuBefore, cpuErr := d.CPU()
	diskBefore, diskErr := proc.DiskUse(d.data)
	time.Sleep(s.idle)
	cpuAfter, _ := d.CPU()
	diskAfter, _ := proc.DiskUse(d.data)
	peak, memoryErr := d.Memory("VmHWM")
	mapped, _ := d.Memory("RssFile")
	if err := errors.Join(promptErr, turnErr, syncErr, cpuErr, diskErr, memoryErr, d.Stop()); err != nil {
		return err
	}
	work := fmt.Sprintf("One agent, %s records: ", thousands(float64(records)))
	s.report.figure(work+"ready after a restart", "s", ready, atMost(0.5))
	s.report.figure(work+"peak resident memory, through a prompt, a turn and a sync", "MiB", series{peak}, atMost(48))
	s.report.figure(work+"mapped files afterwards, mostly the binary, which sidecars share", "MiB", series{mapped}, none)
	s.report.figure(work+"CPU while idle", "% of a core", series{100 * float64(cpuAfter-cpuBefore) / float64(s.idle)}, atMost(0.5))
	s.report.figure(work+"disk growth while idle", "bytes", series{float64(diskAfter - diskBefore)}, atMost(0))
	return nil
}

// scale measures one daemon for many agents, against one with a tenth of the records.
func (s *suite) scale() error {
	const large, small = "large", "small"
	records, loading, err := s.filled(large, s.agents, s.records)
	if err != nil {
		return err
	}
	work := fmt.Sprintf("%s agents, %s records: ", thousands(float64(s.agents)), thousands(float64(records)))
	s.report.figure(work+"anonymous memory just after loading them at full speed", "MiB", series{loading}, atMost(256))
	if slices.Equal(s.rows, []string{"loading"}) { // The other rows build on one another, and run together.
		return nil
	}
	_, _, smallErr := s.filled(small, s.agents, s.records/10)
	disk, diskErr := proc.DiskUse(filepath.Join(s.scratch, large))
	var ready, smallReady series
	if err := errors.Join(smallErr, diskErr, s.long.alternate(s.starter(&ready, large), s.starter(&smallReady, small))); err != nil {
		return err
	}
	const tenth = "a tenth of the records"
	s.report.compare(work+"ready after a restart", "s", ready, rival{tenth, smallReady, atMost(1.5)})

	var rates [2]readings
	var readers []func() error
	var daemons []*daemon
	for i, name := range []string{large, small} {
		d, err := s.startDaemon(name, s.serverCores)
		if err != nil {
			return err
		}
		defer d.Stop() //nolint:errcheck // It is stopped below, unless something else has failed.
		requests := make([][]byte, s.agents)
		for agent := range requests {
			requests[agent] = load.Request(nil, scoreboardPath, d.token(auth.Agent, workload.Agent(agent)), nil)
		}
		daemons, readers = append(daemons, d), append(readers, s.short.reader(&rates[i], d.Server, requests...))
	}
	if err := errors.Join(proc.Pin(s.clientCores), s.short.alternate(readers...), proc.Pin(s.all)); err != nil {
		return err
	}
	s.report.compare(work+"reads of every scoreboard", "requests/s", rates[0].rate, rival{tenth, rates[1].rate, atLeast(1 / 1.5)})

	// This daemon has only its half of the cores, and has just served every agent.
	d := daemons[0]
	var syncs, anonymous series
	err = s.long.alternate(func() error {
		started := time.Now()
		syncErr := d.sync()
		syncs = append(syncs, time.Since(started).Seconds())
		used, err := d.Memory("RssAnon")
		anonymous = append(anonymous, used)
		return errors.Join(syncErr, err)
	})
	if err := errors.Join(err, d.Stop(), daemons[1].Stop()); err != nil {
		return err
	}
	s.report.figure(work+"a sync", "s", syncs, atMost(1))
	s.report.figure(work+"anonymous memory after reads and a sync", "MiB", anonymous, atMost(256))
	s.report.figure("Disk, with summaries and keys", "bytes a record", series{float64(disk) / float64(records)}, none)
	return s.bulk(large, records)
}

// bulk measures, once each, what passes over a whole ledger.
func (s *suite) bulk(name string, records int) error {
	if err := os.Remove(filepath.Join(s.scratch, name, "summary.db")); err != nil {
		return err
	}
	d, err := s.startDaemon(name, s.all)
	if err != nil {
		return err
	}
	defer d.Stop() //nolint:errcheck // The figures are in by then.
	rate := func(work string, took time.Duration, want target) {
		s.report.figure(work, "records/s", series{float64(records) / took.Seconds()}, want)
	}
	rate("Rebuild of the summaries", d.Ready, none)

	export := filepath.Join(s.scratch, "export.jsonl")
	key, _, keyErr := s.command("audit", "key", "--data", d.data)
	_, exported, exportErr := s.command("audit", "export", "-o", export, "--data", d.data)
	_, verified, verifyErr := s.command("audit", "verify", export, "--key", key)
	binary, statErr := os.Stat(s.binary)
	if err := errors.Join(keyErr, exportErr, verifyErr, statErr); err != nil {
		return err
	}
	rate("Export", exported, none)
	rate("Verification of that export", verified, atLeast(100_000))
	s.report.figure("Binary, stripped", "MiB", series{float64(binary.Size()) / (1 << 20)}, none)
	return nil
}

// command runs the binary, and returns what it printed and how long it took.
func (s *suite) command(args ...string) (string, time.Duration, error) {
	cmd := exec.Command(s.binary, args...)
	started := time.Now()
	output, err := cmd.Output()
	if failure, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%v: %s", args, failure.Stderr)
	}
	return strings.TrimSpace(string(output)), time.Since(started), err
}
