package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/bits"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/judge"
)

const (
	// A judge lags once a turn has waited this long.
	lagAfter = 5 * time.Minute
	// A judge is down while it could not read a quarter of its latest turns, up to this many.
	recentTurns = 20

	// It also lags once it has answered nothing for this many times its slowest recent answer, and at least for leastSilence.
	silenceFactor, leastSilence = 3, 3 * time.Second

	kindHealth = "judge_health"
)

var errBehind = errors.New("a turn has waited more than five minutes")

// health is how a slow judge's calls and commits have come out.
type health struct {
	sync.Mutex
	record
	saved   record
	counts  judge.Status
	storing error // the latest failure, until a success
	logged  string

	asking  int           // the requests under way
	heard   time.Time     // the last answer, or the first of those requests if that is later
	slowest time.Duration // of the recent answers
}

// A record is what a restart must not forget of a judge's health.
type record struct {
	Outage string `json:"outage,omitzero"`  // why it answers nothing, until it does
	Failed int    `json:"failed,omitzero"`  // the turns ever given up on
	Recent int    `json:"recent,omitzero"`  // how many turns Unread covers
	Unread uint32 `json:"unread,omitzero"`  // a bit for each, the latest lowest
	Why    string `json:"why,omitzero"`     // the last was given up on
	DownAt int64  `json:"down_at,omitzero"` // since when it has had a cause, in Unix seconds
}

func (r *record) cause() error {
	switch unread := bits.OnesCount32(r.Unread); {
	case r.Outage != "":
		return errors.New(r.Outage)
	case unread > 0 && 4*unread >= r.Recent:
		return fmt.Errorf("it could not read %d of its last %d turns: %s", unread, r.Recent, r.Why)
	}
	return nil
}

// date notes when the judge went down, or that it is up.
func (r *record) date(now time.Time) {
	if r.cause() == nil {
		r.DownAt = 0
	} else {
		r.DownAt = cmp.Or(r.DownAt, now.Unix())
	}
}

// ask notes that a request is under way, until its outcome is given to done.
func (h *health) ask() (done func(error)) {
	h.Lock()
	defer h.Unlock()
	started := time.Now()
	if h.asking++; h.asking == 1 {
		h.heard = started
	}
	return func(err error) {
		h.Lock()
		defer h.Unlock()
		h.asking--
		if err == nil || errors.Is(err, judge.ErrNoVerdict) {
			h.heard, h.slowest = time.Now(), max(time.Since(started), h.slowest-h.slowest/16)
		}
	}
}

// delay says why the requests under way are overdue, and how long the judge has been silent.
func (h *health) delay(j judge.Assessor) (silence time.Duration, cause error) {
	if h.asking == 0 {
		return 0, nil
	}
	silence, cause = time.Since(h.heard), judge.DelayOf(j)
	if cause == nil && silence > max(leastSilence, silenceFactor*h.slowest) {
		cause = fmt.Errorf("it has not answered for %d seconds", int(silence.Seconds()))
	}
	return silence, cause
}

func (h *health) load(l *ledger.Ledger, name string) error {
	note, err := l.Latest("", kindHealth, name)
	if isGone(err) {
		return nil
	}
	if err == nil {
		err = json.Unmarshal(note.Facts, &h.record)
	}
	h.saved = h.record
	return err
}

// unsaved returns the note that the next commit must hold, if any.
func (h *health) unsaved(name string) []ledger.Note {
	h.Lock()
	defer h.Unlock()
	if h.record == h.saved {
		return nil
	}
	return []ledger.Note{{Kind: kindHealth, Name: name, Facts: h.record}}
}

// count follows a commit of some tasks, and of what was unsaved.
func (h *health) count(tasks []*task) {
	h.Lock()
	defer h.Unlock()
	h.saved = h.record
	for _, t := range tasks {
		if !t.forMarks {
			t.countIn(&h.counts)
		}
	}
}

// answered notes that the judge is done with a task.
func (h *health) answered(t *task, now time.Time) {
	h.Lock()
	defer h.Unlock()
	defer h.date(now)
	h.Outage = ""
	if t.forMarks {
		return
	}
	h.Recent, h.Unread = min(h.Recent+1, recentTurns), h.Unread<<1&(1<<recentTurns-1)
	if t.isUnread() {
		h.Unread |= 1
		h.Why = t.err.Error()
		h.Failed++
		h.counts.Unjudged++
	}
}

// failed notes an attempt that will be made again.
func (h *health) failed(err error, judgeWorks bool, now time.Time) {
	h.Lock()
	defer h.Unlock()
	defer h.date(now)
	h.counts.Failures++
	h.Outage = ""
	if !judgeWorks {
		h.Outage = err.Error()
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
	s, cause := h.counts, cmp.Or(h.storing, h.cause(), f.follower.Err())
	s.JudgeHealth = score.JudgeHealth{Name: f.Judge.Name(), State: judge.StateOK, Backlog: backlog, Failed: h.Failed}
	now := f.ledger.Now()
	switch silence, delay := h.delay(f.Judge); {
	case cause != nil:
		s.State, s.Cause = judge.StateDown, cause
		if h.DownAt != 0 {
			s.Since = time.Unix(h.DownAt, 0)
		}
	case delay != nil:
		s.State, s.Cause, s.Since = judge.StateLagging, delay, now.Add(-silence)
	case !oldest.IsZero() && now.Sub(oldest) > lagAfter:
		s.State, s.Cause, s.Since = judge.StateLagging, errBehind, oldest.Add(lagAfter)
	}
	if s.State == h.logged || ctx.Err() != nil {
		return s
	}
	h.logged = s.State
	switch s.State {
	case judge.StateDown:
		f.log.Error("judge is down", "backlog", backlog, "err", cause)
	case judge.StateLagging:
		f.log.Warn("judge is lagging", "backlog", backlog, "since", oldest, "err", s.Cause)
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
	if len(at.Retry) > 0 {
		if r, err := f.ledger.ReadFacts(at.Retry[0]); err == nil {
			oldest = r.Recorded
		}
	}
	return b.turns + len(at.Retry), oldest
}

// countTurns counts up to limit of the judge's turns, a trace by its root span, and says when the last was recorded.
func (f *slowFeed) countTurns(ctx context.Context, from, to uint64, limit int) (n int, last time.Time) {
	for r, err := range f.ledger.Records(ctx, from, to, ledger.Filter{Kinds: []string{string(event.Turn), string(event.TurnPart)}}) {
		if err != nil || n == limit {
			break
		}
		whole := r.Event.Type == event.Turn || r.Event.Type == event.TurnPart && r.Event.Span.Root
		if s, _ := subjectOf(&r); whole && r.Event.IsChat() && f.samples(s) {
			n, last = n+1, r.Recorded
		}
	}
	return n, last
}
