package store

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/teachclaw/substrate/api/fleet/wire"
	"github.com/teachclaw/substrate/ledger/audit"
)

// A logRow is what a shipment is weighed against.
type logRow struct {
	Origin, Key         string
	Holder              []byte
	Size                uint64
	Root                []byte
	Checkpoint          string
	Revision            int64
	Cursor              uint64
	Through             *time.Time
	ConstitutionVersion int
	Quotes              bool
	ExpiredBefore       *time.Time
}

const selectLog = `
	SELECT origin, verifier_key, holder, size, root, checkpoint, revision, next_seq, through,
		constitution_version, quotes, text_expired_before
	FROM fleet_logs WHERE origin = $1`

func (l *logRow) position() wire.Position {
	return wire.Position{Revision: l.Revision, Size: l.Size, Cursor: l.Cursor, Through: orZero(l.Through).UTC()}
}

// Position returns how far the fleet has got with a log.
func (s *Store) Position(ctx context.Context, by Holder, origin string) (wire.Position, error) {
	logs, err := query[logRow](ctx, s, selectLog, clean(origin))
	if err != nil || len(logs) == 0 {
		return wire.Position{}, err
	}
	return logs[0].position(), by.check(&logs[0])
}

// lockLog returns nil for a log that the fleet has not met.
func (c *change) lockLog(origin string) (*logRow, error) {
	logs, err := read[logRow](c, selectLog+` FOR UPDATE`, clean(origin))
	if err != nil || len(logs) == 0 {
		return nil, err
	}
	return &logs[0], nil
}

// divergence returns an alert unless head provably continues the witnessed checkpoint.
func (l *logRow) divergence(head audit.Checkpoint, s *wire.Shipment) *alert {
	witnessed := audit.Checkpoint{Size: l.Size}
	copy(witnessed.Root[:], l.Root)
	a := &alert{witnessed: l.Checkpoint, offered: s.Checkpoint}
	switch {
	case head.Size < l.Size:
		a.kind, a.message = wire.Rollback, fmt.Sprintf("The log has %d records, and had %d when it was witnessed.", head.Size, l.Size)
	case l.Size > 0 && audit.CheckConsistency(witnessed, head, s.Proof) != nil:
		a.kind, a.message = wire.Fork, fmt.Sprintf("The log has %d records, and does not begin with the %d that were witnessed.", head.Size, l.Size)
	default:
		return nil
	}
	return a
}

// noteRestore raises an alert if a new log cites, under its signature, one that the fleet knows.
func (c *change) noteRestore(origin string, restores []audit.Restore) error {
	for _, restore := range slices.Backward(restores) {
		cited, err := audit.OpenCheckpoint(restore.Checkpoint, restore.Key)
		if err != nil {
			continue
		}
		known, err := read[logRow](c, selectLog+` AND verifier_key = $2`, cited.Origin, restore.Key)
		if err != nil {
			return err
		}
		if len(known) == 0 {
			continue
		}
		old := known[0]
		message := fmt.Sprintf("The log was restored from a backup of %s with %d records.", old.Origin, cited.Size)
		if old.Size > cited.Size {
			message += fmt.Sprintf(" %d were witnessed, so %d are lost.", old.Size, old.Size-cited.Size)
		}
		c.raise(origin, alert{kind: wire.Restore, message: message, witnessed: old.Checkpoint, offered: restore.Checkpoint, predecessor: old.Origin})
		break
	}
	return nil
}

type alert struct{ kind, message, witnessed, offered, predecessor string }

// raise opens an alert, or gives the open one the newest checkpoint offered.
func (c *change) raise(origin string, a alert) {
	c.exec(`
		INSERT INTO fleet_alerts (origin, kind, message, raised_at, witnessed, predecessor)
		VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING`,
		origin, a.kind, a.message, c.now, a.witnessed, a.predecessor).Exec(func(tag pgconn.CommandTag) error {
		if tag.RowsAffected() > 0 {
			c.raised = append(c.raised, raised{origin, a.kind, a.message})
		}
		return nil
	})
	if a.offered != "" {
		c.exec(`UPDATE fleet_alerts SET message = $3, offered = $4, offered_at = $5 WHERE origin = $1 AND kind = $2 AND closed_at IS NULL`,
			origin, a.kind, a.message, a.offered, c.now)
	}
}

// clear closes an alert whose cause has gone.
func (c *change) clear(origin, kind string) {
	c.exec(`UPDATE fleet_alerts SET closed_at = $3, closed = 'cleared' WHERE origin = $1 AND kind = $2 AND closed_at IS NULL`, origin, kind, c.now)
}

type openAlert struct {
	Kind, Message, Offered, Predecessor string
}

// openAlerts returns a log's open alerts, the one with the newest offer first.
func (c *change) openAlerts(origin string) ([]openAlert, error) {
	return read[openAlert](c, `
		SELECT kind, message, offered, predecessor FROM fleet_alerts
		WHERE origin = $1 AND closed_at IS NULL ORDER BY offered_at DESC NULLS LAST`, origin)
}

func findAlert(alerts []openAlert, kinds ...string) *openAlert {
	if i := slices.IndexFunc(alerts, func(a openAlert) bool { return slices.Contains(kinds, a.Kind) }); i >= 0 {
		return &alerts[i]
	}
	return nil
}
