package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/api/client"
	"github.com/teachclaw/substrate/cmd/substrate/internal/term"
	"github.com/teachclaw/substrate/ledger/charset"
)

// A connector completes a command that calls a server, as [runConnected] does.
type connector func(cmd *cobra.Command, do func(api *client.Client, args []string) error) *cobra.Command

// newRevokeCommand returns the subcommand of parent, which is how a user types that.
func newRevokeCommand(parent string, connect connector) *cobra.Command {
	var target auth.Target
	cmd := &cobra.Command{
		Use:   "revoke (TOKEN | --name NAME | --agent ID)",
		Short: "End one token, or all that a name or an agent has so far",
		Long: `End tokens at once and for good, with the links and dashboard sessions that came from them.
TOKEN is a token, its id from 'token list', or - to read it from standard input.

--name and --agent end every such token made so far, listed or not. One made afterwards works.`,
		Example: fmt.Sprintf("  %[1]s revoke --name class-server\n  %[1]s revoke --agent mia\n  %[1]s revoke - < leaked.token", parent),
		Args:    cobra.MaximumNArgs(1),
	}
	cmd.Flags().StringVar(&target.Name, "name", "", "end the tokens that have this `NAME`")
	cmd.Flags().StringVar(&target.Agent, "agent", "", "end the tokens that are bound to the agent with this `ID`")
	cmd.PreRunE = func(_ *cobra.Command, args []string) error {
		chosen := len(args)
		for flag, value := range map[string]*string{"name": &target.Name, "agent": &target.Agent} {
			if typed(cmd, flag) {
				chosen++
			} else {
				*value = "" // The variable that pins a daemon must not end its agent's tokens.
			}
		}
		if chosen != 1 || cmp.Or(strings.Join(args, ""), target.Name, target.Agent) == "" {
			return errors.New("give exactly one of a token, --name and --agent")
		}
		return nil
	}
	return connect(cmd, func(api *client.Client, args []string) error {
		if target.Token = strings.Join(args, ""); target.Token == "-" {
			piped, err := io.ReadAll(charset.NewReader(io.LimitReader(cmd.InOrStdin(), 64<<10)))
			if err != nil {
				return err
			}
			target.Token = string(piped)
		}
		revoked, err := api.Revoke(cmd.Context(), target)
		if err != nil {
			return err
		}
		return printResult(cmd, revoked, func(w io.Writer) {
			if len(revoked.Ended) == 0 {
				fmt.Fprintln(w, "Revoked, though no listed token that still worked was among them. Check the spelling against 'token list'.")
				return
			}
			fmt.Fprintln(w, "Revoked. Of the listed tokens, that ends:")
			printTokens(w, revoked.Ended)
		})
	})
}

func newTokenListCommand(parent string, connect connector) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the known tokens, and the revocations",
		Long: `List the unexpired tokens that the server knows of, and the revocations. It shows no token itself.
A token that was minted some other way, such as a platform's, is listed once it has been used.`,
		Example: "  " + parent + " list",
		Args:    cobra.NoArgs,
	}
	return connect(cmd, func(api *client.Client, _ []string) error {
		list, err := api.Tokens(cmd.Context())
		if err != nil {
			return err
		}
		return printResult(cmd, list, func(w io.Writer) {
			printTokens(w, list.Items)
			for _, r := range list.Revocations {
				fmt.Fprintf(w, "Revoked at %s, by %s: %s\n", r.At.Local().Format(time.DateTime), r.Basis, term.Line(cmp.Or(r.Value, "(one that has no records)")))
			}
		})
	})
}

func printTokens(w io.Writer, tokens []auth.Listed) {
	rows := [][]string{{"id", "role", "agent", "name", "expires", "state"}}
	for _, t := range tokens {
		state := "active"
		if t.Revoked {
			state = "revoked"
		}
		rows = append(rows, []string{t.ID, string(t.Role), t.Agent, t.Name, t.Expires.Local().Format(time.DateTime), state})
	}
	term.Table(w, rows)
}
