package service

import (
	"context"
	"time"

	"github.com/teachclaw/substrate/score"
)

// Verdict returns an agent's as of the last sync or, if at is not zero, works out that moment's.
func (s *Service) Verdict(ctx context.Context, agent string, at time.Time) (score.AgentVerdict, error) {
	if !at.IsZero() {
		return s.scores.VerdictAt(ctx, agent, at)
	}
	a, err := s.scores.Agent(agent)
	if err != nil {
		return score.AgentVerdict{}, err
	}
	return a.Board().AgentVerdict(), nil
}
