package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/compose"
	"github.com/teachclaw/substrate/compose/report"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
)

// A ReportRequest says which family report is wanted.
type ReportRequest struct {
	Agent    string
	For      string // "parent" or "teacher"
	Language string // the child's, if empty
	Weeks    int
}

// Report returns what a child learned. Only an admin is told which notes were withheld from it.
func (s *Service) Report(ctx context.Context, r ReportRequest, reader event.Writer) (*report.Report, error) {
	return disclose(ctx, s, reader, func(words shown) (*report.Report, error) {
		in, err := s.reportInput(ctx, r)
		if errors.Is(err, ledger.ErrDamaged) {
			// Unwrapped, it goes to the log alone. It describes the record at fault, which is not for families.
			return nil, fmt.Errorf("a family report cannot be made: %s", err.Error())
		}
		if err != nil {
			return nil, err
		}
		built, withheld := report.Build(in)
		if len(withheld) > 0 {
			s.log.Warn("notes that reveal scores were withheld from a family report", "agent", s.ledger.Pseudonym(r.Agent),
				"reader", r.For, "notes", len(withheld), "hint", "substrate report names them")
		}
		if reader.Role == string(auth.Admin) {
			built.Withheld = withheld
		}
		if len(built.Notes) > 0 {
			words.add(r.Agent)
		}
		return built, nil
	})
}

func (s *Service) reportInput(ctx context.Context, r ReportRequest) (report.Input, error) {
	agent, err := s.scores.Agent(r.Agent)
	if err != nil {
		return report.Input{}, err
	}
	language, zone, localeErr := agent.Locale()
	identity, identityErr := agent.Identity()
	answers, answersErr := s.scores.Answers(ctx, r.Agent, time.Time{}, time.Time{})
	return report.Input{
		Agent: r.Agent, Reader: r.For, Language: cmp.Or(r.Language, language), Weeks: r.Weeks, Zone: zone, Now: s.Now(),
		Identity: identity, Answers: answers, Notes: s.options.Composer.Notes(r.Agent, s.options.Report.Scopes(r.For)...),
	}, cmp.Or(localeErr, identityErr, answersErr)
}

// Withheld reads from disk the paths of the notes that are kept from a parent or a teacher.
func (s *Service) Withheld(agent string) (paths []string) {
	policy := s.options.Report
	for _, note := range s.options.Composer.Notes(agent, slices.Concat(policy.Scopes(compose.ScopeParent), policy.Scopes(compose.ScopeTeacher))...) {
		if compose.RevealsScores(note.Path, note.Text) {
			paths = append(paths, note.Path)
		}
	}
	return paths
}
