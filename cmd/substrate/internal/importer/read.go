package importer

import (
	"bufio"
	"context"
	"errors"
	"io"

	"github.com/teachclaw/substrate/api/intake"
	"github.com/teachclaw/substrate/ledger/event"
)

// A cell is one value of a row, with the field that it fills.
type cell struct {
	field *event.Field
	value string
	place int // the format's own note of where it is
}

// A format reads the rows of one kind of file.
type format interface {
	// next returns a row's cells, good until the next call, or io.EOF.
	next() ([]cell, error)
	// fault places err at a cell of the last row, or at the row if the cell is nil.
	fault(at *cell, err error) error
}

// A row is one row of the file, read as an event.
type row struct {
	number int // from 0
	event  event.Event
	// err says why the row is no event, and field which field is at fault, if one is.
	err   error
	field string

	format format
	cells  []cell
}

func (r *row) skipped() (skip, bool) { return errors.AsType[skip](r.err) }

// fault places err at the cell that fills field.
func (r *row) fault(field string, err error) error {
	for i := range r.cells {
		if r.cells[i].field.Name == field {
			return r.format.fault(&r.cells[i], err)
		}
	}
	return r.format.fault(nil, err)
}

// read calls visit for each row, which is good only during the call.
// A file that cannot be read on gives a [*Refusal].
func (j *job) read(ctx context.Context, stage Stage, visit func(*row) error) (*intake.Clock, error) {
	clock := &intake.Clock{Order: j.DateOrder, Since1904: j.sheet != nil && j.sheet.Since1904}
	format, fromTable, err := j.open(stage)
	if err != nil {
		return clock, refusal(err)
	}
	builder := builder{job: j, clock: clock, now: j.Now(), fromTable: fromTable}
	r := new(row)
	for number := 0; ctx.Err() == nil; number++ {
		cells, err := format.next()
		if errors.Is(err, io.EOF) {
			return clock, nil
		} else if err != nil {
			return clock, refusal(err)
		}
		*r = row{number: number, format: format, cells: cells}
		r.field, r.err = builder.build(ctx, &r.event, cells)
		if failed, ok := errors.AsType[lookupError](r.err); ok {
			return clock, failed
		}
		if j.skills != nil {
			j.skills.join(r)
		}
		if err := visit(r); err != nil {
			return clock, err
		}
	}
	return clock, context.Cause(ctx)
}

// locate places err at a row that has been passed.
func (j *job) locate(ctx context.Context, number int, field string, err error) error {
	found := errors.New("found")
	_, _ = j.read(ctx, "", func(r *row) error { // Without its place, err is still worth showing.
		if r.number < number {
			return nil
		}
		err = r.fault(field, err)
		return found
	})
	return err
}

// open tells JSON from a table by how the text starts.
func (j *job) open(stage Stage) (f format, isTable bool, err error) {
	if j.sheet != nil {
		return j.openTable(j.sheet.Table(j.names.knows))
	}
	text, err := j.text(stage)
	if err != nil {
		return nil, false, err
	}
	head, _ := text.Peek(text.Size()) // An error will come again.
	if intake.IsJSON(head) {
		return newObjects(j, text), false, nil
	}
	return j.openTable(intake.NewTable(text, j.names.knows))
}

func (j *job) openTable(rows *intake.Table, err error) (f format, isTable bool, _ error) {
	if err == nil {
		f, err = newTable(j, rows)
	}
	return f, true, err
}

// readSheet reads the file now, if it is a workbook.
func (j *job) readSheet() (err error) {
	head := make([]byte, 4)
	_, _ = j.file.ReadAt(head, 0) // An error will come again.
	switch {
	case intake.IsWorkbook(head):
		j.sheet, err = intake.ReadSheet(j.file, j.Sheet)
	case j.Sheet != "":
		err = errors.New("--sheet is for a workbook, and this is text")
	}
	return err
}

// text starts a reading of the file. It reports progress unless stage is empty.
func (j *job) text(stage Stage) (*bufio.Reader, error) {
	var raw io.Reader = io.NewSectionReader(j.file, 0, j.file.Size())
	if stage != "" && j.Progress != nil {
		raw = io.TeeReader(raw, &meter{job: j, stage: stage})
	}
	text, err := intake.Decode(bufio.NewReaderSize(raw, 64<<10), j.Encoding)
	return bufio.NewReader(text), err
}

type meter struct {
	*job
	stage Stage
	done  int64
}

func (m *meter) Write(p []byte) (int, error) {
	m.done += int64(len(p))
	m.Progress(m.stage, m.done, m.file.Size())
	return len(p), nil
}
