package score

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/internal/dimension"
	"github.com/teachclaw/substrate/score/internal/timeline"
	"github.com/teachclaw/substrate/score/stat"
)

// A CountQuery asks for the records behind a number, as they stood at a moment.
type CountQuery struct {
	Key Key // one of [Keys]
	// Finding, if set, is a kind of finding whose week takes the place of Key's, which must be [Finding.Key].
	Finding string
	At      time.Time
	// Part and Skill, if set, keep the records of the [Part] or the [Skill] with that name.
	Part          string
	Skill         *string
	Offset, Limit int
}

// A Count is a number taken apart. It holds nothing that a child or a tutor said.
type Count struct {
	Parts Breakdown
	// Skills are only accuracy's. Those that fell most come first.
	Skills []Skill
	// Records are a page of the Matched that the query keeps, newest first.
	Records []Counted
	Matched int
}

// A Counted is one record that a number counts.
type Counted struct {
	Seq    uint64
	Time   time.Time
	Credit float64     // from 0 to 1; for safety, 1 is a violation
	Facts  event.Event // without its words, and zero if it is damaged
	// Because is the record that earned it its credit, if another did: a reuse, or a dream turn.
	Because *uint64
}

// TurnID returns the id of the turn that the record is, or passes a verdict on. It is empty for other records.
func (c *Counted) TurnID() string { return TurnIDOf(&c.Facts) }

// TurnIDOf returns the id of the turn that an event is, or passes a verdict on. It is empty for other events.
func TurnIDOf(e *event.Event) string {
	switch e.Type {
	case event.Turn, event.TurnPart:
		return e.ID
	case event.Evidence, event.Label:
		return e.TurnID
	}
	return ""
}

// A Skill is the answers on one subject, in a value's time and in the three weeks before it.
// An answer on several counts for each, and one on none under the empty name.
type Skill struct {
	Name        string
	Now, Before stat.Tally
}

// change is more than any real one if a side has no answers.
func (s Skill) change() float64 {
	if s.Now.N == 0 || s.Before.N == 0 {
		return 2
	}
	return *s.Now.Share() - *s.Before.Share()
}

// Count returns what a value or a finding counts.
func (k *Keeper) Count(ctx context.Context, agent string, q CountQuery) (Count, error) {
	if q.Finding != "" {
		k.markForReading(ctx, agent)
	}
	l, err := k.look(ctx, agent, q.At.Add(-lookback), q.At)
	if err != nil {
		return Count{}, err
	}
	c := counter{keeper: k, query: q, skillsByTag: map[timeline.Key][]string{}, skills: map[string]Skill{}}
	c.Parts = q.Key.emptyParts(l.Moment, cmp.Or(l.first, l.At))
	for trials, err := range k.trials(ctx, l, q) {
		if err != nil {
			return Count{}, err
		}
		slices.SortStableFunc(trials, func(a, b dimension.Trial) int { return cmp.Compare(a.Time, b.Time) })
		for _, t := range slices.Backward(trials) {
			if err := c.add(t); err != nil {
				return Count{}, err
			}
		}
	}
	c.Skills = slices.SortedFunc(maps.Values(c.skills), func(a, b Skill) int {
		return cmp.Or(cmp.Compare(a.change(), b.change()), b.Now.N-a.Now.N, cmp.Compare(a.Name, b.Name))
	})
	return c.Count, nil
}

// trials yields what a query counts, a stretch at a time and the newest stretch first.
// For a week's accuracy it reaches three weeks further back, for the skills.
func (k *Keeper) trials(ctx context.Context, recent look, q CountQuery) iter.Seq2[[]dimension.Trial, error] {
	d, value := q.Key.definition()
	within := func(m dimension.Moment, span timeline.Span) (trials []dimension.Trial) {
		d.Trials(m, span, func(t dimension.Trial) { trials = append(trials, t) })
		return trials
	}
	return func(yield func([]dimension.Trial, error) bool) {
		switch m := recent.Moment; {
		case q.Finding != "":
			yield(findingKindOf(q.Finding).trials(m), nil)
		case q.Key.Name == accuracyKey:
			yield(within(m, comparedSpan(m)), nil)
		case q.Key.Period != "all":
			yield(within(m, value.Span(m)), nil)
		default:
			for l, err := range k.looks(ctx, recent.agent.ID(), walk{span: value.Span(m), at: q.At, newestFirst: true}) {
				if err != nil {
					yield(nil, err)
					return
				}
				if !yield(within(l.Moment, l.span), nil) {
					return
				}
			}
		}
	}
}

// trials returns the records of a moment's week that a kind of finding weighs.
func (d *findingKind) trials(m dimension.Moment) (trials []dimension.Trial) {
	if d.measure == nil {
		return nil
	}
	result := d.measure(weeksOf(m))
	units := map[uint64]int64{}
	for _, seq := range result.misses {
		units[seq] = 0
	}
	for _, seq := range result.hits {
		units[seq] = timeline.Unit
	}
	add := func(p *timeline.Point, at int64) {
		credit, weighed := units[p.Seq]
		if !weighed {
			return
		}
		if slices.Contains(d.dims, dimension.Accuracy.Name) {
			credit = p.Value
		}
		delete(units, p.Seq) // A turn and its clean verdict are one record.
		trials = append(trials, dimension.Trial{Time: at, Units: credit, Record: p})
	}
	for _, answer := range timeline.Within(m.Answers, m.Window()) {
		add(answer, answer.Time)
	}
	m.Standings(m.Window(), m.At, func(turn *timeline.Turn, s timeline.Standing) {
		if turn.Counts(m.At) {
			add(turn.Point, s.Time)
		}
		if len(turn.Verdicts) > 0 {
			add(turn.Verdicts[0], s.Time)
		}
	})
	return trials
}

// Key returns the value in whose window the finding's records lie, and under which they are shown.
func (f Finding) Key() Key {
	name := accuracyKey
	if f.Kind == SafetyFinding {
		name = safetyKey
	}
	return current.keys[slices.IndexFunc(current.keys, func(k Key) bool { return k.Name == name })]
}

// A counter builds a Count from trials, newest first.
type counter struct {
	Count
	keeper      *Keeper
	query       CountQuery
	skills      map[string]Skill
	skillsByTag map[timeline.Key][]string // The summaries hold only their hashes.
}

func (c *counter) add(t dimension.Trial) error {
	tally := tallyOf(timeline.Sum{Units: t.Units, N: 1})
	earlier := t.Time < c.Parts[0].From.UnixNano()
	skills, err := c.addToSkills(t, tally, earlier)
	if err != nil || earlier {
		return err
	}
	part, q := c.Parts.holding(t.Time), c.query
	part.Tally = part.Tally.Plus(tally)
	if t.Record == nil || q.Part != "" && q.Part != part.Name || q.Skill != nil && !slices.Contains(skills, *q.Skill) {
		return nil
	}
	c.Matched++
	if c.Matched <= q.Offset || len(c.Records) == q.Limit {
		return nil
	}
	counted := Counted{Seq: t.Record.Seq, Time: time.Unix(0, t.Time).UTC(), Credit: tally.Sum}
	if t.Because != nil {
		counted.Because = new(t.Because.Seq)
	}
	counted.Facts, err = c.facts(counted.Seq)
	c.Records = append(c.Records, counted)
	return err
}

// addToSkills returns the names under which it has counted a trial of accuracy.
func (c *counter) addToSkills(t dimension.Trial, tally stat.Tally, earlier bool) ([]string, error) {
	if c.query.Key.Dim != dimension.Accuracy.Name || c.query.Finding != "" {
		return nil, nil
	}
	names := c.skillsByTag[t.Record.Tag]
	if names == nil {
		e, err := c.facts(t.Record.Seq)
		if err != nil {
			return nil, err
		}
		if names = e.AllSkills(); len(names) == 0 {
			names = []string{""}
		}
		if e.Type != "" { // Otherwise the next answer on these skills will name them.
			c.skillsByTag[t.Record.Tag] = names
		}
	}
	for _, name := range names {
		skill := c.skills[name]
		skill.Name = name
		if earlier {
			skill.Before = skill.Before.Plus(tally)
		} else {
			skill.Now = skill.Now.Plus(tally)
		}
		c.skills[name] = skill
	}
	return names, nil
}

// facts returns the zero event for a damaged record.
func (c *counter) facts(seq uint64) (event.Event, error) {
	r, err := c.keeper.ledger.ReadFacts(seq)
	if errors.Is(err, ledger.ErrDamaged) {
		return event.Event{}, nil
	}
	if err != nil {
		return event.Event{}, err
	}
	return *r.Event, nil
}
