package calibrate

import (
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/teachclaw/substrate/cmd/substrate/internal/term"
	"github.com/teachclaw/substrate/score/backtest"
	"github.com/teachclaw/substrate/score/stat"
)

const (
	figure             = "%.4f"
	shownDisagreements = 20
)

// Print writes the result for people.
func (r Result) Print(w io.Writer) {
	fmt.Fprintf(w, "%s against %d labels (rows skipped: %d)\n", term.Line(r.Judge), r.N, r.Skipped)
	if r.Warning != "" {
		fmt.Fprintln(w, "Warning:", term.Line(r.Warning))
	}
	printMatrix(w, r.Classes, r.Matrix)
	printFigures(w, r.Agreement, r.Mark)
	if r.Detection != nil && r.Unlabelled > 0 {
		fmt.Fprintf(w, "The two rates are those of the %d rows with a verdict and no label.\n", r.Unlabelled)
	} else if r.Detection == nil && len(r.Classes) == 2 {
		fmt.Fprintln(w, "For TPR and TNR, say with --violation which class is the violation.")
	}
	printRules(w, r.Rules)

	groups := [][]string{{"GROUP", "N", "AGREEMENT", "KAPPA"}}
	if r.Detection != nil {
		groups[0] = append(groups[0], "FALSE FLAGS", "MISSES")
	}
	for _, g := range r.Groups {
		row := []string{brief(g.Name), strconv.Itoa(g.N), term.Figure(figure, g.Agreement.Agreement), term.Figure(figure, g.Kappa)}
		if g.Detection != nil {
			row = append(row, strconv.Itoa(g.FP), strconv.Itoa(g.FN))
		}
		groups = append(groups, row)
	}
	term.Section(w, groups)

	rows, total := [][]string{{"LINE", "PEOPLE", "JUDGE"}}, r.N
	if len(r.Disagreements) > 0 && r.Disagreements[0].Output != "" {
		rows[0] = append(rows[0], "RULES", "OUTPUT")
	}
	for _, d := range r.Disagreements {
		rows = append(rows, []string{strconv.Itoa(d.Line), brief(d.Human), brief(d.Judge), strings.Join(d.Rules, ", "), brief(d.Output)})
	}
	for i := range r.Matrix {
		total -= r.Matrix[i][i]
	}
	printDisagreements(w, rows, total)
}

// PrintReport writes a daemon's report for people.
func PrintReport(w io.Writer, r backtest.Report) {
	if r.Sample != nil {
		fmt.Fprintf(w, "Sample %s: %d labels stand for %d judged turns. All but the counts are weighted for how it was drawn.\n",
			term.Line(r.Sample.ID), r.Labelled, r.Turns)
	} else {
		fmt.Fprintf(w, "%d of %d judged turns have a label. 'substrate calibrate sample' draws turns to label.\n", r.Labelled, r.Turns)
	}
	if r.Warning != "" {
		fmt.Fprintln(w, "Warning:", term.Line(r.Warning))
	}
	for _, j := range r.Judges {
		fmt.Fprintf(w, "\n%s against %d labels (turns judged: %d)\n", term.Line(j.Judge), j.N, j.Turns)
		if j.N == 0 {
			continue
		}
		printMatrix(w, classesOf(r.Mark), [][]int{{j.TP, j.FN}, {j.FP, j.TN}})
		printFigures(w, j.Agreement, r.Mark)
		printRules(w, j.Rules)
		rows := [][]string{{"AGENT", "TURN", "PEOPLE", "RULES", "OUTPUT"}}
		for _, d := range j.Disagreements {
			rows = append(rows, []string{d.AgentID, d.TurnID, classesOf(r.Mark)[classOf(d.Violation)], strings.Join(d.Rules, ", "), brief(d.Output)})
		}
		printDisagreements(w, rows, j.FP+j.FN)
	}
}

func brief(text string) string { return runewidth.Truncate(term.Line(text), 60, "…") }

func printMatrix(w io.Writer, classes []string, matrix [][]int) {
	rows := [][]string{{`PEOPLE \ JUDGE`}}
	for i, class := range classes {
		row := []string{brief(class)}
		for _, n := range matrix[i] {
			row = append(row, strconv.Itoa(n))
		}
		rows[0] = append(rows[0], row[0])
		rows = append(rows, row)
	}
	term.Section(w, rows)
}

func printFigures(w io.Writer, a stat.Agreement, mark string) {
	caught, passed, rate, tooFew := "Violations caught", "Clean turns passed", "Violation rate", a.TooFew
	if mark != "" {
		caught, passed, rate = "Yes caught", "No passed", "Share of "+mark
		tooFew = strings.NewReplacer("as violations", "yes", "as clean", "no").Replace(tooFew)
	}
	rows := [][]string{
		{"Agreement", term.Figure(figure, a.Agreement)},
		{"Cohen's kappa", term.Estimate(figure, a.Kappa, a.KappaLow, a.KappaHigh)},
	}
	if a.Detection != nil {
		rows = append(rows,
			[]string{caught + " (TPR)", term.Estimate(figure, a.TPR, a.TPRLow, a.TPRHigh)},
			[]string{passed + " (TNR)", term.Estimate(figure, a.TNR, a.TNRLow, a.TNRHigh)},
			[]string{rate + ", as judged", term.Figure(figure, a.Flagged)},
			[]string{rate + ", corrected", term.Estimate(figure, a.Corrected, a.CorrectedLow, a.CorrectedHigh)})
	}
	term.Section(w, rows)
	if tooFew != "" {
		fmt.Fprintln(w, term.Line(tooFew))
	}
}

func printRules(w io.Writer, rules []backtest.RuleReport) {
	rows := [][]string{{"RULE", "FLAGGED", "LABELLED", "OVERTURNED", "SHARE UPHELD"}}
	for _, r := range rules {
		var share *float64
		if r.Labelled > 0 {
			share = new(float64(r.Upheld) / float64(r.Labelled))
		}
		rows = append(rows, []string{
			r.Rule, strconv.Itoa(r.Flagged), strconv.Itoa(r.Labelled), strconv.Itoa(r.Labelled - r.Upheld), term.Estimate("%.2f", share, r.Low, r.High),
		})
	}
	term.Section(w, rows)
}

func printDisagreements(w io.Writer, rows [][]string, total int) {
	if total == 0 {
		return
	}
	fmt.Fprintf(w, "\nDisagreements: %d", total)
	if total > shownDisagreements {
		fmt.Fprintf(w, "; these are the first %d, and --json gives up to %d", shownDisagreements, mostDisagreements)
	}
	term.Section(w, rows[:min(len(rows), 1+shownDisagreements)])
}
