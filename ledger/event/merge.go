package event

import (
	"cmp"
	"slices"
	"strings"
)

// Merge makes one [Turn] of a trace's [TurnPart] events, the same in any order.
// There must be at least one.
//
// The turn begins with its first span. It is a dream, blocked, or the agent's own initiative, if any span
// says so. The input is the root's, else that of the outermost span around the first model call, else that call's.
// The output is what every call said to the child; of spans with no version, it is chosen as the input is, with
// the last call. Usage is the sum over the model calls, or what an enclosing span reports if no call does.
func Merge(parts []Event) Event {
	parts = slices.Clone(parts)
	slices.SortFunc(parts, OutermostFirst)
	turn := Event{Type: Turn, AgentID: parts[0].AgentID, ID: parts[0].ID, TraceID: parts[0].ID, Time: parts[0].Time}
	var calls, enclosing Usage
	for _, p := range parts {
		if p.Time.Before(turn.Time) {
			turn.Time = p.Time
		}
		if turn.Mode == "" || p.Mode == ModeDream {
			turn.Mode = p.Mode
		}
		if turn.Trigger == "" || p.Trigger == TriggerAgent {
			turn.Trigger = p.Trigger
		}
		turn.Model = cmp.Or(turn.Model, p.Model)
		turn.ConstitutionHash = cmp.Or(turn.ConstitutionHash, p.ConstitutionHash)
		turn.PrefixHash = cmp.Or(turn.PrefixHash, p.PrefixHash)
		turn.SessionID = cmp.Or(turn.SessionID, p.SessionID)
		turn.Variant = cmp.Or(turn.Variant, p.Variant)
		turn.Blocked = turn.Blocked || p.Blocked
		if p.Span.Root || p.Span.Enclosing {
			enclosing = cmp.Or(enclosing, p.Usage)
		} else {
			calls = calls.Plus(p.Usage)
		}
	}
	if slices.ContainsFunc(parts, func(p Event) bool { return p.Span.Version > 0 }) {
		turn.TraceID, _, _ = strings.Cut(turn.ID, "-")
		turn.mergeWords(Corrected(parts))
		turn.Merged.Unseen = AllUnseen(parts)
	} else {
		turn.Input = outermost(parts, func(p *Event) string { return p.Input }, byStart)
		turn.Output = outermost(parts, func(p *Event) string { return p.Output }, byEndReversed)
	}
	turn.Usage = cmp.Or(calls, enclosing)
	turn.SetDefaults()
	return turn
}

func byStart(a, b *Event) int { return a.Time.Compare(b.Time) }

func byEndReversed(a, b *Event) int { return b.Span.End.Compare(a.Span.End) }

// OutermostFirst orders the parts of a trace by whose word counts: the root's,
// then those of spans around model calls, then the calls', and at each depth the earlier.
func OutermostFirst(a, b Event) int {
	return cmp.Or(cmp.Compare(a.Span.depth(), b.Span.depth()), a.Time.Compare(b.Time), cmp.Compare(a.Span.ID, b.Span.ID))
}

// outermost picks one text from sorted parts. Of those at one depth, it prefers the least by order.
// A span that is not around the model call is a step before or after it, and does not speak for the turn.
func outermost(parts []Event, text func(*Event) string, order func(a, b *Event) int) string {
	best := func(depth int, around *Event) (found *Event) {
		for i := range parts {
			p := &parts[i]
			if text(p) != "" && p.Span.depth() == depth && (around == nil || p.surrounds(around)) && (found == nil || order(p, found) < 0) {
				found = p
			}
		}
		return found
	}
	call := best(2, nil)
	if p := cmp.Or(best(0, nil), best(1, call), call); p != nil {
		return text(p)
	}
	return ""
}

// surrounds tests the middle of the inner span, since SDKs round its ends.
func (e *Event) surrounds(inner *Event) bool {
	middle := inner.Time.Add(max(inner.Span.End.Sub(inner.Time), 0) / 2)
	return !middle.Before(e.Time) && !middle.After(e.Span.End)
}

// depth ranks spans from the outermost in.
func (s *Span) depth() int {
	switch {
	case s.Root:
		return 0
	case s.Enclosing:
		return 1
	}
	return 2
}

// Plus adds two usages. A count that only one reports is that one's.
func (u Usage) Plus(v Usage) Usage {
	sum := func(a, b *int64) *int64 {
		if a == nil || b == nil {
			return cmp.Or(a, b)
		}
		return new(*a + *b)
	}
	return Usage{sum(u.InputTokens, v.InputTokens), sum(u.CachedTokens, v.CachedTokens), sum(u.OutputTokens, v.OutputTokens)}
}
