package roster

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/teachclaw/substrate/score"
)

func TestNamesGoByPinyinAndNumbersBySize(t *testing.T) {
	for _, names := range []string{
		"阿明 白雪 陈一 李四 王五 张三",
		"a0 a1 a2 a9 a10 a11 a20 a100 B1",
		"a00 a01 a09 a10 a19 a20",
		"3班2号 3班１０号 10班1号",
		"s-0-2 s-0-10 s-1-0 s-1-1 s-10-0",
	} {
		want := strings.Fields(names)
		var entries []Entry
		for _, id := range slices.Backward(want) {
			entries = append(entries, Entry{ID: id})
		}
		if got := Choose(entries, Query{Order: ByID}); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestChoose(t *testing.T) {
	entries := []Entry{
		{ID: "a", Child: "张三", Attention: score.Fine, Verdict: score.Better, Value: new(0.9), Change: new(0.2)},
		{ID: "b", Attention: score.Fine, Verdict: score.Unknown},
		{ID: "c", Child: "李四", Attention: score.Urgent, Verdict: score.Worse, Value: new(0.2), Change: new(-0.7)},
		{ID: "d", Name: "Pip7", AtRisk: true, Attention: score.Urgent, Verdict: score.Unchanged, Value: new(0.1), Change: new(0.0)},
	}
	for _, c := range []struct {
		q    Query
		want string
	}{
		{Query{}, "dcab"},
		{Query{Order: ByID, Descending: true}, "dcba"},
		{Query{Order: ByChild}, "cabd"},
		{Query{Order: ByVerdict}, "cbda"},
		{Query{Order: ByValue}, "dcab"},
		{Query{Order: ByValue, Descending: true}, "acdb"},
		{Query{Order: ByChange}, "cdab"},
		{Query{Attention: new(score.Urgent)}, "dc"},
		{Query{Attention: new(score.Urgent), Verdict: score.Worse}, "c"},
		{Query{Search: "　ｐＩＰ７ "}, "d"},
	} {
		if got := strings.Join(Choose(entries, c.q), ""); got != c.want {
			t.Errorf("%+v gives %s, want %s", c.q, got, c.want)
		}
	}
}

func BenchmarkChoose(b *testing.B) {
	entries := make([]Entry, 10_000)
	for i := range entries {
		entries[i] = Entry{ID: fmt.Sprint("小明-", i*7919%len(entries)), Change: new(float64(i % 100))}
	}
	for b.Loop() {
		Choose(entries, Query{Order: ByChange})
	}
}
