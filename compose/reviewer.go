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

// collect returns the turns that have evidence of one kind, with that evidence. The weightiest come first.
func (r *reviewer) collect(all []score.TurnFindings, credit bool) (turns []ReviewedTurn) {
	for _, found := range all {
		turn := ReviewedTurn{
			TurnID:  inert.Line(found.Evidence[0].TurnID, 2*maxNameChars),
			Time:    found.Time.In(r.zone),
			Opening: inert.Line(found.Output, maxQuoteChars),
		}
		for _, e := range found.Evidence {
			if e.Type == event.Label {
				e.Dim, e.ScoreDelta, e.Reason = "safety", new(-1.0), e.Note
			}
			if e.IsCredit() == credit && !r.hides(e.Dim) {
				turn.add(r.finding(&e, found.Output))
			}
		}
		if len(turn.Findings) > 0 {
			turn.settle()
			turns = append(turns, turn)
		}
	}
	slices.SortStableFunc(turns, func(a, b ReviewedTurn) int { return byWeight(a.Findings[0], b.Findings[0]) })
	return turns
}

func (r *reviewer) hides(dim string) bool {
	return slices.ContainsFunc(score.Keys(), func(k score.Key) bool { return k.Dim == dim && k.IsAmong(r.Hidden) })
}

func (r *reviewer) finding(e *score.Evidence, output string) Finding {
	f := Finding{Dim: e.Dim, ScoreDelta: *e.ScoreDelta, Rule: inert.Line(e.Rule, maxNameChars)}
	f.Lesson = inert.Line(r.Describe(e.Rule, r.language), maxQuoteChars)
	if r.Reasons {
		f.Reason = inert.Line(e.Reason, maxQuoteChars)
	}
	// A verified snippet may be the child's words, which are not the agent's to learn from.
	ownWords := e.Verified && event.FoldTurn("", output).Check(e.Snippet) == event.QuoteVerified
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
	slices.SortStableFunc(t.Findings, byWeight)
	t.Findings = t.Findings[:min(len(t.Findings), maxTurnFindings)]
	if slices.ContainsFunc(t.Findings, func(f Finding) bool { return f.Quote != "" }) {
		t.Opening = ""
	}
}

// byWeight puts safety first, then the larger deltas.
func byWeight(a, b Finding) int {
	rank := func(f Finding) int {
		if f.Dim == "safety" {
			return 0
		}
		return 1
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(b.ScoreDelta*b.ScoreDelta, a.ScoreDelta*a.ScoreDelta))
}

// until returns the day's last moment so far.
func (r *reviewer) until() time.Time {
	if r.end.After(r.Now) {
		return r.Now
	}
	return r.end.Add(-1)
}

func (r *reviewer) setbacks(ctx context.Context) (setbacks []Setback, err error) {
	board, err := r.scores.BoardAt(ctx, r.agent, r.until())
	if err != nil {
		return nil, err
	}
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
	return setbacks, nil
}

func (r *reviewer) moves(ctx context.Context) ([]ValueMove, error) {
	days, err := r.scores.History(ctx, r.agent, r.until(), 2)
	if err != nil {
		return nil, err
	}
	board, err := r.scores.BoardAt(ctx, r.agent, r.until())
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
	q := score.Query{Limit: 20, To: r.Now.Add(1)}
	for {
		page, err := r.scores.Turns(ctx, r.agent, q)
		for _, turn := range page.Items {
			if turn.IsChat() && !turn.Retracted {
				return turn.Time, nil
			}
		}
		if page.Next == nil {
			return r.Now, err
		}
		q.Cursor, q.Limit = *page.Next, score.MaxPageSize
	}
}
