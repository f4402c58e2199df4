package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/api/client"
	"github.com/teachclaw/substrate/cmd/substrate/internal/daemon"
)

// gatewayTokenLife is long because an engine keeps that token where it kept a provider's key.
const gatewayTokenLife = 365 * 24 * time.Hour

func newTokenCommand() *cobra.Command {
	var grant auth.Grant
	var data string
	var ttl time.Duration
	cmd := &cobra.Command{
		Use:   "token --role ROLE",
		Short: "Print a token; list and revoke them",
		Long: `Print a token, signed with the secret in the data directory. The daemon may be running.

  agent            reads its own scoreboard and review
  engine           the same; gets prompts; writes turns, activity and traces
  gateway          calls the gateway as its agent, and nothing else; lasts a year by default
  source           writes traces and any event but identity and label; reads nothing
  parent, teacher  read the child's report, and never a score
  monitor          reads /metrics, and nothing else
  auditor          reads scores, records, the dashboard, metrics, proofs and exports
  admin            may do everything`,
		Example: `  substrate token --role engine --agent mia
  substrate token --role source --name class-server --ttl 90d`,
		Args: cobra.NoArgs,
	}
	addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if !grant.Role.TakesAgent() && !typed(cmd, "agent") {
			grant.Agent = "" // The variable that pins a daemon is not meant for its admin.
		}
		if err := grant.Validate(); err != nil {
			return usagef("%w (--role, --agent)", err)
		}
		if grant.Role == auth.Gateway && !cmd.Flags().Changed("ttl") {
			ttl = gatewayTokenLife
		}
		grant.Expires = expiryIn(ttl)
		token, err := mint(cmd, data, grant)
		if err != nil {
			return err
		}
		return printToken(cmd, token, grant)
	}
	flags := cmd.Flags()
	flags.StringVar(&data, "data", daemon.DefaultData, "the data `DIR`")
	flags.StringVar((*string)(&grant.Role), "role", "", "the token's `ROLE`")
	flags.StringVar(&grant.Agent, "agent", "", "the `ID` of the one agent that it is bound to")
	flags.StringVar(&grant.Name, "name", "", "who holds it, as records will say; sources of one `NAME` may retract each other's events")
	addTTLFlag(cmd, &ttl, "how long it lasts")
	_ = cmd.MarkFlagRequired("role") // The flag is defined above.
	cmd.AddCommand(newTokenListCommand("substrate token", runConnected), newRevokeCommand("substrate token", runConnected), newRotateCommand())
	return cmd
}

func printToken(cmd *cobra.Command, token string, grant auth.Grant) error {
	return printResultf(cmd, struct {
		Token   string    `json:"token"`
		Expires time.Time `json:"expires_at"`
	}{Token: token, Expires: grant.Expires}, "%s\n", token)
}

func newRotateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rotate",
		Short: "Replace the token secret, which ends every token that it signed",
		Long: `Have the running daemon replace its token secret. Every token that the old one signed
fails at once, and the --engine-token-file is written afresh. The ledger, its
signing key and a platform's tokens are not touched.

With the daemon stopped, deleting token.key from the data directory does the same.`,
		Example: "  substrate token rotate",
		Args:    cobra.NoArgs,
	}
	return runConnected(cmd, func(api *client.Client, _ []string) error {
		if err := api.RotateSecret(cmd.Context()); err != nil {
			return err
		}
		return printResultf(cmd, struct {
			Rotated bool `json:"rotated"`
		}{Rotated: true}, "Rotated. Earlier tokens no longer work; make new ones with 'substrate token'.\n")
	})
}
