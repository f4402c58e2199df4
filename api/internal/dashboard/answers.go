package dashboard

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/stat"
)

const (
	answersPerPage = 25
	maxSkills      = 12
)

// An attempt is one answer, as the evidence page lists it.
type attempt struct{ score.Answer }

func (a attempt) Share() *float64 { return &a.Credit }

// listAnswers shows the answers that make up the window's accuracy, or that of the day in q.
func (v *visit) listAnswers(page *evidencePage, d *Detail, q score.Query) error {
	offset, err := v.offset(answersPerPage)
	if err != nil {
		return err
	}
	end := v.sidecar.momentOf(d.Board).Add(1)
	answers, err := v.service.Answers(v.Context, page.ID, cmp.Or(q.From, end.Add(-windowDays*day)), cmp.Or(q.To, end))
	slices.Reverse(answers)
	page.Pager = v.pager(offset, answersPerPage, len(answers))
	for _, a := range answers[min(offset, page.Pager.Last):page.Pager.Last] {
		page.Answers = append(page.Answers, attempt{a})
	}
	return err
}

// A skill is the answers on one subject, in the window and in the three weeks before it.
type skill struct {
	Name        string
	Now, Before stat.Tally
}

func (s skill) Share() *float64       { return s.Now.Share() }
func (s skill) ShareBefore() *float64 { return s.Before.Share() }

// skills returns those most practised in a board's window.
func (s *Sidecar) skills(ctx context.Context, b *score.Board) ([]skill, error) {
	end := s.momentOf(b).Add(1)
	answers, err := s.service.Answers(ctx, b.AgentID, end.Add(-stat.Days*day), end)
	byName := map[string]skill{}
	for _, a := range answers {
		if len(a.Skills) == 0 {
			a.Skills = []string{""}
		}
		for _, name := range a.Skills {
			sk := byName[name]
			side := &sk.Now
			if a.Time.Before(end.Add(-windowDays * day)) {
				side = &sk.Before
			}
			sk.Name, *side = name, side.Plus(stat.Tally{Sum: a.Credit, N: 1})
			byName[name] = sk
		}
	}
	maps.DeleteFunc(byName, func(_ string, sk skill) bool { return sk.Now.N == 0 })
	skills := slices.SortedFunc(maps.Values(byName), func(a, b skill) int { return cmp.Or(b.Now.N-a.Now.N, cmp.Compare(a.Name, b.Name)) })
	return skills[:min(len(skills), maxSkills)], err
}

// Skill lists the answer's skills.
func (a attempt) Skill() string { return strings.Join(a.Skills, ", ") }
