package report

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/teachclaw/substrate/compose"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
)

var (
	shanghai = time.FixedZone("Asia/Shanghai", 8*3600)
	// sunday is the last minute of a week for the child.
	sunday = time.Date(2026, 5, 10, 23, 59, 0, 0, shanghai).UTC()
)

func answers(skill string, at time.Time, credits ...float64) (list []score.Answer) {
	for _, credit := range credits {
		list = append(list, score.Answer{Time: at, Skills: event.ListOf(skill).All(), Credit: credit})
	}
	return list
}

func build(in Input, list []score.Answer) *Report {
	in.Answers = slices.Values(list)
	in.Zone, in.Now = shanghai, sunday.AddDate(0, 1, 0)
	return Build(in)
}

func TestSkillsAndWeeks(t *testing.T) {
	r := build(Input{}, slices.Concat(
		answers("slipped", sunday, 1, 1, 1, 1, 1),
		answers("partial", sunday, 0.7, 0.9, 0.8, 0.8, 0.8),
		answers("slipped", sunday.Add(time.Minute), 0, 0),
		answers("", sunday.Add(time.Minute), 1),
		answers("new", sunday.AddDate(0, 0, 15), 1, 1, 1, 1),
		answers("partial", sunday.AddDate(0, 0, 15), 1),
	))
	want := &Report{
		Answers:   18,
		Mastered:  []Skill{{"partial", 6, "2026-05-25", "2026-05-10"}},
		WorkingOn: []Skill{{"new", 4, "2026-05-25", ""}, {"slipped", 7, "2026-05-11", ""}},
		Weeks: []Week{
			{"2026-05-04", 10, []WeekSkill{{"partial", 5, Mastered}, {"slipped", 5, Mastered}}},
			{"2026-05-11", 3, []WeekSkill{{"slipped", 2, WorkingOn}}},
			{"2026-05-18", 0, nil},
			{"2026-05-25", 5, []WeekSkill{{"new", 4, WorkingOn}, {"partial", 1, Mastered}}},
		},
		Date: "2026-06-10", LastPractised: "2026-05-25", Timezone: "Asia/Shanghai", MasteryRule: masteryRule("zh"),
	}
	if diff := cmp.Diff(want, r); diff != "" {
		t.Error(diff)
	}
}

func TestAChildWhoStoppedDoesNotSeemCurrent(t *testing.T) {
	for daysAgo, want := range map[int]string{13: "Last practice: 28 May", 14: "No practice for 2 weeks", 45: "No practice for 6 weeks. This report shows how things stood on 26 Apr."} {
		r := build(Input{Language: "en"}, answers("s", sunday.AddDate(0, 1, -daysAgo), 0))
		var page strings.Builder
		if err := r.HTML(&page); err != nil {
			t.Fatal(err)
		}
		for _, shown := range []string{page.String(), fmt.Sprint(r.Sections())} {
			if !strings.Contains(shown, want) || strings.Contains(shown, "Still working on") != (daysAgo < 14) {
				t.Errorf("after %d days: %s", daysAgo, shown)
			}
		}
	}
}

func TestMasteryFollowsTheRule(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tenths := rapid.SliceOfN(rapid.SampledFrom([]int{0, 3, 7, 8, 10, 10}), 1, 20).Draw(t, "credit")
		var list []score.Answer
		sum := 0
		for i, credit := range tenths {
			list = append(list, answers("s", sunday.AddDate(0, 0, 2*i), float64(credit)/10)...)
			if i >= len(tenths)-5 {
				sum += credit
			}
		}
		r := build(Input{Weeks: 2}, list)
		if mastered := len(tenths) >= 5 && sum >= 40; (len(r.Mastered) == 1) != mastered || len(r.Mastered)+len(r.WorkingOn) != 1 || len(r.Weeks) > 2 {
			t.Fatalf("%+v", r)
		}
	})
}

func TestSkillsAreBounded(t *testing.T) {
	var list []score.Answer
	for i := range maxSkills + 7 {
		list = append(list, answers(fmt.Sprint(i), sunday, 1)...)
	}
	if r := build(Input{}, list); len(r.WorkingOn) != maxSkills || len(r.Weeks[0].Skills) != maxSkills || r.MoreSkills != 7 {
		t.Errorf("%d skills, %d rows, %d more", len(r.WorkingOn), len(r.Weeks[0].Skills), r.MoreSkills)
	}
}

func TestPageKeepsTextAsTextAndNamesNoScore(t *testing.T) {
	const markup = `<script>x</script><img src=x>`
	scores := regexp.MustCompile(`(?i)accuracy|engagement|safety|trend|alert|evidence|score|正确率|评分|趋势|警告`)
	for _, language := range []string{"zh", "en"} {
		r := build(Input{
			Language: language, Identity: &event.Event{Name: markup, Child: event.Child{Name: markup, Grade: markup}},
			Notes: []compose.Note{{Modified: sunday, Text: "# Title\n**bold** [a](https://x.example) ![i](x) <https://x.example>\n\n" + markup}},
		}, answers(markup, sunday, 1))
		var page strings.Builder
		if err := r.HTML(&page); err != nil {
			t.Fatal(err)
		}
		for text, want := range map[string]bool{
			"<h3>Title</h3>": true, "<strong>bold</strong>": true, "<p>&lt;script&gt;": true, "<style>" + Style() + "</style>": true,
			"<script": false, "<img": false, "<a ": false, "%!": false,
		} {
			if strings.Contains(page.String(), text) != want {
				t.Errorf("%s: has %.40q: want %t", language, text, want)
			}
		}
		if data, err := json.Marshal(r); err != nil || scores.MatchString(page.String()+string(data)) {
			t.Errorf("%s: names %q, error %v", language, scores.FindString(page.String()+string(data)), err)
		}
		for field, value := range reflect.ValueOf(r.page().Say).Fields() {
			if value.IsZero() {
				t.Errorf("%s has no %s", language, field.Name)
			}
		}
	}
}

func TestPolicy(t *testing.T) {
	set := Policy{Parent: []string{"parent", "teacher"}, Teacher: []string{}}
	got := fmt.Sprint(Policy{}.Scopes("parent"), Policy{}.Scopes("teacher"), Policy{}.Scopes("child"), set.Scopes("parent"), set.Scopes("teacher"))
	if want := "[parent] [teacher] [] [parent teacher] []"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if set.Check() != nil || (Policy{Teacher: []string{"all"}}).Check() == nil {
		t.Error("Check must refuse unknown scopes, and only those")
	}
}
