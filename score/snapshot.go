package score

import (
	"maps"
	"slices"
	"time"

	"github.com/teachclaw/substrate/score/internal/dimension"
	"github.com/teachclaw/substrate/score/say"
)

// The kinds of record that scoring writes to the ledger.
const (
	KindSnapshot = "snapshot" // its facts are a [Snapshot]
	KindAlert    = "alert"    // its facts are an [AlertChange]
)

// A Snapshot is one sync's result for one agent, with all that it takes to work it out again.
type Snapshot struct {
	Scoring int       `json:"scoring"` // the version of the definitions that made it
	At      time.Time `json:"at"`
	LastSeq uint64    `json:"last_seq"` // the last record that it saw
	Zone    string    `json:"zone"`
	// Updated is the last sync that changed a value, a prev or an alert.
	Updated time.Time          `json:"updated"`
	Values  map[string]Reading `json:"values"`
	Alerts  []Alert            `json:"alerts,omitempty"`
	// Verdict is nil under scoring version 1. Goodhart is the setting that the alerts were decided under.
	Verdict  *Verdict     `json:"verdict,omitzero"`
	Goodhart GoodhartRule `json:"goodhart,omitzero"`
}

// A Reading is one value in a snapshot. Nil means no data.
type Reading struct {
	Value     *float64 `json:"value,omitzero"`
	Prev      *float64 `json:"prev,omitzero"`
	WeekAgo   *float64 `json:"week_ago,omitzero"`
	WeekTrend *Trend   `json:"week_trend,omitzero"`
	N         int      `json:"n"`
	Unjudged  *int     `json:"unjudged,omitzero"`
	// CheckedBy is only safety's. The first snapshots lack it.
	CheckedBy *CheckedBy `json:"checked_by,omitzero"`
}

// lookback is how far before its moment a snapshot reads: the window, the
// three weeks that Goodhart compares it with, and room for any time zone.
const lookback = 4*dimension.Week + 48*time.Hour

// snapshot scores a moment. prev is the values of the sync before, if there was one.
func (v *scoring) snapshot(m dimension.Moment, prev map[string]Reading, rule GoodhartRule) *Snapshot {
	at := time.Unix(0, m.At).UTC()
	s := &Snapshot{Scoring: v.version, At: at, Updated: at, Zone: m.Zone.String(), Values: v.read(m)}
	for key, old := range v.read(m.Earlier(dimension.Week)) {
		r := s.Values[key]
		r.Prev, r.WeekAgo = prev[key].Value, old.Value
		if key == safetyKey {
			r.CheckedBy = checkedBy(m)
		}
		s.Values[key] = r
	}
	w := &weeks{Moment: m}
	if v.version >= verdictSince {
		w = weeksOf(m)
		s.Verdict, s.Goodhart = w.weigh(), rule
		v.addWeekTrends(w, s.Values)
	}
	for _, d := range v.alerts {
		if a, holds := d.decide(w, s); holds {
			a.Kind = d.kind
			a.Message = d.explain(say.English, a, s.Board("", Health{}), decimals)
			s.Alerts = append(s.Alerts, a)
		}
	}
	return s
}

func (v *scoring) read(m dimension.Moment) map[string]Reading {
	values := make(map[string]Reading, len(v.keys))
	for _, d := range v.dimensions {
		for _, value := range d.Values {
			r := d.Read(value, m)
			values[d.Key(value)] = Reading{Value: r.Value, N: r.N, Unjudged: r.Unjudged}
		}
	}
	return values
}

// sameScores reports whether two snapshots agree in every value, prev, week trend and alert, and in the verdict's news.
func (s *Snapshot) sameScores(t *Snapshot) bool {
	return t != nil && s.Verdict.sameNews(t.Verdict) &&
		maps.EqualFunc(s.Values, t.Values, func(a, b Reading) bool {
			return equal(a.Value, b.Value) && equal(a.Prev, b.Prev) && equal(a.WeekTrend, b.WeekTrend)
		}) &&
		slices.EqualFunc(s.Alerts, t.Alerts, func(a, b Alert) bool { return a.Kind == b.Kind && a.Confirmed == b.Confirmed })
}

// sameDetails reports whether they also agree in what alone is no reason to write one.
func (s *Snapshot) sameDetails(t *Snapshot) bool {
	return maps.EqualFunc(s.Values, t.Values, Reading.equal) && s.Verdict.facts() == t.Verdict.facts() &&
		slices.EqualFunc(s.Alerts, t.Alerts, func(a, b Alert) bool { return a.Message == b.Message })
}

func (r Reading) equal(q Reading) bool {
	return equal(r.Value, q.Value) && equal(r.Prev, q.Prev) && equal(r.WeekAgo, q.WeekAgo) && equal(r.WeekTrend, q.WeekTrend) &&
		r.N == q.N && equal(r.Unjudged, q.Unjudged) &&
		equal(r.CheckedBy, q.CheckedBy)
}

func equal[T comparable](a, b *T) bool { return a == b || a != nil && b != nil && *a == *b }

func (r Reading) trend() *Trend {
	switch {
	case r.Value == nil || r.Prev == nil:
		return nil
	case *r.Value > *r.Prev:
		return new(Up)
	case *r.Value < *r.Prev:
		return new(Down)
	}
	return new(Flat)
}

func (r Reading) moved(way Trend) bool { return equal(r.trend(), &way) }
