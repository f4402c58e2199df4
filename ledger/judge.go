package ledger

import (
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/ledger/internal/keyring"
	"github.com/teachclaw/substrate/ledger/internal/store"
)

// A Judge stands between [Ledger.Append] and the writer. It is called on the
// caller's goroutine with the batch's events, valid but not yet admitted, and
// must not change them. It does its slow work there, and then calls commit.
// If that fails, nothing was admitted and it may call commit again.
type Judge func(ctx context.Context, events iter.Seq[*event.Event], commit func(Step) error) error

// A Step adds to a batch once the door has admitted it, in the same commit.
type Step struct {
	// Run is called on the writer, so it must be quick. Its error refuses the batch.
	Run func(*Tx) error
	// Records is about how many it will add.
	Records int
}

// Then returns the step that runs s and then next. Either may be zero.
func (s Step) Then(next Step) Step {
	switch {
	case s.Run == nil:
		return next
	case next.Run == nil:
		return s
	}
	return Step{Records: s.Records + next.Records, Run: func(tx *Tx) error {
		if err := s.Run(tx); err != nil {
			return err
		}
		return next.Run(tx)
	}}
}

// SetJudge puts every later batch of events before j.
func (l *Ledger) SetJudge(j Judge) { l.judge.Store(&j) }

// Amend commits a step that has no batch.
func (l *Ledger) Amend(ctx context.Context, s Step) error {
	return l.submitWith(ctx, &request{}, s)
}

func (l *Ledger) submitJudged(ctx context.Context, r *request, own Step) error {
	judge := l.judge.Load()
	if r.dryRun {
		return l.submit(ctx, r)
	}
	if judge == nil || len(r.events) == 0 {
		return l.submitWith(ctx, r, own)
	}
	events := func(yield func(*event.Event) bool) {
		for i := range r.events {
			if !yield(&r.events[i].event) {
				return
			}
		}
	}
	return (*judge)(ctx, events, func(s Step) error { return l.submitWith(ctx, r, s.Then(own)) })
}

// largestRecord is the most that one record can cost.
var largestRecord = store.Cost(maxNoteBytes) + 3*store.Cost(16)

// submitWith waits for the outcome whatever becomes of ctx, since the step shares memory with its caller.
func (l *Ledger) submitWith(ctx context.Context, r *request, s Step) error {
	if s.Run == nil {
		return l.submit(ctx, r)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	reserved := s.Records * largestRecord
	r.step, r.room, r.result = s.Run, store.Capacity-r.cost, Result{}
	r.cost += reserved
	err := l.submit(context.WithoutCancel(ctx), r)
	r.cost -= reserved
	return err
}

// A Tx is a [Step]'s hold on the commit in progress. Its lookups see what has been staged.
type Tx struct {
	door  *door
	first int // of the batch's records in the stage
	room  int
}

// Stored returns the batch's records so far. Duplicates have none.
func (tx *Tx) Stored() []event.Record { return tx.door.records[tx.first:] }

// Staged returns the records of the whole commit so far: those of earlier batches too.
func (tx *Tx) Staged() []event.Record { return tx.door.records }

// Now returns the time at which the commit's records are recorded.
func (tx *Tx) Now() time.Time { return tx.door.now }

// Enrol brings an agent into being if it is unknown, so that a note can be about it.
// The caller has checked the id. It returns [ErrErased] for an erased agent.
func (tx *Tx) Enrol(agent string) error {
	_, err := tx.door.ringOf(agent, true)
	return err
}

// Size returns the number of records, the staged ones included.
func (tx *Tx) Size() uint64 { return tx.door.next() }

// Full reports whether the commit has room for only a few more records.
func (tx *Tx) Full() bool { return tx.room < 64*largestRecord }

// StampJudged notes in the facts of a stored turn or span that a rulebook, given in hex, has read it.
func (tx *Tx) StampJudged(seq uint64, rulebook string, clean bool) {
	r := &tx.door.records[seq-tx.door.first]
	r.Stamp.Rulebook, r.Stamp.Clean = rulebook, clean
	b := append(r.Facts[:len(r.Facts)-1], `,"rulebook":"`...)
	b = append(append(b, rulebook...), '"')
	if clean {
		b = append(b, `,"clean":true`...)
	}
	r.Facts = append(b, '}')
}

// Add passes an event through the door. If that refuses it, the rest of the batch is as it was.
func (tx *Tx) Add(by event.Writer, e event.Event) (err error) {
	d, in := tx.door, &draft{event: e}
	d.writer = by
	if d.writerJSON, err = json.Marshal(&by); err != nil {
		return err
	}
	if err := d.l.prepareEvent(in, d.now); err != nil {
		return err
	}
	tx.room -= recordCost(in.facts, in.text)
	m := d.mark()
	if _, err = d.event(in); err != nil {
		d.rollBack(m)
	}
	return err
}

// Note stages a note.
func (tx *Tx) Note(n Note) error {
	d, err := prepareNote(n)
	if err != nil {
		return err
	}
	tx.room -= recordCost(d.facts, d.text)
	return tx.door.note(d)
}

// Find is like [Ledger.Find].
func (tx *Tx) Find(agent string, t event.Type, id string) (event.Record, error) {
	ring, err := tx.door.ringOf(agent, false)
	if err != nil {
		return event.Record{}, err
	}
	return tx.door.find(ring, t, id)
}

// Latest is like [Ledger.Latest], for a note about an agent.
func (tx *Tx) Latest(agent, kind, name string) (event.Record, error) {
	ring, err := tx.door.ringOf(agent, false)
	if err != nil {
		return event.Record{}, err
	}
	return tx.door.named(noteTopic(ring, kind, name), false)
}

// A TurnState is what the ledger holds about one turn's id.
type TurnState struct {
	// Turn is as [Ledger.Turn] gives it. It has no Event if the turn is unknown, or
	// is retracted, even from a time that is still to come.
	Turn event.Record
	// Retracted is when the turn stops counting, or zero.
	Retracted time.Time
	// Clean lists the clean verdicts in the facts of the turn and its spans, withdrawn or not.
	Clean []event.Record
}

// Turn returns the state of a turn.
func (tx *Tx) Turn(agent, id string) (s TurnState, err error) {
	d := tx.door
	ring, err := d.ringOf(agent, false)
	if err != nil {
		return s, err
	}
	t, err := d.topic(eventTopic(ring, event.Turn, id))
	if err != nil {
		return s, err
	}
	s.Turn, _, err = d.turn(topic{record: t.record, parts: t.parts}, d.now)
	if errors.Is(err, ErrNotFound) {
		s.Turn.TextExpired = errors.Is(err, ErrDamaged) // so that its verdict is left alone
		return s, nil
	}
	if err != nil {
		return s, err
	}
	seqs := slices.Concat(t.parts, t.retracts)
	if t.record != 0 {
		seqs = append(seqs, t.record-1)
	}
	for _, seq := range seqs {
		r, err := d.record(seq, false)
		if errors.Is(err, ErrDamaged) {
			continue
		}
		if err != nil {
			return s, err
		}
		if r.Stamp.Clean {
			s.Clean = append(s.Clean, r.CleanVerdict())
		}
		retracts := r.Event.Type == event.Retract && r.Stamp.Writer.MayRetract(s.Turn.Stamp.Writer)
		if retracts && (s.Retracted.IsZero() || r.Event.Time.Before(s.Retracted)) {
			s.Retracted = r.Event.Time
		}
	}
	if !s.Retracted.IsZero() {
		s.Turn = event.Record{}
	}
	return s, nil
}

// find returns the event that has a type and id, or the clean verdict that the id stands for.
func (v *view) find(ring *keyring.Ring, t event.Type, id string) (event.Record, error) {
	if seq, ok := event.CleanVerdictSeq(id); ok && t == event.Evidence && seq < v.l.Size() {
		r, err := v.record(seq, false)
		if err == nil && r.Stamp.Clean && r.Pseudonym == ring.Pseudonym {
			return r.CleanVerdict(), nil
		}
		if err != nil && !errors.Is(err, ErrErased) {
			return event.Record{}, err
		}
	}
	return v.named(eventTopic(ring, t, id), true)
}
