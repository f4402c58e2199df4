// Package remote is the way out to other servers: one HTTP client, and the reading of secrets.
//
// Make a [Client] for each server with [New], and call [Client.Send]. Addresses, headers
// and bodies may hold secrets or a child's words, so no error repeats any of them.
package remote

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/teachclaw/substrate/ledger/backoff"
)

// Options configure a [Client]. With none set, it makes one attempt and follows no redirect.
type Options struct {
	// Timeout limits one attempt. Without it only the request's context does.
	Timeout time.Duration
	// Retries is how often a request is sent again after a 429, a 5xx or no answer.
	Retries int
	// RetryWait is the most that the first retry waits. The default is a second.
	RetryWait time.Duration
	// MaxPause caps what a server may ask for with Retry-After. The default is an hour.
	MaxPause time.Duration
	// MaxBodyMiB limits an answer. The default is 1.
	MaxBodyMiB int64
	// Redirects allows those that stay on the same server. No other is ever followed.
	Redirects bool
	// Transport defaults to a pool of its own.
	Transport *http.Transport
}

// A Client calls one server, and keeps to its rate limit across requests. It is safe for concurrent use.
type Client struct {
	options Options
	http    http.Client
	pause   atomic.Pointer[PauseError] // the latest Retry-After
	failure atomic.Pointer[error]      // of the latest attempt, if it is to be made again
}

// New returns a Client. It sends nothing yet.
func New(o Options) *Client {
	o.MaxPause = cmp.Or(o.MaxPause, time.Hour)
	o.MaxBodyMiB = cmp.Or(o.MaxBodyMiB, 1)
	if o.Transport == nil {
		o.Transport = newTransport()
	}
	c := &Client{options: o, http: http.Client{Transport: o.Transport, Timeout: o.Timeout, CheckRedirect: FollowOnSameServer}}
	if !o.Redirects {
		c.http.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	}
	return c
}

// Send returns the status and whole body of the last answer, or an error if there was none.
// The request's body must be in memory, so that it can be sent again.
//
// Some servers refuse inside a 200. If trueStatus is not nil, it gives the
// status that such a body stands for, and that is what is retried and returned.
//
// A Retry-After holds back every request. Send waits it out, or returns a [*PauseError]
// at once if it has no retry left or the wait would outlast the request's deadline.
func (c *Client) Send(request *http.Request, trueStatus func(body []byte) int) (status int, body []byte, err error) {
	for _, values := range request.Header {
		if strings.ContainsAny(strings.Join(values, ""), "\r\n\x00") {
			return 0, nil, errors.New("the credential is more than one line of text")
		}
	}
	var wait time.Duration
	for attempt := 1; ; attempt++ {
		if err := c.await(request.Context(), wait); err != nil {
			return 0, nil, err
		}
		status, body, err = c.attempt(request, trueStatus)
		if attempt > c.options.Retries || !mayPass(status, err) {
			c.failure.Store(nil)
			return status, body, err
		}
		c.failure.Store(new(cmp.Or(err, StatusError(status))))
		wait = backoff.Policy{First: c.options.RetryWait}.Wait(attempt, nil)
	}
}

// Delay says why a request that is under way may be waiting to be sent again, or is nil.
func (c *Client) Delay() error {
	if pause := c.pause.Load(); pause != nil && pause.RetryAfter() > 0 {
		return pause
	}
	return *cmp.Or(c.failure.Load(), new(error))
}

// CloseIdle closes the connections that no request is using.
func (c *Client) CloseIdle() { c.http.CloseIdleConnections() }

// StatusError words a status as an error.
func StatusError(status int) error {
	return fmt.Errorf("the server answered with status %d %s", status, http.StatusText(status))
}

// A PauseError says that a server wants no requests for a while. It is [backoff.Throttled].
type PauseError struct {
	status int
	until  time.Time
}

func (e *PauseError) Error() string {
	return fmt.Sprintf("%v, and asked for no requests until %s", StatusError(e.status), e.until.UTC().Format(time.RFC3339))
}

// RetryAfter returns what is left of the pause.
func (e *PauseError) RetryAfter() time.Duration { return time.Until(e.until) }

// await returns once wait has passed and no pause is in force.
func (c *Client) await(ctx context.Context, wait time.Duration) error {
	for {
		if pause := c.pause.Load(); pause != nil && pause.RetryAfter() > 0 {
			if deadline, ok := ctx.Deadline(); ok && pause.until.After(deadline) {
				return pause
			}
			wait = max(wait, pause.RetryAfter())
		}
		if wait == 0 {
			return nil
		}
		if err := backoff.Sleep(ctx, wait); err != nil {
			return err
		}
		wait = 0
	}
}

func (c *Client) attempt(request *http.Request, trueStatus func([]byte) int) (status int, body []byte, err error) {
	request = request.Clone(request.Context())
	if request.GetBody != nil {
		if request.Body, err = request.GetBody(); err != nil {
			return 0, nil, err
		}
	}
	response, err := c.http.Do(request)
	if err != nil {
		return 0, nil, scrub(err)
	}
	defer response.Body.Close()
	limit := c.options.MaxBodyMiB << 20
	body, err = io.ReadAll(io.LimitReader(response.Body, limit+1))
	if err != nil {
		return 0, nil, scrub(err)
	}
	if int64(len(body)) > limit {
		return 0, nil, fmt.Errorf("%w: it is larger than %d MiB", ErrTooLarge, c.options.MaxBodyMiB)
	}
	status = response.StatusCode
	if status == http.StatusOK && trueStatus != nil {
		status = trueStatus(body)
	}
	if status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable {
		if wait := retryAfter(response.Header.Get("Retry-After")); wait > 0 {
			pause := &PauseError{status: status, until: time.Now().Add(min(wait, c.options.MaxPause))}
			c.pause.Store(pause)
			return 0, nil, pause
		}
	}
	return status, body, nil
}

// retryAfter reads the header, in seconds or as a date. It returns no wait for anything else.
func retryAfter(header string) time.Duration {
	if date, err := http.ParseTime(header); err == nil {
		return time.Until(date)
	}
	seconds, _ := strconv.ParseUint(header, 10, 32) // 0 if malformed, and the greatest if too large
	return time.Duration(seconds) * time.Second
}

// ErrTooLarge is wrapped by the error for an answer beyond [Options.MaxBodyMiB].
var ErrTooLarge = errors.New("the server's answer is not read")

var errUntrusted = errors.New("the server's certificate is not trusted")

// mayPass reports whether sending the same request again could end otherwise.
func mayPass(status int, err error) bool {
	if err != nil {
		return !errors.Is(err, errUntrusted) && !errors.Is(err, ErrTooLarge)
	}
	return status == http.StatusTooManyRequests || status >= 500 && status != http.StatusNotImplemented
}

// scrub names the kind of a network error, whose own text would give away the address or quote the answer.
func scrub(err error) error {
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return errors.New("the server's host name does not resolve")
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return errUntrusted
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return fmt.Errorf("the server cannot be reached: %w", errno)
	}
	switch {
	case errors.Is(err, context.Canceled):
		return context.Canceled
	case errors.Is(err, http.ErrSchemeMismatch):
		return errors.New("the server speaks plain HTTP, but its address begins with https://")
	case os.IsTimeout(err):
		return errors.New("the server did not answer in time")
	}
	return errors.New("the exchange with the server broke off")
}
