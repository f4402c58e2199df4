package service

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/teachclaw/substrate/api/intake/source"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/judge"
)

// A Part is a kind of thing that has health.
type Part string

// The parts.
const (
	PartLedger   Part = "ledger"
	PartScores   Part = "scores"
	PartJudge    Part = "judge"
	PartSource   Part = "source"
	PartTraces   Part = "traces"
	PartPort     Part = "port"
	PartOutlet   Part = "outlet"
	PartProvider Part = "provider" // of one of the gateway's APIs

	PartIntegrity Part = "integrity" // of the records, keys and files
	PartAgents    Part = "agents"    // those that are set aside
	PartRetention Part = "retention"
)

// A State says how a part is doing.
type State string

// The states.
const (
	OK      State = "ok"
	Waiting State = "waiting" // it has not been tried yet
	Lagging State = "lagging"
	Failing State = "failing"
)

// Health is how one part of the daemon is doing.
type Health struct {
	Part  Part
	Name  string
	State State
	Cause string    // of a failure or a lag; it holds no secret and no child's words
	Since time.Time // when it was first seen in this state

	// Some parts also have counts of their own.
	Judge    *judge.Status
	Source   *source.Status
	Damage   *ledger.Damage
	Provider *ProviderStatus
	// SetAside counts the agents, the traced turns that could not be read, or what an outlet could not deliver, that the daemon has gone on without.
	SetAside int
}

type healthState struct {
	atSync []Health // guarded by Service.syncing

	syncErr, scrubErr, expiryErr atomic.Pointer[error] // of the last of each

	mu   sync.Mutex
	last []Health
}

// Health lists every part. The health page, the metrics and the scoreboards all tell of this list.
func (s *Service) Health(ctx context.Context) []Health {
	list := slices.Concat(
		[]Health{
			healthOf(PartLedger, "ledger", s.Ready()),
			healthOf(PartScores, "summaries", s.scores.Err()),
			healthOf(PartScores, "sync", latest(&s.health.syncErr)),
		},
		s.upkeepHealth(),
		s.judgeHealth(ctx),
		s.sourceHealth(),
		s.tracesHealth(),
		s.outletHealth(),
		s.portHealth(),
		s.traffic.health(),
	)
	s.health.date(list, s.Now())
	return list
}

// date gives each part that does not know since when it has been so the time at which that was first seen.
func (h *healthState) date(list []Health, now time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for i := range list {
		item := &list[i]
		same := func(old Health) bool {
			return old.Part == item.Part && old.Name == item.Name && old.State == item.State
		}
		if j := slices.IndexFunc(h.last, same); j >= 0 {
			item.Since = cmp.Or(item.Since, h.last[j].Since)
		}
		item.Since = cmp.Or(item.Since, now)
	}
	h.last = slices.Clone(list)
}

// Ready returns nil unless a write would be refused now.
func (s *Service) Ready() error { return s.ledger.Err() }

func latest(err *atomic.Pointer[error]) error { return *cmp.Or(err.Load(), new(error)) }

func healthOf(part Part, name string, err error) Health {
	if err != nil {
		return Health{Part: part, Name: name, State: Failing, Cause: err.Error()}
	}
	return Health{Part: part, Name: name, State: OK}
}

func (s *Service) judgeHealth(ctx context.Context) (list []Health) {
	if s.options.Judges == nil {
		return nil
	}
	for _, j := range s.options.Judges.Status(ctx) {
		h := healthOf(PartJudge, j.Name, j.Cause)
		h.Judge, h.Since = &j, j.Since
		if j.State == judge.StateLagging {
			h.State = Lagging
		}
		list = append(list, h)
	}
	return list
}

// Sources reports on each pull source.
func (s *Service) Sources() []source.Status {
	if s.options.Sources == nil {
		return nil
	}
	return s.options.Sources.Status(s.ledger)
}

func (s *Service) sourceHealth() (list []Health) {
	for _, status := range s.Sources() {
		h := Health{Part: PartSource, Name: status.Name, State: State(status.State), Source: &status}
		if h.State == Failing {
			h.Cause = status.LastError
		}
		list = append(list, h)
	}
	return list
}

func (s *Service) tracesHealth() []Health {
	turns, why := s.intake.Unread()
	h := healthOf(PartTraces, "traces", why)
	h.SetAside = turns
	return []Health{h}
}

// TakenPorts returns the addresses that the daemon could not listen on.
func (s *Service) TakenPorts() []string { return s.options.TakenPorts }

func (s *Service) portHealth() (list []Health) {
	const cause = "another program held this port at the start, and gets any token sent there; stop it, and restart the daemon"
	for _, address := range s.options.TakenPorts {
		list = append(list, Health{Part: PartPort, Name: address, State: Failing, Cause: cause})
	}
	return list
}

func (s *Service) outletHealth() (list []Health) {
	for _, o := range s.outlets {
		h := healthOf(PartOutlet, o.name, o.Err())
		if counter, ok := o.Outlet.(interface{ SetAside() int }); ok {
			h.SetAside = counter.SetAside()
		}
		list = append(list, h)
	}
	return list
}

// BoardHealth is what an agent's scoreboard says of the list. It is for
// [score.Options.Health], and may be called only while the service holds its lock on syncing.
func (s *Service) BoardHealth(agent string) (board score.Health) {
	board.Stale = s.staleByLoss(agent)
	for _, h := range s.health.atSync {
		if h.Judge != nil {
			board.Judges = append(board.Judges, h.Judge.JudgeHealth)
		}
		if h.Judge != nil && h.State != OK {
			board.Stale = append(board.Stale, judge.Dim)
		}
	}
	if s.options.Sources != nil { // A failing source may still have served this agent.
		board.Stale = append(board.Stale, s.options.Sources.Stale(agent)...)
	}
	return board
}

// RecallHealth has the scoreboards say from the start which judges and sources were failing when the daemon stopped.
func (s *Service) RecallHealth(ctx context.Context) {
	s.syncing.Lock()
	defer s.syncing.Unlock()
	if s.options.Sources != nil {
		s.options.Sources.Recall(s.ledger)
	}
	s.health.atSync = s.judgeHealth(ctx)
	s.scores.ShowHealth(s.BoardHealth)
}
