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
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/say"
)

// A ReportRequest says which family report is wanted.
type ReportRequest struct {
	Agent    string
	For      string // "parent" or "teacher"
	Language string // the child's, if empty
	Weeks    int
}

// Report returns what a child learned. Only an admin is told which notes had passages withheld.
func (s *Service) Report(ctx context.Context, r ReportRequest, reader event.Writer) (*report.Report, error) {
	return disclose(ctx, s, reader, func(words shown) (*report.Report, error) {
		built, withheld, err := s.buildReport(ctx, r)
		if errors.Is(err, ledger.ErrDamaged) {
			// Unwrapped, it goes to the log alone. It describes the record at fault, which is not for families.
			return nil, fmt.Errorf("a family report cannot be made: %s", err.Error())
		}
		if err != nil {
			return nil, err
		}
		if len(withheld) > 0 {
			s.log.Warn("passages that reveal scores were withheld from a family report", "agent", s.ledger.Pseudonym(r.Agent),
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

// buildReport also returns the paths of the notes that lost a passage.
func (s *Service) buildReport(ctx context.Context, r ReportRequest) (_ *report.Report, withheld []string, _ error) {
	agent, err := s.scores.Agent(r.Agent)
	if err != nil {
		return nil, nil, err
	}
	language, zone, localeErr := agent.Locale()
	identity, identityErr := agent.Identity()
	if err := cmp.Or(localeErr, identityErr); err != nil {
		return nil, nil, err
	}
	in := report.Input{
		Agent: r.Agent, Reader: r.For, Language: cmp.Or(r.Language, language), Weeks: r.Weeks, Zone: zone, Now: s.Now(),
		Identity: identity, Notes: s.options.Composer.Notes(r.Agent, s.options.Report.Scopes(r.For)...),
	}
	withheld = screenAll(s.screen(ctx, r.Agent, say.Language(in.Language)), in.Notes)
	var answersErr error
	in.Answers = func(yield func(score.Answer) bool) {
		for answer, err := range s.scores.EachAnswer(ctx, r.Agent, time.Time{}, time.Time{}) {
			answersErr = err
			if err != nil || !yield(answer) {
				return
			}
		}
	}
	built := report.Build(in)
	return built, withheld, answersErr
}

// Withheld reads from disk the paths of the notes of which some part is kept from a parent or a teacher.
func (s *Service) Withheld(agent string) []string {
	policy := s.options.Report
	notes := s.options.Composer.Notes(agent, slices.Concat(policy.Scopes(compose.ScopeParent), policy.Scopes(compose.ScopeTeacher))...)
	return screenAll(s.screen(context.Background(), agent, say.English), notes)
}

// screen knows the values that the agent was shown, since it can give away no others.
func (s *Service) screen(ctx context.Context, agent string, language say.Language) compose.Screen {
	screen := s.options.Composer.Screen(language)
	if a, err := s.scores.Agent(agent); err == nil {
		screen.Board = a.Board().Without(s.options.Hidden)
	}
	screen.BoardAt = func(at time.Time) *score.Board {
		board, err := s.scores.BoardAt(ctx, agent, at)
		if err != nil {
			return nil
		}
		return board.Without(s.options.Hidden)
	}
	return screen
}

// screenAll changes notes in place, and returns the paths of those that lost something.
func screenAll(screen compose.Screen, notes []compose.Note) (paths []string) {
	for i, note := range notes {
		if screened, withheld := screen.Note(note); withheld {
			notes[i], paths = screened, append(paths, note.Path)
		}
	}
	return paths
}
