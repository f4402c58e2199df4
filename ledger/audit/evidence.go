package audit

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/teachclaw/substrate/ledger/event"
)

const (
	// generationBytes is half the memory for turns' text and waiting quotes.
	// When one half is full, the older half is dropped.
	generationBytes = 16 << 20
	entryBytes      = 200 // what a map entry costs beyond its content
)

// Evidence says how far the evidence rule could be checked.
type Evidence struct {
	// Credit counts the disclosed evidence with a score_delta above 0. All of it has a snippet.
	Credit uint64 `json:"credit"`
	// Unverified counts the credit that arrived before its turn. It adds to no total until a check finds its quote.
	Unverified uint64 `json:"unverified_on_arrival"`
	// Of the ledger's statements that a quote is in its turn, Found counts those
	// that the verifier confirmed. Unchecked counts those whose text was
	// left out, or lay further back than the verifier remembers.
	Found     uint64 `json:"quotes_found"`
	Unchecked uint64 `json:"quotes_unchecked"`
}

// quotes applies the evidence rule to a stream of records.
type quotes struct {
	tally        *Evidence
	young, older generation
	forgot       bool // whether anything has been dropped
}

type generation struct {
	turns   map[turnKey]*turn
	waiting map[uint64]quote // by the evidence's seq
	bytes   int
}

// A turnKey with no id marks an agent that has a turn whose facts or text are left out.
type turnKey struct {
	agent event.Pseudonym
	id    string
}

type turn struct {
	explicit bool
	gap      bool     // some of its text is left out
	texts    [][]byte // JSON not yet folded, since most turns are never quoted
	folded   []event.FoldedTurn
}

type quote struct {
	turn    turnKey
	snippet string
}

// ruleFacts is the little of an event's facts that the rule needs.
type ruleFacts struct {
	Type   string      `json:"type"`
	ID     string      `json:"id"`
	TurnID string      `json:"turn_id"`
	Delta  float64     `json:"score_delta"`
	Quote  event.Quote `json:"quote"`
}

func (q *quotes) check(r *event.Record, hasText bool) error {
	isTurn := r.Kind == string(event.Turn) || r.Kind == string(event.TurnPart)
	switch {
	case r.Facts == nil && isTurn:
		q.turnFor(turnKey{agent: r.Pseudonym})
		return nil
	case r.Facts != nil && r.Kind == event.KindCheck:
		return q.laterCheck(r)
	case r.Facts == nil || !event.IsEvent(r.Kind):
		return nil
	}
	var facts ruleFacts
	if json.Unmarshal(r.Facts, &facts) != nil || facts.Type != r.Kind {
		return fmt.Errorf("its facts are not those of an event of type %s", r.Kind)
	}
	if isTurn {
		q.remember(r, facts.ID, hasText)
	} else if r.Kind == string(event.Evidence) {
		return q.evidence(r, &facts, hasText)
	}
	return nil
}

func (q *quotes) evidence(r *event.Record, facts *ruleFacts, hasText bool) error {
	var text struct {
		Snippet string `json:"evidence_snippet"`
	}
	if r.Text != nil && json.Unmarshal(r.Text, &text) != nil {
		return errors.New("its text is not that of evidence")
	}
	known := r.Text != nil || !hasText
	if facts.Delta > 0 {
		switch q.tally.Credit++; {
		case facts.Quote == event.QuoteFalse:
			return errors.New("it gives credit for a quote that is not in its turn")
		case facts.Quote != event.QuoteVerified && facts.Quote != event.QuoteUnverified, known && !(&event.Event{Snippet: text.Snippet}).HasQuote():
			return errors.New("it gives credit without an evidence_snippet")
		case facts.Quote == event.QuoteUnverified:
			q.tally.Unverified++
		}
	}
	said := quote{turnKey{r.Pseudonym, facts.TurnID}, text.Snippet}
	if t := q.turn(said.turn); known && facts.Quote != "" && (t == nil || !t.explicit) {
		q.spend(len(said.snippet) + len(said.turn.id))
		q.young.waiting[r.Seq] = said
	}
	if facts.Quote == event.QuoteVerified && !q.confirm(said, known) {
		return errors.New("its quote is marked verified, and is not in its turn")
	}
	return nil
}

func (q *quotes) laterCheck(r *event.Record) error {
	var check event.Check
	if json.Unmarshal(r.Facts, &check) != nil {
		return errors.New("its facts are not those of a check")
	}
	for _, seq := range check.Verified {
		said, known := q.young.waiting[seq]
		if !known {
			said, known = q.older.waiting[seq]
		}
		if seq >= r.Seq || !q.confirm(said, known) {
			return fmt.Errorf("it marks the quote of record %d verified, and that is not in its turn", seq)
		}
	}
	return nil
}

// confirm reports false if a quote is certainly not in its turn.
func (q *quotes) confirm(said quote, known bool) bool {
	t := q.turn(said.turn)
	switch {
	case !known:
	case t != nil && t.has(said.snippet):
		q.tally.Found++
		return true
	case t != nil && t.gap:
	case t != nil && t.explicit, !q.forgot && q.turn(turnKey{agent: said.turn.agent}) == nil:
		return false
	}
	q.tally.Unchecked++
	return true
}

func (t *turn) has(snippet string) bool {
	for _, encoded := range t.texts {
		var text event.Text
		_ = json.Unmarshal(encoded, &text) // What is malformed holds no quote.
		t.folded = append(t.folded, event.FoldTurn(text.Input, text.Output))
	}
	t.texts = nil
	for _, folded := range t.folded {
		if folded.Check(snippet) == event.QuoteVerified {
			return true
		}
	}
	return len(t.folded) > 1 && event.QuotesAcross(t.folded, snippet)
}

// remember keeps a turn's text. An explicit turn takes the place of its parts.
func (q *quotes) remember(r *event.Record, id string, hasText bool) {
	key := turnKey{r.Pseudonym, id}
	if hasText && r.Text == nil && q.turn(key) == nil { // One mark does for all the turns of an export without words.
		q.turnFor(turnKey{agent: r.Pseudonym})
		return
	}
	q.spend(len(r.Text))
	t := q.turnFor(key)
	if t.explicit {
		return
	}
	if r.Kind == string(event.Turn) {
		*t = turn{explicit: true}
	}
	if t.gap = t.gap || hasText && r.Text == nil; r.Text != nil {
		t.texts = append(t.texts, bytes.Clone(r.Text))
	}
}

func (q *quotes) turn(key turnKey) *turn {
	if t := q.young.turns[key]; t != nil {
		return t
	}
	return q.older.turns[key]
}

// turnFor leaves a turn in its generation, so that one which keeps growing is dropped like any other.
func (q *quotes) turnFor(key turnKey) *turn {
	t := q.turn(key)
	if t == nil {
		q.spend(len(key.id))
		t = new(turn)
		q.young.turns[key] = t
	}
	return t
}

// spend makes room in the young generation.
func (q *quotes) spend(n int) {
	if q.young.turns == nil || q.young.bytes > generationBytes {
		q.forgot = q.older.turns != nil
		q.older, q.young = q.young, generation{turns: map[turnKey]*turn{}, waiting: map[uint64]quote{}}
	}
	q.young.bytes += n + entryBytes
}
