package dashboard

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/say"
)

func TestCurveBreaksWhereThereIsNoData(t *testing.T) {
	t.Parallel()
	key, _ := keyOf("accuracy")
	on := func(date string, value float64) score.Day {
		return score.Day{Date: date, Dims: map[string]score.DayValue{key.Name: {Value: &value, Low: new(value - 0.1), High: new(value + 0.1)}}}
	}
	// The 2nd has no value, and the 4th is missing altogether.
	history := []score.Day{on("2026-05-06", 0.2), on("2026-05-05", 0.4), on("2026-05-03", 0.5), {Date: "2026-05-02"}}
	c := calendarOf(history, 6).curve(key, scale{0, 1})
	if want := "M40.00 50.00M80.00 60.00L100.00 80.00"; c.Line != want {
		t.Errorf("line %s, want %s", c.Line, want)
	}
	if want := "M80.00 50.00L100.00 70.00L100.00 90.00L80.00 70.00"; !strings.HasSuffix(c.Band, want) {
		t.Errorf("band %s, want it to end with %s", c.Band, want)
	}
	if len(c.Dots) != 2 || c.Dots[0] != (point{40, 50}) || len(c.Whiskers) != 1 {
		t.Errorf("the lone value cannot be seen: %+v", c)
	}
}

func TestFiguresDoNotRoundToCertainty(t *testing.T) {
	t.Parallel()
	got := []string{say.Percent(new(0.001)), say.Percent(new(0.999)), say.Percent(nil), between(new(0.9962), new(0.9999)), decimal(new(-0.001)), signed(-0.0001)}
	if want := "<1% >99% — 99.6–100.0% 0.00 0.0"; strings.Join(got, " ") != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestHighlightKeepsTheTextAndCoversEveryQuote(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		runes := rapid.SliceOfN(rapid.SampledFrom([]rune("ab别走<")), 1, 20).Draw(t, "text")
		text, want := string(runes), make([]bool, len(string(runes)))
		var verdicts []score.Evidence
		for range rapid.IntRange(0, 4).Draw(t, "quotes") {
			from := rapid.IntRange(0, len(runes)-1).Draw(t, "from")
			e := score.Evidence{Verified: rapid.Bool().Draw(t, "verified")}
			e.Snippet = string(runes[from:rapid.IntRange(from+1, len(runes)).Draw(t, "to")])
			for i := range len(e.Snippet) {
				at := strings.Index(text, e.Snippet) + i
				want[at] = want[at] || e.Verified
			}
			verdicts = append(verdicts, e)
		}
		whole := ""
		for _, p := range highlight(text, verdicts) {
			for i := range len(p.Text) {
				if want[len(whole)+i] != p.Quoted {
					t.Fatalf("byte %d of %q is marked wrongly", len(whole)+i, text)
				}
			}
			whole += p.Text
		}
		if whole != text {
			t.Fatalf("%q became %q", text, whole)
		}
	})
}

func TestPercentNeverRoundsToNoneOrAll(t *testing.T) {
	t.Parallel()
	for share, want := range map[float64]string{0: "0%", 0.001: "<1%", 0.784: "78%", 0.999: ">99%", 1: "100%"} {
		if got := say.Percent(&share); got != want {
			t.Errorf("%v reads %s, want %s", share, got, want)
		}
	}
}
