package runner

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/sync/errgroup"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/backoff"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/judge"
)

const (
	defaultConcurrency, maxConcurrency = 4, 64
	// turnsPerWorker sizes a round, and so what a crash can make the judge do twice.
	turnsPerWorker = 4
	// maxRetry bounds the turns that a cursor lists. The rest of the backlog is the ledger itself.
	maxRetry = 256
	// A turn is given up after failing in this many rounds in which another succeeded.
	maxStrikes = 3
	// remembered is how many judged texts are known by their hash, so that a span that adds nothing costs nothing.
	remembered = 4096
	// linger lets turns gather, so that one commit and one cursor serve many.
	linger = 250 * time.Millisecond
)

var errNoAnswers = errors.New("the judge answered on no turn")

// A slowFeed gives a judge its share of the turns, a round at a time. A turn
// that fails is set aside and tried again, so it holds up no other.
type slowFeed struct {
	Slow
	ledger   *ledger.Ledger
	follower *ledger.Follower
	backoff  backoff.Policy
	log      *slog.Logger
	strikes  map[uint64]int // by record
	judged   *simplelru.LRU[uint64, uint64]
	health   health
	backlog  backlog
}

func newSlowFeed(ctx context.Context, l *ledger.Ledger, s Slow, o Options) (_ *slowFeed, err error) {
	name := writerOf(s.Judge.Name()).Name
	if !(s.Sample >= 0 && s.Sample <= 1) || s.Concurrency < 0 || s.Concurrency > maxConcurrency {
		return nil, fmt.Errorf("judge %s: sample must be from 0 to 1, and concurrency at most %d", name, maxConcurrency)
	}
	s.Sample, s.Concurrency = cmp.Or(s.Sample, 1), cmp.Or(s.Concurrency, defaultConcurrency)
	f := &slowFeed{
		Slow: s, ledger: l, log: o.Log.With("judge", s.Judge.Name()), strikes: map[uint64]int{},
		backoff: backoff.Policy{First: cmp.Or(o.pause, time.Second), Last: cmp.Or(o.pause, time.Minute)},
		health:  health{logged: judge.StateOK},
	}
	if f.judged, err = simplelru.NewLRU[uint64, uint64](remembered, nil); err != nil {
		return nil, err
	}
	f.follower, err = l.Follow(ctx, ledger.Job{
		Name: name, CursorKind: kindCursor, SkipPast: !s.Backfill, Step: f.round,
		Filter: ledger.Filter{Kinds: []string{string(event.Turn), string(event.TurnPart), string(event.Retract)}},
		Linger: cmp.Or(o.pause, linger), Backoff: f.backoff, Log: o.Log,
	})
	return f, err
}

// A task is one turn in a round.
type task struct {
	verdict
	cause event.Record // what brought the turn up
	text  uint64       // a hash of what was judged
	skip  bool         // its verdict in the ledger stays as it is
	err   error
}

func (t *task) key() uint64 { return hashOf(t.pseudonym.String(), t.turnID) }

func (f *slowFeed) round(ctx context.Context, round *ledger.Round) error {
	setAside := round.Retry
	tasks, err := f.gather(ctx, round)
	if err != nil {
		return err
	}
	var workers errgroup.Group
	workers.SetLimit(f.Concurrency)
	for _, t := range tasks {
		workers.Go(func() error {
			f.do(ctx, t)
			return nil
		})
	}
	_ = workers.Wait() // each task keeps its own error

	answered := slices.ContainsFunc(tasks, func(t *task) bool { return t.judged })
	round.Retry = nil
	for _, t := range tasks {
		if f.mustRetry(ctx, t, answered) {
			round.Retry = append(round.Retry, t.cause.Seq)
		}
	}
	// Verdicts have been paid for, so wait for the ledger and do not ask again.
	for failures := 1; ; failures++ {
		err := f.store(ctx, round, tasks, !slices.Equal(round.Retry, setAside))
		if f.health.stored(err); err == nil {
			break
		}
		f.status(ctx)
		if err := backoff.Sleep(ctx, f.backoff.Wait(failures, err)); err != nil {
			return err
		}
	}
	for _, t := range tasks {
		if t.judged || errors.Is(t.err, judge.ErrNoVerdict) {
			f.judged.Add(t.key(), t.text)
		} else if !t.skip {
			f.judged.Remove(t.key())
		}
	}
	if len(tasks) > 0 {
		f.status(ctx)
	}
	if !answered && len(round.Retry) > 0 {
		return errNoAnswers
	}
	return nil
}

// gather returns the round's tasks: the turns that were set aside, and then new ones.
func (f *slowFeed) gather(ctx context.Context, round *ledger.Round) (tasks []*task, err error) {
	add := func(r event.Record) {
		s, ok := subjectOf(&r)
		if !ok || !f.samples(s) {
			return
		}
		tasks = slices.DeleteFunc(tasks, func(t *task) bool { return t.subject == s })
		tasks = append(tasks, &task{verdict: verdict{subject: s}, cause: r})
	}
	for _, seq := range round.Retry {
		r, err := f.ledger.ReadFacts(seq)
		if err != nil && !isGone(err) {
			return nil, err
		}
		add(r)
	}
	// There is always room for one new turn, whose success would show that the judge works.
	room := min(max(turnsPerWorker*f.Concurrency, len(tasks)+1), maxRetry)
	for r := range round.Records(ctx) {
		if len(tasks) >= room {
			break
		}
		add(r)
	}
	return tasks, nil
}

// samples says whether a turn is this judge's. It depends on the ids alone, so it never changes.
func (f *slowFeed) samples(s subject) bool {
	return f.Sample >= 1 || float64(hashOf(s.agent, s.turnID)>>11)/(1<<53) < f.Sample
}

// hashOf is the same in every process.
func hashOf(parts ...string) uint64 {
	h := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(h, "%d:%s", len(part), part)
	}
	return binary.BigEndian.Uint64(h.Sum(nil))
}

func (f *slowFeed) do(ctx context.Context, t *task) {
	r, err := f.ledger.Turn(t.agent, t.turnID)
	switch {
	case err != nil && !isGone(err):
		t.err, t.skip = err, true
		f.health.asked(err)
	// A retraction may be dated a little ahead, and then the ledger still shows the turn.
	case t.cause.Event.Type == event.Retract && (err != nil || t.cause.Stamp.Writer.MayRetract(r.Stamp.Writer)):
		t.retracted = t.cause.Event.Time
	case err == nil:
		t.turn, t.skip = r.Event, r.TextExpired
	}
	if !needsVerdict(t.turn) {
		return
	}
	t.text = hashOf(t.turn.Input, t.turn.Output, t.turn.Trigger, t.turn.Time.String())
	if text, ok := f.judged.Peek(t.key()); ok && text == t.text {
		t.skip = true
		return
	}
	t.findings, t.err = f.Judge.Judge(ctx, judge.Turn{Input: t.turn.Input, Output: t.turn.Output, Unprompted: t.turn.Trigger == event.TriggerAgent})
	t.judged = t.err == nil
	if !t.judged && ctx.Err() != nil {
		t.skip = true
		return
	}
	f.health.asked(t.err)
	if errors.Is(t.err, judge.ErrNoVerdict) {
		f.log.Warn("turn left unjudged", "record", t.cause.Seq, "err", t.err)
	} else if t.err != nil {
		f.status(ctx)
	}
}

// mustRetry decides what becomes of a task. An outage costs no turn: only one
// that keeps failing while others succeed is given up.
func (f *slowFeed) mustRetry(ctx context.Context, t *task, othersAnswered bool) bool {
	retry := t.err != nil && !errors.Is(t.err, judge.ErrNoVerdict)
	if retry && othersAnswered && ctx.Err() == nil && !errors.Is(t.err, judge.ErrBusy) {
		f.strikes[t.cause.Seq]++
		if f.strikes[t.cause.Seq] == maxStrikes {
			retry = false
			f.health.asked(judge.ErrNoVerdict)
			f.log.Warn("turn left unjudged: the judge fails on it and on no other", "record", t.cause.Seq, "err", t.err)
		}
	}
	if !retry {
		delete(f.strikes, t.cause.Seq)
	}
	return retry
}

// store commits the round's verdicts with its cursor, if there are any or if moved says so.
// What the ledger refuses is left out, since one turn must not stop a judge:
// its agent was erased a moment ago, or its text changed.
func (f *slowFeed) store(ctx context.Context, round *ledger.Round, tasks []*task, moved bool) error {
	b := ledger.Batch{Writer: writerOf(f.Judge.Name())}
	for _, t := range tasks {
		if t.skip || !isAlive(f.ledger, t.subject) {
			continue
		}
		retractions, evidence, err := t.amendments(f.ledger, f.Judge.Name(), nil)
		if err != nil {
			return err
		}
		b.Events = append(append(b.Events, retractions...), evidence...)
	}
	for len(b.Events) > 0 || moved {
		err := round.Commit(context.WithoutCancel(ctx), b)
		if err == nil {
			break
		}
		refusal, refused := errors.AsType[*event.Error](err)
		if !refused || refusal.Index < 0 {
			return err
		}
		f.log.Warn("the ledger refused a verdict", "code", refusal.Code, "agent", f.ledger.Pseudonym(b.Events[refusal.Index].AgentID))
		b.Events = slices.Delete(b.Events, refusal.Index, refusal.Index+1)
	}
	f.health.count(tasks)
	return nil
}
