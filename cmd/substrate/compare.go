package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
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
		Short: "Tell whether a change is one agent's, the whole fleet's or a Constitution's",
		Long: `Compare each agent's last 7 days with its own three weeks before, and say whose
the change is: its own, shared with the fleet, none, or unknown for lack of data.
Accuracy allows for how hard the material was, and is also shown raw.`,
		Example: `  substrate compare
  substrate compare --dim safety --at 2026-05-08T20:00:00+08:00 --all`,
		Args: cobra.NoArgs,
	}
	dim := cmd.Flags().String("dim", "accuracy", "the `NAME` of a dimension that is a ratio, or safety for the violation rate")
	all := cmd.Flags().Bool("all", false, "list every agent, not only those whose change is their own")
	at := addAtFlag(cmd, "the end of the week")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if _, err := score.Comparable(*dim); err != nil {
			return usagef("--dim: %w", err)
		}
		return nil
	}
	return runConnected(cmd, func(api *client.Client, _ []string) error {
		c, err := api.Compare(cmd.Context(), *dim, *at)
		if err != nil {
			return err
		}
		return printResult(cmd, c, func(w io.Writer) {
			printFleetChange(w, c)
			printCauses(w, c, *all)
			printEffects(w, c.Constitutions)
		})
	})
}

func printFleetChange(w io.Writer, c stat.Comparison) {
	name := c.Dim
	if name == "safety" {
		name = "the violation rate"
	}
	fmt.Fprintf(w, "Change in %s: the 7 days to %s against the three weeks before\n\n", term.Line(name), c.At.Format(time.RFC3339))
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

func printEffects(w io.Writer, effects []stat.Effect) {
	methods := map[stat.Method]string{stat.DifferenceInDifferences: "difference in differences", stat.BeforeAfter: "before and after"}
	rows := [][]string{{"CONSTITUTION", "AGENTS", "LEFT OUT", "REPLACED", "EFFECT", "METHOD"}}
	for _, e := range effects {
		effect := term.Estimate("%+.3f", e.Effect, e.Low, e.High)
		if e.RawEffect != nil {
			effect += fmt.Sprintf(", raw %+.3f", *e.RawEffect)
		}
		rows = append(rows, []string{e.Hash, strconv.Itoa(e.Agents), strconv.Itoa(e.LeftOut), cmp.Or(e.Previous, "-"), effect, cmp.Or(methods[e.Method], "-")})
	}
	term.Section(w, rows)
	for _, e := range effects {
		if e.Warning != "" {
			fmt.Fprintf(w, "Warning for %s: %s\n", term.Line(e.Hash), term.Line(e.Warning))
		}
	}
}
