package event

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/teachclaw/substrate/ledger/charset"
)

// ParseBatch reads one JSON object, an array of them, or JSON Lines.
// It refuses unknown types and fields, values of the wrong kind and anything
// past the limits, with an [*Error]. The other rules are [Event.Validate]'s.
// The events do not refer to body.
func ParseBatch(body []byte) ([]Event, error) {
	body = charset.Decode(body)
	if len(body) > MaxBatchBytes {
		return nil, wholeBatch(refuse(CodeTooLarge, "", "a request may be at most %d MiB", MaxBatchBytes>>20))
	}
	if !utf8.Valid(body) {
		return nil, wholeBatch(refuse(CodeMalformed, "", "the body is not valid UTF-8"))
	}

	p := parsers.Get().(*parser)
	defer parsers.Put(p)
	// Engines cut strings between the halves of an emoji. The escaped half that
	// is left becomes U+FFFD, which beats losing the turn.
	p.decoder.Reset(bytes.NewBuffer(body), jsontext.AllowInvalidUTF8(true))
	defer p.decoder.Reset(&bytes.Buffer{})

	events, err := p.batch(make([]Event, 0, min(bytes.Count(body, []byte(`"agent_id"`)), MaxBatchEvents)))
	if err != nil {
		return nil, err
	}
	return events, nil
}

// Parse reads exactly one event, as [ParseBatch] does.
func Parse(object []byte) (Event, error) {
	events, err := ParseBatch(object)
	if err != nil {
		return Event{}, err
	}
	if len(events) != 1 {
		return Event{}, refuse(CodeMalformed, "", "expected one event, found %d", len(events))
	}
	return events[0], nil
}

type parser struct {
	decoder jsontext.Decoder
	name    []byte   // the current field's dotted name
	seen    []*field // the current event's fields
}

var parsers = sync.Pool{New: func() any { return new(parser) }}

func (p *parser) batch(events []Event) ([]Event, *Error) {
	inArray := p.decoder.PeekKind() == '['
	if inArray {
		_, _ = p.decoder.ReadToken() // PeekKind saw it.
	}
	for {
		token, err := p.decoder.ReadToken()
		switch {
		case errors.Is(err, io.EOF) && len(events) == 0:
			return nil, wholeBatch(refuse(CodeMalformed, "", "the body is empty; send a JSON object, an array or JSON Lines"))
		case errors.Is(err, io.EOF):
			return events, nil
		case err != nil:
			return nil, at(len(events), malformed(err))
		case inArray && token.Kind() == ']':
			if _, err := p.decoder.ReadToken(); !errors.Is(err, io.EOF) {
				return nil, wholeBatch(refuse(CodeMalformed, "", "there is more after the array's end"))
			}
			return events, nil
		case token.Kind() != '{':
			return nil, at(len(events), refuse(CodeMalformed, "", "an event must be a JSON object"))
		case len(events) == MaxBatchEvents:
			return nil, wholeBatch(refuse(CodeTooLarge, "", "a request may hold at most %d events", MaxBatchEvents))
		}
		events = append(events, Event{})
		if err := p.event(&events[len(events)-1]); err != nil {
			return nil, at(len(events)-1, err)
		}
	}
}

// event reads an object whose opening brace has just been read.
func (p *parser) event(e *Event) *Error {
	start := p.decoder.InputOffset() - 1
	p.seen = p.seen[:0]
	err := p.members(e, "")
	switch {
	case err != nil && (err.Code != CodeUnknownField || e.Type == ""):
		return err
	case !slices.Contains(types, e.Type): // It explains an unknown field too.
		return badType(e.Type)
	case err != nil:
		return err
	case p.decoder.InputOffset()-start > MaxEventBytes:
		return eventTooLarge()
	}
	for _, f := range p.seen {
		if !f.suits(e.Type) {
			return f.unsuited(e.Type)
		}
	}
	return nil
}

func (p *parser) members(e *Event, prefix string) *Error {
	for p.decoder.PeekKind() != '}' {
		quoted, err := p.decoder.ReadValue()
		if err != nil {
			return malformed(err)
		}
		p.name, _ = jsontext.AppendUnquote(append(p.name[:0], prefix...), quoted) // ReadValue checked it.
		if err := p.member(e, prefix); err != nil {
			return err
		}
	}
	if _, err := p.decoder.ReadToken(); err != nil {
		return malformed(err)
	}
	return nil
}

func (p *parser) member(e *Event, prefix string) *Error {
	f := fieldsByName[string(p.name)]
	if f != nil && f.kind == KindList && p.decoder.PeekKind() == '[' {
		array, err := p.decoder.ReadValue()
		if err != nil {
			return malformed(err)
		}
		p.seen = append(p.seen, f)
		return f.set(e, string(array))
	}
	token, err := p.decoder.ReadToken()
	if err != nil {
		return malformed(err)
	}
	kind := token.Kind()
	if name := string(p.name); name == "child" || name == "usage" || name == "teaching" {
		switch kind {
		case '{':
			return p.members(e, name+".")
		case 'n':
			return nil
		}
		return refuse(CodeInvalidField, string(p.name), "%s must be an object", p.name)
	}
	if f == nil || bytes.IndexByte(p.name[len(prefix):], '.') >= 0 {
		return unknownField(string(p.name))
	}
	if kind == 'n' {
		return nil
	}
	if !f.takes(kind) {
		return f.wrongKind()
	}
	p.seen = append(p.seen, f)
	return f.set(e, token.String())
}

func (f *field) takes(kind jsontext.Kind) bool {
	switch kind {
	case '"':
		return f.kind == KindID || f.kind == KindText || f.kind == KindTime
	case '0':
		return f.kind == KindNumber || f.kind == KindCount || f.kind == KindCredit || f.kind == KindShare ||
			f.name == "child.grade" || f.name == "answer"
	case 't', 'f':
		return f.kind == KindBool || f.kind == KindCredit
	}
	return false
}

func malformed(err error) *Error {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		if errors.Is(err, jsontext.ErrDuplicateName) {
			name := clip(syntax.JSONPointer.LastToken())
			return refuse(CodeMalformed, name, "field %q appears twice", name)
		}
		return refuse(CodeMalformed, "", "invalid JSON at byte %d: %v", syntax.ByteOffset, syntax.Err)
	}
	return refuse(CodeMalformed, "", "invalid JSON: %v", err)
}

func at(index int, err *Error) *Error {
	err.Index = index
	return err
}

func wholeBatch(err *Error) *Error { return at(-1, err) }
