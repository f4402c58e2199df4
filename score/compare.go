package score

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/score/stat"
)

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
		periods, err := k.Periods(ctx, a.ID(), at, stat.Days)
		if errors.Is(err, ledger.ErrErased) {
			continue
		}
		if err != nil {
			return stat.Comparison{}, err
		}
		s := stat.Series{AgentID: a.ID()}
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
