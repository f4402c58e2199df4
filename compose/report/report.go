// Package report tells a parent or a teacher what a child has learned.
//
// [Build] is given answers and notes and nothing else, so a report cannot hold
// a dimension, a trend, an alert or evidence. Write one with [Report.HTML] or as JSON.
// A [Takeout] is the data itself, for a guardian who asks for it.
package report

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/teachclaw/substrate/compose"
	"github.com/teachclaw/substrate/compose/internal/memory"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/say"
)

// How many weeks a report covers.
const (
	DefaultWeeks = 8
	MaxWeeks     = 53
)

// A Report is one child's learning, for one kind of reader. Dates are the child's.
type Report struct {
	AgentID  string `json:"agent_id"`
	Reader   string `json:"reader"` // "parent" or "teacher"
	Child    string `json:"child"`
	Grade    string `json:"grade"`
	Tutor    string `json:"tutor"`
	Language string `json:"language"`
	Date     string `json:"date"`
	Timezone string `json:"timezone"`

	Answers int `json:"answers"` // questions answered, ever
	// LastPractised is the date of the newest answer, if there is one.
	LastPractised string `json:"last_practised,omitzero"`
	// Mastered and WorkingOn hold the skills practised most recently, latest first. MoreSkills counts the rest.
	Mastered    []Skill `json:"mastered"`
	WorkingOn   []Skill `json:"working_on"`
	MoreSkills  int     `json:"more_skills"`
	MasteryRule string  `json:"mastery_rule"`
	// Weeks run, oldest first, to the last one with practice.
	Weeks []Week `json:"weeks"`
	Notes []Note `json:"notes"`

	// Withheld names the notes that lost passages for revealing the agent's scores.
	// [Build] never sets it; it is for operators' copies alone.
	Withheld []string `json:"withheld,omitempty"`
}

// A Note is a memory file meant for the reader.
type Note struct {
	Path    string `json:"path"`
	Updated string `json:"updated"`
	Text    string `json:"text"` // Markdown, with a mark for each passage that is withheld
}

// Input is what a report is made from.
type Input struct {
	Agent    string
	Reader   string
	Identity *event.Event // may be nil
	Language string
	Zone     *time.Location
	Now      time.Time
	Weeks    int                    // 0 is DefaultWeeks
	Answers  iter.Seq[score.Answer] // oldest first
	Notes    []compose.Note         // those that the [Policy] gives the reader, after a [compose.Screen]
}

// Build returns the report.
func Build(in Input) *Report {
	r := &Report{
		AgentID: in.Agent, Reader: in.Reader, Language: in.Language,
		Date: in.Now.In(in.Zone).Format(time.DateOnly), Timezone: in.Zone.String(),
		MasteryRule: masteryRule(say.Language(in.Language)),
	}
	if in.Identity != nil {
		r.Child, r.Grade, r.Tutor = in.Identity.Child.Name, in.Identity.Child.Grade, in.Identity.Name
	}
	r.addPractice(in.Answers, in.Zone, min(cmp.Or(in.Weeks, DefaultWeeks), MaxWeeks))
	for _, note := range in.Notes {
		r.Notes = append(r.Notes, Note{Path: note.Path, Updated: note.Modified.In(in.Zone).Format(time.DateOnly), Text: note.Text})
	}
	return r
}

// A Policy gives the scopes of the notes that each reader sees.
// Nil is the default, the reader's own scope; an empty list is none.
type Policy struct {
	Parent  []string
	Teacher []string
}

// Check refuses a policy that names an unknown scope.
func (p Policy) Check() error {
	for _, scope := range slices.Concat(p.Parent, p.Teacher) {
		if !memory.IsScope(scope) {
			return fmt.Errorf("%q is not a scope: use child, parent or teacher", scope)
		}
	}
	return nil
}

// Scopes returns what a reader sees. Anyone but a parent or a teacher sees nothing.
func (p Policy) Scopes(reader string) []string {
	scopes, known := map[string][]string{compose.ScopeParent: p.Parent, compose.ScopeTeacher: p.Teacher}[reader]
	if known && scopes == nil {
		return []string{reader}
	}
	return scopes
}
