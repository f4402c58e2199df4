package main

import (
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
	"github.com/teachclaw/substrate/score/say"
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
	language := addLanguageFlag(cmd)
	return runConnected(cmd, func(api *client.Client, args []string) error {
		boards, all, err := fetchBoards(cmd.Context(), api, args, *at)
		if err != nil {
			return err
		}
		l := *language
		if !all {
			return printResult(cmd, boards[0], func(w io.Writer) { printBoard(w, l, &boards[0].Board) })
		}
		return printResult(cmd, struct {
			Agents []client.Scoreboard `json:"agents"`
		}{Agents: boards}, func(w io.Writer) { printBoards(w, l, boards) })
	})
}

func addLanguageFlag(cmd *cobra.Command) *say.Language {
	language := (*say.Language)(cmd.Flags().String("language", "en", "en or zh, for the table's words"))
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if *language != say.English && *language != say.Chinese {
			return usagef("--language must be en or zh")
		}
		return nil
	}
	return language
}

func noAgents(l say.Language) string {
	return l.T("There are no agents yet. Send events, or run 'substrate import FILE'.", "还没有智能体。请发送事件，或运行 substrate import FILE。")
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

func printBoard(out io.Writer, l say.Language, b *score.Board) {
	if b.SyncedAt == nil {
		fmt.Fprintln(out, l.T("%s has not been synced yet; run 'substrate sync'.", "%s 尚未同步，请运行 substrate sync。", b.AgentID))
		printAlerts(out, l, b)
		return
	}
	fmt.Fprintln(out, l.T("%s, as of %s\n", "%s，截至 %s\n", b.AgentID, b.SyncedAt.Format(time.RFC3339)))
	rows := [][]string{strings.Split(l.T("|KEY|NOW|TREND|PREV|WEEK AGO|N|95% INTERVAL|", "|键|当前|趋势|上次|一周前|样本|95% 区间|"), "|")}
	for _, key := range score.Keys() {
		v, shown := b.Dims[key.Name]
		if !shown {
			continue
		}
		var notes []string
		if checkers := v.Checkers(l); checkers != "" {
			notes = append(notes, checkers)
		}
		if v.Unjudged != nil && *v.Unjudged > 0 {
			notes = append(notes, l.T("%d unjudged", "%d 轮未评判", *v.Unjudged))
		}
		if v.Stale {
			notes = append(notes, l.T("stale", "已过时"))
		}
		rows = append(rows, []string{key.Title(l), key.Name, key.Figure(l, v.Value), v.WeekTrend.Arrow(),
			figureOrDash(l, key, v.Prev), figureOrDash(l, key, v.WeekAgo), strconv.Itoa(v.N), interval(v), strings.Join(notes, ", ")})
	}
	term.Table(out, rows)
	printAlerts(out, l, b)
}

func printAlerts(out io.Writer, l say.Language, b *score.Board) {
	if len(b.Alerts) > 0 {
		fmt.Fprintln(out)
	}
	for _, alert := range b.ByUrgency() {
		fmt.Fprintf(out, "! %s: %s\n", term.Line(alertName(l, alert)), term.Line(alert.Explain(l, b)))
	}
	for _, judge := range b.Judges {
		if judge.State != "ok" {
			fmt.Fprintln(out, "!", l.T("Judge %s is %s, with %d turns waiting.", "评判器 %s 状态为 %s，%d 轮待评判。",
				term.Line(judge.Name), term.Line(judge.State), judge.Backlog))
		}
	}
}

func printBoards(out io.Writer, l say.Language, boards []client.Scoreboard) {
	if len(boards) == 0 {
		fmt.Fprintln(out, noAgents(l))
		return
	}
	slices.SortStableFunc(boards, func(a, b client.Scoreboard) int { return a.Urgency() - b.Urgency() })
	header := []string{l.T("AGENT", "智能体")}
	for _, key := range score.Keys() {
		header = append(header, l.T(strings.TrimSuffix(key.Name, "_7d"), strings.TrimSuffix(key.Chinese, "（7天）")))
	}
	rows := [][]string{append(header, l.T("SAFETY CHECKED", "安全检查"), l.T("ALERTS", "警报"))}
	for _, b := range boards {
		row, stale := []string{b.AgentID}, false
		for _, key := range score.Keys() {
			v := b.Dims[key.Name]
			row = append(row, figureOrDash(l, key, v.Value)+" "+v.WeekTrend.Arrow())
			stale = stale || v.Stale
		}
		var alerts []string
		for _, alert := range b.ByUrgency() {
			alerts = append(alerts, alertName(l, alert))
		}
		if stale {
			alerts = append(alerts, l.T("stale", "已过时"))
		}
		rows = append(rows, append(row, b.Dims["safety_7d"].Checkers(l), strings.Join(alerts, ", ")))
	}
	term.Table(out, rows)
}

// alertName keeps the kind as it is in English, where scripts look for it.
func alertName(l say.Language, a score.Alert) string {
	name := l.T(a.Kind, a.Name(l))
	if a.Confirmed {
		return l.T("%s (confirmed)", "%s (已确认)", name)
	}
	return name
}

func figureOrDash(l say.Language, key score.Key, value *float64) string {
	if value == nil {
		return "-"
	}
	return key.Figure(l, value)
}

func interval(v score.Value) string {
	if v.Low == nil || v.High == nil {
		return ""
	}
	return fmt.Sprintf("%.2f-%.2f", *v.Low, *v.High)
}
