package service

import (
	"context"

	"github.com/teachclaw/substrate/ledger/audit"
	"github.com/teachclaw/substrate/ledger/event"
)

// Erase erases an agent from the ledger, the summaries and memory, and returns the proof of that.
func (s *Service) Erase(ctx context.Context, agent string, by event.Writer) (audit.Receipt, error) {
	seq, err := s.scores.Erase(ctx, agent, by)
	s.views.Clear() // They are rebuilt on first use.
	s.options.Composer.Forget(agent)
	s.likenesses.forget(agent)
	s.sweepRegister()
	if err != nil {
		return audit.Receipt{}, err
	}
	return s.ledger.Receipt(seq)
}
