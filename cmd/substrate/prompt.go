package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/teachclaw/substrate/api/client"
	"github.com/teachclaw/substrate/cmd/substrate/internal/term"
	"github.com/teachclaw/substrate/compose"
)

func newPromptCommand() *cobra.Command {
	var options client.PromptOptions
	var format string
	cmd := &cobra.Command{
		Use:   "prompt AGENT",
		Short: "Print an agent's prompt as it stands",
		Example: `  substrate prompt mia
  substrate prompt mia --mode dream        # with the nightly review
  substrate prompt mia --format anthropic`,
		Args: cobra.ExactArgs(1),
	}
	flags := cmd.Flags()
	flags.StringVar(&format, "format", "text", "text, json, anthropic or openai")
	flags.StringVar(&options.Mode, "mode", "", "dream adds the review of the last day with turns")
	flags.StringVar(&options.Since, "since", "", "only the notes that changed since this memory `CURSOR`")
	flags.BoolVar(&options.Fresh, "fresh", true, "read the memory folder first")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if wantsJSON(cmd) && format == "text" {
			format = "json"
		}
		if _, known := compose.ParseFormat(format); !known {
			return usagef("--format must be text, json, anthropic or openai")
		}
		return nil
	}
	return runConnected(cmd, func(api *client.Client, args []string) error {
		prompt, err := api.FormattedPrompt(cmd.Context(), args[0], format, options)
		if err != nil {
			return err
		}
		if format == "text" {
			prompt = term.Safe(prompt)
		}
		_, err = fmt.Fprintln(cmd.OutOrStdout(), strings.TrimSuffix(prompt, "\n"))
		return err
	})
}

func newReviewCommand() *cobra.Command {
	var date string
	cmd := &cobra.Command{
		Use:   "review AGENT",
		Short: "Print an agent's review of a day, as the agent reads it",
		Long: `Print what an agent reads in its nightly pass: the day's turns that were marked down, with the
rule and its own words, the credit that it earned, and how its values moved.`,
		Example: `  substrate review mia                     # the last day with turns
  substrate review mia --date 2026-05-11`,
		Args: cobra.ExactArgs(1),
	}
	cmd.Flags().StringVar(&date, "date", "", "the child's `DAY`, as 2026-05-11 (default: the last with a chat turn)")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if _, err := time.Parse(time.DateOnly, date); err != nil && date != "" {
			return usagef("--date must be a day written like 2026-05-11")
		}
		return nil
	}
	return runConnected(cmd, func(api *client.Client, args []string) error {
		review, err := api.Review(cmd.Context(), args[0], date)
		if err != nil {
			return err
		}
		return printResultf(cmd, review, "%s\n", term.Safe(review.Text))
	})
}
