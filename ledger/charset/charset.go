// Package charset turns the bytes of a file or a body into UTF-8.
//
// A byte order mark, which editors and shells add, names the encoding and is dropped.
// Bytes that are not valid UTF-8 are left in, so that the caller can say where they are.
package charset

import (
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// NewReader returns the text of r, which is UTF-8 unless it has a mark.
func NewReader(r io.Reader) io.Reader { return NewReaderFrom(r, encoding.Nop) }

// NewReaderFrom returns the text of r, which is in the given encoding unless it has a mark.
func NewReaderFrom(r io.Reader, unmarked encoding.Encoding) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(unmarked.NewDecoder()))
}

// Decode is [NewReader] for bytes in memory. It does not copy a text that begins with ASCII.
func Decode(content []byte) []byte {
	if len(content) == 0 || content[0] < 0x80 {
		return content
	}
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), content) // These decoders replace what they cannot read.
	return text
}
