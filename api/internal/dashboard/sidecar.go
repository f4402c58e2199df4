package dashboard

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/teachclaw/substrate/api/internal/web"
	"github.com/teachclaw/substrate/api/service"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/stat"
)

// A Sidecar is the [Backend] of one daemon's own ledger.
type Sidecar struct {
	service *service.Service
	report  func(c *web.Call, formToken string) error
	links   *spentLinks
	past    time.Time // the moment that it shows, if not the last sync's
}

// NewSidecar returns a Sidecar that takes no sign-in link older than itself.
// report answers with the family's page.
func NewSidecar(s *service.Service, report func(c *web.Call, formToken string) error) *Sidecar {
	return &Sidecar{service: s, report: report, links: &spentLinks{since: s.Now(), expiry: map[string]time.Time{}}}
}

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
	stale := s.service.Now().Add(-time.Minute)
	maps.DeleteFunc(s.links.expiry, func(_ string, at time.Time) bool { return at.Before(stale) })
	s.links.expiry[link] = expires
	return true, nil
}

// summary returns what is known of an agent without reading its history.
func (s *Sidecar) summary(ctx context.Context, a *score.Agent) (Summary, error) {
	summary := Summary{Board: a.Board(), Zone: s.service.Zone()}
	// An agent whose identity cannot be read is still listed. The health page says what is wrong.
	if identity, _ := a.Identity(); identity != nil {
		summary.Name, summary.Child = identity.Name, identity.Child.Name
	}
	_, zone, err := a.Locale()
	if err != nil {
		return summary, nil
	}
	summary.Zone = zone
	if !s.past.IsZero() {
		summary.Board, err = s.service.BoardAt(ctx, a.ID(), s.past)
	}
	return summary, err
}

// withHistory returns an agent's whole summary.
func (s *Sidecar) withHistory(ctx context.Context, id string, days int) (Summary, error) {
	a, err := s.service.Agent(id)
	if err != nil {
		return Summary{}, err
	}
	summary, err := s.summary(ctx, a)
	if len(s.service.Withheld(id)) > 0 {
		summary.Notices = append(summary.Notices, WithheldNotes)
	}
	if err == nil && days > 0 {
		summary.History, err = s.service.History(ctx, id, s.momentOf(summary.Board), days)
	}
	return summary, err
}

// momentOf returns where an agent's charts end, so that they agree with its board.
func (s *Sidecar) momentOf(b *score.Board) time.Time {
	if b.SyncedAt == nil {
		return s.service.Now()
	}
	return *b.SyncedAt
}

// Roster implements [Backend].
func (s *Sidecar) Roster(ctx context.Context, _ string) (all []Summary, _ error) {
	for _, a := range s.service.Agents() {
		summary, err := s.summary(ctx, a)
		if err == nil {
			all = append(all, summary)
		} else if !errors.Is(err, ledger.ErrErased) {
			return nil, err
		}
	}
	return all, nil
}

// Summaries implements [Backend].
func (s *Sidecar) Summaries(ctx context.Context, ids []string, days int) (found []Summary, _ error) {
	for _, id := range ids {
		summary, err := s.withHistory(ctx, id, days)
		if err == nil {
			found = append(found, summary)
		} else if !errors.Is(err, ledger.ErrErased) {
			return nil, err
		}
	}
	return found, nil
}

// Agent implements [Backend].
func (s *Sidecar) Agent(ctx context.Context, id string, days int) (d Detail, err error) {
	if d.Summary, err = s.withHistory(ctx, id, days); err != nil {
		return d, err
	}
	if d.Periods, err = s.service.Periods(ctx, id, s.momentOf(d.Board), max(days, stat.Days)); err != nil {
		return d, err
	}
	d.Identities, err = s.service.IdentityChanges(id)
	return d, err
}

// Compare implements [Backend].
func (s *Sidecar) Compare(ctx context.Context, dim string) (stat.Comparison, error) {
	return s.service.Compare(ctx, dim, cmp.Or(s.past, s.service.Now()))
}

// Evidence implements [Backend].
func (s *Sidecar) Evidence(ctx context.Context, agent string, q score.Query, reader event.Writer) (score.Page[score.Evidence], error) {
	q.At = s.past
	return s.service.Evidence(ctx, agent, q, reader)
}

// complete gives each card its turn and the other verdicts on it.
func (s *Sidecar) complete(ctx context.Context, agent string, cards []*card, reader event.Writer) error {
	var ids []string
	for _, c := range cards {
		ids = append(ids, c.TurnID)
	}
	cases, err := s.service.Cases(ctx, agent, ids, s.past, reader)
	for i, found := range cases {
		c := cards[i]
		c.addVerdicts(found.Verdicts)
		c.Turn = cmp.Or(c.Turn, found.Turn)
		if c.Turn != nil {
			c.Time = cmp.Or(c.Time, c.Turn.Time)
			c.Input, c.Output = highlight(c.Turn.Input, c.Verdicts), highlight(c.Turn.Output, c.Verdicts)
		}
	}
	return err
}

// readDate turns a sidecar back to the end of the day in ?on=, if that has passed.
func (v *visit) readDate() error {
	on := v.Query("on")
	if on == "" || v.sidecar == nil {
		return nil
	}
	date, err := time.Parse(time.DateOnly, on)
	if err != nil || date.Year() < 1971 {
		return web.BadRequest("on must be a date from 1971 on, such as 2026-05-11")
	}
	if end := event.StartOfDay(date, 1, v.service.Zone()).Add(-time.Nanosecond); end.Before(v.d.Now()) {
		then := *v.sidecar
		then.past = end
		v.On, v.sidecar, v.backend = on, &then, &then
	}
	return nil
}

// lastData returns the time, in the daemon's zone, of the agents' newest turn or answer.
// It is zero if that is in the week being shown, and over a fleet, which cannot be turned back.
func (v *visit) lastData(agents ...string) (last time.Time, err error) {
	if !v.Local() {
		return last, nil
	}
	if last, err = v.service.LastData(v.Context, agents...); err != nil {
		return last, err
	}
	if age := cmp.Or(v.sidecar.past, v.d.Now()).Sub(last); age >= 0 && age < windowDays*day {
		return time.Time{}, nil
	}
	return last.In(v.service.Zone()), nil
}
