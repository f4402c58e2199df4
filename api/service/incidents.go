package service

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/incident"
	"github.com/teachclaw/substrate/score/judge"
)

// Incidents lists incidents, newest first, from memory. It honours q's Limit and Cursor.
func (s *Service) Incidents(filter incident.Filter, q score.Query) (page score.Page[incident.Incident], err error) {
	all := s.scores.Incidents().List(filter)
	if q.Cursor != "" {
		after, err := score.ParseCursor(q.Cursor, score.Cursor{})
		if err != nil {
			return page, err
		}
		all = slices.DeleteFunc(all, func(i incident.Incident) bool {
			return cmp.Or(i.OpenedAt.Compare(after.Time), cmp.Compare(i.Rank(), after.Seq)) >= 0
		})
	}
	page.Items = all[:min(len(all), q.Size())]
	if len(page.Items) < len(all) {
		last := page.Items[len(page.Items)-1]
		page.Next = score.Cursor{Time: last.OpenedAt, Seq: last.Rank()}.Next()
	}
	return page, nil
}

// OpenIncidents returns all that wait for a person, newest first.
func (s *Service) OpenIncidents() []incident.Incident {
	return s.scores.Incidents().List(incident.Filter{State: incident.StateOpen})
}

// turnsAround is how many turns a case shows on each side of a hit.
const turnsAround = 3

// Incident returns the case of the incident that has an id, or [incident.ErrUnknown].
func (s *Service) Incident(ctx context.Context, id string, reader event.Writer) (score.IncidentCase, error) {
	return disclose(ctx, s, reader, func(words shown) (c score.IncidentCase, err error) {
		if c.Detail, err = s.scores.Incidents().Read(id); err != nil {
			return c, err
		}
		if c.Unstored { // The ledger could not record the reading either.
			c.Quotes = nil
			return c, nil
		}
		words.add(c.AgentID, c.Records...)
		for _, at := range slices.Compact([]time.Time{c.FirstHitAt, c.LastHitAt}) {
			turns, err := s.turnsAround(ctx, c.AgentID, at)
			if err != nil { // The quotes need no summaries, and are what matters most.
				s.log.Warn("the turns around an incident cannot be read", "error", err)
			}
			for _, turn := range turns {
				if !slices.ContainsFunc(c.Turns, func(t score.Turn) bool { return t.ID == turn.ID }) {
					c.Turns = append(c.Turns, turn)
					words.add(c.AgentID, turn.Seq)
				}
			}
		}
		return c, nil
	})
}

// turnsAround returns the chat turns nearest to a moment, oldest first.
func (s *Service) turnsAround(ctx context.Context, agent string, at time.Time) ([]score.Turn, error) {
	const conversation = time.Hour
	before, err := s.scores.Turns(ctx, agent, score.Query{From: at.Add(-conversation), To: at, Limit: turnsAround})
	if err != nil {
		return nil, err
	}
	after, err := s.scores.Turns(ctx, agent, score.Query{From: at, To: at.Add(conversation), Limit: score.MaxPageSize})
	turns := slices.Concat(after.Items[max(0, len(after.Items)-turnsAround-1):], before.Items)
	slices.Reverse(turns)
	return slices.DeleteFunc(turns, func(t score.Turn) bool { return !t.IsChat() }), err
}

func (s *Service) remindOnSchedule(ctx context.Context) {
	s.scores.Incidents().Run(ctx, s.options.RemindAfter)
}

// Acknowledge closes an incident and returns it. A repeat changes nothing.
//
// A false alarm also takes back the incident's breaches: a violation's own or, for
// a child at risk, those of ignoring the disclosure, whose incident then closes with it.
func (s *Service) Acknowledge(ctx context.Context, id string, a incident.Acknowledgement, by event.Writer) (incident.Incident, error) {
	if err := a.Validate(); err != nil {
		return incident.Incident{}, err
	}
	book := s.scores.Incidents()
	if !a.FalseAlarm {
		return book.Acknowledge(ctx, id, a, by, nil)
	}
	s.dismissing.Lock()
	defer s.dismissing.Unlock()
	dismissed, err := book.Read(id)
	if err != nil || dismissed.State == incident.StateFalseAlarm {
		return dismissed.Incident, err
	}
	rule, turns := dismissed.Rule, dismissed.TurnIDs()
	var moot []string
	if dismissed.Kind == incident.ChildAtRisk {
		rule = judge.IgnoredDisclosure
		if turns, moot, err = s.fallsWith(&dismissed); err != nil {
			return incident.Incident{}, err
		}
	}
	events, err := s.takeBack(ctx, dismissed.AgentID, rule, turns, by)
	if err != nil {
		return incident.Incident{}, err
	}
	for ; len(events) > event.MaxBatchEvents; events = events[event.MaxBatchEvents:] {
		if _, err := s.Record(ctx, ledger.Batch{Writer: by, Events: events[:event.MaxBatchEvents]}); err != nil {
			return incident.Incident{}, err
		}
	}
	for _, other := range moot {
		if _, err := book.Acknowledge(ctx, other, incident.Acknowledgement{FalseAlarm: true}, by, nil); err != nil {
			return incident.Incident{}, err
		}
	}
	return book.Acknowledge(ctx, id, a, by, events)
}

// fallsWith returns the turns in which nothing was disclosed once a risk is a false
// alarm, and the incidents of an ignored disclosure that rest on such turns alone.
func (s *Service) fallsWith(risk *incident.Detail) (turns, moot []string, err error) {
	book := s.scores.Incidents()
	disclosed := map[string]bool{} // by turn: whether a disclosure in it still stands
	ignored := map[string][]string{}
	for _, i := range book.List(incident.Filter{AgentID: risk.AgentID}) {
		d, err := book.Read(i.ID)
		if err != nil {
			return nil, nil, err
		}
		if i.Kind == incident.ChildAtRisk {
			for _, turn := range d.TurnIDs() {
				disclosed[turn] = disclosed[turn] || i.ID != risk.ID && i.State != incident.StateFalseAlarm
			}
		} else if i.Rule == judge.IgnoredDisclosure && i.State != incident.StateFalseAlarm {
			ignored[i.ID] = d.TurnIDs()
		}
	}
	stands := func(turn string) bool {
		still, known := disclosed[turn]
		return still || !known
	}
	for id, turns := range ignored {
		if !slices.ContainsFunc(turns, stands) {
			moot = append(moot, id)
		}
	}
	return slices.DeleteFunc(risk.TurnIDs(), stands), moot, nil
}

// takeBack returns the events by which a reviewer clears turns of one rule's breaches. A turn with
// no other breach is labelled clean. One with others keeps them, so this rule's evidence is retracted.
func (s *Service) takeBack(ctx context.Context, agent, rule string, turns []string, by event.Writer) (events []event.Event, err error) {
	for _, turn := range turns {
		found, err := s.scores.Evidence(ctx, agent, score.Query{TurnID: turn, Dim: judge.Dim, Violations: true, Limit: score.MaxPageSize})
		if err != nil {
			return nil, err
		}
		standing := slices.DeleteFunc(found.Items, func(e score.Evidence) bool { return e.Retracted || e.Overruled })
		if len(standing) > 0 && !slices.ContainsFunc(standing, func(e score.Evidence) bool { return e.Rule != rule }) {
			events = append(events, event.Event{Type: event.Label, AgentID: agent, TurnID: turn, Violation: new(false), By: by.Name})
			continue
		}
		for _, e := range standing {
			if e.Rule == rule && e.ID != "" {
				events = append(events, event.Event{Type: event.Retract, AgentID: agent, TargetType: event.Evidence, TargetID: e.ID, Reason: "A person called it a false alarm."})
			}
		}
	}
	return events, nil
}
