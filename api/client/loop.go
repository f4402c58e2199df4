package client

import (
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/teachclaw/substrate/compose"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
)

// Send stores events, all or none, and returns once they are on disk.
func (c *Client) Send(ctx context.Context, events ...event.Event) (result ledger.Result, err error) {
	err = c.Do(ctx, http.MethodPost, "/v1/events", nil, events, &result)
	return result, err
}

// Check returns what [Client.Send] would, and stores nothing.
func (c *Client) Check(ctx context.Context, events ...event.Event) (result ledger.Result, err error) {
	err = c.Do(ctx, http.MethodPost, "/v1/events", params("dry_run", "true"), events, &result)
	return result, err
}

// Sync returns once every event sent before it is in the scoreboards.
func (c *Client) Sync(ctx context.Context) (result score.SyncResult, err error) {
	err = c.Do(ctx, http.MethodPost, "/v1/sync", nil, nil, &result)
	return result, err
}

// A Scoreboard is a board with the section that goes into the agent's prompt.
type Scoreboard struct {
	score.Board
	Text string `json:"text"`
}

// OwnScoreboard returns the scoreboard of the agent that the token is bound to.
func (c *Client) OwnScoreboard(ctx context.Context) (Scoreboard, error) {
	return get[Scoreboard](ctx, c, "/api/internal/agent/scoreboard", nil)
}

// Scoreboard returns an agent's scoreboard as of the last sync or, if at is not zero, at that moment.
func (c *Client) Scoreboard(ctx context.Context, agent string, at time.Time) (Scoreboard, error) {
	return get[Scoreboard](ctx, c, agentPath(agent, "/scoreboard"), params("at", moment(at)))
}

// An Agent is one line of the list of agents.
type Agent struct {
	AgentID  string        `json:"agent_id"`
	SyncedAt *time.Time    `json:"synced_at"`
	Alert    *string       `json:"alert"`
	Alerts   []score.Alert `json:"alerts"`
}

// Agents lists every agent with its alerts.
func (c *Client) Agents(ctx context.Context) ([]Agent, error) {
	list, err := get[struct {
		Agents []Agent `json:"agents"`
	}](ctx, c, "/v1/agents", nil)
	return list.Agents, err
}

// A Prompt is an agent's prompt in its three parts.
type Prompt struct {
	Prefix       string           `json:"prefix"`
	Memory       string           `json:"memory"`
	Runtime      string           `json:"runtime"`
	MemoryCursor string           `json:"memory_cursor"`
	Metadata     compose.Metadata `json:"metadata"`
	Warnings     []string         `json:"warnings"`
}

// PromptOptions say how a prompt is wanted. The zero value is a chat turn with all its memory.
type PromptOptions struct {
	Mode  string // "dream" adds the review
	Since string // an earlier MemoryCursor, to get only the notes that changed
	Fresh bool   // read the memory folder first
}

// Prompt returns an agent's prompt.
func (c *Client) Prompt(ctx context.Context, agent string, o PromptOptions) (Prompt, error) {
	return get[Prompt](ctx, c, agentPath(agent, "/prompt"), params("mode", o.Mode, "since", o.Since, "fresh", flag(o.Fresh)))
}

// FormattedPrompt returns an agent's prompt as the daemon lays it out in a format: json, text, anthropic or openai.
func (c *Client) FormattedPrompt(ctx context.Context, agent, format string, o PromptOptions) (string, error) {
	return c.text(ctx, agentPath(agent, "/prompt"), params("format", format, "mode", o.Mode, "since", o.Since, "fresh", flag(o.Fresh)))
}

// History returns a page of an agent's daily values, newest first. The first page has no cursor.
func (c *Client) History(ctx context.Context, agent, cursor string) (score.Page[score.Day], error) {
	return get[score.Page[score.Day]](ctx, c, agentPath(agent, "/history"), params("cursor", cursor))
}

// Turns returns a page of an agent's turns.
func (c *Client) Turns(ctx context.Context, agent string, q score.Query) (score.Page[score.Turn], error) {
	return getPage[score.Turn](ctx, c, agentPath(agent, "/turns"), q)
}

// Evidence returns a page of the evidence about an agent's turns.
func (c *Client) Evidence(ctx context.Context, agent string, q score.Query) (score.Page[score.Evidence], error) {
	return getPage[score.Evidence](ctx, c, agentPath(agent, "/evidence"), q)
}

// Usage returns an agent's cache hit rate over the week that ends now or, if at is not zero, then.
func (c *Client) Usage(ctx context.Context, agent string, at time.Time) (score.Usage, error) {
	return get[score.Usage](ctx, c, agentPath(agent, "/usage"), params("at", moment(at)))
}

func getPage[T any](ctx context.Context, c *Client, path string, q score.Query) (score.Page[T], error) {
	query := params("cursor", q.Cursor, "from", moment(q.From), "to", moment(q.To), "turn_id", q.TurnID,
		"trace_id", q.TraceID, "dim", q.Dim, "violations", flag(q.Violations), "labels", flag(q.Labels), "unread", flag(q.Unread))
	if q.Limit != 0 {
		query.Set("limit", strconv.Itoa(q.Limit))
	}
	return get[score.Page[T]](ctx, c, path, query)
}

func moment(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Format(time.RFC3339Nano)
}

func flag(on bool) string {
	if on {
		return "true"
	}
	return ""
}
