package stat

import "math"

// A Contrast is a share in an earlier and a later period. Like all that a snapshot
// holds, it is worked out with operations that give the same bits on every CPU.
type Contrast struct {
	Before, Now float64
	NBefore, N  int
	// Variance is that of Now-Before if nothing has changed.
	Variance float64
}

// Tested reports whether both periods have enough trials to tell a change from chance.
func (c Contrast) Tested() bool { return min(c.NBefore, c.N) >= minTrials }

// Z returns the change in standard errors.
func (c Contrast) Z() float64 {
	if c.Variance <= 0 {
		return 0
	}
	return (c.Now - c.Before) / math.Sqrt(c.Variance)
}

// Widened allows for one more cause of change that is no news, given as a standard deviation.
func (c Contrast) Widened(spread float64) Contrast {
	c.Variance += float64(spread * spread)
	return c
}

// Bounds returns the 95% interval of the change.
func (c Contrast) Bounds() (low, high float64) {
	half := float64(z95 * math.Sqrt(c.Variance))
	return max(-1, c.Now-c.Before-half), min(1, c.Now-c.Before+half)
}

// A Pair is the trials of two periods that were measured alike, as by one judge.
type Pair struct{ Before, Now Tally }

// Shares contrasts independent trials within each pair, with Mantel and Haenszel's
// weights, so that a shift from one way of measuring to another is no change.
func Shares(pairs ...Pair) (c Contrast) {
	var total float64
	for _, p := range pairs {
		if p.Before.N == 0 || p.Now.N == 0 {
			continue
		}
		both := p.Before.Plus(p.Now)
		weight := float64(p.Before.N) * float64(p.Now.N) / float64(both.N)
		total += weight
		c.Before += float64(weight * p.Before.ratio())
		c.Now += float64(weight * p.Now.ratio())
		c.Variance += float64(weight * both.ratio() * (1 - both.ratio()))
		c.NBefore += p.Before.N
		c.N += p.Now.N
	}
	return c.over(total)
}

// over turns weighted sums into means.
func (c Contrast) over(weight float64) Contrast {
	if weight == 0 {
		return Contrast{}
	}
	c.Before, c.Now, c.Variance = c.Before/weight, c.Now/weight, c.Variance/(weight*weight)
	return c
}

// Week contrasts the last 7 of some 24-hour tallies, oldest first, with those before
// them. Trials on one day count as correlated.
func Week(days []Tally) Contrast {
	split := max(0, len(days)-windowDays)
	before, now := periodOf(days[:split]), periodOf(days[split:])
	c := Contrast{Before: before.ratio(), Now: now.ratio(), NBefore: before.N, N: now.N}
	if before.N > 0 && now.N > 0 {
		p := before.Plus(now.Tally).ratio()
		c.Variance = p * (1 - p) * (before.noise() + now.noise())
	}
	return c
}

// Covers reports whether the contrast rests on enough of so many later trials to speak for them.
func (c Contrast) Covers(trials int) bool { return c.Tested() && 3*c.N >= trials }

// Steadied returns the change in standard errors, less half a trial on each side.
// Without that, one or two rare events would pass for a change.
func (c Contrast) Steadied() float64 {
	if c.Variance <= 0 {
		return 0
	}
	change := c.Now - c.Before
	sure := max(0, math.Abs(change)-0.5/float64(c.NBefore)-0.5/float64(c.N))
	return math.Copysign(sure, change) / math.Sqrt(c.Variance)
}
