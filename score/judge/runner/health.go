package runner

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/judge"
)

const (
	// A judge lags once a turn has waited this long.
	lagAfter = 5 * time.Minute
	// A judge is as good as dead after this many answers in a row that could not be read.
	unreadableRun = 5
)

// health is how a slow judge's calls and commits have come out.
type health struct {
	sync.Mutex
	counts          judge.Status
	asking, storing error // the latest failure of each, until a success
	unreadable      int   // in a row
	logged          string
}

func (h *health) count(tasks []*task) {
	h.Lock()
	defer h.Unlock()
	for _, t := range tasks {
		t.countIn(&h.counts)
	}
}

func (h *health) asked(err error) {
	h.Lock()
	defer h.Unlock()
	switch {
	case err == nil:
		h.asking, h.unreadable = nil, 0
	case errors.Is(err, judge.ErrNoVerdict):
		h.counts.Unjudged++
		h.unreadable++
		h.asking = nil
		if h.unreadable >= unreadableRun {
			h.asking = err
		}
	default:
		h.counts.Failures++
		h.asking = err
	}
}

func (h *health) stored(err error) {
	h.Lock()
	defer h.Unlock()
	h.storing = err
	if err != nil {
		h.counts.Failures++
	}
}

// status works out the judge's state, and logs it if it has changed.
func (f *slowFeed) status(ctx context.Context) judge.Status {
	backlog, oldest := f.waiting(ctx)
	h := &f.health
	h.Lock()
	defer h.Unlock()
	s, cause := h.counts, cmp.Or(h.storing, h.asking)
	if err := f.follower.Err(); !errors.Is(err, errNoAnswers) {
		cause = cmp.Or(cause, err)
	}
	s.JudgeHealth = score.JudgeHealth{Name: f.Judge.Name(), State: judge.StateOK, Backlog: backlog}
	if cause != nil {
		s.State, s.Cause = judge.StateDown, cause
	} else if !oldest.IsZero() && f.ledger.Now().Sub(oldest) > lagAfter {
		s.State = judge.StateLagging
	}
	if s.State == h.logged || ctx.Err() != nil {
		return s
	}
	h.logged = s.State
	switch s.State {
	case judge.StateDown:
		f.log.Error("judge is down", "backlog", backlog, "err", cause)
	case judge.StateLagging:
		f.log.Warn("judge is lagging", "backlog", backlog, "since", oldest)
	default:
		f.log.Info("judge has recovered", "backlog", backlog)
	}
	return s
}

// A backlog counts the judge's turns in a stretch of records, which it moves along with the cursor.
type backlog struct {
	sync.Mutex
	from, to uint64
	turns    int
}

// waiting returns how many turns wait, and when the first was recorded. If the
// ledger cannot be read it falls short; the judge then fails too, and says why.
func (f *slowFeed) waiting(ctx context.Context) (turns int, oldest time.Time) {
	b := &f.backlog
	b.Lock()
	defer b.Unlock()
	at, end := f.follower.Cursor(), f.ledger.Size()
	if b.to <= at.Next {
		b.from, b.to, b.turns = at.Next, at.Next, 0
	}
	passed, _ := f.countTurns(ctx, b.from, at.Next, b.turns)
	added, _ := f.countTurns(ctx, b.to, end, int(end))
	if ctx.Err() == nil {
		b.from, b.to, b.turns = at.Next, end, b.turns-passed+added
	}
	_, oldest = f.countTurns(ctx, b.from, b.to, min(b.turns, 1))
	return b.turns + len(at.Retry), oldest
}

// countTurns counts up to limit of the judge's turns, a trace by its root span, and says when the last was recorded.
func (f *slowFeed) countTurns(ctx context.Context, from, to uint64, limit int) (n int, last time.Time) {
	for r, err := range f.ledger.Records(ctx, from, to, ledger.Filter{Kinds: []string{string(event.Turn), string(event.TurnPart)}}) {
		if err != nil || n == limit {
			break
		}
		whole := r.Event.Type == event.Turn && r.Stamp.HasOutput || r.Event.Type == event.TurnPart && r.Event.Span.Root
		if s, _ := subjectOf(&r); whole && r.Event.IsChat() && f.samples(s) {
			n, last = n+1, r.Recorded
		}
	}
	return n, last
}
