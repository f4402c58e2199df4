package timeline

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// LastingDay is where lasting points are filed.
const LastingDay = math.MaxInt32

// stretchDays is how many days a walk through the past holds at a time.
const stretchDays = 14

// Days are the UTC days from First to Last, both included.
type Days struct{ First, Last int32 }

// Since returns the days from that of a time on.
func Since(t int64) Days { return Span{From: t - 1, To: Never}.Days() }

// Days returns the days that s touches.
func (s Span) Days() Days {
	const day = int64(24 * time.Hour)
	return Days{First: int32((s.From + 1) / day), Last: int32(s.To / day)}
}

// Has reports whether a day is among d.
func (d Days) Has(day int32) bool { return d.First <= day && day <= d.Last }

// Widened returns d with more days before and after it.
func (d Days) Widened(before, after int32) Days {
	return Days{First: d.First - before, Last: d.Last + after}
}

// Within returns the part of s that lies in some days that have points.
func (s Span) Within(d Days) Span {
	return Span{From: max(s.From, StartOfDay(d.First)-1), To: min(s.To, StartOfDay(d.Last+1)-1)}
}

// A Tally sums up one day's points. It stands in for the day's answers, so that no later score has to read them.
type Tally struct {
	Day         int32
	Points      int
	Credit      Sum // of its answers, retracted or not
	Retractions int // of answers
}

// Add counts a point.
func (t *Tally) Add(p *Point) {
	t.Points++
	if p.Kind == KindPractice {
		t.Credit = Sum{Units: t.Credit.Units + p.Value, N: t.Credit.N + 1}
	}
	if p.Is(OfAnswer) {
		t.Retractions++
	}
}

// A Past is one agent's points, wherever they are kept.
type Past struct {
	Tallies []Tally // of the days that have points, in order
	// Read appends the points of one day.
	Read func(points []Point, day int32) ([]Point, error)
}

// Stretches cuts those of the days that have points into short runs, oldest first.
func (p Past) Stretches(days Days) (stretches []Days) {
	for _, t := range slices.Backward(p.Tallies) {
		last := len(stretches) - 1
		switch {
		case !days.Has(t.Day):
		case last >= 0 && stretches[last].Last-t.Day < stretchDays:
			stretches[last].First = t.Day
		default:
			stretches = append(stretches, Days{First: t.Day, Last: t.Day})
		}
	}
	slices.Reverse(stretches)
	return stretches
}

// Points returns the points of some days, the lasting ones, and those that bear on them. It takes over buffer.
func (p Past) Points(days Days, buffer []Point) (points []Point, err error) {
	wanted := slices.DeleteFunc(slices.Clone(p.Tallies), func(t Tally) bool { return !days.Has(t.Day) && t.Day != LastingDay })
	count := 0
	for _, t := range wanted {
		count += t.Points
	}
	points = slices.Grow(buffer[:0], count)
	for _, t := range wanted {
		if points, err = p.Read(points, t.Day); err != nil {
			return nil, err
		}
	}
	return p.complete(points, days)
}

// Load builds a timeline that is good for what happened on some days. It overwrites and returns reuse, unless that is nil.
func (p Past) Load(days Days, reuse *Timeline) (*Timeline, error) {
	carry, err := p.carryTo(days.First)
	if err != nil {
		return nil, err
	}
	t := cmp.Or(reuse, new(Timeline))
	points, err := p.Points(days, t.points)
	if err != nil {
		return nil, err
	}
	t.build(points, carry)
	return t, nil
}

// carryTo reads only the days on which an answer was retracted.
func (p Past) carryTo(first int32) (_ Carry, err error) {
	var credit Sum
	var points []Point
	for _, t := range p.Tallies {
		if t.Day >= first {
			break
		}
		credit = Sum{Units: credit.Units + t.Credit.Units, N: credit.N + t.Credit.N}
		if t.Retractions == 0 {
			continue
		}
		day := Days{First: t.Day, Last: t.Day}
		if points, err = p.Points(day, points); err != nil {
			return Carry{}, err
		}
		that := Span{From: -1, To: Never}.Within(day)
		for _, answer := range Build(points, Carry{}).Answers {
			if answer.Time < StartOfDay(first) && that.Has(answer.Until) {
				credit = Sum{Units: credit.Units - answer.Value, N: credit.N - 1}
			}
		}
	}
	return Carry{Day: first, Credit: credit}, nil
}
