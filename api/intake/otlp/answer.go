package otlp

import (
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/encoding/protowire"
)

// A Receipt says what became of a request's spans. The zero Receipt means that all is well.
type Receipt struct {
	Rejected int
	remarks  []string
	kept     bool  // whether any span is on disk
	refusal  error // the ledger's last
}

const maxRemarks = 5

func (r *Receipt) remark(text string) {
	if len(r.remarks) < maxRemarks && !slices.Contains(r.remarks, text) {
		r.remarks = append(r.remarks, text)
	}
}

func (r *Receipt) reject(spans int, why string) {
	r.Rejected += spans
	r.remark(why)
}

// Message gives the reasons for rejections, and any warnings.
func (r *Receipt) Message() string { return strings.Join(r.remarks, "; ") }

// Encode returns the export response. pdata's own is in a package that links gRPC.
func (r *Receipt) Encode(encoding Encoding) []byte {
	switch {
	case encoding == JSON && r.remarks == nil:
		return []byte("{}")
	case encoding == JSON:
		b := strconv.AppendInt([]byte(`{"partialSuccess":{"rejectedSpans":"`), int64(r.Rejected), 10)
		b, _ = jsontext.AppendQuote(append(b, `","errorMessage":`...), r.Message()) // Invalid UTF-8 is replaced.
		return append(b, "}}"...)
	case r.remarks == nil:
		return nil
	}
	return protowire.AppendBytes(protowire.AppendTag(nil, 1, protowire.BytesType), numberAndText(r.Rejected, r.Message()))
}

// Status returns the google.rpc.Status that answers a refused protobuf request.
func Status(message string) []byte { return numberAndText(0, message) }

// numberAndText encodes the shape that ExportTracePartialSuccess and Status share.
func numberAndText(number int, text string) []byte {
	b := protowire.AppendVarint(protowire.AppendTag(nil, 1, protowire.VarintType), uint64(number))
	return protowire.AppendString(protowire.AppendTag(b, 2, protowire.BytesType), text)
}
