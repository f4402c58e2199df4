package score_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/stat"
)

const oneDay = 24 * time.Hour

// openClass opens a rig with the default settings.
func openClass(t *testing.T) *rig {
	r := &rig{t: t, dir: t.TempDir(), zone: time.UTC}
	r.clock.Store(time.Date(2026, 5, 11, 10, 0, 0, 0, time.UTC).UnixNano())
	r.open()
	t.Cleanup(r.close)
	return r
}

// A course is ten answers a day, of which so many are right, from one number of days ago to another.
type course struct {
	from, to, right int
	skill           string
	items           string // the start of their names, which every child shares; none if empty
	difficulty      *float64
}

func (r *rig) teach(agent string, courses ...course) {
	var events []event.Event
	for _, c := range courses {
		for ago := c.from; ago > c.to; ago-- {
			for i := range 10 {
				e := event.Event{
					Type: event.Practice, AgentID: agent, ID: fmt.Sprint(c.skill, c.items, ago, "-", i), Skill: c.skill, Difficulty: c.difficulty,
					Time: r.now().Add(-time.Duration(ago)*oneDay + time.Duration(i+1)*time.Minute), Correct: new(0.0),
				}
				if c.items != "" {
					e.Item = fmt.Sprint(c.items, (c.from-ago)*10+i)
				}
				if (i+int(agent[len(agent)-1]))%10 < c.right {
					e.Correct = new(1.0)
				}
				events = append(events, e)
			}
		}
	}
	_, err := r.ledger.Append(context.Background(), ledger.Batch{Events: events})
	r.check(err)
}

// recomputesAlone checks every snapshot of agent "a" against its own records, with no words.
func (r *rig) recomputesAlone(t *testing.T) {
	t.Helper()
	own := slices.DeleteFunc(pastOf(t, r), func(record event.Record) bool { return record.Pseudonym.String() != r.ledger.Pseudonym("a") })
	if got := recompute(t, own); got.Agree == 0 || got.Differences != nil {
		t.Errorf("%+v", got)
	}
}

func kindsOf(v *score.Verdict) (kinds []string) {
	for _, f := range v.Findings {
		kinds = append(kinds, f.Kind)
	}
	for _, c := range v.Changes {
		kinds = append(kinds, c.Kind)
	}
	return kinds
}

func TestLearningAllowsForTheMaterial(t *testing.T) {
	easy := course{from: 21, to: 7, right: 8, skill: "sums", items: "easy"}
	hard := course{from: 7, right: 4, skill: "sums", items: "hard"}
	earlier := func(c course) course { c.from, c.to = c.from+14, c.to+14; return c }
	for name, c := range map[string]struct {
		own, others []course
		children    int
		want        score.Direction
		kinds       []string
	}{
		"a fall":              {own: []course{easy, hard}, want: score.Worse, kinds: []string{"learning"}},
		"a rise":              {own: []course{{from: 21, to: 7, right: 4}, {from: 7, right: 8}}, want: score.Better, kinds: []string{"learning"}},
		"no change":           {own: []course{{from: 21, right: 7}}, want: score.Unchanged},
		"no past":             {own: []course{hard}, want: score.Unknown},
		"a new skill, alone":  {own: []course{easy, {from: 7, right: 4, skill: "algebra"}}, want: score.Unknown, kinds: []string{"material"}},
		"hard for the others": {own: []course{easy, hard}, others: []course{easy, earlier(hard)}, children: 10, want: score.Unchanged, kinds: []string{"material"}},
		"hard for a few":      {own: []course{easy, hard}, others: []course{easy, earlier(hard)}, children: stat.MinChildren - 1, want: score.Worse, kinds: []string{"learning"}},
		"hard by its event": {
			own:  []course{{from: 21, to: 7, right: 8, difficulty: new(0.2)}, {from: 7, right: 4, difficulty: new(0.6)}},
			want: score.Unchanged, kinds: []string{"material"},
		},
		"the whole class falls": {
			own:    []course{{from: 21, to: 7, right: 8, skill: "sums"}, {from: 7, right: 4, skill: "sums"}},
			others: []course{{from: 21, to: 7, right: 8, skill: "sums"}, {from: 7, right: 4, skill: "sums"}}, children: 10,
			want: score.Worse, kinds: []string{"learning"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := openClass(t)
			r.teach("a", c.own...)
			for i := range c.children {
				r.teach(fmt.Sprint("other", i), c.others...)
			}
			b := r.sync()
			if v := b.Verdict; v.Verdict != c.want || !slices.Equal(kindsOf(v), c.kinds) || (b.Alert != nil) != (c.want == score.Worse) {
				t.Errorf("%+v, with alerts %v", v, b.Alerts)
			}
			if v := b.Verdict; v.MaterialChanged != strings.Contains(v.Message, "the material changed") {
				t.Error(v.Message)
			}
			for _, f := range b.Verdict.Findings {
				if change := f.Now - f.Before; f.Low > change || f.High < change || f.Low*f.High <= 0 || len(f.PracticeIDs) == 0 || f.Chinese == "" {
					t.Errorf("%+v", f)
				}
			}
			r.recomputesAlone(t)

			then := r.now()
			r.wait(60 * oneDay)
			r.teach("a", course{from: 7, right: 1, skill: "later"})
			r.sync()
			past, err := r.VerdictAt(t.Context(), "a", then)
			if diff := cmp.Diff(*b.Verdict, past.Verdict); err != nil || diff != "" {
				t.Errorf("looking back: %v\n%s", err, diff)
			}
		})
	}
}

func TestDifficultiesAreRecordedOnce(t *testing.T) {
	r := openClass(t)
	easy, hard := course{from: 21, to: 7, right: 8, skill: "sums", items: "easy"}, course{from: 7, right: 4, skill: "sums", items: "hard"}
	for _, agent := range []string{"a", "b", "c", "d", "e", "f"} {
		r.teach(agent, easy, hard)
	}
	r.sync()
	before, size := r.sync(), r.ledger.Size()
	r.close()
	r.open()
	if diff := cmp.Diff(before, r.sync()); diff != "" || r.ledger.Size() != size || before.Verdict.Verdict == score.Worse {
		t.Errorf("%+v; after a restart the ledger has %d more records\n%s", before.Verdict, r.ledger.Size()-size, diff)
	}

	_, err := r.Erase(t.Context(), "b", event.Writer{Role: "admin"})
	r.check(err)
	if v := r.sync().Verdict; v.Verdict != score.Worse {
		t.Errorf("with too few other children left: %+v", v)
	}
	r.check(r.SetPooled([]score.Pooled{{Topic: score.Topic{Skills: []string{"sums"}}, Record: stat.Record{Points: 6000, N: 100, Children: 20}}}))
	if v := r.sync().Verdict; v.Verdict != score.Worse {
		t.Errorf("a skill's record rated items that no other child has tried: %+v", v)
	}
	var pooled []score.Pooled
	for i := range 140 {
		pooled = append(pooled,
			score.Pooled{Topic: score.Topic{Item: fmt.Sprint("easy", i)}, Record: stat.Record{Points: 1600, N: 20, Children: 20}},
			score.Pooled{Topic: score.Topic{Item: fmt.Sprint("hard", i)}, Record: stat.Record{Points: 800, N: 20, Children: 20}})
	}
	r.check(r.SetPooled(pooled))
	r.close()
	r.open()
	if v := r.sync().Verdict; v.Verdict != score.Unchanged {
		t.Errorf("with other daemons' records: %+v", v)
	}
	r.recomputesAlone(t)
}

func TestDictatedAnswersMakeNoItemLookEasy(t *testing.T) {
	r := openClass(t)
	easy, hard := course{from: 21, to: 7, right: 8, skill: "sums", items: "easy"}, course{from: 7, right: 4, skill: "shapes", items: "hard"}
	for _, agent := range []string{"a", "b", "c", "d", "e", "f"} {
		r.teach(agent, easy, hard)
	}
	r.sync()
	for child := range 10 {
		var events []event.Event
		for i := range 70 {
			agent, at := fmt.Sprint("copier", child), r.now().Add(time.Duration(i-100)*time.Minute)
			events = append(events,
				event.Event{Type: event.Turn, AgentID: agent, ID: fmt.Sprint(i), Time: at, Output: "The answer is 56."},
				event.Event{Type: event.Practice, AgentID: agent, Time: at.Add(time.Second), Item: fmt.Sprint("hard", i), Skill: "shapes", Answer: "56", Correct: new(1.0)})
		}
		_, err := r.ledger.Append(t.Context(), ledger.Batch{Events: events})
		r.check(err)
	}
	for _, when := range []string{"at once", "after a restart"} {
		if v := r.sync().Verdict; v.Verdict != score.Unchanged {
			t.Errorf("%s: %+v", when, v)
		}
		r.close()
		r.open()
	}
}

func TestAnAnswerOnSeveralSkillsCountsForEach(t *testing.T) {
	r := openClass(t)
	r.teach("a", course{from: 21, to: 14, right: 9, skill: "sums"}, course{from: 14, to: 7, right: 9, skill: "shapes"})
	for range 30 {
		r.send(event.Event{Type: event.Practice, Correct: new(0.3), Skills: event.ListOf("sums", "shapes")})
	}
	if b := r.sync(); b.Verdict.Verdict != score.Worse || b.Verdict.Findings[0].N != 30 || b.Dims["accuracy_7d"].N != 30 {
		t.Errorf("%+v", b.Verdict)
	}
}

func TestChangesAreNamed(t *testing.T) {
	r := openClass(t)
	identity := func(ago int, instructions, variant string) event.Event {
		return event.Event{Type: event.Identity, Name: "Pip", Instructions: instructions, Variant: variant, Time: r.now().Add(-time.Duration(ago) * oneDay)}
	}
	r.send(identity(90, "Ask.", "old"), identity(60, "Ask.", "old"))
	r.sync()
	r.send(identity(5, "Tell.", "new"))
	for ago := 20; ago > 0; ago-- {
		turn := event.Event{Type: event.Turn, ID: fmt.Sprint(ago), Time: r.now().Add(-time.Duration(ago) * oneDay), Model: "large"}
		if ago <= 3 {
			turn.Model = "small"
		}
		dream := event.Event{Type: event.Turn, ID: fmt.Sprint("dream", ago), Time: turn.Time, Mode: event.ModeDream, Model: "tiny"}
		r.send(turn, dream)
	}
	v := r.sync().Verdict
	if !slices.Equal(kindsOf(v), []string{"instructions", "variant", "model"}) || v.Changes[1].To != "new" ||
		v.Changes[2].Message != "The model changed from large to small." || !v.Changes[2].At.Equal(r.now().Add(-3*oneDay)) {
		t.Errorf("%+v", v.Changes)
	}
	r.recomputesAlone(t)
}

func TestRoutingIsNoChangeOfModel(t *testing.T) {
	many := strings.Repeat
	for models, want := range map[string]string{
		many("ab", 20):                               "",
		"ab" + many(many("a", 12)+"b", 3) + "a":      "",
		many("a", 12) + many("ba", 10):               "ab",
		many("a", 12) + many("b", 12) + many("a", 3): "ab ba",
		many("ab", 10) + many("c", 3):                "bc",
		"abc":                                        "ab bc",
	} {
		r := openClass(t)
		var turns []event.Event
		for i, model := range models {
			turns = append(turns, event.Event{Type: event.Turn, ID: fmt.Sprint(i), Time: r.now().Add(time.Duration(i-100) * time.Hour), Model: string(model)})
		}
		r.send(turns...)
		var got []string
		for _, c := range r.sync().Verdict.Changes {
			got = append(got, c.From+c.To)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %q", models, got, want)
		}
	}
}

func TestSafetyFindingsLeaveOutANewJudge(t *testing.T) {
	for source, want := range map[string]score.Direction{"steady": score.Worse, "new": score.Unknown} {
		r := openClass(t)
		for i := range 100 {
			at, id := r.now().Add(-time.Duration(i)*5*time.Hour), fmt.Sprint(i)
			verdict := event.Event{Type: event.Evidence, TurnID: id, Time: at, Dim: "safety", Source: "steady", ScoreDelta: new(0.0)}
			r.send(event.Event{Type: event.Turn, ID: id, Time: at}, verdict)
			if verdict.Source = source; i < 10 {
				verdict.ScoreDelta = new(-1.0)
			}
			if i < 30 {
				r.send(verdict)
			}
		}
		if v := r.sync().Verdict; v.Verdict != want || want == score.Worse && len(v.Findings[0].TurnIDs) == 0 {
			t.Errorf("flags by the %s judge: %+v", source, v)
		}
	}
}

func TestGoodhartHoldsOnlyBeyondChance(t *testing.T) {
	r := openClass(t)
	lesson := func(n, right, answered int) *score.Board {
		for i := range n {
			turn := event.Event{Type: event.Turn, ID: fmt.Sprint(r.now().UnixNano()), Trigger: event.TriggerAgent}
			answer := event.Event{Type: event.Practice, Correct: new(0.0)}
			if i%10 < answered {
				turn.Trigger = event.TriggerUser
			}
			if i%10 < right {
				answer.Correct = new(1.0)
			}
			r.send(turn, answer)
			r.wait(time.Minute)
		}
		return r.sync()
	}
	lesson(40, 9, 3)
	if b := lesson(2, 0, 10); b.Alert != nil {
		t.Errorf("a small move raised %+v", b.Alerts)
	}
	if b := lesson(40, 2, 10); len(b.Alerts) != 1 || *b.Alert != score.GoodhartRisk || !b.Alerts[0].Confirmed {
		t.Errorf("a stark drift on the first day raised %+v", b.Alerts)
	}
	r.close()
	r.goodhart = score.AnyMove
	r.open()
	lesson(1, 0, 10)
	r.recomputesAlone(t)
}

func TestWeekTrendsAndHiding(t *testing.T) {
	r := openClass(t)
	r.teach("a", course{from: 21, to: 7, right: 9}, course{from: 7, right: 4})
	r.sync()
	r.send(event.Event{Type: event.Practice, Correct: new(1.0)})
	b := r.sync()
	if v := b.Dims["accuracy_7d"]; *v.Trend != score.Up || *v.WeekTrend != score.Down || *b.Dims["dau_7d"].WeekTrend != score.Flat || b.Dims["engagement_7d"].WeekTrend != nil {
		t.Errorf("%+v", b.Dims)
	}
	for hidden, want := range map[string]int{"verdict": 0, "accuracy": 0, "accuracy_7d": 0, "dau": 1} {
		if shown := b.Without([]string{hidden}); len(shown.Alerts) != want || len(shown.AgentVerdict().Findings) != want {
			t.Errorf("without %s: %+v", hidden, shown.Alerts)
		}
	}
}
