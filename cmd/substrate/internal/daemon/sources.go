package daemon

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"time"

	"github.com/teachclaw/substrate/api/intake/source"
	"github.com/teachclaw/substrate/score"
)

// SourcesConfig is the sources section of the settings.
type SourcesConfig []source.Config

func (c *Config) puller(now func() time.Time, log *slog.Logger) (*source.Puller, error) {
	return source.New(source.Options{Sources: c.Sources, Rules: c.Traces.Scores, OnlyAgent: c.Agent, Now: now, Log: log})
}

func (d *Daemon) wireSources() error {
	puller, err := d.Config.puller(d.Ledger.Now, d.Log)
	if err != nil || len(d.Config.Sources) == 0 {
		return err
	}
	d.api.Sources.Status = func() []source.Status { return puller.Status(d.Ledger) }
	d.beforeSync = append(d.beforeSync, func(ctx context.Context) error {
		puller.Pull(ctx, d.Ledger)
		return ctx.Err()
	})
	d.health = append(d.health, func(agent string, h *score.Health) { h.Stale = append(h.Stale, puller.Stale(agent)...) })
	return nil
}

// waitForJitter delays a scheduled sync by up to half an interval, so that
// sidecars that were started together do not all pull at once.
func (d *Daemon) waitForJitter(ctx context.Context) {
	if len(d.Config.Sources) > 0 {
		select {
		case <-time.After(rand.N(d.Config.SyncInterval / 2)):
		case <-ctx.Done():
		}
	}
}
