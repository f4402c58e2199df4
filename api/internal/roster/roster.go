// Package roster counts, filters and orders the agents of a sidecar or a fleet. It is pure.
package roster

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"

	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/stat"
)

// An Entry is what is needed of an agent to give it a place.
type Entry struct {
	ID, Name, Child string
	AtRisk          bool // it has an open incident of a child at risk
	Attention       score.Attention
	Urgency         int // see [score.Board.Urgency]
	Verdict         score.Direction
	// Value and Change are those that the query orders by. Nil means no data.
	Value, Change *float64
}

// An Order is what a list is sorted by.
type Order string

// The orders. Agents that tie are in the order of their ids, and those without data come last.
const (
	ByAttention Order = "" // children at risk, then as alerts and the verdict call for
	ByID        Order = "id"
	ByChild     Order = "child"
	ByVerdict   Order = "verdict"
	ByValue     Order = "value"
	ByChange    Order = "change"
)

// Verdicts are in the order of [ByVerdict].
var Verdicts = []score.Direction{score.Worse, score.Unknown, score.Unchanged, score.Better}

// A Query chooses and orders agents. Its zero value takes all, the most urgent first.
type Query struct {
	Search     string // part of an id or a name, in any letter case or width
	Attention  *score.Attention
	Verdict    score.Direction
	Order      Order
	Descending bool
}

// Counts are the agents at each level of attention, and with each verdict.
type Counts struct {
	Attention [score.Fine + 1]int
	Verdict   map[score.Direction]int
}

// Count counts the entries.
func Count(entries []Entry) Counts {
	counts := Counts{Verdict: map[score.Direction]int{}}
	for _, e := range entries {
		counts.Attention[e.Attention]++
		counts.Verdict[e.Verdict]++
	}
	return counts
}

// A row is an entry with the collation keys of its names.
type row struct {
	*Entry
	id, child []byte
}

// Choose returns the ids of the entries that match, in order.
// Names go as in a Chinese dictionary, by pinyin, and the numbers in them by size.
func Choose(entries []Entry, q Query) []string {
	collator, keys := collate.New(language.Chinese), new(collate.Buffer)
	search := fold(q.Search)
	var rows []row
	for i := range entries {
		e := &entries[i]
		if q.Attention != nil && e.Attention != *q.Attention || q.Verdict != "" && e.Verdict != q.Verdict {
			continue
		}
		if search != "" && !strings.Contains(fold(e.ID+" "+e.Name+" "+e.Child), search) {
			continue
		}
		r := row{Entry: e, id: collator.KeyFromString(keys, padNumbers(e.ID))}
		if q.Order == ByChild {
			r.child = collator.KeyFromString(keys, padNumbers(e.Child))
		}
		rows = append(rows, r)
	}
	slices.SortFunc(rows, q.compare)
	ids := make([]string, len(rows))
	for i, r := range rows {
		ids[i] = r.ID
	}
	return ids
}

var digits = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[0-9]+`) })

// padNumbers gives the numbers in a name one length. collate.Numeric will not do: it puts "0-2" after "10-0".
func padNumbers(name string) string {
	const zeros = "000000000000"
	return digits().ReplaceAllStringFunc(event.Fold(name), func(number string) string { return zeros[min(len(number), len(zeros)):] + number })
}

func fold(text string) string { return strings.ToLower(event.Fold(text)) }

func (q Query) compare(a, b row) int {
	var missing, order int
	switch q.Order {
	case ByAttention:
		order = cmp.Or(stat.TrueFirst(a.AtRisk, b.AtRisk), cmp.Compare(a.Attention, b.Attention),
			cmp.Compare(a.Urgency, b.Urgency), stat.TrueFirst(a.Verdict == score.Worse, b.Verdict == score.Worse))
	case ByID:
		order = bytes.Compare(a.id, b.id)
	case ByChild:
		missing, order = stat.TrueFirst(a.Child != "", b.Child != ""), bytes.Compare(a.child, b.child)
	case ByVerdict:
		order = slices.Index(Verdicts, a.Verdict) - slices.Index(Verdicts, b.Verdict)
	case ByValue:
		missing, order = compareNumbers(a.Value, b.Value)
	case ByChange:
		missing, order = compareNumbers(a.Change, b.Change)
	}
	if q.Descending {
		order = -order
	}
	return cmp.Or(missing, order, bytes.Compare(a.id, b.id), strings.Compare(a.ID, b.ID))
}

func compareNumbers(a, b *float64) (missing, order int) {
	if a == nil || b == nil {
		return stat.TrueFirst(a != nil, b != nil), 0
	}
	return 0, cmp.Compare(*a, *b)
}
