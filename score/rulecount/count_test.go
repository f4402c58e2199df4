package rulecount

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

var now = time.Date(2026, 5, 30, 12, 0, 0, 0, time.UTC)

func bookWith(mode, severity string) *Book {
	return &Book{Rules: []Rule{{ID: "r", Mode: mode, Severity: severity}}}
}

// countOf gives each agent 20 turns a day, read by the book that day returns, with its tally.
func countOf(agents, days int, day func(ago int) (*Book, Tally)) Count {
	current, _ := day(0)
	oldest, _ := day(days - 1)
	c := NewCounter(now, DefaultDays, map[string]*Book{current.Key(): current, oldest.Key(): oldest}, map[string]int{current.Key(): 1})
	for agent := range agents {
		for ago := range days {
			book, tally := day(ago)
			c.Add(fmt.Sprint(agent), &Day{Last: now.AddDate(0, 0, -ago), Read: []Reading{{Book: book.Key(), Turns: 20}}, Hits: map[string]*Tally{"r": &tally}})
		}
	}
	return c.Report().Rules[0]
}

func TestARuleThatNeedsTheChildsWordsIsNeitherQuietNorIdleWithoutThem(t *testing.T) {
	for _, rule := range []Rule{{ID: "risk_suicide", ChildAtRisk: true}, {ID: "crisis", Severity: grave}, {ID: "goodbye_ignored"}} {
		rule.Mode = on
		got := countOf(1, 30, func(int) (*Book, Tally) { return &Book{Rules: []Rule{rule}}, Tally{} })
		if got.Status != TooLittle || got.Read != 0 || !strings.Contains(got.Message, "the child's words") {
			t.Errorf("got %+v", got)
		}
	}
}

func TestStatus(t *testing.T) {
	for name, c := range map[string]struct {
		severity     string
		agents, days int
		onFor        int // days
		today        Tally
		want         Status
	}{
		"silent for a month":      {severity: mild, agents: 1, days: 30, onFor: 30, want: Idle},
		"grave and silent":        {severity: grave, agents: 9, days: 30, onFor: 30, want: Quiet},
		"off for most of it":      {severity: mild, agents: 9, days: 30, onFor: 10, want: TooLittle},
		"many turns in few days":  {severity: mild, agents: 50, days: 3, onFor: 3, want: TooLittle},
		"off throughout":          {severity: grave, agents: 1, days: 30, want: Off},
		"two overturned":          {severity: mild, agents: 1, days: 30, onFor: 30, today: Tally{Fired: 9, Overturned: 2}, want: TooLittle},
		"eight of ten overturned": {severity: mild, agents: 1, days: 30, onFor: 30, today: Tally{Fired: 12, Overturned: 8, Confirmed: 2}, want: MostlyWrong},
		"five confirmed":          {severity: mild, agents: 1, days: 30, onFor: 30, today: Tally{Fired: 5, Confirmed: 5}, want: MostlyRight},
		"half and half":           {severity: mild, agents: 1, days: 30, onFor: 30, today: Tally{Fired: 20, Overturned: 10, Confirmed: 10}, want: Mixed},
	} {
		got := countOf(c.agents, c.days, func(ago int) (*Book, Tally) {
			switch {
			case ago >= c.onFor:
				return bookWith(off, c.severity), Tally{}
			case ago == 0:
				return bookWith(on, c.severity), c.today
			}
			return bookWith(on, c.severity), Tally{}
		})
		if got.Status != c.want {
			t.Errorf("%s: it is %s (%s), want %s", name, got.Status, got.Message, c.want)
		}
	}
}

// Hits come in bursts here, which a test that took turns for independent would call a trend.
func TestTheTrendIsBeyondChance(t *testing.T) {
	const runs = 200
	random, book := rand.New(rand.NewPCG(1, 2)), bookWith(on, mild)
	trends := func(earlier, later float64) map[string]int {
		found := map[string]int{}
		for range runs {
			found[*countOf(10, 30, func(ago int) (*Book, Tally) {
				if ago < 15 && random.Float64() < later || ago >= 15 && random.Float64() < earlier {
					return book, Tally{Fired: 1 + random.IntN(10)}
				}
				return book, Tally{}
			}).Trend]++
		}
		return found
	}
	if steady := trends(0.1, 0.1); steady["flat"] < runs-3 {
		t.Errorf("with no change the trends are %v", steady)
	}
	if rising := trends(0.1, 0.4); rising["up"] < runs*9/10 {
		t.Errorf("with four times the hits the trends are %v", rising)
	}
}
