package gateway

import (
	"iter"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// The functions here take and give JSON as text. An empty string stands for no value.

// A field is a member of an object, or an element of a list, which has no name.
type field struct {
	name, raw string
	at        int // where raw begins
}

// fields walks the top level of valid JSON. Unlike gjson it neither unescapes nor
// allocates, which counts in a conversation that is sent whole with every call.
func fields(value string) iter.Seq[field] {
	return func(yield func(field) bool) {
		at := skipPunctuation(value, 0)
		if at == len(value) || value[at] != '{' && value[at] != '[' {
			return
		}
		named := value[at] == '{'
		for at = skipPunctuation(value, at+1); value[at] != '}' && value[at] != ']'; {
			var f field
			if named {
				end := stringEnd(value, at)
				f.name, at = unquote(value[at:end]), skipPunctuation(value, end)
			}
			end := valueEnd(value, at)
			f.raw, f.at = value[at:end], at
			if !yield(f) {
				return
			}
			at = skipPunctuation(value, end)
		}
	}
}

func skipPunctuation(text string, at int) int {
	for at < len(text) && (text[at] <= ' ' || text[at] == ',' || text[at] == ':') {
		at++
	}
	return at
}

// stringEnd and valueEnd take where one begins.
func stringEnd(text string, at int) int {
	for {
		at += 1 + strings.IndexByte(text[at+1:], '"')
		backslashes := 0
		for text[at-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return at + 1
		}
	}
}

func valueEnd(text string, at int) int {
	for depth := 0; ; {
		switch c := text[at]; {
		case c == '"':
			at = stringEnd(text, at)
		case c == '{' || c == '[':
			depth, at = depth+1, at+1
		case depth == 0 && (c == ',' || c == '}' || c == ']' || c <= ' '):
			return at
		case c == '}' || c == ']':
			depth, at = depth-1, at+1
		default:
			at++
		}
	}
}

func isString(value string) bool { return strings.HasPrefix(value, `"`) }
func isList(value string) bool   { return strings.HasPrefix(value, "[") }
func isObject(value string) bool { return strings.HasPrefix(value, "{") }

// unquote returns nothing for a value that is no string.
func unquote(value string) string {
	if isString(value) && strings.IndexByte(value, '\\') < 0 {
		return value[1 : len(value)-1]
	}
	return gjson.Parse(value).Str
}

func quote(text string) string {
	literal, _ := jsontext.AppendQuote(nil, text) // Invalid UTF-8 becomes U+FFFD.
	return string(literal)
}

// set and remove are given constant paths and valid JSON, so they cannot fail.
func set(object, path, value string) string {
	object, _ = sjson.SetRaw(object, path, value)
	return object
}

func remove(object string, paths ...string) string {
	for _, path := range paths {
		object, _ = sjson.Delete(object, path)
	}
	return object
}

func withoutBlanks(values []string) []string {
	return slices.DeleteFunc(slices.Clone(values), func(value string) bool { return value == "" || value == `""` })
}

func list(values ...string) string { return "[" + strings.Join(withoutBlanks(values), ",") + "]" }

// writeParagraphs joins string literals into one.
func writeParagraphs(to *strings.Builder, lists ...[]string) {
	separator := ""
	to.WriteByte('"')
	for _, literals := range lists {
		for _, literal := range literals {
			if isString(literal) && literal != `""` {
				to.WriteString(separator)
				to.WriteString(literal[1 : len(literal)-1])
				separator = `\n\n`
			}
		}
	}
	to.WriteByte('"')
}

// textParts makes a part of each string literal. Both APIs spell one alike, and refuse an empty one.
func textParts(literals ...string) []string {
	parts := withoutBlanks(literals)
	for i, literal := range parts {
		parts[i] = `{"type":"text","text":` + literal + `}`
	}
	return parts
}

// partsOf returns content, which is a string or a list, as a list of parts.
func partsOf(content string) (parts []string) {
	if isString(content) {
		return textParts(content)
	}
	if isObject(content) {
		return []string{content}
	}
	for part := range fields(content) {
		parts = append(parts, part.raw)
	}
	return parts
}
