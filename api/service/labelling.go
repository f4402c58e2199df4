package service

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/backtest"
)

// reservedFor is how long a turn that one person has open is kept from the others.
const reservedFor = 15 * time.Minute

// ErrLabelChanged refuses a blind label from someone who was not shown the label that the turn now has.
var ErrLabelChanged = errors.New("someone else has labelled this turn meanwhile")

// labelling keeps apart the people who label samples at the same time. A restart forgets who has which
// turn, and [Service.LabelBlind] still lets nobody overwrite a label unawares.
type labelling struct {
	sync.Mutex
	reserved map[string]reservation // by session
}

type reservation struct {
	item  string
	until time.Time
}

func (l *labelling) isWithAnother(item, session string) bool {
	for other, r := range l.reserved {
		if r.item == item && other != session {
			return true
		}
	}
	return false
}

// A Sitting is where one person is in a sample. Places count from 1.
type Sitting struct {
	Session string // tells this person from the others
	Sample  string // empty for the newest
	After   int    // the places to pass over
	Place   int    // if set, the one to show, labelled or not
}

// A Question is the turn that a person is to label.
type Question struct {
	backtest.Sheet
	Place backtest.Place
	Turn  *backtest.Item // nil if none is left for them
	// Skipped and Elsewhere count the unlabelled turns that were passed over, and that other people have open.
	Skipped, Elsewhere int
}

// NextQuestion returns the first unlabelled turn that nobody else has open, and keeps it for this session.
func (s *Service) NextQuestion(ctx context.Context, at Sitting, reader event.Writer) (Question, error) {
	return disclose(ctx, s, reader, func(words shown) (q Question, err error) {
		s.labelling.Lock()
		defer s.labelling.Unlock()
		now := s.Now()
		maps.DeleteFunc(s.labelling.reserved, func(session string, r reservation) bool { return session == at.Session || now.After(r.until) })
		if q.Sheet, err = backtest.Open(ctx, s.ledger, at.Sample); err != nil {
			return q, err
		}
		for _, place := range q.Places {
			switch {
			case place.Number == at.Place:
			case at.Place != 0 || place.Label != nil:
				continue
			case s.labelling.isWithAnother(place.Item, at.Session):
				q.Elsewhere++
				continue
			case place.Number <= at.After:
				q.Skipped++
				continue
			}
			if q.Turn, err = place.Read(s.ledger); err != nil {
				return q, err
			}
			if q.Turn != nil {
				q.Place = place
				s.labelling.reserved[at.Session] = reservation{item: place.Item, until: now.Add(reservedFor)}
				words.add(q.Turn.AgentID, q.Turn.Seq)
				break
			}
		}
		return q, nil
	})
}

// LabelBlind records one person's label on an item or, if it has no Violation, undoes the item's label.
// seen is the seq of the label that they were shown there, or 0. Sending the same again changes nothing.
func (s *Service) LabelBlind(ctx context.Context, label backtest.Label, seen uint64, by event.Writer) error {
	s.labelling.Lock()
	defer s.labelling.Unlock()
	place, err := backtest.Find(ctx, s.ledger, label.Item)
	if err != nil {
		return err
	}
	old, undoes := place.Label, label.Violation == nil
	switch {
	case old == nil && undoes:
		return nil
	case old != nil && old.Seq != seen && !undoes && old.By == label.By && old.Violation == *label.Violation:
		return nil
	case old != nil && old.Seq != seen:
		return ErrLabelChanged
	case undoes:
		return s.Label(ctx, place.Undo(), by)
	}
	_, err = s.SubmitLabels(ctx, []backtest.Label{label}, by)
	return err
}
