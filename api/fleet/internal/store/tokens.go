package store

import (
	"context"
	"encoding/hex"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/ledger/event"
)

// storedValue returns a subject's value as the tables hold it.
func storedValue(s auth.Subject) string {
	if s.Basis == auth.ByAgent && s.Value != "" {
		return hex.EncodeToString(hash(s.Value))
	}
	return clean(s.Value)
}

// Revoke implements [auth.Revoker].
func (s *Store) Revoke(ctx context.Context, r auth.Revocation, by event.Writer) error {
	return s.change(ctx, func(c *change) error {
		c.exec(`DELETE FROM fleet_revocations WHERE until < $1`, c.now)
		c.exec(`DELETE FROM fleet_tokens WHERE expires_at < $1`, c.now)
		c.exec(`INSERT INTO fleet_revocations AS old VALUES ($1, $2, $3, $4) ON CONFLICT (basis, value)
			DO UPDATE SET revoked_at = greatest(old.revoked_at, excluded.revoked_at), until = excluded.until`,
			r.Basis, storedValue(r.Subject), c.now.Add(time.Microsecond), orNull(r.Until))
		if r.Basis != auth.BySession {
			c.journal("revoke", by, storedValue(r.Subject), string(r.Basis))
		}
		return nil
	})
}

// Admit implements [auth.Revoker]. It asks the database each time, so a revocation holds on every
// server at once. In the same round trip it notes a token that is new or renewed, for the list.
func (s *Store) Admit(ctx context.Context, g *auth.Grant) error {
	var bases, values []string
	var since []time.Time
	for _, m := range g.Memberships() {
		bases, values, since = append(bases, string(m.Basis)), append(values, storedValue(m.Subject)), append(since, m.Since)
	}
	var batch pgx.Batch
	if g.Session == "" && !g.IsCommand() {
		batch.Queue(`INSERT INTO fleet_tokens SELECT $1, $2, $3, $4, $5, $6
			WHERE NOT EXISTS (SELECT FROM fleet_tokens WHERE id = $1 AND expires_at >= $6)
			ON CONFLICT (id) DO UPDATE SET issued_at = excluded.issued_at, expires_at = excluded.expires_at`,
			g.ID, g.Role, orNull(storedValue(auth.Subject{Basis: auth.ByAgent, Value: g.Agent})), clean(g.Name), g.Issued, g.Expires)
	}
	var revoked bool
	batch.Queue(`SELECT EXISTS (SELECT FROM unnest($1::text[], $2::text[], $3::timestamptz[]) m (basis, value, since)
		JOIN fleet_revocations USING (basis, value) WHERE since < revoked_at)`, bases, values, since).
		QueryRow(func(row pgx.Row) error { return row.Scan(&revoked) })
	if err := s.pool.SendBatch(ctx, &batch).Close(); err != nil {
		return err
	}
	if revoked {
		return auth.ErrRevoked
	}
	return nil
}

// ListTokens lists the tokens that were minted from the database or have been used.
// An agent is named only while the fleet holds it.
func (s *Store) ListTokens(ctx context.Context) (list auth.List, err error) {
	const withAgents = `WITH agents AS (SELECT agent_id, encode(sha256(convert_to(agent_id, 'UTF8')), 'hex') AS agent_hash FROM fleet_agents) `
	list.Items, err = query[auth.Listed](ctx, s, withAgents+`
		SELECT id, CASE role WHEN 'source' THEN 'sidecar' ELSE role END, coalesce(agent_id, ''), name, issued_at, expires_at,
			EXISTS (SELECT FROM fleet_revocations WHERE (basis, value) IN (('id', t.id), ('name', t.name), ('agent', t.agent_hash))
				AND (basis = 'id' OR issued_at < revoked_at))
		FROM fleet_tokens t LEFT JOIN agents USING (agent_hash) WHERE expires_at > $1 ORDER BY issued_at DESC, id`, s.now())
	if err != nil {
		return list, err
	}
	type row struct {
		auth.Subject
		At time.Time
	}
	rows, err := query[row](ctx, s, withAgents+`
		SELECT basis, CASE basis WHEN 'agent' THEN coalesce(agent_id, '') ELSE value END, revoked_at
		FROM fleet_revocations LEFT JOIN agents ON agent_hash = value WHERE basis <> 'session' ORDER BY revoked_at DESC`)
	for _, r := range rows {
		list.Revocations = append(list.Revocations, auth.Revocation{Subject: r.Subject, At: r.At})
	}
	return list, err
}
