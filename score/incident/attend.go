package incident

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/backoff"
	"github.com/teachclaw/substrate/ledger/event"
)

// Validate refuses a note that is too long.
func (a Acknowledgement) Validate() error {
	const maxNoteBytes = 4096
	if len(a.Note) > maxNoteBytes {
		return &event.Error{Code: event.CodeTooLarge, Index: -1, Field: "note", Message: "a note may be at most 4096 bytes"}
	}
	return nil
}

// Acknowledge closes an incident, in one commit with the events that follow from that, and
// returns it. An acknowledged one may still be called a false alarm. Any other repeat changes nothing.
func (b *Book) Acknowledge(ctx context.Context, id string, a Acknowledgement, by event.Writer, with []event.Event) (Incident, error) {
	found, err := b.Find(id)
	if err == nil && found.Unstored {
		err = b.storeWaiting(ctx)
	}
	if err != nil {
		return Incident{}, err
	}
	step := ledger.Step{Records: 2, Run: func(tx *ledger.Tx) error {
		e := b.staged(tx, found.AgentID).entry(id)
		if e == nil {
			return ErrUnknown
		}
		if !e.Incident.IsOpen() && (!a.FalseAlarm || e.Incident.State == StateFalseAlarm) {
			return errRepeat
		}
		return e.acknowledge(tx, a, by)
	}}
	_, err = b.ledger.Append(ctx, ledger.Batch{Writer: by, Events: with, Step: step, Vital: true})
	if err != nil && !errors.Is(err, errRepeat) {
		return Incident{}, err
	}
	return b.Find(id)
}

var errRepeat = errors.New("the incident is acknowledged already")

func (e *entry) acknowledge(tx *ledger.Tx, a Acknowledgement, by event.Writer) error {
	i := &e.Incident
	e.Type, e.At, e.Writer = Acknowledged, tx.Now(), by
	i.State, i.AcknowledgedAt, i.AcknowledgedBy = StateAcknowledged, cmp.Or(i.AcknowledgedAt, e.At), cmp.Or(by.Name, by.Role)
	if a.FalseAlarm {
		i.State = StateFalseAlarm
	}
	if err := e.save(tx); err != nil || a.Note == "" {
		return err
	}
	return tx.Note(ledger.Note{Kind: kindNote, Agent: i.AgentID, Name: i.ID, Facts: struct{}{}, Text: words{Note: a.Note}})
}

// DefaultRemindAfter is the wait before an open incident's first reminder.
const DefaultRemindAfter = 15 * time.Minute

// reminderDue returns when an open incident is next recalled. Each wait is twice the last, up to 16 times the first.
func (i *Incident) reminderDue(first time.Duration) time.Time {
	const mostDoublings = 4
	return cmp.Or(i.RemindedAt, i.OpenedAt).Add(first << min(i.Reminders, mostDoublings))
}

// Run calls [Book.Remind] now and then, until ctx ends.
func (b *Book) Run(ctx context.Context, remindAfter time.Duration) {
	for backoff.Sleep(ctx, min(remindAfter/4, 5*time.Second)) == nil {
		b.Remind(ctx, remindAfter)
	}
}

// Remind stores what is waiting for the ledger, and records the reminders that are due.
// A reminder that cannot be stored is told through [Book.OnUnstored].
func (b *Book) Remind(ctx context.Context, first time.Duration) {
	_ = b.storeWaiting(ctx) // The ledger logs why it cannot write.
	now := b.ledger.Now()
	for _, due := range b.List(Filter{State: StateOpen}) {
		if due.Historic || due.reminderDue(first).After(now) {
			continue
		}
		due.Reminders, due.RemindedAt = due.Reminders+1, now
		err := b.commit(ctx, ledger.Step{Records: 1, Run: func(tx *ledger.Tx) error {
			e := b.staged(tx, due.AgentID).entry(due.ID)
			if e == nil || !e.Incident.IsOpen() {
				return nil
			}
			e.Type, e.At, e.Incident.Reminders, e.Incident.RemindedAt = Reminder, now, due.Reminders, now
			return e.save(tx)
		}})
		if ctx.Err() == nil && (err != nil || due.Unstored) {
			b.remindUnstored(due)
		}
	}
}

func (b *Book) remindUnstored(due Incident) {
	b.change(due.AgentID, func(f *file) {
		for i := range f.all {
			if i.ID == due.ID {
				i.Reminders, i.RemindedAt = due.Reminders, due.RemindedAt
			}
		}
	})
	b.tell(Change{Type: Reminder, At: due.RemindedAt, Incident: due})
}
