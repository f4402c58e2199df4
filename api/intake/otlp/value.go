package otlp

import (
	"strconv"
	"strings"
	"unicode/utf16"
)

// Limits on one attribute. What lies past them counts as cut off.
const (
	maxValueDepth = 64
	maxValues     = 250_000
)

// A value is a piece of JSON or of a Python repr, as far as it could be read.
// No library reads both, nor says where one was cut short.
type value struct {
	kind  valueKind
	cut   bool     // its end is missing
	name  string   // within its object
	text  string   // a string's, a word's, or the class of an object
	items []*value // a list's or an object's; positional arguments have no name
}

type valueKind uint8

const (
	aWord valueKind = iota // a number, a constant, or an object that shows nothing
	aString
	aList
	anObject
)

var noValue = new(value)

// get returns the first of the named members that is set, or noValue.
func (v *value) get(names ...string) *value {
	for _, name := range names {
		for _, item := range v.items {
			if item.name == name && (item.kind != aWord || item.text != "null" && item.text != "None") {
				return item
			}
		}
	}
	return noValue
}

// str returns the text of a string, and nothing for any other value.
func (v *value) str() string {
	if v.kind != aString {
		return ""
	}
	return v.text
}

func stringValue(name, text string) *value { return &value{kind: aString, name: name, text: text} }

// A parser reads values from the front of rest. Once it has stopped, rest is what it could not read.
type parser struct {
	rest    string
	count   int
	stopped bool
}

func (p *parser) skip(chars string) { p.rest = strings.TrimLeft(p.rest, chars) }

func (p *parser) take(prefix string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, prefix)
	return found
}

const spaces = " \t\r\n"

func (p *parser) value(depth int) *value {
	p.skip(spaces)
	p.count++
	switch {
	case p.rest == "" || depth > maxValueDepth || p.count > maxValues:
		p.stopped = true
		return &value{cut: true}
	case p.take("{"):
		return p.items(&value{kind: anObject}, "}", depth)
	case p.take("["):
		return p.items(&value{kind: aList}, "]", depth)
	case p.take("("):
		return p.items(&value{kind: aList}, ")", depth)
	case p.rest[0] == '"', p.rest[0] == '\'':
		return p.quoted()
	case p.take("<"): // <MessageRole.USER: 'user'>, or <app.Stream object at 0x7f00>
		inside, rest, closed := strings.Cut(p.rest, ">")
		p.rest, p.stopped = rest, !closed
		if _, member, isEnum := strings.Cut(inside, ": '"); isEnum {
			return stringValue("", strings.TrimSuffix(member, "'"))
		}
		return &value{cut: !closed}
	}
	rest := strings.TrimLeft(p.rest, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.+-")
	word := p.rest[:len(p.rest)-len(rest)]
	p.rest, p.stopped = rest, word == ""
	switch {
	case word == "b" && strings.IndexAny(rest, `'"`) == 0:
		return p.quoted()
	case word != "" && p.take("("):
		return p.items(&value{kind: anObject, text: word}, ")", depth)
	}
	return &value{text: word, cut: p.stopped}
}

// items reads those of v up to its closing bracket, or with none to the end of the text.
func (p *parser) items(v *value, closing string, depth int) *value {
	for !p.stopped {
		p.skip(spaces + ",")
		if closing == "" && p.rest == "" || closing != "" && p.take(closing) {
			return v
		}
		item := p.value(depth + 1)
		p.skip(spaces)
		if !p.stopped && (p.take(":") || p.take("=")) {
			name := item.text
			item = p.value(depth + 1)
			item.name = name
		} else if closing == "}" && len(v.items) > 0 && v.items[0].name != "" { // A quote was not escaped.
			p.stopped = true
			break
		}
		v.items = append(v.items, item)
	}
	v.cut = true
	return v
}

func (p *parser) quoted() *value {
	quote, rest := p.rest[:1], p.rest[1:]
	var text strings.Builder
	for {
		i := strings.IndexAny(rest, quote+`\`)
		if i < 0 {
			p.rest, p.stopped = "", true
			return &value{kind: aString, text: text.String() + rest, cut: true}
		}
		if rest[i] != '\\' {
			p.rest = rest[i+1:]
			return stringValue("", text.String()+rest[:i])
		}
		text.WriteString(rest[:i])
		var r rune
		r, rest = unescape(rest[i:])
		if utf16.IsSurrogate(r) && strings.HasPrefix(rest, `\u`) {
			low, after := unescape(rest)
			if utf16.IsSurrogate(low) {
				r, rest = utf16.DecodeRune(r, low), after
			}
		}
		text.WriteRune(r)
	}
}

// unescape reads the escape with which text begins. A backslash that starts none stands for itself.
func unescape(text string) (r rune, rest string) {
	if len(text) >= 2 && strings.Contains(`/'"`, text[1:2]) {
		return rune(text[1]), text[2:]
	}
	if len(text) >= 6 && text[1] == 'u' { // strconv refuses half of a surrogate pair.
		if n, err := strconv.ParseUint(text[2:6], 16, 16); err == nil {
			return rune(n), text[6:]
		}
	}
	r, _, rest, err := strconv.UnquoteChar(text, 0)
	if err != nil {
		return '\\', text[1:]
	}
	return r, rest
}

// parse returns the value with which text begins.
func parse(text string) *value {
	if text == "" {
		return noValue
	}
	return (&parser{rest: text}).value(0)
}
