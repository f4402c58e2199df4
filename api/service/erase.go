package service

import (
	"context"
	"time"

	"github.com/teachclaw/substrate/ledger/audit"
	"github.com/teachclaw/substrate/ledger/backoff"
	"github.com/teachclaw/substrate/ledger/event"
)

// Erase erases an agent from the ledger, the summaries and memory, and returns the proof of that.
func (s *Service) Erase(ctx context.Context, agent string, by event.Writer) (audit.Receipt, error) {
	seq, err := s.scores.Erase(ctx, agent, by)
	s.views.Clear() // They are rebuilt on first use.
	s.options.Composer.Forget(agent)
	s.sweepRegister()
	if err != nil {
		return audit.Receipt{}, err
	}
	return s.ledger.Receipt(seq)
}

// expireOnSchedule expires text at the start and then once a day, or after an hour if that failed.
func (s *Service) expireOnSchedule(ctx context.Context) {
	var done string
	for running := s.options.TextMonths > 0; running; running = backoff.Sleep(ctx, time.Hour) == nil {
		now := s.Now().UTC()
		today := now.Format(time.DateOnly)
		if today == done {
			continue
		}
		if err := s.expire(ctx, now); err == nil {
			done = today
		} else if ctx.Err() == nil {
			s.log.Error("old text has not expired; trying again in an hour", "error", err)
		}
	}
}

func (s *Service) expire(ctx context.Context, now time.Time) error {
	before := time.Date(now.Year(), now.Month()-time.Month(s.options.TextMonths), 1, 0, 0, 0, 0, time.UTC)
	destroyed, err := s.ledger.Expire(ctx, before)
	if err == nil && destroyed > 0 {
		s.log.Info("old text has expired", "recorded_before", before.Format(time.DateOnly), "keys", destroyed)
	}
	return err
}
