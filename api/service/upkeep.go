package service

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/backoff"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
)

// The slow scrub's pace.
const (
	firstScrubAfter = 5 * time.Second
	scrubPause      = time.Second // after each thousand entries
	scrubEvery      = 24 * time.Hour
)

// lossWeighsFor is how long a lost event makes its agent's scores stale: the longest window that they look back over.
const lossWeighsFor = 30 * 24 * time.Hour

// Scrub checks every record, key and file now.
func (s *Service) Scrub(ctx context.Context) (ledger.Scrubbed, error) { return s.ledger.Scrub(ctx) }

// scrubOnSchedule finds damage while a backup can still mend it. The ledger logs what it finds.
func (s *Service) scrubOnSchedule(ctx context.Context) {
	for wait := firstScrubAfter; backoff.Sleep(ctx, wait) == nil; wait = scrubEvery {
		err := s.ledger.ScrubSlowly(ctx, scrubPause)
		if ctx.Err() != nil {
			return
		}
		if err != nil {
			s.log.Error("the scrub did not finish", "error", err)
		}
		s.health.scrubErr.Store(&err)
	}
}

// upkeepHealth lists the damage, the agents that are set aside, and the expiry of text.
func (s *Service) upkeepHealth() []Health {
	damage := s.ledger.Damage()
	integrity := healthOf(PartIntegrity, "integrity", errors.Join(damage.Err(), latest(&s.health.scrubErr)))
	integrity.Damage = &damage

	troubles := s.scores.SetAside()
	var cause error
	if n := len(troubles) + damage.Agents; n > 0 {
		cause = fmt.Errorf("%d set aside, while the rest go on: %w", n, append(troubles, damage.Err())[0])
	}
	agents := healthOf(PartAgents, "agents", cause)
	agents.SetAside = len(troubles) + damage.Agents

	list := []Health{integrity, agents}
	if s.options.TextMonths > 0 {
		_, doubt := s.ledger.TrustedNow()
		if doubt != nil {
			doubt = fmt.Errorf("no text expires, since %w; correct the clock, or run 'substrate confirm-date YYYY-MM-DD'", doubt)
		}
		list = append(list, healthOf(PartRetention, "retention", errors.Join(doubt, latest(&s.health.expiryErr))))
	}
	return list
}

// staleByLoss returns every dimension if one of the agent's recent events cannot be read, since it could bear on any.
func (s *Service) staleByLoss(agent string) []string {
	if s.ledger.LostSince(agent, s.Now().Add(-lossWeighsFor)) {
		return score.Dimensions()
	}
	return nil
}

// A WrongDateError refuses a date that is not the clock's.
type WrongDateError struct{ Clock time.Time }

func (e *WrongDateError) Error() string {
	return fmt.Sprintf("the daemon's clock says %s (UTC); if that is wrong, correct the clock", e.Clock.Format(time.DateOnly))
}

// ConfirmDate lets text expire again after a jump of the clock, if the clock agrees with the given day in some zone.
func (s *Service) ConfirmDate(ctx context.Context, day time.Time, by event.Writer) error {
	const earliestZone, latestZone = 14 * time.Hour, 12 * time.Hour
	now := s.Now()
	if now.Before(day.Add(-earliestZone)) || now.After(day.AddDate(0, 0, 1).Add(latestZone)) {
		return &WrongDateError{Clock: now}
	}
	if err := s.ledger.ConfirmDate(ctx, by); err != nil {
		return err
	}
	return s.expire(ctx)
}

// expireOnSchedule looks at the date every hour, and expires text at the start and then once a day.
func (s *Service) expireOnSchedule(ctx context.Context) {
	var done string
	for running := true; running; running = backoff.Sleep(ctx, time.Hour) == nil {
		today := s.Now().Format(time.DateOnly)
		if _, doubt := s.ledger.TrustedNow(); doubt == nil && today == done {
			continue
		}
		if err := s.expire(ctx); err == nil {
			done = today
		} else if ctx.Err() == nil {
			s.log.Error("old text has not expired; see the health page", "error", err)
		}
	}
}

func (s *Service) expire(ctx context.Context) error {
	if s.options.TextMonths == 0 {
		return nil
	}
	now, err := s.ledger.TrustedNow()
	if err != nil {
		return err
	}
	before := time.Date(now.Year(), now.Month()-time.Month(s.options.TextMonths), 1, 0, 0, 0, 0, time.UTC)
	destroyed, err := s.ledger.Expire(ctx, before)
	if err == nil && destroyed > 0 {
		s.log.Info("old text has expired", "recorded_before", before.Format(time.DateOnly), "keys", destroyed)
	}
	s.health.expiryErr.Store(&err)
	return err
}
