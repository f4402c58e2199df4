package gateway

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// The functions here take and give JSON as text. An empty string stands for no value.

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

// paragraphs joins string literals into one.
func paragraphs(literals ...string) string {
	pieces, separator := append(make([]string, 0, 12), `"`), ""
	for _, literal := range literals {
		if len(literal) > len(`""`) {
			pieces, separator = append(pieces, separator, literal[1:len(literal)-1]), `\n\n`
		}
	}
	return strings.Join(append(pieces, `"`), "")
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
func partsOf(content gjson.Result) (parts []string) {
	if content.Type == gjson.String {
		return textParts(content.Raw)
	}
	for _, part := range content.Array() {
		parts = append(parts, part.Raw)
	}
	return parts
}
