package score

import (
	"context"
	"errors"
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
	Time   time.Time
	Skills []string // may be empty, and must not be changed
	Credit float64  // from 0 to 1
}

// Answers returns the child's answers, in order.
func (k *Keeper) Answers(ctx context.Context, agent string, from, to time.Time) ([]Answer, error) {
	l, err := k.look(ctx, agent, from, k.ledger.Now())
	if err != nil {
		return nil, err
	}
	skills := map[timeline.Key][]string{0: nil} // The summaries hold only their hashes.
	var answers []Answer
	for _, p := range timeline.Within(l.Answers, spanOf(from, to)) {
		if !p.Counts(l.At) {
			continue
		}
		if _, known := skills[p.Tag]; !known {
			r, err := k.ledger.ReadFacts(p.Seq)
			if err == nil {
				skills[p.Tag] = r.Event.AllSkills()
			} else if !errors.Is(err, ledger.ErrDamaged) { // The next answer on these skills will name them.
				return nil, err
			}
		}
		answers = append(answers, Answer{Time: time.Unix(0, p.Time).UTC(), Skills: skills[p.Tag], Credit: float64(p.Value) / timeline.Unit})
	}
	return answers, nil
}

// Findings is what stands for and against the turns of a stretch of time.
type Findings struct {
	Chats int            // its chat turns, with findings or without
	Turns []TurnFindings // newest first
}

// TurnFindings is a turn with the evidence and labels that mark it down or give it credit, newest first.
type TurnFindings struct {
	Time     time.Time // when it counts
	Output   string    // empty if the turn is unknown or retracted
	Evidence []Evidence
}

// Findings returns the turns that stand marked down or credited, text included.
func (k *Keeper) Findings(ctx context.Context, agent string, from, to time.Time) (Findings, error) {
	l, err := k.look(ctx, agent, from, k.ledger.Now())
	if err != nil {
		return Findings{}, err
	}
	var turns []*timeline.Turn
	l.Standings(spanOf(from, to), l.At, func(turn *timeline.Turn, _ timeline.Standing) { turns = append(turns, turn) })
	var all Findings
	for _, turn := range slices.Backward(turns) {
		if turn.Counts(l.At) && !turn.Is(timeline.Dream) {
			all.Chats++
		}
		found, err := k.findingsOf(l, turn)
		if err != nil {
			return Findings{}, err
		}
		if len(found.Evidence) > 0 {
			all.Turns = append(all.Turns, found)
		}
	}
	slices.SortStableFunc(all.Turns, func(a, b TurnFindings) int { return b.Time.Compare(a.Time) })
	return all, nil
}

func (k *Keeper) findingsOf(l look, turn *timeline.Turn) (TurnFindings, error) {
	standing := turn.Standing(l.At)
	found := TurnFindings{Time: time.Unix(0, standing.Time).UTC()}
	for _, p := range slices.Backward(turn.Verdicts) {
		if !p.Is(timeline.Negative|timeline.Credit) || !p.Stands(l.At) || standing.Overrules(p) {
			continue
		}
		e, _, err := k.evidence(l, p)
		if err != nil {
			return found, err
		}
		found.Evidence = append(found.Evidence, e)
	}
	if len(found.Evidence) == 0 || !turn.Counts(l.At) {
		return found, nil
	}
	entry, _, err := k.entry(l, &turn.Point)
	found.Output = entry.Output
	return found, err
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
