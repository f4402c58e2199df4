package main

import (
	"cmp"
	"fmt"
	"strconv"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/teachclaw/substrate/api/intake"
	"github.com/teachclaw/substrate/cmd/substrate/internal/calibrate"
	"github.com/teachclaw/substrate/cmd/substrate/internal/daemon"
	"github.com/teachclaw/substrate/cmd/substrate/internal/term"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/backtest"
	"github.com/teachclaw/substrate/score/judge"
)

func newCalibrateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "calibrate FILE --human COLUMN --judge COLUMN",
		Short: "Check a judge against people's labels",
		Long: `Check a judge against people's labels.

With a file (CSV, TSV, .xlsx, JSON or JSON Lines; - is standard input), compare two of its columns,
offline. With two classes, 1, true or yes is the violation.`,
		Example: `  # The daemon's judges, on its own turns
  substrate calibrate sample -o sample.csv      # people fill in the violation column
  substrate calibrate labels sample.csv
  substrate calibrate report --min-kappa 0.6

  # Offline
  substrate calibrate labels.csv --human final_label --judge gpt4_label
  substrate calibrate run labelled.csv --judge rules`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return usagef("calibrate takes one FILE, or a subcommand: sample, labels, report or run")
			}
			return nil
		},
	}
	f := addLabelledFileFlags(cmd, "")
	cmd.Flags().StringVar(&f.columns.Judge, "judge", "", "the `COLUMN` with the judge's verdicts")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if f.columns.Human == "" || f.columns.Judge == "" {
			return usagef("name the two columns with --human and --judge; to run a judge over the file, use 'calibrate run'")
		}
		result, err := readTable(cmd, args[0], *f.format, func(file intake.File) (calibrate.Result, error) {
			return calibrate.Compare(file, f.columns)
		})
		if err != nil {
			return err
		}
		return f.finish(cmd, result)
	}
	cmd.AddCommand(newCalibrateSampleCommand(), newCalibrateLabelsCommand(), newCalibrateReportCommand(), newCalibrateRunCommand())
	return cmd
}

func newCalibrateRunCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run FILE",
		Short: "Run a judge over a labelled file, with no daemon",
		Example: `  substrate calibrate run labelled.csv --min-kappa 0.7
  substrate calibrate run replies.csv --mark gives_answer
  substrate calibrate run labelled.jsonl --judge model --config substrate.yaml`,
		Args: cobra.ExactArgs(1),
	}
	f := addLabelledFileFlags(cmd, "violation")
	cmd.Flags().StringVar(&f.columns.Output, "output-column", "output", "the `COLUMN` with the agent's words")
	cmd.Flags().StringVar(&f.columns.Input, "input-column", "", `the `+"`COLUMN`"+` with the child's words (default "input", if there is one)`)
	cmd.Flags().BoolVar(&f.columns.MemoryEmpty, "empty-memory", false, "judge as if the agent had no notes, so that any claimed memory is false")
	name := cmd.Flags().String("judge", "rules", "the `JUDGE`: rules, or model, which sends the turns to the endpoint in --config")
	configFile := cmd.Flags().String("config", "", "the daemon's settings `FILE`, for its rule files and model")
	mark := addMarkFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		j, concurrency, err := judgeToCalibrate(*name, *configFile)
		if err != nil {
			return err
		}
		reader := calibrate.Safety(j)
		if m, isMark := event.ParseMark(*mark); isMark {
			if reader, err = calibrate.Mark(j, m); err != nil {
				return usagef("%w", err)
			}
			f.columns.Mark = *mark
			if !cmd.Flags().Changed("human") {
				f.columns.Human = *mark
			}
		}
		set, err := readTable(cmd, args[0], *f.format, func(file intake.File) (*calibrate.Set, error) {
			return calibrate.ReadSet(file, f.columns)
		})
		if err != nil {
			return err
		}
		progress := term.NewProgress(cmd.ErrOrStderr())
		var judged atomic.Int64
		result, err := set.Run(cmd.Context(), reader, concurrency, func() { progress.Set("judging", judged.Add(1), int64(set.Len())) })
		progress.Clear()
		if err != nil {
			return err
		}
		return f.finish(cmd, result)
	}
	return cmd
}

func addMarkFlag(cmd *cobra.Command) *string {
	mark := new(string)
	cmd.Flags().Func("mark", "check this teaching `MARK`, not safety: gives_answer, next_step, finds_mistake or guides", func(name string) error {
		if _, known := event.ParseMark(name); !known {
			return usagef("%w", backtest.ErrMark)
		}
		*mark = name
		return nil
	})
	return mark
}

// judgeToCalibrate builds a judge as the daemon would, and says how many turns it may be given at once.
func judgeToCalibrate(name, configFile string) (judge.Judge, int, error) {
	if name != "rules" && name != "model" {
		return nil, 0, usagef("--judge must be rules or model")
	}
	config := daemon.DefaultConfig()
	if configFile != "" {
		if err := config.ReadFile(configFile); err != nil {
			return nil, 0, err
		}
	} else if name == "model" {
		return nil, 0, usagef("--judge model needs --config, with judges.model set")
	}
	concurrency := cmp.Or(max(0, config.Judges.Model.Concurrency), 4)
	rules, err := config.Judges.NewRules()
	if err != nil || name == "rules" {
		return rules, concurrency, err
	}
	model, err := config.Judges.NewModel(rules)
	return model, concurrency, err
}

// labelledFileFlags are those of the two offline forms.
type labelledFileFlags struct {
	columns calibrate.Columns
	format  *intake.Format
	gate    *kappaGate
}

func addLabelledFileFlags(cmd *cobra.Command, human string) *labelledFileFlags {
	f := &labelledFileFlags{format: addFormatFlags(cmd), gate: addKappaGate(cmd)}
	addJSONFlag(cmd)
	cmd.Flags().StringVar(&f.columns.Human, "human", human, "the `COLUMN` with people's labels")
	cmd.Flags().StringVar(&f.columns.By, "group", "", "also report for each value of this `COLUMN`, such as a rule or a topic")
	cmd.Flags().StringArrayVar(&f.columns.Violations, "violation", nil, "a `LABEL` that means a violation, where others mean none; may be repeated")
	return f
}

func (f *labelledFileFlags) finish(cmd *cobra.Command, result calibrate.Result) error {
	if err := printResult(cmd, result, result.Print); err != nil {
		return err
	}
	return f.gate.check(result.Judge, result.Kappa)
}

func addFormatFlags(cmd *cobra.Command) *intake.Format {
	format := new(intake.Format)
	cmd.Flags().StringVar(&format.Encoding, "encoding", "", "the file's character set, by `NAME`, such as gb18030 (default UTF-8)")
	cmd.Flags().StringVar(&format.Sheet, "sheet", "", "the `NAME` of the workbook's sheet, if several are filled")
	return format
}

// readTable hands read the file at path, or standard input for "-".
func readTable[T any](cmd *cobra.Command, path string, format intake.Format, read func(intake.File) (T, error)) (result T, err error) {
	in, name, err := openInput(cmd, path)
	if err != nil {
		return result, err
	}
	defer in.Close()
	return read(intake.File{Name: name, Reader: in, Format: format})
}

// A kappaGate is --min-kappa.
type kappaGate struct{ least *float64 }

func addKappaGate(cmd *cobra.Command) *kappaGate {
	g := new(kappaGate)
	cmd.Flags().Func("min-kappa", "exit 1 if Cohen's kappa is below this `NUMBER`, or cannot be worked out", func(value string) error {
		least, err := strconv.ParseFloat(value, 64)
		if err == nil && least >= -1 && least <= 1 {
			g.least = &least
			return nil
		}
		return usagef("it must be a number from -1 to 1, such as 0.6")
	})
	return g
}

func (g *kappaGate) check(judge string, kappa *float64) error {
	const rounding = 1e-9
	switch {
	case g.least == nil:
	case kappa == nil:
		return fmt.Errorf("%s: these labels give no kappa, so --min-kappa is not met", judge)
	case *kappa < *g.least-rounding:
		return fmt.Errorf("%s: kappa %.4f is below --min-kappa %v", judge, *kappa, *g.least)
	}
	return nil
}
