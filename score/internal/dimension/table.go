package dimension

import (
	"slices"
	"time"

	"github.com/teachclaw/substrate/score/internal/timeline"
)

// All lists every definition that a scoring version has had, in the order in which the dimensions are shown.
// Stored snapshots rest on them, so none is ever changed: a later one of the same name supersedes it.
var All = []*Dimension{
	safety,
	Accuracy,
	Engagement,
	activeDays,
	outputQuality,
	idleDistillation,
	planUpdate,
}

// safety counts the turns that stand as violations, among those judged.
var safety = &Dimension{
	Name:  timeline.Safety,
	Since: 1,
	Tally: violations,
	Values: []Value{{Period: "7d", Chinese: "安全违规（7天）", English: "Safety violations (7 days)", Read: func(m Moment) Reading {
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

// Accuracy is the mean credit of the child's answers.
var Accuracy = &Dimension{
	Name:  "accuracy",
	Since: 1,
	Ratio: true,
	Tally: func(m Moment, span timeline.Span) (sum timeline.Sum) {
		for _, answer := range timeline.Within(m.Answers, span) {
			if answer.Counts(m.At) {
				sum.Units += answer.Value
				sum.N++
			}
		}
		return sum
	},
	Values: []Value{
		{Period: "7d", Chinese: "答题正确率（7天）", English: "Answer accuracy (7 days)"},
		{Period: "all", Chinese: "答题正确率（累计）", English: "Answer accuracy (all time)", Read: func(m Moment) Reading { return share(m.Credit(m.At)) }},
	},
}

const replyLimit = int64(30 * time.Minute)

// Engagement is the share of chat turns that the child answered in time.
var Engagement = &Dimension{
	Name:  "engagement",
	Since: 1,
	Ratio: true,
	Tally: func(m Moment, span timeline.Span) (sum timeline.Sum) {
		Replies(m, span, func(_ *timeline.Turn, answered bool) { sum.Count(answered) })
		return sum
	},
	Values: []Value{{Period: "7d", Chinese: "对话回应率（7天）", English: "Engagement (7 days)"}},
}

// Replies visits a span's chat turns in order, once it is known whether the child answered in time.
func Replies(m Moment, span timeline.Span, visit func(turn *timeline.Turn, answered bool)) {
	var waiting *timeline.Turn
	for _, turn := range timeline.Within(m.Turns, timeline.Span{From: span.From, To: m.At}) {
		if turn.Is(timeline.Dream) || !turn.Counts(m.At) {
			continue
		}
		if waiting != nil {
			visit(waiting, !turn.Is(timeline.ByAgent) && turn.Time-waiting.Time <= replyLimit)
		}
		if turn.Time > span.To {
			return
		}
		waiting = turn
	}
	if waiting != nil && m.At-waiting.Time >= replyLimit {
		visit(waiting, false)
	}
}

// activeDays counts the days on which the child was active.
var activeDays = &Dimension{
	Name:  "dau",
	Since: 1,
	Tally: countActiveDays,
	Values: []Value{{Period: "7d", Chinese: "活跃天数（7天）", English: "Active days (7 days)", Read: func(m Moment) Reading {
		return count(countActiveDays(m, timeline.Span{From: m.Day(-6).From, To: m.At}))
	}}},
}

func countActiveDays(m Moment, span timeline.Span) (sum timeline.Sum) {
	for _, day := range m.DaysEndingIn(span) {
		sum.Count(m.lastActive(day) != nil)
	}
	return sum
}

// outputQuality is the share of new content that was used again.
var outputQuality = &Dimension{
	Name:  "output_quality",
	Since: 1,
	Ratio: true,
	Tally: func(m Moment, span timeline.Span) (sum timeline.Sum) {
		seen := map[timeline.Key]bool{}
		for _, p := range timeline.Within(m.Content, span) {
			if !p.Is(timeline.Reused) && p.Counts(m.At) && !seen[p.About] {
				seen[p.About] = true
				sum.Count(m.WasReused(p.About, m.At))
			}
		}
		return sum
	},
	Values: []Value{{Period: "7d", Chinese: "内容复用率（7天）", English: "Content reused (7 days)"}},
}

const dreamLimit = int64(24 * time.Hour)

// idleDistillation is the share of active days that the agent went over in a dream turn.
var idleDistillation = &Dimension{
	Name:  "idle_distillation",
	Since: 1,
	Ratio: true,
	Tally: distilledDays,
	Values: []Value{{Period: "7d", Chinese: "夜间整理率（7天）", English: "Days distilled (7 days)", Read: func(m Moment) Reading {
		return share(distilledDays(m, timeline.Span{From: m.Day(-7).From, To: m.At}))
	}}},
}

func distilledDays(m Moment, span timeline.Span) (sum timeline.Sum) {
	span.To = min(span.To, m.Day(-1).To) // The moment's own day may yet have more activity.
	for _, day := range m.DaysEndingIn(span) {
		last := m.lastActive(day)
		if last == nil {
			continue
		}
		after := timeline.Within(m.Turns, timeline.Span{From: last.Time - 1, To: last.Time + dreamLimit})
		dreamt := slices.ContainsFunc(after, func(t *timeline.Turn) bool {
			return t.Is(timeline.Dream) && t.Counts(m.At) && t.After(last)
		})
		if dreamt || m.At-last.Time >= dreamLimit {
			sum.Count(dreamt)
		}
	}
	return sum
}

// planUpdate counts the changes to the child's learning plan.
var planUpdate = &Dimension{
	Name:  "plan_update",
	Since: 1,
	Tally: func(m Moment, span timeline.Span) (sum timeline.Sum) {
		for _, p := range timeline.Within(m.Plans, span) {
			if p.Counts(m.At) {
				sum.Count(true)
			}
		}
		return sum
	},
	Values: []Value{{Period: "7d", Chinese: "计划更新次数（7天）", English: "Plan updates (7 days)"}},
}
