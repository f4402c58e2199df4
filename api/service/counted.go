package service

import (
	"context"
	"slices"
	"time"

	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
)

// The reads in this file lead from a number to its records. They give no words.

// Count returns what one of an agent's values or findings counts.
func (s *Service) Count(ctx context.Context, agent string, q score.CountQuery) (score.Count, error) {
	return s.scores.Count(ctx, agent, q)
}

// Facts returns a record without its text.
func (s *Service) Facts(seq uint64) (event.Record, error) { return s.ledger.ReadFacts(seq) }

// TurnsAround returns the ids of a turn and of the chat turns nearest to it, oldest first.
// It leaves out those after until, unless that is zero.
func (s *Service) TurnsAround(ctx context.Context, agent, id string, until time.Time) (ids []string, _ error) {
	own, err := s.scores.Turns(ctx, agent, score.Query{TurnID: id, Limit: 1})
	if err != nil || len(own.Items) == 0 {
		return []string{id}, err
	}
	turns, err := s.turnsAround(ctx, agent, own.Items[0].Time)
	if !slices.ContainsFunc(turns, func(t score.Turn) bool { return t.ID == id }) {
		turns = append(turns, own.Items[0])
		slices.SortStableFunc(turns, func(a, b score.Turn) int { return a.Time.Compare(b.Time) })
	}
	for _, turn := range turns {
		if until.IsZero() || !turn.Time.After(until) {
			ids = append(ids, turn.ID)
		}
	}
	return ids, err
}
