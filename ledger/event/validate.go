package event

import (
	"math"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	_ "time/tzdata" // An identity's zone must mean the same on a machine with no zone files.
)

// Limits on events and on the batches that carry them.
const (
	MaxBatchEvents = 1000
	MaxTurnParts   = 1000
	MaxBatchBytes  = 2 << 20
	MaxEventBytes  = 256 << 10

	maxAgentIDRunes = 128
	maxIDBytes      = 1024
	maxCount        = 1e9
	maxDelta        = 1e6
	maxAhead        = 5 * time.Minute
)

var earliest = time.Unix(0, 0)

// Validate checks the rules that need no ledger, and returns an [*Error] for the
// first that e breaks. It includes the first half of the evidence rule:
// credit needs a quote.
func (e *Event) Validate(now time.Time) error {
	if err := e.validate(now); err != nil {
		return err
	}
	return nil
}

func (e *Event) validate(now time.Time) *Error {
	if fieldsByType[e.Type] == nil {
		return badType(e.Type)
	}
	size := 0
	for _, f := range fields {
		if err := f.check(e, &size); err != nil {
			return err
		}
	}
	switch {
	case size > MaxEventBytes:
		return eventTooLarge()
	case !ValidAgentID(e.AgentID):
		return refuse(CodeInvalidField, "agent_id",
			"agent_id must be 1 to %d letters, digits or ._:@- and start with a letter or digit", maxAgentIDRunes)
	case !e.Time.IsZero() && e.Time.Before(earliest):
		return tooEarly()
	case e.Time.After(now.Add(maxAhead)):
		return refuse(CodeInvalidField, "time", "time %s is more than five minutes in the future",
			e.Time.UTC().Format(time.RFC3339))
	case (e.Span != nil) != (e.Type == TurnPart), e.Span != nil && e.Span.ID == "":
		return refuse(CodeInvalidField, "span", "a span with an id belongs on a turn_part and nowhere else")
	case e.Usage.InputTokens != nil && e.Usage.CachedTokens != nil && *e.Usage.CachedTokens > *e.Usage.InputTokens:
		return refuse(CodeInvalidField, "usage.cached_tokens",
			"usage.cached_tokens exceeds usage.input_tokens, which must include the cached tokens")
	case e.IsCredit() && !e.HasQuote():
		return refuse(CodeEvidenceRequired, "evidence_snippet",
			"a score_delta above 0 needs an evidence_snippet quoted from the turn")
	}
	if e.Timezone != "" {
		if _, err := Zone(e.Timezone); err != nil {
			return err.(*Error) //nolint:errorlint // Zone returns nothing else.
		}
	}
	return e.validateMarks()
}

// check applies the rules of one field, and adds its length to size.
func (f *field) check(e *Event, size *int) *Error {
	if !f.isSet(e) {
		if slices.Contains(f.requiredBy, e.Type) {
			return f.missing(e.Type)
		}
		return nil
	}
	if !f.suits(e.Type) {
		return f.unsuited(e.Type)
	}
	switch p := f.in(e).(type) {
	case *string:
		*size += len(*p)
		return f.checkString(e.Type, *p)
	case *List:
		*size += len(p.encoded)
		return f.checkList(*p)
	case **int64:
		if **p < 0 || **p > maxCount {
			return f.wrongKind()
		}
	case **float64:
		if n := **p; math.IsNaN(n) || math.Abs(n) > maxDelta || (f.kind == KindCredit || f.kind == KindShare) && (n < 0 || n > 1) {
			return f.wrongKind()
		}
	}
	return nil
}

func (f *field) checkList(list List) *Error {
	ids := list.All()
	if len(ids) > maxListLength {
		return f.wrongKind()
	}
	if slices.ContainsFunc(ids, func(id string) bool { return len(id) > maxIDBytes }) {
		return refuse(CodeInvalidField, f.name, "one of %s is longer than %d bytes", f.name, maxIDBytes)
	}
	return nil
}

func (f *field) checkString(t Type, s string) *Error {
	switch {
	case !utf8.ValidString(s):
		return refuse(CodeInvalidField, f.name, "%s is not valid UTF-8", f.name)
	case f.kind == KindID && len(s) > maxIDBytes:
		return refuse(CodeInvalidField, f.name, "%s is longer than %d bytes", f.name, maxIDBytes)
	case f.choices != nil && !slices.Contains(f.choices, s):
		return refuse(CodeInvalidField, f.name, "%s is %q; it must be one of %s", f.name, clip(s), strings.Join(f.choices, ", "))
	case strings.TrimSpace(s) == "" && slices.Contains(f.requiredBy, t):
		return f.missing(t)
	}
	return nil
}

func (f *field) missing(t Type) *Error {
	return refuse(CodeMissingField, f.name, "%s is required in an event of type %s", f.name, t)
}

func (f *field) unsuited(t Type) *Error {
	return refuse(CodeUnknownField, f.name, "unknown field %q in an event of type %s", f.name, t)
}

func badType(t Type) *Error {
	known := strings.Join(append(slices.Clone(retractable), string(Retract)), ", ")
	if t == "" {
		return refuse(CodeMissingField, "type", "type is required; it must be one of %s", known)
	}
	return refuse(CodeUnknownType, "type", "unknown type %q; it must be one of %s", clip(string(t)), known)
}

func tooEarly() *Error { return refuse(CodeInvalidField, "time", "time is before 1970") }

func eventTooLarge() *Error {
	return refuse(CodeTooLarge, "", "an event may be at most %d KiB", MaxEventBytes>>10)
}

// ValidAgentID reports whether id may name an agent. A valid id is also safe
// as one element of a file path.
func ValidAgentID(id string) bool {
	count := 0
	for _, r := range id {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) && (count == 0 || !strings.ContainsRune("._:@-", r)) {
			return false
		}
		count++
	}
	return count >= 1 && count <= maxAgentIDRunes
}

var zones sync.Map // name to *time.Location

// Zone returns the IANA time zone of that name, and the same pointer each time.
// "Local" is refused, because it means something else on each machine.
func Zone(name string) (*time.Location, error) {
	if zone, ok := zones.Load(name); ok {
		return zone.(*time.Location), nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil || name == "" || name == "Local" {
		return nil, refuse(CodeInvalidField, "timezone", "unknown time zone %q; use an IANA name such as Asia/Shanghai", clip(name))
	}
	kept, _ := zones.LoadOrStore(name, zone)
	return kept.(*time.Location), nil
}
