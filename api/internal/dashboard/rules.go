package dashboard

import (
	"context"

	"github.com/teachclaw/substrate/score/judge"
	"github.com/teachclaw/substrate/score/rulecount"
)

// Rules implements [Backend].
func (s *Sidecar) Rules(ctx context.Context, days int) (rulecount.Report, error) {
	return s.service.Rules(ctx, days)
}

func (v *visit) rules() error {
	days, err := v.Int("days", rulecount.DefaultDays, 1, rulecount.MaxDays)
	if err != nil {
		return err
	}
	report, err := v.backend.Rules(v.Context, days)
	if err != nil {
		return err
	}
	report.Translate(v.Lang.Language)
	return v.render("rules", "rules", v.Lang.T("Rules", "规则"), report)
}

// RuleWarnings says which rules that guard a child are not on.
func (v *visit) RuleWarnings() ([]string, error) {
	report, err := v.backend.Rules(v.Context, 0)
	report.Uncounted = 0 // Only the counts lack those.
	report.Translate(v.Lang.Language)
	return report.Warnings, err
}

// Describe says what a rule asks. A fleet knows that of the built-in rules alone.
func (v *visit) Describe(rule string) string {
	if v.Local() {
		return v.service.DescribeRule(rule, string(v.Lang.Language))
	}
	return judge.Describe(rule, string(v.Lang.Language))
}
