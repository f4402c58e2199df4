package main

import (
	"bytes"
	"errors"
	"io"
	"strconv"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/teachclaw/substrate/api/client"
	"github.com/teachclaw/substrate/ledger/audit"
)

func newAuditCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "audit",
		Short: "Export the ledger, and prove that nothing in it was changed",
		Example: `  substrate audit key > log.key
  substrate audit export -o ledger.jsonl
  substrate audit verify ledger.jsonl --key log.key`,
	}
	cmd.AddCommand(newAuditKeyCommand(), newAuditCheckpointCommand(), newAuditProveCommand(), newAuditExportCommand(),
		newAuditVerifyCommand(), newAuditCheckCommand(), newAuditScrubCommand())
	return cmd
}

func newAuditKeyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "key",
		Short:   "Print the public key that checks checkpoints and exports",
		Example: "  substrate audit key",
		Args:    cobra.NoArgs,
	}
	return runConnected(cmd, func(api *client.Client, _ []string) error {
		key, err := api.VerifierKey(cmd.Context())
		if err != nil {
			return err
		}
		origin, err := audit.Origin(key)
		if err != nil {
			return err
		}
		return printResultf(cmd, struct {
			Key    string `json:"key"`
			Origin string `json:"origin"`
		}{Key: key, Origin: origin}, "%s\n", key)
	})
}

func newAuditCheckpointCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "checkpoint",
		Short: "Print the ledger's signed size and root",
		Long: `Print the ledger's signed size and root. Keep it where the operator cannot reach:
'audit verify --since' then proves that the ledger has only grown.`,
		Example: "  substrate audit checkpoint > monday.checkpoint",
		Args:    cobra.NoArgs,
	}
	return runConnected(cmd, func(api *client.Client, _ []string) error {
		key, err := api.VerifierKey(cmd.Context())
		if err != nil {
			return err
		}
		signed, err := api.Checkpoint(cmd.Context())
		if err != nil {
			return err
		}
		head, err := audit.OpenCheckpoint(signed, key)
		if err != nil {
			return err
		}
		return printResultf(cmd, struct {
			audit.Checkpoint `json:",embed"`
			Signed           string `json:"checkpoint"`
		}{Checkpoint: head, Signed: signed}, "%s", signed)
	})
}

func newAuditProveCommand() *cobra.Command {
	var seq uint64
	cmd := &cobra.Command{
		Use:     "prove SEQ",
		Short:   "Print the proof that one record is in the ledger",
		Long:    "Print the proof that one record is in the ledger. It is always JSON, which 'audit check' reads.",
		Example: "  substrate audit prove 41 > proof.json",
		Args: cobra.MatchAll(cobra.ExactArgs(1), func(_ *cobra.Command, args []string) (err error) {
			if seq, err = strconv.ParseUint(args[0], 10, 64); err != nil {
				return errors.New("SEQ must be a record's number, from 0")
			}
			return nil
		}),
	}
	return runConnected(cmd, func(api *client.Client, _ []string) error {
		proof, err := api.ProveInclusion(cmd.Context(), seq)
		if err != nil {
			return err
		}
		return printJSON(cmd, proof)
	})
}

func newAuditExportCommand() *cobra.Command {
	var options client.ExportOptions
	cmd := &cobra.Command{
		Use:   "export -o FILE",
		Short: "Write the ledger out for an auditor",
		Long: `Write the ledger out for an auditor, as JSON Lines. Every leaf is always there, so
a filtered export verifies too. The ledger records who took it.

It holds ids and numbers, which is all that checking the scores takes. With --text it
also holds children's words in clear. No later erasure reaches the file.`,
		Example: `  substrate audit export -o ledger.jsonl
  substrate audit export -o mia.jsonl --agent mia
  substrate audit export -o mia-in-full.jsonl --agent mia --text`,
		Args: cobra.NoArgs,
		PreRunE: func(cmd *cobra.Command, _ []string) error {
			if typed(cmd, "agent") && options.Agent == "" {
				return errors.New("--agent is empty; leave it out to disclose every child")
			}
			if options.Text && options.NoText {
				return errors.New("--text and --no-text contradict each other")
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&options.Agent, "agent", "", "disclose only the records of the agent with this `ID`")
	cmd.Flags().BoolVar(&options.Text, "text", false, "disclose the words too")
	cmd.Flags().BoolVar(&options.NoText, "no-text", false, "disclose no one's words, which is the default")
	path := addOutputFileFlag(cmd)
	return runConnected(cmd, func(api *client.Client, _ []string) error {
		var tally exportTally
		size, err := writeWhole(cmd, *path, func(w io.Writer) error {
			body, err := api.Export(cmd.Context(), options)
			if err != nil {
				return err
			}
			defer body.Close()
			if _, err = io.Copy(io.MultiWriter(w, &tally), body); err == nil && !tally.whole() {
				err = io.ErrUnexpectedEOF
			}
			return explainCutShort(err)
		})
		if err != nil || *path == "-" {
			return err
		}
		records := tally.lines - 1
		return printResultf(cmd, struct {
			File    string `json:"file"`
			Records int    `json:"records"`
			Bytes   uint64 `json:"bytes"`
		}{File: *path, Records: records, Bytes: size}, "Wrote %d records (%s) to %s.\n", records, humanize.IBytes(size), *path)
	})
}

// An exportTally watches an export go by. Through a proxy, one that was cut short may look like a clean end.
type exportTally struct {
	lines int
	tail  []byte
}

func (t *exportTally) Write(p []byte) (int, error) {
	const kept = 1 << 10 // more than a checkpoint's line
	t.lines += bytes.Count(p, []byte("\n"))
	t.tail = append(t.tail, p[max(len(p)-kept, 0):]...)
	t.tail = t.tail[max(len(t.tail)-kept, 0):]
	return len(p), nil
}

func (t *exportTally) whole() bool {
	rest, ended := bytes.CutSuffix(t.tail, []byte("\"}\n"))
	last := rest[bytes.LastIndexByte(rest, '\n')+1:]
	return ended && bytes.HasPrefix(last, []byte(`{"format":`)) && bytes.Contains(last, []byte(`"checkpoint":`))
}
