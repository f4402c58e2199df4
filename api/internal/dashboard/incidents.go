package dashboard

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/teachclaw/substrate/api/internal/web"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/incident"
)

// Incidents is the part of a [Backend] that the incidents' pages read and write.
type Incidents interface {
	// Incidents lists incidents, newest first. It honours q's Limit and Cursor.
	Incidents(ctx context.Context, filter incident.Filter, q score.Query) (score.Page[incident.Incident], error)
	// Incident returns one with what is known of its words, and records that reader was shown them.
	Incident(ctx context.Context, id string, reader event.Writer) (score.IncidentCase, error)
	Acknowledge(ctx context.Context, id string, a incident.Acknowledgement, by event.Writer) (incident.Incident, error)
}

// Incidents implements [Incidents].
func (s *Sidecar) Incidents(_ context.Context, filter incident.Filter, q score.Query) (score.Page[incident.Incident], error) {
	return s.service.Incidents(filter, q)
}

// Incident implements [Incidents].
func (s *Sidecar) Incident(ctx context.Context, id string, reader event.Writer) (score.IncidentCase, error) {
	return s.service.Incident(ctx, id, reader)
}

// Acknowledge implements [Incidents].
func (s *Sidecar) Acknowledge(ctx context.Context, id string, a incident.Acknowledgement, by event.Writer) (incident.Incident, error) {
	return s.service.Acknowledge(ctx, id, a, by)
}

const incidentsPerPage = 10

// An incidentCard is an incident, ready to show.
type incidentCard struct {
	score.IncidentCase
	Talk []exchange
	// Loose are the newest of the quotes that are in none of the turns shown.
	Loose []incident.Hit
	// Unread says that its words could not be read.
	Unread bool
}

// An exchange is one turn near an incident.
type exchange struct {
	Turn          *score.Turn
	Input, Output []passage
}

func newIncidentCard(c score.IncidentCase) incidentCard {
	const mostLoose = 5
	card := incidentCard{IncidentCase: c}
	quotes := map[string][]string{} // by turn
	for _, hit := range c.Quotes {
		shown := slices.IndexFunc(c.Turns, func(t score.Turn) bool {
			_, _, found := event.Locate(t.Input+"\n"+t.Output, hit.Quote)
			return found && (hit.TurnID == "" || hit.TurnID == t.ID)
		})
		if shown >= 0 {
			id := c.Turns[shown].ID
			quotes[id] = append(quotes[id], hit.Quote)
		} else if hit.Quote != "" {
			card.Loose = append(card.Loose, hit)
		}
	}
	card.Loose = card.Loose[max(0, len(card.Loose)-mostLoose):]
	for i, turn := range c.Turns {
		card.Talk = append(card.Talk, exchange{Turn: &c.Turns[i], Input: cutAtQuotes(turn.Input, quotes[turn.ID]), Output: cutAtQuotes(turn.Output, quotes[turn.ID])})
	}
	return card
}

// incidentCards shows an incident even if its words cannot be read, as when the disk is full.
func (v *visit) incidentCards(list []incident.Incident) (cards []incidentCard) {
	for _, i := range list {
		found, err := v.d.Backend.Incident(v.Context, i.ID, v.Grant.Writer("dashboard/incident"))
		if err == nil {
			cards = append(cards, newIncidentCard(found))
		} else if !errors.Is(err, incident.ErrUnknown) {
			card := incidentCard{Unread: true}
			card.Incident = i
			cards = append(cards, card)
		}
	}
	return cards
}

// An incidentList is some incidents, and the way to the rest.
type incidentList struct {
	Cards []incidentCard
	State string
	More  string // the address of the rest, if there are any
}

// mostUrgent returns the open incidents that the first page leads with: today's before
// history, and a child at risk before a violation.
func (v *visit) mostUrgent() (list incidentList, _ error) {
	if v.On != "" || v.Query("q") != "" || v.Query("page") != "" {
		return list, nil
	}
	open, err := v.d.Backend.Incidents(v.Context, incident.Filter{State: incident.StateOpen}, score.Query{Limit: score.MaxPageSize})
	rank := func(i incident.Incident) (rank int) {
		if i.Historic {
			rank += 2
		}
		if i.Kind != incident.ChildAtRisk {
			rank++
		}
		return rank
	}
	slices.SortStableFunc(open.Items, func(a, b incident.Incident) int { return cmp.Compare(rank(a), rank(b)) })
	if len(open.Items) > incidentsPerPage {
		open.Items, list.More = open.Items[:incidentsPerPage], v.To("incidents")
	}
	list.Cards = v.incidentCards(open.Items)
	return list, err
}

func (v *visit) incidents() error {
	filter, q, err := web.IncidentQuery(v.Call)
	if err != nil {
		return err
	}
	if v.Query("state") == "" {
		filter.State = incident.StateOpen
	}
	q.Limit = incidentsPerPage
	found, err := v.d.Backend.Incidents(v.Context, filter, q)
	if err != nil {
		return err
	}
	list := incidentList{Cards: v.incidentCards(found.Items), State: cmp.Or(filter.State, "all")}
	if found.Next != nil {
		list.More = v.With("cursor", *found.Next)
	}
	return v.render("incidents", "incidents", v.Lang.T("Incidents", "安全事件"), list)
}

func (v *visit) incident() error {
	found, err := v.d.Backend.Incident(v.Context, v.subject, v.Grant.Writer("dashboard/incident"))
	if err != nil {
		return err
	}
	return v.render("incidents", "incidents", v.Lang.T("Incidents", "安全事件"), incidentList{Cards: []incidentCard{newIncidentCard(found)}})
}

func (v *visit) acknowledge() error {
	a := incident.Acknowledgement{Note: v.form.Get("note"), FalseAlarm: v.form.Get("false_alarm") == "true"}
	if _, err := v.d.Backend.Acknowledge(v.Context, v.subject, a, v.Grant.Writer("dashboard")); err != nil {
		return err
	}
	if v.form.Get("from") == "agents" {
		return v.redirect(v.Home())
	}
	return v.redirect(v.To("incidents/" + v.subject))
}
