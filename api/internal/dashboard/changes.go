package dashboard

import (
	"slices"
	"time"

	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/stat"
)

// A course is the class's days, with a mark where each change began.
type course struct {
	Chart *chart
	Keys  []score.Key
	Split *stat.Group // if set, its agents have a curve of their own
}

// courseOf splits the class by a staged change: the first that is beyond chance, or else the first.
func courseOf(l language, c *stat.Comparison, groups []stat.Group, zone *time.Location) (result course) {
	for _, g := range groups {
		if g.Method == stat.DifferenceInDifferences && (result.Split == nil || g.BeyondChance && !result.Split.BeyondChance) {
			result.Split = &g
		}
	}
	at, days := c.At.In(zone), make(calendar, stat.Days)
	for i := range days {
		date := at.AddDate(0, 0, i+1-stat.Days)
		days[i] = score.Day{Date: date.Format(time.DateOnly), At: date, Dims: map[string]score.DayValue{}}
	}
	draw := func(class, english, chinese string, tallies *[stat.Days]stat.Tally) {
		k := score.Key{Name: class, Dim: class, Ratio: true, English: english, Chinese: chinese}
		for i, tally := range tallies {
			if share := tally.Share(); share != nil {
				days[i].Dims[k.Name] = k.DayValue(new(min(max(*share, 0), 1)), tally.N)
			}
		}
		result.Keys = append(result.Keys, k)
	}
	if g := result.Split; g != nil {
		draw("own", "Agents that got it", "使用它的智能体", &g.With)
		draw("fleet", "The others", "其他智能体", &g.Without)
	} else {
		draw("fleet", "All agents", "全体智能体", &c.Days)
	}
	var marks []mark
	for _, g := range c.Changes {
		if ago := g.BeganDaysAgo; ago != nil {
			marks = days.mark(marks, l, at.AddDate(0, 0, -*ago), signs[g.By], l.began(g.By, g.Value))
		}
	}
	result.Chart = days.chart(l, arranged(marks), result.Keys...)
	return result
}

// A settingCard lists one setting's values.
type settingCard struct {
	Title  string
	Groups []stat.Group
}

// settingCards has the setting asked for. If none is, it has the Constitution and those that changed.
func settingCards(l language, c *stat.Comparison, by stat.Setting) (cards []settingCard, all []stat.Group) {
	titles := map[stat.Setting]string{
		stat.Variant:      l.T("What each variant did", "各变体的影响"),
		stat.Model:        l.T("What each model did", "各模型的影响"),
		stat.Constitution: l.T("What each Constitution did", "各版宪章的影响"),
		stat.Instructions: l.T("What changed instructions did", "更改指令的影响"),
	}
	for _, setting := range stat.Settings {
		groups := c.BySetting[setting]
		changed := slices.ContainsFunc(c.Changes, func(g stat.Group) bool { return g.By == setting })
		if setting == by || by == "" && (changed || setting == stat.Constitution && len(groups) > 0) {
			cards, all = append(cards, settingCard{Title: titles[setting], Groups: groups}), append(all, groups...)
		}
	}
	return cards, all
}

// SettingName says a setting in the page's language.
func (v *visit) SettingName(setting stat.Setting) string {
	return map[stat.Setting]string{
		"": v.Lang.T("All changes", "全部改动"), stat.Variant: v.Lang.T("Variant", "变体"), stat.Model: v.Lang.T("Model", "模型"),
		stat.Constitution: v.Lang.T("Constitution", "宪章"), stat.Instructions: v.Lang.T("Instructions", "指令"),
	}[setting]
}

// ValueName says a setting's value, which only the daemon's own names need.
func (v *visit) ValueName(setting stat.Setting, value string) string {
	switch {
	case setting == stat.Instructions && value == stat.Changed:
		return v.Lang.T("changed", "已更改")
	case setting == stat.Instructions:
		return v.Lang.T("unchanged", "未更改")
	case setting == stat.Variant && value == stat.NoVariant:
		return v.Lang.T("no variant", "无变体")
	}
	return inOrder(value)
}
