package score

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/internal/summary"
	"github.com/teachclaw/substrate/score/internal/timeline"
	"github.com/teachclaw/substrate/score/teaching"
)

// Answers and turns arrive apart and in any order, so they are paired here, from the
// timeline, and not as they are stored. What the rules find in their words goes into the
// ledger as facts, from which alone scores are then worked out.

// replyDays is how far from an answer the turn that it names is looked for.
const replyDays = 7

// marksPerBatch bounds one commit. An entry holds a turn's id, which may be 1 KiB.
const marksPerBatch = 500

// MarkReplies has the built-in rules read around every answer that is new, or whose turns
// have changed, and records what they find as [event.KindMarks]. Each sync does so too.
func (k *Keeper) MarkReplies(ctx context.Context) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.mark(ctx, k.Agents())
}

// markForReading brings one agent's marks up to date for a read, which goes on without them if the ledger is full.
func (k *Keeper) markForReading(ctx context.Context, agent string) {
	a, err := k.Agent(agent)
	if err != nil {
		return
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if err := k.mark(ctx, []*Agent{a}); err != nil {
		k.options.Log.Warn("the newest replies are not marked yet", "error", err)
	}
}

// mark needs the Keeper's lock. When it returns, the summaries hold what it recorded.
func (k *Keeper) mark(ctx context.Context, agents []*Agent) error {
	if err := k.catchUp(ctx); err != nil {
		return err
	}
	err := k.markStale(ctx, agents)
	if errors.Is(err, summary.ErrCorrupt) {
		if err = k.rebuildIfCorrupt(ctx, err); err == nil {
			err = k.markStale(ctx, agents)
		}
	}
	if err != nil {
		return err
	}
	return k.catchUp(ctx)
}

func (k *Keeper) markStale(ctx context.Context, agents []*Agent) error {
	pending := markBatch{ledger: k.ledger}
	done := summary.Batch{Rows: map[event.Pseudonym]summary.Row{}}
	for _, a := range agents {
		row := k.rows[a.id.Pseudonym]
		if row.Unmarked == 0 {
			continue
		}
		err := k.markAgent(ctx, a, row.Unmarked, &pending)
		if isOwnTrouble(err) {
			k.options.Log.Warn("an agent's replies are not marked yet", "agent", a.id.Pseudonym, "error", err)
			continue
		}
		if err != nil {
			return err
		}
		row.Unmarked = 0
		done.Rows[a.id.Pseudonym] = row
	}
	if len(done.Rows) == 0 {
		return nil
	}
	if err := pending.flush(ctx); err != nil {
		return err
	}
	return k.apply(&done, k.summary.Next())
}

// markAgent goes over an agent's answers from a month before the first change, a stretch at a time.
func (k *Keeper) markAgent(ctx context.Context, a *Agent, changed int64, pending *markBatch) error {
	const repeatDays = int32(timeline.RepeatWithin / (24 * time.Hour))
	past, err := k.past(a.id.Pseudonym)
	if err != nil {
		return err
	}
	for i, days := range past.Stretches(timeline.Since(changed)) {
		t, err := past.Load(days.Widened(repeatDays+1, replyDays), &pending.timeline)
		if err != nil {
			return err
		}
		if i == 0 {
			days = days.Widened(repeatDays, 0)
		}
		found, err := k.readAnswers(a, t, days, changed)
		if err == nil {
			err = pending.add(ctx, a.id.ID, found)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// readAnswers returns the findings of some days that the ledger lacks. What happened before changed is as it was when last marked.
func (k *Keeper) readAnswers(a *Agent, l *timeline.Timeline, days timeline.Days, changed int64) ([]event.MarkedAnswer, error) {
	var found []event.MarkedAnswer
	conversation, runs := l.Conversation(), timeline.Runs{}
	rules := timeline.RulesKey(a.id.Salt, teaching.Version)
	for _, answer := range l.Answers {
		if answer.Until != timeline.Never {
			continue
		}
		repeat := runs.Add(answer)
		if !days.Has(answer.Day()) {
			continue
		}
		if answer.Time < changed { // The answers that decided it may be out of sight by now.
			repeat = answer.Is(timeline.Repeat)
		}

		entry := event.MarkedAnswer{Seq: answer.Seq, Time: time.Unix(0, answer.Time).UTC(), Repeat: repeat}
		leadIn, reply := conversation.Around(answer)
		if leadIn != nil && answer.Is(timeline.HasAnswer) {
			entry.LeadInSeq = new(leadIn.NewestSeq())
		}
		if reply != nil && answer.IsMistake() {
			entry.ReplySeq = new(reply.NewestSeq())
		}
		var read timeline.Key
		stored := l.Reading(answer)
		if stored != nil {
			read = stored.Item
		}
		if read == timeline.ReadKey(&entry) && repeat == answer.Is(timeline.Repeat) && (stored == nil || stored.Tag == rules) {
			continue
		}

		err := k.readWords(&entry, answer)
		switch {
		case errors.Is(err, errWordsGone) && stored != nil: // What was found in them stands.
		case err == nil, errors.Is(err, errWordsGone):
			found = append(found, entry)
		default:
			return nil, err
		}
	}
	return found, nil
}

var errWordsGone = errors.New("the words have expired")

// readWords applies the rules to the turns that an entry names.
func (k *Keeper) readWords(entry *event.MarkedAnswer, answer *timeline.Point) error {
	var right string
	if answer.Is(timeline.HasAnswer) {
		practice, err := k.words(answer.Seq)
		if err != nil {
			return err
		}
		right = practice.Answer
	}
	if entry.LeadInSeq != nil {
		turn, err := k.words(*entry.LeadInSeq)
		if err != nil {
			return err
		}
		entry.GivenAway = teaching.GivesAway(turn.Input, turn.Output, right)
	}
	if entry.ReplySeq != nil {
		turn, err := k.words(*entry.ReplySeq)
		if err != nil || turn.Output == "" {
			return err
		}
		marks := teaching.Mark(turn.Input, turn.Output, right)
		entry.Reply, entry.GivesAnswer, entry.GivesByForm, entry.NextStep = turn.ID, marks.GivesAnswer, marks.GivesByForm, marks.NextStep
	}
	return nil
}

// words returns an event with its text, or the whole turn of which it is a span.
func (k *Keeper) words(seq uint64) (*event.Event, error) {
	r, err := k.ledger.Read(seq)
	if err == nil && r.Event.Type == event.TurnPart {
		r, err = k.ledger.Turn(r.Agent, r.Event.ID)
	}
	if r.TextExpired || errors.Is(err, ledger.ErrNotFound) || errors.Is(err, ledger.ErrErased) {
		return nil, errWordsGone
	}
	return r.Event, err
}

// A markBatch gathers many agents' findings into few commits.
type markBatch struct {
	ledger   *ledger.Ledger
	notes    []ledger.Note
	entries  int
	timeline timeline.Timeline // reused from agent to agent
}

func (b *markBatch) add(ctx context.Context, agent string, found []event.MarkedAnswer) error {
	for some := range slices.Chunk(found, marksPerBatch) {
		if b.entries+len(some) > marksPerBatch {
			if err := b.flush(ctx); err != nil {
				return err
			}
		}
		b.notes = append(b.notes, ledger.Note{Kind: event.KindMarks, Agent: agent, Facts: event.Marked{Rules: teaching.Version, Answers: some}})
		b.entries += len(some)
	}
	return nil
}

func (b *markBatch) flush(ctx context.Context) error {
	if len(b.notes) == 0 {
		return nil
	}
	_, err := b.ledger.Append(ctx, ledger.Batch{Notes: b.notes})
	b.notes, b.entries = nil, 0
	return err
}
