package main

import (
	"cmp"
	"fmt"
	"net"
	"time"

	"github.com/spf13/cobra"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/api/fleet"
	"github.com/teachclaw/substrate/api/remote"
	"github.com/teachclaw/substrate/cmd/substrate/internal/daemon"
	"github.com/teachclaw/substrate/score/incident"
)

const defaultFleetListen = "127.0.0.1:7412"

func newFleetCommand() *cobra.Command {
	var options fleet.Options
	var listen []string
	var webhook daemon.WebhookConfig
	var logLevel, logFormat string
	var allowPlainHTTP bool
	cmd := &cobra.Command{
		Use:   "fleet --postgres URL",
		Short: "Run a server that gathers many sidecars in PostgreSQL",
		Long: `Run a server that gathers the scores of many sidecars in PostgreSQL, and witnesses
their ledgers. It keeps nothing itself, so several can run behind a load balancer.

incidents, scoreboard, compare and dashboard work against it too, given its --url and a --token.`,
		Example: `  export SUBSTRATE_POSTGRES=postgres://substrate:PASSWORD@db/substrate
  substrate fleet --listen :7412 --allow-plain-http    # behind a TLS proxy
  substrate fleet token --role sidecar --agent mia
  substrate fleet alerts`,
		Args: cobra.NoArgs,
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	keys := addFleetKeyFlags(cmd)
	flags.StringSliceVar(&listen, "listen", []string{defaultFleetListen}, "an `ADDR` to listen on, HOST:PORT or unix:PATH; may be repeated")
	addPlainHTTPFlag(cmd, &allowPlainHTTP)
	flags.DurationVar(&options.SilentAfter, "silent-after", fleet.DefaultSilentAfter, "how long a sidecar may go unheard before that is an alert")
	flags.DurationVar(&options.KeepSnapshots, "keep-snapshots", 35*24*time.Hour, "how long each sync's snapshot is kept, or 0 for ever; days are always kept")
	addWebhookFlags(cmd, &webhook)
	flags.DurationVar(&options.RemindAfter, "remind-after", incident.DefaultRemindAfter, "the wait before an open incident's first reminder")
	flags.StringVar(&logLevel, "log-level", "info", "debug, info, warn or error")
	flags.StringVar(&logFormat, "log-format", "text", "text or json")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		switch {
		case keys.postgres == "":
			return usagef("--postgres is required, such as postgres://USER:PASSWORD@HOST:5432/DATABASE")
		case min(options.SilentAfter, options.RemindAfter) < time.Second || options.KeepSnapshots < 0 || len(listen) == 0:
			return usagef("--silent-after and --remind-after must be a second or more, --keep-snapshots cannot be negative, and --listen cannot be empty")
		}
		if err := daemon.CheckPrivate("--listen", listen, allowPlainHTTP); err != nil {
			return usageError{err}
		}
		if options.Log, err = newLogger(cmd.ErrOrStderr(), logLevel, logFormat); err != nil {
			return err
		}
		if options.Secret, err = keys.fromFile(); err != nil {
			return err
		}
		listeners, err := listenOnAll(listen)
		for _, listener := range listeners {
			defer listener.Close()
		}
		if err != nil {
			return err
		}
		if options.Webhook, err = webhook.Settings(daemon.LinkBase(daemon.Bound(listeners))); err != nil {
			return usageError{err}
		}
		options.Postgres, options.Version = keys.postgres, version()
		server, err := fleet.Open(cmd.Context(), options)
		if err != nil {
			return err
		}
		defer server.Close()
		return serveFleet(cmd, server, listeners, options)
	}
	cmd.AddCommand(newFleetTokenCommand())
	cmd.AddCommand(newFleetViewCommands()...)
	cmd.AddCommand(newFleetAdminCommands()...)
	return cmd
}

// listenOnAll returns the listeners that it has opened, also with an error.
func listenOnAll(addresses []string) (listeners []net.Listener, err error) {
	for _, address := range addresses {
		listener, err := daemon.Listen("--listen", address)
		if err != nil {
			return listeners, err
		}
		listeners = append(listeners, listener)
	}
	return listeners, nil
}

func serveFleet(cmd *cobra.Command, server *fleet.Server, listeners []net.Listener, options fleet.Options) error {
	var addresses []string
	for _, listener := range listeners {
		addresses = append(addresses, daemon.ClientAddress(listener))
	}
	if options.Webhook.URL == "" {
		options.Log.Warn("this fleet has no --webhook-url, so it tells nobody of a child at risk; people must watch its dashboard or metrics")
	}
	options.Log.Info("serving the fleet", "listen", addresses, "version", version())
	return server.Serve(cmd.Context(), listeners...)
}

// fleetKeys are the flags that lead to the secret of the fleet's tokens.
type fleetKeys struct{ postgres, secretFile string }

func addFleetKeyFlags(cmd *cobra.Command) *fleetKeys {
	k := new(fleetKeys)
	cmd.Flags().StringVar(&k.postgres, "postgres", "", "the fleet's database `URL`; safer in SUBSTRATE_POSTGRES, since other users can list arguments")
	cmd.Flags().StringVar(&k.secretFile, "secret-file", "", "a `FILE` with the secret that signs the fleet's tokens (default: one kept in the database)")
	return k
}

// fromFile returns nil if no file was named.
func (k *fleetKeys) fromFile() (auth.Secret, error) {
	if k.secretFile == "" {
		return nil, nil
	}
	secret, err := remote.ReadSecret(k.secretFile)
	if err == nil && len(secret) < 32 {
		err = fmt.Errorf("%s must hold at least 32 characters, such as 'openssl rand -hex 32' prints", k.secretFile)
	}
	return auth.Secret(secret), err
}

// mint signs a token. If there is an address, it first makes sure that a server of this fleet answers there.
func (k *fleetKeys) mint(cmd *cobra.Command, grant auth.Grant, address string) (string, error) {
	secret, err := k.fromFile()
	if err != nil {
		return "", err
	}
	var server *fleet.Server
	if secret == nil {
		if server, err = fleet.Open(cmd.Context(), fleet.Options{Postgres: k.postgres}); err != nil {
			return "", err
		}
		defer server.Close()
		secret = server.Secret()
	}
	if address != "" {
		if err := checkFleetAt(cmd.Context(), address, secret); err != nil {
			return "", err
		}
	}
	if grant.Issue(); server != nil {
		if err := server.Register(cmd.Context(), &grant); err != nil {
			return "", err
		}
	}
	return secret.Mint(grant)
}

func newFleetTokenCommand() *cobra.Command {
	var grant auth.Grant
	var role string
	var ttl time.Duration
	cmd := &cobra.Command{
		Use:   "token --role ROLE",
		Short: "Print a token for the fleet",
		Long: `Print a token for the fleet. No server need be running.

  sidecar  ships the one --agent or, with --name, the agents that no other sidecar has
  monitor  reads /metrics, and nothing else
  auditor  reads scores, evidence, logs, alerts, metrics and the dashboard
  admin    also accepts restores, retires logs and erases

A ledger stays with the --agent or --name that first shipped it, so renew with the same.`,
		Example: `  substrate fleet token --role sidecar --agent mia
  substrate fleet token --role sidecar --name north-school --ttl 8760h
  substrate fleet token --role monitor --name prometheus`,
		Args: cobra.NoArgs,
	}
	keys := addFleetKeyFlags(cmd)
	addJSONFlag(cmd)
	flags := cmd.Flags()
	flags.StringVar(&role, "role", "", "sidecar, monitor, auditor or admin")
	flags.StringVar(&grant.Agent, "agent", "", "the `ID` of the one agent that a sidecar may ship")
	flags.StringVar(&grant.Name, "name", "", "the `NAME` of who holds it")
	addTTLFlag(cmd, &ttl, "how long it lasts")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		grant.Role = map[string]auth.Role{"sidecar": fleet.SidecarRole, "monitor": auth.Monitor, "auditor": auth.Auditor, "admin": auth.Admin}[role]
		if grant.Role != fleet.SidecarRole && !typed(cmd, "agent") {
			grant.Agent = ""
		}
		switch {
		case grant.Role == "":
			return usagef("--role must be sidecar, monitor, auditor or admin")
		case grant.Role == fleet.SidecarRole && cmp.Or(grant.Agent, grant.Name) == "":
			return usagef("a sidecar's token needs --agent, or --name if it has several")
		case *keys == fleetKeys{}:
			return usagef("give --postgres, or --secret-file if the servers have one")
		}
		if err := grant.Validate(); err != nil {
			return usageError{err}
		}
		grant.Expires = expiryIn(ttl)
		token, err := keys.mint(cmd, grant, "")
		if err != nil {
			return err
		}
		return printToken(cmd, token, grant)
	}
	cmd.AddCommand(newTokenListCommand("substrate fleet token", runOnFleet), newRevokeCommand("substrate fleet token", runOnFleet))
	return cmd
}
