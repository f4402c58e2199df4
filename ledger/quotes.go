package ledger

import (
	"time"

	"github.com/teachclaw/substrate/ledger/event"
)

// An earlyCheck is how a quote came out before its batch reached the writer, and against which text.
type earlyCheck struct {
	outcome event.Quote // empty if it was not checked
	stored  topic       // of the turn
	sent    *draft      // the turn, if the same batch brings it
}

// holdsFor reports whether the turn is still the one that was checked. A topic's lists only grow.
func (c *earlyCheck) holdsFor(t topic) bool {
	if c.outcome == "" || len(t.retracts) != len(c.stored.retracts) {
		return false
	}
	if c.sent != nil {
		return t.record != 0 && t.record == c.sent.record
	}
	return t.record == c.stored.record && (t.record != 0 || len(t.parts) == len(c.stored.parts))
}

// checkQuotesEarly checks a batch's quotes on the caller's time, and reads each turn once.
// What it cannot check is left to the door, which meets the same error and reports it.
func (l *Ledger) checkQuotesEarly(drafts []draft, now time.Time) {
	type turnID struct{ agent, id string }
	quoting := map[turnID][]*draft{}
	for i := range drafts {
		if e := &drafts[i].event; e.Type == event.Evidence && e.HasQuote() {
			id := turnID{agent: e.AgentID, id: e.TurnID}
			quoting[id] = append(quoting[id], &drafts[i])
		}
	}
	if len(quoting) == 0 {
		return
	}
	sent := map[turnID]*draft{}
	for i := range drafts {
		e := &drafts[i].event
		if id := (turnID{agent: e.AgentID, id: e.ID}); e.Type == event.Turn && sent[id] == nil {
			sent[id] = &drafts[i]
		}
	}
	for id, quotes := range quoting {
		text, check, err := l.quotedText(id.agent, id.id, sent[id], now)
		if err != nil || text.turn == nil {
			continue
		}
		for _, d := range quotes {
			d.quote = check
			d.quote.outcome = text.check(d.event.Snippet)
		}
	}
}

// quotedText returns the text that a turn will have once sent, which may be nil, has been admitted.
func (l *Ledger) quotedText(agent, id string, sent *draft, now time.Time) (text turnText, check earlyCheck, err error) {
	if ring, unknown := l.ring(agent); unknown == nil {
		err = l.read(func(v *view) (err error) {
			if check.stored, err = v.topic(eventTopic(ring, event.Turn, id)); err == nil {
				text, err = v.foldTurn(check.stored, now)
			}
			return err
		})
	}
	if sent != nil && check.stored.record == 0 {
		e := &sent.event
		return turnText{folded: event.FoldTurn(e.Input, e.Output), whole: true, turn: e}, earlyCheck{sent: sent}, err
	}
	return text, check, err
}
