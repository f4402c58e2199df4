package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/teachclaw/substrate/cmd/substrate/internal/daemon"
	"github.com/teachclaw/substrate/cmd/substrate/internal/term"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/audit"
)

type backupResult struct {
	File    string   `json:"file"`
	Bytes   uint64   `json:"bytes"`
	Origin  string   `json:"origin"`
	Records uint64   `json:"records"`
	Losses  []string `json:"losses,omitzero"`
}

func newBackupCommand() *cobra.Command {
	var salvage bool
	cmd := &cobra.Command{
		Use:   "backup -o FILE",
		Short: "Write a checked backup of the running daemon's ledger",
		Long: `Write a backup of the running daemon's ledger. Every record is checked on the way.

A backup holds the keys: whoever has it can read every child's words, and no later
erasure reaches it. Encrypt it, and delete old ones.

It goes on past a damaged record or a lost key, and says what was lost.

--salvage is for a directory on which the daemon does not start. It reads --data
itself, changes nothing there, and takes all that is intact, behind the damage too.`,
		Example: `  substrate backup -o monday.tar
  substrate backup -o - | age -r "$RECIPIENT" > monday.tar.age
  substrate backup --salvage --data ./substrate-data -o salvaged.tar`,
		Args: cobra.NoArgs,
	}
	cmd.Flags().BoolVar(&salvage, "salvage", false, "read a stopped or damaged data directory, and not the daemon")
	path, connection := addOutputFileFlag(cmd), addConnectionFlags(cmd)
	addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		result := backupResult{File: *path}
		take := func(w io.Writer) (err error) {
			if salvage {
				return ledger.Salvage(cmd.Context(), connection.data, w)
			}
			api, err := connection.client()
			if err != nil {
				return err
			}
			body, err := api.Backup(cmd.Context())
			if err != nil {
				return err
			}
			defer body.Close()
			_, err = io.Copy(w, body)
			return explainCutShort(err)
		}
		if result.Bytes, err = writeWhole(cmd, *path, func(w io.Writer) error { return result.check(w, take) }); err != nil {
			return err
		}
		for _, loss := range result.Losses {
			fmt.Fprintln(cmd.ErrOrStderr(), "Lost:", term.Line(loss))
		}
		fmt.Fprintln(cmd.ErrOrStderr(), "This backup holds the keys to every child's records. Keep it as safe as the data directory.")
		if *path == "-" {
			return nil
		}
		return printResultf(cmd, result, "Backed up %d records (%s) to %s.\n", result.Records, humanize.IBytes(result.Bytes), *path)
	}
	return cmd
}

// check has take write a backup to w, and reads it back as it goes by.
func (b *backupResult) check(w io.Writer, take func(io.Writer) error) error {
	reader, writer := io.Pipe()
	var checking errgroup.Group
	checking.Go(func() error {
		head, losses, err := ledger.CheckBackup(reader)
		b.Origin, b.Records, b.Losses = head.Origin, head.Size, losses
		_, _ = io.Copy(io.Discard, reader) // what follows the manifest, or a fault
		return err
	})
	err := take(io.MultiWriter(w, writer))
	_ = writer.Close()
	if damage := checking.Wait(); err == nil {
		return damage
	}
	return err
}

func newRestoreCommand() *cobra.Command {
	var data string
	var receipts []string
	var noReceipts bool
	options := ledger.RestoreOptions{Now: clock}
	cmd := &cobra.Command{
		Use:   "restore FILE --data DIR",
		Short: "Make a new data directory from a backup",
		Long: `Make a new data directory from a backup, checking every record. FILE may be - for
standard input. The log gets a new key and origin, and cites the backup's checkpoint.

A child who was erased after the backup was taken would come back with it, so pass
every erasure's receipt: those already applied do nothing. If nobody was erased
since, say so with --no-receipts.`,
		Example: `  substrate restore monday.tar --data ./restored --receipt receipts/
  age -d -i backup.key monday.tar.age | substrate restore - --data ./restored --no-receipts`,
		Args: cobra.ExactArgs(1),
	}
	flags := cmd.Flags()
	flags.StringVar(&data, "data", daemon.DefaultData, "the data `DIR` to make; it must be absent or empty")
	flags.StringArrayVar(&receipts, "receipt", nil, "an erasure's receipt, or a folder of them, at this `PATH`; may be repeated")
	flags.BoolVar(&noReceipts, "no-receipts", false, "say that nobody was erased since the backup")
	flags.BoolVar(&options.AcceptLoss, "accept-loss", false, "restore a backup that lacks keys, and give up what they sealed")
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if options.Receipts, err = readReceipts(receipts); err != nil {
			return err
		}
		switch {
		case len(options.Receipts) == 0 && !noReceipts:
			return usagef("there is no receipt, so any child erased since the backup would come back; " +
				"pass the receipts with --receipt, or --no-receipts if nobody was erased")
		case len(options.Receipts) > 0 && noReceipts:
			return usagef("--receipt and --no-receipts contradict each other")
		}
		backup, _, err := openInput(cmd, args[0])
		if err != nil {
			return err
		}
		defer backup.Close()
		result, err := ledger.Restore(cmd.Context(), data, backup, options)
		if errors.Is(err, ledger.ErrKeysLost) {
			err = fmt.Errorf("%w; copy them into the old directory from an older backup and salvage again, or pass --accept-loss", err)
		}
		if err != nil {
			return fmt.Errorf("nothing was restored: %w", err)
		}
		if *asJSON {
			return printJSON(cmd, result)
		}
		out := cmd.OutOrStdout()
		fmt.Fprintf(out, "Restored %d records of %s into %s. Agents: %d. Erased again: %d.\n",
			result.From.Size, term.Line(result.From.Origin), data, result.Agents, result.Erased)
		if result.LostRecords > 0 {
			fmt.Fprintf(out, "Damaged records given up as lost: %d.\n", result.LostRecords)
		}
		for _, key := range result.LostKeys {
			fmt.Fprintln(out, "Given up as lost:", term.Line(key))
		}
		fmt.Fprintf(out, "Make new tokens once it is serving, and give auditors its new key:\n%s\n", result.Key)
		return nil
	}
	return cmd
}

func readReceipts(paths []string) (receipts []audit.Receipt, _ error) {
	for _, path := range paths {
		files := []string{path}
		if entries, err := os.ReadDir(path); err == nil {
			files = nil
			for _, entry := range entries {
				if !strings.HasPrefix(entry.Name(), ".") {
					files = append(files, filepath.Join(path, entry.Name()))
				}
			}
		}
		for _, file := range files {
			receipt, err := readProofFile(file)
			if err != nil {
				return nil, err
			}
			if _, _, err := receipt.Check(receipt.Key); err != nil {
				return nil, fmt.Errorf("%s is not a good receipt: %w", file, err)
			}
			receipts = append(receipts, receipt)
		}
	}
	return receipts, nil
}
