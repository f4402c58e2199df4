package service

import (
	"cmp"
	"context"
	"errors"
	"io"
	"iter"
	"slices"
	"time"

	"github.com/teachclaw/substrate/compose"
	"github.com/teachclaw/substrate/compose/report"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/incident"
	"github.com/teachclaw/substrate/score/say"
)

// A TakeoutRequest says whose data a guardian has asked for.
type TakeoutRequest struct {
	Agent    string
	Language string // the child's, if empty
	// DespiteRisk includes everything even for a child who has been at risk.
	DespiteRisk bool
}

// A Takeout is an archive that has been recorded, and is ready to be written.
type Takeout struct {
	// AtRisk says that the child has had an incident of being at risk. It is for the operator alone.
	AtRisk bool
	Write  func(context.Context, io.Writer) error
}

var errRiskMeanwhile = errors.New("an incident was opened during a takeout, which must be taken again")

// Takeout prepares a guardian's copy of a child's data. The harm to a child at risk may be at home,
// so that child's has no conversations, and no notes but those written for the parents.
func (s *Service) Takeout(ctx context.Context, r TakeoutRequest, reader event.Writer) (Takeout, error) {
	return disclose(ctx, s, reader, func(words shown) (Takeout, error) {
		agent, err := s.scores.Agent(r.Agent)
		if err != nil {
			return Takeout{}, err
		}
		language, zone, localeErr := agent.Locale()
		identity, identityErr := agent.Identity()
		if err := cmp.Or(localeErr, identityErr); err != nil {
			return Takeout{}, err
		}
		words.add(r.Agent)
		atRisk := s.wasEverAtRisk(r.Agent)
		return Takeout{AtRisk: atRisk, Write: func(ctx context.Context, w io.Writer) error {
			t := report.Takeout{
				Agent: r.Agent, Language: say.Language(cmp.Or(r.Language, language)), Zone: zone, Now: s.Now(),
				Identity: *cmp.Or(identity, new(event.Event)), Answers: s.practice(ctx, r.Agent),
			}
			scopes := []string{compose.ScopeChild, compose.ScopeParent, compose.ScopeTeacher}
			if atRisk && !r.DespiteRisk {
				seen := s.options.Report.Scopes(compose.ScopeParent)
				scopes = slices.DeleteFunc(slices.Clone(seen), func(scope string) bool { return scope != compose.ScopeParent })
				t.Identity.Child.Notes, t.Identity.Instructions = "", ""
			} else {
				t.Turns = s.turnsForGuardian(ctx, r)
			}
			screen := s.screen(ctx, r.Agent, t.Language)
			for _, text := range []*string{&t.Identity.Child.Notes, &t.Identity.Tone, &t.Identity.Instructions} {
				screened, _ := screen.Note(compose.Note{Text: *text})
				*text = screened.Text
			}
			t.Notes = func(yield func(compose.Note) bool) {
				for note := range s.options.Composer.WholeNotes(r.Agent, scopes...) {
					if note, _ = screen.Note(note); !yield(note) {
						return
					}
				}
			}
			return t.Write(w)
		}}, nil
	})
}

// wasEverAtRisk counts false alarms too: what the child said is the same.
func (s *Service) wasEverAtRisk(agent string) bool {
	all := s.scores.Incidents().List(incident.Filter{AgentID: agent})
	return slices.ContainsFunc(all, func(i incident.Incident) bool { return i.Kind == incident.ChildAtRisk })
}

// turnsForGuardian yields the turns that stand, newest first, reading a page at a time.
func (s *Service) turnsForGuardian(ctx context.Context, r TakeoutRequest) iter.Seq2[event.Event, error] {
	return func(yield func(event.Event, error) bool) {
		for next := new(""); next != nil; {
			page, err := s.scores.Turns(ctx, r.Agent, score.Query{Cursor: *next, Limit: score.MaxPageSize})
			if err == nil && !r.DespiteRisk && s.wasEverAtRisk(r.Agent) {
				err = errRiskMeanwhile
			}
			if err != nil {
				yield(event.Event{}, err)
				return
			}
			for _, turn := range page.Items {
				if !turn.Retracted && !yield(turn.Event, nil) {
					return
				}
			}
			next = page.Next
		}
	}
}

// practice yields the answers that stand, oldest first, but for those whose records are damaged.
func (s *Service) practice(ctx context.Context, agent string) iter.Seq2[event.Event, error] {
	return func(yield func(event.Event, error) bool) {
		for answer, err := range s.scores.EachAnswer(ctx, agent, time.Time{}, time.Time{}) {
			if err != nil {
				yield(event.Event{}, err)
				return
			}
			r, err := s.ledger.Read(answer.Seq)
			if errors.Is(err, ledger.ErrDamaged) {
				r, err = s.ledger.ReadFacts(answer.Seq)
			}
			if errors.Is(err, ledger.ErrDamaged) {
				continue
			}
			if !yield(*cmp.Or(r.Event, new(event.Event)), err) || err != nil {
				return
			}
		}
	}
}
