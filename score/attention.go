package score

import "slices"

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
	if slices.ContainsFunc(b.Alerts, func(a Alert) bool { return a.Confirmed || a.Kind == SafetyViolation }) {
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
