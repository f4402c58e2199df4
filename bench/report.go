package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

// A series is one figure, measured once a round.
type series []float64

func (s series) median() float64 {
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}

// over divides round by round, since the two sides of a round ran side by side in time.
func (s series) over(t series) series {
	ratios := make(series, len(s))
	for i := range s {
		ratios[i] = s[i] / t[i]
	}
	return ratios
}

// String gives the median, and the least and greatest.
func (s series) String() string {
	if len(s) == 1 {
		return rounded(s[0])
	}
	return fmt.Sprintf("%s (%s–%s)", rounded(s.median()), rounded(slices.Min(s)), rounded(slices.Max(s)))
}

// rounded keeps three significant digits, and at most three decimals.
func rounded(x float64) string {
	if x >= 100 {
		unit := math.Pow(10, math.Floor(math.Log10(x))-2)
		return thousands(math.Round(x/unit) * unit)
	}
	decimals := 2
	if x >= 10 {
		decimals = 1
	} else if x < 0.1 {
		decimals = 3
	}
	return strconv.FormatFloat(x, 'f', decimals, 64)
}

func thousands(x float64) string { return humanize.Comma(int64(x)) }

// A target bounds a median from one side.
type target struct {
	side  string // "≥", "≤", or "" for no target
	bound float64
}

var none target

func atLeast(bound float64) target { return target{"≥", bound} }
func atMost(bound float64) target  { return target{"≤", bound} }

// judge returns the target, and whether s meets it, as two cells.
func (t target) judge(s series) string {
	if t == none {
		return " | "
	}
	verdict := "**missed**"
	if m := s.median(); t.side == "≥" && m >= t.bound || t.side == "≤" && m <= t.bound {
		verdict = "met"
	}
	return fmt.Sprintf("%s %s | %s", t.side, humanize.CommafWithDigits(t.bound, 2), verdict)
}

// A rival is what a figure is compared with, and the target for their ratio.
type rival struct {
	name   string
	values series
	target target
}

type comparison struct {
	work, unit string
	ours       series
	rivals     []rival
}

type report struct {
	comparisons []comparison
	figures     []string
}

// compare adds a figure with its rivals, but for those that did not run.
func (r *report) compare(work, unit string, ours series, rivals ...rival) {
	rivals = slices.DeleteFunc(rivals, func(r rival) bool { return len(r.values) == 0 })
	r.comparisons = append(r.comparisons, comparison{work, unit, ours, rivals})
}

func (r *report) figure(work, unit string, values series, want target) {
	r.figures = append(r.figures, fmt.Sprintf("| %s | %s %s | %s |\n", work, values, unit, want.judge(values)))
}

func (r *report) markdown(how string) string {
	var b strings.Builder
	fmt.Fprintf(&b, "# Benchmark results\n\nMade by %s\nEach figure is the median of the rounds, with the least and greatest. All data is simulated, but for the real dialogues.\n"+
		"[README.md](README.md) gives the method.\n\n", how)
	b.WriteString("| Work | Substrate | Against | Theirs | Ratio | Target | |\n|---|---|---|---|---|---|---|\n")
	for _, c := range r.comparisons {
		work, ours := c.work, fmt.Sprint(c.ours, " ", c.unit)
		for _, rival := range c.rivals {
			ratio := c.ours.over(rival.values)
			fmt.Fprintf(&b, "| %s | %s | %s | %s | %s | %s |\n", work, ours, rival.name, rival.values, ratio, rival.target.judge(ratio))
			work, ours = "", ""
		}
	}
	b.WriteString("\n| Figure | Substrate | Target | |\n|---|---|---|---|\n")
	return b.String() + strings.Join(r.figures, "")
}
