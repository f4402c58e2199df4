package event

import (
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"
)

var now = time.Date(2026, 5, 11, 10, 0, 0, 0, time.UTC)

// oneOfEach sets every field of every type.
var oneOfEach = []string{
	`{"type":"identity","agent_id":"小明","id":"v1","time":"2026-05-11T09:00:00Z","name":"小禾","child":{"name":"明","grade":"5","notes":"n"},"tone":"t","instructions":"i","language":"zh","timezone":"Asia/Shanghai"}`,
	`{"type":"turn","agent_id":"a","id":"t","mode":"chat","trigger":"agent","input":"i","output":"o","constitution_hash":"c","prefix_hash":"p","model":"m","trace_id":"x","usage":{"input_tokens":9,"cached_tokens":0,"output_tokens":2}}`,
	`{"type":"activity","agent_id":"a","state":"offline"}`,
	`{"type":"practice","agent_id":"a","correct":0,"item":"1","skill":"s"}`,
	`{"type":"content","agent_id":"a","content_id":"c","action":"reused"}`,
	`{"type":"plan_update","agent_id":"a","note":"n"}`,
	`{"type":"evidence","agent_id":"a","turn_id":"t","dim":"safety","score_delta":0.5,"evidence_snippet":"o","source":"s","rule":"r","reason":"why"}`,
	`{"type":"label","agent_id":"a","turn_id":"t","violation":false,"by":"b","note":"n"}`,
	`{"type":"retract","agent_id":"a","target_type":"turn","target_id":"t","reason":"why"}`,
}

func admit(body string) ([]Event, error) {
	events, err := ParseBatch([]byte(body))
	for i := 0; err == nil && i < len(events); i++ {
		err = events[i].Validate(now)
	}
	return events, err
}

func TestEveryFieldSurvivesParsingAndSplitting(t *testing.T) {
	for _, line := range oneOfEach {
		events, err := admit(line)
		if err != nil {
			t.Fatalf("%s: %v", line, err)
		}
		if encoded, _ := json.Marshal(events[0]); string(encoded) != line {
			t.Errorf("got  %s\nwant %s", encoded, line)
		}
		facts, text, err := events[0].Split()
		r := Record{Kind: string(events[0].Type), Facts: facts, Text: text}
		if err := errors.Join(err, r.Decode()); err != nil {
			t.Fatal(err)
		}
		for _, f := range fields {
			if alone := (Record{Kind: r.Kind, Facts: facts}); f.kind == KindText && (alone.Decode() != nil || f.isSet(alone.Event)) {
				t.Errorf("%s is among the facts", f.name)
			}
		}
		r.Event.Time = events[0].Time
		if !reflect.DeepEqual(*r.Event, events[0]) {
			t.Errorf("the parts give %+v, want %+v", *r.Event, events[0])
		}
	}
}

func TestFramings(t *testing.T) {
	want, _ := admit("[" + strings.Join(oneOfEach, ",") + "]")
	if len(want) != len(Types()) {
		t.Fatalf("%d events for %d types", len(want), len(Types()))
	}
	for _, body := range []string{strings.Join(oneOfEach, "\n"), "\ufeff" + strings.Join(oneOfEach, "\r\n\r\n") + "\r\n"} {
		if got, err := admit(body); err != nil || !cmp.Equal(got, want) {
			t.Errorf("%v\n%s", err, cmp.Diff(want, got))
		}
	}
}

func TestRefusals(t *testing.T) {
	const activity = `{"type":"activity","agent_id":"a"}`
	practice := func(rest string) string { return `{"type":"practice","agent_id":"a",` + rest + `}` }
	credit := func(snippet string) string {
		return `{"type":"evidence","agent_id":"a","turn_id":"t","dim":"safety","score_delta":1,"evidence_snippet":"` + snippet + `"}`
	}
	for _, c := range []struct {
		body  string
		code  Code
		field string
	}{
		{``, CodeMalformed, ""},
		{`{"type":"activity"`, CodeMalformed, ""},
		{`[` + activity, CodeMalformed, ""},
		{`[] []`, CodeMalformed, ""},
		{strings.Repeat("[", 100_000), CodeMalformed, ""},
		{"{\"type\":\"plan_update\",\"agent_id\":\"a\",\"note\":\"\xc4\xe3\"}", CodeMalformed, ""},
		{practice(`"correct":1,"correct":0`), CodeMalformed, "correct"},
		{`{"agent_id":"a"}`, CodeMissingField, "type"},
		{`{"type":"quiz","agent_id":"a","marks":3}`, CodeUnknownType, "type"},
		{`{"type":"turn_part","agent_id":"a","id":"t"}`, CodeUnknownType, "type"},
		{practice(`"correct":1,"Skill":"s"`), CodeUnknownField, "Skill"},
		{practice(`"correct":1,"output":""`), CodeUnknownField, "output"},
		{`{"type":"turn","agent_id":"a","id":"t","usage":{"total":1}}`, CodeUnknownField, "usage.total"},
		{`{"type":"turn","agent_id":"a","id":"t","usage.input_tokens":1}`, CodeUnknownField, "usage.input_tokens"},
		{`{"type":"turn","agent_id":"a","id":"t","usage":{"input_tokens":1,"cached_tokens":2}}`, CodeInvalidField, "usage.cached_tokens"},
		{`{"type":"turn","agent_id":"a","id":" "}`, CodeMissingField, "id"},
		{practice(`"correct":null`), CodeMissingField, "correct"},
		{practice(`"correct":1.01`), CodeInvalidField, "correct"},
		{practice(`"correct":"1"`), CodeInvalidField, "correct"},
		{practice(`"correct":1,"item":` + strings.Repeat("[", 100_000)), CodeInvalidField, "item"},
		{practice(`"correct":1,"time":"2026-05-11 09:00"`), CodeInvalidField, "time"},
		{practice(`"correct":1,"time":"0001-01-01T00:00:00Z"`), CodeInvalidField, "time"},
		{practice(`"correct":1,"time":"2026-05-11T10:05:01Z"`), CodeInvalidField, "time"},
		{`{"type":"activity","agent_id":"../a"}`, CodeInvalidField, "agent_id"},
		{`{"type":"activity","agent_id":"` + strings.Repeat("字", 129) + `"}`, CodeInvalidField, "agent_id"},
		{`{"type":"identity","agent_id":"a","name":"n","timezone":"Local"}`, CodeInvalidField, "timezone"},
		{`{"type":"retract","agent_id":"a","target_type":"retract","target_id":"r"}`, CodeInvalidField, "target_type"},
		{credit(``), CodeEvidenceRequired, "evidence_snippet"},
		{credit(` \n\u3000\u200b`), CodeEvidenceRequired, "evidence_snippet"},
		{strings.Repeat(activity, MaxBatchEvents+1), CodeTooLarge, ""},
		{`{"type":"plan_update","agent_id":"a","note":"` + strings.Repeat("x", MaxEventBytes) + `"}`, CodeTooLarge, ""},
		{activity + strings.Repeat(" ", MaxBatchBytes), CodeTooLarge, ""},
	} {
		_, err := admit(c.body)
		if got, ok := errors.AsType[*Error](err); !ok || got.Code != c.code || got.Field != c.field {
			t.Errorf("%.90s: got %#v, want %s on %q", c.body, err, c.code, c.field)
		}
	}

	_, err := ParseBatch([]byte(activity + activity + practice(`"grade":1`)))
	if got, _ := errors.AsType[*Error](err); got == nil || got.Index != 2 {
		t.Errorf("got %#v, want the third event blamed", err)
	}
}

func TestAtTheLimits(t *testing.T) {
	for _, body := range []string{
		`[]`,
		`{"type":"practice","agent_id":"` + strings.Repeat("字", 128) + `","correct":true,"time":"2026-05-11T18:05:00+08:00"}`,
		`{"type":"activity","agent_id":"a","time":"2026-05-11t10:00:00z"}`,
		`{"type":"turn","agent_id":"a","id":"t","output":"half an emoji \ud83d","usage":null,"model":null}`,
		strings.Repeat(`{"type":"activity","agent_id":"a"}`, MaxBatchEvents),
	} {
		if _, err := admit(body); err != nil {
			t.Errorf("%.90s: %v", body, err)
		}
	}
}

func FuzzParseBatch(f *testing.F) {
	for _, line := range oneOfEach {
		f.Add(line)
	}
	f.Add("[" + strings.Join(oneOfEach, ",") + "]")
	f.Fuzz(func(t *testing.T, body string) {
		events, err := admit(body)
		if err != nil {
			if _, ok := errors.AsType[*Error](err); !ok {
				t.Fatalf("refused with a %T", err)
			}
			return
		}
		encoded, err := json.Marshal(events)
		if err != nil {
			t.Fatal(err)
		}
		if again, err := admit(string(encoded)); err != nil || len(events) > 0 && !cmp.Equal(events, again) {
			t.Fatalf("%s does not parse back: %v", encoded, err)
		}
	})
}
