package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/api/client"
	"github.com/teachclaw/substrate/api/fleet"
	"github.com/teachclaw/substrate/api/fleet/wire"
	"github.com/teachclaw/substrate/cmd/substrate/internal/fleetview"
)

// A fleetRequest is what a command asks of a fleet's server.
type fleetRequest struct {
	method, path string
	query        url.Values
	body         any
}

func fleetGet(path string) func([]string) fleetRequest {
	return func([]string) fleetRequest { return fleetRequest{method: http.MethodGet, path: path} }
}

// runOnFleet is [runConnected] for a command that calls a fleet.
func runOnFleet(cmd *cobra.Command, do func(api *client.Client, args []string) error) *cobra.Command {
	var address, token string
	cmd.Flags().StringVar(&address, "url", "http://"+defaultFleetListen, "the fleet's `URL`, or unix:PATH")
	cmd.Flags().StringVar(&token, "token", "", "a bearer `TOKEN`, for which --postgres or --secret-file can stand in")
	keys := addFleetKeyFlags(cmd)
	addJSONFlag(cmd)
	connect := func() (_ *client.Client, err error) {
		if token == "" {
			if *keys == (fleetKeys{}) {
				return nil, usagef("give --token, or --postgres or --secret-file to act as an admin")
			}
			if token, err = keys.mint(cmd, localAdmin(), address); err != nil {
				return nil, err
			}
		}
		return newClient(address, token)
	}
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		api, err := connect()
		if err == nil {
			err = do(api, args)
		}
		if errors.Is(err, client.ErrUnreachable) { // The usual hint would speak of a sidecar.
			return errors.New(err.Error() + "\nStart it with 'substrate fleet', or say where it is with --url.")
		}
		return err
	}
	return cmd
}

// checkFleetAt has the server at an address prove that it knows the secret, before an admin's token goes there.
func checkFleetAt(ctx context.Context, address string, secret auth.Secret) error {
	api, err := newClient(address, "")
	if err != nil {
		return err
	}
	nonce := rand.Text()
	var proof fleet.Proof
	err = api.Do(ctx, http.MethodGet, fleet.ProofPath, url.Values{"nonce": {nonce}}, nil, &proof)
	switch {
	case errors.Is(err, client.ErrUnreachable):
		return err
	case proof != fleet.ProofOf(secret, nonce):
		return usagef("the server at --url did not show that it has this fleet's secret, so no admin's token is sent there; check --url and --secret-file, or pass --token")
	}
	return nil
}

// callFleet completes a command that makes one request and shows its answer.
func callFleet[T any](cmd *cobra.Command, request func(args []string) fleetRequest, show func(T, io.Writer)) *cobra.Command {
	return runOnFleet(cmd, func(api *client.Client, args []string) error {
		var body jsontext.Value
		r := request(args)
		if err := api.Do(cmd.Context(), r.method, r.path, r.query, r.body, &body); err != nil {
			return err
		}
		if wantsJSON(cmd) {
			return printJSON(cmd, body)
		}
		var answer T
		if err := json.Unmarshal(body, &answer); err != nil {
			return fmt.Errorf("the answer from %s: %w", api.URL(""), err)
		}
		show(answer, cmd.OutOrStdout())
		return nil
	})
}

func newFleetViewCommands() []*cobra.Command {
	view := func(use, short string) *cobra.Command {
		return &cobra.Command{Use: use, Short: short, Example: "  substrate fleet " + use + " --json", Args: cobra.NoArgs}
	}
	alerts := view("alerts", "List rollbacks, forks, silences, restores and moves")
	closed := alerts.Flags().Int("closed", 0, "also show the last `N` that were closed, and by whom")
	return []*cobra.Command{
		callFleet(view("logs", "List every log's origin, verifier key and witnessed checkpoint"), fleetGet("/v1/fleet/logs"), fleetview.PrintLogs),
		callFleet(alerts, func([]string) fleetRequest {
			return fleetRequest{method: http.MethodGet, path: "/v1/fleet/alerts", query: url.Values{"closed": {strconv.Itoa(*closed)}}}
		}, fleetview.PrintAlerts),
		callFleet(view("constitutions", "List the agents that still run an old Constitution"), fleetGet("/v1/fleet/constitutions"), fleetview.PrintRollout),
		callFleet(view("erasures", "List the erasures that a sidecar has yet to apply"), fleetGet("/v1/fleet/erasures"), fleetview.PrintErasures),
	}
}

func newFleetAdminCommands() []*cobra.Command {
	decision := func(verb, short, note string) *cobra.Command {
		cmd := &cobra.Command{
			Use: verb + " ORIGIN", Short: short, Args: cobra.ExactArgs(1),
			Example: fmt.Sprintf("  substrate fleet %s ORIGIN --note '%s'", verb, note),
		}
		why := cmd.Flags().String("note", "", "why, as `TEXT` for the record")
		return callFleet(cmd, func(args []string) fleetRequest {
			return fleetRequest{method: http.MethodPost, path: "/v1/fleet/" + verb, body: wire.Decision{Origin: args[0], Note: *why}}
		}, func(closed wire.Alerts, w io.Writer) {
			fmt.Fprintln(w, "Recorded.")
			if len(closed.Alerts) > 0 {
				fleetview.PrintAlerts(closed, w)
			}
		})
	}
	aboutAgent := func(method, rest string) func([]string) fleetRequest {
		return func(args []string) fleetRequest {
			return fleetRequest{method: method, path: "/v1/agents/" + url.PathEscape(args[0]) + rest}
		}
	}
	erase := &cobra.Command{
		Use: "erase AGENT --yes", Short: "Erase a child here, and in every sidecar when it next reports",
		Example: "  substrate fleet erase mia --yes", Args: cobra.ExactArgs(1),
	}
	requireYes(erase, "an erasure cannot be undone, here or in the sidecars")
	revive := &cobra.Command{
		Use: "revive AGENT", Short: "Let a new sidecar ship an erased id, as a new agent",
		Example: "  substrate fleet revive mia", Args: cobra.ExactArgs(1),
	}
	return []*cobra.Command{
		decision("accept", "Accept a log's restore, rollback, fork or move, and record it", "disk replaced"),
		decision("dismiss", "Close a log's alert without accepting anything", "a copy was started by mistake"),
		decision("retire", "Say that a log's sidecar is meant to be gone", "left the school"),
		callFleet(erase, aboutAgent(http.MethodDelete, ""), func(e wire.Erasures, w io.Writer) {
			fmt.Fprintln(w, "Erased from the fleet.")
			fleetview.PrintErasures(e, w)
		}),
		callFleet(revive, aboutAgent(http.MethodPost, "/revive"), func(_ struct{}, w io.Writer) {
			fmt.Fprintln(w, "Revived. What was erased stays erased.")
		}),
	}
}
