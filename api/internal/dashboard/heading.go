package dashboard

import (
	"cmp"
	"slices"
	"time"

	"github.com/teachclaw/substrate/compose"
	"github.com/teachclaw/substrate/score"
)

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
	Outdated        bool   // its scores are not this week's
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
	h := heading{ID: s.Board.AgentID, Name: s.Name, Child: s.Child, Zone: cmp.Or(s.Zone, time.UTC), Synced: s.Board.SyncedAt, Outdated: s.outdated()}
	add := func(t compose.Tone, en, zh string) { h.Badges = append(h.Badges, badge{Tone: t, Text: l.T(en, zh)}) }
	for _, a := range s.Board.ByUrgency() {
		tone := compose.Quiet
		if a.Urgent() {
			tone = compose.Bad
		}
		h.Badges = append(h.Badges, badge{Tone: tone, Text: a.Badge(l.Language)})
	}
	if v := s.Board.Verdict; v != nil && !h.Outdated {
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
		case Restore:
			add(compose.Bad, "Restored: on hold", "已从备份恢复，待批准")
		case Move:
			add(compose.Bad, "Moved: on hold", "已迁移，待批准")
		case Retired:
			add(compose.Warn, "Sidecar retired", "边车已停用")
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
