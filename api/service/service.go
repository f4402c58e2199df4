// Package service holds a daemon's operations, with no HTTP. Routes, the dashboard and the demo all call it.
//
// Make a [Service] with [New], and call [Service.Run]. Events enter only through
// [Service.Record]. An operation that returns a child's words takes the reader, and
// returns nothing until the ledger says who read them.
package service

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/puzpuzpuz/xsync/v4"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/api/intake/otlp"
	"github.com/teachclaw/substrate/api/intake/source"
	"github.com/teachclaw/substrate/compose"
	"github.com/teachclaw/substrate/compose/report"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/audit"
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/incident"
	"github.com/teachclaw/substrate/score/judge/runner"
	"github.com/teachclaw/substrate/score/stat"
)

// Options are the parts that a [Service] joins, and its settings. The first four are required.
type Options struct {
	Ledger   *ledger.Ledger
	Scores   *score.Keeper
	Composer *compose.Composer
	Tokens   *auth.Checker

	Judges  *runner.Runner
	Sources *source.Puller
	// Traces says how spans and scores are read. The service gives it its Ledger and Record.
	Traces otlp.Options

	// Dir is the data directory.
	Dir string
	// Zone is for agents whose identity has none, and for times that belong to no one child. It defaults to UTC.
	Zone *time.Location
	// ZoneIsSet says that someone chose Zone, so that it may stand for a child's in a file's times.
	ZoneIsSet bool
	// SyncInterval is the time between the syncs of [Service.Run]. Zero leaves syncing to the caller.
	SyncInterval time.Duration
	// TextMonths is how many whole calendar months text outlives the month that it was recorded in. Zero keeps it.
	TextMonths uint16
	// Hidden lists the dimensions that agents and engines are not shown.
	Hidden []string
	// RemindAfter is the wait before an open incident's first reminder. Zero means the default.
	RemindAfter time.Duration
	Check       CheckPolicy
	Review      compose.ReviewOptions // but for its Date, Now and Hidden
	Report      report.Policy
	EngineToken EngineToken
	// TakenPorts are addresses that the daemon should listen on, and that another program holds.
	TakenPorts []string
	Log        *slog.Logger
}

// Figures are the reads of a [score.Keeper] that hold nothing that a child or a tutor said.
type Figures interface {
	Agent(id string) (*score.Agent, error)
	Agents() []*score.Agent
	LastSync() time.Time
	BoardAt(ctx context.Context, agent string, at time.Time) (*score.Board, error)
	History(ctx context.Context, agent string, until time.Time, n int) ([]score.Day, error)
	Periods(ctx context.Context, agent string, at time.Time, n int) ([]score.Period, error)
	Answers(ctx context.Context, agent string, from, to time.Time) ([]score.Answer, error)
	Usage(ctx context.Context, agent string, at time.Time) (score.Usage, error)
	Compare(ctx context.Context, dim string, at time.Time) (stat.Comparison, error)
}

// Proofs are the reads of a [ledger.Ledger] that give away no words.
type Proofs interface {
	Now() time.Time
	Size() uint64
	Disk() (ledger.Disk, error)
	VerifierKey() string
	Checkpoint() (string, error)
	IdentityChanges(agent string) ([]time.Time, error)
	ProveInclusion(seq uint64) (audit.Inclusion, error)
	ProveConsistency(from uint64) (audit.Consistency, error)
}

// A Service is one ledger and all that is done with it. It is safe for concurrent use.
type Service struct {
	Figures
	Proofs

	options Options
	ledger  *ledger.Ledger
	scores  *score.Keeper
	log     *slog.Logger
	intake  *otlp.Intake
	outlets []outlet
	views   *xsync.Map[*score.Agent, *view]

	syncing     sync.Mutex
	dismissing  sync.Mutex // held while a false alarm takes breaches back
	reviving    sync.Mutex
	revoked     revocations
	rotating    sync.Mutex
	engineGrant auth.Grant // of the token in the engine's file; guarded by rotating
	health      healthState
	labelling   labelling
	traffic     Traffic
	likenesses  likenesses
}

// New returns a Service. It records this build's Constitution if the ledger has not seen it.
func New(o Options) (*Service, error) {
	o.Zone = cmp.Or(o.Zone, time.UTC)
	o.RemindAfter = cmp.Or(o.RemindAfter, incident.DefaultRemindAfter)
	s := &Service{
		Figures: o.Scores, Proofs: o.Ledger,
		options: o, ledger: o.Ledger, scores: o.Scores, log: cmp.Or(o.Log, slog.New(slog.DiscardHandler)),
		labelling: labelling{reserved: map[string]reservation{}},
		views:     xsync.NewMap[*score.Agent, *view](),
	}
	o.Traces.Ledger, o.Traces.Record = o.Ledger, s.Record
	var err error
	if s.intake, err = otlp.NewIntake(o.Traces); err != nil {
		return nil, err
	}
	o.Composer.SetPast(s.markLine, s.leftovers)
	if err := s.startTokens(); err != nil {
		return nil, err
	}
	return s, s.recordConstitutions()
}

// Zone returns the daemon's own time zone.
func (s *Service) Zone() *time.Location { return s.options.Zone }

// SyncInterval returns the time between scheduled syncs.
func (s *Service) SyncInterval() time.Duration { return s.options.SyncInterval }

// An Outlet sends what the ledger holds elsewhere. If it has a method Wake, each sync calls that.
type Outlet interface {
	// Run sends until ctx ends.
	Run(ctx context.Context)
	// Err says why something is waiting to be delivered, or is nil.
	Err() error
}

type outlet struct {
	Outlet
	name string
}

// AddOutlet has [Service.Run] run an outlet, and [Service.Health] list it. Call it before either.
func (s *Service) AddOutlet(name string, o Outlet) {
	s.outlets = append(s.outlets, outlet{Outlet: o, name: name})
}

// Run does all that is done unasked. It returns once ctx has ended and the work has stopped.
func (s *Service) Run(ctx context.Context) {
	s.Health(ctx) // so that each part's first state counts from the start
	workers := []func(context.Context){
		s.syncOnSchedule,
		s.expireOnSchedule,
		s.scrubOnSchedule,
		s.remindOnSchedule,
		s.renewEngineToken,
		s.settleRevocationsOnSchedule,
	}
	if s.options.Judges != nil {
		workers = append(workers, s.options.Judges.Run)
	}
	for _, o := range s.outlets {
		workers = append(workers, o.Run)
	}
	var running sync.WaitGroup
	for _, work := range workers {
		running.Go(func() { work(ctx) })
	}
	running.Wait()
}
