package ledger

import (
	"errors"

	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/ledger/internal/keyring"
)

// Parts returns the parts that are stored under a turn's id, in the order in which they came, but for
// damaged ones. It fails as [Ledger.Find] does.
func (l *Ledger) Parts(agent, id string) (parts []event.Event, err error) {
	_, err = l.lookUp(agent, func(v *view, ring *keyring.Ring) (none event.Record, _ error) {
		t, err := v.topic(eventTopic(ring, event.Turn, id))
		if err != nil {
			return none, err
		}
		if len(t.parts) == 0 {
			return none, ErrNotFound
		}
		for _, seq := range t.parts {
			r, err := v.record(seq, true)
			if err == nil {
				parts = append(parts, *r.Event)
			} else if !errors.Is(err, ErrDamaged) {
				return none, err
			}
		}
		return none, nil
	})
	return parts, err
}
