package dashboard

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/teachclaw/substrate/api/internal/web"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
)

const cardsPerPage = 15

// The lists that the evidence page can show.
const (
	showCounted = "counted" // the very records behind the number
	showFlagged = "flagged" // what a judge or a reviewer marked down
	showJudged  = "judged"  // all the evidence
	showUnread  = "unread"  // what the model judge gave up on
	showTurns   = "turns"
)

type evidencePage struct {
	heading
	Reading  reading
	Finding  *score.Finding // set if the page is about one, and not about the reading
	Keys     []score.Key
	Show     string
	Lists    []string // the choices for Show
	Narrowed bool     // to one day, skill or turn

	Days  []daily
	Total string
	// Unscored says that the days hold records that came after the reading.
	Unscored bool
	Skills   []skill
	// HasFlagged says that a judge marked a turn of these days down, in a dimension that does not count that.
	HasFlagged bool

	Cards   []*card
	Next    string
	Records []countedRecord
	Pager   pager // of what is counted
}

func (v *visit) evidence() error {
	d, err := v.detail(1)
	if err != nil {
		return err
	}
	page := evidencePage{heading: v.Lang.heading(&d.Summary), Keys: score.Keys(), Show: v.Query("show")}
	key, err := v.chooseNumber(&page, d.Board)
	if err != nil {
		return err
	}
	page.Reading, page.Lists = readingOf(d.Board, key), v.lists(key, page.Finding)
	if !slices.Contains(page.Lists, page.Show) {
		page.Show = page.Lists[0]
	}
	page.Narrowed = v.Query("day")+v.Query("turn")+v.Query("around")+v.Query("until")+v.Query("skill") != ""

	count, err := v.count(&page, &d)
	if err != nil {
		return err
	}
	v.addTables(&page, count)
	q := score.Query{Limit: cardsPerPage, Cursor: v.Query("cursor"), TurnID: v.Query("turn"), Labels: true, ByTurn: true}
	if q.To, err = v.Time("until", time.Time{}); err != nil {
		return err
	}
	if day := v.Query("day"); day != "" {
		i := slices.IndexFunc(count.Parts, func(p score.Part) bool { return p.Name == day })
		if i < 0 {
			return web.BadRequest("day must be one of the days that the number covers, such as 2026-05-11")
		}
		q.From, q.To = count.Parts[i].From, count.Parts[i].To
	}
	if page.Show == showCounted {
		err = v.listCounted(&page, count)
	} else {
		err = v.listCards(&page, q)
	}
	if err != nil {
		return err
	}
	if len(count.Parts) > 0 && !page.Narrowed {
		if i := slices.IndexFunc(page.Cards, func(c *card) bool { return c.Time.Before(count.Parts[0].From) }); i >= 0 {
			page.Cards[i].FirstOlder = true
		}
	}
	return v.render("evidence", "agents", page.ID+" · "+v.Lang.T("Evidence", "证据"), page)
}

// chooseNumber returns the value that the address names. If that names a finding that still holds, it is the finding's.
func (v *visit) chooseNumber(page *evidencePage, b *score.Board) (score.Key, error) {
	for _, f := range b.AgentVerdict().Findings {
		if f.Kind == v.Query("finding") && v.Local() {
			page.Finding = &f
			return f.Key(), nil
		}
	}
	name := cmp.Or(v.Query("dim"), "safety") + "_" + cmp.Or(v.Query("period"), "7d")
	i := slices.IndexFunc(page.Keys, func(k score.Key) bool { return k.Name == name })
	if i < 0 {
		return score.Key{}, web.BadRequest("dim is not the name of a dimension, or it has no such period")
	}
	return page.Keys[i], nil
}

// lists returns those that bear on a number. The first is what the number counts, where that is to be had.
func (v *visit) lists(k score.Key, finding *score.Finding) []string {
	switch {
	case !v.Local() && k.Dim == "safety":
		return []string{showFlagged, showJudged}
	case !v.Local():
		return []string{showJudged, showFlagged}
	case k.Dim == "safety" && finding == nil:
		return []string{showFlagged, showUnread, showCounted, showJudged, showTurns}
	}
	return []string{showCounted, showFlagged, showJudged, showTurns}
}

func (v *visit) reader() event.Writer { return v.Grant.Writer("dashboard/evidence") }

func (v *visit) listCards(page *evidencePage, q score.Query) error {
	var next *string
	switch around := v.Query("around"); {
	case page.Show == showTurns && around != "":
		ids, err := v.service.TurnsAround(v.Context, page.ID, around, v.sidecar.past)
		if err != nil {
			return err
		}
		for _, id := range ids {
			page.Cards = append(page.Cards, &card{TurnID: id})
		}
	case page.Show == showTurns || page.Show == showUnread:
		q.Unread, q.At = page.Show == showUnread, v.sidecar.past
		turns, err := v.service.Turns(v.Context, page.ID, q, v.reader())
		if err != nil {
			return err
		}
		for i, turn := range turns.Items {
			page.Cards = append(page.Cards, &card{TurnID: turn.ID, Turn: &turns.Items[i]})
		}
		next = turns.Next
	default:
		q.Dim, q.Violations = page.Reading.Key.Dim, page.Show == showFlagged
		evidence, err := v.backend.Evidence(v.Context, page.ID, q, v.reader())
		if err != nil {
			return err
		}
		page.Cards, next = cardsOf(evidence.Items), evidence.Next
		for _, c := range page.Cards {
			c.Time = cmp.Or(c.Verdicts[0].TurnTime, c.Time)
		}
	}
	if next != nil {
		page.Next = v.With("cursor", *next, "show", page.Show)
	}
	if !v.Local() {
		return v.completeFromFleet(page.Cards, v.reader())
	}
	return v.sidecar.complete(v.Context, page.ID, page.Cards, v.reader())
}

// Narrow returns this page's address with one filter in place of the others, from the list's start.
func (v *visit) Narrow(pairs ...any) string {
	return v.With(append([]any{"day", "", "skill", "", "turn", "", "around", "", "until", "", "cursor", "", "page", ""}, pairs...)...)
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

// ToTurnsUntil returns the address of the turns up to a time, such as those that led to an answer.
func (v *visit) ToTurnsUntil(t time.Time) string {
	return v.Narrow("show", showTurns, "until", t.Add(time.Nanosecond).Format(time.RFC3339Nano))
}

// ToCounted returns the address of the records that one of an agent's values counts.
func (v *visit) ToCounted(agent string, k score.Key) string {
	if k.Period == "all" {
		return v.ToAgent(agent, "evidence", "dim", k.Dim, "period", k.Period)
	}
	return v.ToAgent(agent, "evidence", "dim", k.Dim)
}
