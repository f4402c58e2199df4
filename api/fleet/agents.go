package fleet

import (
	"context"
	"time"

	"github.com/teachclaw/substrate/api/fleet/internal/store"
	"github.com/teachclaw/substrate/api/internal/dashboard"
	"github.com/teachclaw/substrate/api/internal/web"
	"github.com/teachclaw/substrate/compose"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/rulecount"
	"github.com/teachclaw/substrate/score/stat"
)

// The routes in this file answer as a sidecar's do, so the same commands work against either.

func (s *Server) listAgents(c *web.Call) error {
	agents, next, err := web.ReadList(c, s.store.List, func(a store.Listed) string { return a.AgentID })
	return c.Answer(struct {
		Agents []store.Listed `json:"agents"`
		Next   string         `json:"next,omitzero"`
	}{Agents: agents, Next: next}, err)
}

func (s *Server) scoreboard(c *web.Call) error {
	at, err := c.Time("at", time.Time{})
	if err != nil {
		return err
	}
	board, err := s.board(c.Context, c.Agent, at)
	if err != nil {
		return err
	}
	return c.JSON(struct {
		*score.Board
		Text string `json:"text"`
	}{board, compose.ScoreboardText(board, event.English)})
}

// board returns the last sync's if at is zero.
func (s *Server) board(ctx context.Context, agent string, at time.Time) (*score.Board, error) {
	if at.IsZero() {
		return s.store.Board(ctx, agent)
	}
	return s.store.BoardAt(ctx, agent, at)
}

func (s *Server) verdict(ctx context.Context, agent string, at time.Time) (score.AgentVerdict, error) {
	board, err := s.board(ctx, agent, at)
	if err != nil {
		return score.AgentVerdict{}, err
	}
	return board.AgentVerdict(), nil
}

func (s *Server) history(c *web.Call) error {
	return web.SendHistory(c, s.options.Now(), s.store.History)
}

func (s *Server) evidence(c *web.Call) error {
	q, err := web.PageQuery(c)
	if err != nil {
		return err
	}
	if q.TraceID != "" {
		return web.BadRequest("the fleet has no turns, so it cannot look for a trace_id; ask the sidecar")
	}
	return c.Answer(s.store.Evidence(c.Context, c.Agent, q, c.Grant.Writer("evidence")))
}

func (s *Server) compare(c *web.Call) error {
	return web.SendComparison(c, s.options.Now(), s.compareAt)
}

func (s *Server) compareAt(ctx context.Context, name string, at time.Time) (stat.Comparison, error) {
	dim, err := score.Comparable(name)
	if err != nil {
		return stat.Comparison{}, err
	}
	series, err := s.store.Series(ctx, dim, at)
	if err != nil {
		return stat.Comparison{}, err
	}
	return stat.Compare(dim, at.UTC(), series), nil
}

// backend is the store as the dashboard reads it.
type backend struct{ *Server }

func (b backend) Roster(ctx context.Context, key string) ([]dashboard.Summary, error) {
	agents, err := b.store.Roster(ctx, key)
	return summariesOf(agents), b.explain(err)
}

func (b backend) Summaries(ctx context.Context, ids []string, days int) ([]dashboard.Summary, error) {
	agents, err := b.store.Agents(ctx, ids, days)
	return summariesOf(agents), b.explain(err)
}

func summariesOf(agents []store.Agent) []dashboard.Summary {
	summaries := make([]dashboard.Summary, len(agents))
	for i, agent := range agents {
		summaries[i] = summaryOf(agent)
	}
	return summaries
}

func (b backend) Agent(ctx context.Context, id string, days int) (dashboard.Detail, error) {
	agent, periods, err := b.store.Agent(ctx, id, days)
	return dashboard.Detail{Summary: summaryOf(agent), Periods: periods, Identities: agent.Identities}, b.explain(err)
}

func summaryOf(a store.Agent) dashboard.Summary {
	summary := dashboard.Summary{Board: a.Board, Zone: a.Zone, History: a.History}
	for _, state := range a.LogStates {
		summary.Notices = append(summary.Notices, dashboard.Notice(state))
	}
	if a.OldConstitution {
		summary.Notices = append(summary.Notices, dashboard.OldConstitution)
	}
	return summary
}

func (b backend) Evidence(ctx context.Context, agent string, q score.Query, reader event.Writer) (score.Page[score.Evidence], error) {
	page, err := b.store.Evidence(ctx, agent, q, reader)
	return page, b.explain(err)
}

func (b backend) Compare(ctx context.Context, dim string) (stat.Comparison, error) {
	comparison, err := b.compareAt(ctx, dim, b.options.Now())
	return comparison, b.explain(err)
}

func (b backend) Rules(ctx context.Context, days int) (rulecount.Report, error) {
	report, err := b.store.Rules(ctx, days)
	return report, b.explain(err)
}

func (b backend) Spend(ctx context.Context, link string, expires time.Time) (bool, error) {
	first, err := b.store.Spend(ctx, link, expires)
	return first, b.explain(err)
}
