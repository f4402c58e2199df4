package source

import (
	"cmp"
	"math/big"
	"strings"
	"time"
)

// A cursorValue is a value of a feed's cursor, read so that it can be ordered.
type cursorValue struct {
	kind   valueKind
	number *big.Float // a number, or a time in nanoseconds
	text   string
}

// A better kind of value outranks a worse one, so that one odd row cannot keep the rest from moving the cursor.
type valueKind int

const (
	unusable valueKind = iota // it would hide the rows to come: "Invalid Date", or a time in the future
	token                     // such as a ULID
	number
	moment
)

func (m *mapper) cursorValue(text string, now time.Time) cursorValue {
	t, err := m.clock().Time(text)
	n, isNumber := new(big.Float).SetPrec(128).SetString(text)
	switch {
	case isNumber && !n.IsInf():
		// A number may be an id or a time since 1970. An id taken for a time only makes pulls read more.
		if err == nil && n.Cmp(big.NewFloat(1e9)) > 0 && n.Cmp(big.NewFloat(1e17)) < 0 && t.After(now) && t.Before(now.AddDate(20, 0, 0)) {
			return cursorValue{}
		}
		return cursorValue{kind: number, number: n}
	case err == nil && !t.After(now):
		return cursorValue{kind: moment, number: new(big.Float).SetInt64(t.UnixNano())}
	case err != nil && strings.ContainsAny(text, "123456789") && !strings.Contains(text, " "):
		return cursorValue{kind: token, text: text}
	}
	return cursorValue{}
}

// later returns the later of two values of a cursor. It passes over a value that is unusable.
func (m *mapper) later(mark, value string, now time.Time) string {
	old, next := m.cursorValue(mark, now), m.cursorValue(value, now)
	order := cmp.Or(cmp.Compare(next.kind, old.kind), strings.Compare(next.text, old.text))
	if order == 0 && next.number != nil {
		order = next.number.Cmp(old.number)
	}
	if order > 0 {
		return value
	}
	return mark
}

// rewind moves a cursor back by overlap, if it is a time in ISO 8601. It goes back in the form that it came in.
func (m *mapper) rewind(mark string, overlap *time.Duration) string {
	for _, separator := range []string{"T", " "} {
		for _, offset := range []string{"Z07:00", "Z0700", "Z07", ""} {
			layout := time.DateOnly + separator + "15:04:05.999999999" + offset
			if t, err := time.ParseInLocation(layout, mark, cmp.Or(m.zone, time.UTC)); err == nil {
				return t.Add(-*cmp.Or(overlap, new(10*time.Minute))).Format(layout)
			}
		}
	}
	return mark
}
