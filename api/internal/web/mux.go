// Package web is what every route shares: matching, tokens and roles, limits on
// bodies and on work in progress, and the form of errors.
package web

import (
	"bytes"
	"context"
	"encoding/base64"
	"log/slog"
	"net/http"
	"net/url"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fasthttp/router"
	"github.com/valyala/fasthttp"

	"github.com/teachclaw/substrate/api/auth"
)

// A Route is one method and path, who may use it, and what answers it.
type Route struct {
	Method string
	// Path is a pattern of fasthttp/router. If it has {id}, the token must cover that agent.
	Path string
	// Roles may use the route, and so may an admin.
	Roles []auth.Role
	// Public routes take no token; they check for themselves what they must.
	Public bool
	// Identify, on a public route, names the caller or returns nil, so that
	// those who have signed in do not queue with strangers.
	Identify func(*fasthttp.RequestCtx) *auth.Grant
	// Basic also accepts the token as the password of Basic authentication.
	Basic bool
	// Hot routes answer from memory. They are matched without allocating, and
	// never wait for a turn. The path is literal, or /v1/agents/{id}/ and a name.
	Hot bool
	// MaxBody is the most bytes of body, after gzip, that are read into [Call.Body].
	MaxBody int
	// Query says that the body only asks a question, whose work may be large however short it is.
	Query  bool
	Handle func(*Call) error
}

// Everyone lists all the roles.
var Everyone = []auth.Role{auth.Agent, auth.Engine, auth.Source, auth.Parent, auth.Teacher, auth.Auditor}

const agentsPrefix = "/v1/agents/"

type endpoint struct {
	Route
	perAgent bool
	answers  [600]atomic.Uint64 // by status
}

// A Mux serves a table of routes.
type Mux struct {
	tokens *auth.Checker
	log    *slog.Logger

	context context.Context
	cancel  context.CancelFunc

	endpoints []*endpoint
	unmatched *endpoint
	hot       map[string]*endpoint // by path, or by what follows the agent's id
	router    *router.Router
	admission *admission
	calls     sync.Pool

	timeout time.Duration // for a request to arrive, and for each piece of an answer to be read
}

// NewMux returns a Mux for the routes.
func NewMux(tokens *auth.Checker, log *slog.Logger, routes []Route) *Mux {
	m := &Mux{
		tokens: tokens, log: log, hot: map[string]*endpoint{}, router: router.New(), admission: newAdmission(), timeout: ioTimeout,
		calls: sync.Pool{New: func() any { return new(Call) }},
	}
	m.context, m.cancel = context.WithCancel(context.Background())
	m.router.RedirectFixedPath, m.router.HandleOPTIONS = false, false
	for _, route := range routes {
		e := &endpoint{Route: route, perAgent: strings.Contains(route.Path, "{id}")}
		m.endpoints = append(m.endpoints, e)
		if route.Hot {
			m.hot[strings.TrimPrefix(route.Path, agentsPrefix+"{id}/")] = e
		}
		m.router.Handle(route.Method, route.Path, func(ctx *fasthttp.RequestCtx) {
			escaped, _ := ctx.UserValue("id").(string)
			id, _ := url.PathUnescape(escaped) // One that is malformed names no agent.
			m.serve(ctx, e, strings.Clone(id))
		})
	}

	m.unmatched = &endpoint{Route: Route{Method: "other", Path: "other"}}
	m.endpoints = append(m.endpoints, m.unmatched)
	refuse := func(e *Error) fasthttp.RequestHandler {
		return func(ctx *fasthttp.RequestCtx) {
			m.unmatched.answers[e.Status].Add(1)
			discardBody(ctx)
			Fail(ctx, e)
		}
	}
	missing := "this server has no such route"
	if slices.ContainsFunc(routes, func(r Route) bool { return r.Path == "/openapi.json" }) {
		missing += "; /openapi.json lists those that it has"
	}
	m.router.NotFound = refuse(NotFound("%s", missing))
	m.router.MethodNotAllowed = refuse(Errorf(http.StatusMethodNotAllowed, "method_not_allowed", "this route does not take that method"))

	// The address that the daemon prints leads a browser to the dashboard.
	if slices.ContainsFunc(routes, func(r Route) bool { return strings.HasPrefix(r.Path, "/ui/") }) {
		m.router.GET("/", func(ctx *fasthttp.RequestCtx) {
			ctx.Response.Header.Set("Location", "/ui/")
			ctx.SetStatusCode(http.StatusSeeOther)
		})
	}
	return m
}

func (m *Mux) handle(ctx *fasthttp.RequestCtx) {
	if ctx.IsGet() || ctx.IsHead() {
		name, id := alias(ctx.Path()), ""
		if rest, ok := strings.CutPrefix(name, agentsPrefix); ok {
			id, name, _ = strings.Cut(rest, "/")
		}
		if e := m.hot[name]; e != nil && e.perAgent == (id != "") {
			m.serve(ctx, e, id)
			return
		}
	}
	m.router.Handler(ctx)
}

func (m *Mux) serve(ctx *fasthttp.RequestCtx, e *endpoint, id string) {
	c := m.calls.Get().(*Call)
	c.HTTP, c.Context, c.Agent = ctx, m.context, id
	if err := m.answer(c, e); err != nil {
		explained := Explain(err)
		if explained.Status == http.StatusInternalServerError {
			m.log.Error("request failed", "method", e.Method, "route", e.Path, "error", err)
		}
		discardBody(ctx)
		Fail(ctx, explained)
	} else if !c.admitted {
		mayRepeat(ctx)
	}
	e.answers[min(ctx.Response.StatusCode(), len(e.answers)-1)].Add(1)
	*c = Call{}
	m.calls.Put(c)
}

func (m *Mux) answer(c *Call, e *endpoint) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			m.log.Error("request panicked", "method", e.Method, "route", e.Path, "cause", cause, "stack", string(debug.Stack()))
			err = Errorf(http.StatusInternalServerError, "internal", "the request failed; the daemon's log says why")
		}
	}()
	if !e.Public {
		if c.Grant, err = m.authorize(c, e); err != nil {
			return err
		}
	} else if e.Identify != nil {
		c.Grant = e.Identify(c.HTTP)
	}
	identify(c)
	if e.Hot {
		return e.Handle(c)
	}
	return m.admission.run(c, e.Route)
}

// authorize decides from the token alone, so a refusal says nothing of what exists.
func (m *Mux) authorize(c *Call, e *endpoint) (*auth.Grant, error) {
	header := c.HTTP.Request.Header.Peek("Authorization")
	token, ok := cutPrefixFold(header, "Bearer ")
	if encoded, basic := cutPrefixFold(header, "Basic "); basic && e.Basic {
		credentials, _ := base64.StdEncoding.AppendDecode(nil, encoded)
		_, token, ok = bytes.Cut(credentials, []byte(":"))
	}
	if !ok {
		return nil, Errorf(http.StatusUnauthorized, "unauthorized", "send a token as Authorization: Bearer TOKEN; substrate token makes one")
	}
	grant, err := m.tokens.Check(alias(token))
	switch {
	case err != nil:
		return nil, Errorf(http.StatusUnauthorized, "unauthorized", "%v", err)
	case !grant.Is(e.Roles...):
		return nil, Forbidden("a token with role %s may not do this", grant.Role)
	case e.perAgent && !grant.Covers(c.Agent):
		return nil, Forbidden("this token is bound to another agent")
	}
	return grant, nil
}

// Slowly runs the part of a hot route that is not answered from memory,
// within the caller's share of the work in progress.
func (m *Mux) Slowly(c *Call, handle func(*Call) error) error {
	c.Agent = strings.Clone(c.Agent)
	return m.admission.run(c, Route{Handle: handle})
}

// A Count is how many requests to a route were answered with a status.
type Count struct {
	Method, Path string
	Status       int
	Requests     uint64
}

// Counts returns the counts that are not zero.
func (m *Mux) Counts() (counts []Count) {
	for _, e := range m.endpoints {
		for status := range e.answers {
			if n := e.answers[status].Load(); n > 0 {
				counts = append(counts, Count{Method: e.Method, Path: e.Path, Status: status, Requests: n})
			}
		}
	}
	return counts
}
