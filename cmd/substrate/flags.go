package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const fromEnvironment = "from-environment"

// applyEnvironment gives each flag that was not passed the value of its variable, if that is set.
func applyEnvironment(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(f *pflag.Flag) {
		name := "SUBSTRATE_" + strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))
		value := os.Getenv(name)
		if f.Changed || value == "" || err != nil {
			return
		}
		if err = flags.Set(f.Name, value); err != nil {
			err = fmt.Errorf("%s: %w", name, err)
			return
		}
		err = flags.SetAnnotation(f.Name, fromEnvironment, []string{name})
	})
	return err
}

// typed reports whether a flag was on the command line, and not from its variable.
func typed(cmd *cobra.Command, name string) bool {
	f := cmd.Flags().Lookup(name)
	return f.Changed && f.Annotations[fromEnvironment] == nil
}

// addJSONFlag adds --json to a command that prints a result.
func addJSONFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("json", false, "print the result as JSON")
}

func wantsJSON(cmd *cobra.Command) bool {
	on, _ := cmd.Flags().GetBool("json") // A command without the flag prints text.
	return on
}

// printResult writes a result to standard output: as JSON under --json, and otherwise as text writes it.
func printResult(cmd *cobra.Command, result any, text func(io.Writer)) error {
	if wantsJSON(cmd) {
		return printJSON(cmd, result)
	}
	out := bufio.NewWriter(cmd.OutOrStdout())
	text(out)
	return out.Flush()
}

// printResultf is [printResult] for a result whose text is one format.
func printResultf(cmd *cobra.Command, result any, format string, args ...any) error {
	return printResult(cmd, result, func(w io.Writer) { fmt.Fprintf(w, format, args...) })
}

func printJSON(cmd *cobra.Command, result any) error {
	encoded, err := json.Marshal(result, json.Deterministic(true), jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s\n", encoded)
	return err
}

// addAtFlag adds --at. The time stays zero unless it is given.
func addAtFlag(cmd *cobra.Command, usage string) *time.Time {
	at := new(time.Time)
	cmd.Flags().Func("at", usage+", as an RFC 3339 `TIME`", func(value string) (err error) {
		if *at, err = time.Parse(time.RFC3339, value); err != nil {
			return fmt.Errorf("write it with its offset, like %s", "2026-05-08T20:00:00+08:00")
		}
		return nil
	})
	return at
}

// requireYes adds --yes, without which cmd refuses with the warning.
func requireYes(cmd *cobra.Command, warning string) {
	sure := cmd.Flags().Bool("yes", false, "go ahead; this cannot be undone")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if !*sure {
			return usagef("%s; pass --yes to go ahead", warning)
		}
		return nil
	}
}

// addTTLFlag adds --ttl, which also takes days.
func addTTLFlag(cmd *cobra.Command, ttl *time.Duration, usage string) {
	const day = 24 * time.Hour
	*ttl = 30 * day
	cmd.Flags().Func("ttl", usage+", as a `DURATION` such as 12h or 90d (default 30d)", func(value string) (err error) {
		number, inDays := strings.CutSuffix(value, "d")
		days, bad := strconv.ParseUint(number, 10, 16)
		if inDays && bad == nil {
			*ttl = time.Duration(days) * day
		} else if *ttl, err = time.ParseDuration(value); err != nil {
			return errors.New("write it like 15m, 12h or 90d")
		}
		if *ttl <= 0 {
			return errors.New("it must be positive, such as 720h")
		}
		return nil
	})
}

// expiryIn returns when a token that lasts ttl from now ends. A token counts whole seconds.
func expiryIn(ttl time.Duration) time.Time {
	return clock().Add(ttl + time.Second - 1).Truncate(time.Second).UTC()
}
