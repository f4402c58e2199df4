// Package export writes the lines of an audit export. Package audit reads them.
package export

import (
	"encoding/base64"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/ledger/internal/leaf"
)

// A Record is one record, as far as it is disclosed.
type Record struct {
	Leaf *leaf.Leaf
	// Facts and Text are each a salt followed by JSON, or nil if left out.
	Facts, Text []byte
	// ErasedBy and ExpiredBy, unless 0, name the later record that says why a part is left out.
	ErasedBy, ExpiredBy uint64
	// Damaged says that what is left out cannot be read.
	Damaged bool
}

// Append appends r's line to b.
func (r *Record) Append(b []byte) []byte {
	if b = append(b, '{'); r.Leaf.Seq == 0 {
		b = append(number(b, `"format":`, event.Format), ',')
	}
	b = number(b, `"seq":`, r.Leaf.Seq)
	if r.Facts != nil {
		b = append(append(b, `,"kind":"`...), r.Leaf.Kind...)
		b = append(r.Leaf.Recorded.UTC().AppendFormat(append(b, `","recorded":"`...), time.RFC3339Nano), '"')
		b = part(b, "facts", r.Facts)
	}
	if r.Text != nil {
		b = part(b, "text", r.Text)
	}
	if r.ErasedBy != 0 {
		b = number(b, `,"erased_by":`, r.ErasedBy)
	}
	if r.ExpiredBy != 0 {
		b = number(b, `,"expired_by":`, r.ExpiredBy)
	}
	if r.Damaged {
		b = append(b, `,"damaged":true`...)
	}
	b = base64.StdEncoding.AppendEncode(append(b, `,"leaf":"`...), r.Leaf.Append(make([]byte, 0, 192)))
	return append(b, "\"}\n"...)
}

// AppendCheckpoint appends the last line to b.
func AppendCheckpoint(b []byte, signed string) []byte {
	b, _ = jsontext.AppendQuote(append(number(b, `{"format":`, event.Format), `,"checkpoint":`...), signed) // A note is UTF-8.
	return append(b, "}\n"...)
}

func number(b []byte, name string, n uint64) []byte {
	return strconv.AppendUint(append(b, name...), n, 10)
}

func part(b []byte, name string, salted []byte) []byte {
	b = append(append(append(append(b, `,"`...), name...), `":`...), salted[leaf.SaltSize:]...)
	b = append(append(append(b, `,"`...), name...), `_salt":"`...)
	return append(base64.StdEncoding.AppendEncode(b, salted[:leaf.SaltSize]), '"')
}
