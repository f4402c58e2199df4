package dashboard

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/teachclaw/substrate/api/intake/source"
	"github.com/teachclaw/substrate/api/internal/web"
	"github.com/teachclaw/substrate/compose"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/judge"
	"github.com/teachclaw/substrate/score/stat"
)

// Parts are what a [Sidecar] reads. Only Judges and Sources may be nil.
type Parts struct {
	Ledger *ledger.Ledger
	Scores *score.Keeper
	Zone   *time.Location // the daemon's

	Sync      func(context.Context) (score.SyncResult, error)
	Attribute func(ctx context.Context, dim string, at time.Time) (stat.Comparison, error)
	Prompt    func(agent string) (compose.Layers, error)
	// Report answers with the family's page, and Withheld lists the notes that are kept from it.
	Report   func(*web.Call) error
	Withheld func(agent string) []string
	Judges   func() []judge.Status
	Sources  func() []source.Status
}

// A Sidecar is the [Backend] of one daemon's own ledger.
type Sidecar struct {
	Parts
	links *spentLinks
	past  time.Time // the moment that it shows, if not the last sync's
}

// NewSidecar returns a Sidecar that takes no sign-in link older than itself.
func NewSidecar(parts Parts) *Sidecar {
	return &Sidecar{Parts: parts, links: &spentLinks{since: parts.Ledger.Now(), expiry: map[string]time.Time{}}}
}

func (s *Sidecar) asOf(past time.Time) *Sidecar { return &Sidecar{s.Parts, s.links, past} }

// spentLinks are kept in memory, so that an operator can sign in while the disk is full.
type spentLinks struct {
	since time.Time

	mu     sync.Mutex
	expiry map[string]time.Time
}

// Spend implements [Backend].
func (s *Sidecar) Spend(_ context.Context, link string, expires time.Time) (bool, error) {
	s.links.mu.Lock()
	defer s.links.mu.Unlock()
	if _, spent := s.links.expiry[link]; spent || expires.Add(-linkLifetime).Before(s.links.since) {
		return false, nil
	}
	stale := s.Ledger.Now().Add(-time.Minute)
	maps.DeleteFunc(s.links.expiry, func(_ string, at time.Time) bool { return at.Before(stale) })
	s.links.expiry[link] = expires
	return true, nil
}

// summary returns what is known of an agent without reading its history.
func (s *Sidecar) summary(ctx context.Context, a *score.Agent) (Summary, error) {
	summary := Summary{Board: a.Board()}
	identity, err := a.Identity()
	if err != nil {
		return summary, err
	}
	if identity != nil {
		summary.Name, summary.Child = identity.Name, identity.Child.Name
	}
	if _, summary.Zone, err = a.Locale(); err == nil && !s.past.IsZero() {
		summary.Board, err = s.Scores.BoardAt(ctx, a.ID(), s.past)
	}
	return summary, err
}

// addHistory completes a summary.
func (s *Sidecar) addHistory(ctx context.Context, summary *Summary, days int) (err error) {
	if len(s.Withheld(summary.Board.AgentID)) > 0 {
		summary.Notices = append(summary.Notices, WithheldNotes)
	}
	summary.History, err = s.Scores.History(ctx, summary.Board.AgentID, s.momentOf(summary.Board), days)
	return err
}

// momentOf returns where an agent's charts end, so that they agree with its board.
func (s *Sidecar) momentOf(b *score.Board) time.Time {
	if b.SyncedAt == nil {
		return s.Ledger.Now()
	}
	return *b.SyncedAt
}

// Agents implements [Backend]. It reads the history of only the agents on the page.
func (s *Sidecar) Agents(ctx context.Context, q AgentQuery) (list AgentList, err error) {
	fold := func(text string) string { return strings.ToLower(event.Fold(text)) }
	search := fold(q.Search)
	var levels [Fine + 1][]Summary
	for _, a := range s.Scores.Agents() {
		summary, err := s.summary(ctx, a)
		if errors.Is(err, ledger.ErrErased) {
			continue
		} else if err != nil {
			return list, err
		}
		level := summary.Attention()
		list.Counts[level]++
		if search == "" || strings.Contains(fold(a.ID()+" "+summary.Name+" "+summary.Child), search) {
			levels[level] = append(levels[level], summary)
		}
	}
	found := slices.Concat(levels[:]...)
	list.Matched, list.Agents = len(found), found[min(q.Offset, len(found)):min(q.Offset+q.Limit, len(found))]
	for i := range list.Agents {
		if err := s.addHistory(ctx, &list.Agents[i], SparkDays); err != nil && !errors.Is(err, ledger.ErrErased) {
			return list, err
		}
	}
	return list, nil
}

// Agent implements [Backend].
func (s *Sidecar) Agent(ctx context.Context, id string, days int) (d Detail, err error) {
	a, err := s.Scores.Agent(id)
	if err != nil {
		return d, err
	}
	if d.Summary, err = s.summary(ctx, a); err != nil {
		return d, err
	}
	if err := s.addHistory(ctx, &d.Summary, days); err != nil {
		return d, err
	}
	if d.Periods, err = s.Scores.Periods(ctx, id, s.momentOf(d.Board), max(days, stat.Days)); err != nil {
		return d, err
	}
	d.Identities, err = IdentityChanges(s.Ledger, id)
	return d, err
}

// IdentityChanges returns the moments at which an identity replaced another. It leaves out
// one that only repeats the one before, unless its text has expired and that cannot be told.
func IdentityChanges(l *ledger.Ledger, agent string) (changes []time.Time, err error) {
	identities, err := l.Identities(agent)
	if err != nil && !errors.Is(err, ledger.ErrNotFound) { // A pinned agent may have no record yet.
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

// Compare implements [Backend].
func (s *Sidecar) Compare(ctx context.Context, dim string) (stat.Comparison, error) {
	return s.Attribute(ctx, dim, cmp.Or(s.past, s.Ledger.Now()))
}
