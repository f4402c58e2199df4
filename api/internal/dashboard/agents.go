package dashboard

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/teachclaw/substrate/compose"
	"github.com/teachclaw/substrate/score"
)

const agentsPerPage = 25

type badge struct {
	Tone compose.Tone
	Text string
}

// A heading introduces an agent.
type heading struct {
	ID, Name, Child string
	Zone            *time.Location
	Synced          *time.Time
	Badges          []badge
	Reasons         string // for its verdict
}

// A reading is one value of a scoreboard, ready to show.
type reading struct {
	score.Value
	Key      score.Key
	Alarming bool
	Spark    *curve
	Chart    *chart
}

func (l language) heading(s *Summary) heading {
	h := heading{ID: s.Board.AgentID, Name: s.Name, Child: s.Child, Zone: cmp.Or(s.Zone, time.UTC), Synced: s.Board.SyncedAt}
	add := func(t compose.Tone, en, zh string) { h.Badges = append(h.Badges, badge{Tone: t, Text: l.T(en, zh)}) }
	for _, a := range s.Board.ByUrgency() {
		tone := compose.Quiet
		if a.Urgent() {
			tone = compose.Bad
		}
		h.Badges = append(h.Badges, badge{Tone: tone, Text: a.Badge(l.Language)})
	}
	if v := s.Board.Verdict; v != nil {
		h.Reasons = v.Brief(l.Language)
		if v.Verdict != score.Worse { // That has its alert's badge.
			h.Badges = append(h.Badges, badge{Tone: compose.ToneOf(v.Verdict), Text: v.Verdict.Name(l.Language)})
		}
	}
	if s.staleScores() {
		add(compose.Warn, "Stale data", "数据滞后")
	}
	for _, n := range s.Notices {
		switch n {
		case Rollback:
			add(compose.Bad, "Ledger rolled back", "账本被回滚")
		case Fork:
			add(compose.Bad, "Ledger forked", "账本分叉")
		case Silent:
			add(compose.Warn, "Sidecar silent", "边车失联")
		case OldConstitution:
			add(compose.Quiet, "Old Constitution", "旧版宪章")
		case WithheldNotes:
			add(compose.Warn, "Note withheld", "笔记已拦截")
		}
	}
	if h.Synced == nil {
		add(compose.Quiet, "Not scored yet", "尚未评分")
	}
	return h
}

func readingOf(b *score.Board, k score.Key) reading {
	r := reading{Value: b.Dims[k.Name], Key: k}
	r.Alarming = k.Period != "all" && slices.ContainsFunc(b.Alerts, func(a score.Alert) bool { return a.Urgent() && slices.Contains(a.Keys(), k) })
	return r
}

func (v *visit) agents() error {
	type row struct {
		heading
		Readings []reading
	}
	var page struct {
		incidentList
		Search                   string
		Keys                     []score.Key
		Rows                     []row
		All, Urgent, Stale, Fine int
		Watch                    int
		Pager                    pager
		Synced                   *time.Time
		Idle                     bool // no row has data this week
		LastData                 time.Time
	}
	offset, err := v.offset(agentsPerPage)
	if err != nil {
		return err
	}
	page.Search, page.Keys = strings.TrimSpace(strings.ToValidUTF8(strings.ReplaceAll(v.Query("q"), "\x00", ""), "")), score.Keys()
	list, err := v.backend.Agents(v.Context, AgentQuery{Search: page.Search, Offset: offset, Limit: agentsPerPage})
	if err != nil {
		return err
	}
	if page.incidentList, err = v.mostUrgent(); err != nil {
		return err
	}
	page.Urgent, page.Stale, page.Watch, page.Fine = list.Counts[score.Urgent], list.Counts[score.Stale], list.Counts[score.Watch], list.Counts[score.Fine]
	page.All, page.Pager = page.Urgent+page.Stale+page.Watch+page.Fine, v.pager(offset, agentsPerPage, list.Matched)
	page.Idle = len(list.Agents) > 0
	for i := range list.Agents {
		s := &list.Agents[i]
		r, days := row{heading: v.Lang.heading(s)}, calendarOf(s.History, SparkDays)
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
		var ids []string
		for _, r := range page.Rows {
			ids = append(ids, r.ID)
		}
		if page.LastData, err = v.lastData(ids...); err != nil {
			return err
		}
	}
	return v.render("agents", "agents", v.Lang.T("Agents", "智能体"), page)
}

func (v *visit) sync() error {
	if _, err := v.service.Sync(v.Context); err != nil {
		return err
	}
	return v.redirect(v.Home())
}
