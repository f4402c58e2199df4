package importer

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/teachclaw/substrate/api/intake"
	"github.com/teachclaw/substrate/ledger/event"
)

// names says which field each column, or member of a JSON object, fills.
type names struct {
	byKey map[string]*event.Field // by [intake.Key]; nil for a column to leave out
}

func newNames(o Options) (*names, error) {
	fields := map[string]*event.Field{}
	for _, t := range event.Types() {
		for _, f := range event.Fields(t) {
			fields[intake.Key(f.Name)] = &f
			if short, ok := strings.CutPrefix(f.Name, "usage."); ok {
				fields[intake.Key(short)] = &f
			}
		}
	}
	n := &names{byKey: maps.Clone(fields)}
	for _, column := range slices.Sorted(maps.Keys(o.Map)) {
		f := fields[intake.Key(o.Map[column])]
		if f == nil {
			return nil, fmt.Errorf("--map %s=%s: no event has a field of that name%s", column, o.Map[column], fieldList(o.Type))
		}
		n.byKey[intake.Key(column)] = f
	}
	for _, column := range o.Ignore {
		n.byKey[intake.Key(column)] = nil
	}
	return n, nil
}

func (n *names) knows(key string) bool {
	_, ok := n.byKey[key]
	return ok && key != ""
}

func unknownName(what, name string, t event.Type) error {
	quoted := intake.Quote(name)
	return fmt.Errorf("unknown %s %s; use --map %s=FIELD or --ignore %s%s", what, quoted, quoted, quoted, fieldList(t))
}

func fieldList(t event.Type) string {
	if !isType(t) {
		return ""
	}
	var list []string
	for _, f := range event.Fields(t) {
		list = append(list, f.Name)
	}
	return fmt.Sprintf(" (%s has %s)", t, strings.Join(list, ", "))
}

func isType(t event.Type) bool { return slices.Contains(event.Types(), t) }
