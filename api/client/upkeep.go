package client

import (
	"context"
	"net/http"

	"github.com/teachclaw/substrate/ledger"
)

// Scrub has the daemon check every record, key and file, and returns what is damaged.
func (c *Client) Scrub(ctx context.Context) (result ledger.Scrubbed, err error) {
	err = c.Do(ctx, http.MethodPost, "/v1/audit/scrub", nil, nil, &result)
	return result, err
}

// ConfirmDate lets text expire again after a jump of the daemon's clock. The date is today's, as YYYY-MM-DD.
func (c *Client) ConfirmDate(ctx context.Context, date string) error {
	body := struct {
		Date string `json:"date"`
	}{Date: date}
	return c.Do(ctx, http.MethodPost, "/v1/confirm-date", nil, body, nil)
}
