package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/hashicorp/go-retryablehttp"
)

const maxPageBytes = 16 << 20

// A fetcher gets pages from one server, and keeps to its rate limit between
// pulls too. Its errors hold no address, since that may name a child.
type fetcher struct {
	client    *retryablehttp.Client
	notBefore time.Time // by the wall clock, as waits are
}

func newFetcher() *fetcher {
	f := &fetcher{client: retryablehttp.NewClient()}
	f.client.Logger = nil
	f.client.RetryMax, f.client.RetryWaitMin = 2, 200*time.Millisecond
	f.client.CheckRetry = f.checkRetry
	f.client.ErrorHandler = retryablehttp.PassthroughErrorHandler
	f.client.HTTPClient.CheckRedirect = func(next *http.Request, via []*http.Request) error {
		if len(via) > 5 || !sameOrigin(next.URL, via[0].URL) {
			return http.ErrUseLastResponse // Credentials go to the configured server only.
		}
		return nil
	}
	return f
}

func sameOrigin(a, b *url.URL) bool { return a.Scheme == b.Scheme && a.Host == b.Host }

// checkRetry leaves a wait that does not fit in this pull to a later one.
func (f *fetcher) checkRetry(ctx context.Context, answer *http.Response, err error) (bool, error) {
	if err == nil {
		const longest = time.Hour
		f.notBefore = time.Now().Add(min(retryablehttp.DefaultBackoff(0, 0, 0, answer), longest)) // Retry-After, or 0
		if deadline, ok := ctx.Deadline(); ok && f.notBefore.After(deadline) {
			return false, nil
		}
	}
	return retryablehttp.DefaultRetryPolicy(ctx, answer, err)
}

func (f *fetcher) get(ctx context.Context, address *url.URL, header http.Header) ([]byte, error) {
	if time.Now().Before(f.notBefore) {
		return nil, fmt.Errorf("the server asked for no requests until %s", f.notBefore.UTC().Format(time.RFC3339))
	}
	request, err := retryablehttp.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, withoutAddress(err)
	}
	request.Header = header.Clone()
	request.Header.Set("Accept", "application/json")
	answer, err := f.client.Do(request)
	if err != nil {
		return nil, withoutAddress(err)
	}
	defer answer.Body.Close()
	if answer.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the server answered %d %s", answer.StatusCode, http.StatusText(answer.StatusCode))
	}
	body, err := io.ReadAll(io.LimitReader(answer.Body, maxPageBytes+1))
	if len(body) > maxPageBytes {
		return nil, fmt.Errorf("a page is larger than %d MiB; ask for smaller pages", maxPageBytes>>20)
	}
	return body, err
}

// rest closes connections that would otherwise sit idle until the next pull.
func (f *fetcher) rest() { f.client.HTTPClient.CloseIdleConnections() }

func withoutAddress(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}

func parseAddress(text string) (*url.URL, error) {
	address, err := url.Parse(text)
	switch {
	case err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https":
		return nil, errors.New("url must be an http or https address, with placeholders only in its path and query")
	case address.User != nil:
		return nil, errors.New("url must not hold a credential")
	}
	return address, nil
}
