package otlp

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"

	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/pdata/ptrace/ptraceotlp"
	"google.golang.org/protobuf/encoding/protowire"
)

func oneSpan(members string) []byte {
	return fmt.Appendf(nil, `{"resourceSpans":[{"scopeSpans":[{"spans":[{%s}]}]}]}`, members)
}

func TestIDsInEverySpelling(t *testing.T) {
	for _, ids := range []string{
		`"traceId":"B47D761FE79BE88AEE41342CDD527268","spanId":"00000000000000ff","parentSpanId":""`,
		`"traceId":"tH12H+eb6IruQTQs3VJyaA==","name":"spanId","span_id":"AAAAAAAAAP8="`,
		`"traceId" : "239912472200687498338169821016049742440","spanId":"255"`,
	} {
		traces, err := Decode(oneSpan(ids), JSON)
		if err != nil {
			t.Fatalf("%s: %v", ids, err)
		}
		span := traces.ResourceSpans().At(0).ScopeSpans().At(0).Spans().At(0)
		if got := span.TraceID().String() + " " + span.SpanID().String(); got != "b47d761fe79be88aee41342cdd527268 00000000000000ff" {
			t.Errorf("%s: got %s", ids, got)
		}
	}
}

func wrap(body []byte, fields ...protowire.Number) []byte {
	for _, number := range fields {
		body = protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), body)
	}
	return body
}

func TestBadRequests(t *testing.T) {
	deep := []byte{}
	for range maxDepth {
		deep = wrap(deep, 1, 5)
	}
	for _, c := range []struct {
		encoding Encoding
		body     []byte
		want     string
	}{
		{JSON, nil, "one JSON object"},
		{JSON, []byte(`[{}]`), "one JSON object"},
		{JSON, []byte(`{"resourceSpans":[secret`), "invalid JSON after byte"},
		{JSON, []byte(`{}{}`), "more after"},
		{JSON, oneSpan(`"traceId":"secret"`), "not 32 hex digits"},
		{JSON, oneSpan(`"name":["secret"]`), "wrong type"},
		{JSON, oneSpan(`"x":` + strings.Repeat("[", 1e6)), "nested more than"},
		{JSON, oneSpan(strings.Repeat("},{", maxMessages)), "spans, attributes and values"},
		{JSON, oneSpan(strings.Repeat("},{", maxSpans)), "20000 spans"},
		{JSON, make([]byte, MaxBytes+1), "16 MiB"},
		{Protobuf, []byte(`{"secret":1}`), "not valid protobuf"},
		{Protobuf, wrap(deep, 2, 9, 2, 2, 1), "nested more than"},
		{Protobuf, wrap(bytes.Repeat(wrap(nil, 2), maxMessages), 2, 1), "spans, attributes and values"},
	} {
		_, err := Decode(c.body, c.encoding)
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%.60q: got %v, want %q", c.body, err, c.want)
		}
	}
}

func TestTheCollectorReadsOurAnswers(t *testing.T) {
	var partial Receipt
	partial.reject(3, `"太长"`)
	for _, receipt := range []Receipt{{}, partial} {
		fromJSON, fromProto := ptraceotlp.NewExportResponse(), ptraceotlp.NewExportResponse()
		if err := errors.Join(fromJSON.UnmarshalJSON(receipt.Encode(JSON)), fromProto.UnmarshalProto(receipt.Encode(Protobuf))); err != nil {
			t.Fatal(err)
		}
		for _, got := range []ptraceotlp.ExportPartialSuccess{fromJSON.PartialSuccess(), fromProto.PartialSuccess()} {
			if got.RejectedSpans() != int64(receipt.Rejected) || got.ErrorMessage() != receipt.Message() {
				t.Errorf("got %d, %q", got.RejectedSpans(), got.ErrorMessage())
			}
		}
	}
}

func FuzzDecode(f *testing.F) {
	traces := export(testSpan{1, 1, map[string]any{"input.value": "q", "metadata": `{"mode":"dream"}`, "list": []any{1, "a"}}})
	asJSON, _ := new(ptrace.JSONMarshaler).MarshalTraces(traces)
	asProto, _ := new(ptrace.ProtoMarshaler).MarshalTraces(traces)
	f.Add(asJSON, true)
	f.Add(asProto, false)
	f.Fuzz(func(t *testing.T, body []byte, isJSON bool) {
		traces, err := Decode(body, map[bool]Encoding{true: JSON, false: Protobuf}[isJSON])
		if err != nil {
			return
		}
		for _, s := range spansOf(traces, []string{agentAttribute}, new(Receipt)) {
			s.Part.AgentID, s.Part.Time = "a", start
			if err := s.Part.Validate(start); err != nil {
				t.Error(err)
			}
		}
	})
}
