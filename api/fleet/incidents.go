package fleet

import (
	"context"

	"github.com/teachclaw/substrate/api/internal/web"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/incident"
)

// The routes in this file answer as a sidecar's do, but the fleet has no turns to show.

func (s *Server) listIncidents(c *web.Call) error {
	filter, q, err := web.IncidentQuery(c)
	if err != nil {
		return err
	}
	return c.Answer(s.store.Incidents(c.Context, filter, q))
}

func (s *Server) getIncident(c *web.Call) error {
	return c.Answer(backend{s}.Incident(c.Context, web.IncidentID(c), c.Grant.Writer("incident")))
}

func (s *Server) acknowledge(c *web.Call) error {
	a, err := web.Acknowledgement(c)
	if err != nil {
		return err
	}
	return c.Answer(backend{s}.Acknowledge(c.Context, web.IncidentID(c), a, c.Grant.Writer("fleet")))
}

func (b backend) Incidents(ctx context.Context, filter incident.Filter, q score.Query) (score.Page[incident.Incident], error) {
	page, err := b.store.Incidents(ctx, filter, q)
	return page, b.explain(err)
}

func (b backend) Incident(ctx context.Context, id string, reader event.Writer) (score.IncidentCase, error) {
	detail, err := b.store.Incident(ctx, id, reader)
	return score.IncidentCase{Detail: detail}, b.explain(err)
}

func (b backend) Acknowledge(ctx context.Context, id string, a incident.Acknowledgement, by event.Writer) (incident.Incident, error) {
	if err := a.Validate(); err != nil {
		return incident.Incident{}, err
	}
	by.Route = "fleet" // as the sidecar's ledger is to have it
	closed, err := b.store.Acknowledge(ctx, id, a, by)
	b.wakeCourier()
	return closed, b.explain(err)
}
