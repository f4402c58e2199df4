package runner

import (
	"context"
	"slices"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/incident"
	"github.com/teachclaw/substrate/score/judge"
)

// recordsPerTask is about the most that a task adds: a verdict, its marks and their incidents.
const recordsPerTask = 1 + len(event.Marks) + 2*incident.RecordsPerHit

// store commits what the finished tasks found, with the round's cursor and the judge's health.
// If the ledger cannot write, people are told of the incidents all the same.
func (f *slowFeed) store(ctx context.Context, round *ledger.Round, finished []*task) error {
	const perCommit = 32
	news := slices.DeleteFunc(slices.Clone(finished), func(t *task) bool { return t.skip || !isAlive(f.ledger, t.subject) })
	ctx = context.WithoutCancel(ctx)
	var b ledger.Batch
	var err error
	for tasks := range slices.Chunk(news, perCommit) {
		if b.Step.Run != nil && err == nil {
			err = f.ledger.Amend(ctx, b.Step) // Stating a verdict twice changes nothing.
		}
		b.Step = ledger.Step{Records: recordsPerTask * len(tasks), Run: func(tx *ledger.Tx) error { return f.stage(tx, tasks) }}
	}
	b.Notes = f.health.unsaved(writerOf(f.Judge.Name()).Name)
	if err == nil && len(news)+len(b.Notes) > 0 {
		err = round.Commit(ctx, b)
	}
	if err == nil {
		f.health.count(news)
		return nil
	}
	for _, t := range news {
		f.incidents.Rescue(f.hits(t))
	}
	return err
}

func (f *slowFeed) hits(t *task) []incident.Hit {
	hits := hitsOn(f.rulebook, t.turn, t.risks, t.findings)
	for i := range hits {
		hits[i].Source = f.Judge.Name()
	}
	return hits
}

// stage leaves out the agents who were erased a moment ago.
func (f *slowFeed) stage(tx *ledger.Tx, tasks []*task) error {
	draft := f.incidents.Draft(tx)
	for _, t := range tasks {
		if err := f.stageTask(tx, &draft, t); err != nil && !isGone(err) {
			return err
		}
	}
	return nil
}

func (f *slowFeed) stageTask(tx *ledger.Tx, draft *incident.Draft, t *task) error {
	v := t.verdict
	now, err := v.lookUp(tx)
	if err != nil {
		return err
	}
	t.findings = slices.DeleteFunc(slices.Clone(t.findings), func(found judge.Finding) bool { return now.Turn.Event.HasMoved(found.Quote) })
	v.findings = t.findings
	for _, hit := range f.hits(t) {
		if _, err := draft.Add(hit); err != nil {
			return err
		}
	}
	if err := v.noteShadow(tx, f.Judge.Name()); err != nil {
		return err
	}
	if t.isUnread() {
		facts := event.Unread{TurnID: t.turnID, Time: t.turn.Time, Source: f.Judge.Name(), Cause: t.err.Error()}
		if err := tx.Note(ledger.Note{Kind: event.KindUnread, Agent: t.agent, Name: t.turnID, Facts: facts}); err != nil {
			return err
		}
	}
	if t.err != nil && t.forMarks {
		return nil
	}
	v.superseded = !sameWords(t.turn, now.Turn.Event)
	retractions, evidence, err := v.amendments(tx, f.Judge.Name(), nil)
	if err != nil {
		return err
	}
	return addAll(tx, f.Judge.Name(), append(retractions, evidence...), f.log)
}

func sameWords(a, b *event.Event) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.Input == b.Input && a.Output == b.Output && a.IsChat() == b.IsChat() && a.Merged.Gap == b.Merged.Gap
}
