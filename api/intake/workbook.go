package intake

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"
)

// maxWorkbookBytes bounds a workbook once unzipped, since a sheet is held in memory.
const maxWorkbookBytes = 128 << 20

// IsWorkbook reports whether a file starts as a spreadsheet's own formats do.
func IsWorkbook(head []byte) bool {
	return bytes.HasPrefix(head, []byte("PK\x03\x04")) || bytes.HasPrefix(head, []byte("\xd0\xcf\x11\xe0"))
}

// A Sheet is the rows of one sheet of a workbook.
type Sheet struct {
	// Since1904 says that its dates count days from 1904, as those of old Macs do.
	Since1904 bool

	rows []Row
}

// ReadSheet reads the sheet of that name from an .xlsx workbook.
// The name may be empty where only one visible sheet has anything in it.
func ReadSheet(r io.Reader, name string) (*Sheet, error) {
	// With both limits alike, no part of it is unzipped into a file.
	limits := excelize.Options{UnzipSizeLimit: maxWorkbookBytes, UnzipXMLSizeLimit: maxWorkbookBytes}
	book, err := excelize.OpenReader(io.LimitReader(r, maxWorkbookBytes), limits)
	if err != nil {
		return nil, fmt.Errorf(`this is not an .xlsx workbook of at most %d MiB unzipped and with no password (%w); save the sheet as .xlsx or "CSV UTF-8"`, maxWorkbookBytes>>20, err)
	}
	defer book.Close()
	name, err = chooseSheet(book, name)
	if err != nil {
		return nil, err
	}
	sheet, err := readSheet(book, name)
	if err != nil {
		return nil, fmt.Errorf("the sheet %s is damaged: %w", Quote(name), err)
	}
	return sheet, nil
}

func chooseSheet(book *excelize.File, wanted string) (string, error) {
	var filled []string
	for _, name := range book.GetSheetList() {
		if wanted != "" && Plain(name) == Plain(wanted) {
			return name, nil
		}
		if visible, _ := book.GetSheetVisible(name); visible && hasCells(book, name) {
			filled = append(filled, name)
		}
	}
	switch {
	case len(filled) == 0:
		return "", errors.New(`it has no sheet with cells; save it as .xlsx or "CSV UTF-8"`)
	case wanted != "":
		return "", fmt.Errorf("no sheet is named %s; the workbook has %s", Quote(wanted), quoteAll(filled))
	case len(filled) > 1:
		return "", fmt.Errorf("the workbook has several sheets; choose one with --sheet: %s", quoteAll(filled))
	}
	return filled[0], nil
}

// hasCells is true of a sheet that cannot be read, so that reading it gives the cause.
func hasCells(book *excelize.File, name string) bool {
	rows, err := book.Rows(name)
	if err != nil {
		return true
	}
	defer rows.Close()
	for rows.Next() {
		if cells, err := rows.Columns(); err != nil || len(cells) > 0 {
			return true
		}
	}
	return false
}

func readSheet(book *excelize.File, name string) (*Sheet, error) {
	// This call parses the whole sheet. GetRows would end at a fault without a word.
	merged, err := book.GetMergeCells(name)
	if err != nil {
		return nil, err
	}
	shown, shownErr := book.GetRows(name)
	stored, storedErr := book.GetRows(name, excelize.Options{RawCellValue: true})
	properties, propertiesErr := book.GetWorkbookProps()
	if err := errors.Join(shownErr, storedErr, propertiesErr); err != nil {
		return nil, err
	}
	sheet := &Sheet{Since1904: properties.Date1904 != nil && *properties.Date1904, rows: make([]Row, len(stored))}
	for i := range stored {
		row := Row{Line: i + 1, Cells: make([]string, len(stored[i])), exact: stored[i]}
		if i < len(shown) {
			copy(row.Cells, shown[i])
		}
		for column, value := range row.exact {
			number, err := strconv.ParseFloat(value, 64)
			switch {
			case err != nil:
				row.exact[column] = ""
			case strings.Contains(row.Cells[column], "E+") && number < 1e15: // Only the display is rounded.
				row.exact[column] = strconv.FormatFloat(number, 'f', -1, 64)
				row.Cells[column] = row.exact[column]
			}
		}
		sheet.rows[i] = row
	}
	for _, area := range merged {
		sheet.fillDown(area)
	}
	return sheet, nil
}

// fillDown gives the value of merged cells, such as a pupil's id, to every row that they span.
func (s *Sheet) fillDown(area excelize.MergeCell) {
	column, top, err := excelize.CellNameToCoordinates(area.GetStartAxis())
	right, bottom, endErr := excelize.CellNameToCoordinates(area.GetEndAxis())
	if err != nil || endErr != nil || right != column || top > len(s.rows) || column > len(s.rows[top-1].Cells) {
		return
	}
	first := s.rows[top-1]
	for i := top; i < min(bottom, len(s.rows)); i++ {
		if row := &s.rows[i]; len(row.Cells) > 0 {
			missing := make([]string, max(0, column-len(row.Cells)))
			row.Cells, row.exact = append(row.Cells, missing...), append(row.exact, missing...)
			row.Cells[column-1], row.exact[column-1] = first.Cells[column-1], first.exact[column-1]
		}
	}
}

// Table finds the sheet's header as [NewTable] does. It may be called again, to read the rows anew.
func (s *Sheet) Table(known func(key string) bool) (*Table, error) {
	var header bestHeader
	for _, row := range s.rows[:min(len(s.rows), headRows)] {
		row.Cells = trimCells(slices.Clone(row.Cells))
		header.offer(row, known)
	}
	if header.width == 0 {
		return nil, fmt.Errorf("the sheet's first %d rows are empty", headRows)
	}
	rest := s.rows
	next := func() (Row, error) {
		if len(rest) == 0 {
			return Row{}, io.EOF
		}
		row := rest[0]
		rest, row.Cells = rest[1:], trimCells(slices.Clone(row.Cells))
		return row, nil
	}
	return newTable(next, layout{headerLine: header.line})
}
