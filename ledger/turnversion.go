package ledger

import (
	"slices"

	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/ledger/internal/keyring"
)

// TurnAsSent returns the turn that a record of a turn or a span gave, whatever has replaced or retracted it since.
// For a span that is the merge of those recorded with it or before it, under the newest one's Seq.
func (l *Ledger) TurnAsSent(sent *event.Record) (event.Record, error) {
	return l.lookUp(sent.Agent, func(v *view, ring *keyring.Ring) (event.Record, error) {
		if sent.Event.Type == event.Turn {
			return v.record(sent.Seq, true)
		}
		t, err := v.topic(eventTopic(ring, event.Turn, sent.Event.ID))
		if err != nil {
			return event.Record{}, err
		}
		var parts []uint64
		for _, seq := range t.parts {
			if seq > sent.Seq {
				r, err := v.record(seq, false)
				if err != nil || !r.Recorded.Equal(sent.Recorded) {
					break
				}
			}
			parts = append(parts, seq)
		}
		if len(parts) == 0 {
			return event.Record{}, ErrNotFound
		}
		turn, _, err := v.merged(parts)
		return turn, err
	})
}

// RetractedByReviewer reports whether someone other than a source has retracted a turn.
func (tx *Tx) RetractedByReviewer(agent, id string) (bool, error) {
	ring, err := tx.door.ringOf(agent, false)
	if err != nil {
		return false, err
	}
	t, err := tx.door.topic(eventTopic(ring, event.Turn, id))
	if err != nil {
		return false, err
	}
	for _, seq := range t.retracts {
		r, err := tx.door.record(seq, false)
		if err != nil || r.Stamp.Writer.Role != event.RoleSource {
			return err == nil, err
		}
	}
	return false, nil
}

// inAnyVersion reports whether a snippet is in the output of a turn or of one of its spans, whichever of them stands.
func (d *door) inAnyVersion(t *topic, snippet string) bool {
	has := func(seq uint64) bool {
		r, err := d.record(seq, true)
		return err == nil && event.FoldTurn("", r.Event.Output).Check(snippet) == event.QuoteVerified
	}
	return t.record != 0 && has(t.record-1) || slices.ContainsFunc(t.parts, has)
}
