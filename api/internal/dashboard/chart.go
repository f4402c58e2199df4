package dashboard

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/teachclaw/substrate/score"
)

// Every position in a chart is a percentage of its width or height, from the top left.
// So a chart fills any box, and its text keeps its size.
type position float64

func (p position) String() string { return fmt.Sprintf("%.2f", float64(p)) }

type point struct{ X, Y position }

// A label is text at a place along an axis.
type label struct {
	At   position
	Text string
}

// A curve is one value over time. It breaks wherever there is no data.
type curve struct {
	Class      string
	Line, Band string  // SVG paths
	Dots       []point // the values that have no neighbour, and the newest
	Whiskers   []whisker
}

// A whisker is the interval of a value that has no neighbour to make a band with.
type whisker struct{ X, Low, High position }

// A scale places values from low to high on the vertical axis.
type scale struct{ low, high float64 }

func (s scale) y(value float64) position { return position(100 * (s.high - value) / (s.high - s.low)) }

// A calendar is consecutive days, oldest first, one for each step along a chart.
type calendar []score.Day

// calendarOf lays history, which is newest first and may lack days, on the n days that end with its first.
func calendarOf(history []score.Day, n int) calendar {
	if len(history) == 0 {
		return nil
	}
	byDate := make(map[string]score.Day, len(history))
	for _, day := range history {
		byDate[day.Date] = day
	}
	last, _ := time.Parse(time.DateOnly, history[0].Date)
	days := make(calendar, n)
	for i := range days {
		date := last.AddDate(0, 0, i+1-n)
		days[i] = score.Day{Date: date.Format(time.DateOnly), At: date}
		days[i].Dims = byDate[days[i].Date].Dims
	}
	return days
}

func (c calendar) x(i int) position { return position(100 * float64(i) / float64(len(c)-1)) }

// extent returns the least and the greatest of a key's values, if it has any.
func (c calendar) extent(key string) (s scale, found bool) {
	s = scale{math.Inf(1), math.Inf(-1)}
	for _, day := range c {
		if v := day.Dims[key].Value; v != nil {
			s, found = scale{min(s.low, *v), max(s.high, *v)}, true
		}
	}
	return s, found
}

func (c calendar) curve(k score.Key, s scale) curve {
	result := curve{Class: k.Dim}
	var line, band strings.Builder
	for start := 0; start < len(c); start++ {
		var middle, upper, lower []point
		for ; start < len(c) && c[start].Dims[k.Name].Value != nil; start++ {
			v, x := c[start].Dims[k.Name], c.x(start)
			if !k.Ratio && len(middle) > 0 { // A count has no values between its steps.
				before := middle[len(middle)-1]
				half := (before.X + x) / 2
				middle = append(middle, point{half, before.Y}, point{half, s.y(*v.Value)})
			}
			middle = append(middle, point{x, s.y(*v.Value)})
			if v.Low != nil && v.High != nil {
				upper, lower = append(upper, point{x, s.y(*v.High)}), append(lower, point{x, s.y(*v.Low)})
			}
		}
		if len(middle) == 1 || len(middle) > 0 && start == len(c) {
			result.Dots = append(result.Dots, middle[len(middle)-1])
		}
		if len(upper) == 1 {
			result.Whiskers = append(result.Whiskers, whisker{upper[0].X, lower[0].Y, upper[0].Y})
		}
		slices.Reverse(lower)
		trace(&line, middle)
		trace(&band, append(upper, lower...))
	}
	result.Line, result.Band = line.String(), band.String()
	return result
}

func trace(path *strings.Builder, points []point) {
	command := "M"
	for _, p := range points {
		fmt.Fprintf(path, "%s%s %s", command, p.X, p.Y)
		command = "L"
	}
}

// sparkline draws a value's shape. A ratio gets at least 40 points of height, so that noise stays small.
func (c calendar) sparkline(k score.Key) *curve {
	s, found := c.extent(k.Name)
	if !found {
		return nil
	}
	if spare := max(0, 0.4-(s.high-s.low)) / 2; k.Ratio {
		s = scale{s.low - spare, s.high + spare}
	} else {
		s = scale{0, max(2, s.high)}
	}
	return new(c.curve(k, s))
}

// A chart is one or more values over time, on an axis that starts at zero.
type chart struct {
	Name            string // for those who cannot see it
	Curves          []curve
	Levels, Dates   []label
	Marks           []mark
	Week, WeekWidth position // where the window lies
	// Tips has each day's figures, for the strip of width Step that starts at its place.
	Tips []label
	Step position
}

// chart returns nil if none of the keys has data. They must be all ratios or all counts.
func (c calendar) chart(l language, marks []mark, keys ...score.Key) *chart {
	s, found := scale{0, 1}, false
	var names []string
	for _, k := range keys {
		extent, has := c.extent(k.Name)
		if found = found || has; has && !k.Ratio {
			s.high = max(2, s.high, 2*math.Ceil(extent.high/2)) // even, so that the middle is whole
		}
		names = append(names, l.name(k))
	}
	if !found {
		return nil
	}
	last := len(c) - 1
	ch := &chart{Name: strings.Join(names, l.T(", ", "、")), Marks: marks, Week: c.x(last - windowDays), WeekWidth: c.x(windowDays), Step: c.x(1)}
	for _, k := range keys {
		ch.Curves = append(ch.Curves, c.curve(k, s))
	}
	for _, level := range []float64{0, s.high / 2, s.high} {
		ch.Levels = append(ch.Levels, label{s.y(level), figure(keys[0], &level)})
	}
	for i, step := last, 7*((last+34)/35); i >= 0; i -= step {
		ch.Dates = append(ch.Dates, label{c.x(i), l.Day(c[i].At)})
	}
	for i, day := range c {
		lines := []string{l.Day(day.At)}
		for j, k := range keys {
			v := day.Dims[k.Name]
			line := names[j] + " " + figure(k, v.Value)
			if v.Low != nil {
				line = fmt.Sprintf("%s (%s, n = %d)", line, between(v.Low, v.High), v.N)
			}
			lines = append(lines, line)
		}
		ch.Tips = append(ch.Tips, label{c.x(i) - ch.Step/2, strings.Join(lines, "\n")})
	}
	return ch
}
