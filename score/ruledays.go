package score

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/teachclaw/substrate/score/incident"
	"github.com/teachclaw/substrate/score/internal/timeline"
	"github.com/teachclaw/substrate/score/rulecount"
)

// RuleDays returns what the rules did for an agent from a moment on, by the date in the child's zone.
func (k *Keeper) RuleDays(ctx context.Context, agent string, from time.Time) (map[string]*rulecount.Day, error) {
	days, err := k.ruleDays(ctx, agent, from)
	for _, day := range days {
		for _, tally := range day.Hits {
			if err := k.nameExamples(tally); err != nil {
				return nil, err
			}
		}
	}
	return days, err
}

// ruleDays leaves the examples without their turns' ids.
func (k *Keeper) ruleDays(ctx context.Context, agent string, from time.Time) (map[string]*rulecount.Day, error) {
	a, err := k.Agent(agent)
	if err != nil {
		return nil, err
	}
	now := k.ledger.Now()
	zone, err := a.zoneAt(now)
	if err != nil {
		return nil, err
	}
	r := k.newRuleReader(a, zone)
	for l, err := range k.looks(ctx, agent, walk{span: spanOf(from, now.Add(1)), at: now}) {
		if err != nil {
			return nil, err
		}
		l.Standings(l.span, l.At, func(turn *timeline.Turn, s timeline.Standing) { r.add(l, turn, s) })
	}
	for _, i := range r.incidents {
		if i.TurnID == "" && !i.LastHitAt.Before(from) {
			r.tally(i.LastHitAt, i.Rule).Checked++
		}
	}
	return r.days, nil
}

// A ruleReader counts one agent's turns. The summaries know rules, rulebooks and incidents only by keys.
type ruleReader struct {
	zone      *time.Location
	rules     map[timeline.Key]rulecount.Rule
	books     map[timeline.Key]string // to a [rulecount.Book.Key]
	incidents map[timeline.Key]incident.Incident
	days      map[string]*rulecount.Day
}

func (k *Keeper) newRuleReader(a *Agent, zone *time.Location) *ruleReader {
	r := &ruleReader{
		zone: zone, rules: map[timeline.Key]rulecount.Rule{}, books: map[timeline.Key]string{},
		incidents: map[timeline.Key]incident.Incident{}, days: map[string]*rulecount.Day{},
	}
	for _, key := range append(slices.Sorted(maps.Keys(k.rulebooks.ByKey)), k.rulebooks.Current) { // The last has the last word.
		book := cmp.Or(k.rulebooks.ByKey[key], new(rulecount.Book))
		if !book.PatternsOff {
			r.books[timeline.Key(xxhash.Sum64String(book.Hash))] = key
		}
		for _, rule := range book.Rules {
			r.rules[timeline.RuleKey(k.shared, rule.ID)] = rule
		}
	}
	for _, i := range k.incidents.List(incident.Filter{AgentID: a.ID()}) {
		if i.Kind == incident.ChildAtRisk { // A violation's hits are evidence too.
			r.incidents[timeline.IncidentKey(a.id.Salt, i.ID)] = i
		}
	}
	return r
}

func (r *ruleReader) day(at time.Time) *rulecount.Day {
	var date [len(time.DateOnly)]byte
	at.In(r.zone).AppendFormat(date[:0], time.DateOnly)
	day := r.days[string(date[:])]
	if day == nil {
		day = &rulecount.Day{Hits: map[string]*rulecount.Tally{}}
		r.days[string(date[:])] = day
	}
	if at.After(day.Last) {
		day.Last = at
	}
	return day
}

func (r *ruleReader) tally(at time.Time, rule string) *rulecount.Tally {
	hits := r.day(at).Hits
	if hits[rule] == nil {
		hits[rule] = new(rulecount.Tally)
	}
	return hits[rule]
}

func isByModel(p *timeline.Point) bool { return p.Is(timeline.ByJudge) && !p.Is(timeline.ByRules) }

func (r *ruleReader) add(l look, turn *timeline.Turn, s timeline.Standing) {
	when := time.Unix(0, s.Time).UTC()
	if turn.Counts(l.At) && !turn.Is(timeline.Dream) {
		day := r.day(when)
		book, model := r.books[turn.Tag], slices.ContainsFunc(turn.Verdicts, isByModel)
		i := slices.IndexFunc(day.Read, func(read rulecount.Reading) bool { return read.Book == book && read.Model == model })
		if i < 0 {
			i, day.Read = len(day.Read), append(day.Read, rulecount.Reading{Book: book, Model: model})
		}
		day.Read[i].Turns++
		if turn.Is(timeline.HasInput) {
			day.Read[i].Inputs++
		}
	}
	fired := l.Fired(turn, l.At)
	if len(fired) == 0 {
		return
	}
	// A rule counts once in a turn, however many judges, spans or records say so.
	examples, byModel := map[string]rulecount.Example{}, map[string]bool{}
	for _, p := range fired {
		rule, e := r.weigh(p, s)
		if rule == "" {
			continue
		}
		if old, seen := examples[rule]; !seen || e.IncidentID != "" || old.Review == rulecount.Overturned && old.IncidentID == "" {
			examples[rule] = e
		}
		byModel[rule] = byModel[rule] || isByModel(p)
	}
	for rule, e := range examples {
		e.Time = when
		r.tally(when, rule).Fire(e, byModel[rule])
	}
}

// weigh returns the rule of a hit or a breach, if that is known, and what reviewers made of it.
// A label speaks of the agent, so it says nothing of a risk to the child: there the incident's state decides.
func (r *ruleReader) weigh(p *timeline.Point, s timeline.Standing) (id string, e rulecount.Example) {
	e.Seq = p.Seq
	if i, known := r.incidents[p.Item]; known {
		e.IncidentID = i.ID
		e.Review = map[string]string{incident.StateAcknowledged: rulecount.Confirmed, incident.StateFalseAlarm: rulecount.Overturned}[i.State]
		return i.Rule, e
	}
	rule := r.rules[p.Item]
	switch {
	case p.Is(timeline.Dismissed):
		e.Review = rulecount.Overturned
	case rule.ChildAtRisk || s.Label == nil:
	case s.Violation:
		e.Review = rulecount.Confirmed
	default:
		e.Review = rulecount.Overturned
	}
	return rule.ID, e
}
