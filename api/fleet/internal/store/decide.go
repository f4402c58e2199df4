package store

import (
	"context"

	"github.com/teachclaw/substrate/api/fleet/wire"
	"github.com/teachclaw/substrate/ledger/audit"
	"github.com/teachclaw/substrate/ledger/event"
)

// A decision is an admin's, about a log that is locked.
type decision struct {
	*change
	wire.Decision
	by     event.Writer
	log    *logRow
	open   []openAlert
	closed []wire.Alert
}

func (s *Store) decide(ctx context.Context, action string, about wire.Decision, by event.Writer, do func(*decision) error) ([]wire.Alert, error) {
	d := &decision{Decision: about, by: by}
	err := s.change(ctx, func(c *change) (err error) {
		d.change = c
		if d.log, err = c.lockLog(d.Origin); err != nil {
			return err
		}
		if d.log == nil {
			return refuse(NotFound, "the fleet has no log with this origin; substrate fleet logs lists them")
		}
		if d.open, err = c.openAlerts(d.Origin); err != nil {
			return err
		}
		c.journal(action, by, d.Origin, d.Note)
		return do(d)
	})
	return d.closed, err
}

func (d *decision) close(origin, how string, kinds ...string) error {
	closed, err := read[wire.Alert](d.change, `
		UPDATE fleet_alerts a SET closed_at = $3, closed = $4, closed_by = $5, note = $6
		WHERE origin = $1 AND kind = ANY ($2) AND closed_at IS NULL RETURNING `+alertColumns,
		origin, kinds, d.now, how, actor(d.by), clean(d.Note))
	d.closed = append(d.closed, closed...)
	return err
}

// Accept takes a log as it now is: rolled back, forked, restored, or with
// agents from another. Its sidecar then ships everything again.
// It returns the alerts that this closed.
func (s *Store) Accept(ctx context.Context, about wire.Decision, by event.Writer) ([]wire.Alert, error) {
	return s.decide(ctx, "accept", about, by, func(d *decision) error {
		kinds := []string{wire.Rollback, wire.Fork, wire.Restore, wire.Move}
		if findAlert(d.open, kinds...) == nil {
			return refuse(nothingToAccept, "this log has no open rollback, fork, restore or move to accept")
		}
		if err := d.close(d.Origin, "accepted", kinds...); err != nil {
			return err
		}
		if diverged := findAlert(d.open, wire.Rollback, wire.Fork); diverged != nil {
			head, err := audit.OpenCheckpoint(diverged.Offered, d.log.Key)
			if err != nil {
				return err
			}
			d.exec(`UPDATE fleet_logs SET size = $2, root = $3, checkpoint = $4, witnessed_at = $5 WHERE origin = $1`,
				d.Origin, head.Size, head.Root[:], diverged.Offered, d.now)
			d.exec(`UPDATE fleet_agents SET reship = true WHERE origin = $1`, d.Origin)
		}
		d.exec(`UPDATE fleet_logs SET revision = revision + 1, next_seq = 0, through = NULL WHERE origin = $1`, d.Origin)
		if restore := findAlert(d.open, wire.Restore); restore != nil {
			if err := d.succeed(restore.Predecessor); err != nil {
				return err
			}
		}
		d.grantClaims()
		return nil
	})
}

// succeed gives the log all that the one it was restored from had, and retires that one.
func (d *decision) succeed(old string) error {
	if err := d.retire(old); err != nil {
		return err
	}
	d.exec(`
		INSERT INTO fleet_claims (agent_id, origin, pseudonym, released)
		SELECT agent_id, $1, pseudonym, false FROM fleet_agents WHERE origin = $2
		UNION ALL SELECT agent_id, $1, pseudonym, true FROM fleet_claims WHERE origin = $2 AND released
		ON CONFLICT DO NOTHING`, d.Origin, old)
	// Words that have expired must not come back with the backup.
	d.exec(`
		UPDATE fleet_logs SET text_expired_before = greatest(text_expired_before, (SELECT text_expired_before FROM fleet_logs WHERE origin = $2))
		WHERE origin = $1`, d.Origin, old)
	return nil
}

// grantClaims makes the log the owner of the agents that it claims. It locks their
// present logs, and not their ids, so it can move more than the lock table holds.
func (d *decision) grantClaims() {
	d.exec(`
		SELECT FROM fleet_logs WHERE origin IN (
			SELECT a.origin FROM fleet_claims c JOIN fleet_agents a USING (agent_id) WHERE c.origin = $1 AND NOT c.released)
		ORDER BY origin FOR UPDATE`, d.Origin)
	d.exec(`
		WITH granted AS (DELETE FROM fleet_claims WHERE origin = $1 AND NOT released RETURNING agent_id, pseudonym),
			moved AS (
				UPDATE fleet_agents a SET origin = $1, pseudonym = granted.pseudonym, reship = true
				FROM granted JOIN fleet_agents before USING (agent_id) WHERE a.agent_id = granted.agent_id
				RETURNING a.agent_id, before.origin, before.pseudonym)
		INSERT INTO fleet_claims (agent_id, origin, pseudonym, released) SELECT *, true FROM moved
		ON CONFLICT (agent_id, origin) DO UPDATE SET pseudonym = excluded.pseudonym, released = true`, d.Origin)
}

// Dismiss closes a log's rollback, fork or move, and changes nothing else. The alert returns if its cause does.
func (s *Store) Dismiss(ctx context.Context, about wire.Decision, by event.Writer) ([]wire.Alert, error) {
	return s.decide(ctx, "dismiss", about, by, func(d *decision) error {
		kinds := []string{wire.Rollback, wire.Fork, wire.Move}
		if findAlert(d.open, kinds...) == nil {
			return refuse(nothingToDismiss, "this log has no open rollback, fork or move to dismiss")
		}
		return d.close(d.Origin, "dismissed", kinds...)
	})
}

// Retire says that a log's sidecar is meant to be gone, so that its silence is
// no alert. Its agents and checkpoint stay. Another shipment undoes it.
func (s *Store) Retire(ctx context.Context, about wire.Decision, by event.Writer) ([]wire.Alert, error) {
	return s.decide(ctx, "retire", about, by, func(d *decision) error { return d.retire(d.Origin) })
}

func (d *decision) retire(origin string) error {
	d.exec(`UPDATE fleet_logs SET retired_at = $2 WHERE origin = $1`, origin, d.now)
	return d.close(origin, "retired", wire.Silent)
}
