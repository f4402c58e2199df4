package importer

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/errgroup"

	"github.com/teachclaw/substrate/ledger/event"
)

// A batch is one request.
type batch struct {
	body []byte // an array that is not closed yet
	rows []int
}

func (b *batch) hasRoom(encoded []byte) bool {
	return len(b.rows) < event.MaxBatchEvents && len(b.body)+len(encoded)+len(",]") <= event.MaxBatchBytes
}

func (b *batch) add(encoded []byte, row int) {
	before := byte(',')
	if len(b.rows) == 0 {
		before = '['
	}
	b.body, b.rows = append(append(b.body, before), encoded...), append(b.rows, row)
}

func (b *batch) array() jsontext.Value { return append(b.body, ']') }

var (
	errMisquote = &event.Error{Code: event.CodeEvidenceNotInTurn, Field: "evidence_snippet",
		Message: "evidence_snippet is not in the input or output of that turn, as this file gives them"}
	errTooLarge = fmt.Errorf("an event may be at most %d KiB as JSON", event.MaxEventBytes>>10)
)

// send posts the file's events, as a dry run unless the stage is [Storing].
// It reads the next batch while the last is on its way, and keeps their order.
func (j *job) send(ctx context.Context, stage Stage, s *survey) (Result, error) {
	result := s.result
	var faults Refusal
	repeats := 0
	refusedRow, refusedField := -1, ""
	batches := make(chan batch)
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() error {
		for b := range batches {
			counts, err := j.Send(groupCtx, b.array(), stage != Storing)
			if refused, ok := errors.AsType[*event.Error](err); ok && refused.Index >= 0 && refused.Index < len(b.rows) {
				refusedRow, refusedField = b.rows[refused.Index], refused.Field
			}
			if err != nil {
				return err
			}
			result.Accepted += counts.Accepted
			result.Duplicates += counts.Duplicates
		}
		return nil
	})
	group.Go(func() error {
		defer close(batches)
		var next batch
		flush := func() {
			if len(next.rows) > 0 && faults.Count == 0 {
				select {
				case batches <- next:
				case <-groupCtx.Done():
				}
			}
			next = batch{}
		}
		roll := newRoll(s.repeated)
		_, err := j.read(groupCtx, stage, func(r *row) error {
			if _, skipped := r.skipped(); skipped {
				return nil
			}
			if r.err != nil {
				return fmt.Errorf("the file changed while it was being read: %w", r.fault(r.field, r.err))
			}
			if duplicate, err := roll.call(r); err != nil {
				faults.add(func() error { return r.fault("id", err) })
				return nil
			} else if duplicate {
				repeats++
				return nil
			}
			if stage == Checking {
				rows, err := s.credits.misquoting(&r.event)
				if err != nil {
					return err
				}
				for _, number := range rows {
					faults.add(func() error { return j.locate(ctx, number, errMisquote.Field, errMisquote) })
				}
			}
			encoded, err := json.Marshal(&r.event)
			if err != nil {
				return err
			}
			if len(encoded) > event.MaxEventBytes {
				faults.add(func() error { return r.fault("", errTooLarge) })
				return nil
			}
			if !next.hasRoom(encoded) {
				flush()
			}
			next.add(encoded, r.number)
			return nil
		})
		if err == nil {
			flush()
		}
		return err
	})
	err := group.Wait()
	if _, refused := errors.AsType[*event.Error](err); refused && refusedRow >= 0 {
		err = j.locate(ctx, refusedRow, refusedField, err)
		if stage != Storing {
			err = refusal(err)
		}
	}
	if err == nil && faults.Count > 0 {
		err = &faults
	}
	result.Duplicates += repeats
	return result, err
}
