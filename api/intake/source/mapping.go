package source

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/teachclaw/substrate/api/intake"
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
func (m *mapper) value(r intake.Object, field string) string {
	text := cmp.Or(m.Constants[field], r.Text(m.path(field)))
	if translated, ok := m.Values[field][text]; ok {
		return translated
	}
	return text
}

// owner returns whose row it is. The agent that was asked for stands in only
// where rows have no such column: a row whose column is empty is nobody's.
func (m *mapper) owner(r intake.Object, asked string) string {
	if m.Fields["agent_id"] == "" && r.At("agent_id") == nil {
		return asked
	}
	return m.value(r, "agent_id")
}

func (m *mapper) event(r intake.Object, owner string) (event.Event, error) {
	if r == nil {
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
		case text == "", m.isNamesake(f, text):
			continue
		case f.Name == "id", f.Name == "target_id":
			text = m.IDPrefix + text
		case f.Kind == event.KindTime:
			t, err := m.time(text)
			if err != nil {
				return e, err
			}
			text = t.UTC().Format(time.RFC3339Nano)
		case f.Kind == event.KindCredit:
			credit, err := intake.Credit(text)
			if errors.Is(err, intake.ErrNoAnswer) {
				return e, err
			}
			if err == nil { // Its text would quote the row, so Set words the refusal.
				text = strconv.FormatFloat(credit, 'g', -1, 64)
			}
		case f.Kind == event.KindBool, f.Choices != nil:
			text = strings.ToLower(strings.TrimSpace(text))
		}
		if err := e.Set(f.Name, text); err != nil {
			return e, err
		}
	}
	return e, nil
}

// isNamesake reports whether a column that the mapping does not list shares only its name with a field,
// as a difficulty of "hard" or 3 does. Such a column must not cost the row.
func (m *mapper) isNamesake(f event.Field, text string) bool {
	if m.Fields[f.Name] != "" || m.Constants[f.Name] != "" {
		return false
	}
	switch f.Kind {
	case event.KindShare:
		share, err := strconv.ParseFloat(text, 64)
		return err != nil || !(share > 0 && share < 1)
	case event.KindBool, event.KindList:
		return new(event.Event).Set(f.Name, strings.ToLower(text)) != nil
	}
	return false
}

// time reads a row's time. A row cannot be mended here, so an hour that came twice is guessed at.
func (m *mapper) time(text string) (time.Time, error) {
	// Programs print a float's every digit, or an exponent. Stored rows have it in microseconds.
	if n, err := strconv.ParseFloat(text, 64); err == nil && n >= 1e9 && n < 1e13 && strings.ContainsAny(text, ".eE") {
		perUnit := 1e6
		if n >= 1e12 {
			perUnit = 1e3
		}
		text = strconv.FormatInt(int64(n*perUnit), 10)
	}
	clock := m.clock()
	t, err := clock.Time(text)
	switch {
	case err != nil: // Its text would quote the row.
		return t, errors.New("time must be like 2026-05-11T09:30:00+08:00, or seconds or milliseconds since 1970")
	case m.zone == nil && clock.Zoneless > 0:
		return t, errors.New("time has no zone; set timezone in the source's settings")
	}
	return t, nil
}

// clock returns a fresh one, so that how a row is read does not depend on the rows before it.
func (m *mapper) clock() *intake.Clock {
	return &intake.Clock{Zone: cmp.Or(m.zone, time.UTC), Guess: true}
}
