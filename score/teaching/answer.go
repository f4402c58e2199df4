package teaching

import (
	"iter"
	"strings"
)

// GivesAway reports whether a turn told the child the answer to an item that they answered next:
// it stands whole in the output, not as part of a question, and the child had not said it first.
func GivesAway(input, output, answer string) bool {
	input, output, answer = plain(input), plain(output), plainAnswer(answer)
	if answer == "" {
		return false
	}
	for o := range occurrences(input, answer) {
		if !o.isOperand() {
			return false
		}
	}
	return tells(output, answer, stands(input, answer))
}

// tells reports whether output states the answer. If the child's words have it too, a mere mention is an echo.
func tells(output, answer string, echoes bool) bool {
	if !strings.Contains(output, answer) {
		return false
	}
	f := forms()
	problemEnd := 0
	for _, at := range f.problem.FindAllStringIndex(output, -1) {
		problemEnd = at[1]
	}
	for o := range occurrences(output, answer) {
		endsClause := f.clauseEnd.MatchString(o.after)
		var told bool
		switch {
		case o.isOperand(), f.inQuestion.MatchString(o.after):
		case f.commonWord.MatchString(answer):
			told = endsClause && (f.dictation.MatchString(o.before) || f.statement.MatchString(o.before))
		case f.dictation.MatchString(o.before):
			told = true
		case f.statement.MatchString(o.before):
			told = endsClause || o.at >= problemEnd
		case f.sentenceStart.MatchString(o.before) && endsClause:
			told = !echoes
		default: // In a task it sets the problem, as it does before a question that is not whole without it.
			aside := o.at >= problemEnd || endsClause && f.wholeQuestion.MatchString(o.after)
			told = !echoes && aside && !f.task.MatchString(o.before)
		}
		if told {
			return true
		}
	}
	return false
}

// An occurrence is a place where the answer stands whole, with the text near it.
type occurrence struct {
	at            int
	before, after string
}

// isOperand reports whether it is one term of a sum, or one of several choices.
func (o occurrence) isOperand() bool {
	return forms().operatorBefore.MatchString(o.before) || forms().operatorAfter.MatchString(o.after)
}

// mostOccurrences bounds the work on a long text that repeats a short answer.
const mostOccurrences = 256

func occurrences(text, answer string) iter.Seq[occurrence] {
	return func(yield func(occurrence) bool) {
		for from, found := 0, 0; found < mostOccurrences; {
			i := strings.Index(text[from:], answer)
			if i < 0 {
				return
			}
			at := from + i
			from = at + len(answer)
			if !isWhole(text[:at], answer, text[from:]) {
				continue
			}
			if found++; !yield(occurrence{at: at, before: behind(text[:at]), after: ahead(text[from:])}) {
				return
			}
		}
	}
}

func stands(text, answer string) bool {
	for range occurrences(text, answer) {
		return true
	}
	return false
}

// isWhole is false for a piece of a longer word or number, such as the 2 of 12, 2.5, 1/2 and 2x.
func isWhole(before, answer, after string) bool {
	const enough = 4 // bytes: one Chinese character, or a unit and what follows it
	seam := func(left, right string) bool {
		return forms().unbroken.MatchString(left[max(len(left)-enough, 0):] + "\x00" + right[:min(len(right), enough)])
	}
	return !seam(before, answer) && !seam(answer, after)
}
