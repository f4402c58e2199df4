// Package dashboard serves the evaluator's pages under /ui/.
//
// Give [Routes] a [Backend], and add the result to a server's routes. It keeps no state,
// so servers that share a token secret and a backend can stand in for each other.
package dashboard

import (
	"embed"
	"log/slog"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/api/internal/web"
)

// Options are all required, but for Simulated.
type Options struct {
	Backend Backend
	// Tokens checks bearer tokens, and its secret signs links and sessions.
	Tokens  *auth.Checker
	Now     func() time.Time
	Version string
	Log     *slog.Logger
	// Simulated has every page say that its data is made up.
	Simulated bool
}

type dashboard struct{ Options }

//go:embed assets templates
var files embed.FS

const (
	maxFormBytes = 16 << 10

	policy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

// Routes returns the pages, and the route that makes sign-in links.
func Routes(options Options) []web.Route {
	d := &dashboard{options}
	caller := func(ctx *fasthttp.RequestCtx) *auth.Grant {
		grant, _ := d.identify(ctx)
		return grant
	}
	return []web.Route{
		{Method: http.MethodPost, Path: "/v1/dashboard/link", Roles: []auth.Role{auth.Auditor, auth.Parent, auth.Teacher}, Handle: d.newLink},
		{Method: http.MethodGet, Path: root + "{page:*}", Public: true, Identify: caller, Handle: d.serve},
		{Method: http.MethodPost, Path: root + "{page:*}", Public: true, Identify: caller, MaxBody: maxFormBytes, Handle: d.serve},
	}
}

// An action is a page to get or a form to post.
type action struct {
	run     func(*visit) error
	sidecar bool // only a sidecar has it
}

// actions are by method and path below the session's base, with * for an id or a seq.
var actions = map[string]action{
	"GET ":                         {run: (*visit).agents},
	"GET agents/*":                 {run: (*visit).agent},
	"GET agents/*/evidence":        {run: (*visit).evidence},
	"GET incidents":                {run: (*visit).incidents},
	"GET incidents/*":              {run: (*visit).incident},
	"POST incidents/*/acknowledge": {run: (*visit).acknowledge},
	"GET rules":                    {run: (*visit).rules},
	"GET attribution":              {run: (*visit).attribution},
	"GET agents/*/prompt":          {run: (*visit).prompt, sidecar: true},
	"GET records/*":                {run: (*visit).proof, sidecar: true},
	"GET backtest":                 {run: (*visit).backtest, sidecar: true},
	"GET queue":                    {run: (*visit).queue, sidecar: true},
	"GET health":                   {run: (*visit).health, sidecar: true},
	"POST agents/*/label":          {run: (*visit).label},
	"POST backtest":                {run: (*visit).drawSample, sidecar: true},
	"POST queue":                   {run: (*visit).labelBlind, sidecar: true},
	"POST sync":                    {run: (*visit).sync, sidecar: true},
}

func (d *dashboard) serve(c *web.Call) error {
	header := &c.HTTP.Response.Header
	header.Set("Content-Security-Policy", policy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin") // The path holds the session's key.
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")

	v := d.newVisit(c)
	if strings.HasPrefix(v.page, "assets/") && c.HTTP.IsGet() && sendAsset(c, v.page) {
		return nil
	}
	if err := v.dispatch(); err != nil {
		return v.refuse(err)
	}
	return nil
}

func sendAsset(c *web.Call, name string) (found bool) {
	content, err := files.ReadFile(name)
	if err != nil {
		return false
	}
	types := map[string]string{".css": "text/css; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".svg": "image/svg+xml"}
	c.HTTP.Response.Header.Set("Cache-Control", "no-cache")
	c.SendTagged(types[path.Ext(name)], content, web.ETag(content))
	return true
}

// dispatch decides who may see what before it looks anything up.
func (v *visit) dispatch() error {
	post := v.HTTP.IsPost()
	if v.page == "sign-in" && !post {
		return v.d.signIn(v)
	}
	grant, session, err := v.authenticate()
	if err != nil {
		return err
	}
	v.Grant, v.FormToken = grant, v.d.formToken(session)
	if post {
		if err := v.readForm(); err != nil {
			return err
		}
	}
	switch {
	case post && v.page == "sign-out":
		return v.signOut()
	case !post && v.page == "report" && v.Family():
		v.Agent = grant.Agent
		return v.sidecar.report(v.Call, v.FormToken)
	case !grant.Is(auth.Auditor), post && !v.Admin():
		return web.Forbidden("a token with role %s may not do this", grant.Role)
	}

	parts := strings.Split(v.page, "/")
	if len(parts) > 1 {
		v.subject, parts[1] = parts[1], "*"
	}
	a := actions[string(v.HTTP.Method())+" "+strings.Join(parts, "/")]
	if a.run == nil || a.sidecar && v.sidecar == nil {
		return web.NotFound("there is no such page")
	}
	if err := v.readDate(); err != nil {
		return err
	}
	return a.run(v)
}
