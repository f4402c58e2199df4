package markdown

import (
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
)

// goldmark's work grows with the square of a note's depth, and of the marks in one paragraph.
// Past these bounds markup stays text, so the work follows the note's length.
const (
	maxDepth = 16  // of quotations, lists and their items
	maxMarks = 400 // runs of asterisks, underscores or backticks in a paragraph
)

// shallow opens no block deeper than maxDepth.
type shallow struct{ parser.BlockParser }

func (s shallow) Open(parent ast.Node, reader text.Reader, pc parser.Context) (ast.Node, parser.State) {
	depth := 0
	for node := parent; node != nil; node = node.Parent() {
		depth++
	}
	if _, inList := parent.(*ast.List); depth > maxDepth && !inList {
		return nil, parser.NoChildren
	}
	return s.BlockParser.Open(parent, reader, pc)
}

// sparing reads only the first maxMarks marks of a paragraph.
type sparing struct{ parser.InlineParser }

func (s sparing) Parse(paragraph ast.Node, reader text.Reader, pc parser.Context) ast.Node {
	const counter = "marks" // The renderer writes only HTML's own attributes.
	stored, _ := paragraph.AttributeString(counter)
	marks, _ := stored.(int)
	if marks == maxMarks {
		return nil
	}
	paragraph.SetAttributeString(counter, marks+1)
	return s.InlineParser.Parse(paragraph, reader, pc)
}
