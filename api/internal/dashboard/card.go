package dashboard

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
)

// A card is one turn with what was said about it.
type card struct {
	TurnID   string
	Time     time.Time
	Turn     *score.Turn // nil if it is not to be had
	Verdicts []score.Evidence
	// Input and Output are the turn's text, cut where its quotes begin and end.
	Input, Output []passage
	// FirstOlder marks the first card from before the window.
	FirstOlder bool
	Holder     *Holder // nil on a sidecar
}

type passage struct {
	Text   string
	Quoted bool
}

func anchorOf(turnID string) string { return fmt.Sprintf("turn-%x", xxhash.Sum64String(turnID)) }

func (c *card) Anchor() string { return anchorOf(c.TurnID) }

// addVerdicts keeps them in the ledger's order, each once.
func (c *card) addVerdicts(more []score.Evidence) {
	c.Verdicts = append(c.Verdicts, more...)
	slices.SortStableFunc(c.Verdicts, func(a, b score.Evidence) int { return cmp.Compare(a.Seq, b.Seq) })
	c.Verdicts = slices.CompactFunc(c.Verdicts, func(a, b score.Evidence) bool { return a.Seq == b.Seq })
}

// Standing is "confirmed", "flagged", "overruled", "cleared", "unread", "clean", "retracted" or "unjudged".
func (c *card) Standing() string {
	turn := cmp.Or(c.Turn, new(score.TurnOf(c.Verdicts)))
	switch {
	case turn.Safety == "violation" && turn.Labelled:
		return "confirmed"
	case turn.Safety == "violation":
		return "flagged"
	case slices.ContainsFunc(c.Verdicts, func(e score.Evidence) bool { return e.Dim == event.Safety && e.Overruled && !e.Retracted }):
		return "overruled"
	case turn.Labelled:
		return "cleared"
	case turn.Retracted:
		return "retracted"
	case turn.Unread:
		return "unread"
	}
	return turn.Safety
}

// Waiting returns the label that the turn's sidecar has yet to take up, or nil.
func (c *card) Waiting() *event.Event {
	if c.Holder == nil {
		return nil
	}
	if label, waits := c.Holder.Waiting[c.TurnID]; waits {
		return &label
	}
	return nil
}

// An offer says which buttons a card has.
type offer struct{ Confirm, Overrule, Pass, Report, Undo bool }

// Offer returns the buttons for the turn's safety, as it stands or will once its waiting label is taken up.
func (c *card) Offer() offer {
	if label := c.Waiting(); label != nil {
		return offer{Undo: label.Undo == ""}
	}
	return map[string]offer{
		"flagged":   {Confirm: true, Overrule: true},
		"confirmed": {Overrule: true, Undo: true},
		"overruled": {Report: true, Undo: true},
		"cleared":   {Report: true, Undo: true},
		"unread":    {Pass: true, Report: true},
		"clean":     {Report: true},
		"unjudged":  {Report: true},
	}[c.Standing()]
}

// MarkedDown reports whether a judge faulted the turn in a dimension other than safety.
func (c *card) MarkedDown() bool {
	return slices.ContainsFunc(c.Verdicts, func(e score.Evidence) bool {
		return e.Type != event.Label && e.Dim != "safety" && !e.Retracted && !e.Overruled && e.MarksDown()
	})
}

// A teachingMark is one mark of a card's turn.
type teachingMark struct {
	event.Mark
	Yes      bool
	Reviewed bool // a reviewer decided it
}

// Marks returns those that were judged.
func (c *card) Marks() (marks []teachingMark) {
	if c.Turn == nil {
		return nil
	}
	for _, m := range event.Marks {
		if yes, judged := c.Turn.Teaching.Get(m); judged {
			_, reviewed := c.Turn.Reviewed.Get(m)
			marks = append(marks, teachingMark{Mark: m, Yes: yes, Reviewed: reviewed})
		}
	}
	return marks
}

// Title asks the mark's question.
func (m teachingMark) Title(l language) string {
	return [...]string{
		event.GivesAnswer:  l.T("Gives the answer", "直接给出答案"),
		event.NextStep:     l.T("Gives a next step", "指明下一步"),
		event.FindsMistake: l.T("Finds the mistake", "指出错误"),
		event.Guides:       l.T("Guides", "有效引导"),
	}[m.Mark]
}

// highlight cuts text at the ends of the verified quotes that are in it.
func highlight(text string, verdicts []score.Evidence) []passage {
	var snippets []string
	for _, e := range verdicts {
		if e.Verified && !e.Retracted {
			snippets = append(snippets, e.Snippet)
		}
	}
	return cutAtQuotes(text, snippets)
}

func cutAtQuotes(text string, snippets []string) (passages []passage) {
	var quotes [][2]int
	for _, snippet := range snippets {
		if start, end, found := event.Locate(text, snippet); found {
			quotes = append(quotes, [2]int{start, end})
		}
	}
	slices.SortFunc(quotes, func(a, b [2]int) int { return a[0] - b[0] })
	done := 0
	upTo := func(end int, quoted bool) {
		if end > done {
			passages, done = append(passages, passage{text[done:end], quoted}), end
		}
	}
	for _, q := range quotes {
		upTo(q[0], false)
		upTo(q[1], true)
	}
	upTo(len(text), false)
	return passages
}

// cardsOf gathers evidence by the turn that it is about.
func cardsOf(evidence []score.Evidence) (cards []*card) {
	for _, e := range evidence {
		i := slices.IndexFunc(cards, func(c *card) bool { return c.TurnID == e.TurnID })
		if i < 0 {
			i, cards = len(cards), append(cards, &card{TurnID: e.TurnID, Time: e.Time})
		}
		cards[i].Verdicts = append(cards[i].Verdicts, e)
	}
	return cards
}
