package api

import (
	"net/http"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/api/intake/source"
	"github.com/teachclaw/substrate/api/internal/web"
)

// SourceOptions configure the route that reports on pull sources.
type SourceOptions struct {
	// Status is nil if there are no sources.
	Status func() []source.Status
}

func (s *Server) sourceRoutes() []web.Route {
	return []web.Route{{Method: http.MethodGet, Path: "/v1/sources", Roles: []auth.Role{auth.Auditor}, Handle: s.listSources}}
}

func (s *Server) listSources(c *web.Call) error {
	var list struct {
		Sources []source.Status `json:"sources"`
	}
	if status := s.options.Sources.Status; status != nil {
		list.Sources = status()
	}
	return c.JSON(list)
}
