package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"runtime/debug"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/teachclaw/substrate/api/client"
	"github.com/teachclaw/substrate/cmd/substrate/internal/term"
	"github.com/teachclaw/substrate/compose"
	"github.com/teachclaw/substrate/ledger/event"
)

func newSyncCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sync",
		Short: "Bring the scoreboards up to date now",
		Long: `Pull the sources, and score every agent.
The daemon also does this by itself, every --sync-interval.`,
		Example: "  substrate sync",
		Args:    cobra.NoArgs,
	}
	return runConnected(cmd, func(api *client.Client, _ []string) error {
		result, err := api.Sync(cmd.Context())
		if err != nil {
			return err
		}
		return printResultf(cmd, result, "Synced. Agents: %d, of which changed: %d.\n", result.Agents, result.Changed)
	})
}

func newHealthCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "health",
		Short: "Exit 0 if the daemon answers, for a container's health check",
		Long: `Ask the daemon's /healthz, which needs no token. With --ready ask /readyz, which
also fails while writes would be refused, as on a full disk, and names any port
that the daemon found taken.`,
		Example: `  substrate health
  substrate health --url unix:/run/substrate/api.sock --ready`,
		Args: cobra.NoArgs,
	}
	connection := addAddressFlags(cmd)
	addJSONFlag(cmd)
	ready := cmd.Flags().Bool("ready", false, "also fail while writes would be refused")
	timeout := cmd.Flags().Duration("timeout", 3*time.Second, "how long to wait for the answer")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *timeout <= 0 {
			return usagef("--timeout must be above zero, such as 3s")
		}
		api, err := newClient(connection.address(), "")
		if err != nil {
			return err
		}
		path := "/healthz"
		if *ready {
			path = "/readyz"
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), *timeout)
		defer cancel()
		var answer struct {
			Status     string   `json:"status"`
			TakenPorts []string `json:"taken_ports,omitzero"`
		}
		switch err := api.Do(ctx, http.MethodGet, path, nil, nil, &answer); {
		case errors.Is(err, context.DeadlineExceeded):
			return fmt.Errorf("the daemon did not answer within %v", *timeout)
		case err != nil:
			return err
		case answer.Status != "ok":
			return errors.New("what answered is not a Substrate daemon")
		}
		return printResult(cmd, answer, func(w io.Writer) {
			fmt.Fprintln(w, answer.Status)
			for _, address := range answer.TakenPorts {
				fmt.Fprintf(w, "It does not listen on %s, which another program has taken.\n", term.Line(address))
			}
		})
	}
	return cmd
}

func newDashboardCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dashboard",
		Short: "Print a link that signs you in to the dashboard",
		Long: `Print a link that signs one browser in, once, within 15 minutes.

The session has the role and name of the token that asked for it, and ends with
that token or after 12 hours. A parent's or a teacher's opens only the report.`,
		Example: `  substrate dashboard
  SUBSTRATE_TOKEN=$(substrate token --role auditor) substrate dashboard`,
		Args: cobra.NoArgs,
	}
	connection := addConnectionFlags(cmd)
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if strings.HasPrefix(connection.address(), "unix:") {
			return usagef("a browser cannot open a Unix socket; have the daemon also --listen on a port, and give that as --url")
		}
		return nil
	}
	return connection.run(func(api *client.Client, _ []string) error {
		link, err := api.SignInLink(cmd.Context())
		if err != nil {
			return err
		}
		return printResult(cmd, link, func(w io.Writer) {
			fmt.Fprintf(cmd.ErrOrStderr(), "Open this by %s to sign in as %s. It works once.\n", link.Expires.Local().Format(time.Kitchen), link.Role)
			fmt.Fprintln(w, link.URL)
		})
	})
}

// release is set when an archive is built, with -ldflags "-X main.release=v1.2.3".
var release string

func version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}

func newVersionCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "version",
		Short:   "Print the versions of this build and of its Constitution",
		Example: "  substrate version --json",
		Args:    cobra.NoArgs,
	}
	addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		chinese, _ := compose.ConstitutionFor(event.Chinese)
		english, _ := compose.ConstitutionFor(event.English)
		return printResultf(cmd, struct {
			Version             string            `json:"version"`
			Go                  string            `json:"go"`
			ConstitutionVersion int               `json:"constitution_version"`
			ConstitutionHashes  map[string]string `json:"constitution_hashes"`
		}{
			Version: version(), Go: runtime.Version(), ConstitutionVersion: chinese.Version,
			ConstitutionHashes: map[string]string{event.Chinese: chinese.Hash, event.English: english.Hash},
		}, "substrate %s (%s %s/%s)\nConstitution %d (zh %s, en %s)\n",
			version(), runtime.Version(), runtime.GOOS, runtime.GOARCH, chinese.Version, chinese.Hash, english.Hash)
	}
	return cmd
}
