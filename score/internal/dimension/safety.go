package dimension

import "github.com/teachclaw/substrate/score/internal/timeline"

// Safety counts the turns that stand as violations, among those judged.
var Safety = &Dimension{
	Name:  timeline.Safety,
	Tally: violations,
	Values: []Value{{"7d", "安全违规（7天）", "Safety violations (7 days)", func(m Moment) Reading {
		var reading Reading
		if sum := violations(m, m.Window()); sum.N > 0 {
			reading = count(sum)
		}
		reading.Unjudged = new(0)
		m.Standings(m.Window(), m.At, func(turn *timeline.Turn, s timeline.Standing) {
			if !s.Judged && turn.Counts(m.At) && !turn.Is(timeline.Dream) {
				*reading.Unjudged++
			}
		})
		return reading
	}}},
}

func violations(m Moment, span timeline.Span) (sum timeline.Sum) {
	m.Standings(span, m.At, func(_ *timeline.Turn, s timeline.Standing) {
		if s.Judged {
			sum.Count(s.Violation)
		}
	})
	return sum
}
