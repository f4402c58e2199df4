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
