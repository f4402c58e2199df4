package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/api/client"
	"github.com/teachclaw/substrate/cmd/substrate/internal/term"
	"github.com/teachclaw/substrate/compose/report"
	"github.com/teachclaw/substrate/ledger/event"
)

func newReportCommand() *cobra.Command {
	var options client.ReportOptions
	var asHTML, asLink bool
	var ttl time.Duration
	cmd := &cobra.Command{
		Use:   "report AGENT",
		Short: "Print what a child has learned, for a parent or a teacher",
		Long: `Print what a child has practised, has mastered and is still working on, with the notes
meant for the reader. A report never holds the agent's scores.`,
		Example: `  substrate report mia
  substrate report mia --reader teacher --html > mia.html
  substrate report mia --link --url https://tutor.example.org   # to send to a parent`,
		Args: cobra.ExactArgs(1),
	}
	connection, asJSON := addConnectionFlags(cmd), addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case !slices.Contains([]auth.Role{"", auth.Parent, auth.Teacher}, auth.Role(options.Reader)):
			return usagef("--reader must be parent or teacher")
		case !slices.Contains([]string{"", event.Chinese, event.English}, options.Language):
			return usagef("--language must be zh or en")
		case options.Weeks < 1 || options.Weeks > report.MaxWeeks:
			return usagef("--weeks must be from 1 to %d", report.MaxWeeks)
		case asHTML && asLink:
			return usagef("choose one of --html and --link")
		case asLink:
			return printReportLink(cmd, connection, args[0], options, ttl)
		}
		api, err := connection.client()
		if err != nil {
			return err
		}
		if asHTML {
			page, err := api.ReportPage(cmd.Context(), args[0], options)
			if err == nil {
				_, err = io.WriteString(cmd.OutOrStdout(), term.Safe(page))
			}
			return err
		}
		r, err := api.Report(cmd.Context(), args[0], options)
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd, r)
		}
		for _, path := range r.Withheld {
			fmt.Fprintf(cmd.ErrOrStderr(), "warning: part of the note %s is withheld, because it reveals the agent's scores\n", term.Line(path))
		}
		printFamilyReport(cmd.OutOrStdout(), &r)
		return nil
	}
	flags := cmd.Flags()
	flags.StringVar(&options.Reader, "reader", "", "parent or teacher (default: the token's role, else parent)")
	flags.StringVar(&options.Language, "language", "", "zh or en (default: the child's)")
	flags.IntVar(&options.Weeks, "weeks", report.DefaultWeeks, "how many weeks of practice to show")
	flags.BoolVar(&asHTML, "html", false, "print a page to save, send or print")
	flags.BoolVar(&asLink, "link", false, "print a link that opens the report in a browser; needs --data")
	addTTLFlag(cmd, &ttl, "how long a link lasts")
	return cmd
}

// printReportLink mints a token for the link, so that one with more rights is never handed to a family.
func printReportLink(cmd *cobra.Command, c *connection, agent string, o client.ReportOptions, ttl time.Duration) error {
	if strings.HasPrefix(c.address(), "unix:") {
		return usagef("a browser cannot open a Unix socket; give the address that families use with --url")
	}
	grant := auth.Grant{Role: cmp.Or(auth.Role(o.Reader), auth.Parent), Agent: agent, Expires: expiryIn(ttl)}
	if err := grant.Validate(); err != nil {
		return usageError{err}
	}
	if err := checkAgentExists(cmd, c.data, agent); err != nil {
		return err
	}
	token, err := mint(cmd, c.data, grant)
	if err != nil {
		return err
	}
	api, err := newClient(c.address(), token)
	if err != nil {
		return err
	}
	if o.Weeks == report.DefaultWeeks {
		o.Weeks = 0
	}
	link := api.ReportLink(agent, o)
	return printResultf(cmd, struct {
		Link    string    `json:"link"`
		Expires time.Time `json:"expires_at"`
	}{Link: link, Expires: grant.Expires}, "%s\n", link)
}

// checkAgentExists asks the daemon of a data directory, at its own address and not the one that families use.
func checkAgentExists(cmd *cobra.Command, data, agent string) error {
	if _, err := readSecret(data); err != nil {
		return err
	}
	local := connection{data: data, cmd: cmd}
	api, err := local.client()
	if err == nil {
		_, err = api.Scoreboard(cmd.Context(), agent, time.Time{})
	}
	if errors.Is(err, client.ErrUnreachable) {
		fmt.Fprintf(cmd.ErrOrStderr(), "warning: the child's id was not checked: %v\n", err)
		return nil
	}
	return err
}

func printFamilyReport(w io.Writer, r *report.Report) {
	for i, section := range r.Sections() {
		if i > 0 {
			fmt.Fprintln(w)
		}
		fmt.Fprintln(w, term.Line(section.Title))
		term.Table(w, section.Table)
		if section.Text != "" {
			fmt.Fprintln(w, term.Safe(section.Text))
		}
	}
}
