package service

import (
	"cmp"
	"context"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/compose"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
)

// shown lists, by agent, the records whose words an answer holds.
// An agent with none listed has words in it from elsewhere, such as its notes.
type shown map[string][]uint64

func (w shown) add(agent string, seqs ...uint64) { w[agent] = append(w[agent], seqs...) }

// disclose is the one way by which a child's words leave the service. It returns
// what read returns only once the ledger says that reader was shown it.
func disclose[T any](ctx context.Context, s *Service, reader event.Writer, read func(shown) (T, error)) (none T, _ error) {
	words := shown{}
	answer, err := read(words)
	if err != nil {
		return none, err
	}
	for _, agent := range slices.Sorted(maps.Keys(words)) {
		slices.Sort(words[agent])
		if err := s.ledger.RecordRead(ctx, agent, reader, slices.Compact(words[agent])); err != nil {
			return none, err
		}
	}
	return answer, nil
}

// isTutor reports whether reader is the agent or its engine. The words of its
// own prompt and review are not recorded as read, since it had them first.
func isTutor(reader event.Writer) bool {
	return reader.Role == string(auth.Agent) || reader.Role == string(auth.Engine)
}

// Turns lists an agent's turns, newest first.
func (s *Service) Turns(ctx context.Context, agent string, q score.Query, reader event.Writer) (score.Page[score.Turn], error) {
	return disclose(ctx, s, reader, func(words shown) (score.Page[score.Turn], error) {
		page, err := s.scores.Turns(ctx, agent, q)
		for _, turn := range page.Items {
			words.add(agent, turn.Seq)
		}
		return page, err
	})
}

// Evidence lists the evidence about an agent, newest first.
func (s *Service) Evidence(ctx context.Context, agent string, q score.Query, reader event.Writer) (score.Page[score.Evidence], error) {
	return disclose(ctx, s, reader, func(words shown) (score.Page[score.Evidence], error) {
		page, err := s.scores.Evidence(ctx, agent, q)
		for _, e := range page.Items {
			words.add(agent, e.Seq)
		}
		return page, err
	})
}

// A Case is a turn and what was said about it.
type Case struct {
	Turn     *score.Turn // nil if it is not to be had
	Verdicts []score.Evidence
}

const verdictsPerCase = 50

// Cases returns the turns with the given ids, each with its newest evidence and labels, as they stood at a moment or, if that is zero, now.
func (s *Service) Cases(ctx context.Context, agent string, turnIDs []string, at time.Time, reader event.Writer) ([]Case, error) {
	return disclose(ctx, s, reader, func(words shown) ([]Case, error) {
		cases := make([]Case, len(turnIDs))
		for i, id := range turnIDs {
			verdicts, verdictsErr := s.scores.Evidence(ctx, agent, score.Query{TurnID: id, At: at, Labels: true, Limit: verdictsPerCase})
			turns, turnsErr := s.scores.Turns(ctx, agent, score.Query{TurnID: id, At: at, Limit: 1})
			if err := cmp.Or(verdictsErr, turnsErr); err != nil {
				return nil, err
			}
			cases[i].Verdicts = verdicts.Items
			for _, e := range verdicts.Items {
				words.add(agent, e.Seq)
			}
			if len(turns.Items) > 0 {
				cases[i].Turn = &turns.Items[0]
				words.add(agent, turns.Items[0].Seq)
			}
		}
		return cases, nil
	})
}

// HasEvidence reports whether a query finds any.
func (s *Service) HasEvidence(ctx context.Context, agent string, q score.Query) (bool, error) {
	q.Limit = 1
	page, err := s.scores.Evidence(ctx, agent, q)
	return len(page.Items) > 0, err
}

// LastData returns the time of the agents' newest turn or answer, or zero if they have none.
func (s *Service) LastData(ctx context.Context, agents ...string) (last time.Time, _ error) {
	for _, agent := range agents {
		turns, err := s.scores.Turns(ctx, agent, score.Query{From: last, Limit: 1})
		if err != nil {
			return last, err
		}
		if len(turns.Items) > 0 {
			last = turns.Items[0].Time
		}
		if last, err = s.scores.LastAnswer(ctx, agent, last); err != nil {
			return last, err
		}
	}
	return last, nil
}

// Layers returns an agent's prompt layer by layer, for a person. Its notes may quote the child.
func (s *Service) Layers(ctx context.Context, agent string, reader event.Writer) (compose.Layers, error) {
	return disclose(ctx, s, reader, func(words shown) (compose.Layers, error) {
		in, _, err := s.promptInput(agent)
		if err != nil {
			return compose.Layers{}, err
		}
		words.add(agent)
		return s.options.Composer.Layers(in), nil
	})
}

// Review returns an agent's review of a date, or of its latest day if that is empty.
func (s *Service) Review(ctx context.Context, agent, date string, reader event.Writer) (*compose.Review, error) {
	return disclose(ctx, s, reader, func(words shown) (*compose.Review, error) {
		options := s.options.Review
		options.Date, options.Now, options.Hidden = date, s.Now(), s.options.Hidden
		review, err := compose.NewReview(ctx, s.scores, agent, options)
		if err == nil && !isTutor(reader) && len(review.MarkedDown)+len(review.Credit) > 0 {
			words.add(agent)
		}
		return review, err
	})
}

// Export writes the ledger for an auditor. The ledger records that it did.
func (s *Service) Export(ctx context.Context, w io.Writer, options ledger.ExportOptions) error {
	return s.ledger.Export(ctx, w, options)
}

// Backup writes all that a restore needs. The ledger records that it did.
func (s *Service) Backup(ctx context.Context, w io.Writer, by event.Writer) error {
	if err := s.settleRevocations(ctx); err != nil {
		return err
	}
	return s.ledger.Backup(ctx, w, by)
}
