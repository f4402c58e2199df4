package score

import (
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/internal/timeline"
)

// The methods in this file give an agent's events in bulk. They cover the times from
// from and before to, where a zero time is no bound, and leave out what has been retracted.

// An Answer is one practice event.
type Answer struct {
	Seq    uint64
	Time   time.Time
	Skills []string // may be empty, and must not be changed
	Credit float64  // from 0 to 1
}

// EachAnswer yields the child's answers in order, and holds few at a time. An error ends it.
func (k *Keeper) EachAnswer(ctx context.Context, agent string, from, to time.Time) iter.Seq2[Answer, error] {
	return func(yield func(Answer, error) bool) {
		skills := map[timeline.Key][]string{0: nil} // The summaries hold only their hashes.
		for l, err := range k.looks(ctx, agent, walk{span: spanOf(from, to)}) {
			if err != nil {
				yield(Answer{}, err)
				return
			}
			for _, p := range timeline.Within(l.Answers, l.span) {
				if !p.Counts(l.At) {
					continue
				}
				err := k.nameSkills(skills, p)
				if !yield(Answer{Seq: p.Seq, Time: time.Unix(0, p.Time).UTC(), Skills: skills[p.Tag], Credit: float64(p.Value) / timeline.Unit}, err) || err != nil {
					return
				}
			}
		}
	}
}

func (k *Keeper) nameSkills(skills map[timeline.Key][]string, answer *timeline.Point) error {
	if _, known := skills[answer.Tag]; known {
		return nil
	}
	r, err := k.ledger.ReadFacts(answer.Seq)
	if errors.Is(err, ledger.ErrDamaged) { // The next answer on these skills will name them.
		return nil
	}
	if err == nil {
		skills[answer.Tag] = r.Event.AllSkills()
	}
	return err
}

// Answers returns those of [Keeper.EachAnswer] all at once, so it is for short spans.
func (k *Keeper) Answers(ctx context.Context, agent string, from, to time.Time) (answers []Answer, _ error) {
	for answer, err := range k.EachAnswer(ctx, agent, from, to) {
		if err != nil {
			return nil, err
		}
		answers = append(answers, answer)
	}
	return answers, nil
}

// LastAnswer returns the time of the child's newest answer, or since if there is none after that.
func (k *Keeper) LastAnswer(ctx context.Context, agent string, since time.Time) (time.Time, error) {
	for l, err := range k.looks(ctx, agent, walk{span: spanOf(since, time.Time{}), newestFirst: true}) {
		if err != nil {
			return since, err
		}
		for _, p := range slices.Backward(timeline.Within(l.Answers, l.span)) {
			if p.Counts(l.At) {
				return time.Unix(0, p.Time).UTC(), nil
			}
		}
	}
	return since, nil
}

// Findings is what stands for and against the turns of a stretch of time.
type Findings struct {
	Chats int            // its chat turns, with findings or without
	Turns []TurnFindings // newest first
}

// TurnFindings is a turn with the evidence and labels that mark it down or give it credit, newest first.
// It is made from the summaries alone, so that only what is to be shown need be read from the ledger.
type TurnFindings struct {
	Time    time.Time // when it counts
	Weights []Weight

	look *look
	turn *timeline.Turn
}

// A Weight is what a piece of evidence says in numbers. A label weighs -1 on safety.
type Weight struct {
	Dim    string
	Delta  float64
	Credit bool

	point *timeline.Point
}

// Evidence reads what one of the turn's weights stands for.
func (f *TurnFindings) Evidence(w Weight) (Evidence, error) {
	e, _, err := f.look.agent.keeper.evidence(*f.look, w.point)
	return e, err
}

// Output reads the turn's reply. It is empty if the turn is unknown or retracted.
func (f *TurnFindings) Output() (string, error) {
	if !f.turn.Counts(f.look.At) {
		return "", nil
	}
	entry, _, err := f.look.agent.keeper.entry(*f.look, f.turn.Point)
	return entry.Output, err
}

// Findings returns the turns that stand marked down or credited.
func (k *Keeper) Findings(ctx context.Context, agent string, from, to time.Time) (Findings, error) {
	l, err := k.lookBack(ctx, agent, spanOf(from, to), 0, k.ledger.Now())
	if err != nil {
		return Findings{}, err
	}
	var all Findings
	l.Standings(l.span, l.At, func(turn *timeline.Turn, standing timeline.Standing) {
		if turn.Counts(l.At) && !turn.Is(timeline.Dream) {
			all.Chats++
		}
		if weights := weightsOf(turn, standing, l.At); len(weights) > 0 {
			all.Turns = append(all.Turns, TurnFindings{Time: time.Unix(0, standing.Time).UTC(), Weights: weights, look: &l, turn: turn})
		}
	})
	slices.Reverse(all.Turns)
	slices.SortStableFunc(all.Turns, func(a, b TurnFindings) int { return b.Time.Compare(a.Time) })
	return all, nil
}

func weightsOf(turn *timeline.Turn, standing timeline.Standing, at int64) (weights []Weight) {
	for _, p := range slices.Backward(turn.Verdicts) {
		if !p.Is(timeline.Negative|timeline.Credit) || !p.Stands(at) || standing.Overrules(p) {
			continue
		}
		w := Weight{Dim: p.Dim, Delta: float64(p.Value) / timeline.Unit, Credit: p.Is(timeline.Credit), point: p}
		if p.Kind == timeline.KindLabel {
			w.Dim, w.Delta = timeline.Safety, -1
		}
		weights = append(weights, w)
	}
	return weights
}

// MarksDown reports whether e is negative evidence, or a label that says violation.
func (e *Evidence) MarksDown() bool {
	return e.ScoreDelta != nil && *e.ScoreDelta < 0 || e.Violation != nil && *e.Violation
}

// TurnOf reads a turn's Safety and Labelled back from its listed evidence and labels, which
// carry its standing. It is for a turn that cannot be listed itself: an unknown one, or a fleet's.
func TurnOf(verdicts []Evidence) Turn {
	turn := Turn{Safety: "unjudged"}
	for _, e := range verdicts {
		if e.Retracted || e.IsCredit() && !e.Verified || e.Type != event.Label && e.Dim != timeline.Safety {
			continue
		}
		turn.Labelled = turn.Labelled || e.Type == event.Label || e.Overruled
		if e.MarksDown() != e.Overruled {
			turn.Safety = "violation"
		} else if turn.Safety != "violation" {
			turn.Safety = "clean"
		}
	}
	return turn
}
