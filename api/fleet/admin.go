package fleet

import (
	"context"
	"math"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/valyala/fasthttp/fasthttpadaptor"

	"github.com/teachclaw/substrate/api/fleet/wire"
	"github.com/teachclaw/substrate/api/internal/metrics"
	"github.com/teachclaw/substrate/api/internal/web"
	"github.com/teachclaw/substrate/ledger/event"
)

func (s *Server) listLogs(c *web.Call) error {
	logs, next, err := web.ReadList(c, s.store.Logs, func(l wire.Log) string { return l.Origin })
	return c.Answer(struct {
		wire.Logs
		Next string `json:"next,omitzero"`
	}{Logs: wire.Logs{Logs: logs}, Next: next}, err)
}

func (s *Server) listAlerts(c *web.Call) error {
	closed, err := c.Int("closed", 0, 0, math.MaxInt16)
	if err != nil {
		return err
	}
	var all wire.Alerts
	if all.Alerts, err = s.store.Alerts(c.Context, closed); err != nil {
		return err
	}
	if all.Incidents, err = s.store.OpenIncidents(c.Context); err != nil {
		return err
	}
	all.Incidents = all.Incidents[:min(len(all.Incidents), wire.MaxListed)]
	all.Agents, err = s.store.AgentAlerts(c.Context)
	return c.Answer(all, err)
}

func (s *Server) rollout(c *web.Call) error {
	return c.Answer(s.store.Rollout(c.Context))
}

func (s *Server) pendingErasures(c *web.Call) error {
	copies, err := s.store.PendingErasures(c.Context)
	return c.Answer(wire.Erasures{Copies: copies}, err)
}

func decide(do func(context.Context, wire.Decision, event.Writer) ([]wire.Alert, error)) func(*web.Call) error {
	return func(c *web.Call) error {
		var decision wire.Decision
		if err := c.Decode(&decision); err != nil {
			return err
		}
		closed, err := do(c.Context, decision, c.Grant.Writer("fleet"))
		return c.Answer(wire.Alerts{Alerts: closed}, err)
	}
}

func (s *Server) erase(c *web.Call) error {
	copies, err := s.store.Erase(c.Context, c.Agent, c.Grant.Writer("fleet"))
	return c.Answer(wire.Erasures{Copies: copies}, err)
}

func (s *Server) revive(c *web.Call) error {
	if err := s.store.Revive(c.Context, c.Agent, c.Grant.Writer("fleet")); err != nil {
		return err
	}
	return web.SendOK(c)
}

// metrics gives the same numbers on every server, since they are the database's.
func (s *Server) metrics(c *web.Call) error {
	counts, err := s.store.Counts(c.Context)
	if err != nil {
		return err
	}
	open, err := s.store.OpenIncidents(c.Context)
	if err != nil {
		return err
	}
	failing, setAside, err := s.store.Deliveries(c.Context)
	if err != nil {
		return err
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		metrics.CollectIncidents(out, open, s.options.Now())
		if s.options.Webhook.URL != "" || failing {
			metrics.CollectDelivery(out, "webhook", failing, setAside)
		}
	}))
	registry.MustRegister(s.rules.Collector(context.WithoutCancel(c.Context), s.store.Rules))
	for _, count := range counts {
		opts := prometheus.GaugeOpts{Namespace: "substrate_fleet", Name: count.Name, Help: count.Help}
		if count.Kind != "" {
			opts.ConstLabels = prometheus.Labels{"kind": count.Kind}
		}
		registry.MustRegister(prometheus.NewGaugeFunc(opts, func() float64 { return count.Value }))
	}
	fasthttpadaptor.NewFastHTTPHandler(promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))(c.HTTP)
	return nil
}
