package term

import (
	"cmp"
	"strings"
)

// Wrap breaks a text into lines of at most so many cells, at a space where there is one. Each is as from [Line].
func Wrap(text string, width int) (lines []string) {
	for rest := Line(text); rest != ""; {
		line := cells.Truncate(rest, width, "")
		line = cmp.Or(line, rest) // One character may be wider than a line.
		if space := strings.LastIndexByte(line, ' '); len(line) < len(rest) && space > len(line)/2 {
			line = line[:space]
		}
		lines, rest = append(lines, line), strings.TrimLeft(rest[len(line):], " ")
	}
	return lines
}
