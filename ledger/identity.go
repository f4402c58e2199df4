package ledger

import (
	"errors"
	"slices"
	"time"

	"github.com/teachclaw/substrate/ledger/event"
)

// IdentityChanges returns the moments at which an identity replaced another. It leaves out
// one that only repeats the one before, unless its text has expired and that cannot be told.
func (l *Ledger) IdentityChanges(agent string) (changes []time.Time, err error) {
	identities, err := l.Identities(agent)
	if err != nil && !errors.Is(err, ErrNotFound) { // A pinned agent may have no record yet.
		return nil, err
	}
	slices.SortStableFunc(identities, func(a, b event.Record) int { return a.Event.Time.Compare(b.Event.Time) })
	var before event.Event
	for i, facts := range identities {
		r, err := l.Read(facts.Seq)
		if err != nil {
			return nil, err
		}
		before.ID, before.Time = r.Event.ID, r.Event.Time
		if i > 0 && (*r.Event != before || r.TextExpired) {
			changes = append(changes, r.Event.Time)
		}
		before = *r.Event
	}
	return changes, nil
}
