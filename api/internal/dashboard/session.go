package dashboard

import (
	"bytes"
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/valyala/fasthttp"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/api/internal/web"
	"github.com/teachclaw/substrate/ledger/event"
)

const (
	linkLifetime    = 15 * time.Minute
	sessionLifetime = 12 * time.Hour
	sessionCookie   = "substrate_session"
	// browserCookie gives all of one browser's sessions one name, so that signing out ends them all. It opens nothing.
	browserCookie = "substrate_browser"

	root = "/ui/"
	// A browser sends a host's cookies to all its ports, and the agent can listen on one.
	// So a browser's session lives under /ui/~KEY/, and its cookie is sent only there.
	// The agent cannot learn the key, and the key is no use without the cookie.
	keyMark = "~"
)

// What is signed. Each purpose has its own key, so none can pass for another, or for a token.
const (
	forLink    = "dashboard link"
	forSession = "dashboard session"
	forForm    = "dashboard form"
)

// A pass is what a link or a session cookie says.
type pass struct {
	jwt.RegisteredClaims
	Role auth.Role `json:"role"`
	Name string    `json:"name,omitempty"`
	// Token and Issued are the id and the time of the token that asked for it, whose revocation ends it.
	Token  string    `json:"token,omitempty"`
	Issued time.Time `json:"issued,omitzero"`
	// Browser, in a session, is the value of browserCookie.
	Browser string `json:"browser,omitempty"`
	// Made is its time in nanoseconds. A link's expiry is that of its token.
	Made int64 `json:"made,omitempty"`
	// Key, in a session, is the part of the path that its cookie is bound to.
	Key string `json:"key,omitempty"`
}

func (p *pass) grant() *auth.Grant {
	return &auth.Grant{
		Role: p.Role, Agent: p.Subject, Name: p.Name, Expires: p.ExpiresAt.Time,
		ID: p.Token, Issued: p.Issued, Session: cmp.Or(p.Browser, p.ID), SignedIn: time.Unix(0, p.Made),
	}
}

// derive follows the token secret, so rotating that ends every link and session.
func (d *dashboard) derive(purpose string) []byte {
	mac := hmac.New(sha256.New, d.Tokens.Secret())
	mac.Write([]byte(purpose))
	return mac.Sum(nil)
}

func (d *dashboard) sign(purpose string, p *pass) (string, error) {
	return jwt.NewWithClaims(jwt.SigningMethodHS256, p).SignedString(d.derive(purpose))
}

// open returns nil unless signed is good and has not expired.
func (d *dashboard) open(purpose, signed string) *pass {
	p := new(pass)
	_, err := jwt.ParseWithClaims(signed, p, func(*jwt.Token) (any, error) { return d.derive(purpose), nil },
		jwt.WithValidMethods([]string{"HS256"}), jwt.WithExpirationRequired(), jwt.WithTimeFunc(d.Now))
	if err != nil {
		return nil
	}
	return p
}

// newLink answers with a link that signs in, once, as the caller's token.
func (d *dashboard) newLink(c *web.Call) error {
	if err := d.Backend.Admit(c.Context, c.Grant); errors.Is(err, auth.ErrRevoked) {
		return web.Errorf(http.StatusUnauthorized, "unauthorized", "%v", err)
	} else if err != nil {
		return err
	}
	now := d.Now()
	p := &pass{Role: c.Grant.Role, Name: c.Grant.Name, Token: c.Grant.ID, Issued: c.Grant.Issued, Made: now.UnixNano()}
	p.ID, p.Subject, p.ExpiresAt = rand.Text(), c.Grant.Agent, jwt.NewNumericDate(c.Grant.Expires)
	code, err := d.sign(forLink, p)
	if err != nil {
		return err
	}
	c.HTTP.Response.Header.Set("Cache-Control", "no-store")
	return c.JSON(struct {
		Path    string    `json:"path"`
		Role    auth.Role `json:"role"`
		Expires time.Time `json:"expires"`
	}{root + "sign-in?code=" + code, p.Role, earlier(now.Add(linkLifetime), c.Grant.Expires).UTC().Truncate(time.Second)})
}

// signIn spends a link on a session.
func (d *dashboard) signIn(v *visit) error {
	refusal := web.Errorf(http.StatusUnauthorized, "link_spent", "this link has been used or has expired")
	p := d.open(forLink, v.Query("code"))
	if p == nil {
		return refusal
	}
	lapses := time.Unix(0, p.Made).Add(linkLifetime)
	if !d.Now().Before(lapses) {
		return refusal
	}
	if err := d.Backend.Admit(v.Context, p.grant()); errors.Is(err, auth.ErrRevoked) {
		return refusal
	} else if err != nil {
		return err
	}
	if first, err := d.Backend.Spend(v.Context, p.ID, lapses); err != nil {
		return err
	} else if !first {
		return refusal
	}
	expires := earlier(d.Now().Add(sessionLifetime), p.ExpiresAt.Time)
	p.ID, p.Made, p.ExpiresAt = rand.Text(), d.Now().UnixNano(), jwt.NewNumericDate(expires)
	p.Browser = string(v.HTTP.Request.Header.Cookie(browserCookie))
	if len(p.Browser) != len(p.ID) {
		p.Browser = rand.Text()
	}
	// A script cannot be led to another port, so its session keeps the plain paths.
	if bytes.HasPrefix(v.HTTP.UserAgent(), []byte("Mozilla/")) {
		p.Key = strings.ToLower(rand.Text()[:20])
	}
	session, err := d.sign(forSession, p)
	if err != nil {
		return err
	}
	v.Base, v.Grant = baseOf(p.Key), p.grant()
	v.setCookie(sessionCookie, session, v.Base, max(time.Second, expires.Sub(d.Now())))
	v.setCookie(browserCookie, p.Browser, root, sessionLifetime)
	return v.redirect(v.Home())
}

// signOut ends on the server every session of this browser, and with them any copy of their cookies.
func (v *visit) signOut() error {
	if v.Grant.Session != "" { // A bearer token has none.
		ended := auth.Revocation{Subject: auth.Subject{Basis: auth.BySession, Value: v.Grant.Session}, Until: v.d.Now().Add(sessionLifetime)}
		if err := v.backend.Revoke(v.Context, ended, v.Grant.Writer("sign_out")); err != nil {
			return err
		}
	}
	v.setCookie(sessionCookie, "", v.Base, -time.Second)
	v.setCookie(browserCookie, "", root, -time.Second)
	return v.redirect(v.Base)
}

// authenticate is [dashboard.identify] for those whose token and session still stand.
func (v *visit) authenticate() (*auth.Grant, *pass, error) {
	grant, session := v.d.identify(v.HTTP)
	if grant != nil {
		if err := v.backend.Admit(v.Context, grant); !errors.Is(err, auth.ErrRevoked) {
			return grant, session, err
		}
	}
	return nil, nil, web.Errorf(http.StatusUnauthorized, "unauthorized", "sign in with a link from substrate dashboard")
}

// Revoke implements [Backend].
func (s *Sidecar) Revoke(ctx context.Context, r auth.Revocation, by event.Writer) error {
	return s.service.Revoke(ctx, r, by)
}

// Admit implements [Backend].
func (s *Sidecar) Admit(ctx context.Context, g *auth.Grant) error { return s.service.Admit(ctx, g) }

// splitPath parts what follows /ui/ into a session's key, if it has one, and the page.
func splitPath(ctx *fasthttp.RequestCtx) (key, page string) {
	page = strings.TrimPrefix(string(ctx.Path()), root)
	if rest, keyed := strings.CutPrefix(page, keyMark); keyed {
		key, page, _ = strings.Cut(rest, "/")
	}
	return key, page
}

func baseOf(key string) string {
	if key == "" {
		return root
	}
	return root + keyMark + key + "/"
}

// identify returns who is asking, or nil, and their session if they have one.
// A bearer token serves too, for a proxy that signs people in by itself.
func (d *dashboard) identify(ctx *fasthttp.RequestCtx) (*auth.Grant, *pass) {
	key, _ := splitPath(ctx)
	// Any port can add a cookie of the same name, so try them all.
	for name, value := range ctx.Request.Header.Cookies() {
		if string(name) != sessionCookie {
			continue
		}
		if p := d.open(forSession, string(value)); p != nil && hmac.Equal([]byte(p.Key), []byte(key)) {
			return p.grant(), p
		}
	}
	if token, ok := strings.CutPrefix(string(ctx.Request.Header.Peek("Authorization")), "Bearer "); ok && key == "" {
		if grant, err := d.Tokens.Check(token); err == nil {
			return grant, &pass{RegisteredClaims: jwt.RegisteredClaims{ID: token}}
		}
	}
	return nil, nil
}

// formToken is what a session's forms must send back.
func (d *dashboard) formToken(session *pass) string {
	return base64.RawURLEncoding.EncodeToString(d.derive(forForm + " " + session.ID))
}

// readForm refuses a change that did not come from one of this session's pages.
// To a browser another port is the same site, so SameSite is not enough.
func (v *visit) readForm() (err error) {
	site := string(v.HTTP.Request.Header.Peek("Sec-Fetch-Site"))
	if v.form, err = url.ParseQuery(string(v.Body)); err != nil {
		return web.BadRequest("the form cannot be read")
	}
	if site != "" && site != "same-origin" || !hmac.Equal([]byte(v.form.Get("form_token")), []byte(v.FormToken)) {
		return web.Errorf(http.StatusForbidden, "cross_site", "this change did not come from the dashboard")
	}
	return nil
}

func (v *visit) setCookie(name, value, path string, lifetime time.Duration) {
	cookie := http.Cookie{
		Name: name, Value: value, Path: path, MaxAge: int(lifetime / time.Second), HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: v.HTTP.IsTLS() || string(v.HTTP.Request.Header.Peek("X-Forwarded-Proto")) == "https",
	}
	v.HTTP.Response.Header.Add("Set-Cookie", cookie.String())
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}
