package store

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/teachclaw/substrate/api/fleet/wire"
	"github.com/teachclaw/substrate/api/notify/notice"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/incident"
)

type incidentRow struct {
	Origin    string
	Pseudonym uuid
	Facts     incident.Incident
	Quotes    []incident.Hit
	Note      string
}

const incidentColumns = `origin, pseudonym, facts, coalesce(quotes, '[]'), coalesce(note, '')`

// lockIncident returns nil for one that the fleet does not have.
func (c *change) lockIncident(id string) (*incidentRow, error) {
	rows, err := read[incidentRow](c, `SELECT `+incidentColumns+` FROM fleet_incidents WHERE id = $1 FOR UPDATE`, clean(id))
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	return &rows[0], nil
}

func (c *change) saveIncident(r *incidentRow) {
	i := &r.Facts
	var quotes []byte
	if len(r.Quotes) > 0 {
		quotes = asJSON(r.Quotes)
	}
	c.exec(`
		INSERT INTO fleet_incidents (id, origin, agent_id, pseudonym, kind, state, opened_at, rank, facts, quotes, note, told_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, CASE WHEN NOT $12 THEN $13::timestamptz END)
		ON CONFLICT (id) DO UPDATE SET (origin, pseudonym, state, facts, quotes, note) = ($2, $4, $6, $9, $10, $11)`,
		i.ID, r.Origin, i.AgentID, r.Pseudonym, clean(i.Kind), i.State, i.OpenedAt, i.Rank(), asJSON(i), quotes, textOrNull(r.Note), i.Historic, c.now)
}

// takeIncident merges a sidecar's state of an incident with the fleet's. Whichever is further on wins.
func (c *change) takeIncident(log *logRow, reported *wire.Incident) error {
	known, err := c.lockIncident(reported.ID)
	if err != nil || known != nil && !known.isAbout(reported) {
		return err
	}
	row := &incidentRow{Origin: log.Origin, Pseudonym: reported.Pseudonym, Facts: reported.Incident}
	if !reported.OpenedAt.Before(orZero(log.ExpiredBefore)) {
		row.Quotes, row.Note = reported.Quotes, reported.Note
	}
	i, ahead := &row.Facts, 1
	if known != nil {
		ahead = wire.Progress(i.State) - wire.Progress(known.Facts.State)
		row.Note = cmp.Or(row.Note, known.Note)
	}
	if ahead <= 0 {
		i.State, i.AcknowledgedAt, i.AcknowledgedBy = known.Facts.State, known.Facts.AcknowledgedAt, known.Facts.AcknowledgedBy
	}
	c.saveIncident(row)
	if ahead > 0 {
		c.tellOfState(row)
	}
	if ahead >= 0 {
		return nil
	}
	// Unless its order is on the way, an old copy of the ledger has brought it back open.
	ordered, err := read[struct{ ID int64 }](c, `SELECT id FROM fleet_orders WHERE origin = $1 AND subject = $2 AND pseudonym = $3`, log.Origin, i.ID, row.Pseudonym)
	if len(ordered) == 0 {
		c.orderAcknowledgement(row, event.Writer{Role: "admin", Name: i.AcknowledgedBy, Route: "fleet"})
	}
	return err
}

// isAbout reports whether both are about one copy of an agent. One that its ledger could not store may lack the pseudonym.
func (r *incidentRow) isAbout(reported *wire.Incident) bool {
	return r.Facts.AgentID == reported.AgentID && (r.Pseudonym == reported.Pseudonym || r.Facts.Unstored)
}

// tellOfState queues the notice that an incident has come to its state.
func (c *change) tellOfState(r *incidentRow) {
	change := incident.Change{Type: incident.Opened, At: r.Facts.OpenedAt, Incident: r.Facts}
	if !r.Facts.IsOpen() {
		change.Type, change.At = incident.Acknowledged, r.Facts.AcknowledgedAt
		c.exec(`DELETE FROM fleet_notices WHERE thread = $1 AND state <> 'delivered' AND id LIKE '%-reminder-%'`, r.Facts.ID)
	}
	c.tell(r, change)
}

func (c *change) tell(r *incidentRow, change incident.Change) {
	if n, due := notice.OfIncident(change); due {
		c.queueNotice(r.Origin, r.Pseudonym, n)
	}
}

func (c *change) orderAcknowledgement(r *incidentRow, by event.Writer) {
	a := incident.Acknowledgement{Note: r.Note, FalseAlarm: r.Facts.State == incident.StateFalseAlarm}
	who := wire.Copy{AgentID: r.Facts.AgentID, Pseudonym: r.Pseudonym}
	c.order(r.Origin, wire.Order{Copy: who, Kind: wire.OrderAcknowledge, Subject: r.Facts.ID, Body: asJSON(a), By: by})
}

// Acknowledge closes an incident, and orders its sidecar to. An acknowledged one
// may still be called a false alarm. Any other repeat changes nothing.
func (s *Store) Acknowledge(ctx context.Context, id string, a incident.Acknowledgement, by event.Writer) (closed incident.Incident, err error) {
	state := incident.StateAcknowledged
	if a.FalseAlarm {
		state = incident.StateFalseAlarm
	}
	err = s.change(ctx, func(c *change) error {
		row, err := c.lockIncident(id)
		if row == nil {
			return cmp.Or(err, incident.ErrUnknown)
		}
		if i := &row.Facts; wire.Progress(state) > wire.Progress(i.State) {
			i.State, i.AcknowledgedAt, i.AcknowledgedBy = state, cmp.Or(i.AcknowledgedAt, c.now), cmp.Or(by.Name, by.Role)
			row.Note = cmp.Or(a.Note, row.Note)
			c.saveIncident(row)
			c.tellOfState(row)
			c.orderAcknowledgement(row, by)
			c.journal(state, by, event.Pseudonym(row.Pseudonym).String(), i.ID)
		}
		closed = row.Facts
		return nil
	})
	return closed, err
}

// Remind queues the reminders that are due. They go on while a sidecar is down, at the waits that it would keep.
func (s *Store) Remind(ctx context.Context, first time.Duration) error {
	type due struct {
		incidentRow
		Reminders int
	}
	return s.change(ctx, func(c *change) error {
		rows, err := read[due](c, `
			UPDATE fleet_incidents SET reminders = reminders + 1, told_at = $1 WHERE id IN (
				SELECT id FROM fleet_incidents WHERE state = 'open' AND told_at + $2::interval * (1 << least(reminders, 4)) <= $1
				FOR UPDATE SKIP LOCKED)
			RETURNING `+incidentColumns+`, reminders`, c.now, first)
		for _, r := range rows {
			r.Facts.Reminders = r.Reminders
			c.tell(&r.incidentRow, incident.Change{Type: incident.Reminder, At: c.now, Incident: r.Facts})
		}
		return err
	})
}

func (s *Store) incidents(ctx context.Context, choice string, args ...any) ([]incident.Incident, error) {
	type row struct{ Facts incident.Incident }
	rows, err := query[row](ctx, s, `SELECT facts FROM fleet_incidents WHERE `+choice, args...)
	list := make([]incident.Incident, len(rows))
	for i := range rows {
		list[i] = rows[i].Facts
	}
	return list, err
}

// OpenIncidents returns all that wait for a person, newest first.
func (s *Store) OpenIncidents(ctx context.Context) ([]incident.Incident, error) {
	return s.incidents(ctx, `state = 'open' ORDER BY opened_at DESC, rank DESC`)
}

// Incidents lists incidents, newest first. It honours q's Limit and Cursor.
func (s *Store) Incidents(ctx context.Context, filter incident.Filter, q score.Query) (page score.Page[incident.Incident], err error) {
	before, err := score.ParseCursor(q.Cursor, score.Cursor{Time: endOfTime})
	if err != nil {
		return page, err
	}
	page.Items, err = s.incidents(ctx, `(opened_at, rank) < ($1, $2) AND ($3 = '' OR state = $3) AND ($4 = '' OR agent_id = $4)
		ORDER BY opened_at DESC, rank DESC LIMIT $5`, before.Time, before.Seq, filter.State, clean(filter.AgentID), q.Size()+1)
	if len(page.Items) > q.Size() {
		page.Items = slices.Clip(page.Items[:q.Size()])
		last := page.Items[q.Size()-1]
		page.Next = score.Cursor{Time: last.OpenedAt, Seq: last.Rank()}.Next()
	}
	return page, err
}

// Incident returns one with the words that the fleet has. If there are any, it first records who is shown them.
func (s *Store) Incident(ctx context.Context, id string, reader event.Writer) (found incident.Detail, err error) {
	err = s.change(ctx, func(c *change) error {
		row, err := c.lockIncident(id)
		if row == nil {
			return cmp.Or(err, incident.ErrUnknown)
		}
		if len(row.Quotes) > 0 || row.Note != "" {
			c.journal("read", reader, event.Pseudonym(row.Pseudonym).String(), id)
		}
		found = incident.Detail{Incident: row.Facts, Quotes: row.Quotes, Note: row.Note}
		return nil
	})
	if err != nil {
		return incident.Detail{}, err
	}
	return found, nil
}
