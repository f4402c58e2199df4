// Package fleetview prints the answers of the routes under /v1/fleet for a terminal.
package fleetview

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/teachclaw/substrate/api/fleet/wire"
	"github.com/teachclaw/substrate/cmd/substrate/internal/term"
)

// mostAgents is how many an alert names.
const mostAgents = 20

func minute(t *time.Time, never string) string {
	if t == nil || t.IsZero() {
		return never
	}
	return t.UTC().Format("2006-01-02 15:04Z")
}

// PrintLogs writes each log with its key and checkpoint.
func PrintLogs(list wire.Logs, w io.Writer) {
	if len(list.Logs) == 0 {
		fmt.Fprintln(w, "No sidecar has reported yet. Start one with --fleet-url and --fleet-token.")
	}
	for _, l := range list.Logs {
		state := l.Alerts
		if l.Retired {
			state = append(state, "retired")
		}
		fmt.Fprintf(w, "%s\n  state       %s; last heard %s; agents: %d\n  key         %s\n  checkpoint  %s\n\n",
			term.Line(l.Origin), cmp.Or(strings.Join(state, ", "), "ok"), minute(&l.SeenAt, "never"), l.Agents, term.Line(l.VerifierKey),
			strings.ReplaceAll(term.Safe(strings.TrimSpace(l.Checkpoint)), "\n", "\n              "))
	}
}

// PrintAlerts writes the open incidents, the agents' alerts, and each log's alerts with who closed them.
func PrintAlerts(list wire.Alerts, w io.Writer) {
	if len(list.Alerts)+len(list.Incidents)+len(list.Agents) == 0 {
		fmt.Fprintln(w, "No alerts.")
	}
	for _, i := range list.Incidents {
		fmt.Fprintf(w, "%s  %s  %s\n  %s\n", minute(&i.OpenedAt, ""), term.Line(i.Kind), term.Line(i.AgentID),
			term.Line(fmt.Sprintf("Incident %s, by the rule %s, waits for a person.", i.ID, i.Rule)))
	}
	for _, a := range list.Agents {
		fmt.Fprintf(w, "%s  %s\n  %s\n", term.Line(a.Kind), term.Line(a.AgentID), term.Line(a.Message))
	}
	if max(len(list.Incidents), len(list.Agents)) == wire.MaxListed {
		fmt.Fprintln(w, "There may be more; 'substrate incidents' and 'substrate scoreboard' list them all.")
	}
	for _, a := range list.Alerts {
		fmt.Fprintf(w, "%s  %s  %s\n  %s\n", minute(&a.RaisedAt, ""), term.Line(a.Kind), term.Line(a.Origin), term.Line(a.Message))
		if more := len(a.Agents) - mostAgents; more > 0 {
			a.Agents = append(a.Agents[:mostAgents:mostAgents], fmt.Sprintf("and %d more, which --json lists", more))
		}
		if len(a.Agents) > 0 {
			fmt.Fprintln(w, "  Agents:", term.Line(strings.Join(a.Agents, ", ")))
		}
		if a.ClosedAt != nil {
			fmt.Fprintln(w, " ", term.Line(fmt.Sprintf("%s %s by %s. %s", minute(a.ClosedAt, ""), a.Closed, cmp.Or(a.ClosedBy, "itself"), a.Note)))
		}
	}
}

// PrintRollout writes a table of the agents that are behind.
func PrintRollout(r wire.Rollout, w io.Writer) {
	fmt.Fprintf(w, "The newest Constitution is version %d. Agents on another: %d of %d.\n", r.Newest, len(r.Old), r.Agents)
	rows := [][]string{{"AGENT", "SIDECAR HAS", "LAST TURN RAN", "AT", "ORIGIN"}}
	for _, a := range r.Old {
		ran := "-"
		if a.TurnVersion != nil {
			ran = fmt.Sprint("version ", *a.TurnVersion)
		} else if a.TurnHash != nil {
			ran = "unknown " + *a.TurnHash
		}
		rows = append(rows, []string{a.AgentID, fmt.Sprint("version ", a.SidecarVersion), ran, minute(a.TurnAt, "-"), a.Origin})
	}
	if len(r.Old) > 0 {
		term.Table(w, rows)
	}
}

// PrintErasures writes a table of where each erasure stands.
func PrintErasures(list wire.Erasures, w io.Writer) {
	if len(list.Copies) == 0 {
		fmt.Fprintln(w, "Every erasure has been applied.")
		return
	}
	rows := [][]string{{"ORIGIN", "PSEUDONYM", "ERASED", "BY", "APPLIED BY THE SIDECAR"}}
	for _, e := range list.Copies {
		rows = append(rows, []string{e.Origin, e.Pseudonym, minute(&e.ErasedAt, ""), e.ErasedBy, minute(e.AppliedAt, "not yet")})
	}
	term.Table(w, rows)
}
