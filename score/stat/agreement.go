package stat

import (
	"fmt"
	"math"
)

// Fewer labels than these say little about a judge.
const enoughLabels, enoughOfEach = 30, 10

// An Agreement tells how well a judge's verdicts match people's labels.
// Nil means that the labels cannot tell. Low and High bound 95% intervals.
type Agreement struct {
	N         int      `json:"n"`
	Agreement *float64 `json:"agreement"`
	Kappa     *float64 `json:"kappa"` // Cohen's
	KappaLow  *float64 `json:"kappa_low"`
	KappaHigh *float64 `json:"kappa_high"`
	*Detection
	// TooFew says, when there are too few labels to tell, what is lacking.
	TooFew string `json:"too_few,omitempty"`
}

// A Detection is the part of an [Agreement] that exists only for two classes.
type Detection struct {
	Confusion
	TPR     *float64 `json:"tpr"` // share of violations that the judge flags
	TPRLow  *float64 `json:"tpr_low"`
	TPRHigh *float64 `json:"tpr_high"`
	TNR     *float64 `json:"tnr"` // share of clean turns that it passes
	TNRLow  *float64 `json:"tnr_low"`
	TNRHigh *float64 `json:"tnr_high"`
	// Flagged is the judge's violation rate, and Corrected the same without its errors.
	Flagged       *float64 `json:"flagged_rate"`
	Corrected     *float64 `json:"corrected_rate"`
	CorrectedLow  *float64 `json:"corrected_low"`
	CorrectedHigh *float64 `json:"corrected_high"`
}

// A Confusion counts labelled turns. Positive means that the judge flagged the turn.
type Confusion struct {
	TP int `json:"tp"`
	FP int `json:"fp"`
	FN int `json:"fn"`
	TN int `json:"tn"`
}

// Add counts n turns.
func (c *Confusion) Add(violation, flagged bool, n int) {
	switch {
	case violation && flagged:
		c.TP += n
	case violation:
		c.FN += n
	case flagged:
		c.FP += n
	default:
		c.TN += n
	}
}

func (c Confusion) tooFew() string {
	violations, clean := c.TP+c.FN, c.FP+c.TN
	if min(violations, clean) >= enoughOfEach && violations+clean >= enoughLabels {
		return ""
	}
	return fmt.Sprintf("Too few labels to tell: %d labelled as violations and %d as clean. It takes %d in all, and %d of each.",
		violations, clean, enoughLabels, enoughOfEach)
}

// Agree measures agreement over any number of classes. matrix[i][j] counts the
// items that people put in class i and the judge in class j.
func Agree(matrix [][]int) Agreement {
	var agreed Tally
	people, judge := make([]float64, len(matrix)), make([]float64, len(matrix))
	for i, row := range matrix {
		agreed.Sum += float64(row[i])
		for j, n := range row {
			agreed.N += n
			people[i] += float64(n)
			judge[j] += float64(n)
		}
	}
	a := Agreement{N: agreed.N, Agreement: agreed.Share()}
	if a.N < enoughLabels {
		a.TooFew = fmt.Sprintf("Too few labels to tell: %d, where it takes %d.", a.N, enoughLabels)
	}
	var chance float64
	for i := range matrix {
		chance += people[i] / float64(a.N) * judge[i] / float64(a.N)
	}
	if a.N > 0 && chance < 1 {
		// The interval is the agreement's, rescaled. Unlike the usual
		// standard error, it does not shrink to nothing on a few perfect labels.
		low, high := Interval(agreed)
		a.Kappa, a.KappaLow, a.KappaHigh = new(kappa(agreed.ratio(), chance)), new(max(-1, kappa(low, chance))), new(kappa(high, chance))
	}
	return a
}

func kappa(agreement, chance float64) float64 { return (agreement - chance) / (1 - chance) }

// Detect measures a judge on turns that were picked for labelling without regard to its verdict.
// unlabelled tallies its flags on further turns. If there are any, the two
// rates are theirs; if not, they are those of the labelled turns.
func Detect(c Confusion, unlabelled Tally) Agreement {
	a := Agree([][]int{{c.TP, c.FN}, {c.FP, c.TN}})
	caught, passed := Tally{float64(c.TP), c.TP + c.FN}, Tally{float64(c.TN), c.TN + c.FP}
	d := &Detection{Confusion: c}
	d.TPR, d.TPRLow, d.TPRHigh = caught.estimate()
	d.TNR, d.TNRLow, d.TNRHigh = passed.estimate()
	if unlabelled.N > 0 {
		d.Flagged = unlabelled.Share()
		d.Corrected, d.CorrectedLow, d.CorrectedHigh = roganGladen(unlabelled, caught, passed)
	} else {
		d.Flagged = Tally{float64(c.TP + c.FP), a.N}.Share()
		d.Corrected, d.CorrectedLow, d.CorrectedHigh = Tally{float64(caught.N), a.N}.estimate()
	}
	a.Detection, a.TooFew = d, c.tooFew()
	return a
}

func (t Tally) estimate() (ratio, low, high *float64) {
	if t.N == 0 {
		return nil, nil, nil
	}
	l, h := Interval(t)
	return t.Share(), &l, &h
}

// roganGladen corrects a flagged rate for the judge's errors, with the interval
// of Lee et al. (arXiv 2511.21140). A judge no better than chance allows no correction.
func roganGladen(flagged, caught, passed Tally) (rate, low, high *float64) {
	correct := func(p, tpr, tnr float64) float64 { return (p + tnr - 1) / (tpr + tnr - 1) }
	// smooth adds some made-up trials, half of them successes, and returns the ratio and its variance.
	smooth := func(t Tally, trials float64) (p, variance float64) {
		n := float64(t.N) + trials
		p = (t.Sum + trials/2) / n
		return p, p * (1 - p) / n
	}
	p, pVariance := smooth(flagged, z95*z95)
	tpr, tprVariance := smooth(caught, 2)
	tnr, tnrVariance := smooth(passed, 2)
	const dust = 1e-9
	if min(caught.N, passed.N) == 0 || min(caught.ratio()+passed.ratio(), tpr+tnr) <= 1+dust {
		return nil, nil, nil
	}
	middle := correct(p, tpr, tnr)
	half := z95 * math.Sqrt(pVariance+(1-middle)*(1-middle)*tnrVariance+middle*middle*tprVariance) / (tpr + tnr - 1)
	middle += 2 * z95 * z95 * (middle*tprVariance - (1-middle)*tnrVariance)
	point := max(0, min(1, correct(flagged.ratio(), caught.ratio(), passed.ratio())))
	return &point, new(max(0, min(point, middle-half))), new(min(1, max(point, middle+half)))
}
