package score

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/score/internal/timeline"
	"github.com/teachclaw/substrate/score/stat"
)

// Adjustable is the dimension whose comparison allows for the material.
const Adjustable = "accuracy"

// ErrNotComparable marks a name that is neither a ratio's nor safety's.
var ErrNotComparable = errors.New("this dimension cannot be compared")

// Comparable returns the dimension that a name such as "accuracy" or
// "accuracy_7d" stands for, if it is a ratio, or safety, which is compared as a rate.
func Comparable(name string) (string, error) {
	var dims []string
	for _, k := range current.keys {
		if (k.Ratio || k.Name == safetyKey) && k.Period == "7d" {
			dims = append(dims, k.Dim)
		}
	}
	if dim := strings.TrimSuffix(name, "_7d"); slices.Contains(dims, dim) {
		return dim, nil
	}
	return "", fmt.Errorf("%w; use %s", ErrNotComparable, strings.Join(dims, ", "))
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
		periods, err := k.Periods(ctx, a.ID(), at, stat.Days)
		if err == nil && dim == Adjustable {
			k.markForReading(ctx, a.ID())
			s.Adjustment, err = k.adjustment(ctx, a.ID(), at, func(l look) []timeline.Span { return lastDays(l.At, stat.Days) })
		}
		if errors.Is(err, ledger.ErrErased) {
			continue
		}
		if err != nil {
			return stat.Comparison{}, err
		}
		for i, p := range periods {
			s.Days[i].Tally = p.Tallies[dim]
			if len(p.Constitutions) == 1 {
				for hash := range p.Constitutions {
					s.Days[i].Constitution = hash
				}
			}
		}
		fleet = append(fleet, s)
	}
	return stat.Compare(dim, at, fleet), nil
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
