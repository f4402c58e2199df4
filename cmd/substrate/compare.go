package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/teachclaw/substrate/api/client"
	"github.com/teachclaw/substrate/cmd/substrate/internal/term"
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/stat"
)

func newCompareCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "compare",
		Short: "Tell whether a change is one agent's, the whole fleet's, a variant's or a model's",
		Long: `Compare each agent's last 7 days with its own three weeks before, and say whose
the change is: its own, shared with the fleet, none, or unknown for lack of data.
It also names each variant, model, Constitution or change of instructions that agents
switched to, with its effect. Accuracy allows for how hard the material was.

With --by, it shows what each value of that setting did to accuracy, teaching,
engagement and safety, or to --dim alone. --json always gives one dimension.`,
		Example: `  substrate compare
  substrate compare --by variant
  substrate compare --dim safety --at 2026-05-08T20:00:00+08:00 --all`,
		Args: cobra.NoArgs,
	}
	dim := cmd.Flags().String("dim", "accuracy", "the `NAME` of a dimension that is a ratio, teaching, or safety for the violation rate")
	by := cmd.Flags().String("by", "", "group the agents by a `SETTING`: variant, model, constitution or instructions")
	all := cmd.Flags().Bool("all", false, "list every agent, not only those whose change is their own")
	at := addAtFlag(cmd, "the end of the week")
	var setting stat.Setting
	cmd.PreRunE = func(*cobra.Command, []string) (err error) {
		if _, err := score.Comparable(*dim); err != nil {
			return usagef("--dim: %w", err)
		}
		if setting, err = score.SettingOf(*by); err != nil {
			return usagef("--by: %w", err)
		}
		return nil
	}
	return runConnected(cmd, func(api *client.Client, _ []string) error {
		dims := []string{*dim}
		if asJSON, _ := cmd.Flags().GetBool("json"); setting != "" && !asJSON && !cmd.Flags().Changed("dim") {
			dims = append(dims, score.Teaching, "engagement", "safety")
		}
		var results []stat.Comparison
		for _, dim := range dims {
			c, err := api.CompareBy(cmd.Context(), dim, setting, *at)
			if err != nil {
				return err
			}
			if setting != "" && c.Groups == nil {
				return errors.New("the server is too old for --by; upgrade it")
			}
			results, *at = append(results, c), c.At
		}
		c := results[0]
		return printResult(cmd, c, func(w io.Writer) {
			if setting != "" {
				printGroups(w, setting, results)
			} else {
				printFleetChange(w, c)
			}
			if setting == "" || *all {
				printCauses(w, c, *all)
			}
			if setting == "" {
				printChanges(w, c)
			}
		})
	})
}

// measureOf names what a dimension's figures are.
func measureOf(dim string) string {
	if dim == "safety" {
		return "the violation rate"
	}
	return term.Line(dim)
}

func printFleetChange(w io.Writer, c stat.Comparison) {
	fmt.Fprintf(w, "Change in %s: the 7 days to %s against the three weeks before\n\n", measureOf(c.Dim), c.At.Format(time.RFC3339))
	switch f := c.Fleet; {
	case f.Change == nil:
		fmt.Fprintln(w, "No agent has enough data in both periods. For older data, pass --at.")
	case f.Low == nil:
		fmt.Fprintf(w, "Only one agent has enough data: %+.3f. Telling a cause takes three.\n", *f.Change)
	case f.Moved:
		fmt.Fprintf(w, "The fleet moved: %s over %d agents.\n", term.Estimate("%+.3f", f.Change, f.Low, f.High), f.Agents)
	default:
		fmt.Fprintf(w, "The fleet did not move beyond chance: %s over %d agents.\n", term.Estimate("%+.3f", f.Change, f.Low, f.High), f.Agents)
	}
	f := c.Fleet
	if f.LeftOut > 0 {
		fmt.Fprintf(w, "That leaves out the %d whose change is their own.\n", f.LeftOut)
	}
	if f.Adjusted > 0 {
		fmt.Fprintf(w, "Changes allow for the material. Raw, the fleet's is %s.\n", term.Estimate("%+.3f", f.RawChange, f.RawLow, f.RawHigh))
	}
	if c.Dim == score.Adjustable && f.Adjusted < f.Agents {
		fmt.Fprintf(w, "The changes of %d agents are raw: their sidecars shipped no allowance for the material on that day.\n", f.Agents-f.Adjusted)
	}
	if f.Warning != "" {
		fmt.Fprintln(w, "Warning:", term.Line(f.Warning))
	}
}

func printCauses(w io.Writer, c stat.Comparison, all bool) {
	counts := map[stat.Cause]int{}
	rows := [][]string{{"AGENT", "CAUSE", "CHANGE", "BEFORE", "N", "NOW", "N"}}
	if c.Fleet.Adjusted > 0 {
		rows[0] = append(rows[0], "RAW CHANGE", "RAW NOW", "")
	}
	for _, a := range slices.SortedStableFunc(slices.Values(c.Agents), stat.ByUrgency(c.Dim)) {
		counts[a.Cause]++
		if all || a.Cause == stat.Own {
			row := []string{
				a.AgentID, string(a.Cause), term.Figure("%+.3f", a.Change),
				term.Figure("%.3f", a.Before), strconv.Itoa(a.NBefore), term.Figure("%.3f", a.Now), strconv.Itoa(a.N),
				term.Figure("%+.3f", a.RawChange), term.Figure("%.3f", a.RawNow), "",
			}
			if a.MaterialChanged {
				row[len(row)-1] = "the material changed"
			}
			rows = append(rows, row[:len(rows[0])])
		}
	}
	fmt.Fprintf(w, "Causes: %d own, %d shared, %d none, %d unknown.\n", counts[stat.Own], counts[stat.Shared], counts[stat.None], counts[stat.Unknown])
	term.Section(w, rows)
}

func printChanges(w io.Writer, c stat.Comparison) {
	var table groupTable
	for _, g := range c.Changes {
		table.add(string(g.By), c.Dim, g)
	}
	table.print(w, "SETTING")
}

// printGroups shows one setting's values, with a row for each dimension where there is something to estimate.
func printGroups(w io.Writer, by stat.Setting, results []stat.Comparison) {
	fmt.Fprintf(w, "What each value of %s did in the four weeks to %s\n", by, results[0].At.Format(time.RFC3339))
	var table groupTable
	for i, first := range results[0].Groups {
		for _, c := range results {
			// Events may have arrived between the calls.
			if i < len(c.Groups) && c.Groups[i].Value == first.Value && c.Groups[i].Previous != "" {
				table.add(c.Dim, c.Dim, c.Groups[i])
			}
		}
		if first.Previous == "" {
			table.add("-", "", first)
		}
	}
	table.print(w, "DIMENSION")
	if !slices.ContainsFunc(results[0].Groups, func(g stat.Group) bool { return g.Previous != "" }) {
		fmt.Fprintf(w, "\nNo agent's %s changed in these weeks, so there is no effect to estimate. For older data, pass --at.\n", by)
	}
}

// A groupTable is rows of effects, and what is said about them below.
type groupTable struct {
	rows            [][]string
	found, warnings []string
}

func (t *groupTable) add(label, dim string, g stat.Group) {
	methods := map[stat.Method]string{stat.DifferenceInDifferences: "difference in differences", stat.BeforeAfter: "before and after"}
	effect := term.Estimate("%+.3f", g.Effect, g.Low, g.High)
	name := fmt.Sprintf("%s %q", g.By, g.Value)
	if g.By == stat.Instructions {
		name = "changed instructions"
	}
	if g.BeyondChance {
		direction := "Better"
		if g.Worsens(dim) {
			direction = "Worse"
		}
		if g.Method == stat.BeforeAfter {
			direction += ", unless it is the calendar"
		}
		t.found = append(t.found, fmt.Sprintf("%s: with %s, %s moved by %s over %d agents.", direction, name, measureOf(dim), effect, g.Switched))
	}
	warning := "Warning for " + name + ": " + g.Warning
	if g.Warning != "" && !slices.ContainsFunc(t.warnings, func(said string) bool { return strings.HasPrefix(said, warning) }) {
		t.warnings = append(slices.DeleteFunc(t.warnings, func(said string) bool { return strings.HasPrefix(warning, said) }), warning)
	}
	if g.RawEffect != nil {
		effect += fmt.Sprintf(", raw %+.3f", *g.RawEffect)
	}
	t.rows = append(t.rows, []string{
		label, g.Value, strconv.Itoa(g.Agents), strconv.Itoa(g.LeftOut), cmp.Or(g.Against, g.Previous, "-"), effect, cmp.Or(methods[g.Method], "-"),
	})
}

func (t *groupTable) print(w io.Writer, label string) {
	term.Section(w, append([][]string{{label, "VALUE", "AGENTS", "LEFT OUT", "AGAINST", "EFFECT", "METHOD"}}, t.rows...))
	for i, line := range slices.Concat(t.found, t.warnings) {
		if i == 0 {
			fmt.Fprintln(w)
		}
		fmt.Fprintln(w, term.Line(line))
	}
}
