package phrase

import (
	"cmp"
	"regexp/syntax"
	"slices"
	"strings"
)

const (
	maxSpellings = 12 // the most strings that two lists in a row are multiplied into
	maxMembers   = 32 // of a character class that is worth listing
	maxClauses   = 6
	// boundary stands in a spelling where no English word goes on.
	boundary = "\x00"
	// more ends a spelling that is only the start of what matches.
	more = "\x01"
)

// blur makes all punctuation one mark to the filter, so that "a word, then any mark" is one string and not a dozen.
func blur(r rune) rune {
	const marks uint64 = 1<<'!' | 1<<'"' | 1<<'(' | 1<<')' | 1<<'*' | 1<<'-' | 1<<'.' | 1<<':' | 1<<';' | 1<<'?'
	if marks>>uint32(r)&1 != 0 {
		return ','
	}
	return r
}

// A clause is a list of strings, one of which occurs in every match of a pattern.
type clause []string

// clausesOf returns what a sentence must hold for a pattern to match, the most telling first.
func clausesOf(re *syntax.Regexp) []clause {
	edge := &syntax.Regexp{Op: syntax.OpWordBoundary}
	clauses := analyseSequence(slices.Concat([]*syntax.Regexp{edge}, partsOf(re), []*syntax.Regexp{edge})).clauses()
	return clauses[:min(len(clauses), maxClauses)]
}

// needs is what is known of the text that part of a pattern matches: either
// every spelling that it has, or clauses that it meets.
type needs struct {
	spellings []string
	met       []clause
}

// clauses returns the clauses worth testing, the most telling first.
func (n needs) clauses() []clause {
	all := n.met
	if n.spellings != nil {
		all = []clause{n.spellings}
	}
	all = slices.DeleteFunc(all, func(c clause) bool { return c.shortest() == 0 })
	slices.SortStableFunc(all, func(a, b clause) int { return cmp.Compare(b.shortest(), a.shortest()) })
	return all
}

// commonest are the words that nearly every sentence of a lesson holds, which tell no more than a letter does.
var commonest = []string{"", "你", "我", "的", "了", "是", "不", "一", "你的", "you", "your", "the", "to", "and", "what"}

func (c clause) shortest() int {
	shortest := maxLiteral
	for _, s := range c {
		size := len(s) - strings.Count(s, boundary) - strings.Count(s, more)
		if slices.Contains(commonest, strings.Trim(s, boundary+more+" ,")) {
			size = min(size, 1)
		}
		shortest = min(shortest, size)
	}
	return shortest
}

func analyse(re *syntax.Regexp) needs {
	switch re.Op {
	case syntax.OpLiteral:
		if text := string(re.Rune); !strings.ContainsAny(text, boundary+more) {
			return needs{spellings: []string{strings.Map(blur, text)}}
		}
	case syntax.OpEmptyMatch:
		return needs{spellings: []string{""}}
	case syntax.OpBeginText, syntax.OpEndText, syntax.OpWordBoundary:
		return needs{spellings: []string{boundary}}
	case syntax.OpCharClass:
		var n needs
		for _, r := range members(re) {
			if strings.ContainsRune(boundary+more, r) {
				return needs{}
			}
			if spelling := string(blur(r)); !slices.Contains(n.spellings, spelling) {
				n.spellings = append(n.spellings, spelling)
			}
		}
		return n
	case syntax.OpQuest:
		if sub := analyse(re.Sub[0]); sub.spellings != nil {
			return needs{spellings: append(sub.spellings, "")}
		}
	case syntax.OpPlus, syntax.OpRepeat:
		if re.Op == syntax.OpPlus || re.Min > 0 {
			sub := analyse(re.Sub[0])
			for i := range sub.spellings {
				sub.spellings[i] += more
			}
			return sub
		}
	case syntax.OpAlternate:
		return analyseChoice(choicesOf(re))
	case syntax.OpConcat:
		return analyseSequence(re.Sub)
	}
	return needs{}
}

func analyseChoice(choices []*syntax.Regexp) needs {
	subs, spelled := make([]needs, len(choices)), true
	for i, choice := range choices {
		subs[i] = analyse(choice)
		spelled = spelled && subs[i].spellings != nil
	}
	if spelled {
		var all []string
		for _, sub := range subs {
			all = append(all, sub.spellings...)
		}
		return needs{spellings: all}
	}
	// Whichever choice matched met its own best clause, and its second best.
	var best, second clause
	for _, sub := range subs {
		clauses := sub.clauses()
		if len(clauses) == 0 {
			return needs{}
		}
		best, second = append(best, clauses[0]...), append(second, clauses[min(1, len(clauses)-1)]...)
	}
	return needs{met: []clause{best, second}}
}

func analyseSequence(parts []*syntax.Regexp) needs {
	var met []clause
	run := clause{""} // the spellings of the latest parts, joined
	whole := true
	for _, part := range parts {
		if slices.ContainsFunc(run, func(s string) bool { return strings.HasSuffix(s, more) }) {
			met, run, whole = append(met, run), clause{""}, false
		}
		sub := analyse(part)
		switch {
		case sub.spellings == nil:
			met, run, whole = append(append(met, run), sub.met...), clause{""}, false
		case len(run) > 1 && len(sub.spellings) > 1 && len(run)*len(sub.spellings) > maxSpellings:
			met, run, whole = append(met, run), sub.spellings, false
		default:
			joined := make(clause, 0, len(run)*len(sub.spellings))
			for _, head := range run {
				for _, tail := range sub.spellings {
					joined = append(joined, head+tail)
				}
			}
			run = joined
		}
	}
	if whole {
		return needs{spellings: run}
	}
	return needs{met: append(met, run)}
}
