package service

import (
	"context"

	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/judge"
	"github.com/teachclaw/substrate/score/judge/runner"
	"github.com/teachclaw/substrate/score/rulecount"
)

// Rules counts what each rule did in the last so many days. With none it gives the modes and the warnings alone.
func (s *Service) Rules(ctx context.Context, days int) (rulecount.Report, error) {
	return s.scores.Rules(ctx, days)
}

// TryRules reads the stored turns under a candidate rulebook and under the standing one: all of
// them, or those of the last so many days. It writes nothing but who read them.
func (s *Service) TryRules(ctx context.Context, candidate *judge.Rules, days int, reader event.Writer) (*judge.Tryout, error) {
	if s.options.Judges == nil {
		return nil, runner.ErrRulesOff
	}
	var filter score.ChatFilter
	if days > 0 {
		filter.From = s.Now().AddDate(0, 0, -days)
	}
	tryout := judge.NewTryout(s.options.Judges.Rulebook(), candidate)
	for chat, err := range s.Chats(ctx, filter, reader) {
		if err != nil {
			return nil, err
		}
		tryout.Add(&chat)
	}
	return tryout, nil
}

// DescribeRule says in one line what a rule asks, be it a team's own.
func (s *Service) DescribeRule(id, language string) string {
	if s.options.Judges == nil {
		return judge.Describe(id, language)
	}
	return s.options.Judges.Rulebook().Describe(id, language)
}
