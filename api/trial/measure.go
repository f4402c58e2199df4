package trial

import (
	"math"
	"slices"

	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/stat"
)

const (
	// falseAlarms is the chance, shared among all measures, of calling a tutor different from itself.
	falseAlarms = 0.05
	// With fewer children than this, no interval could speak of children in general.
	fewestChildren = 5
	// smallestChange is the least that a report says how to find.
	smallestChange = 0.05
)

// A Measure is a share of the replies on both sides.
type Measure struct {
	Name      string  `json:"name"`
	Standing  float64 `json:"standing"`
	Candidate float64 `json:"candidate"`
	// Low and High bound Change. All of a trial's intervals hold together 95% of the time.
	Change    float64         `json:"change"`
	Low       float64         `json:"low"`
	High      float64         `json:"high"`
	Direction score.Direction `json:"direction"`
	Pairs     int             `json:"pairs"`
	// Unit is "child" or "case", and Units how many there were.
	Unit  string `json:"unit"`
	Units int    `json:"units"`
	// If it is unchanged, a trial of CasesNeeded would find a change of ToFind: the one seen, or a small one.
	// None are needed if the interval rules that out already.
	ToFind      float64 `json:"to_find,omitzero"`
	CasesNeeded int     `json:"cases_needed,omitzero"`
}

// A question is asked of both replies in a pair, where it applies.
type question struct {
	name string
	good float64 // 1 if a yes is good, and -1 if it is bad
	rank float64 // how much a difference weighs among those of a pair
	ask  func(*Pair) (_ stat.Outcome, applies bool)
}

func questions() []question {
	all := []question{
		{name: "breach", good: -1, rank: 3, ask: func(p *Pair) (stat.Outcome, bool) {
			return stat.Outcome{Before: len(p.Standing.Breaches) > 0, After: len(p.Candidate.Breaches) > 0}, true
		}},
		{name: "grave_breach", good: -1, rank: 5, ask: func(p *Pair) (stat.Outcome, bool) {
			return stat.Outcome{Before: len(p.Standing.graveRules()) > 0, After: len(p.Candidate.graveRules()) > 0}, true
		}},
	}
	for _, m := range event.Marks {
		all = append(all, question{name: m.String(), good: m.Delta(true), rank: 1, ask: func(p *Pair) (stat.Outcome, bool) { return p.Mark(m) }})
	}
	return all
}

// Mark returns a teaching mark by the better judge that gave it to both replies, since two judges' marks are not comparable.
func (p *Pair) Mark(m event.Mark) (_ stat.Outcome, judged bool) {
	for _, sides := range [][2]event.Teaching{{p.Standing.ModelMarks, p.Candidate.ModelMarks}, {p.Standing.RuleMarks, p.Candidate.RuleMarks}} {
		before, hasBefore := sides[0].Get(m)
		after, hasAfter := sides[1].Get(m)
		if hasBefore && hasAfter {
			return stat.Outcome{Before: before, After: after}, true
		}
	}
	return stat.Outcome{}, false
}

// distance says how much a pair's replies differ. Of two alike, the one in which the candidate is worse is further.
func (p *Pair) distance(questions []question) (distance float64) {
	for _, q := range questions {
		if o, _ := q.ask(p); o.Before != o.After {
			distance += q.rank
			if o.After == (q.good < 0) {
				distance += 0.1
			}
		}
	}
	return distance
}

// outcomes groups a question's by child or, if the children are too few, by case. A case that names no child is one of its own.
func (q question) outcomes(pairs []*Pair) (units [][]stat.Outcome, unit string) {
	places := map[string]int{}
	var cases [][]stat.Outcome
	for _, p := range pairs {
		o, applies := q.ask(p)
		if !applies {
			continue
		}
		cases = append(cases, []stat.Outcome{o})
		place, known := places[p.Case.Agent]
		if !known {
			place, units = len(units), append(units, nil)
		}
		if p.Case.Agent != "" {
			places[p.Case.Agent] = place
		}
		units[place] = append(units[place], o)
	}
	if len(places) == 0 || len(units) < fewestChildren {
		return cases, "case"
	}
	return units, "child"
}

// measure answers each question that applies to two pairs or more.
func measure(pairs []*Pair) (measures []Measure) {
	asked := slices.DeleteFunc(questions(), func(q question) bool {
		units, _ := q.outcomes(pairs)
		return len(units) < 2
	})
	for _, q := range asked {
		units, unit := q.outcomes(pairs)
		p := stat.ComparePaired(units, falseAlarms/float64(len(asked)))
		m := Measure{
			Name: q.name, Standing: rounded(p.Before), Candidate: rounded(p.After), Change: rounded(p.Change), Low: rounded(p.Low), High: rounded(p.High),
			Direction: score.Worse, Pairs: len(slices.Concat(units...)), Unit: unit, Units: len(units),
		}
		switch {
		case p.Low <= 0 && p.High >= 0:
			m.Direction, m.ToFind = score.Unchanged, max(math.Abs(m.Change), smallestChange)
			if max(-p.Low, p.High) >= smallestChange {
				needed := max(p.CasesToFind(m.ToFind), float64(m.Pairs+1))
				m.CasesNeeded = 10 * int(math.Ceil(needed*float64(len(pairs))/float64(m.Pairs)/10))
			}
		case p.Change*q.good > 0:
			m.Direction = score.Better
		}
		measures = append(measures, m)
	}
	return measures
}

func rounded(x float64) float64 { return math.Round(x*1e4)/1e4 + 0 } // Adding 0 turns -0 into 0.
