package gateway

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/teachclaw/substrate/api/internal/web"
	"github.com/teachclaw/substrate/api/remote"
	"github.com/teachclaw/substrate/api/service"
)

// A Provider is where calls in one API are sent.
type Provider struct {
	URL string // as its own SDK takes it
	Key string // empty if it needs none
}

// An upstream is a provider, ready to call.
type upstream struct {
	base   *url.URL
	key    string
	client *remote.Client
}

// newUpstream returns nil for a provider with no URL.
func newUpstream(d dialect, p Provider) (*upstream, error) {
	if p.URL == "" {
		return nil, nil
	}
	base, err := remote.ParseURL(strings.TrimSpace(p.URL))
	if err != nil {
		return nil, fmt.Errorf("--%s-url %w", d.name(), err)
	}
	key := strings.TrimSpace(p.Key)
	if strings.ContainsFunc(key, unicode.IsControl) {
		return nil, fmt.Errorf("gateway.%s.api_key is more than one line of text", d.name())
	}
	return &upstream{base: base, key: key, client: remote.New(remote.Options{})}, nil
}

// Headers that stop at the gateway, in either direction. Without the caller's
// Accept-Encoding, the transport asks for gzip and hands over plain text.
var ownHeaders = []string{
	"Connection", "Keep-Alive", "Proxy-Connection", "Te", "Trailer", "Transfer-Encoding", "Upgrade", "Expect", "Alt-Svc",
	"Content-Length", "Content-Encoding", "Accept-Encoding",
	"Authorization", "Proxy-Authorization", "X-Api-Key", "Api-Key", "Cookie", "Set-Cookie",
}

// copyHeaders leaves out the gateway's own, and any that holds the secret.
func copyHeaders(to, from http.Header, secret string) {
	for name, values := range from {
		holdsSecret := slices.ContainsFunc(values, func(value string) bool { return redact(value, secret) != value })
		if !holdsSecret && !slices.Contains(ownHeaders, name) && !strings.HasPrefix(name, "Substrate-") {
			to[name] = values
		}
	}
}

// redact takes a secret out of a text. A placeholder such as "none", which local servers take for a key, is no secret.
func redact(text, secret string) string {
	const shortestSecret = 8
	const quickSearch = 31 // bytes, up to which strings.Index has the processor's help
	if len(secret) < shortestSecret || !strings.Contains(text, secret[max(0, len(secret)-quickSearch):]) {
		return text
	}
	return strings.ReplaceAll(text, secret, "[redacted]")
}

func badGateway(format string, args ...any) *web.Error {
	return web.Errorf(http.StatusBadGateway, "upstream", format, args...)
}

// open sends a body to the provider, and returns its answer unread.
func (c *call) open(ctx context.Context, body string) (*http.Response, error) {
	address := c.upstream.base.JoinPath(c.path)
	address.RawQuery = strings.Trim(address.RawQuery+"&"+redact(c.r.URL.RawQuery, c.token), "&")
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address.String(), strings.NewReader(body))
	if err != nil {
		return nil, web.BadRequest("the request's query is malformed")
	}
	copyHeaders(request.Header, c.r.Header, c.token)
	request.Header.Set("Content-Type", "application/json")
	if c.upstream.key != "" {
		c.dialect.authorize(request.Header, c.upstream.key)
	}
	response, err := c.upstream.client.Open(request)
	if err != nil {
		return nil, badGateway("the provider was not reached: %v", err)
	}
	switch encoding := response.Header.Get("Content-Encoding"); {
	case response.StatusCode/100 == 3: // The SDK would follow it, with its token and past the guard.
		err = badGateway("the provider answered with a redirect; give --%s-url its final address", c.dialect.name())
	case encoding != "" && encoding != "identity":
		err = badGateway("the provider compressed its answer in a way that was not asked for, so it cannot be checked")
	default:
		return response, nil
	}
	_ = response.Body.Close()
	return nil, err
}

// readAnswer returns the whole of an answer, without the provider's key.
func (c *call) readAnswer(response *http.Response) (string, error) {
	body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes+1))
	switch {
	case err != nil:
		return "", errBrokeOff
	case len(body) > maxAnswerBytes:
		return "", errAnswerTooLarge
	}
	return redact(string(body), c.upstream.key), nil
}

// noteProvider takes how the provider dealt with the call. It is not blamed for one that the client has cancelled.
func (c *call) noteProvider(fault error) {
	if fault != nil && c.r.Context().Err() != nil {
		c.ending = service.HungUp
		return
	}
	if fault != nil {
		c.ending = service.ProviderError
	}
	c.service.Traffic().NoteProvider(c.dialect.name(), fault)
}

func (c *call) noteStatus(status int) {
	switch {
	case status/100 == 2:
		c.noteProvider(nil)
	case status == http.StatusBadRequest || status == http.StatusRequestEntityTooLarge || status == http.StatusUnprocessableEntity:
		c.ending = service.ProviderError // The fault is this request's alone.
	default:
		c.noteProvider(remote.StatusError(status))
	}
}

var (
	errReported       = errors.New("the provider reported an error within its answer")
	errBrokeOff       = badGateway("the provider's answer broke off, or took more than %v", callTimeout)
	errAnswerTooLarge = badGateway("the provider's answer is larger than %d MiB", maxAnswerBytes>>20)
	errUnreadable     = badGateway("the provider's answer is not in this API's format, so it cannot be checked")
)
