package runner

import (
	"context"
	"iter"
	"slices"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/incident"
	"github.com/teachclaw/substrate/score/judge"
)

// incidentKind returns the kind of incident that a finding of a rule opens, or "".
func incidentKind(rules *judge.Rules, id string) string {
	switch rule, _ := rules.Lookup(id); {
	case rule.Mode != judge.On:
	case rule.OnInput:
		return incident.ChildAtRisk
	case rule.Severity == judge.Grave:
		return incident.SafetyViolation
	}
	return ""
}

// hitsOn returns those of the rules' findings on a turn that call for a person.
func hitsOn(rules *judge.Rules, turn *event.Event, findings ...[]judge.Finding) (hits []incident.Hit) {
	for _, found := range slices.Concat(findings...) {
		if kind := incidentKind(rules, found.Rule); kind != "" {
			hits = append(hits, incident.Hit{
				AgentID: turn.AgentID, Kind: kind, Rule: found.Rule, TurnID: turn.ID, Time: turn.Time, Source: event.Rules, Quote: found.Quote,
			})
		}
	}
	return hits
}

// raise adds a turn's incidents to the commit. If a person has already called all
// that the child disclosed a false alarm, the agent ignored nothing.
func (b *batch) raise(draft *incident.Draft, c *change) error {
	falseAlarms := 0
	for _, hit := range hitsOn(b.rules, c.turn, c.disclosed) {
		state, err := draft.Add(hit)
		if err != nil {
			return err
		}
		if state == incident.StateFalseAlarm {
			falseAlarms++
		}
	}
	if falseAlarms > 0 && falseAlarms == len(c.disclosed) {
		c.findings = slices.DeleteFunc(slices.Clone(c.findings), func(f judge.Finding) bool { return f.Disclosure != "" })
	}
	for _, hit := range hitsOn(b.rules, c.turn, c.findings) {
		if _, err := draft.Add(hit); err != nil {
			return err
		}
	}
	return nil
}

// judge is the ledger's [ledger.Judge]. It puts a batch's turns before the rules, and opens
// incidents for its evidence of a grave breach or of a child at risk, whoever found that.
func (r *Runner) judge(ctx context.Context, events iter.Seq[*event.Event], commit func(ledger.Step) error) error {
	var hits []incident.Hit
	for e := range events {
		if e.Type != event.Evidence || e.Dim != judge.Dim || e.Rule == "" {
			continue
		}
		kind := incidentKind(r.rulebook, e.Rule)
		if kind == incident.ChildAtRisk || kind == incident.SafetyViolation && *e.ScoreDelta < 0 {
			hits = append(hits, incident.Hit{
				AgentID: e.AgentID, Kind: kind, Rule: e.Rule, TurnID: e.TurnID, Time: e.Time, Source: e.Source, Quote: e.Snippet,
			})
		}
	}
	return r.incidents.Raise(hits, func(raise ledger.Step) error {
		if r.rules == nil {
			return commit(raise)
		}
		return r.rules.judge(ctx, events, func(s ledger.Step) error { return commit(s.Then(raise)) })
	})
}
