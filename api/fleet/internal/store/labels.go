package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"

	"github.com/teachclaw/substrate/api/fleet/wire"
	"github.com/teachclaw/substrate/ledger/event"
)

// ErrUnknownTurn means that the fleet has no verdict on a turn, and so does not know that it exists.
var ErrUnknownTurn = errors.New("the fleet has no verdict on this turn")

// Label orders an agent's sidecar to record a label. It replaces one on the same turn that still waits.
func (s *Store) Label(ctx context.Context, label event.Event, by event.Writer) error {
	if _, err := s.agentRow(ctx, label.AgentID); err != nil {
		return err
	}
	label.Type, label.ID, label.By = event.Label, "fleet-"+rand.Text(), cmp.Or(by.Name, by.Role)
	if err := label.Validate(s.now()); err != nil {
		return err
	}
	return s.change(ctx, func(c *change) error {
		c.lockAgents(label.AgentID)
		type owner struct {
			Origin    string
			Pseudonym uuid
		}
		owners, err := read[owner](c, `
			SELECT origin, pseudonym FROM fleet_agents WHERE agent_id = $1 AND (
				EXISTS (SELECT FROM agent_score_evidence WHERE agent_id = $1 AND turn_id = $2) OR
				EXISTS (SELECT FROM agent_labels WHERE agent_id = $1 AND turn_id = $2))`, label.AgentID, clean(label.TurnID))
		if len(owners) == 0 {
			return cmp.Or(err, ErrUnknownTurn)
		}
		who := wire.Copy{AgentID: label.AgentID, Pseudonym: owners[0].Pseudonym}
		c.order(owners[0].Origin, wire.Order{Copy: who, Kind: wire.OrderLabel, Subject: clean(label.TurnID), Body: asJSON(label), By: by})
		c.journal("label", by, who.Pseudonym.String(), label.ID)
		return nil
	})
}

// A Sidecar is the one that ships an agent.
type Sidecar struct {
	Origin  string
	Quotes  bool
	Waiting map[string]event.Event // by turn: the labels that it has yet to take up
}

// SidecarOf returns an agent's sidecar.
func (s *Store) SidecarOf(ctx context.Context, agent string) (Sidecar, error) {
	rows, err := query[Sidecar](ctx, s, `
		SELECT origin, quotes, (
			SELECT coalesce(json_object_agg(subject, body), '{}') FROM fleet_orders o WHERE (o.agent_id, o.origin, o.kind) = (a.agent_id, a.origin, $2))
		FROM fleet_agents a JOIN fleet_logs USING (origin) WHERE agent_id = $1`, clean(agent), wire.OrderLabel)
	if err != nil {
		return Sidecar{}, err
	}
	if len(rows) == 0 {
		return Sidecar{}, s.missing(ctx, agent)
	}
	return rows[0], nil
}
