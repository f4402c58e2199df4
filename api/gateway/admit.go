package gateway

import (
	"cmp"
	"errors"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"unsafe"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/api/internal/web"
	"github.com/teachclaw/substrate/api/service"
	"github.com/teachclaw/substrate/compose"
)

// admit checks the token and the limits, reads the request, and makes the call.
func (c *call) admit() (err error) {
	if c.path == "" || c.r.Method != http.MethodPost {
		return web.NotFound("the gateway serves POST /v1/chat/completions, /v1/messages and /v1/messages/count_tokens")
	}
	if err := c.authenticate(); err != nil {
		return err
	}
	switch encoding := c.r.Header.Get("Content-Encoding"); {
	case c.upstream == nil:
		return web.NotFound("this gateway has no provider for this API; start it with --%s-url", c.dialect.name())
	case encoding != "" && encoding != "identity":
		return web.Errorf(http.StatusUnsupportedMediaType, "malformed", "the gateway takes requests uncompressed")
	case c.r.ContentLength > maxRequestBytes:
		return errRequestTooLarge
	}
	if c.labels, err = readLabels(c.r.Header); err != nil {
		return err
	}
	share, err := c.load.enter(c.grant.Agent)
	if err != nil {
		return err
	}
	defer share.leave()
	body, err := c.readBody(share)
	if err != nil {
		return err
	}
	if c.request, err = parseRequest(body); err != nil {
		return err
	}
	return c.make()
}

// authenticate takes the token from where either SDK puts an API key.
func (c *call) authenticate() (err error) {
	_, bearer, _ := strings.Cut(c.r.Header.Get("Authorization"), " ")
	for _, token := range []string{strings.TrimSpace(bearer), c.r.Header.Get("X-Api-Key")} {
		if token != "" && c.grant == nil {
			c.token = token
			c.grant, err = c.tokens.Check(token)
		}
	}
	const hint = "the API key here is a Substrate token, from `substrate token --role gateway --agent ID`"
	switch {
	case c.grant == nil:
		return web.Errorf(http.StatusUnauthorized, "unauthorized", "%v; %s", cmp.Or(err, errors.New("there is no API key")), hint)
	case c.grant.Role != auth.Gateway && c.grant.Role != auth.Engine:
		return web.Forbidden("a token with role %s may not call the gateway; %s", c.grant.Role, hint)
	}
	web.Connections.Identify(c.r.Context().Value(connKey{}).(net.Conn), c.grant)
	return nil
}

var errRequestTooLarge = web.TooLarge("a request may be at most %d MiB", maxRequestBytes>>20)

// readBody takes the caller's token out of the body, where the output of an agent's shell may have put it.
func (c *call) readBody(share *share) (string, error) {
	size := max(c.r.ContentLength, 0)
	if err := share.grow(size); err != nil {
		return "", err
	}
	body := make([]byte, 0, size+1)
	for {
		n, err := c.r.Body.Read(body[len(body):cap(body)])
		body = slices.Grow(body[:len(body)+n], 1)
		if len(body) > maxRequestBytes {
			return "", errRequestTooLarge
		}
		if err := share.grow(int64(len(body))); err != nil {
			return "", err
		}
		if errors.Is(err, io.EOF) {
			return redact(unsafe.String(unsafe.SliceData(body), len(body)), c.token), nil // Nothing writes to it again.
		}
		if err != nil {
			return "", web.Errorf(http.StatusRequestTimeout, "timeout", "the request did not arrive whole within %v", uploadTimeout)
		}
	}
}

// refuse answers with an error in the shape that the caller's SDK expects.
func (c *call) refuse(err error) {
	refusal := c.explain(err)
	switch refusal.Status {
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		c.w.Header().Set("Retry-After", "1")
	case http.StatusConflict:
		c.w.Header().Set("X-Should-Retry", "false") // Both SDKs would.
	}
	c.w.Header().Del(turnHeader)
	c.w.Header().Set("Content-Type", web.ContentJSON)
	c.send(refusal.Status, c.dialect.errorBody(refusal))
}

// explain words an error for the client.
func (c *call) explain(err error) *web.Error {
	c.ending = cmp.Or(c.ending, service.Refused)
	if errors.Is(err, compose.ErrNoIdentity) {
		return web.Errorf(http.StatusConflict, "identity_required", "this agent has no identity yet; post an event of type identity first")
	}
	refusal := web.Explain(err)
	if refusal.Status >= http.StatusInternalServerError && c.r.Context().Err() == nil {
		c.log.Warn("a call through the gateway failed", "api", c.dialect.name(), "error", err)
	}
	return refusal
}
