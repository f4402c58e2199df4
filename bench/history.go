package main

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/bench/internal/load"
	"github.com/teachclaw/substrate/bench/internal/proc"
	"github.com/teachclaw/substrate/bench/internal/workload"
)

// A cost is what one job took.
type cost struct {
	job string
	mib float64
	cpu time.Duration
}

// history measures how costs grow with one agent's past: ten times the days, each as busy.
func (s *suite) history() error {
	const days = 60
	perDay := max(s.records/2000, 10)
	short, shortErr := s.historyCosts("short", days, perDay)
	long, longErr := s.historyCosts("long", 10*days, perDay)
	if err := errors.Join(shortErr, longErr); err != nil {
		return err
	}
	const tenth = "a tenth of the days"
	for i, c := range long {
		work := fmt.Sprintf("One agent, %s events: %s, ", thousands(float64(10*days*perDay)), c.job)
		s.report.compare(work+"peak memory", "MiB", series{c.mib}, rival{name: tenth, values: series{short[i].mib}, target: atMost(1.5)})
		s.report.compare(work+"CPU time", "s", series{c.cpu.Seconds()}, rival{name: tenth, values: series{short[i].cpu.Seconds()}, target: atMost(10)})
	}
	return nil
}

func (s *suite) historyCosts(name string, days, perDay int) (costs []cost, _ error) {
	agent := "/v1/agents/" + workload.Agent(0)
	then := url.QueryEscape(time.Now().AddDate(0, 0, -20).Format(time.RFC3339))
	fourAtOnce := func(path string) func(*daemon) error {
		return func(d *daemon) error {
			var readers sync.WaitGroup
			errs := make([]error, 4)
			for i := range errs {
				readers.Go(func() { _, errs[i] = d.get(agent+path, d.token(auth.Admin, "")) })
			}
			readers.Wait()
			return errors.Join(errs...)
		}
	}
	for _, job := range []struct {
		name string
		run  func(*daemon) error
	}{
		{name: "a load with syncs", run: func(d *daemon) error { return d.loadDays(days, perDay) }},
		{name: "four histories", run: fourAtOnce("/history?limit=50")},
		{name: "four reports", run: fourAtOnce("/report?for=parent")},
		{name: "four past scoreboards", run: fourAtOnce("/scoreboard?at=" + then)},
		{name: "four past verdicts", run: fourAtOnce("/verdict?at=" + then)},
		{name: "the oldest turn, four times", run: fourAtOnce("/turns?turn_id=oldest")},
	} {
		d, err := s.startDaemon(name, s.all)
		if err != nil {
			return nil, err
		}
		c, err := d.measure(job.name, job.run)
		if err := errors.Join(err, d.Stop()); err != nil {
			return nil, err
		}
		costs = append(costs, c)
	}
	verified, err := s.verifyCost(name)
	return append(costs, verified), err
}

// peakMemory samples a process's anonymous memory while a job runs, since the kernel keeps no peak of it.
func peakMemory(memory func(name string) (float64, error), job func() error) (mib float64, err error) {
	done := make(chan error, 1)
	go func() { done <- job() }()
	for running := true; running; {
		select {
		case err = <-done:
			running = false
		case <-time.After(5 * time.Millisecond):
		}
		used, _ := memory("RssAnon") // The process may have ended.
		mib = max(mib, used)
	}
	return mib, err
}

func (d *daemon) measure(job string, run func(*daemon) error) (cost, error) {
	before, beforeErr := d.CPU()
	mib, err := peakMemory(d.Memory, func() error { return run(d) })
	after, afterErr := d.CPU()
	return cost{job: job, mib: mib, cpu: after - before}, errors.Join(err, beforeErr, afterErr)
}

// loadDays sends one agent's past, oldest first, with a sync after each month of it.
func (d *daemon) loadDays(days, perDay int) error {
	conn, err := load.Dial(d.Address)
	if err != nil {
		return err
	}
	defer conn.Close()
	token, source, start := d.token(auth.Admin, ""), workload.New(1), time.Now().AddDate(0, 0, -days)
	body := fmt.Appendf(nil, `%s{"type":"turn","agent_id":%q,"id":"oldest","time":%q,"output":"Hello."}`,
		workload.Identity(0), workload.Agent(0), start.Format(time.RFC3339))
	for day := range days {
		body = source.Batch(body, workload.Mixed, perDay, start.AddDate(0, 0, day), 23*time.Hour/time.Duration(perDay))
		err := conn.Do(load.Request(nil, eventsPath, token, body))
		if err == nil && day%30 == 29 {
			err = d.sync()
		}
		if err != nil {
			return err
		}
		body = body[:0]
	}
	return nil
}

func (s *suite) verifyCost(name string) (cost, error) {
	d, err := s.startDaemon(name, s.all)
	if err != nil {
		return cost{}, err
	}
	export := filepath.Join(s.scratch, name+".jsonl")
	key, _, keyErr := s.command("audit", "key", "--data", d.data)
	_, _, exportErr := s.command("audit", "export", "-o", export, "--data", d.data)
	if err := errors.Join(keyErr, exportErr, d.Stop()); err != nil {
		return cost{}, err
	}
	verify := exec.Command(s.binary, "audit", "verify", export, "--key", key)
	verify.Stderr = os.Stderr
	if err := verify.Start(); err != nil {
		return cost{}, err
	}
	pid := verify.Process.Pid
	mib, err := peakMemory(func(name string) (float64, error) { return proc.Memory(pid, name) }, verify.Wait)
	return cost{job: "audit verify", mib: mib, cpu: verify.ProcessState.UserTime() + verify.ProcessState.SystemTime()}, err
}
