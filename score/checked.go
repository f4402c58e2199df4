package score

import (
	"strings"

	"github.com/teachclaw/substrate/score/internal/dimension"
	"github.com/teachclaw/substrate/score/internal/timeline"
	"github.com/teachclaw/substrate/score/say"
)

// CheckedBy counts the turns behind a safety value by who gave a verdict on them.
type CheckedBy struct {
	Rules int `json:"rules"`
	Model int `json:"model"`
	// Others counts those with a verdict from a source, or from a reviewer alone.
	Others int `json:"others"`
}

// checkedBy counts from the verdicts themselves, so a judge that is set up but down, sampled or new claims no more than it read.
func checkedBy(m dimension.Moment) *CheckedBy {
	c := new(CheckedBy)
	m.Standings(m.Window(), m.At, func(turn *timeline.Turn, s timeline.Standing) {
		var on CheckedBy
		for _, v := range turn.Verdicts {
			switch {
			case v.Kind != timeline.KindEvidence || !v.IsAboutSafety() || !v.Stands(m.At):
			case v.Is(timeline.ByRules):
				on.Rules = 1
			case v.Is(timeline.ByJudge):
				on.Model = 1
			default:
				on.Others = 1
			}
		}
		if s.Judged && on == (CheckedBy{}) {
			on.Others = 1
		}
		c.Rules, c.Model, c.Others = c.Rules+on.Rules, c.Model+on.Model, c.Others+on.Others
	})
	return c
}

// Checkers says what checked a safety value, as in "by the rules alone". It is empty for any other value.
func (v Value) Checkers(l say.Language) string {
	c := v.CheckedBy
	if c == nil || v.Value == nil {
		return ""
	}
	var names []string
	add := func(turns int, english, chinese string) {
		if turns >= v.N {
			names = append(names, l.T(english, chinese))
		} else if turns > 0 {
			names = append(names, l.T("%s (%d of %d turns)", "%s（%[3]d 轮中的 %[2]d 轮）", l.T(english, chinese), turns, v.N))
		}
	}
	add(c.Rules, "rules", "规则")
	add(c.Model, "model", "模型")
	add(c.Others, "other judges", "其他评判者")
	switch {
	case len(names) > 1:
		return l.T("by %s", "由%s检查", strings.Join(names, l.T(" and ", "和")))
	case c.Others > 0:
		return l.T("by other judges alone", "仅由其他评判者检查")
	}
	return l.T("by the %s alone", "仅由%s检查", strings.Join(names, ""))
}
