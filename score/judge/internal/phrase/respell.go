package phrase

import (
	"slices"
	"strings"
)

// Respell puts words[i] in the place of each match of pattern i, in the folded text.
func (s *Set) Respell(text []Sentence, words []string) {
	for i := range text {
		var matches []Match
		for m := range s.Find(text[i : i+1]) {
			matches = append(matches, m)
		}
		if matches == nil {
			continue
		}
		slices.SortStableFunc(matches, func(a, b Match) int { return a.start - b.start })
		sentence, at := &text[i], 0
		var folded strings.Builder
		for _, m := range matches {
			if m.start >= at {
				folded.WriteString(sentence.Folded[at:m.start] + words[m.Pattern])
				at = m.end
			}
		}
		folded.WriteString(sentence.Folded[at:])
		if respelt := strings.Join(strings.Fields(folded.String()), " "); respelt != "" {
			sentence.Folded, sentence.scannedFor = respelt, nil
		}
	}
}
