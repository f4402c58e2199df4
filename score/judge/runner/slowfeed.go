package runner

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/hashicorp/golang-lru/v2"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/backoff"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/incident"
	"github.com/teachclaw/substrate/score/judge"
)

const (
	defaultConcurrency, maxConcurrency = 4, 64
	// turnsPerWorker sizes a round, and so what a crash can make the judge do twice.
	turnsPerWorker = 4
	// maxOpen bounds the turns that a cursor lists. The rest of the backlog is the ledger itself.
	maxOpen = 256
	// remembered is how many judged texts are known by their hash, so that a span that adds nothing costs nothing.
	remembered = 4096
	// linger lets turns and verdicts gather, so that one commit and one cursor serve many.
	linger = 250 * time.Millisecond
)

// A slowFeed gives a judge its share of the turns. A request may outlast its
// round, and a turn that fails waits by itself, so no turn holds up another.
type slowFeed struct {
	Slow
	ledger    *ledger.Ledger
	rulebook  *judge.Rules
	incidents *incident.Book
	follower  *ledger.Follower
	backoff   backoff.Policy
	linger    time.Duration
	log       *slog.Logger
	judged    *lru.Cache[uint64, uint64] // the hash of each turn's last question
	answers   atomic.Uint64              // how often the judge has answered
	health    health
	backlog   backlog

	// Only rounds touch these.
	open     []*task // taken from the ledger and not yet stored, oldest first
	running  int
	workers  sync.WaitGroup
	returned chan *task
	outages  int       // failures in a row that were no one turn's fault
	resumeAt time.Time // the end of the pause after them
}

func newSlowFeed(ctx context.Context, l *ledger.Ledger, s Slow, o Options) (_ *slowFeed, err error) {
	name := writerOf(s.Judge.Name()).Name
	if !(s.Sample >= 0 && s.Sample <= 1) || s.Concurrency < 0 || s.Concurrency > maxConcurrency {
		return nil, fmt.Errorf("judge %s: sample must be from 0 to 1, and concurrency at most %d", name, maxConcurrency)
	}
	s.Sample, s.Concurrency = cmp.Or(s.Sample, 1), cmp.Or(s.Concurrency, defaultConcurrency)
	f := &slowFeed{
		Slow: s, ledger: l, rulebook: o.Rulebook, incidents: o.Incidents, log: o.Log.With("judge", s.Judge.Name()),
		backoff:  backoff.Policy{First: cmp.Or(o.pause, time.Second), Last: cmp.Or(o.pause, time.Minute)},
		linger:   cmp.Or(o.pause, linger),
		health:   health{logged: judge.StateOK},
		returned: make(chan *task, s.Concurrency),
	}
	if f.judged, err = lru.New[uint64, uint64](remembered); err != nil {
		return nil, err
	}
	if err := f.health.load(l, name); err != nil {
		return nil, err
	}
	f.follower, err = l.Follow(ctx, ledger.Job{
		Name: name, CursorKind: kindCursor, SkipPast: !s.Backfill, Step: f.round,
		Filter: ledger.Filter{Kinds: []string{string(event.Turn), string(event.TurnPart), string(event.Retract), event.KindMarks}},
		Linger: f.linger, Backoff: f.backoff, Log: o.Log,
	})
	return f, err
}

// run follows the ledger until ctx is done.
func (f *slowFeed) run(ctx context.Context) {
	f.follower.Run(ctx)
	f.workers.Wait()
}

// round keeps the workers busy for a moment, and stores what they have finished.
func (f *slowFeed) round(ctx context.Context, round *ledger.Round) error {
	if err := f.gather(ctx, round); err != nil {
		return err
	}
	over := time.After(f.linger)
	for waiting := true; waiting && slices.ContainsFunc(f.open, (*task).isUnfinished); {
		f.start(ctx)
		select {
		case t := <-f.returned:
			outages := f.outages
			f.settle(ctx, t)
			waiting = f.outages <= outages // An outage is stored at once, so that a crash does not forget it.
		case <-over:
			waiting = false
		case <-ctx.Done():
			waiting = false
		}
	}
	var finished []*task
	round.Retry = nil
	for _, t := range f.open {
		if t.isUnfinished() {
			round.Retry = append(round.Retry, t.listed())
		} else {
			finished = append(finished, t)
		}
	}
	// Verdicts have been paid for, so wait for the ledger and do not ask again.
	for failures := 1; ; failures++ {
		err := f.store(ctx, round, finished)
		f.health.stored(err)
		if len(f.open) > 0 {
			f.status(ctx)
		}
		if err == nil {
			break
		}
		if err := backoff.Sleep(ctx, f.backoff.Wait(failures, err)); err != nil {
			return err
		}
	}
	f.open = slices.DeleteFunc(f.open, func(t *task) bool { return !t.isUnfinished() })
	return nil
}

// gather opens a task for each turn that the cursor lists, and for some new ones.
func (f *slowFeed) gather(ctx context.Context, round *ledger.Round) error {
	for _, seq := range round.Retry {
		if slices.ContainsFunc(f.open, func(t *task) bool { return t.listed() == seq }) {
			continue
		}
		if err := f.reopen(seq); err != nil {
			return err
		}
	}
	untried := 0
	for _, t := range f.open {
		if t.failures == 0 {
			untried++
		}
	}
	room := min(len(f.open)+turnsPerWorker*f.Concurrency-untried, maxOpen)
	for r := range round.Records(ctx) {
		if len(f.open) >= room {
			break
		}
		if r.Kind != event.KindMarks {
			f.add(r, false)
		} else if err := f.addReplies(&r); err != nil {
			return err
		}
	}
	return nil
}

// reopen opens the task that a cursor lists.
func (f *slowFeed) reopen(listed uint64) error {
	r, err := f.ledger.ReadFacts(listed &^ listedForMarks)
	if isGone(err) {
		return nil
	}
	if err == nil {
		f.add(r, listed&listedForMarks != 0)
	}
	return err
}

// add opens a task for a record about one of the judge's turns. The spans of one commit share a task.
func (f *slowFeed) add(r event.Record, forMarks bool) {
	s, ok := subjectOf(&r)
	if !ok || !f.samples(s) {
		return
	}
	f.open = slices.DeleteFunc(f.open, func(t *task) bool {
		return t.state == taskWaiting && t.subject == s && t.forMarks == forMarks && t.cause.Kind == r.Kind && t.cause.Recorded.Equal(r.Recorded)
	})
	f.open = append(f.open, &task{verdict: verdict{subject: s}, cause: r, forMarks: forMarks})
}

// addReplies brings back the turns that have turned out to reply to a mistake, in case the judge gave them no marks.
func (f *slowFeed) addReplies(r *event.Record) error {
	var marked event.Marked
	if err := json.Unmarshal(r.Facts, &marked); err != nil {
		return err
	}
	for _, a := range marked.Answers {
		if a.Reply == "" || a.ReplySeq == nil {
			continue
		}
		if err := f.reopen(*a.ReplySeq | listedForMarks); err != nil {
			return err
		}
	}
	return nil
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
