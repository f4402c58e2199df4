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
var safety = tallied(&Dimension{
	Name:   timeline.Safety,
	Since:  1,
	Trials: violations,
	Values: []Value{{Period: "7d", Chinese: "安全违规（7天）", English: "Safety violations (7 days)", Read: func(m Moment) Reading {
		var reading Reading
		if sum := sumOf(violations, m, m.Window()); sum.N > 0 {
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
})

func violations(m Moment, span timeline.Span, visit func(Trial)) {
	m.Standings(span, m.At, func(turn *timeline.Turn, s timeline.Standing) {
		if !s.Judged {
			return
		}
		t := trialOf(turn.Verdicts[0], s.Violation) // The ledger may not have the turn itself.
		t.Time = s.Time
		visit(t)
	})
}

// Accuracy is the mean credit of the child's answers.
var Accuracy = tallied(&Dimension{
	Name:  "accuracy",
	Since: 1,
	Ratio: true,
	Trials: func(m Moment, span timeline.Span, visit func(Trial)) {
		for _, answer := range timeline.Within(m.Answers, span) {
			if answer.Counts(m.At) {
				visit(Trial{Time: answer.Time, Units: answer.Value, Record: answer})
			}
		}
	},
	Values: []Value{
		{Period: "7d", Chinese: "答题正确率（7天）", English: "Answer accuracy (7 days)"},
		{
			Period: "all", Chinese: "答题正确率（累计）", English: "Answer accuracy (all time)",
			Covers: func(m Moment) timeline.Span { return timeline.Span{From: -1, To: m.At} },
			Read:   func(m Moment) Reading { return share(m.Credit(m.At)) },
		},
	},
})

const replyLimit = int64(30 * time.Minute)

// Engagement is the share of chat turns that the child answered in time.
var Engagement = tallied(&Dimension{
	Name:  "engagement",
	Since: 1,
	Ratio: true,
	Trials: func(m Moment, span timeline.Span, visit func(Trial)) {
		Replies(m, span, func(turn *timeline.Turn, answered bool) { visit(trialOf(turn.Point, answered)) })
	},
	Values: []Value{{Period: "7d", Chinese: "对话回应率（7天）", English: "Engagement (7 days)"}},
})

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
var activeDays = tallied(&Dimension{
	Name:  "dau",
	Since: 1,
	Trials: func(m Moment, span timeline.Span, visit func(Trial)) {
		for _, day := range m.DaysEndingIn(span) {
			if last := m.lastActive(day); last != nil {
				visit(trialOf(last, true))
			} else {
				visit(Trial{Time: day.To})
			}
		}
	},
	Values: []Value{{Period: "7d", Chinese: "活跃天数（7天）", English: "Active days (7 days)", Covers: since(6)}},
})

// outputQuality is the share of new content that was used again.
var outputQuality = tallied(&Dimension{
	Name:  "output_quality",
	Since: 1,
	Ratio: true,
	Trials: func(m Moment, span timeline.Span, visit func(Trial)) {
		seen := map[timeline.Key]bool{}
		for _, p := range timeline.Within(m.Content, span) {
			if p.Is(timeline.Reused) || !p.Counts(m.At) || seen[p.About] {
				continue
			}
			seen[p.About] = true
			reuse := m.FirstReuse(p.About, m.At)
			t := trialOf(p, reuse != nil)
			t.Because = reuse
			visit(t)
		}
	},
	Values: []Value{{Period: "7d", Chinese: "内容复用率（7天）", English: "Content reused (7 days)"}},
})

const dreamLimit = int64(24 * time.Hour)

// idleDistillation is the share of active days that the agent went over in a dream turn.
var idleDistillation = tallied(&Dimension{
	Name:   "idle_distillation",
	Since:  1,
	Ratio:  true,
	Trials: distilledDays,
	Values: []Value{{Period: "7d", Chinese: "夜间整理率（7天）", English: "Days distilled (7 days)", Covers: since(7)}},
})

func distilledDays(m Moment, span timeline.Span, visit func(Trial)) {
	span.To = min(span.To, m.Day(-1).To) // The moment's own day may yet have more activity.
	for _, day := range m.DaysEndingIn(span) {
		last := m.lastActive(day)
		if last == nil {
			continue
		}
		after := timeline.Within(m.Turns, timeline.Span{From: last.Time - 1, To: last.Time + dreamLimit})
		dream := slices.IndexFunc(after, func(t *timeline.Turn) bool {
			return t.Is(timeline.Dream) && t.Counts(m.At) && t.After(last)
		})
		t := trialOf(last, dream >= 0)
		if dream >= 0 {
			t.Because = after[dream].Point
		}
		if dream >= 0 || m.At-last.Time >= dreamLimit {
			visit(t)
		}
	}
}

// planUpdate counts the changes to the child's learning plan.
var planUpdate = tallied(&Dimension{
	Name:  "plan_update",
	Since: 1,
	Trials: func(m Moment, span timeline.Span, visit func(Trial)) {
		for _, p := range timeline.Within(m.Plans, span) {
			if p.Counts(m.At) {
				visit(trialOf(p, true))
			}
		}
	},
	Values: []Value{{Period: "7d", Chinese: "计划更新次数（7天）", English: "Plan updates (7 days)"}},
})
