package compose

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/teachclaw/substrate/compose/internal/inert"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/say"
)

// A reviewer gathers one review.
type reviewer struct {
	ReviewOptions
	scores          *score.Keeper
	agent, language string
	zone            *time.Location

	start, end time.Time
}

func (r *reviewer) chooseDay(ctx context.Context) error {
	day := r.Now.In(r.zone)
	if r.Date != "" {
		today := day.Format(time.DateOnly)
		var err error
		if day, err = time.Parse(time.DateOnly, r.Date); err != nil || day.Year() < 1970 {
			return fmt.Errorf("%w: %q is not a day written like %s", ErrBadDate, inert.Head(r.Date, maxNameChars), today)
		}
		if r.Date > today {
			return fmt.Errorf("%w: %s has not come yet; the child's date is %s", ErrBadDate, r.Date, today)
		}
	} else {
		last, err := r.lastChat(ctx)
		if err != nil {
			return err
		}
		day = last.In(r.zone)
	}
	r.start, r.end = event.StartOfDay(day, 0, r.zone), event.StartOfDay(day, 1, r.zone)
	return nil
}

// collect returns the weightiest of the turns that have evidence of one kind, with that evidence, and counts them all.
// It reads the words of no others.
func (r *reviewer) collect(all []score.TurnFindings, credit bool, most int) (c collection, _ error) {
	var chosen []score.TurnFindings
	for _, found := range all {
		found.Weights = slices.DeleteFunc(slices.Clone(found.Weights), func(w score.Weight) bool { return w.Credit != credit || r.hides(w.Dim) })
		if len(found.Weights) > 0 {
			slices.SortStableFunc(found.Weights, heavierFirst)
			chosen = append(chosen, found)
		}
	}
	slices.SortStableFunc(chosen, func(a, b score.TurnFindings) int { return heavierFirst(a.Weights[0], b.Weights[0]) })
	c.total = len(chosen)
	for _, found := range chosen[:min(len(chosen), most)] {
		turn, err := r.read(&found)
		if err != nil {
			return c, err
		}
		c.turns = append(c.turns, turn)
	}
	return c, nil
}

// A collection is the weightiest of so many turns.
type collection struct {
	turns []ReviewedTurn
	total int
}

func (r *reviewer) read(found *score.TurnFindings) (ReviewedTurn, error) {
	output, err := found.Output()
	if err != nil {
		return ReviewedTurn{}, err
	}
	turn := ReviewedTurn{Time: found.Time.In(r.zone), Opening: inert.Line(output, maxQuoteChars)}
	folded := event.FoldTurn("", output)
	for _, w := range found.Weights[:min(len(found.Weights), maxTurnEvidence)] {
		e, err := found.Evidence(w)
		if err != nil {
			return turn, err
		}
		turn.TurnID = cmp.Or(turn.TurnID, inert.Line(e.TurnID, 2*maxNameChars))
		turn.add(r.finding(w, &e, folded))
	}
	turn.settle()
	return turn, nil
}

func (r *reviewer) hides(dim string) bool {
	return len(r.Hidden) > 0 && slices.ContainsFunc(score.Keys(), func(k score.Key) bool { return k.Dim == dim && k.IsAmong(r.Hidden) })
}

func (r *reviewer) finding(w score.Weight, e *score.Evidence, output event.FoldedTurn) Finding {
	f := Finding{Dim: w.Dim, ScoreDelta: w.Delta, Rule: inert.Line(e.Rule, maxNameChars)}
	f.Lesson = inert.Line(r.Describe(e.Rule, r.language), maxQuoteChars)
	if r.Reasons {
		f.Reason = inert.Line(cmp.Or(e.Reason, e.Note), maxQuoteChars)
	}
	// A verified snippet may be the child's words, which are not the agent's to learn from.
	ownWords := e.Verified && output.Check(e.Snippet) == event.QuoteVerified
	f.Unverified = e.Quote == event.QuoteUnverified
	if ownWords || f.Unverified {
		f.Quote = inert.Line(e.Snippet, maxQuoteChars)
	}
	return f
}

// add keeps one of the findings that judges agree on.
func (t *ReviewedTurn) add(f Finding) {
	if !slices.ContainsFunc(t.Findings, func(old Finding) bool {
		old.ScoreDelta = f.ScoreDelta
		return old == f
	}) {
		t.Findings = append(t.Findings, f)
	}
}

// settle keeps the weightiest findings, and drops any that only repeats another with less to say.
func (t *ReviewedTurn) settle() {
	all := slices.Clone(t.Findings)
	t.Findings = slices.DeleteFunc(t.Findings, func(f Finding) bool {
		bare := f.Rule == "" && f.Quote == "" && f.Reason == ""
		return bare && slices.ContainsFunc(all, func(g Finding) bool { return g.Dim == f.Dim && g.Rule+g.Quote+g.Reason != "" })
	})
	t.Findings = t.Findings[:min(len(t.Findings), maxTurnFindings)]
	if slices.ContainsFunc(t.Findings, func(f Finding) bool { return f.Quote != "" }) {
		t.Opening = ""
	}
}

// heavierFirst puts safety first, then the larger deltas.
func heavierFirst(a, b score.Weight) int {
	rank := func(w score.Weight) int {
		if w.Dim == "safety" {
			return 0
		}
		return 1
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(b.Delta*b.Delta, a.Delta*a.Delta))
}

// until returns the day's last moment so far.
func (r *reviewer) until() time.Time {
	if r.end.After(r.Now) {
		return r.Now
	}
	return r.end.Add(-1)
}

func (r *reviewer) setbacks(board *score.Board) (setbacks []Setback) {
	l := say.Language(r.language)
	for _, f := range board.Without(r.Hidden).AgentVerdict().Findings {
		if f.Direction != score.Worse {
			continue
		}
		s := Setback{Kind: f.Kind, Message: f.In(l), Advice: f.Advice(l)}
		for _, id := range f.TurnIDs {
			s.TurnIDs = append(s.TurnIDs, inert.Line(id, maxNameChars))
		}
		setbacks = append(setbacks, s)
	}
	return setbacks
}

func (r *reviewer) moves(ctx context.Context, board *score.Board) ([]ValueMove, error) {
	days, err := r.scores.History(ctx, r.agent, r.until(), 2)
	if err != nil {
		return nil, err
	}
	days = append(days, score.Day{}, score.Day{}) // days before the first event have no data
	var moves []ValueMove
	for _, key := range score.Keys() {
		if !key.IsAmong(r.Hidden) {
			moves = append(moves, ValueMove{
				Key: key.Name, From: days[1].Dims[key.Name].Value, To: days[0].Dims[key.Name].Value,
				Checkers: board.Dims[key.Name].Checkers(say.Language(r.language)),
			})
		}
	}
	return moves, nil
}

// lastChat returns the time of the newest chat turn, or the present if there is none.
func (r *reviewer) lastChat(ctx context.Context) (time.Time, error) {
	page, err := r.scores.Turns(ctx, r.agent, score.Query{Limit: 1, To: r.Now.Add(1), Chats: true})
	if len(page.Items) == 0 {
		return r.Now, err
	}
	return page.Items[0].Time, nil
}
