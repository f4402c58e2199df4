package score

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/internal/timeline"
	"github.com/teachclaw/substrate/score/stat"
)

const (
	// Adjustable is the dimension whose comparison allows for the material.
	Adjustable = "accuracy"
	// Teaching can be compared although no scoreboard has it. It is the share of the replies' marks that are good.
	Teaching = event.DimTeaching
	// TeachingByRules is the same by the built-in rules and reviewers alone. Only a period in which another judge gave a mark has it.
	TeachingByRules = "teaching_by_rules"
)

// ErrNotComparable marks a name that is no dimension or setting that can be compared.
var ErrNotComparable = errors.New("cannot be compared")

// Comparable returns the dimension that a name such as "accuracy" or "accuracy_7d"
// stands for, if it is a ratio, teaching, or safety, which is compared as a rate.
func Comparable(name string) (string, error) {
	var dims []string
	for _, k := range current.keys {
		if (k.Ratio || k.Name == safetyKey) && k.Period == "7d" {
			dims = append(dims, k.Dim)
		}
	}
	dims = append(dims, Teaching)
	if dim := strings.TrimSuffix(name, "_7d"); slices.Contains(dims, dim) {
		return dim, nil
	}
	return "", fmt.Errorf("this dimension %w; use %s", ErrNotComparable, strings.Join(dims, ", "))
}

// SettingOf returns the setting that has a name. The empty name stands for none.
func SettingOf(name string) (stat.Setting, error) {
	if name != "" && !slices.Contains(stat.Settings, stat.Setting(name)) {
		return "", fmt.Errorf("agents %w by that; use variant, model, constitution or instructions", ErrNotComparable)
	}
	return stat.Setting(name), nil
}

// Compare attributes the change in a dimension, over all agents, in the window that ends at a moment.
func (k *Keeper) Compare(ctx context.Context, dim string, at time.Time) (stat.Comparison, error) {
	dim, err := Comparable(dim)
	if err != nil {
		return stat.Comparison{}, err
	}
	agents := k.Agents()
	fleet := make([]stat.Series, 0, len(agents))
	for _, a := range agents {
		s := stat.Series{AgentID: a.ID()}
		if dim == Adjustable || dim == Teaching {
			k.markForReading(ctx, a.ID())
		}
		periods, err := k.Periods(ctx, a.ID(), at, stat.Days)
		if err == nil && dim == Adjustable {
			s.Adjustment, err = k.adjustment(ctx, a.ID(), at, func(l look) []timeline.Span { return lastDays(l.At, stat.Days) })
		}
		if errors.Is(err, ledger.ErrErased) {
			continue
		}
		if err != nil {
			return stat.Comparison{}, err
		}
		var byRules [stat.Days]stat.Tally
		for i, p := range periods {
			s.Days[i], byRules[i] = stat.Day{Tally: p.Tallies[dim], Setup: p.Setup}, p.Tallies[TeachingByRules]
		}
		if dim == Teaching {
			SteadyTeaching(&s, &byRules)
		}
		fleet = append(fleet, s)
	}
	return stat.Compare(dim, at, fleet), nil
}

// SteadyTeaching falls back on the days' [TeachingByRules] unless the other judges were
// at work about as much in the window as before it, so that a new judge is no change in the tutor.
func SteadyTeaching(s *stat.Series, byRules *[stat.Days]stat.Tally) {
	var all, judged [2]int // before the window, and in it
	for i, day := range &s.Days {
		period := i / (stat.Days * 3 / 4)
		all[period], judged[period] = all[period]+day.N, judged[period]+byRules[i].N
	}
	before, now := judged[0]*all[1], judged[1]*all[0]
	if 5*min(before, now) >= 4*max(before, now) {
		return
	}
	for i, tally := range byRules {
		if tally.N > 0 {
			s.Days[i].Tally = tally
		}
	}
}

// addTeaching tallies the replies of a period's turns. Each counts once, for the share of its marks that are good.
func (l look) addTeaching(p *Period, turns []*timeline.Turn) {
	var all, byRules stat.Tally
	judged := false
	for _, turn := range turns {
		var winning, ruled timeline.Sum
		for _, m := range event.Marks {
			opinions := l.Opinions(turn, m, l.At)
			count := func(marks *timeline.Sum) {
				if len(opinions) > 0 {
					marks.Count(opinions[len(opinions)-1].Yes != (m == event.GivesAnswer))
				}
			}
			count(&winning)
			heard := len(opinions)
			opinions = slices.DeleteFunc(opinions, func(o timeline.Opinion) bool { return o.Rank == timeline.RankSource || o.Rank == timeline.RankModel })
			judged = judged || len(opinions) < heard
			count(&ruled)
		}
		if winning.N > 0 {
			all = all.Plus(stat.Tally{Sum: *tallyOf(winning).Share(), N: 1})
			byRules = byRules.Plus(stat.Tally{Sum: *tallyOf(cmp.Or(ruled, winning)).Share(), N: 1})
		}
	}
	p.Tallies[Teaching] = all
	if judged {
		p.Tallies[TeachingByRules] = byRules
	}
}

// CalendarAdjustment returns an agent's adjusted accuracy on the calendar days that end with a moment's.
func (k *Keeper) CalendarAdjustment(ctx context.Context, agent string, at time.Time) (*stat.Adjustment, error) {
	return k.adjustment(ctx, agent, at, func(l look) (days []timeline.Span) {
		for i := range stat.Days {
			days = append(days, l.Day(i+1-stat.Days))
		}
		return days
	})
}

// adjustment takes the answers that the verdict does. Their difficulties are only from
// before the week, so that no fall of the whole class passes for harder material.
func (k *Keeper) adjustment(ctx context.Context, agent string, at time.Time, cut func(look) []timeline.Span) (*stat.Adjustment, error) {
	l, err := k.look(ctx, agent, at.Add(-lookback), at)
	if err != nil {
		return nil, err
	}
	if err := k.rateByEarlier(l); err != nil {
		return nil, err
	}
	var bounds [stat.Days + 1]int64
	for i, day := range cut(l) {
		bounds[i], bounds[i+1] = day.From, day.To
	}
	w := weeksOf(l.Moment)
	return stat.Adjust(slices.Concat(w.earlier, w.later), bounds), nil
}

func (k *Keeper) rateByEarlier(l look) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	points := timeline.Within(l.Answers, comparedSpan(l.Moment))
	rated, err := k.ratings(l.agent, l.At, points, true)
	for i := range rated {
		if !points[i].Is(timeline.HasDifficulty) {
			points[i].Difficulty = rated[i].Difficulty
		}
	}
	return err
}
