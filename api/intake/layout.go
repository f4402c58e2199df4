package intake

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"unicode"
)

// The header must lie this near the start of a file.
const (
	headBytes = 64 << 10
	headRows  = 50
)

func isPadding(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' || r == '\u200b' || r == 0x1a }

// A layout is how a file lays out its table.
type layout struct {
	separator  rune
	bareCR     bool // lines end as on classic Mac OS, which Excel still offers
	headerLine int
}

func (l layout) reader(r io.Reader) *csv.Reader {
	reader := csv.NewReader(r)
	reader.Comma = l.separator
	reader.FieldsPerRecord = -1
	reader.ReuseRecord = true
	reader.TrimLeadingSpace = l.separator != '\t' // It would trim empty cells away.
	return reader
}

// A bestHeader is the likeliest header among the rows offered so far.
type bestHeader struct{ line, known, width int }

// offer reports whether row is a likelier header: it has more known names or,
// failing any, it is the first row of several cells.
func (h *bestHeader) offer(row Row, known func(key string) bool) bool {
	count := 0
	for _, cell := range row.Cells {
		if known(Key(cell)) {
			count++
		}
	}
	wider := count == h.known && h.width < min(len(row.Cells), 2) && (count == 0 || row.Line <= h.line)
	if count <= h.known && !wider {
		return false
	}
	*h = bestHeader{line: row.Line, known: count, width: len(row.Cells)}
	return true
}

// findLayout tries each separator on the start of a file, and keeps the one that shows the best header.
func findLayout(head []byte, known func(key string) bool) (layout, error) {
	var best layout
	var header bestHeader
	var firstFault error
	cr, lf := bytes.IndexByte(head, '\r'), bytes.IndexByte(head, '\n')
	for _, separator := range ",;\t|" {
		try := layout{separator: separator, bareCR: cr >= 0 && (lf < 0 || lf > cr+2)}
		rows := newRecords(bytes.NewReader(head), try)
		for range headRows {
			row, err := rows.next()
			if errors.Is(err, io.EOF) {
				break
			}
			if firstFault == nil {
				firstFault = err
			}
			if header.offer(row, known) {
				best = try
			}
		}
	}
	switch {
	case header.known == 0 && firstFault != nil && header.width < 2:
		return layout{}, firstFault
	case header.width == 0:
		return layout{}, errors.New("the file is empty")
	}
	best.headerLine = header.line
	return best, nil
}
