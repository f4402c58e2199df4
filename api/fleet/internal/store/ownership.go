package store

import "github.com/teachclaw/substrate/api/fleet/wire"

// A standing is what the fleet knows of one copy of an agent.
type standing struct {
	// Owner is the log that the id belongs to, under Pseudonym. It is nil for a new id.
	Owner     *string
	Pseudonym *uuid
	Reship    *bool
	Released  *bool // nil if this log has no claim on the id
	Erased    bool  // this very copy was
	Barred    bool  // an admin erased the id
	Revived   bool  // this log has had an earlier copy erased
}

// screen locks the agents that are updated, and returns the standing of each
// copy that the shipment names. It orders the erasure of those that must go.
func (r *reception) screen() ([]standing, error) {
	copies := r.Copies()
	if len(copies) == 0 {
		return nil, nil
	}
	updated := make([]string, len(r.Updates))
	for i := range r.Updates {
		updated[i] = r.Updates[i].AgentID
	}
	if len(updated) > 0 {
		r.lockAgents(updated...)
	}
	standings, err := r.standings(r.log.Origin, copies)
	for i, st := range standings {
		if st.Erased {
			r.receipt.Erase = append(r.receipt.Erase, copies[i])
			r.exec(`
				INSERT INTO fleet_erasures (agent_hash, pseudonym, origin, bars_id, erased_at, erased_by)
				SELECT agent_hash, $2, $3, bars_id, erased_at, erased_by FROM fleet_erasures
				WHERE agent_hash = $1 ORDER BY erased_at DESC LIMIT 1
				ON CONFLICT (agent_hash, pseudonym, origin) DO UPDATE SET applied_at = NULL`, hash(copies[i].AgentID), uuid(copies[i].Pseudonym), r.log.Origin)
		}
	}
	return standings, err
}

// standings returns that of each of a log's copies.
func (c *change) standings(origin string, copies []wire.Copy) ([]standing, error) {
	ids, hashes, pseudonyms := make([]string, len(copies)), make([][]byte, len(copies)), make([]uuid, len(copies))
	for i, held := range copies {
		ids[i], hashes[i], pseudonyms[i] = clean(held.AgentID), hash(held.AgentID), held.Pseudonym
	}
	standings, err := read[standing](c, `
		SELECT a.origin, a.pseudonym, a.reship,
			(SELECT released FROM fleet_claims WHERE agent_id = held.id AND origin = $1),
			coalesce(e.erased, false), coalesce(e.barred, false), coalesce(e.revived, false)
		FROM unnest($2::text[], $3::bytea[], $4::uuid[]) WITH ORDINALITY held (id, hash, pseudonym, place)
		LEFT JOIN LATERAL (SELECT origin, pseudonym, reship FROM fleet_agents WHERE agent_id = held.id LIMIT 1) a ON true,
		LATERAL (
			SELECT bool_or(pseudonym = held.pseudonym) AS erased, bool_or(bars_id) AS barred, bool_or(origin = $1) AS revived
			FROM fleet_erasures WHERE agent_hash = held.hash) e
		ORDER BY place`, origin, ids, hashes, pseudonyms)
	for i := range standings {
		st := &standings[i]
		// A ledger takes an erased id again only once its admin has revived it.
		st.Erased = st.Erased || st.Barred && !st.Revived
	}
	return standings, err
}

// place stores an update if the agent is this log's, and else notes the claim.
func (r *reception) place(u *wire.Update, st standing) {
	origin, pseudonym := r.log.Origin, uuid(u.Pseudonym)
	switch {
	case st.Erased:
		return
	case st.Owner != nil && *st.Owner != origin:
		r.receipt.Foreign++
		r.exec(`
			INSERT INTO fleet_claims (agent_id, origin, pseudonym) VALUES ($1, $2, $3)
			ON CONFLICT (agent_id, origin) DO UPDATE SET pseudonym = $3, released = false WHERE fleet_claims.pseudonym <> $3`,
			u.AgentID, origin, pseudonym)
		if !orZero(st.Released) {
			r.raise(origin, alert{kind: wire.Move, message: "The log ships agents that belong to another, such as " + *st.Owner + ". They are left out."})
		}
		return
	case st.Owner == nil && st.Released != nil:
		r.claiming = true // Its earlier updates were left out, so they must be sent again.
		return
	case st.Owner != nil && *st.Pseudonym != pseudonym:
		// The id was erased and revived, and the record of that is still on its way.
		r.eraseAgent(u.AgentID, bySidecar)
	case orZero(st.Reship):
		r.deleteCopy(u.AgentID, pseudonym)
	}
	if st.Barred {
		r.lift(u.AgentID)
	}
	r.update(origin, u, orZero(r.log.ExpiredBefore), r.log.Quotes)
}

// reviewClaims drops the log's claims on agents that no longer have an owner, so that it becomes theirs.
func (r *reception) reviewClaims() error {
	type claim struct{ Free bool }
	claims, err := read[claim](r.change, `
		WITH freed AS (
			DELETE FROM fleet_claims c WHERE origin = $1 AND NOT released
				AND NOT EXISTS (SELECT FROM fleet_agents WHERE agent_id = c.agent_id)
			RETURNING agent_id)
		SELECT DISTINCT agent_id IN (SELECT agent_id FROM freed) FROM fleet_claims WHERE origin = $1 AND NOT released`, r.log.Origin)
	contested := false
	for _, c := range claims {
		if contested = contested || !c.Free; c.Free {
			r.rewind()
		}
	}
	if !contested {
		r.clear(r.log.Origin, wire.Move)
	}
	return err
}
