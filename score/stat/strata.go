package stat

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mathext"
)

// A Stratum is turns that have one verdict from a judge and had one chance of being drawn for labelling.
type Stratum struct {
	Flagged    bool
	Turns      int
	Labelled   int // of Turns
	Violations int // of Labelled
}

// Weigh measures a judge on a sample that favoured some strata. Each label
// stands for its share of its stratum's turns, so every figure is about all the
// turns, except the Confusion, which counts labels. The corrected rate is then
// the one that Rogan and Gladen's formula gives for the weighted TPR and TNR.
func Weigh(strata []Stratum) Agreement {
	strata = withTurns(strata)
	d := new(Detection)
	var flagged Tally
	for _, s := range strata {
		d.Add(true, s.Flagged, s.Violations)
		d.Add(false, s.Flagged, s.Labelled-s.Violations)
		flagged.N += s.Turns
		if s.Flagged {
			flagged.Sum += float64(s.Turns)
		}
	}
	d.Flagged = flagged.Share()
	a := Agreement{N: d.TP + d.FP + d.FN + d.TN, Detection: d, TooFew: d.tooFew()}

	shares, known := sharesOf(strata)
	if !known {
		a.TooFew = "Too few labels to tell: it takes labels both on turns that the judge flagged and on turns that it passed."
		return a
	}
	best, likely := expect(strata, shares), plausible(strata)
	a.Agreement, _, _ = bound(best, likely, table.agreement)
	a.Kappa, a.KappaLow, a.KappaHigh = bound(best, likely, table.kappa)
	d.TPR, d.TPRLow, d.TPRHigh = bound(best, likely, table.tpr)
	d.TNR, d.TNRLow, d.TNRHigh = bound(best, likely, table.tnr)
	d.Corrected, d.CorrectedLow, d.CorrectedHigh = bound(best, likely, table.violations)
	if a.TooFew == "" && *d.TPRHigh-*d.TPRLow > 0.5 {
		a.TooFew = fmt.Sprintf("Too few labels to tell how much the judge misses: %d labels stand for the %d turns that it passed. Draw a larger sample.",
			d.FN+d.TN, flagged.N-int(flagged.Sum))
	}
	return a
}

func withTurns(strata []Stratum) []Stratum {
	return slices.DeleteFunc(slices.Clone(strata), func(s Stratum) bool { return s.Turns == 0 })
}

// sharesOf returns each stratum's share of violations. One without labels takes that of all the labels with its verdict.
func sharesOf(strata []Stratum) (shares []float64, known bool) {
	byVerdict := map[bool]Tally{}
	for _, s := range strata {
		byVerdict[s.Flagged] = byVerdict[s.Flagged].Plus(s.labels())
	}
	for _, s := range strata {
		labels := s.labels()
		if labels.N == 0 {
			labels = byVerdict[s.Flagged]
		}
		if labels.N == 0 {
			return nil, false
		}
		shares = append(shares, labels.ratio())
	}
	return shares, true
}

// Weights are the steps from a sample's labels to the figures of [Weigh].
type Weights struct {
	Strata         []Stratum
	TP, FP, FN, TN float64 // the turns that the labels stand for
	// Kappa is (Observed − Chance) / (1 − Chance).
	Observed, Chance float64
}

// WeightsOf returns nil if the strata have too few labels to be weighed.
func WeightsOf(strata []Stratum) *Weights {
	strata = withTurns(strata)
	shares, known := sharesOf(strata)
	if !known {
		return nil
	}
	t := expect(strata, shares)
	return &Weights{Strata: strata, TP: t.tp, FP: t.fp, FN: t.fn, TN: t.tn, Observed: t.agreement(), Chance: t.chance()}
}

// Weight is how many turns each of its labels stands for.
func (s Stratum) Weight() float64 { return float64(s.Turns) / float64(s.Labelled) }

func (s Stratum) labels() Tally { return Tally{float64(s.Violations), s.Labelled} }

// A table is a confusion matrix of all turns. Its ratios are NaN where there is nothing to divide by.
type table struct{ tp, fp, fn, tn float64 }

// expect returns the table for given shares of violations in the strata.
func expect(strata []Stratum, shares []float64) (t table) {
	for i, s := range strata {
		bad, good := float64(s.Turns)*shares[i], float64(s.Turns)*(1-shares[i])
		if s.Flagged {
			t.tp, t.fp = t.tp+bad, t.fp+good
		} else {
			t.fn, t.tn = t.fn+bad, t.tn+good
		}
	}
	return t
}

func (t table) turns() float64      { return t.tp + t.fp + t.fn + t.tn }
func (t table) tpr() float64        { return t.tp / (t.tp + t.fn) }
func (t table) tnr() float64        { return t.tn / (t.tn + t.fp) }
func (t table) agreement() float64  { return (t.tp + t.tn) / t.turns() }
func (t table) violations() float64 { return (t.tp + t.fn) / t.turns() }

func (t table) kappa() float64 { return kappa(t.agreement(), t.chance()) }

func (t table) chance() float64 {
	people, judge := t.violations(), (t.tp+t.fp)/t.turns()
	return people*judge + (1-people)*(1-judge)
}

// plausible draws tables from the strata's Jeffreys posteriors, as a Latin
// hypercube with a fixed seed, so that the same labels give the same intervals.
func plausible(strata []Stratum) []table {
	const draws = 1000
	r := rand.New(rand.NewPCG(0, 0))
	orders := make([][]int, len(strata))
	for i := range orders {
		orders[i] = r.Perm(draws)
	}
	tables, shares := make([]table, draws), make([]float64, len(strata))
	for n := range tables {
		for i, s := range strata {
			quantile := (float64(orders[i][n]) + 0.5) / draws
			shares[i] = mathext.InvRegIncBeta(float64(s.Violations)+0.5, float64(s.Labelled-s.Violations)+0.5, quantile)
		}
		tables[n] = expect(strata, shares)
	}
	return tables
}

// bound returns a figure of best, and the range of the middle 95% of likely, widened to hold it.
func bound(best table, likely []table, figure func(table) float64) (value, low, high *float64) {
	x := figure(best)
	if math.IsNaN(x) {
		return nil, nil, nil
	}
	xs := make([]float64, len(likely))
	for i, t := range likely {
		xs[i] = figure(t)
	}
	slices.Sort(xs)
	tail := len(xs) / 40
	return &x, new(min(x, xs[tail])), new(max(x, xs[len(xs)-1-tail]))
}
