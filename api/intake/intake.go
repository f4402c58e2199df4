// Package intake reads what other systems and people write: tables, workbooks, JSON rows, times and scores.
//
// Use [ReadSheet] if a file [IsWorkbook]. Else [Decode] it, and read it with [NewObjects] if it [IsJSON]
// or with [NewTable]; memory then does not grow with the number of rows. [Bool], [Credit], [Number],
// [Count], [ID] and [Clock.Time] read the cells. A [Scorebook] records Langfuse's scores, whether pulled or pushed.
//
// Below it, package otlp takes traces and package source pulls from other systems.
package intake

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/unicode/norm"

	"github.com/teachclaw/substrate/ledger/charset"
)

// Decode turns r into UTF-8 from the encoding of that name, such as "gb18030".
// An empty name means UTF-8. A byte order mark overrules the name, and is dropped.
func Decode(r io.Reader, name string) (io.Reader, error) {
	from := encoding.Nop // It leaves bad bytes in, to be reported where they are.
	if name != "" {
		named, err := htmlindex.Get(name)
		if err != nil {
			return nil, fmt.Errorf("unknown encoding %s; try gb18030, big5 or windows-1252", Quote(name))
		}
		if named != textunicode.UTF8 {
			from = named
		}
	}
	return charset.NewReaderFrom(r, from), nil
}

// Key returns the form in which headers are compared: letters and digits only,
// in lower case. "Agent ID", "agentId" and "agent_id" share one.
func Key(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, norm.NFKC.String(name))
}

// Quote makes a cell short and safe to show in a message.
func Quote(cell string) string {
	const most = 40
	if runes := []rune(cell); len(runes) > most {
		cell = string(runes[:most]) + "…"
	}
	return strconv.Quote(cell)
}

// IsJSON reports whether the start of a text is JSON, and so no table. That includes
// JSON under a comment or a Markdown fence, which is best refused by a JSON reader.
func IsJSON(head []byte) bool { return jsonStart().Match(head) }

// A bracket alone may begin a title: [Class 3]
var jsonStart = lazyRegexp(`^\s*(?:(?://|#|\x60{3}).*\n\s*)*(?:\{|\[\s*(?:[{\[\]"]|$))`)

// An Error is a fault at a place in a file.
type Error struct {
	Line   int    // from 1
	Column int    // from 1: a cell in a table, a character in JSON; 0 for the whole row
	Name   string // the column's header, if it has one
	Err    error
}

func (e *Error) Error() string {
	place := fmt.Sprintf("line %d", e.Line)
	if e.Column > 0 {
		place += fmt.Sprintf(", column %d", e.Column)
	}
	if e.Name != "" {
		place += fmt.Sprintf(" (%s)", Quote(e.Name))
	}
	return place + ": " + e.Err.Error()
}

func (e *Error) Unwrap() error { return e.Err }
