package report

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/teachclaw/substrate/compose"
	"github.com/teachclaw/substrate/compose/internal/markdown"
	"github.com/teachclaw/substrate/score/say"
)

var (
	//go:embed page.html
	pageSource string
	//go:embed page.css
	style string
)

// Style returns the content of the page's one style element, so that a content security policy can name its hash.
func Style() string { return style }

var pageTemplate = sync.OnceValue(func() *template.Template { return parse(pageSource) })

func parse(source string) *template.Template {
	return template.Must(template.New("report").Funcs(template.FuncMap{
		"markdown": func(note string) template.HTML { return template.HTML(markdown.HTML(note)) },
		"style":    func() template.CSS { return template.CSS(style) },
	}).Parse(source))
}

// HTML writes r as a page for a phone or a printer. It has no script and loads nothing.
func (r *Report) HTML(w io.Writer) error {
	return r.SessionHTML(w, "")
}

// SessionHTML is [Report.HTML] for a dashboard session, with a form that posts formToken to sign-out.
func (r *Report) SessionHTML(w io.Writer, formToken string) error {
	p := r.page()
	p.FormToken = formToken
	return pageTemplate().Execute(w, p)
}

type page struct {
	*Report
	say.Language
	Say       words
	FormToken string
}

// words are the fixed text that the page and its plain form share. More, Updated and Dates take a value.
type words struct {
	Mastered, WorkingOn, NoneMastered, NoneOpen, More, NoData             string
	ByWeek, WeekOf, Legend, Total, Notes, Updated, ByAI, RuleTitle, Dates string
}

func (r *Report) page() page {
	l := say.Language(r.Language)
	p := page{Report: r, Language: l, Say: words{
		Mastered:     l.T("Mastered", "已掌握"),
		WorkingOn:    l.T("Still working on", "还在练习"),
		NoneMastered: l.T("Nothing yet. Mastery takes a little time.", "暂时还没有。掌握需要一点时间。"),
		NoneOpen:     l.T("Nothing at the moment.", "目前没有。"),
		NoData: l.T("No practice has been recorded yet. Skills will appear here after the first questions.",
			"还没有练习记录。孩子开始答题后，知识点会出现在这里。"),
		ByWeek: l.T("Practice, week by week", "每周练习"),
		WeekOf: l.T("Week of", "周起始日"),
		Legend: l.T("Each number counts the questions answered that week. ✓ means that the skill was mastered as the week ended.",
			"数字是当周的答题数。✓ 表示这一周结束时已经掌握。"),
		Total:     l.T("All practice", "全部练习"),
		Notes:     l.T("Notes from the tutor", "学习伙伴的留言"),
		ByAI:      l.T("The AI tutor wrote these notes, and it can make mistakes.", "这些留言由 AI 学习伙伴撰写，可能有误。"),
		RuleTitle: l.T("What “mastered” means", "怎样算“掌握”"),
		More:      l.T("Skills from longer ago that are not listed: %d.", "另有 %d 个更早练习的知识点未列出。"),
		Updated:   l.T("Updated %s", "更新于 %s"),
		Dates: l.T("Dates are in the child’s time zone (%s). Weeks begin on Monday.",
			"日期按孩子所在的时区（%s）计算，每周从星期一开始。"),
	}}
	if p.Pause() != "" {
		p.Say.WorkingOn = l.T("Not yet mastered", "尚未掌握")
	}
	return p
}

// Latest says when the child last practised, if ever.
func (p page) Latest() string {
	if p.LastPractised == "" {
		return ""
	}
	return p.T("Last practice: %s", "最近练习：%s", p.Day(p.LastPractised))
}

// Pause says that the report is about the past, once the child has not practised for two weeks.
func (p page) Pause() string {
	last, err := time.Parse(time.DateOnly, p.LastPractised)
	today, _ := time.Parse(time.DateOnly, p.Date)
	weeks := int(today.Sub(last) / (7 * 24 * time.Hour))
	if err != nil || weeks < 2 {
		return ""
	}
	return p.T("No practice for %d weeks. This report shows how things stood on %s.", "已有 %d 周没有练习。这份报告是截至%s的情况。", weeks, p.Day(p.LastPractised))
}

func (p page) Title() string {
	if p.Child == "" {
		return p.T("Learning report", "学习报告")
	}
	return p.T("What %s has been learning", "%s的学习报告", p.Child)
}

// Day spells a date, with its year unless that is the report's.
func (p page) Day(date string) string {
	if date[:4] == p.Date[:4] {
		return spell(date, p.T("2 Jan", "1月2日"))
	}
	return p.FullDay(date)
}

func (p page) FullDay(date string) string {
	return spell(date, p.T("2 January 2006", "2006年1月2日"))
}
func (p page) ShortDay(date string) string { return spell(date, p.T("2 Jan", "1月2日")) }

func spell(date, layout string) string {
	day, err := time.Parse(time.DateOnly, date)
	if err != nil {
		return date
	}
	return day.Format(layout)
}

func (p page) Questions(n int) string { return p.Count(n, "1 question", "# questions", "# 题") }

// IsNew reports whether a skill has too few answers to have been mastered.
func (page) IsNew(s Skill) bool { return s.Answers < masteryAnswers }

// Edition says whom the report is for, and when it was made.
func (p page) Edition() string {
	reader := p.T("Report for parents", "家长版")
	if p.Reader == compose.ScopeTeacher {
		reader = p.T("Report for teachers", "教师版")
	}
	return reader + " · " + p.FullDay(p.Date)
}

// When says since when a skill has been mastered, or else when it was last practised.
func (p page) When(s Skill) string {
	if s.MasteredOn != "" {
		return p.T("since %s", "%s掌握", p.Day(s.MasteredOn))
	}
	return p.T("last on %s", "最近 %s", p.Day(s.LastPractised))
}

func (page) Cell(s WeekSkill) string {
	switch s.Status {
	case Mastered:
		return fmt.Sprint(s.Answers, " ✓")
	case WorkingOn:
		return fmt.Sprint(s.Answers)
	}
	return ""
}

// A table is the practice of a few weeks by skill, in the order in which the skills came up.
type table struct {
	Weeks []Week
	Rows  []row
}

type row struct {
	Skill string
	Cells []WeekSkill // zero for a week without practice
}

// Tables parts the report's weeks into as many as fit across a sheet of paper.
func (p page) Tables() (tables []table) {
	for weeks := range slices.Chunk(p.Weeks, DefaultWeeks) {
		var rows []row
		for i, week := range weeks {
			for _, cell := range week.Skills {
				at := slices.IndexFunc(rows, func(r row) bool { return r.Skill == cell.Name })
				if at < 0 {
					at, rows = len(rows), append(rows, row{cell.Name, make([]WeekSkill, len(weeks))})
				}
				rows[at].Cells[i] = cell
			}
		}
		tables = append(tables, table{weeks, rows})
	}
	return tables
}
