package store

import (
	"context"
	"time"

	"github.com/teachclaw/substrate/api/fleet/wire"
)

// The methods in this file are the work that no request prompts. Every server may run them at once.

// RaiseSilence opens an alert for each log in service that has not reported for so long.
func (s *Store) RaiseSilence(ctx context.Context, after time.Duration) error {
	type silent struct{ Origin, Message string }
	// A log that is locked is being heard from.
	logs, err := query[silent](ctx, s, `
		INSERT INTO fleet_alerts (origin, kind, message, raised_at)
		SELECT origin, $1, 'The sidecar has not reported since ' || to_char(seen_at AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS') || ' UTC.', $2
		FROM fleet_logs l WHERE retired_at IS NULL AND seen_at < $3
			AND NOT EXISTS (SELECT FROM fleet_alerts WHERE origin = l.origin AND kind = $1 AND closed_at IS NULL)
		FOR UPDATE SKIP LOCKED
		ON CONFLICT DO NOTHING RETURNING origin, message`, wire.Silent, s.now(), s.now().Add(-after))
	for _, l := range logs {
		s.log.Warn("alert", "kind", wire.Silent, "origin", l.Origin, "message", l.Message)
	}
	return err
}

// Expire does what each sidecar's retention setting asks, in case the sidecar is gone.
// That cannot be undone, so it goes by the earlier of this server's clock and the database's.
// If both were ahead, it takes words again once they are right.
func (s *Store) Expire(ctx context.Context) error {
	type due struct {
		Origin string
		Before time.Time
	}
	for done := false; !done; {
		err := s.change(ctx, func(c *change) error {
			logs, err := read[due](c, `
				SELECT origin, before FROM fleet_logs,
					LATERAL timezone('UTC', date_trunc('month', timezone('UTC', least($1, now()))) - make_interval(months => text_months)) before
				WHERE text_months > 0 AND (text_expired_before BETWEEN before AND greatest($1, now())) IS NOT TRUE
				LIMIT 100 FOR UPDATE OF fleet_logs SKIP LOCKED`, c.now)
			for _, l := range logs {
				c.expireText(l.Origin, l.Before)
				c.exec(`UPDATE fleet_logs SET text_expired_before = $2 WHERE origin = $1`, l.Origin, l.Before)
			}
			done = len(logs) == 0
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Prune deletes the snapshots older than keep, unless that is 0, and the sign-in links that have expired.
func (s *Store) Prune(ctx context.Context, keep time.Duration) error {
	// Another server's clock may be behind, and still take the link.
	if _, err := s.pool.Exec(ctx, `DELETE FROM fleet_spent_links WHERE expires_at < $1`, s.now().Add(-time.Hour)); err != nil || keep == 0 {
		return err
	}
	for {
		tag, err := s.pool.Exec(ctx, `
			DELETE FROM agent_snapshots WHERE (agent_id, at, seq, pseudonym) IN (
				SELECT agent_id, at, seq, pseudonym FROM agent_snapshots WHERE at < least($1, now()) - $2::interval
				LIMIT 10000 FOR UPDATE SKIP LOCKED)`, s.now(), keep)
		if err != nil || tag.RowsAffected() == 0 {
			return err
		}
	}
}
