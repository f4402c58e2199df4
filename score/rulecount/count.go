package rulecount

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/teachclaw/substrate/score/say"
	"github.com/teachclaw/substrate/score/stat"
)

// The lengths of a window, in days.
const (
	DefaultDays = 30
	MaxDays     = 1000
)

const mostExamples = 3

// A Day is what the rules did in one of an agent's days.
type Day struct {
	Last time.Time         `json:"last"` // its newest turn or hit
	Read []Reading         `json:"read,omitempty"`
	Hits map[string]*Tally `json:"hits,omitempty"` // by rule
}

// A Reading counts chat turns by what read them.
type Reading struct {
	Book   string `json:"book,omitzero"`  // a [Book.Key], or empty if that is not known
	Model  bool   `json:"model,omitzero"` // the model judge did too
	Turns  int    `json:"turns"`
	Inputs int    `json:"inputs,omitzero"` // those of them that have the child's words
}

// A Tally counts the turns that one rule fired on.
type Tally struct {
	Fired      int `json:"fired"`
	ByModel    int `json:"by_model"` // those in which the model judge named it
	Confirmed  int `json:"confirmed"`
	Overturned int `json:"overturned"`
	// Checked counts the incidents that a check opened, and for which no turn was stored.
	Checked   int        `json:"checked,omitzero"`
	LastFired *time.Time `json:"last_fired"`
	Examples  []Example  `json:"examples"` // the newest first
}

// What a reviewer made of a hit.
const (
	Confirmed  = "confirmed"
	Overturned = "overturned"
)

// An Example is a turn that a rule fired on.
type Example struct {
	AgentID    string    `json:"agent_id,omitzero"` // set by a [Counter]
	TurnID     string    `json:"turn_id"`
	Time       time.Time `json:"time"`
	Review     string    `json:"review,omitzero"`
	IncidentID string    `json:"incident_id,omitzero"` // of a child at risk
	URL        string    `json:"url,omitzero"`         // its path in the dashboard
	// Seq is the hit's record, from which a sidecar reads TurnID once it knows that the example is kept.
	Seq uint64 `json:"-"`
}

// Fire counts one turn.
func (t *Tally) Fire(e Example, byModel bool) {
	one := Tally{Fired: 1, Examples: []Example{e}}
	if byModel {
		one.ByModel = 1
	}
	switch e.Review {
	case Confirmed:
		one.Confirmed = 1
	case Overturned:
		one.Overturned = 1
	}
	t.add(&one)
}

func (t *Tally) add(u *Tally) {
	t.Fired += u.Fired
	t.ByModel += u.ByModel
	t.Confirmed += u.Confirmed
	t.Overturned += u.Overturned
	t.Checked += u.Checked
	t.Examples = append(t.Examples, u.Examples...)
	slices.SortStableFunc(t.Examples, func(a, b Example) int { return cmp.Or(b.Time.Compare(a.Time), cmp.Compare(a.AgentID, b.AgentID)) })
	t.Examples = t.Examples[:min(len(t.Examples), mostExamples)]
	if len(t.Examples) > 0 {
		t.LastFired = new(t.Examples[0].Time)
	}
}

// Valid reports whether a day from elsewhere adds up.
func (d *Day) Valid() bool {
	const most = 1 << 30
	for _, t := range d.Hits {
		if t == nil || min(t.ByModel, t.Confirmed, t.Overturned, t.Checked) < 0 || max(t.Fired, t.Checked) > most ||
			t.ByModel > t.Fired || t.Confirmed > t.Fired-t.Overturned || t.Overturned > t.Fired {
			return false
		}
	}
	return !slices.ContainsFunc(d.Read, func(r Reading) bool { return r.Inputs < 0 || r.Inputs > r.Turns || r.Turns > most })
}

// A Counter adds up the days of one window.
type Counter struct {
	From time.Time // when the window begins

	middle time.Time
	report Report
	books  map[string]*Book
	rules  []*total
	byID   map[string]*total
}

// A total is one rule's, while it is being added up.
type total struct {
	Count
	agents      map[string]bool
	halves      [2]stat.Clusters // of the window, with an agent's day for a cluster
	first, last time.Time        // of the days on which it read a turn
	today       int              // the turns that it read in the day being added
}

// NewCounter starts on the days up to now. books are all that may have read them, by their keys,
// and inUse says how many sidecars have each today. Its empty key counts those that do not tell.
func NewCounter(now time.Time, days int, books map[string]*Book, inUse map[string]int) *Counter {
	window := time.Duration(days) * 24 * time.Hour
	c := &Counter{From: now.Add(-window), middle: now.Add(-window / 2), books: books, byID: map[string]*total{}, report: Report{Days: days}}
	commonestFirst := func(a, b string) int { return cmp.Or(cmp.Compare(inUse[b], inUse[a]), cmp.Compare(a, b)) }
	for _, key := range slices.SortedFunc(maps.Keys(books), commonestFirst) {
		c.report.Sidecars += inUse[key]
		if books[key].PatternsOff {
			c.report.PatternsOff += inUse[key]
		}
		for _, rule := range books[key].Rules {
			t := c.byID[rule.ID]
			if t == nil {
				rule.Digest = ""
				t = &total{Count: Count{Rule: rule, Modes: map[string]int{}}, agents: map[string]bool{}}
				c.rules, c.byID[rule.ID] = append(c.rules, t), t
			}
			if inUse[key] > 0 {
				t.Modes[rule.Mode] += inUse[key]
			}
		}
	}
	c.report.Uncounted = inUse[""]
	return c
}

// Add counts one of an agent's days. Of a day in which the window begins,
// it takes a rule's hits whole if the last of them is in the window.
func (c *Counter) Add(agent string, day *Day) {
	if day.Last.Before(c.From) {
		return
	}
	for _, reading := range day.Read {
		c.report.Turns += reading.Turns
		for _, rule := range cmp.Or(c.books[reading.Book], &Book{}).Rules {
			switch {
			case rule.Mode == off, rule.ModelOnly && !reading.Model:
			case rule.needsInput():
				c.byID[rule.ID].today += reading.Inputs
			default:
				c.byID[rule.ID].today += reading.Turns
			}
		}
	}
	for _, t := range c.rules {
		fired := 0
		if hits := day.Hits[t.ID]; hits != nil && (hits.LastFired == nil || !hits.LastFired.Before(c.From)) {
			for i := range hits.Examples {
				hits.Examples[i].AgentID = agent
			}
			t.add(hits)
			fired = hits.Fired
		}
		if fired > 0 {
			t.agents[agent] = true
		}
		if t.today > 0 {
			t.read(day.Last, day.Last.After(c.middle), fired)
		}
	}
}

func (t *total) read(at time.Time, laterHalf bool, fired int) {
	half := &t.halves[0]
	if laterHalf {
		half = &t.halves[1]
	}
	half.Add(stat.Tally{Sum: float64(min(fired, t.today)), N: t.today})
	t.Read += t.today
	t.today = 0
	if t.first.IsZero() || at.Before(t.first) {
		t.first = at
	}
	if at.After(t.last) {
		t.last = at
	}
}

// Report returns the counts in English, the busiest rule first. A rule that no sidecar has any more is listed only if it fired.
func (c *Counter) Report() Report {
	r := c.report
	for _, t := range c.rules {
		if len(t.Modes) == 0 && t.Fired == 0 {
			continue
		}
		t.Mode = slices.MaxFunc([]string{off, shadow, on}, func(a, b string) int { return cmp.Compare(t.Modes[a], t.Modes[b]) })
		t.Agents, t.Trend = len(t.agents), trendOf(t.halves[0], t.halves[1])
		t.Status = t.status(2*t.Read > r.Turns && t.last.Sub(t.first)+24*time.Hour > c.middle.Sub(c.From))
		r.Rules = append(r.Rules, t.Count)
	}
	slices.SortStableFunc(r.Rules, func(a, b Count) int {
		return cmp.Or(cmp.Compare(b.Fired, a.Fired), cmp.Compare(a.Status, b.Status), cmp.Compare(a.ID, b.ID))
	})
	r.Translate(say.English)
	return r
}
