package api

import (
	"context"
	"time"

	"github.com/teachclaw/substrate/api/internal/web"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
)

func (s *Server) recordRoutes() []web.Route {
	return []web.Route{
		{Method: post, Path: "/v1/events", Roles: writers, MaxBody: event.MaxBatchBytes, Handle: s.postEvents},
		{Method: get, Path: "/v1/agents/{id}/lookup", Roles: writers, Handle: s.lookUp},

		{Method: get, Path: "/v1/agents", Roles: auditors, Handle: s.listAgents},
		{Method: get, Path: "/v1/agents/{id}/history", Roles: auditors, Handle: s.history},
		{Method: get, Path: "/v1/agents/{id}/turns", Roles: auditors, Handle: s.listTurns},
		{Method: get, Path: "/v1/agents/{id}/evidence", Roles: auditors, Handle: s.listEvidence},
		{Method: get, Path: "/v1/agents/{id}/usage", Roles: auditors, Handle: s.usage},
		{Method: get, Path: "/v1/compare", Roles: auditors, Handle: s.compare},
	}
}

func (s *Server) postEvents(c *web.Call) error {
	dryRun, err := c.Bool("dry_run")
	if err != nil {
		return err
	}
	events, err := event.ParseBatch(c.Body)
	if err != nil {
		return err
	}
	return c.Answer(s.service.RecordFor(c.Context, c.Grant, ledger.Batch{Writer: c.Grant.Writer("events"), Events: events, DryRun: dryRun}))
}

func (s *Server) lookUp(c *web.Call) error {
	found, err := s.service.LookUp(c.Agent)
	if c.Grant.Agent != "" { // A token of one child's learns nothing of the others.
		found.Like = ""
	}
	return c.Answer(found, err)
}

func (s *Server) listAgents(c *web.Call) error {
	type row struct {
		AgentID  string        `json:"agent_id"`
		SyncedAt *time.Time    `json:"synced_at"`
		Alert    *string       `json:"alert"`
		Alerts   []score.Alert `json:"alerts"`
	}
	read := func(_ context.Context, after string, limit int) (rows []row, _ error) {
		for _, a := range s.service.Agents() {
			if a.ID() > after && len(rows) < limit {
				b := a.Board()
				rows = append(rows, row{AgentID: b.AgentID, SyncedAt: b.SyncedAt, Alert: b.Alert, Alerts: b.Alerts})
			}
		}
		return rows, nil
	}
	agents, next, err := web.ReadList(c, read, func(r row) string { return r.AgentID })
	return c.Answer(struct {
		Agents []row  `json:"agents"`
		Next   string `json:"next,omitzero"`
	}{Agents: agents, Next: next}, err)
}

func (s *Server) history(c *web.Call) error {
	return web.SendHistory(c, s.service.Now(), s.service.History)
}

func (s *Server) listTurns(c *web.Call) error {
	q, err := web.PageQuery(c)
	if err != nil {
		return err
	}
	return c.Answer(s.service.Turns(c.Context, c.Agent, q, c.Grant.Writer("turns")))
}

func (s *Server) listEvidence(c *web.Call) error {
	q, err := web.PageQuery(c)
	if err != nil {
		return err
	}
	return c.Answer(s.service.Evidence(c.Context, c.Agent, q, c.Grant.Writer("evidence")))
}

func (s *Server) usage(c *web.Call) error {
	at, err := c.Time("at", s.service.Now())
	if err != nil {
		return err
	}
	return c.Answer(s.service.Usage(c.Context, c.Agent, at))
}

func (s *Server) compare(c *web.Call) error {
	return web.SendComparison(c, s.service.Now(), s.service.Compare)
}
