package client

import (
	"context"
	"net/http"

	"github.com/teachclaw/substrate/api/auth"
)

// Tokens lists the tokens that a daemon or a fleet knows of, and its revocations.
func (c *Client) Tokens(ctx context.Context) (auth.List, error) {
	return get[auth.List](ctx, c, "/v1/tokens", nil)
}

// Revoke ends one token, or all that were made so far for a name or an agent.
func (c *Client) Revoke(ctx context.Context, target auth.Target) (revoked auth.Revoked, err error) {
	err = c.Do(ctx, http.MethodPost, "/v1/tokens/revoke", nil, target, &revoked)
	return revoked, err
}
