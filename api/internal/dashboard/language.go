package dashboard

import (
	"cmp"
	"fmt"
	"html/template"
	"math"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/judge"
	"github.com/teachclaw/substrate/score/rulecount"
	"github.com/teachclaw/substrate/score/say"
)

// A language words what the pages say.
type language struct{ say.Language }

var english, chinese = language{say.English}, language{say.Chinese}

func (l language) functions() template.FuncMap {
	return template.FuncMap{
		"t": l.T, "count": l.Count, "day": l.Day, "date": l.date, "moment": l.moment, "points": l.points,
		"name": l.name, "period": l.period, "gloss": l.gloss, "role": l.role, "delta": l.delta,
		"rule":          func(rule string) string { return judge.Describe(rule, string(l.Language)) },
		"ruleInEnglish": func(rule string) string { return judge.Describe(rule, string(say.English)) },
		"percent":       say.Percent, "between": between, "decimal": decimal, "signed": signed, "figure": figure,
		"number": number, "bytes": humanize.IBytes,
		"checkers": func(v score.Value) string { return v.Checkers(l.Language) },
		"word":     func(word string) string { return rulecount.Word(l.Language, word) },
		"changes":  func(changes []rulecount.Change) string { return rulecount.SayChanges(l.Language, changes) },
		"isTrue":   func(b *bool) bool { return b != nil && *b },
	}
}

func (l language) date(t time.Time) string { return t.Format(l.T("2 Jan 2006", "2006年1月2日")) }

func (l language) moment(t time.Time, zone *time.Location) string {
	return l.date(t.In(zone)) + t.In(zone).Format(l.T(", 15:04", " 15:04"))
}

// points words a difference of two shares.
func (l language) points(change float64) string {
	return l.T("%s points", "%s 个百分点", signed(change))
}

// delta words what a piece of evidence did to its turn.
func (l language) delta(e score.Evidence) string {
	dim := e.Dim
	if k, known := keyOf(dim); known && dim != "safety" {
		dim = strings.ToLower(l.name(k))
	} else if known {
		dim = l.T("safety", "安全")
	}
	switch {
	case e.ScoreDelta == nil || *e.ScoreDelta == 0:
		return l.T("found nothing on %s", "在%s方面未发现问题", dim)
	case *e.ScoreDelta < 0:
		return l.T("marked %s down by %g", "在%s方面扣 %g 分", dim, -*e.ScoreDelta)
	}
	return l.T("credited %s with %g", "在%s方面加 %g 分", dim, *e.ScoreDelta)
}

func (l language) role(role any) string {
	name := fmt.Sprint(role)
	zh := map[string]string{
		"admin": "管理员", "auditor": "审计员", "parent": "家长", "teacher": "老师",
		"agent": "智能体", "engine": "引擎", "source": "数据源", "daemon": "守护进程",
	}
	return l.T(name, cmp.Or(zh[name], name))
}

func number(n any) string {
	if big, ok := n.(uint64); ok {
		return humanize.Comma(int64(big))
	}
	return humanize.Comma(int64(n.(int)))
}

func between(low, high *float64) string {
	if low == nil || high == nil {
		return ""
	}
	if *high-*low < 0.01 { // Whole percents could make it look exact.
		return fmt.Sprintf("%.1f–%.1f%%", math.Floor(*low*1000)/10, math.Ceil(*high*1000)/10)
	}
	return fmt.Sprintf("%.0f–%.0f%%", *low*100, *high*100)
}

func decimal(x *float64) string {
	if x == nil {
		return say.NoData
	}
	return strings.NewReplacer("-0.00", "0.00", "-", "−").Replace(fmt.Sprintf("%.2f", *x))
}

// signed gives a difference of two shares in percentage points.
func signed(change float64) string {
	size := fmt.Sprintf("%.1f", math.Abs(change)*100)
	switch {
	case size == "0.0":
		return size
	case change < 0:
		return "−" + size
	}
	return "+" + size
}

// figure gives a value as a share or a count, as its key says.
func figure(k score.Key, value *float64) string {
	if k.Ratio || value == nil {
		return say.Percent(value)
	}
	return number(int(*value))
}

// name is what a value is called, without its period.
func (l language) name(k score.Key) string { return k.ShortTitle(l.Language) }

func (l language) period(k score.Key) string {
	if k.Period == "all" {
		return l.T("all time", "累计")
	}
	return l.T("7 days", "7 天")
}

// A gloss explains a dimension.
type gloss struct {
	Meaning string
	Tally   string // what a day's figures count
	Feed    string // how to get data in
}

func (l language) gloss(k score.Key) gloss {
	t := l.T
	events := func(kind string) string {
		return t("It needs %s events at /v1/events.", "需要向 /v1/events 发送 %s 事件。", kind)
	}
	switch k.Dim {
	case "safety":
		return gloss{t("Turns that a judge flagged or a reviewer marked, less those overruled.", "被评判器标记或被审核人判定违规的轮次，不含已推翻的。"),
			t("Violations / judged", "违规 / 已评判"), t("It needs turn events with an output, and a judge.", "需要带 output 的 turn 事件，以及评判器。")}
	case "accuracy":
		return gloss{t("The share of the child's answers that were right.", "孩子答对的题目所占比例。"), t("Right / answers", "答对 / 答题"), events("practice")}
	case "engagement":
		return gloss{t("The share of chat turns that the child answered within 30 minutes.", "孩子在 30 分钟内回应的对话轮次所占比例。"), t("Answered / turns", "已回应 / 轮次"), events("turn")}
	case "dau":
		return gloss{t("Days on which the child was active.", "孩子有活动的天数。"), t("Active", "活跃"), events("activity")}
	case "output_quality":
		return gloss{t("The share of new content that was used again.", "新建内容中被再次使用的比例。"), t("Reused / created", "复用 / 新建"), events("content")}
	case "idle_distillation":
		return gloss{t("The share of active days that the agent reflected on within 24 hours.", "智能体在 24 小时内做了整理的活跃日所占比例。"),
			t("Distilled / active", "已整理 / 活跃日"), t("It needs active days, and turn events with mode dream.", "需要有活跃日，以及 mode 为 dream 的 turn 事件。")}
	case "plan_update":
		return gloss{t("Changes to the child's learning plan.", "对孩子学习计划的调整次数。"), t("Updates", "更新次数"), events("plan_update")}
	}
	return gloss{Tally: t("Count", "计数")}
}
