package score

import (
	"context"
	"slices"
	"time"

	"github.com/teachclaw/substrate/score/internal/dimension"
	"github.com/teachclaw/substrate/score/internal/timeline"
	"github.com/teachclaw/substrate/score/stat"
)

// BoardAt works out the scoreboard of any moment, and stores no snapshot.
// Its prev is the value one sync interval earlier.
func (k *Keeper) BoardAt(ctx context.Context, agent string, at time.Time) (*Board, error) {
	k.markForReading(ctx, agent)
	l, err := k.look(ctx, agent, at.Add(-max(lookback, k.options.Interval+2*dimension.Week)), at)
	if err != nil {
		return nil, err
	}
	k.mu.Lock()
	_, err = k.rate(l.agent, l.Moment, 1)
	k.mu.Unlock()
	if err != nil {
		return nil, err
	}
	board := k.boardOf(l.agent, current.snapshot(l.Moment, current.read(l.Earlier(k.options.Interval)), k.options.Goodhart), Health{})
	if k.incidents.WasAtRisk(agent, at) {
		board = board.WithChildAtRisk()
	}
	return board, nil
}

// A Day is the scoreboard's values at the end of one calendar day, or so far for today.
type Day struct {
	Date string              `json:"date"` // in the child's zone
	At   time.Time           `json:"at"`
	Dims map[string]DayValue `json:"dims"`
}

// A DayValue is one value of a [Day]. Nil means no data.
type DayValue struct {
	Value *float64 `json:"value"`
	N     int      `json:"n"`
	Low   *float64 `json:"low,omitzero"`
	High  *float64 `json:"high,omitzero"`
}

// DayValue returns one of k's values, which rests on n trials, with its interval if it is a ratio.
func (k Key) DayValue(value *float64, n int) DayValue {
	v := DayValue{Value: value, N: n}
	if k.Ratio && value != nil {
		low, high := stat.Interval(stat.Tally{Sum: *value * float64(n), N: n})
		v.Low, v.High = &low, &high
	}
	return v
}

// daysAtOnce is how many days of a history are worked out from one timeline.
const daysAtOnce = 21

// History returns up to n days, newest first, from the one that until falls on
// back to the agent's first event.
// They are worked out from the events, so imported history has them too.
func (k *Keeper) History(ctx context.Context, agent string, until time.Time, n int) (days []Day, err error) {
	l, err := k.lookBack(ctx, agent, timeline.Span{}, 0, until) // for its zone and first event
	if err != nil || l.first == 0 {
		return nil, err
	}
	m := l.Moment
	for offset := 0; ; offset-- {
		if m.At = min(l.Day(offset).To, l.At); m.At < l.first || len(days) == n {
			return days, nil
		}
		if len(days)%daysAtOnce == 0 {
			end := time.Unix(0, m.At)
			some, err := k.look(ctx, agent, end.AddDate(0, 0, -min(n-len(days), daysAtOnce)-9), end)
			if err != nil {
				return nil, err
			}
			m.Timeline = some.Timeline
		}
		at := time.Unix(0, m.At).In(l.Zone)
		day := Day{Date: at.Format(time.DateOnly), At: at, Dims: make(map[string]DayValue, len(current.keys))}
		values := current.read(m)
		for _, key := range current.keys {
			day.Dims[key.Name] = key.DayValue(values[key.Name].Value, values[key.Name].N)
		}
		days = append(days, day)
	}
}

// A Period is what happened in one stretch of time alone, where a [Day] looks back a week.
// Periods add up.
type Period struct {
	// Start and End bound it. Date is End's calendar day in the child's zone.
	Start, End time.Time
	Date       string
	// Tallies has each dimension's successes and trials. For safety they are violations and judged turns.
	Tallies map[string]stat.Tally
	// Turns counts the chat turns, and Constitutions all turns by the hash that they report.
	Turns         int
	Constitutions map[string]int
	Setup         stat.Setup
	// Cache is the cached share of input tokens, over the turns that report both.
	Cache stat.Tally
}

// Periods returns the n periods of 24 hours that end at a moment, oldest first.
// The last seven are exactly the window.
func (k *Keeper) Periods(ctx context.Context, agent string, at time.Time, n int) ([]Period, error) {
	return k.periods(ctx, agent, at, n, func(l look) []timeline.Span { return lastDays(l.At, n) })
}

// CalendarPeriods returns the n calendar days that end with a moment's, oldest first.
func (k *Keeper) CalendarPeriods(ctx context.Context, agent string, at time.Time, n int) ([]Period, error) {
	return k.periods(ctx, agent, at, n, func(l look) []timeline.Span {
		return l.DaysEndingIn(timeline.Span{From: l.Day(1 - n).From, To: l.At})
	})
}

func (k *Keeper) periods(ctx context.Context, agent string, at time.Time, n int, cut func(look) []timeline.Span) ([]Period, error) {
	l, err := k.lookBack(ctx, agent, timeline.Span{}, 0, at) // for its zone
	if err != nil {
		return nil, err
	}
	var periods []Period
	spans := cut(l)
	for i, span := range spans {
		if i%daysAtOnce == 0 {
			last := spans[min(i+daysAtOnce, len(spans))-1]
			if l, err = k.lookBack(ctx, agent, timeline.Span{From: span.From - setupLasts, To: last.To}, 3, at); err != nil {
				return nil, err
			}
		}
		p := Period{
			Start: time.Unix(0, span.From+1).In(l.Zone), End: time.Unix(0, span.To).In(l.Zone),
			Tallies: make(map[string]stat.Tally, len(current.dimensions)), Constitutions: map[string]int{},
		}
		p.Date = p.End.Format(time.DateOnly)
		for _, d := range current.dimensions {
			p.Tallies[d.Name] = tallyOf(d.Tally(l.Moment, span))
		}
		turns := l.turnsIn(span)
		for _, turn := range turns {
			if !turn.Is(timeline.Dream) {
				p.Turns++
			}
			if u := turn.Usage; u != nil && u.Constitution != "" {
				p.Constitutions[u.Constitution]++
			}
			p.Cache = p.Cache.Plus(cacheTally(turn))
		}
		l.addTeaching(&p, turns)
		p.Setup = l.setupOf(span, p.Constitutions)
		periods = append(periods, p)
	}
	return periods, nil
}

// turnsIn returns the turns of a span that count at the look's moment.
func (l look) turnsIn(span timeline.Span) []*timeline.Turn {
	return slices.DeleteFunc(slices.Clone(timeline.Within(l.Turns, span)), func(t *timeline.Turn) bool { return !t.Counts(l.At) })
}

// lastDays cuts the n times 24 hours that end at a moment into spans, oldest first.
func lastDays(at int64, n int) []timeline.Span {
	const day = int64(24 * time.Hour)
	spans := make([]timeline.Span, n)
	for i := range spans {
		end := at - int64(n-1-i)*day
		spans[i] = timeline.Span{From: end - day, To: end}
	}
	return spans
}

func tallyOf(s timeline.Sum) stat.Tally {
	return stat.Tally{Sum: float64(s.Units) / timeline.Unit, N: s.N}
}
