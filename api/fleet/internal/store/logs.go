package store

import (
	"context"
	"slices"

	"github.com/teachclaw/substrate/api/fleet/wire"
	"github.com/teachclaw/substrate/score"
)

// Logs returns up to limit logs, by origin, from the one after an origin.
func (s *Store) Logs(ctx context.Context, after string, limit int) ([]wire.Log, error) {
	return query[wire.Log](ctx, s, `
		SELECT origin, verifier_key, size, checkpoint, witnessed_at, seen_at, version,
			coalesce(agents, 0), retired_at IS NOT NULL, coalesce(kinds, '{}')
		FROM fleet_logs
		LEFT JOIN (SELECT origin, count(*) AS agents FROM fleet_agents GROUP BY origin) a USING (origin)
		LEFT JOIN (SELECT origin, array_agg(kind ORDER BY kind) AS kinds FROM fleet_alerts WHERE closed_at IS NULL GROUP BY origin) o USING (origin)
		WHERE origin > $1 ORDER BY origin LIMIT $2`, clean(after), limit)
}

// alertColumns looks an open alert's agents up as it is read, so that no alert keeps an erased id.
const alertColumns = `id, origin, kind, message, raised_at, witnessed, offered,
	CASE WHEN closed_at IS NOT NULL THEN '{}'
		WHEN kind = 'move' THEN ARRAY(SELECT agent_id FROM fleet_claims WHERE origin = a.origin AND NOT released ORDER BY 1)
		ELSE ARRAY(SELECT agent_id FROM fleet_agents WHERE origin IN (a.origin, a.predecessor) ORDER BY 1) END,
	closed_at, closed, closed_by, note`

// Alerts returns the open alerts and the given number of closed ones, newest first.
func (s *Store) Alerts(ctx context.Context, closed int) ([]wire.Alert, error) {
	return query[wire.Alert](ctx, s, `
		SELECT `+alertColumns+` FROM (
			SELECT * FROM fleet_alerts WHERE closed_at IS NULL
			UNION ALL (SELECT * FROM fleet_alerts WHERE closed_at IS NOT NULL ORDER BY id DESC LIMIT $1)) a
		ORDER BY id DESC`, closed)
}

// AgentAlerts returns the alerts on scoreboards, those of the agents that most need attention first.
func (s *Store) AgentAlerts(ctx context.Context) ([]wire.AgentAlert, error) {
	return query[wire.AgentAlert](ctx, s, `
		SELECT agent_id, alert->>'kind', (alert->>'confirmed')::boolean, alert->>'message'
		FROM fleet_agents, json_array_elements(alerts) alert ORDER BY attention, agent_id COLLATE "C" LIMIT $1`, wire.MaxListed)
}

// A Count is one of the numbers that monitoring watches.
type Count struct {
	Name, Help, Kind string
	Value            float64
}

// Counts returns the number of logs, agents, pending erasures and orders, and open alerts of each kind.
func (s *Store) Counts(ctx context.Context) ([]Count, error) {
	return query[Count](ctx, s, `
		SELECT 'logs', 'Logs in service.', '', count(*)::float8 FROM fleet_logs WHERE retired_at IS NULL
		UNION ALL SELECT 'agents', 'Agents.', '', count(*) FROM fleet_agents
		UNION ALL SELECT 'pending_erasures', 'Erasures that a sidecar has yet to apply.', '', count(*) FROM fleet_erasures WHERE applied_at IS NULL
		UNION ALL SELECT 'pending_orders', 'Orders, such as acknowledgements, that a sidecar has yet to carry out.', '', count(*) FROM fleet_orders
		UNION ALL SELECT 'agent_alerts', 'Agents on whose scoreboard an alert holds.', k, count(alert)
			FROM unnest($2::text[]) k LEFT JOIN (fleet_agents CROSS JOIN json_array_elements(alerts) alert) ON alert->>'kind' = k GROUP BY k
		UNION ALL SELECT 'alerts', 'Open alerts about logs.', k,
			(SELECT count(*) FROM fleet_alerts WHERE kind = k AND closed_at IS NULL) FROM unnest($1::text[]) k`,
		[]string{wire.Rollback, wire.Fork, wire.Silent, wire.Restore, wire.Move},
		slices.DeleteFunc(score.AlertKinds(), func(kind string) bool { return kind == score.ChildAtRisk }))
}

// oldConstitution is a condition on an agent a of a log l, where $1 is the newest version.
const oldConstitution = `(l.constitution_version < $1 OR a.constitution IS NOT NULL
	AND a.constitution NOT IN (SELECT hash FROM fleet_constitutions WHERE version >= $1))`

// newestConstitution returns the highest version that a sidecar in service has.
func (s *Store) newestConstitution(ctx context.Context) (version int, err error) {
	err = s.pool.QueryRow(ctx, `SELECT coalesce(max(constitution_version), 0) FROM fleet_logs WHERE retired_at IS NULL`).Scan(&version)
	return version, err
}

// Rollout returns the agents that are not on the newest Constitution.
func (s *Store) Rollout(ctx context.Context) (r wire.Rollout, err error) {
	if r.Newest, err = s.newestConstitution(ctx); err != nil {
		return r, err
	}
	if err := s.pool.QueryRow(ctx, `SELECT count(*) FROM fleet_agents`).Scan(&r.Agents); err != nil {
		return r, err
	}
	r.Old, err = query[wire.OldAgent](ctx, s, `
		SELECT agent_id, origin, l.constitution_version, a.constitution, c.version, a.constitution_at
		FROM fleet_agents a JOIN fleet_logs l USING (origin) LEFT JOIN fleet_constitutions c ON c.hash = a.constitution
		WHERE l.retired_at IS NULL AND `+oldConstitution+` ORDER BY agent_id COLLATE "C"`, r.Newest)
	return r, err
}
