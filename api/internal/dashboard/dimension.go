package dashboard

import (
	"github.com/teachclaw/substrate/score"
)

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
