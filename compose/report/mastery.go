package report

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/say"
)

// A skill is mastered while its latest masteryAnswers answers earn masteryCredit between them.
const (
	masteryAnswers = 5
	masteryCredit  = 4
)

func masteryRule(l say.Language) string {
	return l.T("A skill is mastered when at least 4 of its 5 latest questions were answered correctly, counting partial credit. Later answers can move it back; that is a normal part of learning.",
		"一个知识点最近的 5 道题中至少答对 4 道（部分答对按比例计），就算掌握。之后的作答可能让它回到“还在练习”，这是学习中的正常现象。")
}

const maxSkills = 200

// A Status says where a child stands with a skill.
type Status string

// The statuses.
const (
	Mastered  Status = "mastered"
	WorkingOn Status = "working_on"
)

// A Skill is the child's whole history with one skill.
type Skill struct {
	Name          string `json:"skill"`
	Answers       int    `json:"answers"`
	LastPractised string `json:"last_practised"`
	MasteredOn    string `json:"mastered_on,omitzero"` // and mastered ever since
}

// A Week is the practice from one Monday to the Sunday after it.
type Week struct {
	Start   string      `json:"start"`
	Answers int         `json:"answers"` // those with no skill too
	Skills  []WeekSkill `json:"skills"`  // by name
}

// A WeekSkill is one skill's practice in a week, and where it stood as the week ended.
type WeekSkill struct {
	Name    string `json:"skill"`
	Answers int    `json:"answers"`
	Status  Status `json:"status"`
}

// progress follows one skill from answer to answer.
type progress struct {
	Skill
	latest [masteryAnswers]float64
	last   int // the place of its latest answer among all
	weeks  map[string]WeekSkill
}

func (p *progress) add(credit float64, date, week string) {
	p.latest[p.Answers%masteryAnswers] = credit
	p.Answers++
	p.LastPractised = date
	const rounding = 1e-9 // 0.7 + 0.9 + 3 × 0.8 must make 4
	sum := rounding
	for _, c := range p.latest {
		sum += c
	}
	status := WorkingOn
	if p.Answers >= masteryAnswers && sum >= masteryCredit {
		status, p.MasteredOn = Mastered, cmp.Or(p.MasteredOn, date)
	} else {
		p.MasteredOn = ""
	}
	p.weeks[week] = WeekSkill{p.Name, p.weeks[week].Answers + 1, status}
}

func (r *Report) addPractice(answers iter.Seq[score.Answer], zone *time.Location, weeks int) {
	var first, last time.Time // Mondays
	skills, answered := map[string]*progress{}, map[string]int{}
	var today time.Time
	var week string
	for a := range answers {
		local := a.Time.In(zone)
		if day := event.StartOfDay(local, 0, time.UTC); !day.Equal(today) {
			today, last = day, monday(local)
			first = cmp.Or(first, last)
			r.LastPractised, week = day.Format(time.DateOnly), last.Format(time.DateOnly)
		}
		r.Answers++
		answered[week]++
		for _, skill := range a.Skills {
			if skills[skill] == nil {
				skills[skill] = &progress{Skill: Skill{Name: skill}, weeks: map[string]WeekSkill{}}
			}
			skills[skill].last = r.Answers
			skills[skill].add(a.Credit, r.LastPractised, week)
		}
	}
	if r.Answers == 0 {
		return
	}

	shown := slices.SortedFunc(maps.Values(skills), func(a, b *progress) int { return cmp.Compare(b.last, a.last) })
	shown = shown[:min(len(shown), maxSkills)]
	r.MoreSkills = len(skills) - len(shown)
	for _, p := range shown {
		if p.MasteredOn != "" {
			r.Mastered = append(r.Mastered, p.Skill)
		} else {
			r.WorkingOn = append(r.WorkingOn, p.Skill)
		}
	}

	slices.SortFunc(shown, func(a, b *progress) int { return cmp.Compare(a.Name, b.Name) })
	for day := last; len(r.Weeks) < weeks && !day.Before(first); day = day.AddDate(0, 0, -7) {
		week := Week{Start: day.Format(time.DateOnly)}
		week.Answers = answered[week.Start]
		for _, p := range shown {
			if practised, ok := p.weeks[week.Start]; ok {
				week.Skills = append(week.Skills, practised)
			}
		}
		r.Weeks = append(r.Weeks, week)
	}
	slices.Reverse(r.Weeks)
}

// monday returns the date on which t's week began, as midnight UTC, where every day has 24 hours.
func monday(t time.Time) time.Time {
	return event.StartOfDay(t, -(int(t.Weekday())+6)%7, time.UTC)
}
