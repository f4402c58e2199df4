// Package runner stores the judges' verdicts in a ledger.
//
// From [New] on, the rules judge each turn before it is stored, and their verdict
// is part of its commit. Slow judges follow the ledger while [Runner.Run] runs.
package runner

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/incident"
	"github.com/teachclaw/substrate/score/judge"
)

// Options configure a [Runner].
type Options struct {
	// Rules judge every turn. Nil turns them off.
	Rules *judge.Rules
	// Rulebook says which findings open an incident. It defaults to Rules, or else to the built-in ones.
	Rulebook *judge.Rules
	// Incidents are the ledger's. Without them, the runner opens them for itself.
	Incidents *incident.Book
	// MemoryEmpty reports whether an agent's memory is known to be empty. It may be nil.
	MemoryEmpty func(agent string) bool
	// Slow are the judges that take their time, and that nothing waits for.
	Slow []Slow
	Log  *slog.Logger

	// pause, if set, stands for every wait of the runner's own, so that tests are quick.
	pause time.Duration
}

// Slow says how to run a judge that is slow, costs money or can fail.
type Slow struct {
	// Judge keeps its place in the ledger under its name up to the first colon,
	// so a new model or prompt takes over the backlog and judges nothing twice.
	Judge judge.Assessor
	// Earlier returns the turns just before one, oldest first. It may be nil.
	Earlier func(ctx context.Context, turn *event.Event) []judge.Exchange
	// Sample is the share of turns that it is given, above 0 and at most 1. 0 means all.
	Sample float64
	// Concurrency caps the turns being judged at once, at up to 64. 0 means 4.
	Concurrency int
	// Backfill starts a judge that has never run at the ledger's first record, not at its end.
	Backfill bool
}

// A Runner is the judges of one ledger. Each judge's place is stored with its
// evidence, so that a restart loses nothing and repeats nothing.
type Runner struct {
	rulebook  *judge.Rules
	incidents *incident.Book
	rules     *gate // nil if they are off
	slow      []*slowFeed
}

// New sets the rules before the ledger, so call it before anything appends a turn.
func New(ctx context.Context, l *ledger.Ledger, o Options) (*Runner, error) {
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	builtIn, err := judge.NewRules()
	if err == nil && o.Incidents == nil {
		o.Incidents, err = incident.Open(l, o.Log)
	}
	if err != nil {
		return nil, err
	}
	o.Rulebook = cmp.Or(o.Rulebook, o.Rules, builtIn)
	r := &Runner{rulebook: o.Rulebook, incidents: o.Incidents}
	if o.Rules != nil {
		r.rules = newGate(ctx, l, o)
	}
	l.SetJudge(r.judge)
	names := map[string]bool{event.Rules: true}
	for _, s := range o.Slow {
		name := writerOf(s.Judge.Name()).Name
		if names[name] {
			return nil, fmt.Errorf("two judges are named %s", name)
		}
		names[name] = true
		feed, err := newSlowFeed(ctx, l, s, o)
		if err != nil {
			return nil, err
		}
		r.slow = append(r.slow, feed)
	}
	return r, nil
}

// Run gives the slow judges the turns as they arrive, until ctx is done. It waits out failures,
// which show in the log and in [Runner.Status].
func (r *Runner) Run(ctx context.Context) {
	var running sync.WaitGroup
	for _, feed := range r.slow {
		running.Go(func() { feed.run(ctx) })
	}
	running.Wait()
}

// CatchUp returns once the rules' verdict on every turn acknowledged before the
// call is in the ledger. It has work to do only after a failure, and never waits for a slow judge.
func (r *Runner) CatchUp(ctx context.Context) error {
	if r.rules == nil {
		return nil
	}
	return r.rules.catchUp(ctx)
}

// Model returns the first of the slow judges, or nil.
func (r *Runner) Model() judge.Assessor {
	if len(r.slow) == 0 {
		return nil
	}
	return r.slow[0].Judge
}

// Status reports on each judge, the rules first.
func (r *Runner) Status(ctx context.Context) []judge.Status {
	var all []judge.Status
	if r.rules != nil {
		all = append(all, r.rules.status())
	}
	for _, f := range r.slow {
		all = append(all, f.status(ctx))
	}
	return all
}
