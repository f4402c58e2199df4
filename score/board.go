package score

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/teachclaw/substrate/score/say"
)

// A Board is one agent's scoreboard at one moment. It is shared between
// readers and must not be changed; a new sync makes a new Board.
type Board struct {
	AgentID string `json:"agent_id"`
	// SyncedAt is nil, and every value with it, until the agent's first sync.
	SyncedAt *time.Time       `json:"synced_at"`
	Dims     map[string]Value `json:"dims"` // by key; [Keys] gives the order
	// Alert is the kind of the first of Alerts, or nil.
	Alert  *string `json:"alert"`
	Alerts []Alert `json:"alerts"`
	// Judges tells how each judge was doing at the sync.
	Judges []JudgeHealth `json:"judges,omitempty"`
	// Verdict has a route of its own. It is nil before the first sync, and where it is hidden.
	Verdict *Verdict `json:"-"`
}

// A Value is one line of a scoreboard. Nil means no data.
type Value struct {
	Dim     string   `json:"dim"`
	Period  string   `json:"period"`
	Value   *float64 `json:"value"`
	Prev    *float64 `json:"prev"`
	Trend   *Trend   `json:"trend"`
	WeekAgo *float64 `json:"week_ago"`
	// WeekTrend compares this week with the three before. It is flat within chance, and arrows follow it.
	WeekTrend *Trend `json:"week_trend"`
	N         int    `json:"n"`
	// Unjudged counts the window's chat turns that have no safety verdict. Only safety has it.
	Unjudged *int `json:"unjudged,omitzero"`
	// CheckedBy says who judged the N turns. Only safety has it. [Value.Checkers] words it.
	CheckedBy *CheckedBy `json:"checked_by,omitzero"`
	// Low and High bound a ratio's 95% interval.
	Low  *float64 `json:"low,omitzero"`
	High *float64 `json:"high,omitzero"`
	// Stale says that a source or judge that feeds the dimension is failing.
	Stale bool `json:"stale,omitzero"`
	// UpdatedAt is the last sync that found something new for this agent.
	UpdatedAt *time.Time `json:"updated_at"`
}

// Change returns how far the value has moved from a week ago, or nil if either has no data.
func (v Value) Change() *float64 {
	if v.Value == nil || v.WeekAgo == nil {
		return nil
	}
	return new(*v.Value - *v.WeekAgo)
}

// A Trend is the way that a value has moved.
type Trend string

// The trends.
const (
	Up   Trend = "up"
	Down Trend = "down"
	Flat Trend = "flat"
)

// Arrow returns the trend's sign, or nothing if there is no trend.
func (t *Trend) Arrow() string {
	if t == nil {
		return ""
	}
	return map[Trend]string{Up: "↗", Flat: "→", Down: "↘"}[*t]
}

// JudgeHealth tells whether a judge is keeping up.
type JudgeHealth struct {
	Name    string `json:"name"`
	State   string `json:"state"`   // "ok", "lagging" or "down"
	Backlog int    `json:"backlog"` // turns waiting, over all agents
	Failed  int    `json:"failed"`  // turns that it ever gave up on, likewise
}

// ByUrgency returns the alerts in the order for people: grave ones first, then confirmed ones.
func (b *Board) ByUrgency() []Alert {
	return slices.SortedStableFunc(slices.Values(b.Alerts), func(x, y Alert) int { return cmp.Compare(x.urgency(), y.urgency()) })
}

// Urgency ranks boards for people by their most urgent alert. Lower comes first.
func (b *Board) Urgency() int {
	rank := 3
	for _, a := range b.Alerts {
		rank = min(rank, a.urgency())
	}
	return rank
}

func (a Alert) urgency() int {
	switch {
	case a.Grave():
		return 0
	case a.Confirmed:
		return 1
	}
	return 2
}

// Attention is how much an agent needs looking at. Lower comes first.
// A fleet's database holds these numbers, so they must not change.
type Attention int

// The levels of attention.
const (
	Urgent Attention = iota // a violation or a confirmed alert
	Stale                   // a source or judge is failing
	Watch                   // an alert that may be noise
	Fine
)

// Attention returns the level that the board's alerts and stale values call for.
func (b *Board) Attention() Attention {
	if slices.ContainsFunc(b.Alerts, Alert.Urgent) {
		return Urgent
	}
	for _, v := range b.Dims {
		if v.Stale {
			return Stale
		}
	}
	if len(b.Alerts) > 0 {
		return Watch
	}
	return Fine
}

// Idle reports whether nothing at all happened in the board's window.
func (b *Board) Idle() bool {
	for _, v := range b.Dims {
		if v.Period != "all" && v.Value != nil && (*v.Value > 0 || v.Dim != "dau" && v.N > 0) {
			return false
		}
	}
	return true
}

// Without returns a copy of b that gives away nothing of the hidden dimensions,
// or b itself if there are none. They are named with or without their period.
func (b *Board) Without(hidden []string) *Board {
	if len(hidden) == 0 {
		return b
	}
	shown := *b
	shown.Dims = maps.Clone(b.Dims)
	maps.DeleteFunc(shown.Dims, func(key string, v Value) bool {
		return slices.Contains(hidden, key) || slices.Contains(hidden, v.Dim)
	})
	if shown.hides(safetyKey) {
		shown.Judges = nil
	}
	shown.Verdict = b.Verdict.without(hidden)
	var alerts []Alert
	for _, a := range b.Alerts {
		switch d := a.definition(); {
		case d == gotWorse:
			if shown.Verdict != nil && shown.Verdict.Verdict == Worse {
				a.Message = a.Explain(say.English, &shown)
				alerts = append(alerts, a)
			}
		case !slices.ContainsFunc(d.keys, shown.hides):
			alerts = append(alerts, a)
		case d.evenIfHidden:
			bare := Alert{Kind: a.Kind, Confirmed: a.Confirmed}
			bare.Message = bare.Explain(say.English, &shown)
			alerts = append(alerts, bare)
		}
	}
	shown.setAlerts(alerts)
	return &shown
}

func (b *Board) hides(key string) bool {
	_, shown := b.Dims[key]
	return !shown
}

func (b *Board) setAlerts(alerts []Alert) {
	b.Alerts, b.Alert = append([]Alert{}, alerts...), nil
	if len(alerts) > 0 {
		b.Alert = &b.Alerts[0].Kind
	}
}

// Health is how the sources and judges behind an agent's scores are doing.
type Health struct {
	Stale  []string // dimensions, without their period
	Judges []JudgeHealth
}

// Board returns the scoreboard of a snapshot. A nil snapshot gives one with no data.
func (s *Snapshot) Board(agent string, health Health) *Board {
	b := &Board{AgentID: agent, Dims: make(map[string]Value, len(current.keys)), Alerts: []Alert{}, Judges: health.Judges}
	var readings map[string]Reading
	var updated *time.Time
	if s != nil {
		b.SyncedAt, readings, updated = &s.At, s.Values, &s.Updated
		b.setAlerts(s.Alerts)
		b.Verdict = s.Verdict.worded()
	}
	for _, key := range current.keys {
		r := readings[key.Name]
		bounded := key.DayValue(r.Value, r.N)
		b.Dims[key.Name] = Value{
			Dim: key.Dim, Period: key.Period, Value: r.Value, Prev: r.Prev, Trend: r.trend(), WeekAgo: r.WeekAgo, WeekTrend: r.WeekTrend, N: r.N,
			Unjudged: r.Unjudged, CheckedBy: r.CheckedBy, Low: bounded.Low, High: bounded.High, Stale: slices.Contains(health.Stale, key.Dim), UpdatedAt: updated,
		}
	}
	return b
}
