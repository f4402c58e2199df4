// Package markdown shows an agent's notes to people.
package markdown

import (
	"strings"
	"sync"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	markup "github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// maxCells bounds a note's tables. Short rows are padded, so a few kilobytes could ask for millions of cells.
const maxCells = 10_000

var (
	withoutTables = sync.OnceValue(func() goldmark.Markdown { return newConverter() })
	withTables    = sync.OnceValue(func() goldmark.Markdown {
		return newConverter(extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignNone)))
	})
)

func converterFor(note string) goldmark.Markdown {
	rows, columns := 0, 0
	for line := range strings.Lines(note) {
		rows, columns = rows+1, max(columns, strings.Count(line, "|"))
	}
	if rows*columns > maxCells {
		return withoutTables()
	}
	return withTables()
}

// newConverter gives no parser for HTML, links or images, so those stay text:
// an agent must not send a parent anywhere, nor learn that a note was opened.
func newConverter(extensions ...goldmark.Extender) goldmark.Markdown {
	return goldmark.New(
		goldmark.WithParser(parser.NewParser(
			parser.WithBlockParsers(
				util.Prioritized(parser.NewSetextHeadingParser(), 1),
				util.Prioritized(parser.NewThematicBreakParser(), 2),
				util.Prioritized(shallow{parser.NewListParser()}, 3),
				util.Prioritized(parser.NewListItemParser(), 4),
				util.Prioritized(parser.NewCodeBlockParser(), 5),
				util.Prioritized(parser.NewATXHeadingParser(), 6),
				util.Prioritized(parser.NewFencedCodeBlockParser(), 7),
				util.Prioritized(shallow{parser.NewBlockquoteParser()}, 8),
				util.Prioritized(parser.NewParagraphParser(), 9),
			),
			parser.WithInlineParsers(
				util.Prioritized(sparing{parser.NewCodeSpanParser()}, 1),
				util.Prioritized(sparing{unspaced{parser.NewEmphasisParser()}}, 2),
			),
		)),
		goldmark.WithExtensions(extensions...),
		goldmark.WithRendererOptions(markup.WithHardWraps()),
	)
}

// HTML renders a note's paragraphs, lists, tables and emphasis. Its headings start at h3.
func HTML(note string) string {
	source, converter := []byte(note), converterFor(note)
	document := converter.Parser().Parse(text.NewReader(source))
	// Neither this walk nor a write to a Builder can fail.
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if heading, ok := node.(*ast.Heading); ok && entering {
			heading.Level = min(heading.Level+2, 6)
		}
		return ast.WalkContinue, nil
	})
	var out strings.Builder
	_ = converter.Renderer().Render(&out, source, document)
	return out.String()
}
