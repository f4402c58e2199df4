package phrase

import (
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

const maxLiteral = 14 // bytes; more would tell little and cost memory

// A filter tells in one pass which patterns a sentence could match: those with all their
// clauses met. It looks at a pattern only once the sentence meets its most telling clause.
type filter struct {
	*automaton
	words    []word        // by the automaton's strings
	patterns [][][]literal // by pattern and clause, but for the first
	always   []int32       // the patterns that have no clause
	scratch  sync.Pool     // of *tally
}

// A literal is the index of a word, times 4, plus the edges at which an English word may not go on.
type literal uint32

const (
	startsWord literal = 1 << iota
	endsWord
)

type word struct {
	size     int32
	shorter  int32 // see [newAutomaton]
	triggers []trigger
}

// A trigger is a literal in a pattern's first clause.
type trigger struct {
	pattern int32
	edges   literal
}

// A tally is the state of one scan.
type tally struct {
	seen      []uint8 // by word, a bit for each of its literals
	triggered []bool  // by pattern
	// Those that are marked.
	words, patterns []int32
}

func (t *tally) reset() {
	for _, w := range t.words {
		t.seen[w] = 0
	}
	for _, p := range t.patterns {
		t.triggered[p] = false
	}
	t.words, t.patterns = t.words[:0], t.patterns[:0]
}

func newFilter(patterns [][]clause) *filter {
	f := &filter{patterns: make([][][]literal, len(patterns))}
	var texts []string
	first := make([][]literal, len(patterns))
	known := map[string]literal{}
	literalOf := func(spelling string) literal {
		text, edges := spell(spelling)
		l, ok := known[text]
		if !ok {
			l = literal(len(texts)) * 4
			known[text], texts = l, append(texts, text)
		}
		return l | edges
	}
	for p, clauses := range patterns {
		if len(clauses) == 0 {
			f.always = append(f.always, int32(p))
		}
		for i, c := range clauses {
			literals := make([]literal, len(c))
			for j, spelling := range c {
				literals[j] = literalOf(spelling)
			}
			slices.Sort(literals)
			literals = slices.Compact(literals)
			if i == 0 {
				first[p] = literals
			} else {
				f.patterns[p] = append(f.patterns[p], literals)
			}
		}
	}
	var shorter []int32
	f.automaton, shorter = newAutomaton(texts)
	f.words = make([]word, len(texts))
	for i, text := range texts {
		f.words[i] = word{size: int32(len(text)), shorter: shorter[i]}
	}
	for p, literals := range first {
		for _, l := range literals {
			f.words[l/4].triggers = append(f.words[l/4].triggers, trigger{pattern: int32(p), edges: l % 4})
		}
	}
	f.scratch.New = func() any {
		return &tally{seen: make([]uint8, len(f.words)), triggered: make([]bool, len(f.patterns))}
	}
	return f
}

// spell turns one of a clause's strings into the text to look for, and its edges.
func spell(spelling string) (text string, edges literal) {
	text = strings.ReplaceAll(strings.TrimRight(spelling, more), boundary, "")
	if strings.HasPrefix(spelling, boundary) && isWordByte(text[0]) {
		edges |= startsWord
	}
	if len(text) > maxLiteral {
		return strings.ToValidUTF8(text[:maxLiteral], ""), edges
	}
	if strings.HasSuffix(spelling, boundary) && isWordByte(text[len(text)-1]) {
		edges |= endsWord
	}
	return text, edges
}

// scan returns the patterns that text could match, in order. Mostly there are none.
func (f *filter) scan(text string) []int32 {
	t := f.scratch.Get().(*tally)
	defer f.scratch.Put(t)
	t.reset()
	t.patterns = append(t.patterns, f.always...)
	for at, end := int32(0), 0; end < len(text); {
		r, size := blur(rune(text[end])), 1
		if r >= utf8.RuneSelf {
			r, size = leadingHan(text[end:]), hanBytes
			if r == 0 {
				r, size = utf8.DecodeRuneInString(text[end:])
			}
		}
		at, end = f.next(at, r), end+size
		for found := f.nodes[at].found; found != 0; found = f.words[found-1].shorter {
			f.note(t, found-1, text, end)
		}
	}
	var met []int32
	for _, p := range t.patterns {
		if t.meets(f.patterns[p]) {
			met = append(met, p)
		}
	}
	slices.Sort(met)
	return met
}

func (t *tally) meets(clauses [][]literal) bool {
	seen := t.seen
nextClause:
	for _, c := range clauses {
		for _, l := range c {
			if seen[l/4]>>(l%4)&1 != 0 {
				continue nextClause
			}
		}
		return false
	}
	return true
}

// note takes an occurrence of a word that ends at text[end].
func (f *filter) note(t *tally, found int32, text string, end int) {
	w := &f.words[found]
	var edges literal
	if start := end - int(w.size); start <= 0 || !isWordByte(text[start-1]) {
		edges |= startsWord
	}
	if end == len(text) || !isWordByte(text[end]) {
		edges |= endsWord
	}
	if t.seen[found]>>edges&1 != 0 {
		return
	}
	t.seen[found] |= 1 | 1<<(edges&startsWord) | 1<<(edges&endsWord) | 1<<edges
	t.words = append(t.words, found)
	for _, trigger := range w.triggers {
		if trigger.edges&^edges == 0 && !t.triggered[trigger.pattern] {
			t.triggered[trigger.pattern] = true
			t.patterns = append(t.patterns, trigger.pattern)
		}
	}
}
