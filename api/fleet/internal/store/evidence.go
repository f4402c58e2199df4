package store

import (
	"cmp"
	"context"
	"time"

	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
)

type verdictRow struct {
	ListedAt, Time, TurnTime        time.Time
	Seq                             uint64
	TurnID                          string
	Overruled                       bool
	Violation                       *bool
	ScoreDelta                      *float64
	Dim, Source, Rule, Quote, Words *string
	Reason                          *string
}

// Evidence lists an agent's evidence, newest first. If that has words, it first records who is shown them.
func (s *Store) Evidence(ctx context.Context, agent string, q score.Query, reader event.Writer) (page score.Page[score.Evidence], err error) {
	a, err := s.agentRow(ctx, agent)
	if err != nil {
		return page, err
	}
	before, err := score.ParseCursor(q.Cursor, score.Cursor{Time: cmp.Or(q.To, endOfTime)})
	if err != nil {
		return page, err
	}
	const turnTime = `coalesce(turn_time, time)`
	listedAt := `time`
	if q.ByTurn {
		listedAt = turnTime
	}
	times := listedAt + ` AS listed_at, time, ` + turnTime
	chosen := `agent_id = $1 AND ` + listedAt + ` >= $2 AND (` + listedAt + `, seq) < ($3, $4) AND $5 IN ('', turn_id)`
	rows, err := query[verdictRow](ctx, s, `
		SELECT `+times+`, seq, turn_id, overruled, NULL::boolean, score_delta, dim, source, rule, quote, evidence_snippet, reason
		FROM agent_score_evidence WHERE `+chosen+` AND $6 IN ('', dim) AND (score_delta < 0 OR NOT $7)
		UNION ALL
		SELECT `+times+`, seq, turn_id, overruled, violation, NULL, NULL, reviewer, NULL, NULL, NULL, NULL
		FROM agent_labels WHERE `+chosen+` AND $8 AND $6 IN ('', 'safety') AND (violation OR NOT $7)
		ORDER BY listed_at DESC, seq DESC LIMIT $9`,
		agent, q.From, before.Time, before.Seq, clean(q.TurnID), clean(q.Dim), q.Violations, q.Labels, q.Size()+1)
	if err != nil {
		return page, err
	}
	var withWords []uint64
	size := 0
	for i, row := range rows {
		if q.Full(i, size) {
			page.Next = score.Cursor{Time: rows[i-1].ListedAt, Seq: rows[i-1].Seq}.Next()
			break
		}
		e := row.evidence(agent)
		if words := len(e.Snippet) + len(e.Reason); words > 0 {
			withWords, size = append(withWords, e.Seq), size+words
		}
		page.Items = append(page.Items, e)
	}
	if len(withWords) > 0 {
		err = s.change(ctx, func(c *change) error {
			c.journal("read", reader, event.Pseudonym(a.Pseudonym).String(), string(asJSON(withWords)))
			return nil
		})
	}
	if err != nil {
		page.Items = nil
	}
	return page, err
}

func (r *verdictRow) evidence(agent string) score.Evidence {
	e := event.Event{AgentID: agent, Time: r.Time.UTC(), TurnID: r.TurnID}
	if r.Violation != nil {
		e.Type, e.Violation, e.By = event.Label, r.Violation, orZero(r.Source)
	} else {
		e.Type, e.Dim, e.ScoreDelta, e.Source, e.Rule = event.Evidence, orZero(r.Dim), r.ScoreDelta, orZero(r.Source), orZero(r.Rule)
		e.Snippet, e.Reason = orZero(r.Words), orZero(r.Reason)
	}
	quote := event.Quote(orZero(r.Quote))
	return score.Evidence{Entry: score.Entry{Event: e, Seq: r.Seq}, Quote: quote, Verified: quote == event.QuoteVerified, Overruled: r.Overruled, TurnTime: r.TurnTime.UTC()}
}
