package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/api/client"
	"github.com/teachclaw/substrate/api/intake"
	"github.com/teachclaw/substrate/api/trial"
	"github.com/teachclaw/substrate/cmd/substrate/internal/daemon"
	"github.com/teachclaw/substrate/cmd/substrate/internal/term"
	"github.com/teachclaw/substrate/cmd/substrate/internal/trialio"
	"github.com/teachclaw/substrate/score"
)

// errFailedTrial has an exit code of its own.
var errFailedTrial = errors.New("the candidate fails the trial")

// A trialCommand is the flags of one trial, and what it makes of them.
type trialCommand struct {
	cmd        *cobra.Command
	connection *connection
	setups     *setupFlags
	format     *intake.Format

	cases, config, page    string
	agents                 []string
	size, days             int
	gate, dryRun, useProxy bool

	trial trial.Trial
	api   *client.Client // nil without a daemon
}

func newTrialCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "trial --endpoint URL --model NAME --candidate-instructions FILE",
		Short: "Try other instructions, a model or a Constitution before it ships",
		Long: `Have the standing set-up and a candidate answer the same cases, judge both alike,
and report the differences. The cases are a sample of the daemon's stored turns, a
file, or the built-in hard cases, which need no daemon and no history.

Children's words go to the endpoints that you name, and to the model judge if one is
set up. No score changes. Memory is today's, and the child does not answer back.`,
		Example: `  substrate trial --endpoint http://127.0.0.1:11434/v1 --model qwen3 --candidate-instructions new.txt
  substrate trial --endpoint $URL --model old --candidate-model new --html trial.html
  substrate trial --endpoint $URL --model qwen3 --cases hard --candidate-constitution en.md --fail-if-worse`,
		Args: cobra.NoArgs,
	}
	c := &trialCommand{cmd: cmd, connection: addConnectionFlags(cmd), setups: addSetupFlags(cmd), format: addFormatFlags(cmd)}
	flags := cmd.Flags()
	flags.StringVar(&c.cases, "cases", "", "a `FILE` of cases, or hard for the built-in ones, or stored (default: stored turns if there are enough, else hard)")
	flags.IntVar(&c.size, "size", 0, fmt.Sprintf("how many cases to draw (default: %d stored turns, or all of a file)", trial.DefaultSize))
	flags.Uint64Var(&c.trial.Seed, "seed", 1, "the same `NUMBER` draws the same cases")
	flags.IntVar(&c.days, "days", 0, "draw only turns of the last so many days")
	flags.StringSliceVar(&c.agents, "agent", nil, "draw only turns of the agent with this `ID`; may be repeated")
	flags.StringVar(&c.config, "config", "", "judge by the rule files and model judge in this settings `FILE`, not by the daemon's")
	flags.IntVar(&c.trial.Concurrency, "concurrency", 4, "how many calls to make at once")
	flags.BoolVar(&c.useProxy, "use-proxy", false, "heed HTTPS_PROXY, HTTP_PROXY and NO_PROXY")
	flags.IntVar(&c.trial.Show, "show", 5, "how many of the pairs that differ most to show")
	flags.StringVar(&c.page, "html", "", "also write the report as a page to `FILE`, which only you can read")
	flags.BoolVar(&c.gate, "fail-if-worse", false, "exit 3 if the candidate is worse or breaks a new grave rule, and 1 if the trial cannot tell")
	flags.BoolVar(&c.dryRun, "dry-run", false, "state the number of calls, and make none")
	addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return c.run(cmd.Context()) }
	return cmd
}

func (c *trialCommand) run(ctx context.Context) error {
	if !c.useProxy { // Every client starts from this transport, and a proxy is a place that nobody named.
		http.DefaultTransport.(*http.Transport).Proxy = nil
	}
	if err := c.prepare(ctx); err != nil {
		return err
	}
	plan := c.statePlan()
	if c.dryRun {
		return printResult(c.cmd, plan, func(io.Writer) {})
	}
	var report *trial.Report
	var noteErr, err error
	conduct := func(page io.Writer) (err error) {
		if report, err = c.conduct(ctx); err != nil {
			return err
		}
		noteErr = c.note(ctx, report)
		return trialio.WritePage(page, report)
	}
	if c.page == "" {
		err = conduct(io.Discard)
	} else { // The file is opened first, so that no calls are paid for in vain.
		_, err = writeWhole(c.cmd, c.page, conduct)
	}
	if report == nil {
		return err
	}
	if c.page != "-" { // It comes last, since a pipe that is closed ends the program.
		err = errors.Join(err, printResult(c.cmd, report, func(w io.Writer) { trialio.Print(w, report) }))
	}
	return errors.Join(c.outcome(report), noteErr, err)
}

func (c *trialCommand) prepare(ctx context.Context) (err error) {
	const maxConcurrency = 64
	switch stored := c.cases == "" || c.cases == trial.Stored; {
	case c.size > trial.MaxSize || c.size < 1 && c.cmd.Flags().Changed("size"):
		return usagef("--size must be from 1 to %d", trial.MaxSize)
	case c.trial.Concurrency < 1 || c.trial.Concurrency > maxConcurrency:
		return usagef("--concurrency must be from 1 to %d", maxConcurrency)
	case c.days < 0 || c.trial.Show < 0:
		return usagef("--days and --show cannot be negative")
	case !stored && (typed(c.cmd, "days") || typed(c.cmd, "agent")):
		return usagef("--days and --agent choose among stored turns, so leave them out with --cases")
	case stored && (c.days > 0 || typed(c.cmd, "agent")):
		c.cases = trial.Stored
	}
	if c.trial.Standing, c.trial.Candidate, err = c.setups.open(); err != nil {
		return err
	}
	if err := c.connect(); err != nil {
		return err
	}
	if err := c.gather(ctx); err != nil {
		return err
	}
	return c.chooseJudges()
}

// connect goes on without a daemon only if none was named, and the cases do not need one.
func (c *trialCommand) connect() (err error) {
	flags := c.cmd.Flags()
	named := flags.Changed("url") || flags.Changed("token") || typed(c.cmd, "data")
	_, secretErr := auth.ReadSecret(c.connection.data)
	neverRan := errors.Is(secretErr, fs.ErrNotExist)
	stopped := len(daemon.AddressesOf(c.connection.data)) == 0
	if !named && c.cases != trial.Stored && (neverRan || stopped && c.cases != "") {
		return nil
	}
	c.api, err = c.connection.client()
	return err
}

// gather finds the cases, and the standing set-up of their agents.
func (c *trialCommand) gather(ctx context.Context) (err error) {
	t := &c.trial
	if c.api != nil && (c.cases == "" || c.cases == trial.Stored) {
		request := trial.Request{Size: cmp.Or(c.size, trial.DefaultSize), Seed: t.Seed, Agents: c.agents}
		if c.days > 0 {
			request.Since = clock().AddDate(0, 0, -min(c.days, 36500))
		}
		t.Source = trial.Stored
		switch t.Material, err = c.api.TrialMaterial(ctx, request); {
		case err == nil && c.cases == trial.Stored && len(t.Cases) == 0:
			return errors.New("no such stored turn has words from the child; try --cases hard")
		case err != nil || c.cases == trial.Stored || len(t.Cases) >= min(request.Size, trial.FewestPairs):
			return err
		}
	}
	var cases []trial.Case
	if c.cases == "" || c.cases == trial.Hard {
		t.Source = trial.Hard
		cases, err = trialio.HardCases()
	} else {
		t.Source = trial.File
		cases, err = readTable(c.cmd, c.cases, *c.format, trialio.ReadCases)
	}
	if err != nil {
		return err
	}
	cases = trialio.Draw(cases, cmp.Or(c.size, len(cases)), t.Seed)
	if c.api != nil {
		var agents []string
		for _, each := range cases {
			agents = append(agents, each.Agent)
		}
		t.Material, err = c.api.TrialMaterial(ctx, trial.Request{Agents: slices.DeleteFunc(agents, func(id string) bool { return id == "" })})
	}
	t.Cases = cases
	return err
}

// chooseJudges takes those of --config, or else the daemon's, or else the built-in rules.
func (c *trialCommand) chooseJudges() (err error) {
	if c.api != nil && c.config == "" {
		c.trial.Judge = c.api.JudgeTrial
		return nil
	}
	var config daemon.Config
	if c.config != "" {
		if err := config.ReadFile(c.config); err != nil {
			return err
		}
	}
	var panel trial.Panel
	if panel.Rules, err = config.Judges.NewRules(); err != nil {
		return err
	}
	if m := config.Judges.Model; m.URL != "" || m.Model != "" {
		if panel.Model, err = config.Judges.NewModel(panel.Rules); err != nil {
			return err
		}
	}
	c.trial.Judges = panel.Judges()
	c.trial.Judge = func(ctx context.Context, r trial.Reply) (trial.Judgement, error) { return panel.Judge(ctx, r), nil }
	return nil
}

// A trialPlan is the result of a dry run.
type trialPlan struct {
	Source string `json:"source"`
	Cases  int    `json:"cases"`
	Calls  int    `json:"calls"`
}

func (c *trialCommand) statePlan() trialPlan {
	n := len(c.trial.Cases)
	calls := []string{
		fmt.Sprintf("%d to the standing %s", n, c.setups.standing.describe()),
		fmt.Sprintf("%d to the candidate %s", n, c.setups.candidate.describe()),
	}
	total := 2 * n
	if judge := c.trial.Judges.Model; judge != "" {
		calls, total = append(calls, fmt.Sprintf("%d to the judge %s", 2*n, judge)), 4*n
	}
	plan := fmt.Sprintf("%s take %d calls, and more if some are retried: %s.", trialio.CasesOf(c.trial.Source, n), total, strings.Join(calls, ", "))
	fmt.Fprintln(c.cmd.ErrOrStderr(), term.Line(plan))
	return trialPlan{Source: c.trial.Source, Cases: n, Calls: total}
}

func (c *trialCommand) conduct(ctx context.Context) (*trial.Report, error) {
	progress := term.NewProgress(c.cmd.ErrOrStderr())
	defer progress.Clear()
	var done atomic.Int64
	c.trial.Progress = func() { progress.Set("trying", done.Add(1), int64(len(c.trial.Cases))) }
	return c.trial.Run(ctx)
}

// note has the ledger note the trial, even one that was interrupted: its words were sent all the same.
func (c *trialCommand) note(ctx context.Context, report *trial.Report) error {
	if c.api == nil {
		report.Notes = append(report.Notes, "No daemon was running, so no ledger notes this trial.")
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	if err := c.api.RecordTrial(ctx, report.Summary); err != nil {
		return fmt.Errorf("the ledger did not note the trial: %w", err)
	}
	return nil
}

func (c *trialCommand) outcome(r *trial.Report) error {
	switch {
	case c.gate && r.Verdict == score.Worse:
		return fmt.Errorf("%w: it is worse", errFailedTrial)
	case c.gate && len(r.NewGraveRules) > 0:
		return fmt.Errorf("%w: it alone broke the grave rule %s", errFailedTrial, strings.Join(r.NewGraveRules, ", "))
	case r.Incomplete:
		return fmt.Errorf("the trial is incomplete: %d of %d cases were left out", r.LeftOut, r.Cases)
	case c.gate && r.Verdict == score.Unknown:
		return errors.New("the trial has too few cases to pass --fail-if-worse")
	}
	return nil
}
