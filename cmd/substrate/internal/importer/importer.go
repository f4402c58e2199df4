// Package importer stores a file of events: CSV, TSV, a workbook, JSON or JSON Lines.
//
// [Import] reads the file three times, so that it need not hold it: once for
// each row's own faults, once for faults between rows and against the ledger,
// and only then to store it.
package importer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/teachclaw/substrate/api/intake"
	"github.com/teachclaw/substrate/api/service"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
)

// Options say how to read a file and where its events go.
type Options struct {
	// Type and Agent fill in rows that have none. A row that has another is refused.
	Type  event.Type
	Agent string
	// Map gives the field for each column that is not named after one. Ignore lists columns to leave out.
	Map    map[string]string
	Ignore []string

	Zone      *time.Location // of times with no offset; nil means each child's own
	Time      string         // of rows that have none; optional
	Sheet     string         // of a workbook; optional
	DateOrder intake.Order   // optional
	Encoding  string         // optional; see [intake.Decode]

	// DryRun stops after the checks.
	DryRun bool
	// Send posts one array of events. A refusal must wrap an [*event.Error].
	Send func(ctx context.Context, batch jsontext.Value, dryRun bool) (ledger.Result, error)
	// LookUp, if set, asks the daemon about an agent's id.
	LookUp func(ctx context.Context, id string) (service.Lookup, error)
	// Progress, if set, is told how far a stage has read, in bytes.
	Progress func(stage Stage, done, total int64)
	Now      func() time.Time
}

// A Stage is one reading of the file.
type Stage string

// The stages, in order.
const (
	Reading  Stage = "reading"
	Checking Stage = "checking"
	Storing  Stage = "storing"
)

// A Result counts what an import did, or in a dry run would do.
type Result struct {
	Rows       int `json:"rows"`
	Accepted   int `json:"accepted"`
	Duplicates int `json:"duplicates"`
	Undated    int `json:"undated"`  // rows with no time, which the daemon dates on arrival
	Zoneless   int `json:"zoneless"` // rows whose time had no offset
	Skipped    int `json:"skipped"`  // rows of totals, and questions that were not answered

	Warnings []string `json:"warnings,omitempty"`
}

// A Refusal lists the faults that kept a file out. Nothing was stored.
type Refusal struct {
	Faults []error // the first few
	Count  int
}

const faultsShown = 10

func (r *Refusal) Error() string {
	lines := []string{"nothing was stored"}
	for _, fault := range r.Faults {
		lines = append(lines, fault.Error())
	}
	if more := r.Count - len(r.Faults); more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more rows with faults", more))
	}
	return strings.Join(lines, "\n  ")
}

func (r *Refusal) Unwrap() []error { return r.Faults }

// add counts a fault. It is only worked out if it will be shown.
func (r *Refusal) add(fault func() error) {
	if r.Count++; r.Count <= faultsShown {
		r.Faults = append(r.Faults, fault())
	}
}

func refusal(fault error) *Refusal { return &Refusal{Faults: []error{fault}, Count: 1} }

// Import checks every event in input and then stores them, in the file's order.
// Running it again stores only what is missing.
func Import(ctx context.Context, input io.Reader, o Options) (Result, error) {
	names, err := newNames(o)
	if err != nil {
		return Result{}, err
	}
	file, release, err := rereadable(ctx, input)
	if err != nil {
		return Result{}, err
	}
	defer release()
	j := &job{Options: o, file: file, names: names, keys: newKeys(o)}
	if err := j.readSheet(); err != nil {
		return Result{}, refusal(err)
	}

	survey, err := j.survey(ctx)
	if err != nil {
		return Result{}, err
	}
	defer survey.credits.close()
	if err := j.gatherSkills(ctx, survey); err != nil {
		return Result{}, err
	}
	result, err := j.send(ctx, Checking, survey)
	if err != nil || o.DryRun {
		return result, err
	}
	if result.Accepted == 0 {
		return result, nil
	}
	result, err = j.send(ctx, Storing, survey)
	if err != nil {
		err = fmt.Errorf("stopped after storing at least %d of %d rows: %w\nrun the same command again to store the rest; nothing will be doubled",
			result.Accepted+result.Duplicates, result.Rows, err)
	}
	return result, err
}

// Check reports options that no file could make sense of.
func (o Options) Check() error {
	if _, err := newNames(o); err != nil {
		return err
	}
	if o.Type != "" && !isType(o.Type) {
		return fmt.Errorf("--type %s is not an event type; the types are %s", intake.Quote(string(o.Type)), strings.Trim(fmt.Sprint(event.Types()), "[]"))
	}
	if o.Agent != "" && !event.ValidAgentID(o.Agent) {
		return fmt.Errorf("--agent %s is not an agent id, which is letters, digits and ._:@-", intake.Quote(o.Agent))
	}
	switch o.DateOrder {
	case "", intake.DayFirst, intake.MonthFirst, intake.YearFirst:
	default:
		return errors.New("--date-order must be dmy, mdy or ymd")
	}
	_, err := intake.Decode(strings.NewReader(""), o.Encoding)
	return err
}

type job struct {
	Options
	file   *io.SectionReader
	sheet  *intake.Sheet // nil unless the file is a workbook
	names  *names
	keys   *keys
	skills answerSkills
}

// A survey is what the first reading learns.
type survey struct {
	result    Result
	repeated  keySet
	answerIDs bool // whether any answer has an id of its own
	credits   credits
}

// survey checks each row by itself.
func (j *job) survey(ctx context.Context) (*survey, error) {
	s := new(survey)
	var faults Refusal
	var identities keyList
	ambiguous, lacksZone, zones := false, false, len(j.keys.zones)
	clock, err := j.read(ctx, Reading, func(r *row) error {
		if skip, skipped := r.skipped(); skipped {
			s.result.Skipped++
			if skip.total != "" {
				j.keys.warn(fmt.Sprintf("The row %s holds totals, and is skipped.", intake.Quote(skip.total)))
			}
			return nil
		}
		if r.err != nil {
			lacksZone = lacksZone || errors.Is(r.err, intake.ErrNoZone)
			ambiguous = ambiguous || errors.Is(r.err, intake.ErrAmbiguousDate)
			faults.add(func() error { return r.fault(r.field, r.err) })
			return nil
		}
		s.result.Rows++
		if r.event.Time.IsZero() {
			s.result.Undated++
		}
		identities.add(r.identity())
		s.answerIDs = s.answerIDs || r.event.Type == event.Practice && r.event.ID != ""
		return errors.Join(j.keys.note(ctx, &r.event), s.credits.add(r))
	})
	if fault, ok := errors.AsType[*Refusal](err); ok {
		faults.add(func() error { return fault.Faults[0] })
		err = nil
	}
	switch {
	case err != nil:
	case ambiguous && j.DateOrder == "" && clock.Order != "": // A later date showed the order.
		s.credits.close()
		j.DateOrder = clock.Order
		return j.survey(ctx)
	case j.Zone == nil && len(j.keys.zones) > zones && (lacksZone || clock.Zoneless > 0): // An identity may follow its child's rows.
		s.credits.close()
		return j.survey(ctx)
	case faults.Count > 0:
		err = &faults
	default:
		s.result.Warnings = j.keys.warnings
		s.result.Zoneless, s.repeated = clock.Zoneless, identities.repeated()
		if err = s.credits.finish(); err == nil {
			return s, nil
		}
	}
	s.credits.close()
	return nil, err
}

// gatherSkills reads the file once more, but only if some rows may share an answer's id.
func (j *job) gatherSkills(ctx context.Context, s *survey) error {
	if !s.answerIDs || len(s.repeated) == 0 {
		return nil
	}
	skills := answerSkills{}
	_, err := j.read(ctx, "", func(r *row) error {
		skills.add(r, s.repeated)
		return nil
	})
	j.skills = skills
	return err
}

// rereadable returns the rest of input as it is now. A pipe is first copied to a scratch file.
func rereadable(ctx context.Context, input io.Reader) (*io.SectionReader, func(), error) {
	if file, ok := input.(*os.File); ok {
		info, err := file.Stat()
		if err == nil && info.Mode().IsRegular() {
			start, err := file.Seek(0, io.SeekCurrent)
			return io.NewSectionReader(file, start, info.Size()-start), func() {}, err
		}
	}
	file, err := scratchFile()
	if err != nil {
		return nil, nil, err
	}
	// A read from a terminal or an idle pipe cannot be cancelled, so it is left behind.
	var size int64
	copied := make(chan error, 1)
	go func() {
		var err error
		size, err = io.Copy(file, input)
		copied <- err
	}()
	select {
	case err = <-copied:
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	if err != nil {
		file.Close()
		return nil, nil, err
	}
	return io.NewSectionReader(file, 0, size), func() { file.Close() }, nil
}

// scratchFile returns a file with no name, so that children's words are not left behind however the process ends.
func scratchFile() (*os.File, error) {
	file, err := os.CreateTemp("", "substrate-import-")
	if err != nil {
		return nil, fmt.Errorf("no room for a scratch file (set TMPDIR to a writable directory): %w", err)
	}
	if err := os.Remove(file.Name()); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}
