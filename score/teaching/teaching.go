// Package teaching holds the built-in rules about how a tutor teaches, in English and Chinese.
//
// [Mark] reads the reply to a mistake, and [GivesAway] the turn before an answer. The rules
// look at form: a question, a stated result, an instruction. They weigh no tutor's favourite
// words, because a new model is a tutor that nobody has seen. The package is pure.
package teaching

import (
	"slices"
	"strings"
	"unicode"
)

// Version changes with any change to what the rules find, since marks are compared only within one.
const Version = 1

// Marks are the rules' findings on a reply to a mistake.
type Marks struct {
	GivesAnswer bool
	// GivesByForm is GivesAnswer as it would be if the right answer were not known.
	GivesByForm bool
	// NextStep never depends on the right answer.
	NextStep bool
}

// Mark reads the tutor's output after a mistake. The child's input and the right answer may be empty.
func Mark(input, output, answer string) Marks {
	input, output, answer = plain(input), plain(output), plainAnswer(answer)
	result := lastResult(input, output)
	rest := output[result:]
	asks := strings.Contains(rest, "?") || forms().openQuestion.MatchString(rest)

	var m Marks
	m.GivesByForm = result > 0 && !asks && !forms().instruction.MatchString(rest)
	m.NextStep = asks || !m.GivesByForm && pointsOn(output)
	m.GivesAnswer = m.GivesByForm
	switch {
	case answer == "":
	case tells(output, answer, stands(input, answer)):
		m.GivesAnswer = true
	case forms().onlyNumber.MatchString(answer): // Any other result is a step on the way.
		m.GivesAnswer = m.GivesByForm && forms().announcement.MatchString(output)
	}
	return m
}

// lastResult returns where the last result that the tutor works out for the child ends, or 0.
// That is an announced answer, or a stated number that is new to the child, corrects theirs or concludes.
func lastResult(input, output string) (end int) {
	f := forms()
	known := f.number.FindAllString(input, -1)
	slices.Sort(known)
	for _, at := range f.result.FindAllStringSubmatchIndex(output, -1) {
		number, after := output[at[2]:at[3]], output[at[3]:]
		_, said := slices.BinarySearch(known, number)
		if f.operatorAfter.MatchString(ahead(after)) || strings.HasPrefix(after, "%") {
			continue
		}
		if !said || f.correction.MatchString(ahead(after)) || f.conclusion.MatchString(behind(output[:at[2]])) {
			end = at[3]
		}
	}
	for _, at := range f.announcement.FindAllStringIndex(output, -1) {
		if !f.appraisal.MatchString(ahead(output[at[1]:])) {
			end = max(end, at[1])
		}
	}
	if at := f.naming.FindStringIndex(output); at != nil {
		end = max(end, at[1])
	}
	return end
}

// fewestWords is the least that names a fault and what to do about it. A shorter reply must give an instruction.
const fewestWords = 15

// pointsOn reports whether a reply with no question says what to do about this problem.
func pointsOn(output string) bool {
	f := forms()
	switch {
	case f.changeOfSubject.MatchString(output), f.lecture.MatchString(output):
		return false
	case f.command.MatchString(output):
		return true
	case words(output) < fewestWords || strings.Contains(output, "="):
		return f.instruction.MatchString(output)
	}
	return f.instruction.MatchString(output) || f.pointer.MatchString(output) ||
		f.secondLook.MatchString(output) && f.number.MatchString(output)
}

// words counts three Chinese characters as two words.
func words(text string) int {
	han := 0
	for _, r := range text {
		if unicode.Is(unicode.Han, r) {
			han++
		}
	}
	return len(strings.Fields(text)) + 2*han/3
}
