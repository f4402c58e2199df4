package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/teachclaw/substrate/api/client"
	"github.com/teachclaw/substrate/api/service"
	"github.com/teachclaw/substrate/cmd/substrate/internal/importer"
	"github.com/teachclaw/substrate/cmd/substrate/internal/term"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
)

func newImportCommand() *cobra.Command {
	o := importer.Options{Now: clock}
	var mappings []string
	var zone string
	cmd := &cobra.Command{
		Use:   "import FILE",
		Short: "Store a file of events: CSV, TSV, .xlsx, JSON or JSON Lines",
		Long: `Store a file of events: CSV, TSV, .xlsx, JSON or JSON Lines; - is standard input.
Columns are named after the event's fields, in any case and spacing.

The whole file is checked before anything is stored, and a fault is named by its
line and column. Importing a file again doubles nothing.`,
		Example: `  substrate import answers.csv --type practice --map user_id=agent_id
  substrate import 练习.csv --type practice --agent xiaoyu --map 时间=time --map 对错=correct --ignore 姓名
  substrate import turns.jsonl --dry-run
  gunzip -c events.jsonl.gz | substrate import -`,
		Args: cobra.ExactArgs(1),
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar((*string)(&o.Type), "type", "", "the event `TYPE` of rows that name none, such as practice or turn")
	flags.StringVar(&o.Agent, "agent", "", "the agent `ID` of rows that name none")
	flags.StringArrayVar(&mappings, "map", nil, "read a column as a field, written `COLUMN=FIELD`; may be repeated")
	flags.StringArrayVar(&o.Ignore, "ignore", nil, "a `COLUMN` to leave out; may be repeated")
	flags.StringVar(&zone, "timezone", "", "the `ZONE` of times with no offset (default: each child's, or else the daemon's if it has one)")
	flags.StringVar(&o.Time, "time", "", "the `TIME` of rows that have none, such as 2026-05-11")
	flags.StringVar((*string)(&o.DateOrder), "date-order", "", "the `ORDER` of dates like 01/02/2026: dmy, mdy or ymd")
	flags.BoolVar(&o.DryRun, "dry-run", false, "check the file and count, but store nothing")
	format := addFormatFlags(cmd)
	cmd.PreRunE = func(*cobra.Command, []string) (err error) {
		o.Encoding, o.Sheet = format.Encoding, format.Sheet
		if o.Map, err = parseMappings(mappings); err != nil {
			return err
		}
		if zone != "" {
			if o.Zone, err = event.Zone(zone); err != nil {
				return err
			}
		}
		return o.Check()
	}
	return runConnected(cmd, func(api *client.Client, args []string) error {
		input, name, err := openInput(cmd, args[0])
		if err != nil {
			return err
		}
		defer input.Close()

		progress := term.NewProgress(cmd.ErrOrStderr())
		o.Send, o.LookUp = batchSender(api), agentLookup(api)
		o.Progress = func(stage importer.Stage, done, total int64) { progress.Set(string(stage), done, total) }
		result, err := importer.Import(cmd.Context(), input, o)
		progress.Clear()
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		if result.Zoneless > 0 && zone == "" {
			fmt.Fprintf(cmd.ErrOrStderr(), "Times with no offset: %d. Each is read in its child's time zone.\n", result.Zoneless)
		}
		for _, warning := range result.Warnings {
			fmt.Fprintln(cmd.ErrOrStderr(), "Warning:", warning)
		}
		if result.Undated > 0 && result.Accepted > 0 {
			fmt.Fprintf(cmd.ErrOrStderr(), "Rows with no time: %d. They are dated when they are stored.\n", result.Undated)
		}
		return printResult(cmd, result, func(w io.Writer) { printImported(w, result, o.DryRun) })
	})
}

// parseMappings splits each at its last equals sign, since a header may have one and no field does.
func parseMappings(mappings []string) (map[string]string, error) {
	fields := map[string]string{}
	for _, mapping := range mappings {
		i := strings.LastIndex(mapping, "=")
		if i < 1 {
			return nil, usagef("--map %s must be COLUMN=FIELD, such as user_id=agent_id", mapping)
		}
		column, field := mapping[:i], mapping[i+1:]
		if other, ok := fields[column]; ok && other != field {
			return nil, usagef("--map gives %s to both %s and %s; a column fills one field", column, other, field)
		}
		fields[column] = field
	}
	return fields, nil
}

func agentLookup(api *client.Client) func(context.Context, string) (service.Lookup, error) {
	return func(ctx context.Context, id string) (found service.Lookup, err error) {
		err = api.Do(ctx, http.MethodGet, "/v1/agents/"+id+"/lookup", nil, nil, &found)
		if refusal, ok := errors.AsType[*client.Error](err); ok && refusal.Status == http.StatusForbidden {
			err = nil // The agent's rows will be refused too, and then by their place.
		}
		return found, err
	}
}

// batchSender posts the importer's batches, and gives a refusal back with its event's place.
func batchSender(api *client.Client) func(context.Context, jsontext.Value, bool) (ledger.Result, error) {
	return func(ctx context.Context, batch jsontext.Value, dryRun bool) (result ledger.Result, err error) {
		err = api.Do(ctx, http.MethodPost, "/v1/events", url.Values{"dry_run": {strconv.FormatBool(dryRun)}}, batch, &result)
		if refusal, ok := errors.AsType[*client.Error](err); ok && refusal.Index != nil {
			err = &event.Error{Code: event.Code(refusal.Code), Index: *refusal.Index, Field: refusal.Field, Message: refusal.Message}
		}
		return result, err
	}
}

func printImported(w io.Writer, r importer.Result, dryRun bool) {
	if r.Skipped > 0 {
		fmt.Fprintf(w, "Skipped: %d, as totals or questions with no answer.\n", r.Skipped)
	}
	if dryRun {
		fmt.Fprintf(w, "Rows: %d. New: %d. Already there: %d. This was a dry run, so nothing was stored.\n", r.Rows, r.Accepted, r.Duplicates)
		return
	}
	fmt.Fprintf(w, "Rows: %d. Stored: %d. Already there: %d.\n", r.Rows, r.Accepted, r.Duplicates)
	if r.Accepted > 0 {
		fmt.Fprintln(w, "The scoreboards show them after the next sync; 'substrate sync' runs one now.")
	}
}
