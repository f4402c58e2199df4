package event

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
)

// Stored digests were taken of json.Marshal's bytes.
func TestPartsAreEncodedAsMarshalDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	words := []string{"a", "五分之二", "\"\\/\n\t\x00\x7f", "<&>\u2028😀\ufffd", " "}
	values := map[Kind][]string{
		KindID: words, KindText: words, KindTime: {"2026-05-11T09:30:00Z"}, KindNumber: {"0", "-0", "-1e-7", "123456.789"},
		KindCount: {"0", "1000000000"}, KindBool: {"true", "false"}, KindCredit: {"true", "0.1"},
		KindShare: {"0", "0.25"}, KindList: {"b; a", `["五", 7]`},
	}
	for i := range 5000 {
		e := Event{Type: allTypes[i%len(allTypes)]}
		if e.Type == TurnPart {
			e.Span = &Span{ID: "s", Root: random.IntN(2) == 0, End: time.Unix(1, 5).UTC()}
		}
		facts, text := e, Event{}
		for _, f := range fieldsByType[e.Type][1:] {
			if random.IntN(2) == 0 {
				continue
			}
			value := values[f.kind][random.IntN(len(values[f.kind]))]
			part := map[Kind]*Event{KindText: &text, KindTime: {}}[f.kind]
			if part == nil {
				part = &facts
			}
			if f.set(&e, value) != nil || f.set(part, value) != nil {
				t.Fatalf("%s cannot be %q", f.name, value)
			}
		}
		gotFacts, gotText, err := e.Split()
		for part, got := range map[*Event][]byte{&facts: gotFacts, &text: gotText} {
			want, _ := json.Marshal(part)
			if string(want) == "{}" {
				want = nil
			}
			if err != nil || string(got) != string(want) {
				t.Fatalf("got %s and %v, want %s", got, err, want)
			}
		}
	}
}
