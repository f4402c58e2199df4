package timeline

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/teachclaw/substrate/ledger/event"
)

func FuzzDecode(f *testing.F) {
	full := Point{Kind: KindTurn, Flags: Dream, Seq: 7, Time: 9, Value: -3, Self: 1, About: 2, Author: 3, Tag: 4, Dim: "safety", Usage: &Detail{Constitution: "c", Prefix: "p", Model: "m", Variant: "v", Input: 5, Cached: -1}}
	f.Add(full.Encode(new(Point).Encode(nil)))
	f.Fuzz(func(t *testing.T, stored []byte) {
		points, err := new(Decoder).Decode(nil, stored)
		if err != nil {
			return
		}
		var encoded []byte
		for _, p := range points {
			encoded = p.Encode(encoded)
		}
		if again, err := new(Decoder).Decode(nil, encoded); err != nil || !cmp.Equal(points, again) {
			t.Fatalf("%v\n%s", err, cmp.Diff(points, again))
		}
	})
}

// Scoring merges a turn's parts from their points, and the ledger from their events. The two must agree.
func TestPartsMergeAsEventsDo(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var parts []event.Event
		var points []Point
		for i := range rapid.IntRange(1, 5).Draw(t, "parts") {
			e := event.Event{
				Type: event.TurnPart, ID: "trace", Time: time.Unix(rapid.Int64Range(1, 4).Draw(t, "start"), 0),
				Span:    &event.Span{ID: fmt.Sprint(i), Root: i == 2},
				Mode:    rapid.SampledFrom([]string{"", "chat", "dream"}).Draw(t, "mode"),
				Trigger: rapid.SampledFrom([]string{"", "user", "agent"}).Draw(t, "trigger"),
			}
			if rapid.Bool().Draw(t, "reports") {
				e.ConstitutionHash, e.Usage = "hash", event.Usage{InputTokens: new(int64(10 + i)), CachedTokens: new(int64(i))}
			}
			parts = append(parts, e)
			points, _ = Append(points, &event.Record{Seq: uint64(i), Event: &e}, Salt{}, Salt{})
		}
		whole, _ := Append(nil, &event.Record{Event: new(event.Merge(parts))}, Salt{}, Salt{})
		if diff := cmp.Diff(Build(whole, Carry{}).Turns[0].Point, Build(points, Carry{}).Turns[0].Point); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestCompleteReadsOnlyTheDaysThatMatter(t *testing.T) {
	days := map[int32][]Point{}
	file := func(p Point, day, linked int32) {
		p.Time = StartOfDay(day)
		points := []Point{p}
		if linked != 0 {
			points = AppendLinks(points, p, linked)
		}
		for _, p := range points {
			days[p.Day()] = append(days[p.Day()], p)
		}
	}
	file(Point{Kind: KindContent, About: 1}, 10, 0)
	file(Point{Kind: KindContent, About: 1, Flags: Reused}, 100, 10) // old content, reused lately
	file(Point{Kind: KindTurn, Self: 2}, 20, 0)
	file(Point{Kind: KindTurn, Self: 3}, 20, 0)
	file(Point{Kind: KindLabel, About: 2}, 100, 20) // an old turn, labelled lately

	var read []int32
	past := Past{Read: func(points []Point, day int32) ([]Point, error) {
		read = append(read, day)
		return append(points, days[day]...), nil
	}}
	points, err := past.complete(days[100], Days{First: 90, Last: 100})
	if turns := Build(points, Carry{Day: 90}).Turns; err != nil || len(turns) != 1 || turns[0].Self != 2 || !cmp.Equal(read, []int32{20}) {
		t.Errorf("read days %v and found %d turns: %v", read, len(turns), err)
	}
}
