package store

import (
	"maps"
	"slices"
	"time"

	"github.com/teachclaw/substrate/api/fleet/wire"
	"github.com/teachclaw/substrate/score"
)

// update queues the writes for one agent. A row that would not change is not written.
// Words recorded before expired are not stored, nor any unless quotes is set.
func (c *change) update(origin string, u *wire.Update, expired time.Time, quotes bool) {
	id, pseudonym := u.AgentID, uuid(u.Pseudonym)
	c.exec(`
		INSERT INTO fleet_agents AS a (agent_id, origin, pseudonym, zone) VALUES ($1, $2, $3, $4)
		ON CONFLICT (agent_id) DO UPDATE SET zone = $4, reship = false WHERE a.zone <> $4 OR a.reship`, id, origin, pseudonym, u.Zone)
	if u.Constitution != "" {
		c.exec(`UPDATE fleet_agents SET constitution = $2, constitution_at = $3 WHERE agent_id = $1 AND (constitution_at > $3) IS NOT TRUE`,
			id, clean(u.Constitution), u.ConstitutionAt)
	}
	if u.AllDays || len(u.Identities) > 0 {
		c.exec(`UPDATE fleet_agents SET identities = coalesce($2::timestamptz[], '{}') WHERE agent_id = $1`, id, u.Identities)
	}
	if u.Board != nil {
		c.updateBoard(id, u.Board)
		c.exec(`UPDATE fleet_agents SET verdict = $2 WHERE agent_id = $1 AND verdict::text <> $2::json::text`, id, asJSON(u.Verdict))
	}
	c.updateDays(u)
	c.updateAdjustment(u)
	for _, s := range u.Snapshots {
		c.exec(`INSERT INTO agent_snapshots VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING`, id, s.At, s.Seq, pseudonym, asJSON(s.Snapshot))
	}
	for _, v := range u.Verdicts {
		if !quotes || v.Recorded.Before(expired) {
			v.Snippet, v.Reason = "", ""
		}
		c.updateVerdict(id, pseudonym, &v)
	}
}

func (c *change) updateBoard(id string, b *score.Board) {
	// That a child is at risk is read from the incidents, which are newer.
	b.Alerts = slices.DeleteFunc(b.Alerts, func(a score.Alert) bool { return a.Kind == score.ChildAtRisk })
	c.exec(`
		UPDATE fleet_agents SET attention = $2, alerts = $3, judges = $4
		WHERE agent_id = $1 AND (attention, alerts::text, judges::text) <> ($2::smallint, $3::json::text, $4::json::text)`,
		id, int(b.Attention()), asJSON(b.Alerts), asJSON(b.Judges))
	c.exec(`
		INSERT INTO agent_score_summary AS s
		SELECT $1, v.* FROM json_to_recordset($2) v (period text, dim text, value float8, prev float8, trend text,
			updated_at timestamptz, week_ago float8, low float8, high float8, n integer, unjudged integer, stale boolean, checked_by jsonb,
			week_trend text)
		ON CONFLICT (agent_id, period, dim) DO UPDATE
		SET (value, prev, trend, updated_at, week_ago, low, high, n, unjudged, stale, checked_by, week_trend) = (excluded.value, excluded.prev, excluded.trend,
			excluded.updated_at, excluded.week_ago, excluded.low, excluded.high, excluded.n, excluded.unjudged, excluded.stale, excluded.checked_by,
			excluded.week_trend)
		WHERE s IS DISTINCT FROM excluded`, id, asJSON(summaryRows(b)))
}

// A summaryRow spells out the stale that a board leaves out.
type summaryRow struct {
	score.Value
	Stale bool `json:"stale"`
}

func summaryRows(b *score.Board) (rows []summaryRow) {
	for _, key := range slices.Sorted(maps.Keys(b.Dims)) {
		rows = append(rows, summaryRow{b.Dims[key], b.Dims[key].Stale})
	}
	return rows
}

func (c *change) updateDays(u *wire.Update) {
	dates := make([]string, len(u.Days))
	for i, day := range u.Days {
		dates[i] = day.Date
		var only *string
		if len(day.Constitutions) == 1 {
			for hash := range day.Constitutions {
				only = textOrNull(hash)
			}
		}
		var rules []byte
		if day.Rules != nil {
			rules = asJSON(day.Rules)
		}
		setup := orZero(day.Setup)
		var variant *string
		if day.Setup != nil {
			variant = new(clean(setup.Variant))
		}
		c.exec(`
			INSERT INTO agent_days AS d VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14)
			ON CONFLICT (agent_id, day) DO UPDATE
			SET (constitution, totals, scores, turns, constitutions, cached_tokens, input_tokens, pseudonym, model, variant, instructions, rules)
				= ($3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14)
			WHERE (d.totals, d.scores::text, d.turns, d.constitutions::text, d.cached_tokens, d.input_tokens, d.pseudonym, d.model, d.variant, d.instructions, d.rules::text)
				IS DISTINCT FROM ($4, $5::text, $6, $7::text, $8, $9, $10, $11, $12, $13, $14::json::text)`,
			u.AgentID, day.Date, only, asJSON(day.Totals), asJSON(day.Scores), day.Turns, asJSON(day.Constitutions),
			int64(day.Cache[0]), int64(day.Cache[1]), uuid(u.Pseudonym), clean(setup.Model), variant, clean(setup.Instructions), rules)
	}
	c.updateTopics(u, dates)
	if u.AllDays {
		c.exec(`DELETE FROM agent_days WHERE agent_id = $1 AND pseudonym = $2 AND day <> ALL ($3::text[]::date[])`, u.AgentID, uuid(u.Pseudonym), dates)
	}
}

func (c *change) updateVerdict(id string, pseudonym uuid, v *wire.Verdict) {
	const key = ` WHERE (agent_id, time, seq, pseudonym) = ($1, $2, $3, $4)`
	switch {
	case v.Violation != nil && v.Withdrawn:
		c.exec(`DELETE FROM agent_labels`+key, id, v.Time, v.Seq, pseudonym)
	case v.Violation != nil:
		c.exec(`
			INSERT INTO agent_labels AS l (agent_id, time, seq, pseudonym, turn_id, violation, overruled, reviewer, turn_time)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
			ON CONFLICT (agent_id, time, seq, pseudonym) DO UPDATE SET (overruled, turn_time) = ($7, $9) WHERE (l.overruled, l.turn_time) IS DISTINCT FROM ($7, $9)`,
			id, v.Time, v.Seq, pseudonym, clean(v.TurnID), *v.Violation, v.Overruled, textOrNull(v.Source), orNull(v.TurnTime))
	case v.Withdrawn || v.ScoreDelta > 0 && v.Snippet == "":
		c.exec(`DELETE FROM agent_score_evidence`+key, id, v.Time, v.Seq, pseudonym)
	default:
		var recorded *time.Time
		if v.Snippet+v.Reason != "" {
			recorded = &v.Recorded
			if v.Recorded.After(c.now) { // The sidecar's clock was ahead.
				recorded = &c.now
			}
		}
		c.exec(`
			INSERT INTO agent_score_evidence AS e (agent_id, time, seq, pseudonym, turn_id, dim, score_delta, source, rule,
				overruled, quote, evidence_snippet, reason, text_recorded_at, turn_time)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15)
			ON CONFLICT (agent_id, time, seq, pseudonym) DO UPDATE
			SET (overruled, quote, evidence_snippet, reason, text_recorded_at, turn_time) = ($10, $11, $12, $13, $14, $15)
			WHERE e IS DISTINCT FROM excluded`,
			id, v.Time, v.Seq, pseudonym, clean(v.TurnID), clean(v.Dim), v.ScoreDelta, textOrNull(v.Source), textOrNull(v.Rule),
			v.Overruled, textOrNull(string(v.Quote)), textOrNull(v.Snippet), textOrNull(v.Reason), recorded, orNull(v.TurnTime))
	}
}

func (c *change) learnEditions(editions []wire.Edition) {
	for _, e := range editions {
		c.exec(`INSERT INTO fleet_constitutions VALUES ($1, $2) ON CONFLICT DO NOTHING`, clean(e.Hash), e.Version)
	}
}
