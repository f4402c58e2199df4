package markdown

import (
	"unicode"
	"unicode/utf8"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
)

// unspaced reads emphasis that ends or begins in punctuation and touches the next word, as in **进步：**小明.
// CommonMark wants a space there, and Chinese has none.
type unspaced struct{ parser.InlineParser }

func (u unspaced) Parse(paragraph ast.Node, reader text.Reader, pc parser.Context) ast.Node {
	before := reader.PrecendingCharacter()
	line, _ := reader.PeekLine()
	node := u.InlineParser.Parse(paragraph, reader, pc)
	marks, ok := node.(*parser.Delimiter)
	if !ok || marks.Char != '*' {
		return node
	}
	after, size := utf8.DecodeRune(line[marks.OriginalLength:])
	if marks.OriginalLength > 1 || before >= utf8.RuneSelf || size > 1 {
		marks.CanOpen = size > 0 && !unicode.IsSpace(after)
		marks.CanClose = !unicode.IsSpace(before)
	}
	return marks
}
