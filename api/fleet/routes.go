package fleet

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/api/fleet/internal/store"
	"github.com/teachclaw/substrate/api/fleet/wire"
	"github.com/teachclaw/substrate/api/internal/dashboard"
	"github.com/teachclaw/substrate/api/internal/web"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/incident"
)

const (
	requestTimeout  = 50 * time.Second // less than a sidecar waits
	maxDecisionSize = 16 << 10
)

func (s *Server) routes() []web.Route {
	sidecars, auditors := []auth.Role{SidecarRole}, []auth.Role{auth.Auditor}
	const get, post = http.MethodGet, http.MethodPost
	routes := []web.Route{
		{Method: get, Path: "/healthz", Public: true, Hot: true, Handle: web.SendOK},
		{Method: get, Path: "/readyz", Public: true, Handle: s.ready},
		{Method: get, Path: ProofPath, Public: true, Handle: s.proof},
		{Method: get, Path: "/metrics", Roles: []auth.Role{auth.Monitor, auth.Auditor}, Handle: s.metrics},

		{Method: get, Path: wire.PositionPath, Roles: sidecars, Handle: s.position},
		{Method: post, Path: wire.ShipmentsPath, Roles: sidecars, MaxBody: wire.MaxBytes, Handle: s.receive},
		{Method: post, Path: wire.ExchangePath, Roles: sidecars, MaxBody: wire.MaxBytes, Handle: s.exchange},
		{Method: post, Path: wire.PoolPath, Roles: sidecars, MaxBody: maxPoolQuerySize, Handle: s.pooled},

		{Method: get, Path: "/v1/agents", Roles: auditors, Handle: s.listAgents},
		{Method: get, Path: "/v1/agents/{id}/verdict", Roles: auditors, Handle: web.VerdictHandler(s.verdict)},
		{Method: get, Path: "/v1/agents/{id}/scoreboard", Roles: auditors, Handle: s.scoreboard},
		{Method: get, Path: "/v1/agents/{id}/history", Roles: auditors, Handle: s.history},
		{Method: get, Path: "/v1/agents/{id}/evidence", Roles: auditors, Handle: s.evidence},
		{Method: get, Path: "/v1/compare", Roles: auditors, Handle: s.compare},
		{Method: get, Path: "/v1/rules", Roles: auditors, Handle: web.RulesHandler(s.store.Rules)},

		{Method: get, Path: "/v1/incidents", Roles: auditors, Handle: s.listIncidents},
		{Method: get, Path: "/v1/incidents/{incident}", Roles: auditors, Handle: s.getIncident},
		{Method: post, Path: "/v1/incidents/{incident}/acknowledge", MaxBody: web.MaxAcknowledgementBytes, Handle: s.acknowledge},

		{Method: get, Path: "/v1/fleet/logs", Roles: auditors, Handle: s.listLogs},
		{Method: get, Path: "/v1/fleet/alerts", Roles: auditors, Handle: s.listAlerts},
		{Method: get, Path: "/v1/fleet/constitutions", Roles: auditors, Handle: s.rollout},
		{Method: get, Path: "/v1/fleet/erasures", Roles: auditors, Handle: s.pendingErasures},

		{Method: post, Path: "/v1/fleet/accept", MaxBody: maxDecisionSize, Handle: decide(s.store.Accept)},
		{Method: post, Path: "/v1/fleet/dismiss", MaxBody: maxDecisionSize, Handle: decide(s.store.Dismiss)},
		{Method: post, Path: "/v1/fleet/retire", MaxBody: maxDecisionSize, Handle: decide(s.store.Retire)},
		{Method: http.MethodDelete, Path: "/v1/agents/{id}", Handle: s.erase},
		{Method: post, Path: "/v1/agents/{id}/revive", Handle: s.revive},
	}
	routes = append(routes, web.TokenRoutes(s.tokens, s.store)...)
	for i, route := range routes {
		if route.Hot {
			continue
		}
		routes[i].Handle = func(c *web.Call) error {
			ctx, cancel := context.WithTimeout(c.Context, requestTimeout)
			defer cancel()
			c.Context = ctx
			if err := s.admit(c); err != nil {
				return s.explain(err)
			}
			return s.explain(route.Handle(c))
		}
	}
	return append(routes, dashboard.Routes(dashboard.Options{
		Backend: backend{s}, Tokens: s.tokens, Now: s.options.Now, Version: s.options.Version, Log: s.options.Log,
	})...)
}

// explain turns the database's errors into answers, and logs when it stops and starts answering.
func (s *Server) explain(err error) error {
	if err == nil {
		if s.down.Swap(false) {
			s.options.Log.Info("the database answers again")
		}
		return nil
	}
	if refusal, ok := errors.AsType[*store.Refusal](err); ok {
		return web.Errorf(statusOf(refusal.Reason), string(refusal.Reason), "%s", refusal.Message)
	}
	if _, refusal := errors.AsType[*web.Error](err); refusal || errors.Is(err, ledger.ErrNotFound) || errors.Is(err, ledger.ErrErased) ||
		errors.Is(err, score.ErrBadCursor) || errors.Is(err, score.ErrNotComparable) || errors.Is(err, incident.ErrUnknown) {
		return err
	}
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		switch failure.Code[:2] {
		case "21", "22", "23", "54": // The message could quote a value.
			return web.Errorf(http.StatusUnprocessableEntity, "invalid", "the database refuses a value (SQLSTATE %s)", failure.Code)
		case "40":
			return web.Unavailable("the request ran into another; try again")
		case "42", "XX":
			return err
		}
	}
	if !s.down.Swap(true) {
		s.options.Log.Error("the database does not answer", "error", err)
	}
	return web.Unavailable("the fleet's database does not answer; try again shortly")
}

func statusOf(reason store.Reason) int {
	switch reason {
	case store.NotFound:
		return http.StatusNotFound
	case store.Forbidden:
		return http.StatusForbidden
	default:
		return http.StatusConflict
	}
}

func (s *Server) ready(c *web.Call) error {
	if err := s.store.Ping(c.Context); err != nil {
		return err
	}
	return web.SendOK(c)
}

func (s *Server) position(c *web.Call) error {
	return c.Answer(s.store.Position(c.Context, store.HolderOf(c.Grant.Agent, c.Grant.Name), c.Query("origin")))
}

func (s *Server) receive(c *web.Call) error {
	var shipment wire.Shipment
	if json.Unmarshal(c.Body, &shipment) != nil { // The error could quote a child's words into the sidecar's log.
		return web.BadRequest("the body is not a shipment of format %d", wire.Format)
	}
	head, err := shipment.Check()
	if err != nil {
		return web.Errorf(http.StatusUnprocessableEntity, "invalid", "%v", err)
	}
	for _, held := range shipment.Copies() {
		if !c.Grant.Covers(held.AgentID) {
			return web.Forbidden("this token is bound to one agent, and the ledger holds another; a sidecar with several needs a token made with --name")
		}
	}
	return c.Answer(s.store.Receive(c.Context, store.HolderOf(c.Grant.Agent, c.Grant.Name), &shipment, head))
}
