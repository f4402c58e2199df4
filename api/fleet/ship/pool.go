package ship

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/teachclaw/substrate/api/client"
	"github.com/teachclaw/substrate/api/fleet/wire"
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/stat"
)

// A tally of settledChildren hardly moves, so it is asked for again only after settledFor, and any other at each round.
const (
	settledChildren = 50
	settledFor      = time.Hour
)

// A settled is a pooled tally that need not be asked for until a moment.
type settled struct {
	wire.Pooled
	until time.Time
}

// fetchPooled gives the scores the fleet's tallies on what this ledger's children have lately answered.
func (s *Shipper) fetchPooled(ctx context.Context, origin string) error {
	now := s.options.Ledger.Now()
	topics, err := s.options.Scores.RecentTopics(ctx, now, wire.MaxTopics)
	if err != nil {
		return err
	}
	query, known := wire.PoolQuery{Origin: origin}, make(map[wire.Topic]settled, len(topics))
	for _, topic := range topics {
		if hash := wire.TopicOf(topic); now.Before(s.pooled[hash].until) {
			known[hash] = s.pooled[hash]
		} else {
			query.Topics = append(query.Topics, hash)
		}
	}
	var answer wire.PoolAnswer
	if len(query.Topics) > 0 {
		err = s.call(ctx, http.MethodPost, wire.PoolPath, query, &answer)
	}
	if refusal, ok := errors.AsType[*client.Error](err); ok && refusal.Status == http.StatusNotFound {
		return nil // The fleet is older, and has no pool.
	}
	if err != nil {
		return fmt.Errorf("asking for the fleet's difficulties: %w", err)
	}
	for _, p := range answer.Pooled {
		until := now
		if p.Children >= settledChildren {
			until = now.Add(settledFor)
		}
		known[p.Topic] = settled{Pooled: p, until: until}
	}
	s.pooled = known

	var all []score.Pooled
	for _, topic := range topics {
		if p, found := known[wire.TopicOf(topic)]; found {
			all = append(all, score.Pooled{Topic: topic, Record: stat.Record{Points: p.Points, N: p.N, Children: p.Children}, New: p.New})
		}
	}
	return s.options.Scores.SetPooled(all)
}

// addTallies gives an agent's days, which end with a moment's, their share of the pool.
func (p *packer) addTallies(agent string, days []wire.Day, now time.Time) error {
	byDate, err := p.options.Scores.CalendarTopics(p.ctx, agent, now, min(len(days), wire.PoolDays), wire.MaxTallies)
	for i := range days {
		for _, own := range byDate[days[i].Date] {
			days[i].Tallies = append(days[i].Tallies, wire.Tally{Topic: wire.TopicOf(own.Topic), Points: own.Points, N: own.N})
		}
	}
	return err
}

// adjustment needs the moment in the zone of the child.
func (p *packer) adjustment(agent string, now time.Time) (*wire.Adjustment, error) {
	adjusted, err := p.options.Scores.CalendarAdjustment(p.ctx, agent, now)
	if err != nil {
		return nil, err
	}
	return &wire.Adjustment{Date: now.Format(time.DateOnly), Adjustment: *adjusted}, nil
}
