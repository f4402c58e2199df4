// Package client is a typed Go client for a Substrate daemon.
//
// Make a [Client] with [New]. When the daemon refuses a request, the error is an [*Error].
package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/teachclaw/substrate/api/remote"
)

// A Client calls one daemon with one token. It is safe for concurrent use.
type Client struct {
	address string // as given, for messages
	base    string
	token   string
	http    *http.Client
}

// New returns a Client for the daemon at address, which is an http or https
// URL, HOST:PORT, or unix:PATH. Requests last as long as their contexts allow.
func New(address, token string) (*Client, error) {
	base, transport, err := remote.Locate(address)
	if err != nil {
		return nil, errors.New("the daemon's address must be like http://127.0.0.1:7411 or unix:/run/substrate.sock")
	}
	if parsed, err := url.Parse(base); err == nil && !strings.HasPrefix(address, "unix:") {
		address = parsed.Redacted()
	}
	return &Client{
		address: address, base: base, token: strings.TrimSpace(token),
		http: &http.Client{Transport: transport, CheckRedirect: remote.FollowOnSameServer},
	}, nil
}

// URL returns the address of one of the daemon's paths.
func (c *Client) URL(path string) string { return c.base + path }

// An Error is the daemon's refusal.
type Error struct {
	Status  int    `json:"-"`
	Code    string `json:"code"`
	Message string `json:"message"`
	Index   *int   `json:"index"` // of the event at fault, if one is
	Field   string `json:"field"`
}

func (e *Error) Error() string { return e.Message }

// ReadError returns the [*Error] in a server's answer that is no success. The body may be anything.
func ReadError(server string, status int, body []byte) error {
	var answer struct {
		Error Error `json:"error"`
	}
	if json.Unmarshal(body, &answer) != nil || answer.Error.Message == "" {
		answer.Error.Message = fmt.Sprintf("%s answered %d %s", server, status, http.StatusText(status))
	}
	answer.Error.Status = status
	return &answer.Error
}

// ErrUnreachable is wrapped by the error of a request that got no answer.
var ErrUnreachable = errors.New("cannot reach the daemon")

// Do calls any route. It sends in as JSON unless it is nil, and decodes the answer into out unless that is.
func (c *Client) Do(ctx context.Context, method, path string, query url.Values, in, out any) error {
	body, err := c.Open(ctx, method, path, query, in)
	if err != nil {
		return err
	}
	defer body.Close()
	if out == nil {
		_, err = io.Copy(io.Discard, body)
	} else {
		err = json.UnmarshalRead(body, out)
	}
	if err != nil {
		return fmt.Errorf("the answer from %s: %w", c.address, err)
	}
	return nil
}

// Open is like [Client.Do], but returns the answer's body for the caller to read and close.
func (c *Client) Open(ctx context.Context, method, path string, query url.Values, in any) (io.ReadCloser, error) {
	response, err := c.send(ctx, method, path, query, in)
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}

// send returns only an answer that is a success.
func (c *Client) send(ctx context.Context, method, path string, query url.Values, in any) (*http.Response, error) {
	var body io.Reader
	if in != nil {
		encoded, err := json.Marshal(in)
		if err != nil {
			return nil, err
		}
		body = bytes.NewReader(encoded)
	}
	request, err := http.NewRequestWithContext(ctx, method, c.URL(path), body)
	if err != nil {
		return nil, err
	}
	request.URL.RawQuery = query.Encode()
	request.Header.Set("Content-Type", "application/json")
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, fmt.Errorf("%w at %s: %w", ErrUnreachable, c.address, errors.Unwrap(err))
	}
	if response.StatusCode/100 == 2 {
		return response, nil
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(io.LimitReader(response.Body, 1<<20)) // The status says enough without it.
	return nil, ReadError(c.address, response.StatusCode, answer)
}

// get returns the decoded answer of a GET.
func get[T any](ctx context.Context, c *Client, path string, query url.Values) (out T, err error) {
	err = c.Do(ctx, http.MethodGet, path, query, nil, &out)
	return out, err
}

// text returns the answer of a GET as it is.
func (c *Client) text(ctx context.Context, path string, query url.Values) (string, error) {
	body, err := c.Open(ctx, http.MethodGet, path, query, nil)
	if err != nil {
		return "", err
	}
	defer body.Close()
	content, err := io.ReadAll(body)
	return string(content), err
}

func agentPath(agent, rest string) string { return "/v1/agents/" + url.PathEscape(agent) + rest }

// params makes a query of the name and value pairs whose values are not empty.
func params(pairs ...string) url.Values {
	query := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			query.Set(pairs[i], pairs[i+1])
		}
	}
	return query
}
