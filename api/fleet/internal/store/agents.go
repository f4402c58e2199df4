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

type agentRow struct {
	ID         string
	Pseudonym  uuid
	ZoneName   string
	SyncedAt   *time.Time
	Alerts     []score.Alert
	Verdict    *score.Verdict
	Judges     []score.JudgeHealth
	Identities []time.Time
	LogStates  []string
	AtRisk     bool
	Old        bool
}

// agentRows returns those of the agents that the fleet has, in the order given.
func (s *Store) agentRows(ctx context.Context, ids ...string) ([]agentRow, error) {
	newest, err := s.newestConstitution(ctx)
	if err != nil {
		return nil, err
	}
	return query[agentRow](ctx, s, `
		SELECT agent_id, pseudonym, zone, synced_at, alerts, verdict, judges, identities, `+logStates+`, at_risk IS TRUE, l.retired_at IS NULL AND `+oldConstitution+`
		FROM `+agentsWithLogs+` JOIN unnest($2::text[]) WITH ORDINALITY wanted (agent_id, place) USING (agent_id)
		ORDER BY place`, newest, ids)
}

func (s *Store) agentRow(ctx context.Context, id string) (*agentRow, error) {
	rows, err := s.agentRows(ctx, clean(id))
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
	LogStates       []string    // the kinds of open alert that bear on it, and [Retired]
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
	return Agent{Board: b, Zone: zoneOf(a.ZoneName), LogStates: a.LogStates, OldConstitution: a.Old, Identities: a.Identities}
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

// Agents returns those of the agents that the fleet has, in the order given, with so many days of history.
func (s *Store) Agents(ctx context.Context, ids []string, days int) ([]Agent, error) {
	rows, err := s.agentRows(ctx, ids...)
	if err != nil {
		return nil, err
	}
	agents, err := s.summaries(ctx, rows)
	if err != nil || days == 0 {
		return agents, err
	}
	calendars, err := s.calendars(ctx, rows, s.now(), days)
	for i, c := range calendars {
		agents[i].History = c.history()
	}
	return agents, err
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
