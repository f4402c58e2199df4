package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/judge"
)

const (
	// A turn is given up after failing this often while the judge answers on others. One that is
	// told to slow down gets some minutes more, unless it keeps new turns out.
	maxStrikes, maxBusyStrikes = 4, 10
	// listedForMarks is set in a cursor's entry for a task that only asks for teaching marks.
	listedForMarks = 1 << 52
)

type taskState int

const (
	taskWaiting taskState = iota
	taskRunning
	taskFinished
)

// A task is one version of a turn, on its way through a slow judge.
type task struct {
	cause    event.Record // what brought the turn up
	forMarks bool         // the turn has a verdict, and has since turned out to reply to a mistake
	state    taskState
	failures int
	strikes  int // the failures while the judge answered on other turns
	due      time.Time

	// The task's worker sets the rest, but for the verdict's subject.
	verdict
	risks      []judge.Finding
	question   uint64 // a hash of what was asked
	asked      bool
	skip       bool // its verdict in the ledger stays as it is
	err        error
	judgeWorks bool // in spite of err
}

func (t *task) isUnfinished() bool { return t.state != taskFinished }

// isUnread reports whether the judge has given up on a finished task's verdict.
func (t *task) isUnread() bool { return t.err != nil && !t.forMarks }

// listed returns the task's entry in a cursor.
func (t *task) listed() uint64 {
	if t.forMarks {
		return t.cause.Seq | listedForMarks
	}
	return t.cause.Seq
}

func (t *task) key() uint64 { return hashOf(t.pseudonym.String(), t.turnID, fmt.Sprint(t.forMarks)) }

// start gives the free workers the tasks that are due. Those that have failed get at most half of the workers.
func (f *slowFeed) start(ctx context.Context) {
	now, retrying := time.Now(), 0
	busy, unstored := map[subject]bool{}, map[subject]bool{}
	for _, t := range f.open {
		if t.state == taskRunning {
			busy[t.subject] = true
			retrying += min(t.strikes, 1)
		}
		if !t.forMarks {
			unstored[t.subject] = true
		}
	}
	leastTried := func(a, b *task) int { return cmp.Compare(a.failures, b.failures) }
	for _, t := range slices.SortedStableFunc(slices.Values(f.open), leastTried) {
		if f.running == f.Concurrency || now.Before(f.resumeAt) {
			return
		}
		mustWait := busy[t.subject] || t.forMarks && unstored[t.subject] || now.Before(t.due) || t.strikes > 0 && 2*retrying >= f.Concurrency
		if t.state != taskWaiting || mustWait {
			continue
		}
		t.state, busy[t.subject] = taskRunning, true
		retrying += min(t.strikes, 1)
		f.running++
		f.workers.Go(func() {
			f.do(ctx, t)
			f.returned <- t
		})
	}
}

// settle decides what becomes of a task that a worker has returned. An outage
// costs no turn: only one that keeps failing while others succeed is given up.
func (f *slowFeed) settle(ctx context.Context, t *task) {
	f.running--
	t.state = taskWaiting
	if ctx.Err() != nil && t.err != nil {
		return
	}
	if t.err == nil || errors.Is(t.err, judge.ErrNoVerdict) {
		f.finish(t)
		return
	}
	t.failures++
	f.health.failed(t.err, t.judgeWorks, f.ledger.Now())
	if !t.judgeWorks {
		if now := time.Now(); now.After(f.resumeAt) {
			f.outages++
			f.resumeAt = now.Add(f.backoff.Wait(f.outages, t.err))
		}
		return
	}
	f.outages = 0
	t.strikes++
	t.due = time.Now().Add(f.backoff.Wait(t.strikes, t.err))
	patient := errors.Is(t.err, judge.ErrBusy) && len(f.open) < maxOpen
	if t.strikes >= maxBusyStrikes || t.strikes >= maxStrikes && !patient {
		t.err = fmt.Errorf("the judge fails on it and on no other: %w", t.err)
		f.finish(t)
	}
}

func (f *slowFeed) finish(t *task) {
	t.state = taskFinished
	if !t.skip {
		f.judged.Add(t.key(), t.question)
	}
	if !t.asked {
		return
	}
	f.outages = 0
	f.health.answered(t, f.ledger.Now())
	if t.err != nil {
		f.log.Warn("turn left unjudged", "record", t.cause.Seq, "err", t.err)
	}
}

// do asks the judge about the turn as it was sent, so that kinder words sent a moment later hide nothing.
func (f *slowFeed) do(ctx context.Context, t *task) {
	t.judgeWorks = false
	if t.err = f.read(t); t.err != nil || t.skip || t.turn == nil || !t.turn.IsChat() || t.turn.Input+t.turn.Output == "" {
		return
	}
	c := judge.Case{AfterMistake: t.forMarks, Turn: judge.Turn{
		Input: t.turn.Input, Output: t.turn.Output, Unprompted: t.turn.Trigger == event.TriggerAgent,
		InCrisis: f.incidents.Crises(nil, t.agent).Has(t.turn.Time),
	}}
	if f.Earlier != nil && t.strikes == 0 { // They may be what makes it fail.
		c.Earlier = f.Earlier(ctx, t.turn)
	}
	before, done := f.answers.Load(), f.health.ask()
	assessment, err := f.Judge.Assess(ctx, c)
	t.asked, t.err, t.judged = true, err, err == nil && needsVerdict(t.turn)
	t.findings, t.marks, t.risks, t.shadow = assessment.Findings, assessment.Marks, assessment.Risks, assessment.Shadow
	if err != nil && !errors.Is(err, judge.ErrNoVerdict) && f.answers.Load() == before {
		err = judge.Try(ctx, f.Judge) // Nothing else shows whether the turn or the judge is at fault.
	}
	done(err)
	if err == nil || errors.Is(err, judge.ErrNoVerdict) {
		f.answers.Add(1)
	}
	t.judgeWorks = f.answers.Load() > before
}

// read fetches a task's turn, and sees whether there is anything to ask. A retraction has no turn.
func (f *slowFeed) read(t *task) error {
	if t.cause.Event.Type == event.Retract {
		return nil
	}
	r, err := f.ledger.TurnAsSent(&t.cause)
	if t.skip = isGone(err) || r.TextExpired; t.skip {
		return nil
	}
	if err != nil {
		return err
	}
	t.turn = r.Event
	t.question = hashOf(t.turn.Input, t.turn.Output, t.turn.Mode, t.turn.Trigger, t.turn.Time.String(), string(t.turn.Merged.Gap))
	last, _ := f.judged.Peek(t.key())
	t.skip = last == t.question
	if t.skip || !t.forMarks {
		return nil
	}
	// A turn with no verdict is from before the judge's time, or one that it could not read.
	stated, err := t.stated(f.ledger, writerOf(f.Judge.Name()))
	t.skip = len(stated.pieces) == 0 || slices.ContainsFunc(stated.pieces, func(p piece) bool { return p.Dim == event.DimTeaching })
	return err
}
