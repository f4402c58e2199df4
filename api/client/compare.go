package client

import (
	"context"
	"time"

	"github.com/teachclaw/substrate/score/stat"
)

// Compare tells what moved a dimension in the window that ends at a moment, or now if that is zero.
func (c *Client) Compare(ctx context.Context, dim string, at time.Time) (stat.Comparison, error) {
	return c.CompareBy(ctx, dim, "", at)
}

// CompareBy is [Client.Compare], with one of the answer's Groups for each value of a setting.
func (c *Client) CompareBy(ctx context.Context, dim string, by stat.Setting, at time.Time) (stat.Comparison, error) {
	return get[stat.Comparison](ctx, c, "/v1/compare", params("dim", dim, "by", string(by), "at", moment(at)))
}
