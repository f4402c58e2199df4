package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/teachclaw/substrate/api/client"
	"github.com/teachclaw/substrate/api/intake"
	"github.com/teachclaw/substrate/cmd/substrate/internal/calibrate"
	"github.com/teachclaw/substrate/score/backtest"
)

func newCalibrateSampleCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sample",
		Short: "Draw turns for people to label, as CSV that hides the verdicts",
		Long: `Draw judged turns at random, and write them as CSV with no judge's verdict.
The file holds children's words: keep it as safe as the ledger, and delete it afterwards.`,
		Example: `  substrate calibrate sample -o sample.csv
  substrate calibrate sample --size 300 --days 30 > sample.csv
  substrate calibrate sample --sample s3fa2c1 -o rest.csv   # what is left of an earlier draw`,
		Args: cobra.NoArgs,
	}
	size := cmd.Flags().Int("size", backtest.DefaultSize, "the `NUMBER` of turns to draw")
	days := cmd.Flags().Uint16("days", 0, "draw only from the last `NUMBER` of days (default: all)")
	id := cmd.Flags().String("sample", "", "draw nothing, and write the unlabelled turns of the sample with this `ID`")
	output := cmd.Flags().StringP("output", "o", "", "a new `FILE` to write (default: standard output)")
	mark := addMarkFlag(cmd)
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if *size < backtest.MinSize || *size > backtest.MaxSize {
			return usagef("--size: %w", backtest.ErrSize)
		}
		return nil
	}
	return runConnected(cmd, func(api *client.Client, _ []string) (err error) {
		if *output != "" && *output != "-" {
			// A file that is there already may hold someone's labels.
			file, createErr := os.OpenFile(*output, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
			if errors.Is(createErr, fs.ErrExist) {
				return fmt.Errorf("%s exists already and may hold labels; choose another name", *output)
			} else if createErr != nil {
				return createErr
			}
			defer func() {
				if err = errors.Join(err, file.Close()); err != nil {
					_ = os.Remove(*output)
				}
			}()
			cmd.SetOut(file)
		}
		if *id == "" {
			var since time.Time
			if *days > 0 {
				since = time.Now().AddDate(0, 0, -int(*days))
			}
			sample, err := api.DrawMarkSample(cmd.Context(), *mark, *size, since)
			if err != nil {
				return err
			}
			*id = sample.ID
		}
		queue, err := api.Unlabelled(cmd.Context(), *id)
		if err != nil {
			return err
		}
		if wantsJSON(cmd) {
			return printJSON(cmd, queue)
		}
		if err := calibrate.WriteSample(cmd.OutOrStdout(), queue.Items, queue.Sample.Mark); err != nil {
			return err
		}
		fmt.Fprintf(cmd.ErrOrStderr(), "Sample %s. Turns to label: %d.\nWrite yes or no in the %s column, then run 'substrate calibrate labels FILE'.\n",
			queue.Sample.ID, len(queue.Items), cmp.Or(queue.Sample.Mark, "violation"))
		return nil
	})
}

func newCalibrateLabelsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "labels FILE",
		Short: "Take back a labelled sample",
		Long: `Store the labels in a filled-in sample, all or none. They overrule the judges on those turns.
Rows with no label are left for later, and sending a file again changes nothing.`,
		Example: "  substrate calibrate labels sample.csv --by reviewer-1",
		Args:    cobra.ExactArgs(1),
	}
	by := cmd.Flags().String("by", "", "the `NAME` of who labelled, for rows whose by column is empty")
	format := addFormatFlags(cmd)
	return runConnected(cmd, func(api *client.Client, args []string) error {
		filled, err := readTable(cmd, args[0], *format, func(file intake.File) (calibrate.Filled, error) {
			return calibrate.ReadSample(file, *by)
		})
		if err != nil {
			return err
		}
		receipt, err := api.SubmitLabels(cmd.Context(), filled.Labels)
		if refusal, ok := errors.AsType[*client.Error](err); ok && refusal.Index != nil && uint(*refusal.Index) < uint(len(filled.Lines)) {
			return fmt.Errorf("%s: line %d: %w; no label was stored", args[0], filled.Lines[*refusal.Index], err)
		}
		if err != nil {
			return err
		}
		return printResultf(cmd, struct {
			backtest.Receipt
			Blank int `json:"blank"`
		}{Receipt: receipt, Blank: filled.Blank},
			"Labels stored: %d. Already there: %d. Left blank: %d. About erased children: %d.\nSee 'substrate calibrate report'.\n",
			receipt.Accepted, receipt.Duplicates, filled.Blank, receipt.Erased)
	})
}

func newCalibrateReportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "report",
		Short:   "Report how well each of the daemon's judges agrees with the labels",
		Example: "  substrate calibrate report --judge model --min-kappa 0.6",
		Args:    cobra.NoArgs,
	}
	id := cmd.Flags().String("sample", "", "the sample's `ID` (default: the newest that has labels)")
	name := cmd.Flags().String("judge", "", "only the judges whose names begin with this `TEXT`")
	mark := addMarkFlag(cmd)
	gate := addKappaGate(cmd)
	return runConnected(cmd, func(api *client.Client, _ []string) error {
		report, err := api.Calibration(cmd.Context(), cmp.Or(*id, *mark))
		if err != nil {
			return err
		}
		report.Judges = slices.DeleteFunc(report.Judges, func(j backtest.JudgeReport) bool { return !strings.HasPrefix(j.Judge, *name) })
		if len(report.Judges) == 0 && (*name != "" || gate.least != nil) {
			return errors.New("no such judge has a verdict on these turns")
		}
		if err := printResult(cmd, report, func(w io.Writer) { calibrate.PrintReport(w, report) }); err != nil {
			return err
		}
		for _, j := range report.Judges {
			err = errors.Join(err, gate.check(j.Judge, j.Kappa))
		}
		return err
	})
}
