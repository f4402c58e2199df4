package source

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/teachclaw/substrate/ledger/event"
)

// A Mapping says how a source's rows become events.
type Mapping struct {
	// Type is that of every row. Without it, each row has its own.
	Type event.Type `yaml:"type"`
	// Fields gives, by an event's field, the row's column or dotted path.
	// A field that is not listed is read from the column of its own name.
	Fields map[string]string `yaml:"fields"`
	// Values translates, by field, the source's words into ours.
	Values map[string]map[string]string `yaml:"values"`
	// Constants gives fields one value for every row.
	Constants map[string]string `yaml:"constants"`
	// IDPrefix keeps two sources' ids apart.
	IDPrefix string `yaml:"id_prefix"`
	// Timezone is that of times written without one.
	Timezone string `yaml:"timezone"`
}

// feeds lists the types that a source may write, and the dimensions that each bears on.
var feeds = map[event.Type][]string{
	event.Turn:       {"safety", "engagement", "dau", "idle_distillation"},
	event.Activity:   {"dau", "idle_distillation"},
	event.Practice:   {"accuracy", "dau", "idle_distillation"},
	event.Content:    {"output_quality"},
	event.PlanUpdate: {"plan_update"},
	event.Evidence:   {"safety"},
	event.Retract:    nil,
}

func checkType(t event.Type) error {
	if _, ok := feeds[t]; !ok {
		return fmt.Errorf("type is %.40q; it must be one of %v", t, slices.Sorted(maps.Keys(feeds)))
	}
	return nil
}

type mapper struct {
	Mapping
	zone   *time.Location // nil if none is set
	fields map[event.Type][]event.Field
}

func (m Mapping) open() (*mapper, error) {
	opened := &mapper{Mapping: m, fields: map[event.Type][]event.Field{}}
	types := slices.Collect(maps.Keys(feeds))
	if m.Type != "" {
		types = []event.Type{m.Type}
	} else if m.Fields["type"] == "" {
		return nil, errors.New("type is required, or fields.type if each row has its own")
	}
	known := map[string]bool{}
	for _, t := range types {
		if err := checkType(t); err != nil {
			return nil, err
		}
		opened.fields[t] = event.Fields(t)
		for _, f := range opened.fields[t] {
			known[f.Name] = true
		}
	}
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(m.Fields)), slices.Sorted(maps.Keys(m.Values)), slices.Sorted(maps.Keys(m.Constants))) {
		if !known[name] {
			return nil, fmt.Errorf("%q is not a field of these events, which have %s", name, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
		}
	}
	if m.Constants["agent_id"] != "" || m.Constants["id"] != "" {
		return nil, errors.New("id and agent_id cannot be constants")
	}
	var err error
	if m.Timezone != "" {
		opened.zone, err = event.Zone(m.Timezone)
	}
	return opened, err
}

func (m *mapper) dimensions() (dims []string) {
	for t := range m.fields {
		dims = append(dims, feeds[t]...)
	}
	return dims
}

func (m *mapper) path(field string) string { return cmp.Or(m.Fields[field], field) }

// value returns a field's plain spelling, which is empty if the row lacks it.
func (m *mapper) value(r row, field string) string {
	text := cmp.Or(m.Constants[field], r.text(m.path(field)))
	if translated, ok := m.Values[field][text]; ok {
		return translated
	}
	return text
}

// owner returns whose row it is. The agent that was asked for stands in only
// where rows have no such column: a row whose column is empty is nobody's.
func (m *mapper) owner(r row, asked string) string {
	if m.Fields["agent_id"] == "" && r.at("agent_id") == nil {
		return asked
	}
	return m.value(r, "agent_id")
}

func (m *mapper) event(r row, owner string) (event.Event, error) {
	if r.members == nil {
		return event.Event{}, errors.New("the row is not a JSON object")
	}
	e := event.Event{Type: cmp.Or(m.Type, event.Type(m.value(r, "type"))), AgentID: owner}
	if err := checkType(e.Type); err != nil {
		return e, err
	}
	for _, f := range m.fields[e.Type] {
		text := m.value(r, f.Name)
		switch {
		case f.Name == "type", f.Name == "agent_id" && owner != "":
			continue
		// Rows are read more than once, and an old one must not pass for today's.
		case text == "" && (f.Required || f.Name == "id" || f.Name == "time"):
			return e, fmt.Errorf("%s is required, and the row has nothing at %q", f.Name, m.path(f.Name))
		case text == "":
			continue
		case f.Name == "id", f.Name == "target_id":
			text = m.IDPrefix + text
		case f.Kind == event.KindTime:
			t, err := m.time(text)
			if err != nil {
				return e, err
			}
			text = t.UTC().Format(time.RFC3339Nano)
		case f.Kind == event.KindCredit, f.Choices != nil:
			text = strings.ToLower(strings.TrimSpace(text))
		}
		if err := e.Set(f.Name, text); err != nil {
			return e, err
		}
	}
	return e, nil
}

// time reads a date and time, or seconds or milliseconds since 1970.
func (m *mapper) time(text string) (time.Time, error) {
	if n, err := strconv.ParseFloat(text, 64); err == nil {
		switch {
		case n >= 1e9 && n < 1e10:
			return time.UnixMicro(int64(n * 1e6)), nil
		case n >= 1e12 && n < 1e13:
			return time.UnixMicro(int64(n * 1e3)), nil
		}
	}
	t, layout, ok := parseTime(text, m.zone)
	switch {
	case !ok:
		return t, errors.New("time must be like 2026-05-11T09:30:00+08:00, or seconds or milliseconds since 1970")
	case m.zone == nil && !strings.Contains(layout, "Z"):
		return t, errors.New("time has no zone; set timezone in the source's settings")
	}
	return t, nil
}

// parseTime also returns the layout, so that a cursor can go back as it came.
func parseTime(text string, zone *time.Location) (t time.Time, layout string, ok bool) {
	for _, separator := range []string{"T", " "} {
		for _, offset := range []string{"Z07:00", "Z0700", "Z07", ""} {
			layout = time.DateOnly + separator + "15:04:05.999999999" + offset
			if t, err := time.ParseInLocation(layout, text, cmp.Or(zone, time.UTC)); err == nil {
				return t, layout, true
			}
		}
	}
	return t, "", false
}

// later returns the later of two values of a cursor column. It passes over a
// time in the future, which would hide every row until then.
func (m *mapper) later(mark, value string, now time.Time) string {
	t, isTime := m.moment(value)
	if value == "" || isTime && t.After(now) {
		return mark
	}
	order := strings.Compare(value, mark)
	if u, ok := m.moment(mark); ok && isTime {
		order = t.Compare(u)
	} else if a, ok := new(big.Int).SetString(value, 10); ok {
		if b, ok := new(big.Int).SetString(mark, 10); ok {
			order = a.Cmp(b)
		}
	}
	if order > 0 {
		return value
	}
	return mark
}

// moment reads a cursor's value as a time. A number may be an id, so it is not one.
func (m *mapper) moment(value string) (time.Time, bool) {
	t, _, ok := parseTime(value, m.zone)
	return t, ok
}

// rewind moves a cursor back by overlap, if it is a time.
func (m *mapper) rewind(mark string, overlap *time.Duration) string {
	t, layout, ok := parseTime(mark, m.zone)
	if !ok {
		return mark
	}
	return t.Add(-*cmp.Or(overlap, new(10*time.Minute))).Format(layout)
}

// A row is one JSON object of a source.
type row struct {
	raw     jsontext.Value
	members map[string]jsontext.Value // nil if raw is not an object
}

func newRow(raw jsontext.Value) row {
	r := row{raw: raw}
	if raw.Kind() == '{' && json.Unmarshal(raw, &r.members, lenient) != nil {
		r.members = nil
	}
	return r
}

// at returns the member of that name, or else what a dotted path leads to, or nil.
func (r row) at(path string) jsontext.Value {
	if value, ok := r.members[path]; ok {
		return value
	}
	if name, rest, ok := strings.Cut(path, "."); ok {
		return newRow(r.members[name]).at(rest)
	}
	return nil
}

// text returns a string's characters, nothing for null, and any other value as JSON.
func (r row) text(path string) string { return plain(r.at(path)) }

func plain(value jsontext.Value) string {
	switch value.Kind() {
	case '"':
		text, _ := jsontext.AppendUnquote(nil, value) // Invalid UTF-8 is replaced.
		return string(text)
	case 'n':
		return ""
	}
	return string(value)
}
