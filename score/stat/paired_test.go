package stat

import (
	"math/rand/v2"
	"testing"
)

// pairedClass draws children whose shares start at base and change by a mean of change, give or take spread.
func pairedClass(r *rand.Rand, sizes []int, base, change, spread float64) [][]Outcome {
	units := make([][]Outcome, len(sizes))
	for i, size := range sizes {
		after := base + change + spread*(2*r.Float64()-1)
		for range size {
			units[i] = append(units[i], Outcome{Before: r.Float64() < base, After: r.Float64() < after})
		}
	}
	return units
}

func sizesOf(children, each int) (sizes []int) {
	for range children {
		sizes = append(sizes, each)
	}
	return sizes
}

func TestAPairedIntervalMissesNoMoreThanItSays(t *testing.T) {
	const runs, miss = 6000, 0.05
	for name, c := range map[string]struct {
		sizes                []int
		base, change, spread float64
	}{
		"ten cases":              {sizes: sizesOf(10, 1), base: 0.5},
		"a rare outcome":         {sizes: sizesOf(100, 1), base: 0.02},
		"a rare outcome, risen":  {sizes: sizesOf(100, 1), base: 0.01, change: 0.04},
		"five children":          {sizes: sizesOf(5, 20), base: 0.3},
		"children who differ":    {sizes: sizesOf(12, 20), base: 0.5, change: 0.1, spread: 0.4},
		"one child has the most": {sizes: append(sizesOf(9, 2), 200), base: 0.5, spread: 0.4},
	} {
		r, missed := rand.New(rand.NewPCG(1, 0)), 0
		for range runs {
			if p := ComparePaired(pairedClass(r, c.sizes, c.base, c.change, c.spread), miss); c.change < p.Low || c.change > p.High {
				missed++
			}
		}
		if missed > runs*miss*1.15 { // give or take chance
			t.Errorf("%s: %d of %d intervals missed", name, missed, runs)
		}
	}
}

func TestTheCasesSaidToBeNeededFindTheChange(t *testing.T) {
	const runs, miss = 400, 0.0125
	r := rand.New(rand.NewPCG(2, 0))
	for _, c := range []struct{ base, change float64 }{{base: 0.3, change: 0.15}, {base: 0, change: 0.05}, {base: 0.2, change: 0.4}} {
		needed := int(ComparePaired(pairedClass(r, sizesOf(2000, 1), c.base, c.change, 0), miss).CasesToFind(c.change))
		found := 0
		for range runs {
			if ComparePaired(pairedClass(r, sizesOf(needed, 1), c.base, c.change, 0), miss).Low > 0 {
				found++
			}
		}
		if found < runs*0.72 || found > runs*0.96 {
			t.Errorf("%+v: %d cases found it in %d of %d runs", c, needed, found, runs)
		}
	}
}
