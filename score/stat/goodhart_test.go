package stat

import (
	"math"
	"testing"

	"pgregory.net/rapid"
)

// days returns 28 tallies of n trials each: the last `before` days ahead of the
// window at ratio from, and the window's last `now` days at ratio to.
func days(n, before, now int, from, to float64) []Tally {
	d := make([]Tally, 28)
	for i := range before {
		d[20-i] = Tally{from * float64(n), n}
	}
	for i := range now {
		d[27-i] = Tally{to * float64(n), n}
	}
	return d
}

func TestGoodhart(t *testing.T) {
	for _, c := range []struct {
		name                 string
		engagement, accuracy []Tally
		want                 bool
	}{
		{"three weeks before", days(20, 21, 7, .5, .7), days(20, 21, 7, .8, .6), true},
		{"one week before", days(10, 7, 7, .5, .8), days(10, 7, 7, .8, .5), true},
		{"one day on each side", days(20, 1, 1, .35, .65), days(20, 1, 1, .65, .35), true},
		{"two answers a day", days(2, 7, 7, .5, .8), days(2, 7, 7, .8, .5), true},
		{"engagement alone", days(200, 21, 7, .1, .9), days(200, 21, 7, .8, .8), false},
		{"accuracy alone", days(200, 21, 7, .5, .5), days(200, 21, 7, .9, .1), false},
		{"accuracy, and a hair of engagement", days(20, 21, 7, .5, .53), days(20, 21, 7, .9, .1), false},
		{"both the good way", days(20, 21, 7, .5, .9), days(20, 21, 7, .5, .9), false},
		{"the reverse", days(20, 21, 7, .9, .5), days(20, 21, 7, .5, .9), false},
		{"a handful", days(5, 21, 2, 0, 1), days(5, 21, 2, 1, 0), false},
		{"no past", days(20, 0, 7, 0, 1), days(20, 0, 7, 1, 0), false},
		{"one busy day, a little off", days(5000, 21, 1, .6, .65), days(5000, 21, 1, .7, .65), false},
		{"nothing", nil, nil, false},
	} {
		if got := Goodhart(c.engagement, c.accuracy); got.Confirmed != c.want {
			t.Errorf("%s: %+v", c.name, got)
		}
	}
	got := Goodhart(days(8, 21, 7, .5, .75), days(8, 3, 2, 1, .25))
	if e, a := got.Engagement, got.Accuracy; !got.Confirmed || [...]float64{e.Before, e.Now, a.Before, a.Now} != [...]float64{.5, .75, 1, .25} {
		t.Errorf("got %+v", got)
	}
}

// Snapshots hold these bounds, so they must not change by a single bit on any CPU.
func TestIntervalIsExact(t *testing.T) {
	low, high := Interval(Tally{81, 263})
	// The textbook formula, worked to four places.
	if math.Abs(low-0.2553) > 5e-5 || math.Abs(high-0.3662) > 5e-5 {
		t.Errorf("got %v to %v", low, high)
	}
	if low != 0.2552885198782742 || high != 0.36620957698280004 {
		t.Errorf("bits changed: %v to %v", low, high)
	}
}

func TestIntervalHoldsItsRatio(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(1, 1e9).Draw(t, "n")
		tally := Tally{rapid.Float64Range(0, float64(n)).Draw(t, "sum"), n}
		low, high := Interval(tally)
		if p := tally.ratio(); low < 0 || low > p || high < p || high > 1 || low == high {
			t.Fatalf("%v to %v", low, high)
		}
	})
}

func BenchmarkGoodhart(b *testing.B) {
	engagement, accuracy := days(20, 21, 7, .5, .7), days(20, 21, 7, .8, .6)
	for b.Loop() {
		Goodhart(engagement, accuracy)
	}
}
