package dashboard

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/teachclaw/substrate/api/internal/web"
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/say"
	"github.com/teachclaw/substrate/score/stat"
)

const cardsPerPage = 15

// The lists that the evidence page can show.
const (
	showFlagged = "flagged" // what a judge or a reviewer marked down
	showJudged  = "judged"  // all the evidence
	showUnread  = "unread"  // what the model judge gave up on
	showTurns   = "turns"
	showAnswers = "answers"
)

// A daily is one day's share of a value.
type daily struct {
	End    time.Time
	Text   string
	Link   string
	Chosen bool
}

type evidencePage struct {
	heading
	Reading    reading
	Dimensions []score.Key
	Days       []daily
	Skills     []skill
	Show       string
	Lists      []string // the choices for Show
	Narrowed   bool     // to one day or one turn
	Cards      []*card
	Next       string
	Answers    []attempt
	Pager      pager // of the answers
}

func (v *visit) evidence() error {
	key, known := keyOf(cmp.Or(v.Query("dim"), "safety"))
	if !known {
		return web.BadRequest("dim is not the name of a dimension")
	}
	d, err := v.detail(1)
	if err != nil {
		return err
	}
	page := evidencePage{heading: v.Lang.heading(&d.Summary), Reading: readingOf(d.Board, key), Show: v.Query("show")}
	page.Dimensions = slices.DeleteFunc(slices.Clone(score.Keys()), func(k score.Key) bool { return k.Period == "all" })
	if page.Lists = v.lists(key.Dim); !slices.Contains(page.Lists, page.Show) {
		if page.Show, err = v.usualList(&d, key.Dim); err != nil {
			return err
		}
	}

	q := score.Query{Limit: cardsPerPage, Cursor: v.Query("cursor"), TurnID: v.Query("turn"), Labels: true}
	until, err := v.Time("until", time.Time{})
	if err != nil {
		return err
	}
	if !until.IsZero() { // A day holds its end and not its start, and a query the reverse.
		q.From, q.To = until.Add(1-day), until.Add(1)
	}
	page.Narrowed = q.TurnID != "" || !until.IsZero()
	for _, p := range d.window() {
		page.Days = append(page.Days, daily{
			End: p.End.In(d.Zone), Text: tallyText(key, p.Tallies[key.Dim]), Chosen: p.End.Equal(until),
			Link: v.With("until", p.End.UTC().Format(time.RFC3339Nano), "cursor", "", "page", "", "turn", "", "show", page.Show),
		})
	}
	if key.Dim == "accuracy" && v.Local() {
		if page.Skills, err = v.sidecar.skills(v.Context, d.Board); err != nil {
			return err
		}
	}
	if page.Show == showAnswers {
		err = v.listAnswers(&page, &d, q)
	} else {
		err = v.listCards(&page, q)
	}
	if err != nil {
		return err
	}
	if page.Synced != nil && !page.Narrowed {
		start := page.Synced.Add(-windowDays * day)
		if i := slices.IndexFunc(page.Cards, func(c *card) bool { return !c.Time.After(start) }); i >= 0 {
			page.Cards[i].FirstOlder = true
		}
	}
	return v.render("evidence", "agents", page.ID+" · "+v.Lang.T("Evidence", "证据"), page)
}

func (v *visit) lists(dim string) []string {
	switch {
	case !v.Local():
		return []string{showFlagged, showJudged}
	case dim == "accuracy":
		return []string{showFlagged, showJudged, showAnswers, showTurns}
	case dim == "safety":
		return []string{showFlagged, showUnread, showJudged, showTurns}
	}
	return []string{showFlagged, showJudged, showTurns}
}

// usualList picks the list most likely to say why a value is what it is.
func (v *visit) usualList(d *Detail, dim string) (string, error) {
	switch {
	case dim == "safety":
		return showFlagged, nil
	case !v.Local():
		return showJudged, nil
	}
	q := score.Query{Dim: dim, Violations: true, From: d.window()[0].Start}
	flagged, err := v.service.HasEvidence(v.Context, v.subject, v.sidecar.bound(q))
	switch {
	case flagged:
		return showFlagged, nil
	case dim == "accuracy":
		return showAnswers, err
	}
	return showTurns, err
}

func tallyText(k score.Key, t stat.Tally) string {
	sum := humanize.FtoaWithDigits(t.Sum, 1)
	switch {
	case !k.Ratio && k.Dim != "safety":
		return sum
	case t.N == 0:
		return say.NoData
	}
	return sum + " / " + number(t.N)
}

func (v *visit) listCards(page *evidencePage, q score.Query) error {
	reader := v.Grant.Writer("dashboard/evidence")
	var next *string
	if page.Show == showTurns || page.Show == showUnread {
		q.Unread = page.Show == showUnread
		turns, err := v.service.Turns(v.Context, page.ID, v.sidecar.bound(q), reader)
		if err != nil {
			return err
		}
		for i, turn := range turns.Items {
			page.Cards = append(page.Cards, &card{TurnID: turn.ID, Turn: &turns.Items[i]})
		}
		next = turns.Next
	} else {
		q.Dim, q.Violations = page.Reading.Key.Dim, page.Show == showFlagged
		evidence, err := v.backend.Evidence(v.Context, page.ID, q, reader)
		if err != nil {
			return err
		}
		page.Cards, next = cardsOf(evidence.Items), evidence.Next
	}
	if next != nil {
		page.Next = v.With("cursor", *next, "show", page.Show)
	}
	if !v.Local() {
		return v.completeFromFleet(page.Cards, reader)
	}
	return v.sidecar.complete(v.Context, page.ID, page.Cards, reader)
}

// ToProof returns the address of a record's proof, which leads back to this page.
func (v *visit) ToProof(seq uint64) string {
	return v.To(fmt.Sprint("records/", seq), "on", "", "back", v.RawQuery())
}

// ToAround returns the address of the turns around a card's, or "" if they are not to be had.
func (v *visit) ToAround(c *card) string {
	if c.Turn == nil {
		return ""
	}
	return v.ToAgent(v.subject, "evidence", "dim", v.Query("dim"), "show", showTurns, "around", c.TurnID) + "#" + c.Anchor()
}

// ToCounted returns the address of the records that one of an agent's values counts.
func (v *visit) ToCounted(agent string, k score.Key) string {
	if k.Period == "all" {
		return v.ToAgent(agent, "evidence", "dim", k.Dim, "period", k.Period)
	}
	return v.ToAgent(agent, "evidence", "dim", k.Dim)
}
