package say

import (
	"strings"
	"unicode"
)

// Cell makes text safe in a spreadsheet's cell, and on a terminal. A formula gets an apostrophe in front.
func Cell(text string) string {
	text = strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return ' '
		}
		return r
	}, text)
	if IsFormula(text) {
		return "'" + text
	}
	return text
}

// IsFormula reports whether a spreadsheet might run text.
func IsFormula(text string) bool {
	for _, r := range text {
		if !unicode.IsSpace(r) && !unicode.Is(unicode.Cf, r) {
			return strings.ContainsRune("=+-@＝＋－＠", r)
		}
	}
	return false
}
