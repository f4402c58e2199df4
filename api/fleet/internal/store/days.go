package store

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/teachclaw/substrate/api/fleet/wire"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/stat"
)

// dateOf returns the calendar day of a moment in a zone, as the database gives dates: at midnight in UTC.
func dateOf(at time.Time, zone *time.Location) time.Time {
	return event.StartOfDay(at.In(zone), 0, time.UTC)
}

func daysBetween(earlier, later time.Time) int { return int(later.Sub(earlier) / (24 * time.Hour)) }

// A calendar is one agent's days up to a moment, newest first. A day that was not shipped is zero.
type calendar struct {
	zone *time.Location
	at   time.Time
	days []wire.Day // ends with one that was shipped
}

func (s *Store) calendars(ctx context.Context, agents []agentRow, at time.Time, n int) ([]calendar, error) {
	calendars, ids, last := make([]calendar, len(agents)), make([]string, len(agents)), make([]time.Time, len(agents))
	for i, a := range agents {
		calendars[i] = calendar{zone: zoneOf(a.ZoneName), at: at}
		ids[i], last[i] = a.ID, dateOf(at, calendars[i].zone)
	}
	rows, _ := s.pool.Query(ctx, `
		SELECT place - 1, last - day, totals, scores, turns, constitutions, cached_tokens, input_tokens,
			json_build_object('constitution', constitution, 'model', model, 'variant', variant, 'instructions', instructions)
		FROM unnest($1::text[], $2::date[]) WITH ORDINALITY wanted (id, last, place),
			LATERAL (SELECT * FROM agent_days WHERE agent_id = id AND day <= last AND day > last - $3::int ORDER BY day DESC) d`, ids, last, n)
	var i, ago int
	var day wire.Day
	_, err := pgx.ForEachRow(rows, []any{&i, &ago, &day.Totals, &day.Scores, &day.Turns, &day.Constitutions, &day.Cache[0], &day.Cache[1], &day.Setup}, func() error {
		c := &calendars[i]
		if ago >= len(c.days) {
			c.days = append(c.days, make([]wire.Day, ago+1-len(c.days))...)
		}
		c.days[ago], day = day, wire.Day{}
		return nil
	})
	return calendars, err
}

// bounds returns the first and last instant of a day so many days ago. Today ends now.
func (c *calendar) bounds(ago int) (start, end time.Time) {
	local := c.at.In(c.zone)
	start = event.StartOfDay(local, -ago, c.zone)
	if ago == 0 {
		return start, local
	}
	return start, event.StartOfDay(local, 1-ago, c.zone).Add(-1)
}

func (c *calendar) date(ago int) string {
	return dateOf(c.at, c.zone).AddDate(0, 0, -ago).Format(time.DateOnly)
}

func tallyOf(p wire.Pair) stat.Tally { return stat.Tally{Sum: p[0], N: int(p[1])} }

func (c *calendar) history() []score.Day {
	keys := score.Keys()
	history := make([]score.Day, len(c.days))
	for ago, day := range c.days {
		_, end := c.bounds(ago)
		history[ago] = score.Day{Date: c.date(ago), At: end, Dims: make(map[string]score.DayValue, len(keys))}
		for _, key := range keys {
			var v score.DayValue
			if pair, known := day.Scores[key.Name]; known {
				v = key.DayValue(&pair[0], int(pair[1]))
			}
			history[ago].Dims[key.Name] = v
		}
	}
	return history
}

// periods returns the days oldest first, and enough of them for a comparison.
func (c *calendar) periods() []score.Period {
	periods := make([]score.Period, max(len(c.days), stat.Days))
	for ago := range periods {
		p := &periods[ago]
		p.Start, p.End = c.bounds(ago)
		p.Date, p.Tallies = c.date(ago), map[string]stat.Tally{}
		if ago < len(c.days) {
			day := c.days[ago]
			p.Turns, p.Constitutions, p.Setup, p.Cache = day.Turns, day.Constitutions, orZero(day.Setup), tallyOf(day.Cache)
			for dim, total := range day.Totals {
				p.Tallies[dim] = tallyOf(total)
			}
		}
	}
	slices.Reverse(periods)
	return periods
}

// History returns up to n of an agent's days, newest first, from the one that until falls on.
func (s *Store) History(ctx context.Context, id string, until time.Time, n int) ([]score.Day, error) {
	a, err := s.agentRow(ctx, id)
	if err != nil {
		return nil, err
	}
	calendars, err := s.calendars(ctx, []agentRow{*a}, until, n)
	return calendars[0].history(), err
}

// Series returns each agent's totals of one dimension, for the calendar days that end with a moment's.
func (s *Store) Series(ctx context.Context, dim string, at time.Time) ([]stat.Series, error) {
	type agent struct{ ID, Zone string }
	agents, err := query[agent](ctx, s, `SELECT agent_id, zone FROM fleet_agents ORDER BY agent_id COLLATE "C"`)
	if err != nil {
		return nil, err
	}
	// Somewhere it is already tomorrow, and somewhere still yesterday.
	today := dateOf(at, time.UTC)
	fleet, ahead, places := make([]stat.Series, len(agents)), make([]int, len(agents)), make(map[string]int, len(agents))
	aheadIn := map[string]int{}
	for i, a := range agents {
		if _, known := aheadIn[a.Zone]; !known {
			aheadIn[a.Zone] = daysBetween(today, dateOf(at, zoneOf(a.Zone)))
		}
		fleet[i].AgentID, ahead[i], places[a.ID] = a.ID, aheadIn[a.Zone], i
	}

	if dim == score.Adjustable {
		if err := s.addAdjustments(ctx, fleet, places, today, ahead); err != nil {
			return nil, err
		}
	}

	var byRules [][stat.Days]stat.Tally
	if dim == score.Teaching {
		byRules = make([][stat.Days]stat.Tally, len(fleet))
	}
	// A sidecar that shipped no variant is too old to have one.
	rows, _ := s.pool.Query(ctx, `
		SELECT agent_id, $2::date - day, totals->$1, totals->$4, constitution, model, coalesce(variant, $5), instructions FROM agent_days
		WHERE day BETWEEN $2::date - $3::int AND $2::date + 1 AND (totals ? $1 OR constitution IS NOT NULL OR variant <> '' OR model <> '')`,
		dim, today, stat.Days, score.TeachingByRules, stat.NoVariant)
	defer rows.Close()
	names := map[string]string{}
	name := func(text []byte) string {
		known, found := names[string(text)]
		if !found {
			known = string(text)
			names[known] = known
		}
		return known
	}
	var ago int32
	for rows.Next() { // There are 28 rows for each agent, so their text is not copied.
		if err := rows.Scan(nil, &ago, nil, nil, nil, nil, nil, nil); err != nil {
			return nil, err
		}
		raw := rows.RawValues()
		i, known := places[string(raw[0])]
		if !known {
			continue
		}
		place := stat.Days - 1 - int(ago) - ahead[i]
		if place < 0 || place >= stat.Days {
			continue
		}
		day := &fleet[i].Days[place]
		day.Setup = stat.Setup{Constitution: name(raw[4]), Model: name(raw[5]), Variant: name(raw[6]), Instructions: name(raw[7])}
		day.Tally, err = parseTally(raw[2])
		if err == nil && byRules != nil {
			byRules[i][place], err = parseTally(raw[3])
		}
		if err != nil {
			return nil, err
		}
	}
	for i := range byRules {
		score.SteadyTeaching(&fleet[i], &byRules[i])
	}
	return fleet, rows.Err()
}

// parseTally reads a pair as jsonb prints it, "[9, 12]". A JSON decoder took two fifths of this process's time in a comparison.
func parseTally(text []byte) (stat.Tally, error) {
	if text == nil {
		return stat.Tally{}, nil
	}
	first, second, _ := bytes.Cut(bytes.Trim(text, "[]"), []byte(", "))
	sum, sumErr := strconv.ParseFloat(string(first), 64)
	n, nErr := strconv.ParseFloat(string(second), 64)
	return tallyOf(wire.Pair{sum, n}), errors.Join(sumErr, nErr)
}
