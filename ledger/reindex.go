package ledger

import (
	"cmp"
	"context"
	"slices"

	"github.com/teachclaw/substrate/ledger/audit"
	"github.com/teachclaw/substrate/ledger/event"
)

// reindex puts back, from the records, the entries that a damaged ledger's index has lost.
// Notes cannot be indexed again, since no record holds their names. Call it before the writer starts.
func (l *Ledger) reindex(ctx context.Context) error {
	const page = 2000 // records, whose entries fit in one commit
	for from := uint64(0); from < l.Size(); from += page {
		s := &stage{topics: map[topicKey]topic{}}
		err := l.read(func(v *view) error {
			s.view = v
			for r, err := range l.Records(ctx, from, from+page, Filter{}) {
				if err != nil {
					return err
				}
				s.index(&r)
			}
			return nil
		})
		if err := cmp.Or(err, l.store.Adjust(false)); err != nil {
			return err
		}
		if err := l.store.Commit(s.topicEntries(nil)); err != nil {
			return err
		}
	}
	return nil
}

// index stages what the door would have stored about r, where that is not there.
func (s *stage) index(r *event.Record) {
	mend := func(key topicKey, change func(*topic)) {
		t, staged := s.topics[key]
		if !staged {
			t, _ = s.topic(key)
		}
		before := t
		if change(&t); !t.equal(before) {
			s.topics[key] = t
		}
	}
	first := func(t *topic) { t.record = cmp.Or(t.record, r.Seq+1) }
	last := func(t *topic) { t.record = max(t.record, r.Seq+1) }
	among := func(list []uint64) []uint64 {
		list = append(slices.Clone(list), r.Seq)
		slices.Sort(list)
		return slices.Compact(list)
	}
	switch r.Kind {
	case event.KindExpire:
		mend(noteTopic(s.l.system, r.Kind, ""), last)
	case audit.KindRestore:
		mend(noteTopic(s.l.system, r.Kind, ""), func(t *topic) { t.parts = among(t.parts) })
	}
	m, _ := s.l.members.Load(r.Pseudonym)
	e, ring := r.Event, m.ring
	if e == nil || ring == nil {
		return
	}
	if e.ID != "" {
		mend(eventTopic(ring, e.Type, indexedID(e)), first)
	}
	switch e.Type {
	case event.Identity:
		mend(ring.Hash(identityTopic, ""), func(t *topic) {
			newest, err := s.record(max(t.record, 1)-1, false)
			if t.record == 0 || err != nil || cmp.Or(e.Time.Compare(newest.Event.Time), cmp.Compare(r.Seq, newest.Seq)) > 0 {
				t.record = r.Seq + 1
			}
		})
	case event.TurnPart:
		mend(eventTopic(ring, event.Turn, e.ID), func(t *topic) { t.parts = among(t.parts) })
	case event.Retract:
		mend(eventTopic(ring, e.TargetType, e.TargetID), func(t *topic) { t.retracts = among(t.retracts) })
	}
	if e.Type == event.Turn || e.Type == event.TurnPart {
		for _, key := range s.l.traceTopics(ring, e) {
			mend(key, first)
		}
	}
}
