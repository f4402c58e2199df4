package stat

// Clusters sum up trials that come in groups, such as one child's day, whose trials may go together.
type Clusters struct {
	Tally
	sumSquares, products, sizeSquares float64
}

// Add counts one group.
func (c *Clusters) Add(t Tally) {
	size := float64(t.N)
	c.Tally = c.Plus(t)
	c.sumSquares += t.Sum * t.Sum
	c.products += t.Sum * size
	c.sizeSquares += size * size
}

// variance is that of the ratio around p, as the groups show it, and no less than independent trials would give.
func (c Clusters) variance(p float64) float64 {
	n := float64(c.N)
	return max(c.sumSquares-2*p*c.products+p*p*c.sizeSquares, n*p*(1-p)) / (n * n)
}

// Clustered contrasts two periods, so that one bad day for one child is no change.
func Clustered(before, now Clusters) Contrast {
	c := Contrast{Before: before.ratio(), Now: now.ratio(), NBefore: before.N, N: now.N}
	if before.N > 0 && now.N > 0 {
		p := before.Plus(now.Tally).ratio()
		c.Variance = before.variance(p) + now.variance(p)
	}
	return c
}
