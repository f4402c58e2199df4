package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/teachclaw/substrate/api/fleet/wire"
	"github.com/teachclaw/substrate/score/stat"
)

// mostPooledRows bounds the work for one topic, whatever the size of the fleet. The latest count.
const mostPooledRows = 200

// updateTopics replaces the tallies of an update's days, and drops the agent's that no longer count.
func (c *change) updateTopics(u *wire.Update, dates []string) {
	if len(dates) == 0 && !u.AllDays {
		return
	}
	var days []string
	var topics []int64
	var points, answers []int32
	for _, day := range u.Days {
		for _, t := range day.Tallies {
			days, topics = append(days, day.Date), append(topics, int64(t.Topic))
			points, answers = append(points, t.Points), append(answers, t.N)
		}
	}
	c.exec(`
		DELETE FROM agent_topics WHERE agent_id = $1 AND day = ANY ($2::text[]::date[])
			AND (day, topic) NOT IN (SELECT * FROM unnest($3::text[]::date[], $4::bigint[]))`, u.AgentID, dates, days, topics)
	if u.AllDays {
		c.exec(`DELETE FROM agent_topics WHERE agent_id = $1 AND pseudonym = $2 AND day <> ALL ($3::text[]::date[])`, u.AgentID, uuid(u.Pseudonym), dates)
	}
	if len(days) == 0 {
		return
	}
	c.exec(`DELETE FROM agent_topics WHERE agent_id = $1 AND day < $2`, u.AgentID, poolStart(c.now))
	c.exec(`
		INSERT INTO agent_topics AS t SELECT DISTINCT ON (day, topic) $1, day, topic, points, n, $2
		FROM unnest($3::text[]::date[], $4::bigint[], $5::int[], $6::int[]) shipped (day, topic, points, n)
		ON CONFLICT (agent_id, day, topic) DO UPDATE SET (points, n, pseudonym) = (excluded.points, excluded.n, $2)
		WHERE t IS DISTINCT FROM excluded`, u.AgentID, uuid(u.Pseudonym), days, topics, points, answers)
}

func poolStart(now time.Time) time.Time { return dateOf(now, time.UTC).AddDate(0, 0, -wire.PoolDays) }

// Pooled returns how the children of other logs did on some topics: before the last week if
// enough of them had, and else up to now. No child weighs more than [stat.MostAttempts] answers.
func (s *Store) Pooled(ctx context.Context, by Holder, q wire.PoolQuery) (answer wire.PoolAnswer, err error) {
	if at, err := s.Position(ctx, by, q.Origin); err != nil || at.Revision == 0 {
		return answer, err
	}
	today := dateOf(s.now(), time.UTC)
	rows, _ := s.pool.Query(ctx, `
		WITH own AS (SELECT agent_id FROM fleet_agents WHERE origin = $1 UNION SELECT agent_id FROM fleet_claims WHERE origin = $1)
		SELECT wanted, best.* FROM unnest($2::bigint[]) wanted, LATERAL (
			SELECT pooled.*, new FROM (VALUES (false, $4::date), (true, $5::date)) periods (new, until), LATERAL (
				SELECT round(sum(points * least(n, $6::int)::float8 / n))::int, sum(least(n, $6))::int, count(*)::int AS children FROM (
					SELECT sum(points) AS points, sum(n) AS n FROM (
						SELECT agent_id, points, n FROM agent_topics
						WHERE topic = wanted AND day BETWEEN $3 AND until AND agent_id NOT IN (TABLE own) ORDER BY day DESC LIMIT $7
					) latest GROUP BY agent_id
				) children
			) pooled WHERE children >= $8 ORDER BY new LIMIT 1
		) best`,
		clean(q.Origin), q.Topics, poolStart(s.now()), today.AddDate(0, 0, -8), today.AddDate(0, 0, 1), stat.MostAttempts, mostPooledRows, stat.MinChildren)
	var p wire.Pooled
	_, err = pgx.ForEachRow(rows, []any{&p.Topic, &p.Points, &p.N, &p.Children, &p.New}, func() error {
		answer.Pooled = append(answer.Pooled, p)
		return nil
	})
	return answer, err
}

func (c *change) updateAdjustment(u *wire.Update) {
	a := u.Adjustment
	if a == nil {
		return
	}
	sums, trials := make([]float64, stat.Days), make([]int, stat.Days)
	for i, day := range a.Days {
		sums[i], trials[i] = day.Sum, day.N
	}
	c.exec(`
		INSERT INTO agent_adjustments AS a VALUES ($1, $2, $3, $4, $5, $6, $7)
		ON CONFLICT (agent_id, day) DO UPDATE SET (sums, trials, new_share, material_changed, pseudonym) = ($3, $4, $5, $6, $7)
		WHERE a IS DISTINCT FROM excluded`, u.AgentID, a.Date, sums, trials, a.New, a.MaterialChanged, uuid(u.Pseudonym))
}

// addAdjustments gives each series the adjustment of its last day, which is so many days ahead of today.
// Until a sidecar has shipped on that day, the one of the day before serves.
func (s *Store) addAdjustments(ctx context.Context, fleet []stat.Series, places map[string]int, today time.Time, ahead []int) error {
	rows, _ := s.pool.Query(ctx, `
		SELECT agent_id, $1::date - day, sums, trials, new_share, material_changed FROM agent_adjustments
		WHERE day BETWEEN $1::date - 2 AND $1::date + 1 ORDER BY day`, today)
	var (
		id      string
		ago     int
		sums    []float64
		trials  []int
		shipped stat.Adjustment
	)
	_, err := pgx.ForEachRow(rows, []any{&id, &ago, &sums, &trials, &shipped.New, &shipped.MaterialChanged}, func() error {
		i, known := places[id]
		if !known {
			return nil
		}
		if age := ago + ahead[i]; age == 0 || age == 1 {
			fleet[i].Adjustment = new(shipped)
			for day := age; day < min(len(sums), len(trials), stat.Days); day++ {
				fleet[i].Adjustment.Days[day-age] = stat.Tally{Sum: sums[day], N: trials[day]}
			}
		}
		return nil
	})
	return err
}
