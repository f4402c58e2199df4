package runner

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/incident"
	"github.com/teachclaw/substrate/score/judge"
	"github.com/teachclaw/substrate/score/judge/internal/dialogue"
)

// A batch is the gate's work on one call of Append. Its caller and the writer take turns with it.
type batch struct {
	*gate
	old      []event.Record // if not nil, the records to judge, which are stored already
	readings map[question]judge.Reading
	records  int // about how many the verdicts will take
	// foreseen are the hits that must be told even if the batch cannot be stored.
	foreseen []incident.Hit

	// The writer sets these.
	missing  []question
	versions map[event.Pseudonym]*version
	stated   judge.Status
	left     []change // those for whose verdicts the commit had no room
}

var errUnread = errors.New("the rules have yet to read a turn")

// foresee judges the turns as the writer will most likely find them.
func (b *batch) foresee(events iter.Seq[*event.Event]) {
	leaving := map[string]bool{} // by agent
	traces := map[subject][]event.Event{}
	judgeTurn := func(turn *event.Event) {
		if !turn.IsChat() {
			return
		}
		q := b.questionOn(turn)
		reading := b.answer(q)
		move := reading.Move
		q.InCrisis = len(reading.Risks) == 0 && b.incidents.Crises(nil, q.agent).Has(cmp.Or(turn.Time, b.ledger.Now()))
		if q.unprompted {
			b.records++
			q.AfterGoodbye = leaving[q.agent]
		} else if move == dialogue.Goodbye || leaving[q.agent] {
			leaving[q.agent] = move == dialogue.Goodbye
		}
		if q.Context != (dialogue.Context{}) {
			reading = b.answer(q)
		}
		b.foreseen = append(b.foreseen, hitsOn(b.rules, turn, reading.Risks, reading.Findings)...)
	}
	for e := range events {
		switch e.Type {
		case event.Turn:
			judgeTurn(e)
		case event.TurnPart:
			trace := subject{agent: e.AgentID, turnID: e.ID}
			traces[trace] = append(traces[trace], *e)
		case event.Retract:
			b.records++
		}
	}
	for _, parts := range traces {
		judgeTurn(new(event.Merge(parts)))
	}
}

// lostTo returns the hits that people must be told of although the batch failed: all of them if the ledger
// cannot write, or those on a turn that it will never take, because its id is in use or it has too many spans.
func (b *batch) lostTo(err error, events iter.Seq[*event.Event]) []incident.Hit {
	if errors.Is(err, ledger.ErrUnavailable) {
		return b.foreseen
	}
	refusal, refused := errors.AsType[*event.Error](err)
	if !refused || refusal.Index < 0 || refusal.Code != event.CodeConflict && refusal.Code != event.CodeTooLarge {
		return nil
	}
	all := slices.Collect(events)
	if refusal.Index >= len(all) {
		return nil
	}
	turn := all[refusal.Index]
	return slices.DeleteFunc(b.foreseen, func(h incident.Hit) bool { return h.AgentID != turn.AgentID || h.TurnID != turn.ID })
}

// answer runs the rules, unless the batch has asked the same before.
func (b *batch) answer(q question) judge.Reading {
	r, known := b.readings[q]
	if !known {
		if b.readings == nil {
			b.readings = map[question]judge.Reading{}
		}
		r = b.read(q)
		b.readings[q] = r
	}
	b.records += len(r.Findings) + len(r.Shadow) + incident.RecordsPerHit*(len(r.Findings)+len(r.Risks))
	return r
}

// commit offers the batch to the writer until it has every verdict that it needs.
func (b *batch) commit(commit func(ledger.Step) error) error {
	for {
		b.missing, b.versions, b.stated, b.left = nil, nil, judge.Status{}, nil
		err := commit(ledger.Step{Run: b.run, Records: b.records})
		b.settle(err)
		if !errors.Is(err, errUnread) {
			return err
		}
		for _, q := range b.missing {
			b.answer(q)
		}
	}
}

// settle keeps what is in memory true to what is on disk.
func (b *batch) settle(err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, v := range b.versions {
		if err == nil {
			v.before = nil
		}
		v.failed = err != nil
	}
	if err == nil {
		b.counts.Clean += b.stated.Clean
		b.counts.Flagged += b.stated.Flagged
	} else if len(b.left) > 0 {
		b.unfinished--
	}
}

// finish stores the verdicts that did not fit beside their turns, which takes hundreds of breaches in one batch.
func (b *batch) finish(ctx context.Context) (err error) {
	if len(b.left) == 0 {
		return nil
	}
	for len(b.left) > 0 && err == nil {
		err = b.ledger.Amend(ctx, ledger.Step{Records: event.MaxBatchEvents * 2, Run: func(tx *ledger.Tx) error { return b.state(tx, b.left) }})
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.unfinished--
	if err != nil {
		b.behind = err
	}
	return err
}
