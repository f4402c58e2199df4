package store

import (
	"context"
	"errors"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"

	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/stat"
)

// A Listed is one line of the whole list of agents.
type Listed struct {
	AgentID  string        `json:"agent_id"`
	Origin   string        `json:"origin"`
	SyncedAt *time.Time    `json:"synced_at"`
	Alert    *string       `json:"alert"`
	Alerts   []score.Alert `json:"alerts"`
}

// atRisk is a table of the agents that have an open incident of a child at risk.
const atRisk = `(SELECT DISTINCT agent_id, true AS at_risk FROM fleet_incidents WHERE state = 'open' AND kind = 'child_at_risk') r`

// List returns every agent with its alerts, by id.
func (s *Store) List(ctx context.Context) ([]Listed, error) {
	type row struct {
		Listed
		AtRisk bool
	}
	rows, err := query[row](ctx, s, `
		SELECT agent_id, origin, synced_at, alerts->0->>'kind', alerts, at_risk IS TRUE
		FROM fleet_agents JOIN fleet_logs USING (origin) LEFT JOIN `+atRisk+` USING (agent_id) ORDER BY agent_id COLLATE "C"`)
	list := make([]Listed, len(rows))
	for i, r := range rows {
		list[i] = r.Listed
		if r.AtRisk {
			b := (&score.Board{Alerts: r.Alerts}).WithChildAtRisk()
			list[i].Alert, list[i].Alerts = b.Alert, b.Alerts
		}
	}
	return list, err
}

// agentsWithAttention adds to each agent its log's alerts, whether its child is at risk, and what those do to its attention.
const agentsWithAttention = `(
	SELECT *, coalesce(kinds, '{}') AS log_alerts, least(attention, urgency, CASE WHEN at_risk THEN 0 END) AS level
	FROM fleet_agents LEFT JOIN ` + atRisk + ` USING (agent_id) LEFT JOIN (
		SELECT origin, array_agg(kind) AS kinds,
			min(CASE WHEN kind IN ('rollback', 'fork') THEN 0 WHEN kind = 'silent' THEN 1 END) AS urgency
		FROM fleet_alerts WHERE closed_at IS NULL GROUP BY origin) o USING (origin))`

type agentRow struct {
	ID         string
	Pseudonym  uuid
	ZoneName   string
	SyncedAt   *time.Time
	Alerts     []score.Alert
	Verdict    *score.Verdict
	Judges     []score.JudgeHealth
	Identities []time.Time
	LogAlerts  []string
	AtRisk     bool
	Old        bool
}

// agentRows returns the agents that a condition, with any order and limit, chooses. Its arguments start at $2.
func (s *Store) agentRows(ctx context.Context, choice string, args ...any) ([]agentRow, error) {
	newest, err := s.newestConstitution(ctx)
	if err != nil {
		return nil, err
	}
	return query[agentRow](ctx, s, `
		SELECT agent_id, pseudonym, zone, synced_at, alerts, verdict, judges, identities, log_alerts, at_risk IS TRUE, l.retired_at IS NULL AND `+oldConstitution+`
		FROM (SELECT * FROM `+agentsWithAttention+` a WHERE `+choice+`) a JOIN fleet_logs l USING (origin)
		ORDER BY level, agent_id COLLATE "C"`, append([]any{newest}, args...)...)
}

func (s *Store) agentRow(ctx context.Context, id string) (*agentRow, error) {
	rows, err := s.agentRows(ctx, `agent_id = $2`, clean(id))
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, s.missing(ctx, id)
	}
	return &rows[0], nil
}

func zoneOf(name string) *time.Location {
	if zone, err := event.Zone(name); err == nil {
		return zone
	}
	return time.UTC // A newer server took a zone that this one lacks.
}

// An Agent is what the fleet knows of one.
type Agent struct {
	Board           *score.Board
	Zone            *time.Location
	LogAlerts       []string    // the kinds that are open on its log
	OldConstitution bool        // a newer one is in use elsewhere
	Identities      []time.Time // when one replaced another
	History         []score.Day // newest first
}

func (a *agentRow) agent() Agent {
	b := (*score.Snapshot)(nil).Board(a.ID, score.Health{Judges: a.Judges})
	b.Verdict = a.Verdict
	if b.Alerts = append(b.Alerts, a.Alerts...); len(b.Alerts) > 0 {
		b.Alert = &b.Alerts[0].Kind
	}
	if a.AtRisk {
		b = b.WithChildAtRisk()
	}
	return Agent{Board: b, Zone: zoneOf(a.ZoneName), LogAlerts: a.LogAlerts, OldConstitution: a.Old, Identities: a.Identities}
}

// summaries returns the agents with their scoreboards, and no history.
func (s *Store) summaries(ctx context.Context, agents []agentRow) ([]Agent, error) {
	summaries, ids := make([]Agent, len(agents)), make([]string, len(agents))
	for i := range agents {
		summaries[i], ids[i] = agents[i].agent(), agents[i].ID
	}
	rows, _ := s.pool.Query(ctx, `
		SELECT place - 1, dim, period, value, prev, trend, week_trend, week_ago, n, unjudged, low, high, stale, updated_at, checked_by
		FROM unnest($1::text[]) WITH ORDINALITY wanted (agent_id, place) JOIN agent_score_summary USING (agent_id)`, ids)
	var i int
	var v score.Value
	_, err := pgx.ForEachRow(rows, []any{&i, &v.Dim, &v.Period, &v.Value, &v.Prev, &v.Trend, &v.WeekTrend, &v.WeekAgo, &v.N, &v.Unjudged, &v.Low, &v.High, &v.Stale, &v.UpdatedAt, &v.CheckedBy},
		func() error {
			b := summaries[i].Board
			if b.Dims[v.Dim+"_"+v.Period] = v; v.UpdatedAt != nil {
				b.SyncedAt = agents[i].SyncedAt
			}
			v.CheckedBy = nil // or the next row would be read into the same one
			return nil
		})
	return summaries, err
}

// Board returns an agent's scoreboard as of its sidecar's last sync.
func (s *Store) Board(ctx context.Context, id string) (*score.Board, error) {
	a, err := s.agentRow(ctx, id)
	if err != nil {
		return nil, err
	}
	summaries, err := s.summaries(ctx, []agentRow{*a})
	return summaries[0].Board, err
}

// BoardAt returns the scoreboard of the last snapshot by a moment.
func (s *Store) BoardAt(ctx context.Context, id string, at time.Time) (*score.Board, error) {
	if _, err := s.agentRow(ctx, id); err != nil {
		return nil, err
	}
	var stored []byte
	err := s.pool.QueryRow(ctx, `SELECT snapshot FROM agent_snapshots WHERE agent_id = $1 AND at <= $2 ORDER BY at DESC, seq DESC LIMIT 1`, id, at).Scan(&stored)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, refuse(NotFound, "the fleet has no snapshot of this agent by then; its sidecar can work out any moment")
	}
	var snapshot score.Snapshot
	if err == nil {
		err = json.Unmarshal(stored, &snapshot)
	}
	return snapshot.Board(id, score.Health{}), err
}

// An AgentPage is some of the agents, ordered by attention and then by id.
type AgentPage struct {
	Agents  []Agent
	Matched int                 // agents that the search found, on all pages
	Counts  [score.Fine + 1]int // agents at each level, whatever the search
}

// Agents returns a page of the agents whose id contains search, with so many days of history.
func (s *Store) Agents(ctx context.Context, search string, offset, limit, days int) (list AgentPage, err error) {
	type level struct{ Level, Agents, Matched int }
	search = clean(search)
	levels, err := query[level](ctx, s, `
		SELECT level, count(*), count(*) FILTER (WHERE strpos(lower(agent_id), lower($1)) > 0) FROM `+agentsWithAttention+` a GROUP BY level`, search)
	if err != nil {
		return list, err
	}
	for _, l := range levels {
		list.Counts[min(l.Level, int(score.Fine))] += l.Agents
		list.Matched += l.Matched
	}
	agents, err := s.agentRows(ctx, `strpos(lower(agent_id), lower($2)) > 0 ORDER BY level, agent_id COLLATE "C" OFFSET $3 LIMIT $4`, search, offset, limit)
	if err != nil {
		return list, err
	}
	if list.Agents, err = s.summaries(ctx, agents); err != nil {
		return list, err
	}
	calendars, err := s.calendars(ctx, agents, s.now(), days)
	for i, c := range calendars {
		list.Agents[i].History = c.history()
	}
	return list, err
}

// Agent returns an agent with up to days of history, and periods enough for a comparison.
func (s *Store) Agent(ctx context.Context, id string, days int) (Agent, []score.Period, error) {
	row, err := s.agentRow(ctx, id)
	if err != nil {
		return Agent{}, nil, err
	}
	summaries, err := s.summaries(ctx, []agentRow{*row})
	if err != nil {
		return Agent{}, nil, err
	}
	calendars, err := s.calendars(ctx, []agentRow{*row}, s.now(), max(days, stat.Days))
	if err != nil {
		return Agent{}, nil, err
	}
	agent, history := summaries[0], calendars[0].history()
	agent.History = history[:min(days, len(history))]
	return agent, calendars[0].periods(), nil
}
