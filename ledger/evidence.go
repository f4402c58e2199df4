package ledger

import (
	"errors"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/ledger/internal/keyring"
)

const (
	maxFolded = 4 * event.MaxBatchBytes // of turns' text that the writer reads to check one batch's quotes
	partCost  = 1 << 10                 // what reading one span adds to that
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

// foldTurn returns the text of a topic's turn.
func (v *view) foldTurn(t topic, now time.Time) (turnText, error) {
	turn, whole, err := v.turn(t, now)
	if errors.Is(err, ErrNotFound) {
		return turnText{}, nil
	}
	if err != nil {
		return turnText{}, err
	}
	return turnText{folded: event.FoldTurn(turn.Event.Input, turn.Event.Output), whole: whole, turn: turn.Event}, nil
}

func (d *door) turnText(key topicKey, t topic) (turnText, error) {
	if text, ok := d.turns[key]; ok {
		return text, nil
	}
	text, err := d.foldTurn(t, d.now)
	if err != nil || text.turn == nil {
		return text, err
	}
	d.request.folded += len(text.turn.Input) + len(text.turn.Output) + len(t.parts)*partCost
	if d.turns == nil || d.request.folded > maxFolded {
		d.turns = map[topicKey]turnText{}
	}
	d.turns[key] = text
	return text, nil
}

// quote returns how a draft's quote comes out against its turn as that now stands.
func (d *door) quote(key topicKey, t topic, in *draft) (event.Quote, error) {
	if in.quote.holdsFor(t) {
		return in.quote.outcome, nil
	}
	if d.request.folded > maxFolded && d.writer.Role != event.RoleJudge {
		return "", &event.Error{Code: event.CodeTooLarge, Message: "this batch changes too much text that it also quotes; send the turns first, and then the evidence"}
	}
	text, err := d.turnText(key, t)
	return text.check(in.event.Snippet), err
}

// evidence applies the second half of the evidence rule: credit's quote must be in its turn.
func (d *door) evidence(ring *keyring.Ring, in *draft, stamp *event.Stamp) error {
	e := &in.event
	key := eventTopic(ring, event.Turn, e.TurnID)
	return d.touch(key, e, stamp, func(t *topic) (err error) {
		if !e.HasQuote() {
			return nil
		}
		if stamp.Quote, err = d.quote(key, *t, in); err != nil {
			return err
		}
		if stamp.Quote == event.QuoteFalse && e.IsCredit() {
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
