package service

import (
	"errors"
	"sync"

	"github.com/teachclaw/substrate/api/intake"
	"github.com/teachclaw/substrate/ledger"
)

// A Lookup is what a sender must know of an agent's id before it sends old rows under it.
type Lookup struct {
	Exists bool `json:"exists"`
	// Timezone is the child's, or else the daemon's. It is empty if neither was ever set.
	Timezone string `json:"timezone,omitzero"`
	// Like is an agent whose id a person would take for this one, if this one does not exist.
	Like string `json:"like,omitzero"`
}

// LookUp returns what is known of an id, which need not be an agent's.
func (s *Service) LookUp(id string) (Lookup, error) {
	found := Lookup{Exists: true}
	if s.options.ZoneIsSet {
		found.Timezone = s.options.Zone.String()
	}
	_, err := s.ledger.Agent(id)
	if errors.Is(err, ledger.ErrNotFound) {
		found.Exists, found.Like = false, s.likenesses.find(id, s.ledger)
		return found, nil
	}
	identity, err := s.ledger.Identity(id, s.Now())
	if err == nil && identity.Event.Timezone != "" {
		found.Timezone = identity.Event.Timezone
	}
	if errors.Is(err, ledger.ErrNotFound) || errors.Is(err, ledger.ErrErased) {
		err = nil
	}
	return found, err
}

// likenesses remembers each agent's [intake.Likeness], since an import asks about many new ids.
type likenesses struct {
	mu   sync.Mutex
	byID map[string]string
}

// find returns an agent whose id is like the given one, or nothing.
func (l *likenesses) find(id string, in *ledger.Ledger) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byID == nil {
		l.byID = map[string]string{}
	}
	wanted := intake.Likeness(id)
	for _, other := range in.Agents() {
		if _, known := l.byID[other]; !known {
			l.byID[other] = intake.Likeness(other)
		}
		if l.byID[other] == wanted {
			return other
		}
	}
	return ""
}

func (l *likenesses) forget(id string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.byID, id)
}
