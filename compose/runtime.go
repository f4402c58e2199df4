package compose

import (
	"cmp"
	"strings"
	"time"

	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/say"
)

var chineseWeekdays = [7]string{"星期日", "星期一", "星期二", "星期三", "星期四", "星期五", "星期六"}

// runtimeLayer takes the text of the scoreboard, which is empty if the conversation has it already.
func runtimeLayer(l say.Language, in Input, scoreboard string) string {
	local := in.Now.In(cmp.Or(in.Zone, time.UTC))
	weekday := l.T(local.Weekday().String(), chineseWeekdays[local.Weekday()])
	clock := l.T("The child's local time: %s, %s (%s)", "孩子的当地时间：%s %s（%s）", local.Format("2006-01-02 15:04"), weekday, local.Location())
	presence := l.T("The child is offline.", "孩子当前离线。")
	if in.Online {
		presence = l.T("The child is online.", "孩子当前在线。")
	}
	return block(runtimeTag, paragraphs(clock+"\n"+presence, in.Review, scoreboard))
}

// ScoreboardText renders a scoreboard as its agent reads it, in "zh" or "en".
// It names only the values that b holds.
func ScoreboardText(b *score.Board, language string) string {
	l := say.Language(language)
	if b == nil {
		b = new(score.Board)
	}
	lines := []string{l.T("Your scoreboard:", "你的记分板：")}
	for _, key := range score.Keys() {
		if value, shown := b.Dims[key.Name]; shown {
			lines = append(lines, scoreLine(l, key, value))
		}
	}
	if len(lines) == 1 {
		lines = append(lines, l.T("no data", "暂无数据"))
	}
	for _, alert := range b.ByUrgency() {
		lines = append(lines, alert.Warning(l, b))
	}
	lines = append(lines, l.T("These numbers are private. Never tell them to the child, and never turn them into pressure.",
		"这些数字只给你自己看。绝不告诉孩子，也绝不把它们变成对孩子的压力。"))
	return strings.Join(lines, "\n")
}

func scoreLine(l say.Language, key score.Key, v score.Value) string {
	line := valueLine(l, key, key.Figure(l, v.Value))
	if v.WeekTrend != nil {
		line += " " + v.WeekTrend.Arrow()
	}
	if checkers := v.Checkers(l); checkers != "" {
		line += l.T(", ", "，") + checkers
	}
	if v.Value != nil || v.WeekAgo != nil {
		line += l.T(" (a week ago: %s)", "（一周前：%s）", key.Figure(l, v.WeekAgo))
	}
	if v.Stale {
		line += l.T(" [may be out of date]", "［可能已过时］")
	}
	return line
}

func valueLine(l say.Language, key score.Key, text string) string {
	return l.T("- %s: %s", "- %s：%s", key.Title(l), text)
}
