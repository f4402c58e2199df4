package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/teachclaw/substrate/api/client"
	"github.com/teachclaw/substrate/cmd/substrate/internal/term"
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/say"
)

func newVerdictCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verdict [AGENT]",
		Short: "Tell whether an agent got better or worse this week, and why",
		Long: `Compare the last 7 days with the three weeks before, as of the last sync or at another
moment. With no agent it lists the class, those that got worse first.`,
		Example: `  substrate verdict
  substrate verdict mia
  substrate verdict mia --at 2026-05-08T20:00:00+08:00 --json`,
		Args: cobra.MaximumNArgs(1),
	}
	at := addAtFlag(cmd, "the end of the week")
	language := addLanguageFlag(cmd)
	return runConnected(cmd, func(api *client.Client, args []string) error {
		if len(args) == 1 {
			v, err := api.Verdict(cmd.Context(), args[0], *at)
			if err != nil {
				return err
			}
			v.Verdict = v.Translated(*language)
			return printResult(cmd, v, func(w io.Writer) { printVerdict(w, *language, v) })
		}
		class, err := fetchVerdicts(cmd.Context(), api, *at, *language)
		if err != nil {
			return err
		}
		return printResult(cmd, score.Page[score.AgentVerdict]{Items: class}, func(w io.Writer) { printVerdicts(w, *language, class) })
	})
}

// fetchVerdicts returns every agent's, the worse ones first.
func fetchVerdicts(ctx context.Context, api *client.Client, at time.Time, l say.Language) ([]score.AgentVerdict, error) {
	agents, err := api.Agents(ctx)
	if err != nil {
		return nil, err
	}
	class := make([]score.AgentVerdict, len(agents))
	for i, agent := range agents {
		if class[i], err = api.Verdict(ctx, agent.AgentID, at); err != nil {
			return nil, err
		}
		class[i].Verdict = class[i].Translated(l)
	}
	order := []score.Direction{score.Worse, score.Better, score.Unchanged, score.Unknown}
	slices.SortStableFunc(class, func(a, b score.AgentVerdict) int {
		return slices.Index(order, a.Verdict.Verdict) - slices.Index(order, b.Verdict.Verdict)
	})
	return class, nil
}

// directionName keeps the word as it is in English, where scripts look for it.
func directionName(l say.Language, d score.Direction) string {
	return term.Line(l.T(string(d), d.Name(l)))
}

func printVerdict(w io.Writer, l say.Language, v score.AgentVerdict) {
	fmt.Fprintf(w, "%s: %s\n%s\n", term.Line(v.AgentID), directionName(l, v.Verdict.Verdict), term.Line(v.Message))
	for _, f := range v.Findings {
		fmt.Fprintf(w, "\n  %s: %s\n", directionName(l, f.Direction), term.Line(f.Message))
		if len(f.TurnIDs) > 0 {
			fmt.Fprintln(w, "   ", l.T("Turns to look at:", "可查看的轮次："), term.Line(strings.Join(f.TurnIDs, ", ")))
		}
		if len(f.PracticeIDs) > 0 {
			fmt.Fprintln(w, "   ", l.T("Answers to look at:", "可查看的答题："), term.Line(strings.Join(f.PracticeIDs, ", ")))
		}
	}
	if len(v.Changes) > 0 {
		fmt.Fprintln(w, l.T("\nWhat else changed:", "\n其他变动："))
	}
	for _, c := range v.Changes {
		fmt.Fprintf(w, "  %s  %s\n", c.At.Format("2006-01-02 15:04Z07:00"), term.Line(c.Message))
	}
}

func printVerdicts(w io.Writer, l say.Language, class []score.AgentVerdict) {
	if len(class) == 0 {
		fmt.Fprintln(w, noAgents(l))
		return
	}
	rows := [][]string{strings.Split(l.T("AGENT|VERDICT|WHY|WHAT ELSE CHANGED", "智能体|结论|原因|其他变动"), "|")}
	for _, v := range class {
		var changes []string
		for _, c := range v.Changes {
			changes = append(changes, c.Brief(l))
		}
		rows = append(rows, []string{v.AgentID, directionName(l, v.Verdict.Verdict), v.Brief(l), strings.Join(slices.Compact(changes), ", ")})
	}
	term.Table(w, rows)
}
