package stat

import (
	"math"

	"gonum.org/v1/gonum/mathext"
)

// An Outcome says whether something held on each side of one case.
type Outcome struct{ Before, After bool }

// A Paired is how a share differs between two sides that met the same cases. Each unit weighs the same.
type Paired struct {
	Before, After     float64
	Change, Low, High float64

	cases, miss float64
	spread      float64 // the variance of Change, times cases
}

// ComparePaired takes each unit's outcomes, such as a child's. There must be two units or more, and none empty.
// The interval misses with at most about the given chance.
//
// It is a t interval on the units' mean differences, made safe for few units and rare outcomes: the variance
// is no less than that of the cases taken singly, and includes one imagined disagreement each way.
func ComparePaired(units [][]Outcome, miss float64) Paired {
	n := float64(len(units))
	p := Paired{miss: miss}
	changes := make([]float64, len(units))
	for i, unit := range units {
		var before, after float64
		for _, o := range unit {
			before, after = before+one(o.Before), after+one(o.After)
		}
		size := float64(len(unit))
		p.Before, p.After, p.cases = p.Before+before/size, p.After+after/size, p.cases+size
		changes[i] = (after - before) / size
	}
	p.Before, p.After = p.Before/n, p.After/n
	p.Change = p.After - p.Before

	var between, within, weights float64
	for i, unit := range units {
		between += square(changes[i]-p.Change) / (n - 1) / n
		weight := square(1 / n / float64(len(unit)))
		for _, o := range unit {
			within += weight * square(one(o.After)-one(o.Before)-p.Change)
			weights += weight
		}
	}
	variance := max(between, within)
	half := margin(variance+2*weights/p.cases, n-1, miss)
	p.Low, p.High, p.spread = max(-1, p.Change-half), min(1, p.Change+half), variance*p.cases
	return p
}

// CasesToFind estimates how many cases, from proportionally more units, would show a change of that size four times in five.
func (p Paired) CasesToFind(change float64) float64 {
	const fourInFive = 0.8416 // the normal quantile
	z := mathext.NormalQuantile(1 - p.miss/2)
	spread := max(p.spread, change*(1-change)) // The sides must disagree at least that often.
	n := square(z+fourInFive) * spread / square(change)
	// The imagined disagreements cost more cases, and never more than if they were all of the variance.
	imagined := min(2*z/(z+fourInFive)/spread, math.Sqrt2*z/change)
	return math.Ceil(n + imagined + z*z/2) // The last term pays for the t.
}

func one(yes bool) float64 {
	if yes {
		return 1
	}
	return 0
}

func square(x float64) float64 { return x * x }
