package store

import (
	"bytes"
	"context"
	"slices"
	"time"

	"github.com/teachclaw/substrate/api/fleet/wire"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
)

// historyTables have a row's pseudonym, because an agent that moved has rows from several ledgers.
var historyTables = []string{"agent_score_evidence", "agent_labels", "agent_days", "agent_snapshots", "agent_topics", "agent_adjustments"}

// exchangeTables have a row's origin too, and may have rows of an agent that has never been shipped.
var exchangeTables = []string{"fleet_incidents", "fleet_orders", "fleet_notices"}

// bySidecar is the author of the erasures that arrive in shipments.
var bySidecar = event.Writer{Role: "sidecar"}

// Erase deletes an agent's rows, and orders every ledger that has or later
// shows the id to erase it. It returns where each copy stands, also when repeated.
func (s *Store) Erase(ctx context.Context, agent string, by event.Writer) (copies []wire.Erasure, err error) {
	if !event.ValidAgentID(agent) {
		return nil, ledger.ErrNotFound
	}
	err = s.change(ctx, func(c *change) error {
		c.lockAgents(agent)
		c.eraseAgent(agent, by)
		c.exec(`UPDATE fleet_erasures SET bars_id = true WHERE agent_hash = $1`, hash(agent))
		copies, err = read[wire.Erasure](c, selectErasures+` WHERE agent_hash = $1 ORDER BY erased_at, origin`, hash(agent))
		if err != nil {
			return err
		}
		if len(copies) == 0 {
			return ledger.ErrNotFound
		}
		c.journal("erase", by, copies[len(copies)-1].Pseudonym, "")
		return nil
	})
	return copies, err
}

const selectErasures = `SELECT replace(pseudonym::text, '-', ''), origin, erased_at, erased_by, applied_at FROM fleet_erasures`

// PendingErasures returns the copies that a ledger still has to erase, oldest first.
func (s *Store) PendingErasures(ctx context.Context) ([]wire.Erasure, error) {
	return query[wire.Erasure](ctx, s, selectErasures+` WHERE applied_at IS NULL ORDER BY erased_at, origin`)
}

// eraseAgent needs the agent's lock. A sidecar's erasure reaches the ledgers
// that the child moved from, but not one whose claim no admin has accepted.
func (c *change) eraseAgent(agent string, by event.Writer) {
	byAdmin, name := by != bySidecar, bySidecar.Role
	if byAdmin {
		name = actor(by)
	}
	c.exec(`
		WITH owner AS (DELETE FROM fleet_agents WHERE agent_id = $1 RETURNING pseudonym, origin),
			others AS (DELETE FROM fleet_claims WHERE agent_id = $1 AND (released OR $3) RETURNING pseudonym, origin),
			reporters AS (SELECT pseudonym, origin FROM fleet_incidents WHERE agent_id = $1 AND $3)
		INSERT INTO fleet_erasures (agent_hash, pseudonym, origin, bars_id, erased_at, erased_by)
		SELECT $2, pseudonym, origin, $3, $4, $5 FROM (TABLE owner UNION TABLE others UNION TABLE reporters) copies
		ON CONFLICT DO NOTHING`, agent, hash(agent), byAdmin, c.now, name)
	for _, table := range append(slices.Clip(historyTables), "agent_score_summary") {
		c.exec(`DELETE FROM `+table+` WHERE agent_id = $1`, agent)
	}
	for _, table := range exchangeTables {
		c.exec(`DELETE FROM `+table+` WHERE agent_id = $1 AND ($3 OR pseudonym IN (SELECT pseudonym FROM fleet_erasures WHERE agent_hash = $2))`,
			agent, hash(agent), byAdmin)
	}
}

func (c *change) deleteCopy(agent string, pseudonym uuid) {
	for _, table := range historyTables {
		c.exec(`DELETE FROM `+table+` WHERE agent_id = $1 AND pseudonym = $2`, agent, pseudonym)
	}
	c.exec(`UPDATE fleet_agents SET constitution = NULL, constitution_at = NULL, identities = '{}' WHERE agent_id = $1 AND pseudonym = $2`, agent, pseudonym)
}

// followErasures applies a log's own erasures. Pseudonyms are public, so only those that the fleet has from this
// very log mean anything, or from the one that it was restored from under the same token while that awaits an admin.
func (c *change) followErasures(log *logRow, erased []event.Pseudonym) error {
	origin := log.Origin
	if len(erased) == 0 {
		return nil
	}
	pseudonyms := make([]uuid, len(erased))
	for i, p := range erased {
		pseudonyms[i] = p
	}
	type erasedCopy struct {
		Agent     string
		Pseudonym uuid
		Owned     bool
		Claimed   bool // and no admin has accepted that
		// Former says that the agent moved from here to another ledger, not to a restored copy of this one.
		Former bool
	}
	const selectCopies = `
		SELECT agent_id, pseudonym, true, false, false FROM fleet_agents WHERE pseudonym = ANY ($2) AND origin = ANY (ARRAY(
			SELECT predecessor FROM fleet_alerts a JOIN fleet_logs old ON old.origin = a.predecessor
			WHERE a.origin = $1 AND kind = 'restore' AND closed_at IS NULL AND old.holder = $3) || $1::text)
		UNION ALL
		SELECT agent_id, pseudonym, false, NOT released, released AND NOT EXISTS (SELECT FROM fleet_agents WHERE agent_id = c.agent_id AND pseudonym = c.pseudonym)
		FROM fleet_claims c WHERE origin = $1 AND pseudonym = ANY ($2)`
	c.exec(`SELECT pg_advisory_xact_lock(key) FROM (
		SELECT DISTINCT hashtextextended(agent_id, 0) AS key FROM (`+selectCopies+`) copies ORDER BY 1) keys`, origin, pseudonyms, log.Holder)
	copies, err := read[erasedCopy](c, selectCopies, origin, pseudonyms, log.Holder)
	if err != nil {
		return err
	}
	for _, gone := range copies {
		// A token that is bound to an agent speaks for that child, whichever log has it.
		if gone.Owned || gone.Claimed && bytes.Equal(log.Holder, HolderOf(gone.Agent, "")) {
			c.eraseAgent(gone.Agent, bySidecar)
		}
		c.exec(`DELETE FROM fleet_claims WHERE agent_id = $1 AND origin = $2`, gone.Agent, origin)
		if gone.Former {
			c.deleteCopy(gone.Agent, gone.Pseudonym)
			c.exec(`INSERT INTO fleet_erasures VALUES ($1, $2, $3, false, $4, $5) ON CONFLICT DO NOTHING`,
				hash(gone.Agent), gone.Pseudonym, origin, c.now, bySidecar.Role)
		}
	}
	for _, table := range exchangeTables {
		c.exec(`DELETE FROM `+table+` WHERE origin = $1 AND pseudonym = ANY ($2)`, origin, pseudonyms)
	}
	c.exec(`UPDATE fleet_erasures SET applied_at = $3 WHERE origin = $1 AND pseudonym = ANY ($2) AND applied_at IS NULL`, origin, pseudonyms, c.now)
	return nil
}

// Revive lets an erased id be shipped again as a new agent. The erased copies stay erased.
func (s *Store) Revive(ctx context.Context, agent string, by event.Writer) error {
	return s.change(ctx, func(c *change) error {
		c.lockAgents(clean(agent))
		copies, err := read[wire.Erasure](c, selectErasures+` WHERE agent_hash = $1 AND bars_id`, hash(agent))
		if err != nil {
			return err
		}
		if len(copies) == 0 {
			return refuse(NotFound, "this id was not erased at the fleet, so there is nothing to revive here")
		}
		c.lift(agent)
		c.journal("revive", by, copies[0].Pseudonym, "")
		return nil
	})
}

func (c *change) lift(agent string) {
	c.exec(`UPDATE fleet_erasures SET bars_id = false WHERE agent_hash = $1`, hash(agent))
}

var endOfTime = time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)

// expireText destroys the words that a log's agents had recorded before a moment.
// Credit cannot stand without its quote, so its row goes whole.
func (c *change) expireText(origin string, before time.Time) {
	const old = `agent_id = ANY (ARRAY(SELECT agent_id FROM fleet_agents WHERE origin = $1)) AND text_recorded_at < $2`
	c.exec(`DELETE FROM agent_score_evidence WHERE score_delta > 0 AND `+old, origin, before)
	c.exec(`UPDATE agent_score_evidence SET evidence_snippet = NULL, reason = NULL, text_recorded_at = NULL WHERE `+old, origin, before)
	// told_at is by the fleet's clock, and is the earlier if the sidecar's was ahead.
	c.exec(`UPDATE fleet_incidents SET quotes = NULL, note = NULL
		WHERE origin = $1 AND least(opened_at, told_at) < $2 AND (quotes IS NOT NULL OR note IS NOT NULL)`, origin, before)
}

// missing says why an agent has no row.
func (s *Store) missing(ctx context.Context, agent string) error {
	var erased bool
	if err := s.pool.QueryRow(ctx, `SELECT EXISTS (SELECT FROM fleet_erasures WHERE agent_hash = $1)`, hash(agent)).Scan(&erased); err != nil {
		return err
	}
	if erased {
		return ledger.ErrErased
	}
	return ledger.ErrNotFound
}
