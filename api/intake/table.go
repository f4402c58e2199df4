package intake

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/teachclaw/substrate/ledger/charset"
)

// maxRowBytes bounds a row, so that a quote left open cannot swallow a whole file.
const maxRowBytes = 1 << 20

// A Row is one row of a table.
type Row struct {
	Line  int      // where it starts in the file, from 1
	Cells []string // one for each column of the header, with no white space at either end

	exact []string // in a workbook, the numbers behind the cells
}

// Exact returns a cell as a number or a time is best read from it. A workbook may show one rounded, or a date with no year.
func (r Row) Exact(cell int) string {
	if cell < len(r.exact) && r.exact[cell] != "" {
		return r.exact[cell]
	}
	return r.Cells[cell]
}

// A Table reads the rows below the header of a CSV or TSV file or a [Sheet], as spreadsheets save it and people type it.
type Table struct {
	Header Row

	next      func() (Row, error)
	separator rune
}

// NewTable finds the separator (comma, semicolon, tab or bar) and the header.
// The header is the first row with the most cells that known accepts, so titles
// above it are passed over. known is given each cell's [Key].
//
// The text is UTF-8, or UTF-16 with a byte order mark; see [Decode] for others.
func NewTable(r io.Reader, known func(key string) bool) (*Table, error) {
	buffered := bufio.NewReaderSize(charset.NewReader(r), headBytes)
	head, err := buffered.Peek(headBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if bytes.IndexByte(head, 0) >= 0 {
		return nil, errNotUTF8
	}
	found, err := findLayout(head, known)
	if err != nil {
		return nil, err
	}
	return newTable(newRecords(buffered, found).next, found)
}

func newTable(next func() (Row, error), found layout) (_ *Table, err error) {
	reader := &Table{next: next, separator: found.separator}
	for reader.Header.Line < found.headerLine {
		if reader.Header, err = next(); err != nil && reader.Header.Line >= found.headerLine || errors.Is(err, io.EOF) {
			return nil, err
		}
	}
	reader.Header.Cells = slices.Clone(reader.Header.Cells)
	if i := slices.IndexFunc(reader.Header.Cells, notUTF8); i >= 0 {
		return nil, &Error{Line: reader.Header.Line, Column: i + 1, Err: errNotUTF8}
	}
	return reader, nil
}

// Column returns the index of the one column whose header has the same [Key] as name.
func (r *Table) Column(name string) (int, error) {
	matches := func(header string) bool { return Key(header) == Key(name) }
	i := slices.IndexFunc(r.Header.Cells, matches)
	switch {
	case i < 0:
		return 0, r.Fault(r.Header, -1, fmt.Errorf("no column is named %s; the header has %s", Quote(name), r.Names()))
	case slices.ContainsFunc(r.Header.Cells[i+1:], matches):
		return 0, r.Fault(r.Header, i, errors.New("two columns have this name"))
	}
	return i, nil
}

// Names lists the header's cells for a message.
func (r *Table) Names() string { return quoteAll(r.Header.Cells) }

func quoteAll(list []string) string {
	const most = 30
	var names []string
	for _, name := range list {
		if len(names) == most {
			return strings.Join(names, ", ") + " and more"
		}
		names = append(names, Quote(name))
	}
	return strings.Join(names, ", ")
}

// Next returns the next row, or io.EOF. It passes over empty rows and repeats
// of the header. The row's slice of cells is reused by the next call.
func (r *Table) Next() (Row, error) {
	width := len(r.Header.Cells)
	for {
		row, err := r.next()
		if err != nil {
			return Row{}, err
		}
		if len(row.Cells) == 0 || slices.Equal(row.Cells, r.Header.Cells) {
			continue
		}
		if i := slices.IndexFunc(row.Cells, notUTF8); i >= 0 {
			return Row{}, r.Fault(row, i, errNotUTF8)
		}
		if len(row.Cells) > width && r.separator == 0 {
			return Row{}, r.Fault(row, len(row.Cells)-1, errors.New("this column has a value but no header"))
		}
		if len(row.Cells) > width {
			return Row{}, r.Fault(row, len(row.Cells)-1, fmt.Errorf(
				"the row has %d cells and the header %d; put quotes round a cell that contains %q", len(row.Cells), width, r.separator))
		}
		for len(row.Cells) < width {
			row.Cells = append(row.Cells, "")
		}
		return row, nil
	}
}

// Fault places err at a row's cell, by its index, or at the whole row if that is -1.
func (r *Table) Fault(row Row, cell int, err error) error {
	fault := &Error{Line: row.Line, Column: cell + 1, Err: err}
	if cell >= 0 && cell < len(r.Header.Cells) {
		fault.Name = r.Header.Cells[cell]
	}
	return fault
}

var errNotUTF8 = errors.New(`the text is not UTF-8; save the sheet as "CSV UTF-8", or name its encoding, such as --encoding gb18030`)

func notUTF8(cell string) bool { return !utf8.ValidString(cell) }

// records reads trimmed records, without their empty last cells.
type records struct {
	csv    *csv.Reader
	source *source
}

func newRecords(r io.Reader, l layout) *records {
	if l.bareCR {
		r = bareCRs{Reader: r}
	}
	if l.separator == '\t' {
		r = newTabQuoter(r)
	}
	source := &source{r: r, limit: maxRowBytes}
	return &records{csv: l.reader(source), source: source}
}

// next sets the row's Line even when it returns an [*Error].
func (r *records) next() (Row, error) {
	cells, err := r.csv.Read()
	raw := r.source.take(r.csv.InputOffset())
	var row Row
	fault, malformed := errors.AsType[*csv.ParseError](err)
	switch {
	case malformed && errors.Is(err, csv.ErrBareQuote):
		// A quote inside an unquoted cell is only a character. LazyQuotes is not
		// on throughout, because it also forgives a quote that is never closed.
		lazy := layout{separator: r.csv.Comma}.reader(bytes.NewReader(raw))
		lazy.LazyQuotes = true
		row.Line = fault.StartLine
		if cells, err = lazy.Read(); err != nil {
			return row, &Error{Line: row.Line, Err: err}
		}
	case malformed:
		return Row{Line: fault.StartLine}, &Error{Line: fault.StartLine, Column: len(cells) + 1,
			Err: errors.New(`a quoted cell is not closed properly; inside quotes, write " as ""`)}
	case errors.Is(err, errLongRow):
		row.Line = r.source.lines - bytes.Count(bytes.TrimLeft(raw, "\r\n"), []byte("\n")) + 1
		return row, &Error{Line: row.Line, Err: err}
	case err != nil:
		return Row{Line: maxLine}, err
	default:
		row.Line, _ = r.csv.FieldPos(0)
	}
	row.Cells = trimCells(cells)
	return row, nil
}

// trimCells trims each cell in place, and drops the empty ones at the end.
func trimCells(cells []string) (filled []string) {
	for i, cell := range cells {
		cells[i] = strings.TrimFunc(cell, isPadding)
		if cells[i] != "" {
			filled = cells[:i+1]
		}
	}
	return filled
}

// bareCRs reads a carriage return as a line's end. It leaves bytes that are not UTF-8 as they are.
type bareCRs struct{ io.Reader }

func (b bareCRs) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	copy(p, bytes.ReplaceAll(p[:n], []byte("\r"), []byte("\n")))
	return n, err
}

const maxLine = 1<<31 - 1

var errLongRow = fmt.Errorf("the row is longer than %d MiB; is a quote left open?", maxRowBytes>>20)

// source keeps the bytes of the row being read, and bounds them.
type source struct {
	r     io.Reader
	limit int
	held  bytes.Buffer
	taken int64
	lines int // line ends taken
}

func (s *source) Read(p []byte) (int, error) {
	if s.held.Len() > s.limit {
		return 0, errLongRow
	}
	n, err := s.r.Read(p)
	s.held.Write(p[:n])
	return n, err
}

// take gives up the bytes before offset. They are good until the next Read.
func (s *source) take(offset int64) []byte {
	raw := s.held.Next(int(offset - s.taken))
	s.taken = offset
	s.lines += bytes.Count(raw, []byte("\n"))
	return raw
}
