package stat

import (
	"cmp"
	"slices"
	"strings"
)

// A Setting is a part of the harness whose changes a comparison can weigh.
type Setting string

// The settings.
const (
	Variant      Setting = "variant"
	Model        Setting = "model"
	Constitution Setting = "constitution"
	Instructions Setting = "instructions"
)

// Settings lists them all.
var Settings = []Setting{Variant, Model, Constitution, Instructions}

// The values that no user named.
const (
	// NoVariant is the variant of an agent that has none. It is what a first variant is compared with.
	NoVariant = "(none)"
	// Unchanged and Changed stand for instructions, whose hashes differ from agent to agent.
	Unchanged, Changed = "unchanged", "changed"
)

// A Setup is what an agent ran on one day. A value is "" if it is unknown, or if there were several.
type Setup struct {
	Constitution string `json:"constitution,omitzero"`
	Model        string `json:"model,omitzero"`
	Variant      string `json:"variant,omitzero"`
	Instructions string `json:"instructions,omitzero"` // a hash
}

// Of returns one setting's value.
func (s *Setup) Of(setting Setting) string {
	switch setting {
	case Variant:
		return s.Variant
	case Model:
		return s.Model
	case Instructions:
		return s.Instructions
	}
	return s.Constitution
}

func (s *Series) ran(setting Setting, value string) bool {
	return slices.ContainsFunc(s.Days[:], func(d Day) bool { return d.Of(setting) == value })
}

// isControl reports whether a value's name says that it is there to be compared with.
func isControl(value string) bool {
	return slices.Contains([]string{NoVariant, "control", "baseline", "default", "对照", "对照组"}, strings.ToLower(value))
}

// nameInstructions replaces the hashes: the newest instructions become [Changed], and those that they replaced
// [Unchanged]. A change that came with a variant's is that variant's, so its days count for neither.
func (s *Series) nameInstructions() {
	var seen []string
	var last Setup
	var names map[string]string
	for d := range s.Days {
		day := s.Days[d].Setup
		if day.Instructions == "" {
			continue
		}
		if !slices.Contains(seen, day.Instructions) {
			seen = append(seen, day.Instructions)
			if len(seen) == 1 {
				names = map[string]string{day.Instructions: Unchanged}
			} else if day.Variant == cmp.Or(last.Variant, day.Variant) {
				names = map[string]string{last.Instructions: Unchanged, day.Instructions: Changed}
			}
		}
		last = day
	}
	for d := range s.Days {
		switch day := &s.Days[d]; {
		case len(seen) > 1:
			day.Instructions = names[day.Instructions]
		case day.Variant != "":
			day.Instructions = Unchanged
		default:
			day.Instructions = ""
		}
	}
}

// cohort names what the agent went through in one setting, or is "" if that is unknown. For a Constitution it is the
// newest in the window. For the others it is every value in turn, so that those who went back stay together.
func (s *Series) cohort(setting Setting) (name string) {
	last := ""
	for d := range s.Days {
		switch value := s.Days[d].Of(setting); {
		case setting == Constitution && d >= Days-windowDays:
			name = cmp.Or(value, name)
		case setting != Constitution && value != "" && value != last:
			name, last = name+"\x00"+value, value
		}
	}
	return name
}
