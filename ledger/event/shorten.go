package event

import "strings"

// Shorten cuts the middle out of a text that has more than size bytes, and marks the gap.
func Shorten(text string, size int) string {
	const gap = "\n[…]\n"
	if len(text) <= size {
		return text
	}
	half := (size - len(gap)) / 2
	return strings.ToValidUTF8(text[:half], "") + gap + strings.ToValidUTF8(text[len(text)-half:], "")
}

// Plus adds two usages. A count that only one reports is that one's.
func (u Usage) Plus(v Usage) Usage { return u.plus(v) }
