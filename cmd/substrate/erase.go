package main

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/teachclaw/substrate/api/client"
	"github.com/teachclaw/substrate/cmd/substrate/internal/term"
)

func newEraseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "erase AGENT --yes",
		Short: "Erase a child for good, and print the receipt",
		Long: `Record the erasure, destroy the agent's keys, and clear memory and the summaries.
The ledger still verifies. The id's events are refused until 'substrate revive'.

The receipt, always JSON, proves the erasure and does not name the child. Keep it:
'substrate restore --receipt' applies it again. Erasing again prints it again.

If the daemon has a fleet that does not confirm the erasure, the exit code is 1.`,
		Example: "  substrate erase mia --yes > receipts/2026-05-11.json",
		Args:    cobra.ExactArgs(1),
	}
	requireYes(cmd, "an erasure cannot be undone")
	return runConnected(cmd, func(api *client.Client, args []string) error {
		erasure, err := api.EraseAndCheck(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		fmt.Fprintf(cmd.ErrOrStderr(), `Erased, in record %d. Keep the receipt, for 'substrate restore --receipt'.
These remain: older exports and backups, the kind and time of each record, a tombstone
that confirms a guessed id, and the agent's own notes, which you must delete: %s
`, erasure.Seq, term.Line(cmp.Or(erasure.MemoryFolder, "its .learner folder")))
		if err := printJSON(cmd, erasure.Receipt); err != nil || erasure.FleetUnconfirmed == "" {
			return err
		}
		return fmt.Errorf("the child is erased here, but the fleet has not confirmed it: %s\n"+
			"Run 'substrate fleet erase %s --yes' on the fleet, or this command again once it answers", erasure.FleetUnconfirmed, args[0])
	})
}

func newReviveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "revive AGENT",
		Short: "Let an erased id take events again",
		Long: `Let an erased id take events again, as a new agent with no past.
Whatever still sends the erased child's events will be heard again, so stop it first.`,
		Example: "  substrate revive mia",
		Args:    cobra.ExactArgs(1),
	}
	return runConnected(cmd, func(api *client.Client, args []string) error {
		if err := api.Revive(cmd.Context(), args[0]); err != nil {
			return err
		}
		return printResultf(cmd, struct {
			Revived string `json:"revived"`
		}{Revived: args[0]}, "Revived. The id takes events again; what was erased stays erased.\n")
	})
}
