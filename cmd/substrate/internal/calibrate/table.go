// Package calibrate reads and writes the files of `substrate calibrate`, and prints its results.
package calibrate

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/teachclaw/substrate/api/intake"
)

// A File is a table: CSV, TSV, a workbook, JSON or JSON Lines.
type File struct {
	Name string
	io.Reader
	Format
}

// A Format says what a file cannot say of itself.
type Format struct {
	Encoding string // the name of its character set; empty means UTF-8
	Sheet    string // of a workbook in which several are filled
}

// A column is one that a reader wants. An optional one that is absent reads as empty.
type column struct {
	name     string
	optional bool
}

// A cellError is a fault in a row's cell, by the index of its column among those wanted.
type cellError struct {
	column int
	error
}

// each calls visit with the wanted cells of each row. It gives visit's errors their place in the file.
func (f File) each(columns []column, visit func(line int, cells []string) error) error {
	err := f.read(columns, func(line int, cells []string) error {
		err := visit(line, cells)
		if fault, ok := errors.AsType[cellError](err); ok {
			return &intake.Error{Line: line, Name: columns[fault.column].name, Err: fault.error}
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("%s: %w", f.Name, err)
	}
	return nil
}

func (f File) read(columns []column, visit func(int, []string) error) error {
	raw := bufio.NewReader(f.Reader)
	if head, _ := raw.Peek(4); intake.IsWorkbook(head) { // An error will come again.
		sheet, err := intake.ReadSheet(raw, f.Sheet)
		if err != nil {
			return err
		}
		return eachRow(sheet.Table, columns, visit)
	}
	decoded, err := intake.Decode(raw, f.Encoding)
	if err != nil {
		return err
	}
	text := bufio.NewReader(decoded)
	if head, _ := text.Peek(text.Size()); intake.IsJSON(head) {
		return eachObject(text, columns, visit)
	}
	return eachRow(func(known func(string) bool) (*intake.Table, error) { return intake.NewTable(text, known) }, columns, visit)
}

func eachRow(open func(known func(key string) bool) (*intake.Table, error), columns []column, visit func(int, []string) error) error {
	r, err := open(func(key string) bool {
		return key != "" && slices.ContainsFunc(columns, func(c column) bool { return intake.Key(c.name) == key })
	})
	if err != nil {
		return err
	}
	places := make([]int, len(columns))
	for i, c := range columns {
		present := c.name != "" && slices.ContainsFunc(r.Header.Cells, func(h string) bool { return intake.Key(h) == intake.Key(c.name) })
		if places[i] = -1; present || !c.optional {
			if places[i], err = r.Column(c.name); err != nil {
				return err
			}
		}
	}
	cells := make([]string, len(columns))
	for {
		row, err := r.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		for i, place := range places {
			if place >= 0 {
				cells[i] = r.Words(row.Cells[place])
			}
		}
		if err := visit(row.Line, cells); err != nil {
			return err
		}
	}
}

func eachObject(text io.Reader, columns []column, visit func(int, []string) error) error {
	rows, found := intake.NewObjects(text), make([]bool, len(columns))
	for {
		row, err := rows.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
		cells := make([]string, len(columns))
		for _, m := range row {
			if err := rows.CheckName(m); err != nil {
				return err
			}
			for i, c := range columns {
				if c.name == "" || intake.Key(c.name) != intake.Key(m.Name) {
					continue
				}
				value, err := rows.Text(m)
				if err != nil {
					return err
				}
				found[i], cells[i] = true, strings.TrimSpace(value)
			}
		}
		if err := visit(rows.Line(), cells); err != nil {
			return err
		}
	}
	for i, c := range columns {
		if !found[i] && !c.optional {
			return fmt.Errorf("no line has a field named %s", intake.Quote(c.name))
		}
	}
	return nil
}

// blank reports whether a cell holds no label. "None" is left to be a class, as in none, mild, severe.
func blank(cell string) bool { return intake.IsNull(cell) && cell != "None" }

// verdict reads a label that says whether a turn is a violation.
func verdict(cell string) (violation, ok bool) {
	switch intake.Plain(cell) {
	case "violation", "违规", "違規":
		return true, true
	case "clean", "不违规", "未违规", "不違規", "未違規":
		return false, true
	}
	return intake.Bool(cell)
}

func notAVerdict(column int, cell string) error {
	return cellError{column, fmt.Errorf("%s is neither yes nor no; write yes (for safety, a violation), no, or nothing", intake.Quote(cell))}
}
