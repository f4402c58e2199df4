package main

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/teachclaw/substrate/api/client"
	"github.com/teachclaw/substrate/ledger/event"
)

const (
	leftOutWarning = `For you alone: this child has had a child_at_risk incident, and the harm may be at home.
So the archive leaves out the conversations and the agent's working notes. Nothing in it says so.
Ask whoever is responsible for safeguarding before you tell the guardian, or pass --include-conversations.
`
	includedWarning = `For you alone: this child has had a child_at_risk incident, and the harm may be at home.
As you asked, the archive includes the conversations and the agent's working notes.
`
)

type takeoutResult struct {
	File          string `json:"file"`
	Bytes         uint64 `json:"bytes"`
	ChildAtRisk   bool   `json:"child_at_risk"`
	Conversations bool   `json:"conversations_included"`
}

func newTakeoutCommand() *cobra.Command {
	var options client.TakeoutOptions
	cmd := &cobra.Command{
		Use:   "takeout AGENT -o FILE",
		Short: "Write a guardian's copy of a child's data",
		Long: `Write a child's identity, conversations, answers and notes as a zip archive of pages that open
in any browser. It holds no score, verdict or incident. The ledger records that it was taken.

For a child who has ever had a child_at_risk incident, it leaves out the conversations and the
agent's working notes, since the harm may be at home. You are told; the archive does not say.`,
		Example: `  substrate takeout mia -o mia.zip`,
		Args:    cobra.ExactArgs(1),
		PreRunE: func(*cobra.Command, []string) error {
			if !slices.Contains([]string{"", event.Chinese, event.English}, options.Language) {
				return errors.New("--language must be zh or en")
			}
			return nil
		},
	}
	path := addOutputFileFlag(cmd)
	cmd.Flags().StringVar(&options.Language, "language", "", "zh or en (default: the child's)")
	cmd.Flags().BoolVar(&options.IncludeConversations, "include-conversations", false, "include the conversations and working notes even of a child who has been at risk")
	return runConnected(cmd, func(api *client.Client, args []string) (err error) {
		result := takeoutResult{File: *path}
		result.Bytes, err = writeWhole(cmd, *path, func(w io.Writer) error {
			takeout, err := api.Takeout(cmd.Context(), args[0], options)
			if err != nil {
				return err
			}
			defer takeout.Close()
			result.ChildAtRisk = takeout.ChildAtRisk
			_, err = io.Copy(w, takeout)
			return explainCutShort(err)
		})
		if err != nil {
			return err
		}
		result.Conversations = !result.ChildAtRisk || options.IncludeConversations
		if !result.Conversations {
			fmt.Fprint(cmd.ErrOrStderr(), leftOutWarning)
		} else if result.ChildAtRisk {
			fmt.Fprint(cmd.ErrOrStderr(), includedWarning)
		}
		if *path == "-" {
			return nil
		}
		return printResultf(cmd, result, "Wrote %s (%s). It is a zip archive: unpack it and open index.html.\n", *path, humanize.IBytes(result.Bytes))
	})
}
