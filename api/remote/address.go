package remote

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strings"
)

// ParseURL reads a whole http or https address. Its error repeats none of it, since an address may be a secret.
func ParseURL(text string) (*url.URL, error) {
	address, err := url.Parse(text)
	if err != nil || address.Hostname() == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, errors.New("must be a whole address that begins with https:// or http://")
	}
	return address, nil
}

// SameServer reports whether what was meant for one address may go to another:
// it has the same host and port, and is no less encrypted.
func SameServer(from, to *url.URL) bool {
	return to.Host == from.Host && (to.Scheme == from.Scheme || to.Scheme == "https")
}

// FollowOnSameServer is an [http.Client.CheckRedirect] that keeps credentials and bodies to the configured server.
func FollowOnSameServer(next *http.Request, via []*http.Request) error {
	const maxRedirects = 5
	if len(via) > maxRedirects || !SameServer(via[len(via)-1].URL, next.URL) {
		return http.ErrUseLastResponse
	}
	return nil
}

// newTransport returns a pool of connections that heeds the environment's proxy settings.
func newTransport() *http.Transport {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = 64
	return transport
}

// Locate reads the address of a daemon or a fleet: an http or https URL, HOST:PORT, or unix:PATH.
// It returns the URL that paths are appended to, and a transport that reaches it.
func Locate(address string) (base string, transport *http.Transport, err error) {
	transport = newTransport()
	if path, ok := strings.CutPrefix(address, "unix:"); ok {
		transport.Proxy = nil
		transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", path)
		}
		return "http://substrate", transport, nil
	}
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return "", nil, errors.New("the address is not an http or https URL, HOST:PORT or unix:PATH")
	}
	return strings.TrimRight(address, "/"), transport, nil
}
