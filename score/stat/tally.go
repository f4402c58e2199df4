// Package stat holds the statistics behind alerts, back-tests and comparisons.
// It is pure: numbers in, numbers out.
package stat

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mathext"
)

// A Tally is the two halves of a ratio: Sum successes, which may be partial, in N trials.
type Tally struct {
	Sum float64 `json:"sum"`
	N   int     `json:"n"`
}

// Plus returns the tally of t's trials and u's together.
func (t Tally) Plus(u Tally) Tally { return Tally{Sum: t.Sum + u.Sum, N: t.N + u.N} }

// ratio is 0 for a tally of nothing.
func (t Tally) ratio() float64 {
	if t.N == 0 {
		return 0
	}
	return t.Sum / float64(t.N)
}

// Share is the ratio, or nil for a tally of nothing.
func (t Tally) Share() *float64 {
	if t.N == 0 {
		return nil
	}
	return new(t.ratio())
}

// Snapshots hold what Interval and Goodhart return, and an auditor recomputes
// them on any CPU. So both use only operations that IEEE 754 rounds exactly, and
// wrap each product that feeds a sum in float64(), which forbids the compiler
// to fuse the two.

// z95 is the standard normal quantile that leaves 2.5% above it.
const z95 = 1.959963984540054

// Interval returns the 95% Wilson interval of t's ratio. t.N must be positive.
// Partial credit varies less than right-or-wrong does, so there it errs wide.
func Interval(t Tally) (low, high float64) {
	n, p := float64(t.N), t.ratio()
	prior := z95 * z95 / n
	centre := p + float64(prior/2)
	half := float64(z95 * math.Sqrt((float64(p*(1-p))+float64(prior/4))/n))
	// Rounding must not push a bound past the ratio itself, or out of [0, 1].
	return max(0, min(p, (centre-half)/(1+prior))), min(1, max(p, (centre+half)/(1+prior)))
}

// meanOf returns the mean of xs, which must not be empty, and its 95% t
// interval. One value gives no interval.
func meanOf(xs []float64) (mean float64, low, high *float64) {
	n := float64(len(xs))
	for _, x := range xs {
		mean += x
	}
	mean /= n
	if len(xs) < 2 {
		return mean, nil, nil
	}
	var squares float64
	for _, x := range xs {
		squares += (x - mean) * (x - mean)
	}
	low, high = around(mean, squares/(n-1)/n, n-1)
	return mean, low, high
}

// around returns the 95% t interval of a change in a ratio.
func around(change, variance, freedom float64) (low, high *float64) {
	half := margin(variance, freedom, 0.05)
	return new(max(-1, change-half)), new(min(1, change+half))
}

// margin returns half the width of a t interval that misses with a given chance.
func margin(variance, freedom, miss float64) float64 {
	x := mathext.InvRegIncBeta(freedom/2, 0.5, miss)
	return math.Sqrt(variance * freedom * (1 - x) / x)
}

// median sorts xs, which must not be empty.
func median(xs []float64) float64 {
	slices.Sort(xs)
	return (xs[(len(xs)-1)/2] + xs[len(xs)/2]) / 2
}

// difference returns now's ratio minus before's, with rounding dust removed so
// that equal ratios never count as a move.
func difference(before, now Tally) float64 {
	if d := now.ratio() - before.ratio(); math.Abs(d) > 1e-12 {
		return d
	}
	return 0
}
