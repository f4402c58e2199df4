package store

import (
	"context"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"

	"github.com/teachclaw/substrate/score/rulecount"
)

// learnRulebooks stores a shipment's, and returns the key of the first, which is in force.
func (c *change) learnRulebooks(books []rulecount.Book) (current string) {
	for i, book := range books {
		key := book.Key()
		if i == 0 {
			current = key
		}
		c.exec(`INSERT INTO fleet_rulebooks VALUES ($1, $2) ON CONFLICT DO NOTHING`, key, asJSON(book))
	}
	return current
}

// Rules counts what each rule did in the last so many days. With none it gives the modes and the warnings alone.
func (s *Store) Rules(ctx context.Context, days int) (rulecount.Report, error) {
	type row struct {
		Key      string
		Book     *rulecount.Book
		Sidecars int
	}
	known, err := query[row](ctx, s, `
		SELECT coalesce(key, ''), book, coalesce(sidecars, 0) FROM fleet_rulebooks FULL JOIN (
			SELECT rulebook, count(*) AS sidecars FROM fleet_logs WHERE retired_at IS NULL AND revision > 0 GROUP BY 1
		) used ON key = rulebook`)
	if err != nil {
		return rulecount.Report{}, err
	}
	books, inUse := map[string]*rulecount.Book{}, map[string]int{}
	for _, r := range known {
		inUse[r.Key] += r.Sidecars
		if r.Book != nil {
			books[r.Key] = r.Book
		}
	}
	counter := rulecount.NewCounter(s.now(), days, books, inUse)
	if days > 0 {
		err = s.addRuleDays(ctx, counter)
	}
	report := counter.Report()
	report.Link()
	return report, err
}

func (s *Store) addRuleDays(ctx context.Context, counter *rulecount.Counter) error {
	// Somewhere it was still the day before.
	rows, _ := s.pool.Query(ctx, `SELECT agent_id, rules FROM agent_days WHERE day >= $1::date - 1 AND rules IS NOT NULL`, counter.From)
	var agent string
	var encoded []byte
	_, err := pgx.ForEachRow(rows, []any{&agent, &encoded}, func() error {
		var day rulecount.Day
		err := json.Unmarshal(encoded, &day)
		counter.Add(agent, &day)
		return err
	})
	return err
}
