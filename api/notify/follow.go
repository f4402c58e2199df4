package notify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/teachclaw/substrate/api/notify/notice"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/backoff"
	"github.com/teachclaw/substrate/score/incident"
)

const (
	// cursorKind is also the name of the note that says before which record nothing is owed.
	cursorKind = "webhook"
	// deliveryKind is the kind of note that says what became of a notice. Its name is the notice's id.
	deliveryKind = "delivery"
)

// A delivery is the facts of a note of that kind.
type delivery struct {
	notice.Outcome
	ID    string    `json:"id"`
	Since time.Time `json:"since"` // when the notice first came to this state
}

// A Sender tells of a ledger's records, and is its [Notifier]'s outbox.
//
// Its cursor stays at the oldest notice that is owed, and it records each delivery, so a restart neither
// loses a notice nor repeats one. Only a crash between a delivery and its record repeats one, under the same id.
type Sender struct {
	ledger    *ledger.Ledger
	incidents *incident.Book
	notifier  *Notifier
	follower  *ledger.Follower
	log       *slog.Logger
	read      uint64 // the first record that this process has not looked at

	mu         sync.Mutex
	owed       map[string]uint64   // the record of each notice that is queued or set aside, by id
	aside      map[string]setAside // by id
	unrecorded map[string]delivery // those that the ledger could not take, by id
}

type setAside struct {
	delivery
	notice notice.Notice
	tried  time.Time // zero until this process has
}

// Follow returns a sender for a valid webhook. On a ledger that never had one, it begins at the present end.
func Follow(ctx context.Context, w Webhook, l *ledger.Ledger, incidents *incident.Book, log *slog.Logger) (s *Sender, err error) {
	s = &Sender{
		ledger: l, incidents: incidents, log: log,
		owed: map[string]uint64{}, aside: map[string]setAside{}, unrecorded: map[string]delivery{},
	}
	s.notifier = New(w, s, l.Now, log)
	incidents.OnUnstored(func(c incident.Change) {
		if n, due := notice.OfIncident(c); due {
			s.notifier.Tell(n)
		}
	})
	s.follower, err = l.Follow(ctx, ledger.Job{
		Name: cursorKind, CursorKind: cursorKind, SkipPast: true, Filter: ledger.Filter{Kinds: notice.Kinds()}, Step: s.step,
		// The wait stays short, because a cursor that cannot be stored must not keep an incident waiting.
		Heartbeat: time.Minute, Backoff: backoff.Policy{Last: time.Second}, Log: log,
	})
	return s, err
}

// Run sends until ctx ends.
func (s *Sender) Run(ctx context.Context) {
	var following sync.WaitGroup
	following.Go(func() { s.follower.Run(ctx) })
	s.notifier.Run(ctx)
	following.Wait()
}

// Err says why a notice waits or is set aside, or is nil.
func (s *Sender) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var newest setAside
	for _, a := range s.aside {
		if a.Since.After(newest.Since) {
			newest = a
		}
	}
	var refused error
	if len(s.aside) > 0 {
		refused = fmt.Errorf("notices that the webhook refused are set aside: %d; the last, %s: %s", len(s.aside), newest.notice.Type, newest.Cause)
	}
	return errors.Join(s.notifier.Err(), refused, s.follower.Err())
}

// SetAside returns the number of notices that are set aside.
func (s *Sender) SetAside() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.aside)
}

func (s *Sender) step(ctx context.Context, round *ledger.Round) error {
	round.Next = max(round.Next, s.read)
	for r := range round.Records(ctx) {
		if n, due, err := notice.Of(&r); err != nil {
			s.log.Error("a record cannot be told of", "error", err)
		} else if due {
			s.offer(n, r.Seq)
		}
	}
	s.read = round.Next
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reviewAside()
	for _, seq := range s.owed {
		round.Next = min(round.Next, seq)
	}
	return nil
}

// offer queues a record's notice, unless it has been dealt with. If that cannot be read, it is told again.
func (s *Sender) offer(n notice.Notice, seq uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	past := s.unrecorded[n.ID]
	if r, err := s.ledger.Latest("", deliveryKind, n.ID); err == nil && past.State == "" {
		_ = json.Unmarshal(r.Facts, &past)
	}
	switch past.State {
	case notice.Delivered:
	case notice.SetAside:
		s.owed[n.ID], s.aside[n.ID] = seq, setAside{delivery: past, notice: n}
	default:
		s.owed[n.ID] = seq
		s.notifier.Tell(n)
	}
}

// reviewAside gives up the notices that have been set aside for long enough, and offers the others again when that is due.
func (s *Sender) reviewAside() {
	now := s.ledger.Now()
	for id, a := range s.aside {
		switch {
		case now.Sub(a.Since) > notice.KeepAside || s.isErased(a.notice):
			s.forget(id)
		case !a.Final && now.Sub(a.tried) > notice.RetryAside:
			a.tried = now
			s.aside[id] = a
			s.notifier.Tell(a.notice)
		}
	}
}

func (s *Sender) forget(id string) {
	delete(s.owed, id)
	delete(s.aside, id)
}

// isErased goes by the notice's record, since an erased id may have been revived.
func (s *Sender) isErased(n notice.Notice) bool {
	seq, stored := s.owed[n.ID]
	if !stored {
		_, err := s.incidents.Find(n.IncidentID)
		return err != nil
	}
	_, err := s.ledger.ReadFacts(seq)
	return errors.Is(err, ledger.ErrErased)
}

// Owed drops an erased child's notices, and the reminders of an incident that has been acknowledged since.
func (s *Sender) Owed(_ context.Context, n notice.Notice) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	owed := !s.isErased(n)
	if owed && n.Type == notice.IncidentReminder {
		i, err := s.incidents.Find(n.IncidentID)
		owed = err == nil && i.IsOpen()
	}
	if !owed {
		s.forget(n.ID)
	}
	return owed
}

// Note records a notice that is delivered or set aside. If the ledger cannot write, only this process remembers.
func (s *Sender) Note(ctx context.Context, n notice.Notice, outcome notice.Outcome) {
	if outcome.State == notice.Failing {
		return
	}
	now := s.ledger.Now()
	d := delivery{Outcome: outcome, ID: n.ID, Since: now}
	if outcome.State == notice.SetAside {
		s.mu.Lock()
		d.Since = cmp.Or(s.aside[n.ID].Since, now)
		s.mu.Unlock()
	}
	_, err := s.ledger.Append(ctx, ledger.Batch{Notes: []ledger.Note{{Kind: deliveryKind, Name: n.ID, Facts: d}}, Vital: true})
	s.mu.Lock()
	defer s.mu.Unlock()
	if delete(s.unrecorded, n.ID); err != nil {
		s.unrecorded[n.ID] = d
	}
	if outcome.State == notice.SetAside {
		s.aside[n.ID] = setAside{delivery: d, notice: n, tried: now}
	} else {
		s.forget(n.ID)
	}
}
