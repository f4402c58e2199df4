package intake

import (
	"bufio"
	"bytes"
	"io"
	"slices"
)

// A tabQuoter gives tab-separated text the quoting of CSV. Spreadsheets quote their cells already.
// But psql, mysql and scripts never do, and there a quotation mark is only a character: read as
// CSV, one that opens a cell would swallow the rows up to the next.
type tabQuoter struct {
	lines   *bufio.Reader
	pending []byte
	ahead   []byte // the next line
	err     error  // what followed it
	tabs    int    // in the last line that was a whole row
	inCell  bool   // a quoted cell runs on from the line before
}

func newTabQuoter(r io.Reader) *tabQuoter {
	q := &tabQuoter{lines: bufio.NewReader(r)}
	q.readAhead()
	return q
}

func (q *tabQuoter) readAhead() {
	q.ahead = nil
	for q.err == nil && len(q.ahead) <= maxRowBytes && !bytes.HasSuffix(q.ahead, []byte("\n")) {
		piece, err := q.lines.ReadSlice('\n')
		q.ahead = append(q.ahead, piece...)
		if err != bufio.ErrBufferFull { //nolint:errorlint // ReadSlice returns it bare.
			q.err = err
		}
	}
}

func (q *tabQuoter) Read(p []byte) (int, error) {
	if len(q.pending) == 0 {
		if len(q.ahead) == 0 {
			return 0, q.err
		}
		line := q.ahead
		q.readAhead()
		q.pending = q.quote(line)
	}
	n := copy(p, q.pending)
	q.pending = q.pending[n:]
	return n, nil
}

func (q *tabQuoter) quote(line []byte) []byte {
	tab, mark := []byte("\t"), []byte(`"`)
	text := bytes.TrimRight(line, "\r\n")
	tabs, continued := bytes.Count(text, tab), q.inCell
	open, wellFormed := scanQuotes(text, continued)
	// A spreadsheet's cell of several lines leaves this line or the next short of tabs.
	standsAlone := tabs >= q.tabs && (len(q.ahead) == 0 || bytes.Count(q.ahead, tab) >= tabs)
	if continued || wellFormed && (!open || !standsAlone) {
		q.inCell = open
		if !continued && !open && len(text) > 0 {
			q.tabs = tabs
		}
		return line
	}
	q.tabs = tabs
	cells := bytes.ReplaceAll(bytes.ReplaceAll(text, mark, []byte(`""`)), tab, []byte("\"\t\""))
	return slices.Concat(mark, cells, mark, line[len(text):])
}

// scanQuotes reports whether a line ends inside a quoted cell, and whether each one that closes ends its cell.
func scanQuotes(line []byte, inCell bool) (open, wellFormed bool) {
	for i := 0; i < len(line); i++ {
		last := i == len(line)-1
		switch {
		case line[i] != '"':
		case !inCell:
			inCell = i == 0 || line[i-1] == '\t'
		case !last && line[i+1] == '"':
			i++
		case last || line[i+1] == '\t':
			inCell = false
		default:
			return false, false
		}
	}
	return inCell, true
}
