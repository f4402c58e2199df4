// Package otlp turns OpenTelemetry traces into turns.
//
// [Decode] reads a request's body, [Spans] maps it to parts of turns, and an
// [Intake] finds each part's agent and stores it. The package knows no HTTP.
package otlp

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math/big"

	"github.com/go-json-experiment/json/jsontext"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/teachclaw/substrate/ledger/charset"
)

// Limits on one request. An empty message takes two bytes on the wire and
// hundreds once decoded, so size alone would not bound memory.
const (
	MaxBytes    = 16 << 20 // after decompression
	maxSpans    = 20_000
	maxMessages = 500_000
	maxDepth    = 100
)

// ErrTooLarge marks a request that is past a limit.
var ErrTooLarge = errors.New("the request is too large")

var (
	errTooMany = fmt.Errorf("%w: it has more than %d spans, attributes and values; send smaller batches", ErrTooLarge, maxMessages)
	errTooDeep = fmt.Errorf("the request is nested more than %d levels deep", maxDepth)
)

// An Encoding is one of OTLP's two, named by its media type.
type Encoding string

// The encodings.
const (
	Protobuf Encoding = "application/x-protobuf"
	JSON     Encoding = "application/json"
)

// Decode reads an export request. Its errors never repeat the body.
func Decode(body []byte, encoding Encoding) (ptrace.Traces, error) {
	var unmarshaler ptrace.Unmarshaler
	var err error
	switch {
	case len(body) > MaxBytes:
		err = fmt.Errorf("%w: it may be at most %d MiB", ErrTooLarge, MaxBytes>>20)
	case encoding == JSON:
		unmarshaler = new(ptrace.JSONUnmarshaler)
		body, err = checkJSON(body)
	default:
		unmarshaler = new(ptrace.ProtoUnmarshaler)
		err = requestMessage.check(body, 0, new(int))
	}
	if err != nil {
		return ptrace.Traces{}, err
	}
	traces, err := unmarshaler.UnmarshalTraces(body)
	if err != nil { // pdata's message quotes the bytes around the fault.
		return traces, errors.New("the body is not an OTLP trace export: a field has the wrong type or length")
	}
	if traces.SpanCount() > maxSpans {
		return traces, fmt.Errorf("%w: it has more than %d spans; send smaller batches", ErrTooLarge, maxSpans)
	}
	return traces, nil
}

// checkJSON holds body to the limits, and returns it with every id in hex.
func checkJSON(body []byte) ([]byte, error) {
	body = charset.Decode(body)
	d := jsontext.NewDecoder(bytes.NewBuffer(body), lenient)
	if d.PeekKind() != '{' {
		return nil, errors.New(`the body must be one JSON object with "resourceSpans"`)
	}
	var mended []byte // body[:copied], with its ids replaced
	var copied, messages, idSize int
	for {
		var value jsontext.Value
		var err error
		if d.PeekKind() == '"' {
			value, err = d.ReadValue()
		} else {
			var token jsontext.Token
			if token, err = d.ReadToken(); token.Kind() == '{' || token.Kind() == 'n' {
				messages++
			}
		}
		switch {
		case err != nil:
			return nil, fmt.Errorf("invalid JSON after byte %d", d.InputOffset())
		case messages > maxMessages:
			return nil, errTooMany
		case d.StackDepth() > maxDepth:
			return nil, errTooDeep
		case d.StackDepth() == 0:
			if _, err := d.ReadToken(); !errors.Is(err, io.EOF) {
				return nil, errors.New("there is more after the JSON object's end")
			}
			if mended == nil {
				return body, nil
			}
			return append(mended, body[copied:]...), nil
		}
		if kind, length := d.StackIndex(d.StackDepth()); kind == '{' && length%2 == 1 {
			idSize = sizeOfID(value)
			continue
		}
		if digits := len(value) - len(`""`); idSize > 0 && digits > 0 && digits != 2*idSize {
			end := int(d.InputOffset())
			id, ok := respell(value, idSize)
			if !ok {
				return nil, fmt.Errorf("the id before byte %d is not %d hex digits", end, 2*idSize)
			}
			mended = append(mended, body[copied:end-len(value)+1]...)
			mended, copied = hex.AppendEncode(mended, id), end-1
		}
		idSize = 0
	}
}

// lenient lets through what engines really send, such as half an emoji.
var lenient = jsontext.AllowInvalidUTF8(true)

func sizeOfID(name jsontext.Value) int {
	switch string(name) {
	case `"traceId"`, `"trace_id"`:
		return 16
	case `"spanId"`, `"span_id"`, `"parentSpanId"`, `"parent_span_id"`:
		return 8
	}
	return 0
}

// respell reads an id that is not in hex. Protobuf's own JSON form has base64,
// and Python's SDK holds ids as integers, which some exporters print.
func respell(quoted jsontext.Value, size int) ([]byte, bool) {
	text, err := jsontext.AppendUnquote(nil, quoted)
	if err != nil || len(text) > 3*size {
		return nil, false
	}
	if id, err := base64.StdEncoding.AppendDecode(nil, text); err == nil && len(id) == size {
		return id, true
	}
	n, ok := new(big.Int).SetString(string(text), 10)
	if !ok || n.Sign() < 0 || n.BitLen() > 8*size {
		return nil, false
	}
	return n.FillBytes(make([]byte, size)), true
}

// A message is a type in OTLP's protobuf schema.
type message int

const (
	notMessage message = iota
	requestMessage
	resourceSpansMessage
	resourceMessage
	scopeSpansMessage
	scopeOrEventMessage
	spanMessage
	linkMessage
	keyValueMessage
	valueMessage
	arrayMessage
	keyValuesMessage
	flatMessage
)

type messageField struct {
	in     message
	number protowire.Number
}

// nested lists the fields that hold messages.
var nested = map[messageField]message{
	{requestMessage, 1}:          resourceSpansMessage,
	{resourceSpansMessage, 1}:    resourceMessage,
	{resourceSpansMessage, 2}:    scopeSpansMessage,
	{resourceSpansMessage, 1000}: scopeSpansMessage,
	{resourceMessage, 1}:         keyValueMessage,
	{resourceMessage, 3}:         flatMessage,
	{scopeSpansMessage, 1}:       scopeOrEventMessage,
	{scopeSpansMessage, 2}:       spanMessage,
	{scopeOrEventMessage, 3}:     keyValueMessage,
	{spanMessage, 9}:             keyValueMessage,
	{spanMessage, 11}:            scopeOrEventMessage,
	{spanMessage, 13}:            linkMessage,
	{linkMessage, 4}:             keyValueMessage,
	{keyValueMessage, 2}:         valueMessage,
	{valueMessage, 5}:            arrayMessage,
	{valueMessage, 6}:            keyValuesMessage,
	{arrayMessage, 1}:            valueMessage,
	{keyValuesMessage, 1}:        keyValueMessage,
}

// check holds an encoded message to the limits without decoding it.
func (m message) check(body []byte, depth int, count *int) error {
	if *count++; *count > maxMessages {
		return errTooMany
	}
	if depth > maxDepth {
		return errTooDeep
	}
	for len(body) > 0 {
		number, wireType, length := protowire.ConsumeField(body)
		if length < 0 {
			return errors.New("the body is not valid protobuf; JSON needs Content-Type: application/json")
		}
		if inner := nested[messageField{m, number}]; inner != notMessage && wireType == protowire.BytesType {
			_, _, tagLength := protowire.ConsumeTag(body)
			value, _ := protowire.ConsumeBytes(body[tagLength:])
			if err := inner.check(value, depth+1, count); err != nil {
				return err
			}
		}
		body = body[length:]
	}
	return nil
}
