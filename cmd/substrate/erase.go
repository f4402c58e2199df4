package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/teachclaw/substrate/api/client"
)

func newEraseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "erase AGENT --yes",
		Short: "Erase a child for good, and print the receipt",
		Long: `Record the erasure, destroy the agent's keys, and clear memory and the summaries.
The ledger still verifies. The id's events are refused until 'substrate revive'.

The receipt, always JSON, proves the erasure and does not name the child. Keep it:
'substrate restore --receipt' applies it again. Erasing again prints it again.`,
		Example: "  substrate erase mia --yes > receipts/2026-05-11.json",
		Args:    cobra.ExactArgs(1),
	}
	requireYes(cmd, "an erasure cannot be undone")
	return runConnected(cmd, func(api *client.Client, args []string) error {
		receipt, err := api.Erase(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		fmt.Fprintf(cmd.ErrOrStderr(), `Erased, in record %d. Keep the receipt, for 'substrate restore --receipt'.
These remain: older exports and backups, the agent's own .learner folder, the kind
and time of each record, and a tombstone that confirms a guessed id.
`, receipt.Seq)
		return printJSON(cmd, receipt)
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
