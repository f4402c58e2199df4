package store

import (
	"bytes"
	"context"
	"time"

	"github.com/teachclaw/substrate/api/fleet/wire"
	"github.com/teachclaw/substrate/ledger/audit"
)

// A Holder is whom a sidecar's token was made for. It is the same when the token is renewed.
type Holder []byte

// HolderOf returns a token's agent if it is bound to one, and else its name.
func HolderOf(agent, name string) Holder {
	if agent != "" {
		return hash("agent " + agent)
	}
	return hash("name " + name)
}

func (h Holder) check(l *logRow) error {
	if !bytes.Equal(h, l.Holder) {
		return refuse(Forbidden, "this log ships with another token; make its token with the same --agent or --name as the first")
	}
	return nil
}

// enrol gives a log that the fleet has not met to its first holder.
func (c *change) enrol(origin, key string, by Holder) {
	c.exec(`INSERT INTO fleet_logs (origin, verifier_key, holder, witnessed_at, seen_at) VALUES ($1, $2, $3, $4, $4) ON CONFLICT DO NOTHING`,
		origin, key, []byte(by), c.now)
}

// admit refuses a sender that does not have the log's token and key.
func (l *logRow) admit(by Holder, key string) error {
	if l.Key != key {
		return refuse(Forbidden, "this origin is known under another key")
	}
	return by.check(l)
}

// Receive weighs a shipment, whose checkpoint is head, and stores it if it is in order.
func (s *Store) Receive(ctx context.Context, by Holder, shipment *wire.Shipment, head audit.Checkpoint) (wire.Receipt, error) {
	r := &reception{Shipment: shipment, head: head}
	err := s.change(ctx, func(c *change) error {
		r.change = c
		return r.receive(by)
	})
	return r.receipt, err
}

type reception struct {
	*change
	*wire.Shipment
	head    audit.Checkpoint
	log     *logRow
	receipt wire.Receipt
	// claiming says that the log may have claims on other logs' agents.
	claiming bool
}

func (r *reception) receive(by Holder) (err error) {
	origin := r.head.Origin
	if r.From.Revision == 0 {
		r.enrol(origin, r.Key, by)
	}
	if r.log, err = r.lockLog(origin); err != nil || r.log == nil {
		r.receipt.Outcome = wire.Stale // The database has lost it, so it starts from nothing.
		return err
	}
	if err := r.log.admit(by, r.Key); err != nil {
		return err
	}
	at := r.log.position()
	if at.Revision != r.From.Revision || at.Size != r.From.Size || at.Cursor != r.From.Cursor {
		r.receipt = wire.Receipt{Outcome: wire.Stale, Position: at}
		return nil
	}

	if at.Revision == 0 {
		if err := r.noteRestore(origin, r.Restores); err != nil {
			return err
		}
	}
	alerts, err := r.openAlerts(origin)
	if err != nil {
		return err
	}
	if findAlert(alerts, wire.Silent) != nil {
		r.clear(origin, wire.Silent)
	}
	if diverged := r.log.divergence(r.head, r.Shipment); diverged != nil {
		r.raise(origin, *diverged)
		r.exec(`UPDATE fleet_logs SET seen_at = $2 WHERE origin = $1`, origin, r.now)
		return r.hold(diverged.message)
	}
	r.log.Size, r.log.Root, r.log.Checkpoint = r.head.Size, r.head.Root[:], r.Checkpoint
	r.log.Revision++
	if restore := findAlert(alerts, wire.Restore); restore != nil {
		r.saveLog()
		return r.hold(restore.Message)
	}
	r.claiming = findAlert(alerts, wire.Move) != nil
	return r.take()
}

// hold stores nothing of the agents. An old copy of a ledger is just where an
// erased child comes back, so erasures are ordered all the same.
func (r *reception) hold(reason string) error {
	r.receipt = wire.Receipt{Outcome: wire.Held, Position: r.log.position(), Reason: reason}
	_, err := r.screen()
	return err
}

func (r *reception) take() error {
	l := r.log
	r.receipt.Outcome = wire.Taken
	l.Cursor, l.Through = min(r.Cursor, l.Size), orNull(r.Through.Truncate(time.Microsecond))
	if err := r.followErasures(l, r.Erased); err != nil {
		return err
	}
	r.followText()
	standings, err := r.screen()
	if err != nil {
		return err
	}
	for i := range r.Updates {
		r.place(&r.Updates[i], standings[i])
	}
	if r.claiming {
		if err := r.reviewClaims(); err != nil {
			return err
		}
	}
	r.saveLog()
	r.receipt.Position = l.position()
	return nil
}

// rewind has the sidecar ship everything again.
func (r *reception) rewind() { r.log.Cursor, r.log.Through, r.receipt.Outcome = 0, nil, wire.Stale }

// followText applies the sidecar's expiry, and a change of its setting for quotes.
func (r *reception) followText() {
	l := r.log
	if before := r.Sidecar.ExpiredBefore; before.After(orZero(l.ExpiredBefore)) {
		l.ExpiredBefore = &before
		r.expireText(l.Origin, before)
	}
	switch {
	case l.Quotes && !r.Sidecar.Quotes:
		r.expireText(l.Origin, endOfTime)
	case !l.Quotes && r.Sidecar.Quotes && r.From.Cursor > 0:
		r.rewind()
	}
	l.Quotes = r.Sidecar.Quotes
}

func (r *reception) saveLog() {
	l, version := r.log, 0
	for _, edition := range r.Sidecar.Constitutions {
		version = max(version, edition.Version)
	}
	if version != l.ConstitutionVersion {
		r.learnEditions(r.Sidecar.Constitutions)
	}
	rulebook := r.learnRulebooks(r.Rulebooks)
	r.exec(`
		UPDATE fleet_logs SET
			witnessed_at = CASE WHEN size = $2 THEN witnessed_at ELSE $5 END,
			size = $2, root = $3, checkpoint = $4, seen_at = $5, retired_at = NULL,
			revision = $6, next_seq = $7, through = $8, synced_at = coalesce($9, synced_at), version = $10,
			constitution_version = $11, quotes = $12, text_months = $13, text_expired_before = $14, rulebook = $15
		WHERE origin = $1`,
		l.Origin, l.Size, l.Root, l.Checkpoint, r.now, l.Revision, l.Cursor, l.Through, orNull(r.Sidecar.SyncedAt),
		clean(r.Sidecar.Version), version, l.Quotes, r.Sidecar.TextMonths, l.ExpiredBefore, rulebook)
}
