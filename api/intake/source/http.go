package source

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/teachclaw/substrate/api/remote"
	"github.com/teachclaw/substrate/ledger/charset"
)

// newServer returns the client of one source, which keeps to its rate limit between pulls too.
func newServer() *remote.Client {
	return remote.New(remote.Options{Retries: 2, RetryWait: 200 * time.Millisecond, MaxBodyMiB: 16, Redirects: true})
}

// get returns a page's text.
func get(ctx context.Context, server *remote.Client, address *url.URL, header http.Header) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, errors.Unwrap(err) // without the address, which may name a child
	}
	request.Header = header.Clone()
	request.Header.Set("Accept", "application/json")
	status, body, err := server.Send(request, nil)
	switch {
	case errors.Is(err, remote.ErrTooLarge):
		return nil, fmt.Errorf("%w; ask for smaller pages", err)
	case err != nil:
		return nil, err
	case status != http.StatusOK:
		return nil, remote.StatusError(status)
	}
	return charset.Decode(body), nil
}

func parseAddress(text string) (*url.URL, error) {
	address, err := remote.ParseURL(text)
	switch {
	case err != nil:
		return nil, errors.New("url must be an http or https address, with placeholders only in its path and query")
	case address.User != nil:
		return nil, errors.New("url must not hold a credential")
	}
	return address, nil
}
