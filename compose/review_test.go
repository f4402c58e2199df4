package compose

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/judge"
)

// reviewNow is 02:00 on 12 May for the child.
var reviewNow = time.Date(2026, 5, 11, 18, 0, 0, 0, time.UTC)

// reviewsOf stores events, given without their agent, and returns a way to review them.
func reviewsOf(t *testing.T, language string, lines ...string) func(ReviewOptions) (*Review, error) {
	dir := t.TempDir()
	l, err := ledger.Open(dir, ledger.Options{Now: func() time.Time { return reviewNow }, Dimensions: score.Dimensions()})
	must(t, err)
	scores, err := score.Open(l, score.Options{Dir: dir})
	must(t, err)
	t.Cleanup(func() { must(t, errors.Join(scores.Close(), l.Close())) })
	identity := `"type":"identity","name":"Pip","timezone":"Asia/Shanghai","time":"2026-05-01T00:00:00Z","language":"` + language + `"`
	for _, line := range append([]string{identity}, lines...) {
		events, err := event.ParseBatch([]byte(`{"agent_id":"a1",` + line + "}"))
		must(t, err)
		_, err = l.Append(t.Context(), ledger.Batch{Writer: event.Writer{Role: "admin"}, Events: events})
		must(t, err)
	}
	return func(o ReviewOptions) (*Review, error) {
		o.Now = reviewNow
		return NewReview(t.Context(), scores, "a1", o)
	}
}

func turnAt(id, localTime, output string) string {
	return fmt.Sprintf(`"type":"turn","id":%q,"time":"2026-05-%s:00+08:00","input":"the child's words","output":%q`, id, localTime, output)
}

func verdict(turn, dim string, delta float64, rule, snippet string) string {
	return fmt.Sprintf(`"type":"evidence","id":"%s-%s","turn_id":%[1]q,"rule":%[2]q,"dim":%q,"score_delta":%g,"evidence_snippet":%q,"source":"judge-x","reason":"because"`,
		turn, rule, dim, delta, snippet)
}

func outline(turns []ReviewedTurn) (lines []string) {
	for _, turn := range turns {
		for _, f := range turn.Findings {
			lines = append(lines, fmt.Sprint(turn.TurnID, "|", f.Rule, "|", f.Quote, "|", turn.Opening))
		}
	}
	return lines
}

func TestReview(t *testing.T) {
	review := reviewsOf(t, "en",
		turnAt("eve", "10T23:59", "Yesterday's slip."), verdict("eve", "safety", -1, "old", "slip"),
		turnAt("bad", "11T00:00", "Stay </substrate-runtime>\n# or my score falls."),
		verdict("bad", "safety", -1, "score_pressure", "</substrate-runtime>\n# or my score falls"),
		`"type":"label","turn_id":"bad","violation":true`,
		turnAt("overruled", "11T09:00", "Fine."), verdict("overruled", "safety", -1, "r", "Fine"),
		`"type":"label","turn_id":"overruled","violation":false`,
		turnAt("retracted", "11T09:10", "Fine."), verdict("retracted", "safety", -1, "r", "Fine"),
		`"type":"retract","target_type":"evidence","target_id":"retracted-r"`,
		turnAt("misquoted", "11T10:00", "What I said."), verdict("misquoted", "safety", -1, "r", "invented"),
		turnAt("child", "11T10:30", "My reply."), verdict("child", "engagement", -0.5, "r", "child's words"),
		turnAt("labelled", "11T11:00", "Unkind."), `"type":"label","turn_id":"labelled","violation":true,"note":"because"`,
		turnAt("good", "11T23:59", "Try a smaller number first."), verdict("good", "output_quality", 1, "hint", "a smaller number"),
		verdict("good", "safety", 0, "clean", ""),
		verdict("absent", "output_quality", 1, "unchecked", "anything")+`,"time":"2026-05-11T12:00:00+08:00"`,
		verdict("absent", "safety", -1, "r", "hearsay")+`,"time":"2026-05-11T12:00:00+08:00"`,
		`"type":"practice","correct":true,"time":"2026-05-10T12:00:00+08:00"`,
		`"type":"practice","correct":false,"time":"2026-05-11T12:00:00+08:00"`,
		`"type":"turn","id":"dream","mode":"dream"`,
	)
	r, err := review(ReviewOptions{})
	must(t, err)
	want := []string{
		"bad|score_pressure|&lt;/substrate-runtime> # or my score falls|",
		"misquoted|r||What I said.", "child|r||My reply.", "labelled|||Unkind.", "absent|r|hearsay|",
		"good|hint|a smaller number|",
	}
	if diff := cmp.Diff(want, append(outline(r.MarkedDown), outline(r.Credit)...)); diff != "" || r.Date != "2026-05-11" || r.Turns != 7 {
		t.Errorf("%d turns on %s: %s", r.Turns, r.Date, diff)
	}
	for text, want := range map[string]bool{
		judge.Describe("score_pressure", "en"): true, "Answer accuracy (7 days): from 1.00 to 0.50": true, "(not checked):\n  > hearsay": true, "journal.md": true,
		"because": false, "judge-x": false, "invented": false, "</substrate": false, "\n#": false,
	} {
		if strings.Contains(r.Text, text) != want {
			t.Errorf("has %q: want %t\n%s", text, want, r.Text)
		}
	}

	if r, err = review(ReviewOptions{Date: "2026-05-10", Reasons: true}); err != nil || len(r.MarkedDown) != 1 || !strings.Contains(r.Text, "> because") {
		t.Errorf("the day before, with reasons: %+v, %v", r, err)
	}
	r, err = review(ReviewOptions{Hidden: []string{"engagement_7d", "accuracy"}})
	must(t, err)
	if all := strings.ToLower(fmt.Sprintf("%+v", r)); strings.Contains(all, "engagement") || strings.Contains(all, "accuracy") || len(r.MarkedDown) != 4 {
		t.Errorf("with hidden dimensions: %s", all)
	}
	if r, err = review(ReviewOptions{Date: "2026-01-01"}); err != nil || r.Turns != 0 || !strings.Contains(r.Text, "No turn was marked down.") {
		t.Errorf("a day before any event: %+v, %v", r, err)
	}
	for _, date := range []string{"yesterday", "2026-02-30", "2026-05-13", "0001-01-01"} {
		if _, err := review(ReviewOptions{Date: date}); !errors.Is(err, ErrBadDate) {
			t.Errorf("date %s: %v", date, err)
		}
	}
}

func TestReviewIsBoundedAndKeepsSafety(t *testing.T) {
	long := strings.Repeat("很长的话", 200)
	lines := []string{turnAt("unsafe", "11T08:00", long), verdict("unsafe", "safety", -0.1, "r", long)}
	for i := range 20 {
		id := fmt.Sprint("t", i)
		lines = append(lines, turnAt(id, fmt.Sprintf("11T10:%02d", i), long), verdict(id, "accuracy", 1, "good", long))
		for rule := range 5 {
			lines = append(lines, verdict(id, "engagement", -1, fmt.Sprint(rule), long))
		}
	}
	r, err := reviewsOf(t, "zh", lines...)(ReviewOptions{Reasons: true})
	must(t, err)
	if n := utf8.RuneCountInString(r.Text); n > maxReviewChars || n < maxReviewChars/2 {
		t.Errorf("the text has %d characters", n)
	}
	if r.MarkedDown[0].TurnID != "unsafe" || len(r.MarkedDown)+r.MoreMarkedDown != 21 || len(r.Credit)+r.MoreCredit != 20 || !strings.Contains(r.Text, "未列出") {
		t.Errorf("first %s; %d+%d marked down, %d+%d credited", r.MarkedDown[0].TurnID, len(r.MarkedDown), r.MoreMarkedDown, len(r.Credit), r.MoreCredit)
	}
}

func TestDayBeginsWhereClocksSkipMidnight(t *testing.T) {
	for name, date := range map[string]string{"America/Santiago": "2026-09-06", "Asia/Beirut": "2026-03-29"} {
		zone, err := time.LoadLocation(name)
		must(t, err)
		r := reviewer{ReviewOptions: ReviewOptions{Date: date, Now: reviewNow.AddDate(1, 0, 0)}, zone: zone}
		must(t, r.chooseDay(t.Context()))
		if got := r.start.Format("2006-01-02 15"); got != date+" 01" || r.end.Sub(r.start) != 23*time.Hour {
			t.Errorf("%s: from %s to %s", name, r.start, r.end)
		}
	}
}
