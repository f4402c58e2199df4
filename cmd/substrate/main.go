// Substrate is a sidecar for AI tutors: it composes their prompts, records their
// turns, and scores whether they are getting better. Run "substrate demo" to see it.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/teachclaw/substrate/api/client"
	"github.com/teachclaw/substrate/cmd/substrate/internal/term"
	"github.com/teachclaw/substrate/ledger"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	os.Exit(run(ctx, os.Args[1:], os.Stderr))
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "substrate",
		Short: "A sidecar that tells whether an AI tutor got better or worse",
		Long: `Substrate composes an AI tutor's prompt, records every turn and judgement in a
ledger that outsiders can verify, and scores the tutor on seven dimensions.

Every flag can also be set by a variable: --sync-interval is SUBSTRATE_SYNC_INTERVAL.`,
		Example: `  substrate demo                       # a simulated class, with no set-up
  substrate serve --timezone Asia/Shanghai
  substrate import answers.csv --type practice
  substrate sync && substrate scoreboard`,
		Version:           version(),
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return applyEnvironment(cmd.Flags()) },
	}
	cobra.EnableCommandSorting = false
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	group("Run", newDemoCommand(), newServeCommand(), newFleetCommand(), newTokenCommand(), newHealthCommand(), newWebhookCommand())
	group("Score", newImportCommand(), newSyncCommand(), newVerdictCommand(), newScoreboardCommand(), newIncidentsCommand(), newPromptCommand(), newReviewCommand(),
		newReportCommand(), newRulesCommand(), newTrialCommand(), newCompareCommand(), newCalibrateCommand(), newDashboardCommand())
	group("Audit and protect", newAuditCommand(), newTakeoutCommand(), newEraseCommand(), newReviveCommand(), newBackupCommand(), newRestoreCommand(), newConfirmDateCommand())
	root.AddCommand(newVersionCommand())
	return root
}

// run returns the exit code: 0 for success, 1 for a failure, 2 for wrong usage and 3 for a candidate that fails its trial.
func run(ctx context.Context, args []string, stderr io.Writer) int {
	root := newRootCommand()
	root.SetArgs(args)
	began := false // Whatever cobra refuses before a command begins is wrong usage.
	explainUsage(root, &began)
	refuseUnknownHelpTopics(root)

	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	fmt.Fprintln(stderr, "substrate:", term.Safe(err.Error()))
	if _, wrong := errors.AsType[usageError](err); wrong || !began {
		fmt.Fprintf(stderr, "See '%s --help'.\n", cmd.CommandPath())
		return 2
	}
	if errors.Is(err, errFailedTrial) {
		return 3
	}
	if refusal, ok := errors.AsType[*client.Error](err); ok && refusal.Status == http.StatusUnauthorized {
		fmt.Fprintln(stderr, "Check that --token, or --data, belongs to this daemon.")
	} else if errors.Is(err, client.ErrUnreachable) && ctx.Err() == nil {
		fmt.Fprintln(stderr, "Start it with 'substrate serve', or say where it is with --url.")
	} else if errors.Is(err, ledger.ErrDamaged) {
		fmt.Fprintln(stderr, "Restore a backup, or copy the lost file back from one; 'substrate backup --salvage' keeps what is left. See docs/data.md.")
	}
	return 1
}

// A usageError is a mistake in the command line, as opposed to a failure.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// explainUsage has cmd and its subcommands say what they lack, and set began once cobra has accepted the command line.
func explainUsage(cmd *cobra.Command, began *bool) {
	if do := cmd.RunE; do != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			*began = true
			return do(cmd, args)
		}
	} else if cmd.HasParent() { // Left alone, cobra takes an unknown subcommand for success.
		cmd.Args, cmd.RunE = cobra.ArbitraryArgs, refuseWithoutSubcommand
	}
	if check := cmd.Args; check != nil {
		cmd.Args = func(cmd *cobra.Command, args []string) error {
			err := check(cmd, args)
			if err != nil && strings.Contains(err.Error(), "arg(s)") { // cobra's words for a wrong count
				return usagef("usage: %s", strings.TrimSuffix(cmd.UseLine(), " [flags]"))
			}
			return err
		}
	}
	for _, sub := range cmd.Commands() {
		explainUsage(sub, began)
	}
}

func refuseWithoutSubcommand(cmd *cobra.Command, args []string) error {
	var names []string
	for _, sub := range cmd.Commands() {
		if sub.IsAvailableCommand() {
			names = append(names, sub.Name())
		}
	}
	if len(args) > 0 {
		return usagef("unknown command %q for %s, which has: %s", args[0], cmd.Name(), strings.Join(names, ", "))
	}
	return usagef("%s needs a subcommand: %s", cmd.Name(), strings.Join(names, ", "))
}

// refuseUnknownHelpTopics makes "help scorebord" wrong usage, where cobra would succeed.
func refuseUnknownHelpTopics(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	help, _, _ := root.Find([]string{"help"}) // It was just added.
	help.Args = func(_ *cobra.Command, topic []string) error {
		_, _, err := root.Find(topic)
		return err
	}
}
