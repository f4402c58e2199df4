package event

import (
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Split encodes a valid event as two JSON objects, which are sealed under different keys: its facts
// (ids and numbers, but not the time), and its [Text], which is nil if it has none.
func (e *Event) Split() (facts, text []byte, err error) {
	const room = 640 // for most facts, with what the ledger adds to them
	b := make([]byte, 0, len(e.Input)+len(e.Output)+room)
	b, err = e.appendFields(b, func(k Kind) bool { return k == KindText })
	if err != nil {
		return nil, nil, err
	}
	if len(b) > 0 {
		text = slices.Clip(b)
	}
	facts, err = e.appendFields(b[len(b):], func(k Kind) bool { return k != KindText && k != KindTime })
	if err != nil || e.Span == nil {
		return facts, text, err
	}
	facts, err = appendValue(appendName(facts[:len(facts)-1], ',', "span"), e.Span)
	return append(facts, '}'), text, err
}

// appendFields writes what json.Marshal would, but visits only the fields of e's type.
// Duplicates are told by a digest of these bytes, so they must never change.
func (e *Event) appendFields(b []byte, wanted func(Kind) bool) (_ []byte, err error) {
	separator, object := byte('{'), "" // the nested object that is open
	for _, f := range fieldsByType[e.Type] {
		if !wanted(f.kind) || !f.isSet(e) {
			continue
		}
		parent, name, nested := strings.Cut(f.name, ".")
		if !nested {
			parent, name = "", f.name
		}
		if parent != object && object != "" {
			b = append(b, '}')
		}
		if parent != object && parent != "" {
			b, separator = appendName(b, separator, parent), '{'
		}
		if b, err = appendValue(appendName(b, separator, name), f.in(e)); err != nil {
			return nil, err
		}
		separator, object = ',', parent
	}
	if object != "" {
		b = append(b, '}')
	}
	if separator == ',' {
		b = append(b, '}')
	}
	return b, nil
}

func appendName(b []byte, separator byte, name string) []byte {
	return append(append(append(b, separator, '"'), name...), '"', ':')
}

func appendValue(b []byte, pointer any) ([]byte, error) {
	switch p := pointer.(type) {
	case *string:
		return jsontext.AppendQuote(b, *p)
	case **int64:
		return strconv.AppendInt(b, **p, 10), nil
	}
	value, err := json.Marshal(pointer)
	return append(b, value...), err
}
