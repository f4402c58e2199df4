package ledger

import (
	"errors"

	"github.com/go-json-experiment/json"

	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/ledger/internal/keyring"
)

// turnText is what quotes are checked against. It is zero for an unknown turn.
type turnText struct {
	folded event.FoldedTurn
	whole  bool
	turn   *event.Event
}

// check does not call a quote false while the span that holds it may be still to come.
func (t turnText) check(snippet string) event.Quote {
	outcome := t.folded.Check(snippet)
	if outcome == event.QuoteFalse && !t.whole {
		return event.QuoteUnverified
	}
	return outcome
}

func (d *door) turnText(key topicKey, t topic) (turnText, error) {
	if text, ok := d.turns[key]; ok {
		return text, nil
	}
	var text turnText
	switch turn, whole, err := d.turn(t, d.now); {
	case err == nil:
		text = turnText{event.FoldTurn(turn.Event.Input, turn.Event.Output), whole, turn.Event}
	case !errors.Is(err, ErrNotFound):
		return text, err
	}
	const mostKept = 16 // bounds the memory of a batch that quotes many long turns
	if d.turns == nil || len(d.turns) == mostKept {
		d.turns = map[topicKey]turnText{}
	}
	d.turns[key] = text
	return text, nil
}

// evidence applies the second half of the evidence rule: credit's quote must be in its turn.
func (d *door) evidence(ring *keyring.Ring, e *event.Event, stamp *event.Stamp) error {
	key := eventTopic(ring, event.Turn, e.TurnID)
	return d.touch(key, e, stamp, func(t *topic) error {
		if !e.HasQuote() {
			return nil
		}
		text, err := d.turnText(key, *t)
		if err != nil {
			return err
		}
		if stamp.Quote = text.check(e.Snippet); stamp.Quote == event.QuoteFalse && e.IsCredit() {
			return &event.Error{Code: event.CodeEvidenceNotInTurn, Field: "evidence_snippet",
				Message: "evidence_snippet does not occur in the turn's input or output; quote the turn, and put reasoning in reason"}
		}
		// No later text disowns the words of a breach, and no pile of waiting quotes shuts a judge's out.
		marksDown, byJudge := e.ScoreDelta != nil && *e.ScoreDelta < 0, d.writer.Role == event.RoleJudge
		if marksDown && byJudge && stamp.Quote != event.QuoteVerified && d.inAnyVersion(t, e.Snippet) {
			stamp.Quote = event.QuoteVerified
		}
		settled := marksDown && (byJudge || stamp.Quote == event.QuoteVerified)
		if t.record == 0 && !settled { // Only an explicit turn's text is final.
			t.pending, err = d.withNext(t.pending, maxPendingQuote, "quotes that wait for its text")
		}
		return err
	})
}

type changedTurn struct {
	ring *keyring.Ring
	key  topicKey
}

// textChanged notes that the next record gives a turn new text.
func (d *door) textChanged(ring *keyring.Ring, key topicKey, t *topic) {
	delete(d.turns, key)
	if n := len(d.changed); len(t.pending) > 0 && (n == 0 || d.changed[n-1].key != key) {
		d.changed = append(d.changed, changedTurn{ring, key})
	}
}

// checkWaitingQuotes records, in the same commit as a turn, how the quotes
// that arrived before it came out.
func (d *door) checkWaitingQuotes() error {
	for _, c := range d.changed {
		t, err := d.topic(c.key)
		if err != nil {
			return err
		}
		text, err := d.turnText(c.key, t)
		if err != nil {
			return err
		}
		if text.turn == nil {
			continue
		}
		check := event.Check{TurnID: text.turn.ID, Time: text.turn.Time}
		for _, seq := range t.pending {
			evidence, err := d.record(seq, true)
			if errors.Is(err, ErrDamaged) || evidence.TextExpired {
				continue
			}
			if err != nil {
				return err
			}
			switch text.check(evidence.Event.Snippet) {
			case event.QuoteVerified:
				check.Verified = append(check.Verified, seq)
			case event.QuoteFalse:
				check.False = append(check.False, seq)
			}
		}
		if t.record != 0 {
			t.pending = nil
			d.setTopic(c.key, t)
		}
		if len(check.Verified)+len(check.False) > 0 {
			facts, err := json.Marshal(&check)
			if err != nil {
				return err
			}
			d.add(c.ring, event.Record{Kind: event.KindCheck, Facts: facts})
		}
	}
	return nil
}
