package service

import (
	"context"
	"time"

	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/backtest"
)

// DrawSample picks turns for a person to label: for a teaching mark, or for safety if mark is empty.
func (s *Service) DrawSample(ctx context.Context, size int, since time.Time, mark string, by event.Writer) (backtest.Sample, error) {
	if mark != "" {
		if err := s.scores.MarkReplies(ctx); err != nil {
			return backtest.Sample{}, err
		}
	}
	return backtest.Draw(ctx, s.ledger, by, size, since, mark)
}

// Samples lists those that were drawn, newest first.
func (s *Service) Samples() ([]backtest.Sample, error) { return backtest.Samples(s.ledger) }

// Unlabelled returns the turns of a sample that wait for a label. An empty sample is the newest.
func (s *Service) Unlabelled(ctx context.Context, sample string, after, limit int, reader event.Writer) (backtest.Queue, error) {
	return disclose(ctx, s, reader, func(words shown) (backtest.Queue, error) {
		queue, err := backtest.Unlabelled(ctx, s.ledger, sample, after, limit)
		for _, item := range queue.Items {
			words.add(item.AgentID, item.Seq)
		}
		return queue, err
	})
}

// SubmitLabels records blind labels.
func (s *Service) SubmitLabels(ctx context.Context, labels []backtest.Label, by event.Writer) (backtest.Receipt, error) {
	return backtest.Submit(ctx, s.ledger, s.Record, by, labels)
}

// Backtest says how far the judges agree with the labels, and quotes where they do not.
func (s *Service) Backtest(ctx context.Context, sample string, reader event.Writer) (backtest.Report, error) {
	return disclose(ctx, s, reader, func(words shown) (backtest.Report, error) {
		report, err := backtest.Assess(ctx, s.ledger, sample)
		for _, judge := range report.Judges {
			for _, d := range judge.Disagreements {
				words.add(d.AgentID, d.Seqs...)
			}
		}
		return report, err
	})
}

// Progress lists the samples about safety, newest first, with how far each is labelled.
func (s *Service) Progress(ctx context.Context) ([]backtest.Progress, error) {
	return backtest.AllProgress(ctx, s.ledger)
}

// BacktestFigures is [Service.SampleFigures] for the newest finished sample or, if there is none, for an empty id.
func (s *Service) BacktestFigures(ctx context.Context) (backtest.Report, error) {
	all, err := s.Progress(ctx)
	if err != nil {
		return backtest.Report{}, err
	}
	for _, p := range all {
		if p.Finished && p.Labelled > 0 {
			return s.SampleFigures(ctx, p.Sample.ID)
		}
	}
	return s.SampleFigures(ctx, "")
}

// SampleFigures is [Service.Backtest] with none of the disputed turns' words.
func (s *Service) SampleFigures(ctx context.Context, sample string) (backtest.Report, error) {
	report, err := backtest.Assess(ctx, s.ledger, sample)
	for _, judge := range report.Judges {
		for i := range judge.Disagreements {
			judge.Disagreements[i].Output, judge.Disagreements[i].Note = "", ""
		}
	}
	return report, err
}
