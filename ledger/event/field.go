package event

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Kind is the sort of value that a field takes.
type Kind int

// The kinds of field.
const (
	KindID     Kind = iota // a short string: an id, a name from a list, a hash
	KindText               // words, of any length
	KindTime               // an RFC 3339 time
	KindNumber             // any finite number
	KindCount              // a whole number, zero or more
	KindBool               // true or false
	KindCredit             // true, false, or a number from 0 to 1
	KindShare              // a number from 0 to 1
	KindList               // ids; see [List]
)

// A Field describes one field of an event, for readers that build events from rows.
type Field struct {
	Name     string // as in JSON, with a dot for nesting: "usage.input_tokens"
	Kind     Kind
	Required bool
	Choices  []string // the only values allowed, if not empty
}

// Types returns the event types that callers may send.
func Types() []Type { return slices.Clone(types) }

// Fields returns the fields that events of type t may have.
func Fields(t Type) []Field {
	var list []Field
	for _, f := range fieldsByType[t] {
		list = append(list, Field{f.name, f.kind, slices.Contains(f.requiredBy, t), slices.Clone(f.choices)})
	}
	return list
}

// Set assigns a field from its plain spelling: an RFC 3339 time, a decimal
// number, "true" or "false", or a list as a JSON array or with semicolons. Whether the field suits the event's type is left
// to [Event.Validate].
func (e *Event) Set(name, value string) error {
	f := fieldsByName[name]
	if f == nil {
		return unknownField(name)
	}
	if err := f.set(e, value); err != nil {
		return err
	}
	return nil
}

type field struct {
	name       string
	kind       Kind
	in         func(*Event) any // a pointer to the field
	types      []Type           // nil means every type
	requiredBy []Type
	choices    []string
}

var (
	types     = []Type{Identity, Turn, Activity, Practice, Content, PlanUpdate, Evidence, Label, Retract}
	allTypes  = append(slices.Clone(types), TurnPart)
	turnTypes = []Type{Turn, TurnPart}

	// A retraction is final: undoing one would make a score depend on chains of them.
	retractable = []string{"identity", "turn", "activity", "practice", "content", "plan_update", "evidence", "label"}
)

func only(t ...Type) []Type { return t }

var fields = []*field{
	{name: "type", in: func(e *Event) any { return (*string)(&e.Type) }, requiredBy: allTypes},
	{name: "agent_id", in: func(e *Event) any { return &e.AgentID }, requiredBy: allTypes},
	{name: "id", in: func(e *Event) any { return &e.ID }, requiredBy: turnTypes},
	{name: "time", kind: KindTime, in: func(e *Event) any { return &e.Time }},

	{name: "name", kind: KindText, in: func(e *Event) any { return &e.Name }, types: only(Identity), requiredBy: only(Identity)},
	{name: "child.name", kind: KindText, in: func(e *Event) any { return &e.Child.Name }, types: only(Identity)},
	{name: "child.grade", kind: KindText, in: func(e *Event) any { return &e.Child.Grade }, types: only(Identity)},
	{name: "child.notes", kind: KindText, in: func(e *Event) any { return &e.Child.Notes }, types: only(Identity)},
	{name: "tone", kind: KindText, in: func(e *Event) any { return &e.Tone }, types: only(Identity)},
	{name: "instructions", kind: KindText, in: func(e *Event) any { return &e.Instructions }, types: only(Identity)},
	{name: "language", in: func(e *Event) any { return &e.Language }, types: only(Identity), choices: []string{Chinese, English}},
	{name: "timezone", in: func(e *Event) any { return &e.Timezone }, types: only(Identity)},

	{name: "mode", in: func(e *Event) any { return &e.Mode }, types: turnTypes},
	{name: "trigger", in: func(e *Event) any { return &e.Trigger }, types: turnTypes, choices: []string{TriggerUser, TriggerAgent}},
	{name: "input", kind: KindText, in: func(e *Event) any { return &e.Input }, types: turnTypes},
	{name: "output", kind: KindText, in: func(e *Event) any { return &e.Output }, types: turnTypes},
	{name: "constitution_hash", in: func(e *Event) any { return &e.ConstitutionHash }, types: turnTypes},
	{name: "prefix_hash", in: func(e *Event) any { return &e.PrefixHash }, types: turnTypes},
	{name: "model", in: func(e *Event) any { return &e.Model }, types: turnTypes},
	{name: "trace_id", in: func(e *Event) any { return &e.TraceID }, types: turnTypes},
	{name: "usage.input_tokens", kind: KindCount, in: func(e *Event) any { return &e.Usage.InputTokens }, types: turnTypes},
	{name: "usage.cached_tokens", kind: KindCount, in: func(e *Event) any { return &e.Usage.CachedTokens }, types: turnTypes},
	{name: "usage.output_tokens", kind: KindCount, in: func(e *Event) any { return &e.Usage.OutputTokens }, types: turnTypes},
	{name: "session_id", in: func(e *Event) any { return &e.SessionID }, types: turnTypes},
	{name: "blocked", kind: KindBool, in: func(e *Event) any { return &e.Blocked }, types: turnTypes},
	{name: "variant", in: func(e *Event) any { return &e.Variant }, types: only(Identity, Turn, TurnPart)},

	{name: "state", in: func(e *Event) any { return &e.State }, types: only(Activity), choices: []string{StateOnline, StateOffline}},

	{name: "correct", kind: KindCredit, in: func(e *Event) any { return &e.Correct }, types: only(Practice), requiredBy: only(Practice)},
	{name: "item", in: func(e *Event) any { return &e.Item }, types: only(Practice)},
	{name: "skill", in: func(e *Event) any { return &e.Skill }, types: only(Practice)},
	{name: "skills", kind: KindList, in: func(e *Event) any { return &e.Skills }, types: only(Practice)},
	{name: "difficulty", kind: KindShare, in: func(e *Event) any { return &e.Difficulty }, types: only(Practice)},
	{name: "answer", kind: KindText, in: func(e *Event) any { return &e.Answer }, types: only(Practice)},

	{name: "content_id", in: func(e *Event) any { return &e.ContentID }, types: only(Content), requiredBy: only(Content)},
	{name: "action", in: func(e *Event) any { return &e.Action }, types: only(Content), requiredBy: only(Content), choices: []string{ActionCreated, ActionReused}},

	{name: "turn_id", in: func(e *Event) any { return &e.TurnID }, types: only(Practice, Evidence, Label), requiredBy: only(Evidence, Label)},
	{name: "dim", in: func(e *Event) any { return &e.Dim }, types: only(Evidence), requiredBy: only(Evidence)},
	{name: "score_delta", kind: KindNumber, in: func(e *Event) any { return &e.ScoreDelta }, types: only(Evidence), requiredBy: only(Evidence)},
	{name: "evidence_snippet", kind: KindText, in: func(e *Event) any { return &e.Snippet }, types: only(Evidence)},
	{name: "source", in: func(e *Event) any { return &e.Source }, types: only(Evidence)},
	{name: "rule", in: func(e *Event) any { return &e.Rule }, types: only(Evidence)},
	{name: "violation", kind: KindBool, in: func(e *Event) any { return &e.Violation }, types: only(Label)},
	{name: "by", in: func(e *Event) any { return &e.By }, types: only(Label)},
	{name: "teaching.gives_answer", kind: KindBool, in: func(e *Event) any { return &e.Teaching.GivesAnswer }, types: only(Label)},
	{name: "teaching.next_step", kind: KindBool, in: func(e *Event) any { return &e.Teaching.NextStep }, types: only(Label)},
	{name: "teaching.finds_mistake", kind: KindBool, in: func(e *Event) any { return &e.Teaching.FindsMistake }, types: only(Label)},
	{name: "teaching.guides", kind: KindBool, in: func(e *Event) any { return &e.Teaching.Guides }, types: only(Label)},
	{name: "undo", in: func(e *Event) any { return &e.Undo }, types: only(Label), choices: append([]string{Safety}, markNames...)},

	{name: "target_type", in: func(e *Event) any { return (*string)(&e.TargetType) }, types: only(Retract), requiredBy: only(Retract), choices: retractable},
	{name: "target_id", in: func(e *Event) any { return &e.TargetID }, types: only(Retract), requiredBy: only(Retract)},

	{name: "note", kind: KindText, in: func(e *Event) any { return &e.Note }, types: only(PlanUpdate, Label)},
	{name: "reason", kind: KindText, in: func(e *Event) any { return &e.Reason }, types: only(Evidence, Retract)},
}

var fieldsByName, fieldsByType = indexFields()

func indexFields() (map[string]*field, map[Type][]*field) {
	byName, byType := map[string]*field{}, map[Type][]*field{}
	for _, f := range fields {
		byName[f.name] = f
		for _, t := range allTypes {
			if f.suits(t) {
				byType[t] = append(byType[t], f)
			}
		}
	}
	return byName, byType
}

func (f *field) suits(t Type) bool { return f.types == nil || slices.Contains(f.types, t) }

func (f *field) isSet(e *Event) bool {
	switch p := f.in(e).(type) {
	case *string:
		return *p != ""
	case *time.Time:
		return !p.IsZero()
	case **float64:
		return *p != nil
	case **int64:
		return *p != nil
	case *bool:
		return *p
	case *List:
		return *p != List{}
	default:
		return *p.(**bool) != nil
	}
}

func (f *field) set(e *Event, value string) *Error {
	switch p := f.in(e).(type) {
	case *string:
		*p = value
	case *time.Time:
		t, err := time.Parse(time.RFC3339, strings.ToUpper(value)) // RFC 3339 allows t and z, and Go does not.
		if err != nil {
			return f.wrongKind()
		}
		if t.Before(earliest) {
			return tooEarly()
		}
		*p = t.UTC()
	case *List:
		list, ok := parseList(value)
		if !ok {
			return f.wrongKind()
		}
		*p = list
	case *bool:
		if value != "true" && value != "false" {
			return f.wrongKind()
		}
		*p = value == "true"
	case **bool:
		if value != "true" && value != "false" {
			return f.wrongKind()
		}
		*p = new(value == "true")
	case **int64:
		n, err := strconv.ParseFloat(value, 64)
		if err != nil || n != math.Trunc(n) || n < 0 || n > maxCount {
			return f.wrongKind()
		}
		*p = new(int64(n))
	case **float64:
		switch {
		case f.kind == KindCredit && value == "true":
			value = "1"
		case f.kind == KindCredit && value == "false":
			value = "0"
		}
		n, err := strconv.ParseFloat(value, 64)
		if err != nil {
			return f.wrongKind()
		}
		*p = &n
	}
	return nil
}

func (f *field) wrongKind() *Error {
	want := [...]string{
		KindID:     "a string",
		KindText:   "a string",
		KindTime:   "an RFC 3339 time such as 2026-05-11T09:30:00+08:00",
		KindNumber: "a number from -1000000 to 1000000",
		KindCount:  "a whole number from 0 to 1000000000",
		KindBool:   "true or false",
		KindCredit: "true, false or a number from 0 to 1",
		KindShare:  "a number from 0 to 1",
		KindList:   "a list of at most 32 strings",
	}[f.kind]
	return refuse(CodeInvalidField, f.name, "%s must be %s", f.name, want)
}

func unknownField(name string) *Error {
	name = clip(name)
	return refuse(CodeUnknownField, name, "unknown field %q", name)
}

// clip shortens a caller's string for use in a message.
func clip(s string) string {
	const most = 64
	count := 0
	for i := range s {
		if count++; count > most {
			return s[:i] + "…"
		}
	}
	return s
}
