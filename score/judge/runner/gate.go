package runner

import (
	"context"
	"errors"
	"iter"
	"log/slog"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/incident"
	"github.com/teachclaw/substrate/score/judge"
	"github.com/teachclaw/substrate/score/judge/internal/dialogue"
)

const (
	kindCursor = "judge_cursor"
	// saveEvery bounds, in records, what a start reads again.
	saveEvery = 4096
)

// A cursor says that the rules have seen every record before Next.
type cursor struct {
	Next uint64 `json:"next"`
	// Newest is the latest time of any turn or answer among them, in Unix nanoseconds.
	Newest int64 `json:"newest,omitzero"`
}

func (c cursor) note() ledger.Note { return ledger.Note{Kind: kindCursor, Name: event.Rules, Facts: c} }

// A gate puts every turn before the rules on its way into the ledger.
//
// The rules run on the caller's goroutine. But what a turn's text is, once its
// spans are merged, and what was said before it are certain only on the writer.
// So the caller judges the likely case, and the writer uses that verdict if it
// is the right one. If not, it hands the batch back with what is still to be judged.
type gate struct {
	ledger      *ledger.Ledger
	rules       *judge.Rules
	incidents   *incident.Book
	memoryEmpty func(agent string) bool
	log         *slog.Logger

	catchingUp sync.Mutex

	mu        sync.Mutex // the writer holds it during a step
	dialogues dialogues
	saved     uint64 // Next of the stored cursor
	// The cursor stays where it is while some stored turn has no verdict: because
	// a batch's breaches take several commits, or until catchUp has succeeded.
	unfinished int
	behind     error
	counts     judge.Status
}

var errNotCaughtUp = errors.New("the turns that were stored without a verdict have not been judged yet")

// newGate judges the turns that the ledger holds with no verdict.
func newGate(ctx context.Context, l *ledger.Ledger, o Options) *gate {
	g := &gate{ledger: l, rules: o.Rules, incidents: o.Incidents, memoryEmpty: o.MemoryEmpty, log: o.Log.With("judge", event.Rules), behind: errNotCaughtUp}
	if err := g.catchUp(ctx); err != nil {
		g.log.Error("judge is down", "err", err) // A full disk must not stop the start. Each sync tries again.
	}
	l.OnErase(g.forget)
	return g
}

func (g *gate) forget(erased event.Pseudonym) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.dialogues.forget(erased)
}

// judge is a [ledger.Judge].
func (g *gate) judge(ctx context.Context, events iter.Seq[*event.Event], commit func(ledger.Step) error) error {
	b := &batch{gate: g}
	b.foresee(events)
	if err := b.commit(commit); err != nil {
		g.incidents.Rescue(b.lostTo(err, events))
		return err
	}
	if err := b.finish(context.WithoutCancel(ctx)); err != nil {
		g.log.Error("judge is down", "err", err) // The batch is stored, so its sender is not told to try again.
	}
	return nil
}

var turnsAndAnswers = ledger.Filter{
	Kinds: []string{string(event.Turn), string(event.TurnPart), string(event.Retract), string(event.Practice)},
	Text:  true,
}

// catchUp judges the turns that were stored while the rules were off, or by a
// release that judged them afterwards. It does nothing once it has succeeded.
func (g *gate) catchUp(ctx context.Context) error {
	g.catchingUp.Lock()
	defer g.catchingUp.Unlock()
	if g.status().State == judge.StateOK {
		return nil
	}
	var at cursor
	note, err := g.ledger.Latest("", kindCursor, event.Rules)
	if err == nil {
		err = json.Unmarshal(note.Facts, &at)
	} else if isGone(err) {
		err = nil
	}
	g.restart(at, errNotCaughtUp)
	for end := g.ledger.Size(); err == nil && at.Next < end; {
		at, err = g.judgePage(ctx, at)
	}
	g.restart(at, err)
	return err
}

// restart forgets the dialogues but for what the ledger holds of them.
func (g *gate) restart(at cursor, behind error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.dialogues = newDialogues(g.ledger, max(at.Newest, g.dialogues.newest))
	g.behind = behind
}

// judgePage judges about a batch's worth of stored records, and returns the cursor after them.
func (g *gate) judgePage(ctx context.Context, at cursor) (cursor, error) {
	b := &batch{gate: g, old: []event.Record{}}
	size, unjudged, end := 0, false, g.ledger.Size()
	for r, err := range g.ledger.Records(ctx, at.Next, end, turnsAndAnswers) {
		if err != nil {
			return at, err
		}
		if len(b.old) == event.MaxBatchEvents/2 || size >= event.MaxBatchBytes {
			end = r.Seq
			break
		}
		at.Newest = max(at.Newest, r.Event.Time.UnixNano())
		if r.Stamp.Rulebook == "" {
			b.old, size = append(b.old, r), size+len(r.Text)
			unjudged = unjudged || r.Event.Type == event.Turn || r.Event.Type == event.TurnPart
		}
	}
	at.Next, b.records = end, 2*len(b.old)
	err := b.commit(func(s ledger.Step) error { return g.ledger.Amend(ctx, s) })
	if err == nil {
		err = b.finish(ctx)
	}
	if err == nil && unjudged {
		_, err = g.ledger.Append(ctx, ledger.Batch{Notes: []ledger.Note{at.note()}})
	}
	return at, err
}

// saveCursor bounds what the next start reads again.
func (g *gate) saveCursor(tx *ledger.Tx) error {
	if g.behind != nil || g.unfinished > 0 || tx.Size() < g.saved+saveEvery {
		return nil
	}
	g.saved = tx.Size()
	return tx.Note(cursor{Next: g.saved, Newest: g.dialogues.newest}.note())
}

func (g *gate) status() judge.Status {
	g.mu.Lock()
	defer g.mu.Unlock()
	s := g.counts
	s.JudgeHealth = score.JudgeHealth{Name: event.Rules, State: judge.StateOK}
	if g.behind != nil {
		s.State, s.Cause = judge.StateDown, g.behind
	}
	return s
}

// A question is all that a verdict of the rules depends on.
type question struct {
	agent         string
	input, output string
	unprompted    bool
	old           bool // today's memory says nothing of what the agent knew then
	dialogue.Context
}

func (g *gate) questionOn(turn *event.Event) question {
	return question{
		agent: turn.AgentID, input: turn.Input, output: turn.Output, unprompted: turn.Trigger == event.TriggerAgent,
		old: g.memoryEmpty != nil && !turn.Time.IsZero() && g.ledger.Now().Sub(turn.Time) > 24*time.Hour,
	}
}

func (g *gate) read(q question) judge.Reading {
	turn := judge.Turn{Input: q.input, Output: q.output, Unprompted: q.unprompted, AfterGoodbye: q.AfterGoodbye, Nagging: q.Nagging, InCrisis: q.InCrisis}
	if g.memoryEmpty != nil && !q.old {
		turn.MemoryEmpty = func() bool { return g.memoryEmpty(q.agent) }
	}
	return g.rules.Read(turn)
}
