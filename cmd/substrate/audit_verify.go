package main

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"

	"github.com/teachclaw/substrate/cmd/substrate/internal/term"
	"github.com/teachclaw/substrate/ledger/audit"
	"github.com/teachclaw/substrate/ledger/charset"
	"github.com/teachclaw/substrate/score"
)

// A verification is what 'audit verify' found.
type verification struct {
	OK bool `json:"ok"`
	*audit.Report
	Recomputed *score.Recomputation `json:"recomputed,omitzero"`

	Error string  `json:"error,omitzero"`
	Seq   *uint64 `json:"first_bad_record,omitzero"`
	Line  uint64  `json:"line,omitzero"`
}

func newAuditVerifyCommand() *cobra.Command {
	var sinceFile string
	var recompute bool
	cmd := &cobra.Command{
		Use:   "verify FILE --key KEY",
		Short: "Check an export, offline",
		Long: `Check an export's signature, chain and root, each disclosed part against its
commitment, that all credit has its evidence, that nothing is withheld without a
recorded reason, and that every score follows from the events. It needs no daemon
and no secret. FILE may be - for standard input. A failure names the first bad record.`,
		Example: `  substrate audit verify ledger.jsonl --key "$(cat log.key)"
  substrate audit verify ledger.jsonl --key log.key --since monday.checkpoint`,
		Args: cobra.ExactArgs(1),
	}
	key, asJSON := addKeyFlag(cmd), addJSONFlag(cmd)
	cmd.Flags().StringVar(&sinceFile, "since", "", "also prove that the log only grew from the checkpoint in this `FILE`")
	cmd.Flags().BoolVar(&recompute, "recompute", true, "work every stored score out again from the events; --recompute=false skips that")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		var options audit.Options
		if options.Key, err = key(); err != nil {
			return err
		}
		if sinceFile != "" || typed(cmd, "since") {
			if options.Since, err = readCheckpointFile(sinceFile); err != nil {
				return err
			}
		}
		file, _, err := openInput(cmd, args[0])
		if err != nil {
			return err
		}
		defer file.Close()
		result, err := verifyExport(charset.NewReader(file), options, recompute)
		if *asJSON {
			err = errors.Join(err, printJSON(cmd, result))
		} else if result.Report != nil {
			result.print(cmd.OutOrStdout())
		}
		if err == nil {
			return nil
		}
		if result.Line == 1 {
			err = fmt.Errorf("%w\nIt must be as 'substrate audit export' wrote it: not compressed, and not reformatted", err)
		}
		return fmt.Errorf("%s does not verify: %w", args[0], err)
	}
	return cmd
}

func verifyExport(r io.Reader, options audit.Options, recompute bool) (v verification, err error) {
	var scores score.Recomputer
	if recompute {
		options.Visit = scores.Add
	}
	v.Report, err = audit.Verify(r, options)
	if v.Report != nil && recompute {
		v.Recomputed = new(scores.Result())
	}
	if err == nil && recompute {
		if len(v.Recomputed.Differences) > 0 {
			first := v.Recomputed.Differences[0]
			v.Seq, err = &first.Seq, fmt.Errorf("record %d: %s", first.Seq, first.Reason)
		} else if v.Recomputed.UnknownScoring > 0 {
			v.Seq = &v.Recomputed.FirstUnknown
			err = fmt.Errorf("record %d: it claims a scoring version that this program does not know, so its scores cannot be checked; "+
				"verify with the release that wrote it", *v.Seq)
		}
	}
	if fault, ok := errors.AsType[*audit.Error](err); ok {
		v.Seq, v.Line = fault.Seq, fault.Line
	}
	v.OK = err == nil
	if !v.OK {
		v.Error = strings.ToValidUTF8(err.Error(), "?")
	}
	return v, err
}

func (v *verification) print(w io.Writer) {
	verdict := "Verified"
	switch {
	case v.Gaps > 0:
		verdict = "The chain is intact, but records are withheld"
	case v.Unexplained > 0:
		verdict = "Some records are damaged"
	case v.Recomputed == nil:
		verdict = "Verified, but for the scores, which were not checked"
	case v.Recomputed.Differ > 0:
		verdict = "The log is intact, but its scores are wrong"
	case !v.OK:
		verdict = "The log is intact, but its scores do not verify"
	case v.Damaged > 0:
		verdict = "Verified, but for the damaged records, whose loss is recorded"
	}
	fmt.Fprintf(w, "%s: %d records of %s, with root %s\n", verdict, v.Records, term.Line(v.Origin), v.Root)
	row := func(name string, n uint64, meaning string) []string {
		return []string{"", name, fmt.Sprint(n), meaning}
	}
	term.Table(w, [][]string{
		row("disclosed", v.Disclosed, "shown whole"),
		row("text withheld", v.TextWithheld, "shown without their words"),
		row("expired", v.Expired, "a record says that their words were destroyed"),
		row("withheld", v.Withheld, "only their leaves are shown"),
		row("erased", v.Erased, "a record says that their child was erased"),
	})
	if v.Damaged > 0 {
		fmt.Fprintf(w, "Damaged: %d records, or their words, cannot be read; for %d of them no restore has recorded the loss.\n", v.Damaged, v.Unexplained)
	}
	if v.Gaps > 0 {
		fmt.Fprintf(w, "Gaps: %d of the withheld records have no recorded reason. Ask the operator why.\n", v.Gaps)
	}
	if v.OnlyAgent != "" {
		fmt.Fprintf(w, "Scope: only the agent with pseudonym %s. This says nothing of the others.\n", v.OnlyAgent)
	}
	e := v.Evidence
	fmt.Fprintf(w, "Evidence: %d disclosed records give credit, each with a snippet; %d of them came before their turn's text.\n", e.Credit, e.Unverified)
	fmt.Fprintf(w, "Quotes marked verified: %d found in their turns, %d not checked (text left out, or too far back).\n", e.Found, e.Unchecked)
	for _, r := range v.Restores {
		from, _ := r.Open() // It has been verified.
		fmt.Fprintf(w, "Restored: from a backup of the first %d records, whose origin was %s.\n", from.Size, term.Line(from.Origin))
	}
	if v.Since != nil {
		fmt.Fprintf(w, "Since: the log has only grown from the earlier checkpoint's %d records.\n", *v.Since)
	}
	if r := v.Recomputed; r != nil {
		fmt.Fprintf(w, "Snapshots recomputed: %d agree, %d differ.\n", r.Agree, r.Differ)
		if r.NotDisclosed+r.EventsWithheld+r.UnknownScoring > 0 {
			fmt.Fprintf(w, "Could not recompute: %d that are not disclosed, %d whose events are withheld, %d of an unknown scoring version.\n",
				r.NotDisclosed, r.EventsWithheld, r.UnknownScoring)
		}
		for _, d := range r.Differences {
			fmt.Fprintf(w, "  record %d: %s\n", d.Seq, term.Line(d.Reason))
		}
	}
}

func newAuditCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "check FILE --key KEY",
		Short:   "Check one record's proof or an erasure's receipt, offline",
		Example: "  substrate audit check receipt.json --key log.key",
		Args:    cobra.ExactArgs(1),
	}
	readKey, asJSON := addKeyFlag(cmd), addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		key, err := readKey()
		if err != nil {
			return err
		}
		proof, err := readProofFile(args[0])
		if err != nil {
			return err
		}
		head, err := proof.Inclusion.Check(key)
		isReceipt := proof.Facts != "" || proof.Pseudonym != "" || !proof.ErasedAt.IsZero()
		if err == nil && isReceipt {
			_, _, err = proof.Check(key)
		}
		switch {
		case err != nil:
			return fmt.Errorf("%s does not verify: %w", args[0], err)
		case *asJSON:
			return printJSON(cmd, struct {
				Seq              uint64    `json:"seq"`
				ErasedAt         time.Time `json:"erased_at,omitzero"`
				audit.Checkpoint `json:",embed"`
			}{proof.Seq, proof.ErasedAt.UTC(), head})
		}
		fmt.Fprintf(cmd.OutOrStdout(), "Verified: record %d is among the %d of %s.\n", proof.Seq, head.Size, term.Line(head.Origin))
		if isReceipt {
			fmt.Fprintf(cmd.OutOrStdout(), "It erased the agent with pseudonym %s at %s.\n", proof.Pseudonym, proof.ErasedAt.UTC().Format(time.RFC3339))
		}
		return nil
	}
	return cmd
}

// addKeyFlag adds --key, and returns what reads it.
func addKeyFlag(cmd *cobra.Command) func() (string, error) {
	value := cmd.Flags().String("key", "", "the log's verifier `KEY`, or a file that holds it")
	_ = cmd.MarkFlagRequired("key") // The flag is defined above.
	return func() (key string, err error) {
		if _, err = audit.Origin(*value); err == nil {
			return *value, nil
		}
		if key, err = readPastedFile(*value); err == nil {
			_, err = audit.Origin(key)
		}
		if err != nil {
			return "", usagef("--key is neither a verifier key nor a file that holds one; 'substrate audit key' prints it")
		}
		return key, nil
	}
}

// readCheckpointFile reads a signed note, or JSON that has one, such as a proof or a receipt.
func readCheckpointFile(path string) (string, error) {
	content, err := readPastedFile(path)
	if err != nil {
		return "", fmt.Errorf("--since: %w", err)
	}
	var holder struct {
		Checkpoint string `json:"checkpoint"`
	}
	if json.Unmarshal([]byte(content), &holder) == nil && holder.Checkpoint != "" {
		return holder.Checkpoint, nil
	}
	return content + "\n", nil
}

// readProofFile reads a receipt, or a proof, which is part of one.
func readProofFile(path string) (proof audit.Receipt, err error) {
	content, err := readPastedFile(path)
	if err != nil {
		return proof, err
	}
	if err = json.Unmarshal([]byte(content), &proof); err == nil && proof.Checkpoint == "" {
		err = errors.New("it has no checkpoint")
	}
	if err != nil {
		err = fmt.Errorf("%s is not one proof or receipt, as 'substrate audit prove' and 'substrate erase' print them: %w", path, err)
	}
	return proof, err
}
