package intake

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Lenient keeps one row's broken emoji or repeated name from costing everything that came with it.
var Lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// An Object is one JSON row: its members, in order. It is nil if the row is no object.
type Object []Member

// A Member is one name and value of an [Object].
type Member struct {
	Name  string
	Value jsontext.Value
	// NameAt and ValueAt are offsets from the start of the row.
	NameAt, ValueAt int
}

// ParseObject returns the members of raw, which refer to it.
func ParseObject(raw jsontext.Value) Object { return Member{Value: raw}.Object() }

// Object returns the members of m's value.
func (m Member) Object() Object {
	if m.Value.Kind() != '{' {
		return nil
	}
	decoder := decoders.Get().(*jsontext.Decoder)
	defer decoders.Put(decoder)
	decoder.Reset(bytes.NewBuffer(m.Value), Lenient)
	next := func() (value jsontext.Value, at int) {
		read, _ := decoder.ReadValue() // After an error, the value is empty.
		end := int(decoder.InputOffset())
		return m.Value[end-len(read) : end], m.ValueAt + end - len(read)
	}
	_, _ = decoder.ReadToken() // Kind saw it.
	object := make(Object, 0, 8)
	for decoder.PeekKind() != '}' {
		name, nameAt := next()
		value, valueAt := next()
		if len(name) == 0 || len(value) == 0 {
			return nil
		}
		object = append(object, Member{Name: textOf(name), Value: value, NameAt: nameAt, ValueAt: valueAt})
	}
	return object
}

var decoders = sync.Pool{New: func() any { return new(jsontext.Decoder) }}

// At returns the last member of that name, or else what a dotted path leads to, or nil.
func (o Object) At(path string) jsontext.Value {
	for _, m := range slices.Backward(o) {
		if m.Name == path {
			return m.Value
		}
	}
	if name, rest, ok := strings.Cut(path, "."); ok {
		return ParseObject(o.At(name)).At(rest)
	}
	return nil
}

// Text returns the value at a path: a string's characters, nothing for null, and any other as it is spelled.
func (o Object) Text(path string) string { return textOf(o.At(path)) }

// textOf makes U+FFFD of half an emoji, as the routes do.
func textOf(value jsontext.Value) string {
	switch value.Kind() {
	case '"':
		text, _ := jsontext.AppendUnquote(nil, value) // It replaces what it complains of.
		return string(text)
	case 'n':
		return ""
	}
	return string(value)
}

// maxObjectBytes leaves room for the largest event with every character escaped.
const maxObjectBytes = 2 << 20

// Objects reads the rows of a JSON file: objects, alone, one after another or in arrays.
type Objects struct {
	decoder *jsontext.Decoder
	source  *source // holds the last row from its first byte
	start   position
}

// NewObjects returns a reader of text, which is UTF-8; see [Decode].
func NewObjects(text io.Reader) *Objects {
	source := &source{r: text, limit: maxObjectBytes}
	return &Objects{decoder: jsontext.NewDecoder(source, jsontext.AllowInvalidUTF8(true)), source: source, start: position{line: 1, column: 1}}
}

// Next returns the next row, which is good until the next call, or io.EOF.
func (r *Objects) Next() (Object, error) {
	for {
		kind := r.decoder.PeekKind()
		r.skipTo(r.decoder.InputOffset())
		unread := r.source.held.Bytes()
		r.skipTo(r.source.taken + int64(len(unread)-len(bytes.TrimLeft(unread, ", \t\r\n"))))
		if kind == '{' {
			raw, err := r.decoder.ReadValue()
			if err != nil {
				return nil, r.malformed(err)
			}
			return ParseObject(raw), nil
		}
		if _, err := r.decoder.ReadToken(); err != nil {
			return nil, r.malformed(err)
		}
		if outerBracket := kind == ']' || kind == '[' && r.decoder.StackDepth() == 1; !outerBracket {
			return nil, r.Fault(0, "", errors.New("each row must be a JSON object"))
		}
	}
}

func (r *Objects) skipTo(offset int64) { r.start = r.start.after(r.source.take(offset)) }

// Line returns where the last row starts, from 1.
func (r *Objects) Line() int { return r.start.line }

// Text is [Object.Text] for a member of the last row. It refuses bytes that are not UTF-8.
func (r *Objects) Text(m Member) (string, error) {
	if !utf8.Valid(m.Value) {
		return "", r.Fault(m.ValueAt, "", errJSONNotUTF8)
	}
	return textOf(m.Value), nil
}

// CheckName refuses a member of the last row whose name is not UTF-8.
func (r *Objects) CheckName(m Member) error {
	if !utf8.Valid(r.source.held.Bytes()[m.NameAt:m.ValueAt]) {
		return r.Fault(m.NameAt, "", errJSONNotUTF8)
	}
	return nil
}

var errJSONNotUTF8 = errors.New("the text is not UTF-8; name its encoding, such as --encoding gb18030")

// Fault places err at an offset from the start of the last row.
func (r *Objects) Fault(offset int, name string, err error) error {
	row := r.source.held.Bytes()
	at := r.start.after(row[:max(min(offset, len(row)), 0)])
	return &Error{Line: at.line, Column: at.column, Name: name, Err: err}
}

func (r *Objects) malformed(err error) error {
	syntax, isSyntax := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case errors.Is(err, errLongRow):
		return r.Fault(0, "", fmt.Errorf("the object is longer than %d MiB", maxObjectBytes>>20))
	case errors.Is(err, io.ErrUnexpectedEOF):
		return r.Fault(0, "", errors.New("the file ends before this JSON is closed"))
	case isSyntax:
		return r.Fault(int(syntax.ByteOffset-r.source.taken), "", fmt.Errorf("invalid JSON: %w", syntax.Err))
	}
	return err
}

// A position is a place in a text. Its column counts characters, from 1.
type position struct{ line, column int }

func (p position) after(text []byte) position {
	if end := max(bytes.LastIndexByte(text, '\n'), bytes.LastIndexByte(text, '\r')); end >= 0 {
		ends := max(bytes.Count(text, []byte("\n")), bytes.Count(text, []byte("\r"))) // They may be LF, CRLF or CR.
		p = position{line: p.line + ends, column: 1}
		text = text[end+1:]
	}
	p.column += utf8.RuneCount(text)
	return p
}
