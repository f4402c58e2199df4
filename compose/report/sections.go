package report

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// A Section is one part of a report, in its language, for plain text. Nothing in it is escaped.
type Section struct {
	Title string
	Table [][]string
	Text  string // follows the table
}

// Sections returns what the page says, without its markup.
func (r *Report) Sections() []Section {
	p := r.page()
	sections := []Section{{Title: p.Title(), Text: p.Edition()}}
	if r.Answers == 0 {
		sections[0].Text += "\n" + p.Say.NoData
	} else {
		sections[0].Text += "\n" + cmp.Or(p.Pause(), p.Latest())
		sections = append(sections,
			p.skillSection(p.Say.Mastered, r.Mastered, p.Say.NoneMastered),
			p.skillSection(p.Say.WorkingOn, r.WorkingOn, p.Say.NoneOpen),
			p.weekSection())
	}
	if len(r.Notes) > 0 {
		parts := []string{p.Say.ByAI}
		for _, note := range r.Notes {
			parts = append(parts, fmt.Sprintf(p.Say.Updated, p.Day(note.Updated))+"\n  "+strings.ReplaceAll(note.Text, "\n", "\n  "))
		}
		sections = append(sections, Section{Title: p.Say.Notes, Text: strings.Join(parts, "\n\n")})
	}
	return append(sections, Section{Title: p.Say.RuleTitle, Text: r.MasteryRule + "\n" + fmt.Sprintf(p.Say.Dates, r.Timezone)})
}

func (p page) skillSection(title string, skills []Skill, none string) Section {
	s := Section{Title: title}
	if len(skills) == 0 {
		s.Text = none
	}
	for _, skill := range skills {
		s.Table = append(s.Table, []string{"", skill.Name, p.Questions(skill.Answers), p.When(skill)})
	}
	return s
}

func (p page) weekSection() Section {
	s := Section{Title: p.Say.ByWeek, Text: p.Say.Legend}
	for _, t := range p.Tables() {
		head, total := []string{"", p.Say.WeekOf}, []string{"", p.Say.Total}
		for _, week := range t.Weeks {
			head, total = append(head, p.ShortDay(week.Start)), append(total, strconv.Itoa(week.Answers))
		}
		s.Table = append(s.Table, head)
		for _, row := range t.Rows {
			cells := []string{"", row.Skill}
			for _, cell := range row.Cells {
				cells = append(cells, p.Cell(cell))
			}
			s.Table = append(s.Table, cells)
		}
		s.Table = append(s.Table, total, nil)
	}
	if p.MoreSkills > 0 {
		s.Text += "\n" + fmt.Sprintf(p.Say.More, p.MoreSkills)
	}
	return s
}
