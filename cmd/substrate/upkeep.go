package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/teachclaw/substrate/api/client"
	"github.com/teachclaw/substrate/cmd/substrate/internal/term"
)

func newAuditScrubCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "scrub",
		Short: "Look for damage in every record, key and file",
		Long: `Have the running daemon read every record, key and file, and name what is damaged.
It exits with 1 if anything is. The daemon also does this by itself, slowly, after
each start and then once a day.`,
		Example: "  substrate audit scrub",
		Args:    cobra.NoArgs,
	}
	return runConnected(cmd, func(api *client.Client, _ []string) error {
		found, err := api.Scrub(cmd.Context())
		if err != nil {
			return err
		}
		var text strings.Builder
		fmt.Fprintf(&text, "Checked %d records. Damaged: %d. Lost keys: %d. Damaged files: %d.\n", found.Checked, found.Records, found.Keys, found.Files)
		if found.GivenUp > 0 {
			fmt.Fprintf(&text, "Lost before a restore, and given up: %d records.\n", found.GivenUp)
		}
		for _, cause := range found.Causes {
			fmt.Fprintln(&text, " ", term.Line(cause))
		}
		return cmp.Or(printResultf(cmd, found, "%s", &text), found.Err())
	})
}

func newConfirmDateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "confirm-date YYYY-MM-DD",
		Short: "Let text expire again after a jump of the clock",
		Long: `After its clock jumps by more than a week, or after a stop that long, the daemon lets
no text expire. Type today's date. If the daemon's clock agrees, what is due expires
at once, which cannot be undone.`,
		Example: "  substrate confirm-date 2026-09-01",
		Args:    cobra.ExactArgs(1),
	}
	return runConnected(cmd, func(api *client.Client, args []string) error {
		if err := api.ConfirmDate(cmd.Context(), args[0]); err != nil {
			return err
		}
		return printResultf(cmd, struct {
			Confirmed string `json:"confirmed"`
		}{Confirmed: args[0]}, "Confirmed. Text expires by this clock from now on.\n")
	})
}
