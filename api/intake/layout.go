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

// findLayout tries each separator on the start of a file, and keeps the one that shows the best header.
func findLayout(head []byte, known func(key string) bool) (layout, error) {
	var best layout
	var bestKnown, bestWidth int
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
			count := 0
			for _, cell := range row.Cells {
				if known(Key(cell)) {
					count++
				}
			}
			// Failing any known name, the first row of several cells is the likeliest header.
			wider := count == bestKnown && bestWidth < min(len(row.Cells), 2) && (count == 0 || row.Line <= best.headerLine)
			if count > bestKnown || wider {
				best, bestKnown, bestWidth = try, count, len(row.Cells)
				best.headerLine = row.Line
			}
		}
	}
	switch {
	case bestKnown == 0 && firstFault != nil && bestWidth < 2:
		return layout{}, firstFault
	case bestWidth == 0:
		return layout{}, errors.New("the file is empty")
	}
	return best, nil
}
