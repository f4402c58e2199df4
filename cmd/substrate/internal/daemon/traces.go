package daemon

import (
	"context"
	"path/filepath"

	"github.com/teachclaw/substrate/api"
	"github.com/teachclaw/substrate/api/intake/source"
)

// TracesConfig is the traces section of the settings.
type TracesConfig struct {
	AgentAttributes List `yaml:"agent_attributes"`
	// Scores apply to those that are pulled as well as to those that are posted.
	Scores []source.ScoreRule `yaml:"scores"`
}

func (d *Daemon) wireTraces() error {
	c := d.Config.Traces
	d.api.Traces = api.TraceOptions{Dir: filepath.Join(d.Config.Data, "waiting"), AgentAttributes: c.AgentAttributes, Rules: c.Scores}
	d.beforeSync = append(d.beforeSync, func(ctx context.Context) error {
		if err := d.Server.SettleTraces(ctx); err != nil && ctx.Err() == nil {
			d.Log.Error("spans that wait for their agent were not settled; the next sync tries again", "error", err)
		}
		return ctx.Err()
	})
	return nil
}
