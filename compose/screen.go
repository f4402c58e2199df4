package compose

import (
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/teachclaw/substrate/compose/internal/inert"
	"github.com/teachclaw/substrate/compose/internal/markdown"
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/judge"
	"github.com/teachclaw/substrate/score/say"
)

// A Screen takes out of a note the passages that give away an agent's scores, verdict, marks or incidents.
// Families read notes only through one.
type Screen struct {
	Rules *judge.Rules
	// Board is the scoreboard as the agent sees it now, and BoardAt as it saw it at another time.
	// Their values are known even without their names. Either may be nil, or give nil.
	Board   *score.Board
	BoardAt func(time.Time) *score.Board
	// Language is that of the mark which stands for a passage.
	Language say.Language
}

// Screen returns one with the composer's rules.
func (c *Composer) Screen(l say.Language) Screen { return Screen{Rules: c.rules, Language: l} }

// Note returns a note as a family may read it, and whether anything was withheld.
// Its path is empty if that gives something away, or if none of its text is left.
func (s Screen) Note(note Note) (_ Note, withheld bool) {
	name := markdown.Plain(strings.TrimSuffix(note.Path, path.Ext(note.Path)))
	n := screening{
		reveals: s.Rules.RevealsScores, note: note.Text, name: name, passages: markdown.Passages(note.Text),
		values: sync.OnceValue(func() []float64 { return s.valuesAt(note.Modified) }),
	}
	mark := s.Language.T("[passage left out]", "［此处略去］")
	text := n.withoutLeftovers(markdown.Replace(note.Text, n.withheldParts(), mark), mark)
	withheld = text != note.Text
	if withheld {
		note.Text = withoutRepeatedMarks(text, mark)
	}
	if note.Text == mark || n.reveals(name) || n.givesValue(name) {
		note.Path, withheld = "", true
	}
	return note, withheld
}

// valuesAt returns the shares that a note written at some time could quote.
func (s Screen) valuesAt(written time.Time) []float64 {
	if s.BoardAt == nil || written.IsZero() {
		return sharesOf(s.Board)
	}
	return append(sharesOf(s.Board), sharesOf(s.BoardAt(written))...)
}

// A screening is the work on one note.
type screening struct {
	reveals    func(string) bool
	values     func() []float64
	note, name string
	passages   []markdown.Passage
}

// withheldParts returns the passages and clauses to take out, in order.
func (n *screening) withheldParts() (parts []markdown.Passage) {
	withheld := make([]bool, len(n.passages))
	for i, p := range n.passages {
		values := valuesIn(p.Text)
		withheld[i] = withheld[i] || n.reveals(p.Text) || n.givesValue(p.Text) || n.scores(n.name, values)
		if len(values) == 0 {
			continue
		}
		for _, label := range n.labelsOf(i) {
			if n.scores(n.passages[label].Text, values) {
				withheld[i], withheld[label] = true, true
			}
		}
		// A score goes on in the next sentence, line or cell, or answers a question.
		if i > 0 && (withheld[i-1] && n.adjoins(i) || isValue(p.Text) && n.scores(strings.TrimRight(n.passages[i-1].Text, ".?!。"), values)) {
			withheld[i] = true
		}
	}
	for i, p := range n.passages {
		if withheld[i] {
			parts = append(parts, n.tellingClauses(p)...)
		}
	}
	return parts
}

// adjoins reports whether only spaces or one line break part a passage from the one before.
func (n *screening) adjoins(i int) bool {
	gap := n.note[n.passages[i-1].End:n.passages[i].Start]
	return strings.TrimSpace(gap) == "" && strings.Count(gap, "\n") <= 1
}

// labelsOf adds its neighbours to a passage's labels: the one before, and the caption under a figure.
func (n *screening) labelsOf(i int) []int {
	p := n.passages[i]
	labels := slices.Clone(p.Labels)
	if i > 0 && !p.Heading {
		labels = append(labels, i-1)
	}
	if i+1 < len(n.passages) && isValue(p.Text) {
		next := n.passages[i+1]
		sameBlock := !strings.Contains(n.note[p.End:next.Start], "|") && (p.Heading || n.adjoins(i+1))
		if sameBlock && !next.Heading && len(valuesIn(next.Text)) == 0 && !n.reveals(next.Text) {
			labels = append(labels, i+1)
		}
	}
	return labels
}

// scores reports whether a label makes a score of any of the values.
func (n *screening) scores(label string, values []string) bool {
	const reach = 80 // characters
	label = inert.Tail(label[max(len(label)-4*reach, 0):], reach)
	return slices.ContainsFunc(values, func(value string) bool { return n.reveals(label+" "+value) && !n.reveals(value) })
}

// tellingClauses returns those of a withheld sentence that name a score or give a value, since the
// others may be what the family most needs to know. If no clause explains it, the whole sentence goes.
func (n *screening) tellingClauses(p markdown.Passage) (telling []markdown.Passage) {
	var rest strings.Builder
	for _, clause := range p.Clauses(n.note) {
		named := n.scores(strings.TrimRight(clause.Text, ",;.?!。"), []string{"0.78"})
		if named || len(valuesIn(clause.Text)) > 0 {
			telling = append(telling, clause)
		} else {
			rest.WriteString(clause.Text)
		}
	}
	if len(telling) == 0 || n.reveals(rest.String()) {
		return []markdown.Passage{p}
	}
	return telling
}

// withoutLeftovers takes out the lines whose source still tells. JSON carries what a page does not show, such as a row's surplus cells.
func (n *screening) withoutLeftovers(text, mark string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if n.reveals(strings.ReplaceAll(line, mark, "\n")) {
			lines[i] = mark
		}
	}
	return strings.Join(lines, "\n")
}

// withoutRepeatedMarks makes one mark of a run of lines that hold nothing else.
func withoutRepeatedMarks(text, mark string) string {
	var lines []string
	afterMark := false
	for line := range strings.SplitSeq(text, "\n") {
		content := strings.Trim(line, "#>-*+ \t\r")
		switch {
		case content == mark && afterMark:
			continue
		case content == mark:
			line, afterMark = strings.TrimLeft(line, "#"), true
		case strings.TrimSpace(line) != "":
			afterMark = false
		}
		lines = append(lines, line)
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}
