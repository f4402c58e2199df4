package event

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const maxListLength = 32

// A List is a set of ids, written in JSON as an array. Unlike a slice, it leaves
// an [Event] comparable, and two spellings of one set are equal.
type List struct{ encoded string }

// ListOf returns the set of those ids that are not blank.
func ListOf(ids ...string) List {
	ids = slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return strings.TrimSpace(id) == "" })
	if len(ids) == 0 {
		return List{}
	}
	for i, id := range ids {
		ids[i] = strings.ToValidUTF8(id, "\ufffd")
	}
	slices.Sort(ids)
	encoded, _ := json.Marshal(slices.Compact(ids)) // Valid strings always encode.
	return List{encoded: string(encoded)}
}

// All returns the ids, sorted.
func (l List) All() (ids []string) {
	if l.encoded != "" {
		_ = json.Unmarshal([]byte(l.encoded), &ids) // ListOf encoded it.
	}
	return ids
}

// Equal reports whether two lists have the same ids.
func (l List) Equal(other List) bool { return l == other }

// MarshalJSON writes an array.
func (l List) MarshalJSON() ([]byte, error) {
	if l.encoded == "" {
		return []byte("[]"), nil
	}
	return []byte(l.encoded), nil
}

// UnmarshalJSON reads an array of strings.
func (l *List) UnmarshalJSON(data []byte) error {
	var ids []string
	err := json.Unmarshal(data, &ids)
	*l = ListOf(ids...)
	return err
}

// parseList reads a JSON array of strings or numbers, or ids with semicolons, commas or bars between them.
func parseList(text string) (list List, ok bool) {
	if !strings.HasPrefix(text, "[") {
		ids := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(";,|；，、", r) })
		for i := range ids {
			ids[i] = strings.TrimSpace(ids[i])
		}
		return ListOf(ids...), true
	}
	var values []jsontext.Value
	if json.Unmarshal([]byte(text), &values) != nil {
		return List{}, false
	}
	ids := make([]string, len(values))
	for i, value := range values {
		if value.Kind() == '0' {
			ids[i] = string(value)
		} else if json.Unmarshal(value, &ids[i]) != nil {
			return List{}, false
		}
	}
	return ListOf(ids...), true
}

// AllSkills returns a practice's skill and skills, each once.
func (e *Event) AllSkills() []string {
	skills := e.Skills.All()
	if e.Skill != "" && !slices.Contains(skills, e.Skill) {
		skills = slices.Insert(skills, 0, e.Skill)
	}
	return skills
}
