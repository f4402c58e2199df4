package importer

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/teachclaw/substrate/api/intake"
	"github.com/teachclaw/substrate/ledger/event"
)

const maxNesting = 8

// objects is the format of JSON files.
type objects struct {
	job    *job
	rows   *intake.Objects
	cells  []cell
	fields map[string]*event.Field // by the exact name, once it has been seen
}

func newObjects(j *job, text io.Reader) *objects {
	return &objects{job: j, rows: intake.NewObjects(text), fields: map[string]*event.Field{}}
}

func (o *objects) next() ([]cell, error) {
	row, err := o.rows.Next()
	if err != nil {
		return nil, err
	}
	o.cells = o.cells[:0]
	err = o.addCells(row, "", 1)
	return o.cells, err
}

// addCells makes a cell of each member. Nested members are named with dots.
func (o *objects) addCells(object intake.Object, prefix string, depth int) error {
	for _, m := range object {
		if err := o.rows.CheckName(m); err != nil {
			return err
		}
		name, kind := prefix+m.Name, m.Value.Kind()
		f, known := o.field(name)
		switch {
		case known && f == nil, kind == 'n' && (known || name == "child" || name == "usage" || name == "teaching"):
		case kind == '{' && !known && depth < maxNesting:
			if err := o.addCells(m.Object(), name+".", depth+1); err != nil {
				return err
			}
		case !known:
			return o.rows.Fault(m.NameAt, "", unknownName("field", name, o.job.Type))
		case kind == '{' || kind == '[' && f.Kind != event.KindList:
			return o.rows.Fault(m.NameAt, name, errors.New("must be a single value, not an array or an object"))
		case slices.ContainsFunc(o.cells, func(c cell) bool { return c.field.Name == f.Name }):
			return o.rows.Fault(m.NameAt, name, fmt.Errorf("another member fills %s too; --ignore one", f.Name))
		default:
			value, err := o.rows.Text(m)
			if err != nil {
				return err
			}
			o.cells = append(o.cells, cell{field: f, value: value, place: m.ValueAt})
		}
	}
	return nil
}

func (o *objects) field(name string) (f *event.Field, known bool) {
	if f, known = o.fields[name]; known {
		return f, true
	}
	if f, known = o.job.names.byKey[intake.Key(name)]; known && len(o.fields) < 1000 {
		o.fields[name] = f
	}
	return f, known
}

func (o *objects) fault(at *cell, err error) error {
	if at == nil {
		return o.rows.Fault(0, "", err)
	}
	return o.rows.Fault(at.place, at.field.Name, err)
}
