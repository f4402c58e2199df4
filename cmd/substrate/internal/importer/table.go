package importer

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/teachclaw/substrate/api/intake"
	"github.com/teachclaw/substrate/ledger/event"
)

// table is the format of CSV and TSV files, and of workbooks.
type table struct {
	rows    *intake.Table
	fields  []*event.Field // by column; nil for one left out
	unnamed []int          // columns with no header, which must stay empty
	row     intake.Row
	cells   []cell
}

func newTable(j *job, rows *intake.Table) (*table, error) {
	header := rows.Header
	if !slices.ContainsFunc(header.Cells, func(name string) bool { return j.names.knows(intake.Key(name)) }) {
		return nil, rows.Fault(header, -1, fmt.Errorf(
			"found no header that names a field, only %s; add one, or use --map COLUMN=FIELD%s", rows.Names(), fieldList(j.Type)))
	}
	for column := range j.Map {
		if _, err := rows.Column(column); err != nil {
			return nil, fmt.Errorf("--map: %w", err)
		}
	}
	t := &table{rows: rows, fields: make([]*event.Field, len(header.Cells))}
	for i, name := range header.Cells {
		f, known := j.names.byKey[intake.Key(name)]
		switch other := slices.IndexFunc(t.fields[:i], func(g *event.Field) bool { return f != nil && g != nil && g.Name == f.Name }); {
		case name == "" && i == 0: // row numbers, from pandas or R
		case name == "":
			t.unnamed = append(t.unnamed, i)
		case !known:
			return nil, rows.Fault(header, i, unknownName("column", name, j.Type))
		case other >= 0:
			return nil, rows.Fault(header, i, fmt.Errorf("column %d fills %s too; rename or --ignore one", other+1, f.Name))
		default:
			t.fields[i] = f
		}
	}
	if err := t.complete(j); err != nil {
		return nil, rows.Fault(header, -1, err)
	}
	return t, nil
}

// complete reports a column that every row would miss.
func (t *table) complete(j *job) error {
	has := func(name string) bool {
		return slices.ContainsFunc(t.fields, func(f *event.Field) bool { return f != nil && f.Name == name })
	}
	switch {
	case j.Type == "" && !has("type"):
		return errors.New("no column gives the type of event; name it, such as --type practice")
	case j.Agent == "" && !has("agent_id"):
		return errors.New("no column gives agent_id; use --map COLUMN=agent_id, or --agent ID for the whole file")
	}
	for _, f := range event.Fields(j.Type) {
		if f.Required && f.Name != "type" && f.Name != "agent_id" && f.Name != "id" && !has(f.Name) {
			return fmt.Errorf("no column gives %s, which %s needs; use --map COLUMN=%s", f.Name, j.Type, f.Name)
		}
	}
	return nil
}

func (t *table) next() (_ []cell, err error) {
	if t.row, err = t.rows.Next(); err != nil {
		return nil, err
	}
	for _, i := range t.unnamed {
		if t.row.Cells[i] != "" {
			return nil, t.rows.Fault(t.row, i, errors.New("this column has a value but no header"))
		}
	}
	t.cells = t.cells[:0]
	for i, f := range t.fields {
		if f != nil {
			t.cells = append(t.cells, cell{field: f, value: t.value(f, i), place: i})
		}
	}
	return t.cells, nil
}

// value undoes what the program that wrote the table did to a cell.
func (t *table) value(f *event.Field, column int) string {
	value := t.row.Cells[column]
	isString := f.Kind == event.KindID || f.Kind == event.KindText
	if !isString && f.Kind != event.KindList {
		value = t.row.Exact(column)
	}
	// "None", "NA" and "nan" are also words and names.
	if value == "NULL" || value == `\N` || !isString && intake.IsNull(value) {
		return ""
	}
	// ="007" keeps a spreadsheet from dropping the zeros.
	if inner, ok := strings.CutPrefix(value, `="`); ok && f.Kind != event.KindText && strings.HasSuffix(inner, `"`) {
		return inner[:len(inner)-1]
	}
	if f.Kind == event.KindText {
		return t.rows.Words(value)
	}
	return value
}

func (t *table) fault(at *cell, err error) error {
	if at == nil {
		return t.rows.Fault(t.row, -1, err)
	}
	return t.rows.Fault(t.row, at.place, err)
}
