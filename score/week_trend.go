package score

import (
	"time"

	"github.com/teachclaw/substrate/score/internal/dimension"
	"github.com/teachclaw/substrate/score/internal/timeline"
	"github.com/teachclaw/substrate/score/stat"
)

const (
	// trendZ keeps chance arrows rare, although a board has many values and is read all week.
	trendZ = 2.4
	// trendSpread is what good and bad days do to a week's share.
	trendSpread = 0.025
)

// addWeekTrends gives each value its dimension's.
func (v *scoring) addWeekTrends(w *weeks, values map[string]Reading) {
	for _, d := range v.dimensions {
		trend := w.trend(d)
		for _, value := range d.Values {
			r := values[d.Key(value)]
			r.WeekTrend = trend
			values[d.Key(value)] = r
		}
	}
}

// trend compares a dimension's week with the weeks before. It is nil if either has no data.
func (w *weeks) trend(d *dimension.Dimension) *Trend {
	var c stat.Contrast
	switch d.Name {
	case timeline.Safety:
		c = w.shares(d, w.before)
	case "dau":
		c = w.shares(d, w.lived())
	case "plan_update":
		c = w.rates(d)
	default:
		c = w.shares(d, w.before).Widened(trendSpread)
	}
	switch z := c.Steadied(); {
	case c.N == 0:
		return nil
	case z >= trendZ:
		return new(Up)
	case z <= -trendZ:
		return new(Down)
	}
	return new(Flat)
}

func (w *weeks) shares(d *dimension.Dimension, before timeline.Span) stat.Contrast {
	return stat.Shares(stat.Pair{Before: tallyOf(d.Tally(w.Moment, before)), Now: tallyOf(d.Tally(w.Moment, w.now))})
}

// rates compares how often something happened, by taking each hour for a trial.
func (w *weeks) rates(d *dimension.Dimension) stat.Contrast {
	hourly := func(s timeline.Span) stat.Tally {
		hours := int(time.Duration(s.To-s.From) / time.Hour)
		return stat.Tally{Sum: float64(min(d.Tally(w.Moment, s).N, hours)), N: hours}
	}
	return stat.Shares(stat.Pair{Before: hourly(w.lived()), Now: hourly(w.now)})
}

// lived returns the earlier period from the child's first activity in it, so that a new agent is not compared with nothing.
func (w *weeks) lived() timeline.Span {
	for _, p := range timeline.Within(w.Active, w.before) {
		if p.Counts(w.At) {
			return timeline.Span{From: p.Time - 1, To: w.before.To}
		}
	}
	return timeline.Span{From: w.before.To, To: w.before.To}
}
