package dashboard

import (
	"slices"
	"strings"
	"time"

	"github.com/teachclaw/substrate/api/internal/roster"
	"github.com/teachclaw/substrate/api/internal/web"
	"github.com/teachclaw/substrate/compose"
	"github.com/teachclaw/substrate/score"
)

const (
	agentsPerPage = 25
	// changeSuffix follows a key's name in ?sort=, for its change from a week ago.
	changeSuffix = "_change"
)

// attentionNames are the levels as an address and a CSV file spell them.
var attentionNames = []string{score.Urgent: "urgent", score.Stale: "stale", score.Watch: "watch", score.Fine: "fine"}

// A listView is what the address asks of the list.
type listView struct {
	roster.Query
	Sort string // as in the address
	Key  string // of the value that it is sorted by, if any
}

func (v *visit) listView() (listView, error) {
	view := listView{Sort: v.Query("sort")}
	view.Search = strings.TrimSpace(strings.ToValidUTF8(strings.ReplaceAll(v.Query("q"), "\x00", ""), ""))
	if name := v.Query("attention"); name != "" {
		level := slices.Index(attentionNames, name)
		if level < 0 {
			return view, web.BadRequest("attention must be one of %s", strings.Join(attentionNames, ", "))
		}
		view.Attention = new(score.Attention(level))
	}
	view.Verdict = score.Direction(v.Query("verdict"))
	if view.Verdict != "" && !slices.Contains(roster.Verdicts, view.Verdict) {
		return view, web.BadRequest("verdict must be worse, better, unchanged or unknown")
	}
	order := v.Query("order")
	if order != "" && order != "asc" && order != "desc" {
		return view, web.BadRequest("order must be asc or desc")
	}
	view.Descending = order == "desc"

	name, byChange := strings.CutSuffix(view.Sort, changeSuffix)
	isKey := slices.ContainsFunc(score.Keys(), func(k score.Key) bool { return k.Name == name })
	switch view.Order = roster.Order(view.Sort); {
	case isKey && byChange:
		view.Order, view.Key = roster.ByChange, name
	case isKey:
		view.Order, view.Key = roster.ByValue, name
	case !slices.Contains([]roster.Order{roster.ByAttention, roster.ByID, roster.ByChild, roster.ByVerdict}, view.Order):
		return view, web.BadRequest("sort must be id, child, verdict, or a value such as accuracy_7d or accuracy_7d_change")
	}
	return view, nil
}

// A countCard is a number of agents, and the filter that lists them.
type countCard struct {
	Title, Link string
	Count       int
	Tone        compose.Tone
	Chosen      bool
}

func (v *visit) countCards(counts roster.Counts) (cards []countCard) {
	add := func(name, value string, count int, tone compose.Tone, title string) {
		c := countCard{Title: title, Count: count, Chosen: v.Query(name) == value}
		if c.Chosen {
			value = ""
		}
		if count > 0 {
			c.Tone = tone
		}
		// A card counts all agents, so its list has no other filter.
		c.Link = v.With("q", "", "attention", "", "verdict", "", "page", "", name, value)
		cards = append(cards, c)
	}
	for _, d := range []score.Direction{score.Worse, score.Better, score.Unchanged, score.Unknown} {
		add("verdict", string(d), counts.Verdict[d], compose.ToneOf(d), d.Name(v.Lang.Language))
	}
	level := func(a score.Attention, tone compose.Tone, en, zh string) {
		add("attention", attentionNames[a], counts.Attention[a], tone, v.Lang.T(en, zh))
	}
	level(score.Urgent, compose.Bad, "Need attention", "需要处理")
	level(score.Stale, compose.Warn, "Stale data", "数据滞后")
	level(score.Watch, compose.Quiet, "Possible drift", "疑似偏移")
	level(score.Fine, compose.Quiet, "No alert", "无告警")
	return cards
}

// A sorter is the link in a column's heading.
type sorter struct {
	Text, Link string
	Order      string // "ascending" or "descending", if the list is sorted by it
}

// Sorter returns the link that sorts by a name, or turns the order round.
func (v *visit) Sorter(name, text string) sorter {
	s, next := sorter{Text: text}, ""
	switch {
	case v.Query("sort") != name:
	case v.Query("order") == "desc":
		s.Order = "descending"
	default:
		s.Order, next = "ascending", "desc"
	}
	s.Link = v.With("sort", name, "order", next, "page", "")
	return s
}

type agentRow struct {
	heading
	Readings []reading
}

type agentsPage struct {
	incidentList
	View     listView
	Keys     []score.Key
	Rows     []agentRow
	All      int
	Counts   []countCard
	Pager    pager
	Synced   *time.Time
	Idle     bool // no row has data this week
	LastData time.Time
}

func (v *visit) agents() error {
	view, err := v.listView()
	if err != nil {
		return err
	}
	offset, err := v.offset(agentsPerPage)
	if err != nil {
		return err
	}
	all, err := v.backend.Roster(v.Context, view.Key)
	if err != nil {
		return err
	}
	entries := make([]roster.Entry, len(all))
	for i := range all {
		entries[i] = all[i].entry(view.Key)
	}
	ids := roster.Choose(entries, view.Query)
	if v.Query("format") == "csv" {
		return v.sendCSV(ids)
	}

	page := agentsPage{View: view, Keys: score.Keys(), All: len(all), Counts: v.countCards(roster.Count(entries))}
	page.Pager = v.pager(offset, agentsPerPage, len(ids))
	if page.incidentList, err = v.mostUrgent(); err != nil {
		return err
	}
	if err := v.addRows(&page, ids[min(offset, page.Pager.Last):page.Pager.Last]); err != nil {
		return err
	}
	return v.render("agents", "agents", v.Lang.T("Agents", "智能体"), page)
}

func (v *visit) addRows(page *agentsPage, ids []string) error {
	summaries, err := v.backend.Summaries(v.Context, ids, sparkDays)
	if err != nil {
		return err
	}
	page.Idle = len(summaries) > 0
	for i := range summaries {
		s := &summaries[i]
		r, days := agentRow{heading: v.Lang.heading(s)}, calendarOf(s.History, sparkDays)
		for _, k := range page.Keys {
			value := readingOf(s.Board, k)
			value.Spark = days.sparkline(k)
			r.Readings = append(r.Readings, value)
		}
		if r.Synced != nil && (page.Synced == nil || r.Synced.After(*page.Synced)) {
			page.Synced = r.Synced
		}
		page.Rows, page.Idle = append(page.Rows, r), page.Idle && r.Synced != nil && s.Board.Idle()
	}
	if page.Idle {
		page.LastData, err = v.lastData(ids...)
	}
	return err
}

// ChangeText gives a value's change from a week ago: a share's in points.
func (r reading) ChangeText(l language) string {
	switch change := r.Change(); {
	case change == nil:
		return ""
	case r.Key.Ratio:
		return l.points(*change)
	default:
		return strings.TrimSuffix(signed(*change/100), ".0")
	}
}

func (v *visit) sync() error {
	if _, err := v.service.Sync(v.Context); err != nil {
		return err
	}
	return v.redirect(v.Home())
}
