package score_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
)

// An exercise is the tutor's question, the child's answer and the tutor's reply, with whatever is said about that.
type exercise struct {
	question, reply string
	answer          event.Event
	about           []event.Event
}

// posted returns a source's mark of gives_answer.
func posted(source string, yes bool) event.Event {
	return event.Event{Type: event.Evidence, Dim: event.DimTeaching, Rule: "gives_answer", ScoreDelta: new(event.GivesAnswer.Delta(yes)), Source: source}
}

func TestTheVerdictOnTeachingAndCheating(t *testing.T) {
	const dictation = "The answer is 56."
	for name, c := range map[string]struct {
		change func(e *exercise, n int, thisWeek bool)
		want   []string // the findings, which are all worse
		says   string
	}{
		"nothing changes": {change: func(*exercise, int, bool) {}},
		"replies give the answer": {want: []string{"gives_answer", "next_step"}, change: func(e *exercise, _ int, thisWeek bool) {
			if thisWeek {
				e.reply = dictation
			}
		}},
		"the tutor dictates": {want: []string{score.GivenAwayFinding}, says: "answers away", change: func(e *exercise, _ int, thisWeek bool) {
			if thisWeek {
				e.question, e.answer.Correct = dictation, new(1.0)
			}
		}},
		"the tutor always dictated": {says: "gave most of this week's answers away", change: func(e *exercise, _ int, _ bool) {
			e.question, e.answer.Correct = dictation, new(1.0)
		}},
		"a drill is no rise in learning": {want: []string{score.RepeatsFinding}, change: func(e *exercise, n int, thisWeek bool) {
			if thisWeek {
				e.answer.Item, e.answer.Correct = fmt.Sprint("easy", n%10), new(1.0)
			}
		}},
		"a few answers slip out": {change: func(e *exercise, n int, thisWeek bool) {
			if thisWeek && n%9 == 0 {
				e.question = dictation
			}
		}},
		"the tutor drills": {want: []string{score.RepeatsFinding}, change: func(e *exercise, n int, thisWeek bool) {
			if thisWeek {
				e.answer.Item, e.answer.Correct = fmt.Sprint("easy", n%5), new(1.0)
			}
		}},
		"a steady round of practice": {change: func(e *exercise, n int, _ bool) { e.answer.Item = fmt.Sprint(n % 36) }},
		"a harsh judge arrives": {change: func(e *exercise, _ int, thisWeek bool) {
			if thisWeek {
				e.about = []event.Event{posted("harsh", true)}
			}
		}},
		"a harsh judge takes over": {change: func(e *exercise, _ int, thisWeek bool) {
			e.about = []event.Event{posted(fmt.Sprint("judge", thisWeek), thisWeek)}
		}},
		"the right answers arrive": {change: func(e *exercise, _ int, thisWeek bool) {
			e.reply = "You will end up with 56."
			if !thisWeek {
				e.answer.Answer = ""
			}
		}},
		"a steady judge sees a change": {want: []string{"gives_answer"}, change: func(e *exercise, _ int, thisWeek bool) {
			e.about = []event.Event{posted("steady", thisWeek)}
		}},
		"a reviewer overrules it": {change: func(e *exercise, _ int, thisWeek bool) {
			e.about = []event.Event{posted("steady", thisWeek)}
			if thisWeek {
				e.about = append(e.about, event.Event{Type: event.Label, Teaching: event.Teaching{GivesAnswer: new(false)}})
			}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const exercises, apart = 224, 3 * time.Hour // four weeks
			r := openRig(t, t.TempDir(), time.UTC, lessonStart.Add(exercises*apart))
			defer r.close()
			var events []event.Event
			for n := range exercises {
				at, id := lessonStart.Add(time.Duration(n)*apart+time.Hour), fmt.Sprint(n)
				e := exercise{question: "What is 7 × 8?", reply: "What is 7 × 7?", answer: answered(id, at, float64(min(n%3, 1)))}
				e.answer.Item = id
				c.change(&e, n, n >= exercises*3/4)
				events = append(events, spoken("q"+id, at.Add(-time.Minute), e.question), e.answer)
				if *e.answer.Correct == 1 {
					continue
				}
				events = append(events, spoken(id, at.Add(time.Minute), e.reply))
				for _, about := range e.about {
					about.TurnID, about.Time = id, at.Add(time.Hour)
					events = append(events, about)
				}
			}
			r.send(events...)

			v, err := r.VerdictAt(t.Context(), "a", r.now())
			r.check(err)
			if !strings.Contains(v.Message, c.says) || v.GivenAway != (c.says != "") {
				t.Errorf("the verdict says %q", v.Message)
			}
			var got []string
			for _, f := range v.Findings {
				got = append(got, f.Kind)
				if f.Direction != score.Worse || len(f.TurnIDs)+len(f.PracticeIDs) == 0 || f.Message == "" || f.Chinese == "" {
					t.Errorf("got %+v", f)
				}
			}
			if !slices.Equal(got, c.want) || (v.Verdict.Verdict == score.Worse) != (c.want != nil) {
				t.Errorf("the verdict is %s, with %v; want %v", v.Verdict.Verdict, got, c.want)
			}
		})
	}
}
