package api

import (
	_ "embed"
	"sync"

	"github.com/goccy/go-yaml"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/api/intake/source"
	"github.com/teachclaw/substrate/api/internal/metrics"
	"github.com/teachclaw/substrate/api/internal/web"
)

func (s *Server) operationRoutes() []web.Route {
	return []web.Route{
		{Method: get, Path: "/healthz", Public: true, Hot: true, Handle: web.SendOK},
		{Method: get, Path: "/readyz", Public: true, Hot: true, Handle: s.ready},
		{Method: get, Path: "/metrics", Roles: []auth.Role{auth.Monitor, auth.Auditor}, Handle: metrics.Handler(s.service, s.options.Version, func() []web.Count { return s.mux.Counts() })},
		{Method: get, Path: "/openapi.json", Roles: web.Everyone, Handle: sendOpenAPI},
		{Method: get, Path: "/v1/sources", Roles: auditors, Handle: s.listSources},
		{Method: post, Path: "/v1/sync", Handle: s.sync},
	}
}

func (s *Server) ready(c *web.Call) error {
	return c.Answer(struct {
		Status     string   `json:"status"`
		Timezone   string   `json:"timezone"`
		TakenPorts []string `json:"taken_ports,omitzero"`
	}{Status: "ok", Timezone: s.service.Zone().String(), TakenPorts: s.service.TakenPorts()}, s.service.Ready())
}

func (s *Server) sync(c *web.Call) error { return c.Answer(s.service.Sync(c.Context)) }

func (s *Server) listSources(c *web.Call) error {
	return c.JSON(struct {
		Sources []source.Status `json:"sources"`
	}{Sources: s.service.Sources()})
}

//go:embed openapi.yaml
var openAPISource []byte

// openAPI is converted on first use, so that a start pays nothing for it.
var openAPI = sync.OnceValues(func() ([]byte, error) {
	var document map[string]any
	if err := yaml.Unmarshal(openAPISource, &document); err != nil {
		return nil, err
	}
	delete(document, "x-shorthand")
	return web.Marshal(document)
})

func sendOpenAPI(c *web.Call) error {
	document, err := openAPI()
	if err == nil {
		c.SendTagged(web.ContentJSON, document, web.ETag(document))
	}
	return err
}
