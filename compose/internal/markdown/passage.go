package markdown

import (
	"html"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/yuin/goldmark/ast"
	tables "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/text"
	"golang.org/x/text/width"
)

// A Passage is one sentence of a note, within one line or table cell.
type Passage struct {
	Start, End int    // in the note's source
	Text       string // as [Plain] gives it
	Heading    bool
	// Labels are the indexes of the earlier passages that a reader takes it to be about: its headings,
	// the lines that lead in to it or its list, and in a table its column's header and its row's first cell.
	Labels []int
}

var (
	decoration  = lazily("[*`\\\\]|~~|\\b_+|_+\\b|</?[a-zA-Z][^<>]{0,40}>")
	sentenceEnd = lazily(`[。！？!?]+[”’」）)"'*_]*|\.+[”’)"'*_]*(\s|$)`)
	clauseEnd   = lazily(`[，；,]\**|;\s|—+|\s(and|but|because|since|so|which)\s|导致|所以|因此|因为|但是|而且`)
)

func lazily(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// Plain returns a piece of a line as it reads: without emphasis, tags, entities, invisible characters or full-width forms.
func Plain(source string) string {
	visible := strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Cf, r) {
			return -1
		}
		return r
	}, html.UnescapeString(source))
	return strings.TrimSpace(decoration().ReplaceAllString(width.Fold.String(visible), ""))
}

// Passages returns a note's sentences in order. Those with nothing to read, such as a rule of dashes, are left out.
func Passages(note string) []Passage {
	r := passageReader{note: note}
	r.blocks(converterFor(note).Parser().Parse(text.NewReader([]byte(note))), nil)
	return r.passages
}

// Clauses cuts a passage of a note after its commas, dashes and conjunctions.
func (p Passage) Clauses(note string) []Passage { return split(note, p.Start, p.End, clauseEnd()) }

// split cuts note[start:stop] after each match of end.
func split(note string, start, stop int, end *regexp.Regexp) (pieces []Passage) {
	source, from := note[start:stop], 0
	for _, match := range append(end.FindAllStringIndex(source, -1), []int{0, len(source)}) {
		piece := strings.TrimLeftFunc(source[from:match[1]], unicode.IsSpace)
		p := Passage{Start: start + match[1] - len(piece), Text: Plain(piece)}
		p.End = p.Start + len(strings.TrimSpace(piece))
		if strings.ContainsFunc(p.Text, isReadable) {
			pieces = append(pieces, p)
		}
		from = match[1]
	}
	return pieces
}

func isReadable(r rune) bool {
	return unicode.In(r, unicode.L, unicode.N) || r > unicode.MaxASCII && unicode.IsSymbol(r)
}

type passageReader struct {
	note     string
	passages []Passage
}

// blocks reads the children of a document, list, item or quotation.
func (r *passageReader) blocks(parent ast.Node, outer []int) {
	var headings [6][]int // by level
	var leadIn []int      // the end of the paragraph before
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		if heading, ok := node.(*ast.Heading); ok {
			clear(headings[heading.Level-1:])
			leadIn = nil
		}
		labels := slices.Concat(outer, slices.Concat(headings[:]...), leadIn)
		leadIn = nil
		switch node := node.(type) {
		case *ast.Heading:
			headings[node.Level-1] = r.lines(node, labels)
		case *ast.Paragraph, *ast.TextBlock:
			leadIn = r.lines(node, labels)
		case *ast.CodeBlock, *ast.FencedCodeBlock:
			r.lines(node, labels)
		case *tables.Table:
			r.table(node, labels)
		default:
			r.blocks(node, labels)
		}
	}
}

func (r *passageReader) table(table *tables.Table, outer []int) {
	var headers [][]int // by column
	for row := table.FirstChild(); row != nil; row = row.NextSibling() {
		var first []int
		for cell, column := row.FirstChild(), 0; cell != nil; cell, column = cell.NextSibling(), column+1 {
			if column == len(headers) {
				headers = append(headers, r.lines(cell, outer))
				continue
			}
			read := r.lines(cell, slices.Concat(outer, headers[column], first))
			if column == 0 {
				first = read
			}
		}
	}
}

// lines reads a block of text. It returns the index of its last passage, or none.
func (r *passageReader) lines(block ast.Node, outer []int) (last []int) {
	labels := outer
	for i := range block.Lines().Len() {
		line := block.Lines().At(i)
		sentences := split(r.note, line.Start, line.Stop, sentenceEnd())
		for _, p := range sentences {
			p.Heading, p.Labels = block.Kind() == ast.KindHeading, labels
			last = []int{len(r.passages)}
			r.passages = append(r.passages, p)
		}
		if len(sentences) > 0 && (i == 0 || strings.HasSuffix(sentences[len(sentences)-1].Text, ":")) {
			labels = slices.Concat(outer, last)
		}
	}
	return last
}

// Replace returns a note with a mark in place of some of its passages or clauses, which must be in order.
// Neighbours share one mark, and the bold text around them stays closed.
func Replace(note string, passages []Passage, mark string) string {
	var out strings.Builder
	kept := 0
	for i := 0; i < len(passages); i++ {
		start := passages[i].Start
		for i+1 < len(passages) && strings.Trim(note[passages[i].End:passages[i+1].Start], " ") == "" {
			i++
		}
		out.WriteString(note[kept:start])
		kept = passages[i].End
		switch {
		case strings.Count(note[start:kept], "**")%2 == 0:
			out.WriteString(mark)
		case strings.Count(note[strings.LastIndexByte(note[:start], '\n')+1:start], "**")%2 == 1:
			out.WriteString(mark + "**")
		default:
			out.WriteString("**" + mark)
		}
	}
	out.WriteString(note[kept:])
	return out.String()
}
