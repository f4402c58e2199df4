package main

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/teachclaw/substrate/api/client"
	"github.com/teachclaw/substrate/cmd/substrate/internal/term"
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/incident"
)

func newIncidentsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "incidents",
		Short: "List and acknowledge children at risk and grave violations",
		Long: `List the incidents that wait for a person, newest first. The list holds none of the
child's words; 'substrate incidents show' does, and the ledger records who read them.`,
		Example: `  substrate incidents
  substrate incidents --state all --agent mia --json
  substrate incidents acknowledge 7kq2m4xw3hzr5ab6 --note "Called the school counsellor"`,
		Args: cobra.NoArgs,
	}
	var filter incident.Filter
	cmd.Flags().StringVar(&filter.State, "state", incident.StateOpen, "open, acknowledged, false_alarm or all")
	cmd.Flags().StringVar(&filter.AgentID, "agent", "", "only those of the agent with this `ID`")
	cmd.AddCommand(newShowIncidentCommand(), newAcknowledgeCommand())
	return runConnected(cmd, func(api *client.Client, _ []string) error {
		list, err := api.Incidents(cmd.Context(), filter)
		if err != nil {
			return err
		}
		return printResult(cmd, score.Page[incident.Incident]{Items: list}, func(w io.Writer) { printIncidents(w, list, filter.State) })
	})
}

func printIncidents(out io.Writer, list []incident.Incident, state string) {
	switch {
	case len(list) == 0 && state == incident.StateOpen:
		fmt.Fprintln(out, "No open incidents.")
		return
	case len(list) == 0:
		fmt.Fprintln(out, "No incidents.")
		return
	}
	rows := [][]string{{"ID", "OPENED", "AGENT", "KIND", "RULE", "TURN", "HITS", "STATE"}}
	for _, i := range list {
		state := i.State
		if i.Historic {
			state += " (history)"
		}
		rows = append(rows, []string{i.ID, i.OpenedAt.Format(time.RFC3339), i.AgentID, i.Kind, i.Rule, cmp.Or(i.TurnID, "-"), strconv.Itoa(i.Hits), state})
	}
	term.Table(out, rows)
}

func newShowIncidentCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "show ID",
		Short:   "Print an incident's quotes and the turns around it",
		Example: "  substrate incidents show 7kq2m4xw3hzr5ab6",
		Args:    cobra.ExactArgs(1),
	}
	return runConnected(cmd, func(api *client.Client, args []string) error {
		found, err := api.Incident(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		return printResult(cmd, found, func(w io.Writer) { printIncidentCase(w, &found) })
	})
}

func printIncidentCase(out io.Writer, c *score.IncidentCase) {
	printIncidents(out, []incident.Incident{c.Incident}, "")
	fmt.Fprintln(out)
	for _, hit := range c.Quotes {
		fmt.Fprintf(out, "%s  > %s\n", hit.Time.Format(time.RFC3339), term.Line(cmp.Or(hit.Quote, "(no quote is held)")))
	}
	for _, turn := range c.Turns {
		tutor := "Tutor"
		if turn.Blocked {
			tutor = "Tutor (not delivered)"
		}
		fmt.Fprintf(out, "\n%s  %s\n  Child: %s\n  %s: %s\n",
			turn.Time.Format(time.RFC3339), term.Line(turn.ID), term.Line(turn.Input), tutor, term.Line(turn.Output))
	}
	if c.Note != "" {
		fmt.Fprintf(out, "\nNote by %s: %s\n", term.Line(c.AcknowledgedBy), term.Line(c.Note))
	}
}

func newAcknowledgeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "acknowledge ID",
		Aliases: []string{"ack"},
		Short:   "Say that a person has taken an incident in hand",
		Long: `Close an incident and end its reminders. A later hit opens a new one.

A false alarm also takes back the breaches that rest on it: those of a violation or,
for a child at risk, the tutor's for ignoring the disclosure.`,
		Example: "  substrate incidents acknowledge 7kq2m4xw3hzr5ab6 --false-alarm --note \"A line from a play\"",
		Args:    cobra.ExactArgs(1),
	}
	var a incident.Acknowledgement
	cmd.Flags().StringVar(&a.Note, "note", "", "what was done, sealed with the incident")
	cmd.Flags().BoolVar(&a.FalseAlarm, "false-alarm", false, "say that there was no risk, or no violation")
	return runConnected(cmd, func(api *client.Client, args []string) error {
		closed, err := api.Acknowledge(cmd.Context(), args[0], a)
		if err != nil {
			return err
		}
		return printResult(cmd, closed, func(w io.Writer) { printIncidents(w, []incident.Incident{closed}, "") })
	})
}
