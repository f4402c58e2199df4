package store

import (
	"context"
	"time"

	"github.com/teachclaw/substrate/score"
)

// The reads in this file go over every agent.

// Retired is among an [Agent]'s LogStates if its log is out of service.
const Retired = "retired"

// atRisk is a table of the agents that have an open incident of a child at risk.
const atRisk = `(SELECT DISTINCT agent_id, true AS at_risk FROM fleet_incidents WHERE state = 'open' AND kind = 'child_at_risk') r`

// agentsWithLogs adds to each agent a its log l, whether its child is at risk, and the kinds of open alert that bear on it.
// A restore or a move is raised on the log that is held, which does not own the agent yet.
const agentsWithLogs = `fleet_agents a JOIN fleet_logs l USING (origin) LEFT JOIN ` + atRisk + ` USING (agent_id) LEFT JOIN (
	SELECT agent_id, array_agg(DISTINCT kind) AS kinds FROM (
		SELECT agent_id, kind FROM fleet_alerts JOIN fleet_agents USING (origin) WHERE closed_at IS NULL AND kind <> 'move'
		UNION ALL SELECT agent_id, kind FROM fleet_alerts o JOIN fleet_agents a ON a.origin = o.predecessor WHERE closed_at IS NULL
		UNION ALL SELECT agent_id, kind FROM fleet_alerts JOIN fleet_claims USING (origin) WHERE closed_at IS NULL AND kind = 'move' AND NOT released
	) bearing GROUP BY agent_id) o USING (agent_id)`

// logStates is an [Agent]'s LogStates, as a column of agentsWithLogs.
const logStates = `CASE WHEN l.retired_at IS NULL THEN kinds ELSE array_append(kinds, '` + Retired + `') END`

// A Listed is one line of the list of agents.
type Listed struct {
	AgentID  string        `json:"agent_id"`
	Origin   string        `json:"origin"`
	SyncedAt *time.Time    `json:"synced_at"`
	Alert    *string       `json:"alert"`
	Alerts   []score.Alert `json:"alerts"`
}

// List returns up to limit agents with their alerts, by id, from the one after an id.
func (s *Store) List(ctx context.Context, after string, limit int) ([]Listed, error) {
	type row struct {
		Listed
		AtRisk bool
	}
	rows, err := query[row](ctx, s, `
		SELECT agent_id, origin, synced_at, alerts->0->>'kind', alerts, at_risk IS TRUE
		FROM fleet_agents JOIN fleet_logs USING (origin) LEFT JOIN `+atRisk+` USING (agent_id)
		WHERE agent_id COLLATE "C" > $1 ORDER BY agent_id COLLATE "C" LIMIT $2`, clean(after), limit)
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

// Roster returns every agent with just enough to give it a place in a list: its LogStates, and a board
// with its alerts, its verdict's direction and one key's value, which is stale if any of the agent's is.
func (s *Store) Roster(ctx context.Context, key string) ([]Agent, error) {
	type row struct {
		ID             string
		Attention      score.Attention
		Alerts         []score.Alert
		Verdict        score.Direction
		LogStates      []string
		AtRisk         bool
		Value, WeekAgo *float64
	}
	var wanted score.Key
	for _, k := range score.Keys() {
		if k.Name == key {
			wanted = k
		}
	}
	rows, err := query[row](ctx, s, `
		SELECT agent_id, attention, CASE WHEN alerts::text <> '[]' THEN alerts END, coalesce(verdict->>'verdict', $3), `+logStates+`, at_risk IS TRUE, value, week_ago
		FROM `+agentsWithLogs+`
		LEFT JOIN (SELECT agent_id, value, week_ago FROM agent_score_summary WHERE $1 <> '' AND dim = $1 AND period = $2) v USING (agent_id)`,
		wanted.Dim, wanted.Period, string(score.Unknown))
	agents := make([]Agent, len(rows))
	for i, r := range rows {
		b := &score.Board{AgentID: r.ID, Alerts: r.Alerts, Verdict: &score.Verdict{Verdict: r.Verdict}}
		if stale := r.Attention == score.Stale; stale || r.Value != nil {
			b.Dims = map[string]score.Value{key: {Value: r.Value, WeekAgo: r.WeekAgo, Stale: stale}}
		}
		if r.AtRisk {
			b = b.WithChildAtRisk()
		}
		agents[i] = Agent{Board: b, LogStates: r.LogStates}
	}
	return agents, err
}
