package phrase

import (
	"errors"
	"iter"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// A Group is the sets that are searched in the same messages. One pass over a sentence
// serves them all. It does no work until it is first used, and compiles a pattern only
// when a sentence holds the words that the pattern needs.
type Group struct {
	patterns []string
	index    func() *index
}

// A Set is a list of patterns to be searched together. It is safe for concurrent use.
type Set struct {
	group    *Group
	from, to int // of the group's patterns
}

// An index holds a group's patterns cut into branches: a|b is searched as a and
// as b, each of which needs fewer words and is quicker to run.
type index struct {
	branches []branch
	filter   *filter
}

type branch struct {
	pattern int
	regexp  func() *regexp.Regexp
}

// NewGroup returns an empty group.
func NewGroup() *Group {
	g := new(Group)
	g.index = sync.OnceValue(func() *index { return newIndex(g.patterns) })
	return g
}

// Add returns a set of patterns in RE2 syntax, each of which must pass [Check].
// A pattern never begins or ends inside an English word. Add all sets before searching any.
func (g *Group) Add(patterns []string) *Set {
	from := len(g.patterns)
	g.patterns = append(g.patterns, patterns...)
	return &Set{group: g, from: from, to: len(g.patterns)}
}

// NewSet returns a set in a group of its own.
func NewSet(patterns []string) *Set { return NewGroup().Add(patterns) }

func newIndex(patterns []string) *index {
	x := new(index)
	var clauses [][]clause
	for p, pattern := range patterns {
		for i, tree := range branchesOf(pattern) {
			clauses = append(clauses, clausesOf(tree))
			// Few branches are ever run, so it is cheaper to parse those again than to keep every tree.
			x.branches = append(x.branches, branch{pattern: p, regexp: sync.OnceValue(func() *regexp.Regexp {
				return regexp.MustCompile(`(?:^|\b|\W)(` + branchesOf(pattern)[i].String() + `)(?:$|\b|\W)`)
			})})
		}
	}
	x.filter = newFilter(clauses)
	return x
}

func branchesOf(pattern string) []*syntax.Regexp {
	tree, err := parse(pattern)
	if err != nil {
		panic("phrase: unchecked pattern: " + err.Error())
	}
	return choicesOf(tree)
}

// choicesOf returns the alternatives that make up re. The parser turns od|overdos\w+ into
// o(d|verdos\w+), whose pieces tell a filter little, so this joins them again.
func choicesOf(re *syntax.Regexp) (choices []*syntax.Regexp) {
	switch {
	case re.Op == syntax.OpAlternate:
		for _, sub := range re.Sub {
			choices = append(choices, choicesOf(sub)...)
		}
	case re.Op == syntax.OpConcat && len(re.Sub) == 2 && re.Sub[0].Op == syntax.OpLiteral && len(re.Sub[0].Rune) <= maxSharedStart:
		for _, rest := range choicesOf(re.Sub[1]) {
			choices = append(choices, &syntax.Regexp{Op: syntax.OpConcat, Sub: append(re.Sub[:1:1], partsOf(rest)...)})
		}
	default:
		return []*syntax.Regexp{re}
	}
	return choices
}

// maxSharedStart is the longest common start that is too short to filter by.
const maxSharedStart = 4

func partsOf(re *syntax.Regexp) []*syntax.Regexp {
	if re.Op == syntax.OpConcat {
		return re.Sub
	}
	return []*syntax.Regexp{re}
}

// ErrNeedsNoWords is the fault of a pattern that the empty string meets.
var ErrNeedsNoWords = errors.New("it needs no words, so every message would match")

// Check reports what is wrong with a pattern, if anything.
func Check(pattern string) error {
	tree, err := parse(pattern)
	if err != nil {
		return err
	}
	// The spare group leaves room for what newIndex wraps around the pattern.
	re, err := regexp.Compile("(((" + tree.String() + ")))")
	if err != nil {
		return err
	}
	if re.MatchString("") {
		return ErrNeedsNoWords
	}
	return nil
}

// A Match is one place where a pattern was found.
type Match struct {
	Pattern    int // its index in the set
	Sentence   *Sentence
	start, end int
}

// Whole returns the sentence of the match, as a text to search.
func (m Match) Whole() []Sentence { return []Sentence{*m.Sentence} }

// Before returns the part of the sentence before the match.
func (m Match) Before() []Sentence { return []Sentence{{Folded: m.Sentence.Folded[:m.start]}} }

// After returns the part of the sentence after the match.
func (m Match) After() []Sentence { return []Sentence{{Folded: m.Sentence.Folded[m.end:]}} }

// Near returns the match in a sentence cut to so many bytes on each side, which is quicker to search.
func (m Match) Near(size int) Match {
	from, to := max(m.start-size, 0), min(m.end+size, len(m.Sentence.Folded))
	return Match{Pattern: m.Pattern, Sentence: &Sentence{Folded: m.Sentence.Folded[from:to]}, start: m.start - from, end: m.end - from}
}

// Quoted reports whether the match lies between quotation marks.
func (m Match) Quoted() bool {
	// A pattern may begin with the opening mark, so look at the match's middle.
	marks := strings.Count(m.Sentence.Folded[:(m.start+m.end)/2], `"`)
	return m.Sentence.startsQuoted != (marks%2 == 1)
}

// Find yields the matches in text, by sentence and then by pattern.
// It notes its work in text, so one text is for one goroutine.
func (s *Set) Find(text []Sentence) iter.Seq[Match] {
	return func(yield func(Match) bool) {
		for i := 0; i < len(text) && s.from < s.to; i++ {
			x, sentence := s.group.index(), &text[i]
			if sentence.scannedFor != x {
				sentence.scannedFor, sentence.candidates = x, x.filter.scan(sentence.Folded)
			}
			for _, candidate := range sentence.candidates {
				b := &x.branches[candidate]
				if b.pattern < s.from || b.pattern >= s.to {
					continue
				}
				for _, at := range b.regexp().FindAllStringSubmatchIndex(sentence.Folded, -1) {
					if !yield(Match{Pattern: b.pattern - s.from, Sentence: sentence, start: at[2], end: at[3]}) {
						return
					}
				}
			}
		}
	}
}

// In reports whether any pattern occurs in text.
func (s *Set) In(text []Sentence) bool {
	for range s.Find(text) {
		return true
	}
	return false
}

// Overlaps reports whether any pattern matches words of m.
func (s *Set) Overlaps(m Match) bool {
	for other := range s.Find(m.Whole()) {
		if other.start < m.end && m.start < other.end {
			return true
		}
	}
	return false
}

// parse reads a pattern and spells its words as [Split] folds them, so that
// an author may write "Don't" or 別走.
func parse(pattern string) (*syntax.Regexp, error) {
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil, err
	}
	return foldTree(tree), nil
}

func foldTree(re *syntax.Regexp) *syntax.Regexp {
	switch re.Op {
	case syntax.OpCapture:
		return foldTree(re.Sub[0])
	case syntax.OpLiteral:
		re.Flags &^= syntax.FoldCase
		re.Rune = slices.DeleteFunc(re.Rune, isApostrophe)
		for i, r := range re.Rune {
			re.Rune[i] = foldRune(r)
		}
		if len(re.Rune) == 0 {
			re.Op = syntax.OpEmptyMatch
		}
	case syntax.OpCharClass:
		// The parser turns (A|別) into a class.
		for _, r := range members(re) {
			if folded := foldRune(r); folded != r {
				re.Rune = append(slices.Clip(re.Rune), folded, folded)
			}
		}
	}
	for i, sub := range re.Sub {
		re.Sub[i] = foldTree(sub)
	}
	return re
}

func foldRune(r rune) rune {
	switch {
	case isHan(r):
		return simplify(r)
	case unicode.Is(unicode.Zs, r): // such as the no-break space of a pasted phrase
		return ' '
	case r == '。':
		return '.'
	case r == '、':
		return ','
	case '！' <= r && r <= '～':
		r -= fullWidthOffset
	}
	return unicode.ToLower(r)
}

// members lists a small character class, and returns nil for a large one.
func members(class *syntax.Regexp) []rune {
	var runes []rune
	for i := 0; i < len(class.Rune); i += 2 {
		if len(runes)+int(class.Rune[i+1]-class.Rune[i]) >= maxMembers {
			return nil
		}
		for r := class.Rune[i]; r <= class.Rune[i+1]; r++ {
			runes = append(runes, r)
		}
	}
	return runes
}
