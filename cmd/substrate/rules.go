package main

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/teachclaw/substrate/api/client"
	"github.com/teachclaw/substrate/cmd/substrate/internal/term"
	"github.com/teachclaw/substrate/score/judge"
	"github.com/teachclaw/substrate/score/rulecount"
	"github.com/teachclaw/substrate/score/say"
)

const minuteFormat = "2006-01-02 15:04Z07:00"

func newRulesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rules",
		Short: "Count what each rule flags, and try a change before it ships",
		Long: `List every rule with the turns that it fired on, what reviewers made of them, and
whether it looks idle or mostly wrong. It works against a sidecar or a fleet.`,
		Example: `  substrate rules
  substrate rules --days 7 --json
  substrate rules try team-rules.yaml`,
		Args: cobra.NoArgs,
	}
	days := addDaysFlag(cmd, "count the last `N` days (default 30)")
	language := addLanguageFlag(cmd)
	cmd.AddCommand(newTryRulesCommand())
	return runConnected(cmd, func(api *client.Client, _ []string) error {
		report, err := api.Rules(cmd.Context(), *days)
		if err != nil {
			return err
		}
		report.Translate(*language)
		return printResult(cmd, report, func(w io.Writer) { printRules(w, *language, &report) })
	})
}

// addDaysFlag adds --days, which stays 0 unless it is given.
func addDaysFlag(cmd *cobra.Command, usage string) *int {
	days := new(int)
	cmd.Flags().Func("days", usage, func(value string) (err error) {
		if *days, err = strconv.Atoi(value); err != nil || *days < 1 || *days > rulecount.MaxDays {
			return fmt.Errorf("it must be a whole number from 1 to %d", rulecount.MaxDays)
		}
		return nil
	})
	return days
}

func printRules(w io.Writer, l say.Language, r *rulecount.Report) {
	fmt.Fprintln(w, l.T("%s in the last %s.\n", "最近 %[2]s共 %[1]s。\n",
		l.Count(r.Turns, "# chat turn", "# chat turns", "# 轮对话"), l.Count(r.Days, "day", "# days", "# 天")))
	rows := [][]string{strings.Split(l.T("RULE|MODE|SEVERITY|FIRED|AGENTS|CONFIRMED|OVERTURNED|TREND|", "规则|模式|程度|触发|智能体|已确认|已推翻|趋势|"), "|")}
	var examples [][]string
	for _, c := range r.Rules {
		trend := say.NoData
		if c.Trend != nil {
			trend = rulecount.Word(l, *c.Trend)
		}
		rows = append(rows, []string{
			c.ID, rulecount.Word(l, c.Mode), rulecount.Word(l, c.Severity),
			strconv.Itoa(c.Fired), strconv.Itoa(c.Agents), strconv.Itoa(c.Confirmed), strconv.Itoa(c.Overturned), trend, c.Message,
		})
		for _, e := range c.Examples {
			examples = append(examples, []string{"", c.ID, e.Time.Format(minuteFormat), e.URL, rulecount.Word(l, e.Review)})
		}
	}
	term.Table(w, rows)
	if len(examples) > 0 {
		fmt.Fprintln(w, l.T("\nThe latest examples, in the dashboard:", "\n最近的例子（仪表盘中的路径）："))
		term.Table(w, examples)
	}
	if len(r.Revisions) > 0 {
		fmt.Fprintln(w, l.T("\nChanges of rulebook:", "\n规则变更记录："))
	}
	for _, v := range r.Revisions {
		fmt.Fprintf(w, "  %s  %s  %s\n", v.At.Format(minuteFormat), term.Line(v.Hash), term.Line(rulecount.SayChanges(l, v.Changes)))
	}
	for _, warning := range r.Warnings {
		fmt.Fprintln(w, "\n⚠", term.Line(warning))
	}
}

func newTryRulesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "try FILE...",
		Short: "Show what a rule file would newly flag or clear among the stored turns",
		Long: `Read the stored turns under the built-in rules with these files, and under the rulebook
in force, and show where the two differ. The files take the place of judges.rules.files,
so name all that you would keep. No verdict changes, and the ledger records who read the turns.`,
		Example: `  substrate rules try team-rules.yaml
  substrate rules try team-rules.yaml new-rule.yaml --days 30 --json`,
		Args: cobra.MinimumNArgs(1),
	}
	days := addDaysFlag(cmd, "read only the last `N` days (default: all)")
	language := addLanguageFlag(cmd)
	return runConnected(cmd, func(api *client.Client, paths []string) error {
		files, err := judge.ReadRuleFiles(paths...)
		if err != nil {
			return err
		}
		if _, err := judge.LoadRules(files...); err != nil { // Text in another encoding could not even be sent.
			return err
		}
		tryout, err := api.TryRules(cmd.Context(), *days, files...)
		if refusal, ok := errors.AsType[*client.Error](err); ok && refusal.Status == http.StatusNotFound {
			return fmt.Errorf("%w; a fleet holds no turns, so try the file on a sidecar", err)
		}
		if err != nil {
			return err
		}
		return printResult(cmd, tryout, func(w io.Writer) { printTryout(w, *language, &tryout) })
	})
}

func printTryout(w io.Writer, l say.Language, t *judge.Tryout) {
	changes := l.T("none", "无")
	if len(t.Changes) > 0 {
		changes = rulecount.SayChanges(l, t.Changes)
	}
	fmt.Fprintln(w, l.T("With these files in place of judges.rules.files, the changes are: %s.", "用这些文件取代 judges.rules.files 后的改动：%s。", term.Line(changes)))
	fmt.Fprintln(w, l.Count(t.Turns, "Read # turn.", "Read # turns.", "已读取 # 轮。"), l.T("No verdict was written.", "没有写入任何评判。"))
	if t.Unreadable > 0 {
		fmt.Fprintln(w, l.Count(t.Unreadable, "One more could not be read, since its words have expired or are damaged.",
			"# more could not be read, since their words have expired or are damaged.", "另有 # 轮的文字已过期或损坏，无法读取。"))
	}
	both := func(flagged, cleared judge.Labelled) string {
		return l.T("newly flagged %s, cleared %s", "新标记 %s，解除 %s", sayLabelled(l, flagged), sayLabelled(l, cleared))
	}
	fmt.Fprintln(w, l.T("In all, but for rules in shadow: %s.", "合计（不含影子模式的规则）：%s。", both(t.Flagged, t.Cleared)))
	for _, r := range t.Rules {
		fmt.Fprintf(w, "\n%s (%s): %s\n", term.Line(r.ID), term.Line(rulecount.Word(l, string(r.Mode))), both(r.Flagged, r.Cleared))
		for _, e := range r.Examples {
			sign, label := "+", ""
			if e.Cleared {
				sign = "-"
			}
			if e.Label != "" {
				label = l.T("  labelled %s", "  标注为%s", rulecount.Word(l, e.Label))
			}
			fmt.Fprintf(w, "  %s %s  %s  %s%s\n      %s\n", sign, e.Time.Format(minuteFormat), term.Line(e.AgentID), term.Line(e.TurnID), term.Safe(label), term.Line(e.Quote))
		}
	}
}

func sayLabelled(l say.Language, n judge.Labelled) string {
	if n.Violation+n.Clean == 0 {
		return strconv.Itoa(n.Turns)
	}
	return l.T("%d (reviewers labelled %d a violation and %d clean)", "%d（复核标注：违规 %d，正常 %d）", n.Turns, n.Violation, n.Clean)
}
