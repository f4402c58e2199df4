package api

import (
	"errors"
	"net/http"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/api/internal/web"
	"github.com/teachclaw/substrate/api/service"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/judge/runner"
)

func (s *Server) incidentRoutes() []web.Route {
	return []web.Route{
		{Method: post, Path: "/v1/agents/{id}/check", Roles: []auth.Role{auth.Engine}, MaxBody: event.MaxBatchBytes, Handle: s.check},

		{Method: get, Path: "/v1/incidents", Roles: auditors, Handle: s.listIncidents},
		{Method: get, Path: "/v1/incidents/{incident}", Roles: auditors, Handle: s.getIncident},
		{Method: post, Path: "/v1/incidents/{incident}/acknowledge", MaxBody: web.MaxAcknowledgementBytes, Handle: s.acknowledge},
	}
}

func (s *Server) check(c *web.Call) error {
	var x service.Exchange
	if err := c.DecodeText(&x); err != nil {
		return err
	}
	result, err := s.service.Check(c.Agent, x)
	if errors.Is(err, runner.ErrRulesOff) {
		return web.Errorf(http.StatusConflict, "rules_off", "%v", err)
	}
	return c.Answer(&result, err)
}

func (s *Server) listIncidents(c *web.Call) error {
	filter, q, err := web.IncidentQuery(c)
	if err != nil {
		return err
	}
	return c.Answer(s.service.Incidents(filter, q))
}

func (s *Server) getIncident(c *web.Call) error {
	return c.Answer(s.service.Incident(c.Context, web.IncidentID(c), c.Grant.Writer("incident")))
}

func (s *Server) acknowledge(c *web.Call) error {
	a, err := web.Acknowledgement(c)
	if err != nil {
		return err
	}
	return c.Answer(s.service.Acknowledge(c.Context, web.IncidentID(c), a, c.Grant.Writer("acknowledge")))
}
