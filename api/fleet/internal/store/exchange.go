package store

import (
	"context"

	"github.com/teachclaw/substrate/api/fleet/wire"
	"github.com/teachclaw/substrate/ledger/event"
)

// An Exchanged is the reply to a report, and what decides when the next should come.
type Exchanged struct {
	wire.Reply
	// Expectant says that the log has an open incident, so an order may come at any moment.
	Expectant bool
}

// Exchange stores a checked report, whatever alerts its log has, and returns the log's orders.
func (s *Store) Exchange(ctx context.Context, by Holder, origin string, report *wire.Report) (result Exchanged, err error) {
	err = s.change(ctx, func(c *change) error {
		c.enrol(origin, report.Key, by)
		log, err := c.lockLog(origin)
		if err != nil {
			return err
		}
		if err := log.admit(by, report.Key); err != nil {
			return err
		}
		if err := c.followErasures(log, report.Erased); err != nil {
			return err
		}
		c.exec(`DELETE FROM fleet_orders WHERE origin = $1 AND id = ANY ($2)`, origin, report.Done)
		if err := c.takeReported(log, report); err != nil {
			return err
		}
		type standing struct{ Kept, Expectant bool }
		found, err := read[standing](c, `
			SELECT EXISTS (SELECT FROM fleet_agents WHERE agent_id = $2) OR EXISTS (SELECT FROM fleet_incidents WHERE agent_id = $2),
				EXISTS (SELECT FROM fleet_incidents WHERE origin = $1 AND state = 'open')`, origin, clean(report.AskKept))
		if err != nil {
			return err
		}
		result.Kept, result.Expectant = found[0].Kept, found[0].Expectant
		result.Orders, err = c.orders(origin)
		return err
	})
	return result, err
}

// takeReported stores the incidents and notices of the copies that are not erased.
func (c *change) takeReported(log *logRow, report *wire.Report) error {
	var copies []wire.Copy
	var ids []string
	for _, i := range report.Incidents {
		copies, ids = append(copies, wire.Copy{AgentID: i.AgentID, Pseudonym: i.Pseudonym}), append(ids, i.AgentID)
	}
	for _, n := range report.Notices {
		copies, ids = append(copies, wire.Copy{AgentID: n.AgentID, Pseudonym: n.Pseudonym}), append(ids, n.AgentID)
	}
	if len(copies) == 0 {
		return nil
	}
	c.lockAgents(ids...)
	standings, err := c.standings(log.Origin, copies)
	if err != nil {
		return err
	}
	for i := range report.Incidents {
		if standings[i].Erased {
			continue
		}
		if err := c.takeIncident(log, &report.Incidents[i]); err != nil {
			return err
		}
	}
	for i, n := range report.Notices {
		if !standings[len(report.Incidents)+i].Erased {
			c.queueNotice(log.Origin, n.Pseudonym, n.Notice)
		}
	}
	return nil
}

// order has a log's sidecar carry something out at its next report. The order's ID is ignored.
func (c *change) order(origin string, o wire.Order) {
	c.exec(`DELETE FROM fleet_orders WHERE origin = $1 AND agent_id = $2 AND kind = $3 AND subject = $4`, origin, o.AgentID, o.Kind, o.Subject)
	c.exec(`INSERT INTO fleet_orders (origin, agent_id, pseudonym, kind, subject, body, writer) VALUES ($1, $2, $3, $4, $5, $6, $7)`,
		origin, o.AgentID, uuid(o.Pseudonym), o.Kind, o.Subject, []byte(o.Body), asJSON(o.By))
}

func (c *change) orders(origin string) ([]wire.Order, error) {
	type row struct {
		ID                   int64
		Agent, Kind, Subject string
		Pseudonym            uuid
		Body                 []byte
		By                   event.Writer
	}
	rows, err := read[row](c, `
		SELECT id, agent_id, kind, subject, pseudonym, body, writer FROM fleet_orders WHERE origin = $1 ORDER BY id LIMIT $2`, origin, wire.MaxItems)
	orders := make([]wire.Order, len(rows))
	for i, r := range rows {
		who := wire.Copy{AgentID: r.Agent, Pseudonym: r.Pseudonym}
		orders[i] = wire.Order{ID: r.ID, Copy: who, Kind: r.Kind, Subject: r.Subject, Body: r.Body, By: r.By}
	}
	return orders, err
}
