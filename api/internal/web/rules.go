package web

import (
	"context"
	"errors"

	"github.com/teachclaw/substrate/score/rulecount"
)

// A RuleCounter counts what each rule did in the last so many days.
type RuleCounter func(ctx context.Context, days int) (rulecount.Report, error)

// RulesHandler answers for the rules' counts, on a sidecar and on the fleet.
func RulesHandler(count RuleCounter) func(*Call) error {
	return func(c *Call) error {
		days, daysErr := c.Int("days", rulecount.DefaultDays, 1, rulecount.MaxDays)
		l, languageErr := c.language()
		if err := errors.Join(daysErr, languageErr); err != nil {
			return err
		}
		report, err := count(c.Context, days)
		report.Translate(l)
		return c.Answer(report, err)
	}
}
