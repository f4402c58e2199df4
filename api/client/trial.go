package client

import (
	"context"
	"net/http"

	"github.com/teachclaw/substrate/api/trial"
)

// TrialMaterial draws stored turns as a trial's cases, and returns them with the standing set-up.
func (c *Client) TrialMaterial(ctx context.Context, r trial.Request) (material trial.Material, err error) {
	err = c.Do(ctx, http.MethodPost, "/v1/trials/material", nil, r, &material)
	return material, err
}

// JudgeTrial has the daemon's judges read a trial's reply. Nothing is stored.
func (c *Client) JudgeTrial(ctx context.Context, r trial.Reply) (judgement trial.Judgement, err error) {
	err = c.Do(ctx, http.MethodPost, "/v1/trials/judge", nil, r, &judgement)
	return judgement, err
}

// RecordTrial has the ledger note a trial's result.
func (c *Client) RecordTrial(ctx context.Context, s trial.Summary) error {
	return c.Do(ctx, http.MethodPost, "/v1/trials", nil, s, nil)
}
