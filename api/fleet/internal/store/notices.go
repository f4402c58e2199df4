package store

import (
	"context"
	"time"

	"github.com/teachclaw/substrate/api/fleet/wire"
	"github.com/teachclaw/substrate/api/notify/notice"
	"github.com/teachclaw/substrate/ledger/event"
)

// KeepNotices has the store queue notices for a webhook. Call it before any other method.
func (s *Store) KeepNotices() { s.keepsNotices = true }

// queueNotice does nothing for an id that has been queued before.
func (c *change) queueNotice(origin string, pseudonym event.Pseudonym, n notice.Notice) {
	if c.keepsNotices {
		c.exec(`INSERT INTO fleet_notices (id, origin, agent_id, pseudonym, thread, body, since) VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING`,
			n.ID, origin, n.AgentID, uuid(pseudonym), n.Thread(), asJSON(n), c.now)
	}
}

// A Courier is one server as it delivers notices.
type Courier struct {
	ID      string
	Started time.Time
}

// isDue is a condition on a notice, where $2 is [Store.retryBefore].
const isDue = `state <> 'delivered' AND (state <> 'set_aside' OR refused_at < $2)`

// retryBefore returns the moment before which a refusal is old enough for another try.
func (s *Store) retryBefore(by Courier) time.Time {
	if due := s.now().Add(-notice.RetryAside); due.After(by.Started) {
		return due
	}
	return by.Started
}

// LeaseNotices returns the next notice of each thread, but for those that another server has.
// They are this one's for ten seconds, so it must ask again well before that.
func (s *Store) LeaseNotices(ctx context.Context, by Courier) ([]notice.Notice, error) {
	type row struct{ Body notice.Notice }
	rows, err := query[row](ctx, s, `
		UPDATE fleet_notices SET server = $1, leased_until = now() + interval '10 seconds' WHERE id IN (
			SELECT id FROM fleet_notices WHERE id IN (
					SELECT DISTINCT ON (thread, state = 'set_aside') id FROM fleet_notices WHERE `+isDue+` ORDER BY thread, state = 'set_aside', place)
				AND `+isDue+` AND (server = $1 OR leased_until < now())
			FOR UPDATE SKIP LOCKED)
		RETURNING body`, by.ID, s.retryBefore(by))
	notices := make([]notice.Notice, len(rows))
	for i := range rows {
		notices[i] = rows[i].Body
	}
	return notices, err
}

// Owes reports whether a notice is still to be delivered, and by this server.
func (s *Store) Owes(ctx context.Context, by Courier, id string) (owes bool, err error) {
	err = s.pool.QueryRow(ctx, `SELECT EXISTS (SELECT FROM fleet_notices WHERE server = $1 AND `+isDue+` AND id = $3)`,
		by.ID, s.retryBefore(by), id).Scan(&owes)
	return owes, err
}

// NoteOutcome records how an attempt ended. A notice that is set aside stays so until it is delivered.
func (s *Store) NoteOutcome(ctx context.Context, id string, outcome notice.Outcome) error {
	_, err := s.pool.Exec(ctx, `
		UPDATE fleet_notices SET state = $2, since = CASE WHEN state = $2 THEN since ELSE $3 END, refused_at = CASE WHEN NOT $4 THEN $3 END
		WHERE id = $1 AND state <> 'delivered' AND (state <> 'set_aside' OR $2 <> 'failing')`, id, string(outcome.State), s.now(), outcome.Final)
	return err
}

// Deliveries reports whether any notice fails, is set aside, or has waited over a minute, and how many are set aside.
func (s *Store) Deliveries(ctx context.Context) (failing bool, setAside int, err error) {
	err = s.pool.QueryRow(ctx, `
		SELECT coalesce(bool_or(state <> 'waiting' OR since < $1), false), count(*) FILTER (WHERE state = 'set_aside')
		FROM fleet_notices WHERE state <> 'delivered'`, s.now().Add(-time.Minute)).Scan(&failing, &setAside)
	return failing, setAside, err
}

// PruneNotices gives up those that have been set aside for long enough, and forgets those that no sidecar will report again.
func (s *Store) PruneNotices(ctx context.Context) error {
	_, err := s.pool.Exec(ctx, `DELETE FROM fleet_notices WHERE state = 'set_aside' AND since < $1 OR state = 'delivered' AND since < $2`,
		s.now().Add(-notice.KeepAside), s.now().Add(-2*wire.NoticeLife))
	return err
}
