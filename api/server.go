// Package api serves a daemon's HTTP routes. Each decodes a request, calls package service and encodes the answer.
//
// Make a [Server] with [New], then call [Server.Serve]. Package client speaks to one.
package api

import (
	"cmp"
	"context"
	"log/slog"
	"net"
	"net/http"
	"slices"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/api/internal/dashboard"
	"github.com/teachclaw/substrate/api/internal/web"
	"github.com/teachclaw/substrate/api/service"
)

// Options are what a [Server] needs. Service and Tokens are required.
type Options struct {
	Service *service.Service
	Tokens  *auth.Checker
	Version string
	Log     *slog.Logger
	// Simulated has every page say that its data is made up.
	Simulated bool
}

// A Server answers for one service.
type Server struct {
	options Options
	service *service.Service
	mux     *web.Mux
}

// New returns a Server.
func New(options Options) *Server {
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	s := &Server{options: options, service: options.Service}
	s.mux = web.NewMux(options.Tokens, options.Log, s.routes())
	return s
}

// Who may use a route, besides an admin.
var (
	auditors = []auth.Role{auth.Auditor}
	tutors   = []auth.Role{auth.Agent, auth.Engine}
	writers  = []auth.Role{auth.Engine, auth.Source}
)

const get, post = http.MethodGet, http.MethodPost

// routes has a line for each file of routes.
func (s *Server) routes() []web.Route {
	return slices.Concat(
		s.operationRoutes(),
		s.recordRoutes(),
		s.incidentRoutes(),
		s.ruleRoutes(),
		s.promptRoutes(),
		s.reportRoutes(),
		s.auditRoutes(),
		s.backtestRoutes(),
		s.traceRoutes(),
		s.trialRoutes(),
		web.TokenRoutes(s.options.Tokens, s.service),
		dashboard.Routes(dashboard.Options{
			Backend: dashboard.NewSidecar(s.service, s.reportPage),
			Tokens:  s.options.Tokens, Now: s.service.Now, Version: s.options.Version, Log: s.options.Log, Simulated: s.options.Simulated,
		}),
	)
}

// Serve answers requests on the listeners until ctx ends, then closes them and
// lets the requests in progress finish. Call it once.
func (s *Server) Serve(ctx context.Context, listeners ...net.Listener) error {
	return s.mux.Serve(ctx, listeners...)
}
