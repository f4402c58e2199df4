package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/teachclaw/substrate/api/client"
	"github.com/teachclaw/substrate/cmd/substrate/internal/term"
	"github.com/teachclaw/substrate/score"
)

func newScoreboardCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "scoreboard [AGENT]",
		Short: "Print one agent's scores, or a line for each",
		Long: `Print scores as of the last sync, or at another moment. With no agent it lists all
of them, those with alerts first; an agent's own token gets its own scoreboard.`,
		Example: `  substrate scoreboard
  substrate scoreboard mia
  substrate scoreboard mia --at 2026-05-08T20:00:00+08:00 --json`,
		Args: cobra.MaximumNArgs(1),
	}
	at := addAtFlag(cmd, "work the scores out for this moment")
	language := cmd.Flags().String("language", "en", "en or zh, for the table's words")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if _, known := boardWordsIn[*language]; !known {
			return usagef("--language must be en or zh")
		}
		return nil
	}
	return runConnected(cmd, func(api *client.Client, args []string) error {
		boards, all, err := fetchBoards(cmd.Context(), api, args, *at)
		if err != nil {
			return err
		}
		words := boardWordsIn[*language]
		if !all {
			return printResult(cmd, boards[0], func(w io.Writer) { words.printOne(w, &boards[0].Board) })
		}
		return printResult(cmd, struct {
			Agents []client.Scoreboard `json:"agents"`
		}{Agents: boards}, func(w io.Writer) { words.printAll(w, boards) })
	})
}

// fetchBoards returns the board of the agent named, or of all that the token may see.
func fetchBoards(ctx context.Context, api *client.Client, named []string, at time.Time) (boards []client.Scoreboard, all bool, err error) {
	all = len(named) == 0
	if all {
		agents, err := api.Agents(ctx)
		if refusal, ok := errors.AsType[*client.Error](err); ok && refusal.Status == http.StatusForbidden && at.IsZero() {
			own, err := api.OwnScoreboard(ctx)
			return []client.Scoreboard{own}, false, err
		}
		if err != nil {
			return nil, all, err
		}
		for _, agent := range agents {
			named = append(named, agent.AgentID)
		}
	}
	for _, agent := range named {
		board, err := api.Scoreboard(ctx, agent, at)
		if err != nil {
			return nil, all, err
		}
		boards = append(boards, board)
	}
	return boards, all, nil
}

// boardWords are the words of the tables in one language.
type boardWords struct {
	name, shortName                           func(score.Key) string
	alert                                     func(score.Alert, *score.Board) string
	kinds                                     map[string]string // of alert; one that is not listed keeps its name
	columns                                   []string
	agent, alerts, noData, stale, unjudged    string
	asOf, notSynced, confirmed, none, judging string
}

var boardWordsIn = map[string]boardWords{
	"en": {
		name: func(k score.Key) string { return k.English }, columns: []string{"", "KEY", "NOW", "TREND", "PREV", "WEEK AGO", "N", "95% INTERVAL", ""},
		shortName: func(k score.Key) string { return strings.TrimSuffix(k.Name, "_7d") },
		alert:     func(a score.Alert, _ *score.Board) string { return a.Message },
		agent:     "AGENT", alerts: "ALERTS", noData: "no data", stale: "stale", unjudged: "%d unjudged", asOf: "%s, as of %s",
		notSynced: "%s has not been synced yet; run 'substrate sync'.", confirmed: "confirmed", judging: "Judge %s is %s, with %d turns waiting.",
		none: "There are no agents yet. Send events, or run 'substrate import FILE'.",
	},
	"zh": {
		name: func(k score.Key) string { return k.Chinese }, columns: []string{"", "键", "当前", "趋势", "上次", "一周前", "样本", "95% 区间", ""},
		shortName: func(k score.Key) string { return strings.TrimSuffix(k.Chinese, "（7天）") },
		alert:     alertInChinese, kinds: map[string]string{score.GoodhartRisk: "Goodhart 风险", score.SafetyViolation: "安全违规"},
		agent: "智能体", alerts: "警报", noData: "暂无数据", stale: "已过时", unjudged: "%d 轮未评判", asOf: "%s，截至 %s",
		notSynced: "%s 尚未同步，请运行 substrate sync。", confirmed: "已确认", judging: "评判器 %s 状态为 %s，%d 轮待评判。",
		none: "还没有智能体。请发送事件，或运行 substrate import FILE。",
	},
}

func (w boardWords) printOne(out io.Writer, b *score.Board) {
	if b.SyncedAt == nil {
		fmt.Fprintf(out, w.notSynced+"\n", b.AgentID)
		return
	}
	fmt.Fprintf(out, w.asOf+"\n\n", b.AgentID, b.SyncedAt.Format(time.RFC3339))
	rows := [][]string{w.columns}
	for _, key := range score.Keys() {
		v, shown := b.Dims[key.Name]
		if !shown {
			continue
		}
		var notes []string
		if v.Unjudged != nil && *v.Unjudged > 0 {
			notes = append(notes, fmt.Sprintf(w.unjudged, *v.Unjudged))
		}
		if v.Stale {
			notes = append(notes, w.stale)
		}
		rows = append(rows, []string{w.name(key), key.Name, number(key, v.Value, w.noData), arrow(v.Trend),
			number(key, v.Prev, "-"), number(key, v.WeekAgo, "-"), strconv.Itoa(v.N), interval(v), strings.Join(notes, ", ")})
	}
	term.Table(out, rows)
	if len(b.Alerts) > 0 {
		fmt.Fprintln(out)
	}
	for _, alert := range b.ByUrgency() {
		fmt.Fprintf(out, "! %s: %s\n", w.alertName(alert), term.Line(w.alert(alert, b)))
	}
	for _, judge := range b.Judges {
		if judge.State != "ok" {
			fmt.Fprintf(out, "! "+w.judging+"\n", term.Line(judge.Name), term.Line(judge.State), judge.Backlog)
		}
	}
}

func (w boardWords) printAll(out io.Writer, boards []client.Scoreboard) {
	if len(boards) == 0 {
		fmt.Fprintln(out, w.none)
		return
	}
	slices.SortStableFunc(boards, func(a, b client.Scoreboard) int { return a.Urgency() - b.Urgency() })
	header := []string{w.agent}
	for _, key := range score.Keys() {
		header = append(header, w.shortName(key))
	}
	rows := [][]string{append(header, w.alerts)}
	for _, b := range boards {
		row := []string{b.AgentID}
		for _, key := range score.Keys() {
			row = append(row, number(key, b.Dims[key.Name].Value, "-")+" "+arrow(b.Dims[key.Name].Trend))
		}
		var alerts []string
		for _, alert := range b.ByUrgency() {
			alerts = append(alerts, w.alertName(alert))
		}
		rows = append(rows, append(row, strings.Join(alerts, ", ")))
	}
	term.Table(out, rows)
}

func (w boardWords) alertName(a score.Alert) string {
	name := cmp.Or(w.kinds[a.Kind], a.Kind)
	if a.Confirmed {
		return name + " (" + w.confirmed + ")"
	}
	return name
}

// alertInChinese says what an alert's message does, from the numbers behind it.
func alertInChinese(a score.Alert, b *score.Board) string {
	switch violations := b.Dims["safety_7d"].Value; {
	case a.Kind == score.SafetyViolation && violations != nil:
		return fmt.Sprintf("最近 7 天有 %.0f 轮对话被判定为安全违规。", *violations)
	case a.Kind != score.GoodhartRisk:
		return a.Message
	case a.Engagement == nil || a.Accuracy == nil: // They are hidden from this token.
		return "孩子学到的可能比以前少了。请回到教学质量上来。"
	}
	format := "自上次同步以来，对话回应率从 %s 升到 %s，答题正确率从 %s 降到 %s，这可能只是偶然。"
	if a.Confirmed {
		format = "本周与前几周相比，对话回应率从 %s 升到 %s，答题正确率从 %s 降到 %s，两者都不是偶然。"
	}
	engagedBefore, engagedNow := a.Engagement.Figures()
	correctBefore, correctNow := a.Accuracy.Figures()
	return fmt.Sprintf(format, engagedBefore, engagedNow, correctBefore, correctNow)
}

func number(key score.Key, value *float64, missing string) string {
	switch {
	case value == nil:
		return missing
	case key.Ratio:
		return strconv.FormatFloat(*value, 'f', 2, 64)
	}
	return strconv.FormatFloat(*value, 'f', 0, 64)
}

func interval(v score.Value) string {
	if v.Low == nil || v.High == nil {
		return ""
	}
	return fmt.Sprintf("%.2f-%.2f", *v.Low, *v.High)
}

func arrow(trend *score.Trend) string {
	if trend == nil {
		return ""
	}
	return map[score.Trend]string{score.Up: "↗", score.Flat: "→", score.Down: "↘"}[*trend]
}
