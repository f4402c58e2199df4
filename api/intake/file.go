package intake

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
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

// A Column is one that a reader wants. An optional one that is absent reads as empty.
type Column struct {
	Name     string
	Optional bool
}

// A CellError is a fault in a row's cell, by the index of its column among those wanted.
type CellError struct {
	Column int
	Err    error
}

func (e CellError) Error() string { return e.Err.Error() }

// Each calls visit with the wanted cells of each row. It gives visit's errors their place in the file.
func (f File) Each(columns []Column, visit func(line int, cells []string) error) error {
	err := f.read(columns, func(line int, cells []string) error {
		err := visit(line, cells)
		if fault, ok := errors.AsType[CellError](err); ok {
			return &Error{Line: line, Name: columns[fault.Column].Name, Err: fault.Err}
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("%s: %w", f.Name, err)
	}
	return nil
}

func (f File) read(columns []Column, visit func(int, []string) error) error {
	raw := bufio.NewReader(f.Reader)
	if head, _ := raw.Peek(4); IsWorkbook(head) { // An error will come again.
		sheet, err := ReadSheet(raw, f.Sheet)
		if err != nil {
			return err
		}
		return eachRow(sheet.Table, columns, visit)
	}
	decoded, err := Decode(raw, f.Encoding)
	if err != nil {
		return err
	}
	text := bufio.NewReader(decoded)
	if head, _ := text.Peek(text.Size()); IsJSON(head) {
		return eachObject(text, columns, visit)
	}
	return eachRow(func(known func(string) bool) (*Table, error) { return NewTable(text, known) }, columns, visit)
}

func eachRow(open func(known func(key string) bool) (*Table, error), columns []Column, visit func(int, []string) error) error {
	r, err := open(func(key string) bool {
		return key != "" && slices.ContainsFunc(columns, func(c Column) bool { return Key(c.Name) == key })
	})
	if err != nil {
		return err
	}
	places := make([]int, len(columns))
	for i, c := range columns {
		present := c.Name != "" && slices.ContainsFunc(r.Header.Cells, func(h string) bool { return Key(h) == Key(c.Name) })
		if places[i] = -1; present || !c.Optional {
			if places[i], err = r.Column(c.Name); err != nil {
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

func eachObject(text io.Reader, columns []Column, visit func(int, []string) error) error {
	rows, found := NewObjects(text), make([]bool, len(columns))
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
				if c.Name == "" || Key(c.Name) != Key(m.Name) {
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
		if !found[i] && !c.Optional {
			return fmt.Errorf("no line has a field named %s", Quote(c.Name))
		}
	}
	return nil
}
