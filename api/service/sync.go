package service

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/teachclaw/substrate/api/notify/notice"
	"github.com/teachclaw/substrate/ledger/backoff"
	"github.com/teachclaw/substrate/score"
)

// Sync takes in what is waiting, pulls the sources, lets the rules catch up, and scores every agent.
func (s *Service) Sync(ctx context.Context) (score.SyncResult, error) {
	s.syncing.Lock()
	defer s.syncing.Unlock()
	result, err := s.syncLocked(ctx)
	if ctx.Err() == nil {
		s.health.syncErr.Store(&err)
	}
	return result, err
}

func (s *Service) syncLocked(ctx context.Context) (score.SyncResult, error) {
	started := time.Now()
	if err := s.intake.Settle(ctx); err != nil && ctx.Err() == nil {
		s.log.Error("spans that wait for their agent were not settled; the next sync tries again", "error", err)
	}
	if s.options.Sources != nil {
		s.options.Sources.Pull(ctx, s.ledger, s.Record)
	}
	if err := ctx.Err(); err != nil {
		return score.SyncResult{}, err
	}
	if s.options.Judges != nil {
		if err := s.options.Judges.CatchUp(ctx); err != nil {
			return score.SyncResult{}, fmt.Errorf("judging new turns: %w", err)
		}
	}
	s.health.atSync = s.Health(ctx)
	result, err := s.scores.Sync(ctx)
	if err != nil {
		return result, err
	}
	if len(s.outlets) > 0 {
		if err := notice.Gather(ctx, s.ledger, s.scores); err != nil && ctx.Err() == nil {
			s.log.Error("new violations were not told; the next sync tries again", "error", err)
		}
	}
	for _, o := range s.outlets {
		if waker, ok := o.Outlet.(interface{ Wake() }); ok {
			waker.Wake()
		}
	}
	s.log.Debug("synced", "agents", result.Agents, "changed", result.Changed, "took", time.Since(started).Round(time.Millisecond))
	return result, nil
}

// syncOnSchedule keeps the rhythm across a restart. Syncing at every start
// would make each value its own prev, and so wipe out trends and alerts.
func (s *Service) syncOnSchedule(ctx context.Context) {
	interval := s.options.SyncInterval
	wait := interval
	if last := s.scores.LastSync(); !last.IsZero() {
		wait = min(interval, last.Add(interval).Sub(s.Now()))
	}
	for interval > 0 && backoff.Sleep(ctx, wait) == nil {
		due := time.Now()
		if len(s.Sources()) > 0 {
			// Sidecars that were started together must not all pull at once. If ctx ends, so does the sync.
			_ = backoff.Sleep(ctx, rand.N(interval/2))
		}
		if _, err := s.Sync(ctx); err != nil && ctx.Err() == nil {
			s.log.Error("the sync failed; scoreboards keep their last values", "error", err)
		}
		wait = interval - time.Since(due)
	}
}
