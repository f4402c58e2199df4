package client

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	"github.com/teachclaw/substrate/score/judge"
	"github.com/teachclaw/substrate/score/rulecount"
)

// Rules tells what each rule did in the last so many days or, if that is 0, in the last 30.
func (c *Client) Rules(ctx context.Context, days int) (rulecount.Report, error) {
	return get[rulecount.Report](ctx, c, "/v1/rules", lastDays(days))
}

// TryRules tells what the daemon would flag or clear with these files in place of its own,
// among the turns of the last so many days or, if that is 0, among all. It changes no verdict.
func (c *Client) TryRules(ctx context.Context, days int, files ...judge.RuleFile) (tryout judge.Tryout, err error) {
	body := struct {
		Files []judge.RuleFile `json:"files"`
	}{Files: files}
	err = c.Do(ctx, http.MethodPost, "/v1/rules/try", lastDays(days), body, &tryout)
	return tryout, err
}

func lastDays(days int) url.Values {
	if days == 0 {
		return nil
	}
	return params("days", strconv.Itoa(days))
}
