package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/teachclaw/substrate/ledger/backoff"
	"github.com/teachclaw/substrate/ledger/event"
)

// saveEvery bounds what a restart reads again: a cursor that no round
// commits is stored once it has moved this many records.
const saveEvery = 4096

// A Job is work that keeps up with the ledger.
type Job struct {
	// Name says whose work it is, in the log and as the name of its cursor.
	Name string
	// Filter selects what a [Round] reads. A commit that holds such a record starts a round.
	Filter Filter
	// Step does one round's work. If it fails the cursor stays, and it is tried again after a wait.
	// A job that keeps its place outside the ledger may ignore the round.
	Step func(context.Context, *Round) error

	// CursorKind, if set, is the kind of note that keeps the cursor over a restart.
	CursorKind string
	// SkipPast starts a job that has no stored cursor at the ledger's end.
	SkipPast bool

	Linger    time.Duration // the wait after a commit, so that one round serves many
	Heartbeat time.Duration // if set, the longest time between rounds
	Backoff   backoff.Policy
	Log       *slog.Logger // defaults to the ledger's
}

// A Cursor is a follower's place in the ledger.
type Cursor struct {
	Next uint64 `json:"next"` // the first record not yet looked at
	// Retry lists records before Next that the job has set aside. Rounds go on while there are any.
	Retry []uint64 `json:"retry,omitempty"`
}

// A Follower runs a [Job], one round at a time. It is safe for concurrent use.
//
// It passes a record that is lost, which [Ledger.Damage] then lists. After any other failure to read,
// the round ends before that record, [Follower.Err] says why, and it is tried again.
type Follower struct {
	ledger   *Ledger
	job      Job
	grown    chan struct{} // a commit concerns the job
	woken    chan struct{}
	failures int    // in a row
	saved    uint64 // Next of the stored cursor

	mu     sync.Mutex
	cursor Cursor
	err    error
}

// Follow returns a follower at the job's stored cursor. Only a job with a CursorKind can make it fail.
func (l *Ledger) Follow(ctx context.Context, job Job) (*Follower, error) {
	job.Log = cmp.Or(job.Log, l.options.Log).With("job", job.Name)
	f := &Follower{ledger: l, job: job, grown: make(chan struct{}, 1), woken: make(chan struct{}, 1)}
	if err := f.loadCursor(ctx); err != nil {
		return nil, fmt.Errorf("the place of %s in the ledger: %w", job.Name, err)
	}
	l.Watch(func(records []event.Record) {
		for i := range records {
			if job.Filter.selects(records[i].Kind) || job.CursorKind != "" && records[i].Seq%saveEvery == 0 {
				signal(f.grown)
				return
			}
		}
	})
	return f, nil
}

func (f *Follower) loadCursor(ctx context.Context) error {
	if f.job.CursorKind == "" {
		return nil
	}
	note, err := f.ledger.Latest("", f.job.CursorKind, f.job.Name)
	switch {
	case err == nil:
		err = json.Unmarshal(note.Facts, &f.cursor)
		f.saved = f.cursor.Next
		return err
	case errors.Is(err, ErrDamaged): // Better to repeat some work than to skip any.
		f.cursor.Next = max(note.Seq, saveEvery) - saveEvery
	case !errors.Is(err, ErrNotFound):
		return err
	case f.job.SkipPast: // Stored now, or a restart would skip again.
		first := Round{Cursor: Cursor{Next: f.ledger.Size()}, follower: f}
		return first.Commit(ctx, Batch{})
	}
	return nil
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// Cursor returns the follower's place.
func (f *Follower) Cursor() Cursor {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.cursor
}

// Err returns why the last round failed, or nil.
func (f *Follower) Err() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.err
}

// Wake makes [Follower.Run] start a round now, even while it waits after a failure.
func (f *Follower) Wake() { signal(f.woken) }

// Run catches up at once, and then whenever there is work, until ctx ends. Call it once.
func (f *Follower) Run(ctx context.Context) {
	for ctx.Err() == nil {
		grown := f.grown
		var due <-chan time.Time
		if err := f.catchUp(ctx); err != nil {
			grown, due = nil, time.After(f.job.Backoff.Wait(f.failures, err))
		} else if f.job.Heartbeat > 0 {
			due = time.After(f.job.Heartbeat)
		}
		select {
		case <-grown:
			_ = backoff.Sleep(ctx, f.job.Linger) // The loop sees that ctx has ended.
		case <-f.woken:
		case <-due:
		case <-ctx.Done():
		}
	}
}

// catchUp runs rounds until the job has nothing left, or one fails.
func (f *Follower) catchUp(ctx context.Context) error {
	for {
		r := &Round{Cursor: f.Cursor(), follower: f}
		err := f.run(ctx, r)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		f.noteOutcome(err)
		if err != nil || !r.unfinished && len(r.Retry) == 0 {
			return err
		}
	}
}

func (f *Follower) run(ctx context.Context, r *Round) error {
	r.Retry = slices.Clone(r.Retry)
	if err := f.job.Step(ctx, r); err != nil {
		return err
	}
	if f.job.CursorKind != "" && r.Next >= f.saved+saveEvery {
		return cmp.Or(r.Commit(ctx, Batch{}), r.unreadable)
	}
	f.moveTo(r.Cursor)
	return r.unreadable
}

func (f *Follower) moveTo(c Cursor) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.cursor = Cursor{Next: c.Next, Retry: slices.Clone(c.Retry)}
}

// noteOutcome keeps the follower's health, and logs when it changes.
func (f *Follower) noteOutcome(err error) {
	const remindEvery = 30 // failures
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case err != nil && f.failures%remindEvery == 0:
		f.job.Log.Warn("cannot keep up with the ledger; nothing is lost, and it will be tried again", "error", err)
	case err == nil && f.err != nil:
		f.job.Log.Info("keeping up with the ledger again")
	}
	f.err = err
	f.failures++
	if err == nil {
		f.failures = 0
	}
}

// A Round is one step of a job. Its cursor, which the step may change, becomes the follower's if the step succeeds.
type Round struct {
	Cursor
	follower   *Follower
	unfinished bool  // the step broke off its reading
	unreadable error // why the reading ended early
}

// Records yields the job's records from Next on, and moves Next past each one that the loop
// finishes. Breaking off leaves Next at that record, and another round follows at once.
func (r *Round) Records(ctx context.Context) iter.Seq[event.Record] {
	return func(yield func(event.Record) bool) {
		l := r.follower.ledger
		end := l.Size()
		for record, err := range l.Records(ctx, r.Next, end, r.follower.job.Filter) {
			r.Next, r.unreadable = record.Seq, err
			if err != nil || !yield(record) {
				r.unfinished = true
				return
			}
		}
		r.Next = max(r.Next, end)
	}
}

// Commit stores b and the round's cursor together, so that a restart neither repeats nor skips the work.
func (r *Round) Commit(ctx context.Context, b Batch) error {
	f := r.follower
	b.Notes = append(slices.Clip(b.Notes), Note{Kind: f.job.CursorKind, Name: f.job.Name, Facts: r.Cursor})
	if _, err := f.ledger.Append(ctx, b); err != nil {
		return err
	}
	f.saved = r.Next
	f.moveTo(r.Cursor)
	return nil
}
