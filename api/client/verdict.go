package client

import (
	"context"
	"time"

	"github.com/teachclaw/substrate/score"
)

// Verdict tells whether an agent got better or worse in the week to its last sync or, if at is not zero, to that moment.
func (c *Client) Verdict(ctx context.Context, agent string, at time.Time) (score.AgentVerdict, error) {
	return get[score.AgentVerdict](ctx, c, agentPath(agent, "/verdict"), params("at", moment(at)))
}
