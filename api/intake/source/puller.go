package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/teachclaw/substrate/api/intake"
	"github.com/teachclaw/substrate/ledger"
)

// Options configure a [Puller].
type Options struct {
	Sources []Config
	// Rules say what Langfuse's scores mean.
	Rules []intake.ScoreRule
	// OnlyAgent is the agent that the daemon is pinned to, if any.
	OnlyAgent string
	// Now and Log default to [time.Now] and [slog.Default].
	Now func() time.Time
	Log *slog.Logger
}

// A Puller runs a daemon's sources. It is safe for concurrent use.
type Puller struct {
	options Options
	sources []*source
}

type source struct {
	driver  driver
	timeout time.Duration
	turn    chan struct{} // holds a value during a pull
	// savedFailing says that the ledger has it as failing. The holder of turn may use it.
	savedFailing bool

	mu     sync.Mutex
	status Status
	served map[string]bool // the agents whose own part of the last pull succeeded
}

// A State says how a source's last pull ended.
type State string

// The states.
const (
	Waiting State = "waiting" // there has been no pull since the daemon started, and the last before that did not fail
	OK      State = "ok"
	Failing State = "failing"
)

// Status tells how a source has done since the daemon started.
type Status struct {
	Name  string `json:"name"`
	Kind  string `json:"kind"`
	State State  `json:"state"`
	// Dimensions are stale while the source is failing.
	Dimensions  []string   `json:"dimensions"`
	LastSuccess *time.Time `json:"last_success"`
	// LastError stays after the source has recovered.
	LastError   string     `json:"last_error,omitzero"`
	LastErrorAt *time.Time `json:"last_error_at"`
	// Counts are those of the last pull.
	Counts
	// Problems are the newest bad rows.
	Problems []Problem `json:"problems"`
}

// Counts sort the rows of one pull.
type Counts struct {
	Accepted   int `json:"accepted"`
	Duplicates int `json:"duplicates"`
	// Skipped rows are about a child who is not this daemon's or was erased, or are questions with no answer.
	Skipped int `json:"skipped"`
	BadRows int `json:"bad_rows"`
}

// A Problem is a row that could not be stored.
type Problem struct {
	At      time.Time `json:"at"`
	Row     string    `json:"row"` // its id, or its place in the pull
	Message string    `json:"message"`
	agent   string
}

const maxProblems = 20

func (p Problem) isIn(list []Problem) bool {
	return slices.ContainsFunc(list, func(q Problem) bool { return p.Row == q.Row && p.agent == q.agent })
}

var errAllRefused = errors.New("every row that it gave was refused; its problems say why")

// allRefused fails a pull that brought only bad rows, and every later one until a good row comes.
// A known bad row that is merely read again fails nothing.
func (r *run) allRefused(old Status) error {
	newlyBad := slices.ContainsFunc(r.problems, func(p Problem) bool { return !p.isIn(old.Problems) })
	wasRefused := old.State == Failing && old.LastError == errAllRefused.Error()
	if r.counts.Accepted+r.counts.Duplicates > 0 || !newlyBad && !wasRefused {
		return nil
	}
	r.served = nil
	return errAllRefused
}

// New checks the settings. It touches neither the network nor a secret.
func New(o Options) (*Puller, error) {
	if o.Now == nil {
		o.Now = time.Now
	}
	if o.Log == nil {
		o.Log = slog.Default()
	}
	if err := intake.CheckRules(o.Rules); err != nil {
		return nil, err
	}
	p := &Puller{options: o}
	for i, c := range o.Sources {
		s, err := c.open(&o)
		if err == nil && slices.ContainsFunc(o.Sources[:i], func(other Config) bool { return other.Name == c.Name }) {
			err = errors.New("another source has this name")
		}
		if err != nil {
			return nil, fmt.Errorf("source %d (%s): %w", i+1, c.Name, err)
		}
		s.turn = make(chan struct{}, 1)
		p.sources = append(p.sources, s)
	}
	return p, nil
}

// Pull runs every source side by side, and returns when all have ended. What failed is in [Puller.Status].
func (p *Puller) Pull(ctx context.Context, l *ledger.Ledger, record intake.Recorder) {
	var all sync.WaitGroup
	for _, s := range p.sources {
		all.Go(func() { p.pull(ctx, s, &run{ledger: l, record: record, only: p.options.OnlyAgent}) })
	}
	all.Wait()
}

// Try asks each source once and stores nothing, so it needs no ledger. The rows
// that would be stored count as accepted. An address or query with {agent} is
// tried for the pinned agent, or else for the id "0".
func (p *Puller) Try(ctx context.Context) []Status {
	p.Pull(ctx, nil, nil)
	return p.Status(nil)
}

func (p *Puller) pull(ctx context.Context, s *source, r *run) {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return
	}
	s.mu.Lock()
	r.name, r.now = s.status.Name, p.options.Now
	s.mu.Unlock()

	limited, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	err := s.driver.pull(limited, r)
	switch {
	case ctx.Err() != nil: // The caller left, which says nothing about the source.
		return
	case err != nil && limited.Err() != nil:
		err = fmt.Errorf("the pull did not end within its timeout of %s", s.timeout)
	}
	s.report(r, err, p.options.Log)
	if !r.trial() {
		s.saveFailure(ctx, r.ledger)
	}
}

// report logs changes only, so that a source that stays as it is keeps the disk idle.
func (s *source) report(r *run, err error, log *slog.Logger) {
	s.mu.Lock()
	defer s.mu.Unlock()
	old, now := s.status, r.now().UTC()
	err = cmp.Or(err, r.allRefused(old))
	if err != nil {
		s.status.State, s.status.LastError, s.status.LastErrorAt = Failing, r.scrub(err.Error()), &now
	} else {
		s.status.State, s.status.LastSuccess = OK, &now
	}
	s.status.Counts, s.served = r.counts, r.served
	s.status.Problems = slices.Concat(r.problems, slices.DeleteFunc(slices.Clone(old.Problems), func(p Problem) bool { return p.isIn(r.problems) }))
	s.status.Problems = s.status.Problems[:min(len(s.status.Problems), maxProblems)]

	switch {
	case r.trial():
		return
	case err != nil && (old.State != Failing || old.LastError != s.status.LastError):
		log.Warn("a source is failing", "source", r.name, "error", s.status.LastError)
	case err == nil && old.State == Failing:
		log.Info("a source has recovered", "source", r.name)
	}
	if r.counts.BadRows > 0 && r.counts.BadRows != old.BadRows {
		log.Warn("a source has rows that cannot be stored; see /v1/sources", "source", r.name, "rows", r.counts.BadRows)
	}
}

// Status returns each source's, in the order of the settings.
// It leaves out the bad rows of agents who have been erased from l, which may be nil.
func (p *Puller) Status(l *ledger.Ledger) []Status {
	list := make([]Status, len(p.sources))
	for i, s := range p.sources {
		s.mu.Lock()
		list[i] = s.status
		s.mu.Unlock()
		list[i].Problems = slices.DeleteFunc(slices.Clone(list[i].Problems), func(p Problem) bool { return erased(l, p.agent) })
	}
	return list
}

// Stale returns the dimensions whose source is failing for an agent.
func (p *Puller) Stale(agent string) (dims []string) {
	for _, s := range p.sources {
		s.mu.Lock()
		if s.status.State == Failing && !s.served[agent] {
			dims = append(dims, s.status.Dimensions...)
		}
		s.mu.Unlock()
	}
	slices.Sort(dims)
	return slices.Compact(dims)
}
