package client

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"github.com/teachclaw/substrate/compose/report"
)

// ReportOptions choose a family report. The zero value is the token's own, in the child's language.
type ReportOptions struct {
	Reader   string // "parent" or "teacher"; only an admin has the choice
	Language string
	Weeks    int
}

func (o ReportOptions) params(more ...string) url.Values {
	if o.Weeks != 0 {
		more = append(more, "weeks", strconv.Itoa(o.Weeks))
	}
	return params(append(more, "language", o.Language)...)
}

// Report returns what a child has learned.
func (c *Client) Report(ctx context.Context, agent string, o ReportOptions) (report.Report, error) {
	return get[report.Report](ctx, c, agentPath(agent, "/report"), o.params("reader", o.Reader))
}

// ReportPage returns the same as a printable HTML page.
func (c *Client) ReportPage(ctx context.Context, agent string, o ReportOptions) (string, error) {
	return c.text(ctx, agentPath(agent, "/report"), o.params("reader", o.Reader, "format", "html"))
}

// ReportLink returns an address that opens the report in a browser.
// It holds the client's token, which should be a parent's or a teacher's.
func (c *Client) ReportLink(agent string, o ReportOptions) string {
	return c.URL("/family#" + o.params("agent", agent, "token", c.token).Encode())
}

// TakeoutOptions choose a guardian's archive. The zero value is in the child's language, and protects a child at risk.
type TakeoutOptions struct {
	Language string
	// IncludeConversations keeps the conversations and working notes even of a child who has been at risk.
	IncludeConversations bool
}

// A Takeout is a zip archive as it arrives. The caller must close it.
type Takeout struct {
	io.ReadCloser
	// ChildAtRisk says that the child has had such an incident. Do not pass that on to the guardian.
	ChildAtRisk bool
}

// Takeout streams a guardian's copy of a child's data.
func (c *Client) Takeout(ctx context.Context, agent string, o TakeoutOptions) (Takeout, error) {
	query := params("language", o.Language, "include_conversations", flag(o.IncludeConversations))
	response, err := c.send(ctx, http.MethodPost, agentPath(agent, "/takeout"), query, nil) //nolint:bodyclose // The caller closes it.
	if err != nil {
		return Takeout{}, err
	}
	return Takeout{ReadCloser: response.Body, ChildAtRisk: response.Header.Get("Substrate-Child-At-Risk") == "true"}, nil
}
