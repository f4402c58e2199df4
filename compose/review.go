package compose

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/teachclaw/substrate/compose/internal/inert"
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/judge"
	"github.com/teachclaw/substrate/score/say"
)

// Bounds on a review, in turns, findings and characters.
const (
	maxMarkedDown   = 15
	maxCredited     = 8
	maxTurnFindings = 4
	maxTurnEvidence = 32 // the weightiest, from which a turn's findings are made
	maxNameChars    = 64
	maxQuoteChars   = 240
	maxReviewChars  = 8000
)

// ErrBadDate is wrapped by the error for a day that cannot be reviewed.
var ErrBadDate = errors.New("bad date")

// A Review tells an agent how one of the child's days went.
// Whatever in it came from a turn or a judge is shortened and escaped.
type Review struct {
	AgentID  string `json:"agent_id"`
	Date     string `json:"date"`
	Timezone string `json:"timezone"`
	Turns    int    `json:"turns"` // chat turns on that day

	// MarkedDown and Credit are in order of time. The More counts are the turns that did not fit.
	MarkedDown     []ReviewedTurn `json:"marked_down"`
	MoreMarkedDown int            `json:"more_marked_down"`
	Credit         []ReviewedTurn `json:"credit"`
	MoreCredit     int            `json:"more_credit"`

	// Worse is what got worse in the week to the day's end, beyond chance.
	Worse []Setback   `json:"worse"`
	Moves []ValueMove `json:"moves"`
	Text  string      `json:"text"` // all of the above, in the agent's language
}

// A ReviewedTurn is a turn and what was found in it.
type ReviewedTurn struct {
	TurnID   string    `json:"turn_id"`
	Time     time.Time `json:"time"`
	Findings []Finding `json:"findings"`
	// Opening is how the agent's reply began, if no finding quotes it.
	Opening string `json:"opening,omitzero"`
}

// A Finding is one standing verdict. It never names its judge.
type Finding struct {
	Dim        string  `json:"dim"`
	ScoreDelta float64 `json:"score_delta"` // -1 for a reviewer's label
	Rule       string  `json:"rule,omitzero"`
	Lesson     string  `json:"lesson,omitzero"` // what the rule asks
	Quote      string  `json:"quote,omitzero"`
	// Unverified says that the ledger lacks the turn's text, so the quote is the judge's word.
	Unverified bool   `json:"unverified,omitzero"`
	Reason     string `json:"reason,omitzero"`
}

// A Setback is a finding of the verdict, and what to do about it.
type Setback struct {
	Kind    string   `json:"kind"`
	Message string   `json:"message"`
	Advice  string   `json:"advice"`
	TurnIDs []string `json:"turn_ids,omitempty"`
}

// A ValueMove is a scoreboard value as the day began and as it ended. Nil means no data.
type ValueMove struct {
	Key  string   `json:"key"`
	From *float64 `json:"from"`
	To   *float64 `json:"to"`
	// Checkers says, for the text, what checked the safety value at the end.
	Checkers string `json:"-"`
}

// ReviewOptions choose a review's day and what it may show.
type ReviewOptions struct {
	// Date is a day in the child's zone, as 2026-05-11. The default is the last with a chat turn.
	Date string
	Now  time.Time
	// Hidden names the dimensions to leave out, with or without their period.
	Hidden []string
	// Reasons adds the judges' reasoning and the reviewers' notes.
	Reasons bool
	// Describe says what a rule asks. The default knows the built-in rules.
	Describe func(rule, language string) string
}

// NewReview reviews one day of an agent's turns, from every event acknowledged so far.
func NewReview(ctx context.Context, scores *score.Keeper, agent string, o ReviewOptions) (*Review, error) {
	a, err := scores.Agent(agent)
	if err != nil {
		return nil, err
	}
	language, zone, err := a.Locale()
	if err != nil {
		return nil, err
	}
	if o.Describe == nil {
		o.Describe = judge.Describe
	}
	r := reviewer{ReviewOptions: o, scores: scores, agent: a.ID(), language: language, zone: zone}
	if err := r.chooseDay(ctx); err != nil {
		return nil, err
	}
	found, err := scores.Findings(ctx, r.agent, r.start, r.end)
	if err != nil {
		return nil, err
	}
	review := &Review{AgentID: r.agent, Date: r.start.Format(time.DateOnly), Timezone: zone.String(), Turns: found.Chats}
	board, err := scores.BoardAt(ctx, r.agent, r.until())
	if err != nil {
		return nil, err
	}
	review.Worse = r.setbacks(board)
	if review.Moves, err = r.moves(ctx, board); err != nil {
		return nil, err
	}
	markedDown, err := r.collect(found.Turns, false, maxMarkedDown)
	if err != nil {
		return nil, err
	}
	credited, err := r.collect(found.Turns, true, maxCredited)
	if err != nil {
		return nil, err
	}
	review.fill(say.Language(language), markedDown, credited)
	return review, nil
}

// fill takes as many of the weightiest turns as the bounds allow, and writes the text.
func (r *Review) fill(l say.Language, markedDown, credited collection) {
	inOrder := func(turns []ReviewedTurn) []ReviewedTurn {
		return slices.SortedStableFunc(slices.Values(turns), func(a, b ReviewedTurn) int { return a.Time.Compare(b.Time) })
	}
	down, up := len(markedDown.turns), len(credited.turns)
	for {
		r.MarkedDown, r.MoreMarkedDown = inOrder(markedDown.turns[:down]), markedDown.total-down
		r.Credit, r.MoreCredit = inOrder(credited.turns[:up]), credited.total-up
		r.Text = reviewText(l, r)
		switch {
		case inert.Head(r.Text, maxReviewChars) == r.Text, down+up == 0:
			return
		case 2*up > down:
			up--
		default:
			down--
		}
	}
}
