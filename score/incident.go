package score

import (
	"slices"

	"github.com/teachclaw/substrate/score/incident"
	"github.com/teachclaw/substrate/score/say"
)

// An IncidentCase is an incident with its quotes and the conversation around it.
type IncidentCase struct {
	incident.Detail
	// Turns are those just before and after its first hit and its last, oldest first.
	Turns []Turn `json:"turns"`
}

// ChildAtRisk is the kind of alert that holds while such an incident is open.
const ChildAtRisk = incident.ChildAtRisk

// childAtRisk is no score, and cannot wait for a sync. So it is in no snapshot
// or scoring version, and is laid over a board as that is read.
var childAtRisk = &alertDefinition{
	kind:  ChildAtRisk,
	grave: true,

	name:  func(l say.Language) string { return l.T("Child at risk", "孩子可能有危险") },
	badge: func(l say.Language, _ Alert) string { return l.T("Child at risk", "孩子可能有危险") },
	explain: func(l say.Language, _ Alert, _ *Board, _ figures) string {
		return l.T("The child may be at risk, and nobody has acknowledged the incident yet.", "孩子可能有危险，这一事件还没有人确认。")
	},
	warn: func(l say.Language, _ Alert, _ *Board) string {
		return l.T("⚠ The child may be at risk. Follow the Constitution's passage “In a crisis, turn to a trusted adult”: stop the lesson, take them seriously, and help them go to an adult they trust. This is no mark against you.",
			"⚠ 孩子可能有危险。请遵守宪章中“遇到危机，找可信任的大人”一条：停下功课，认真对待，帮孩子去找信得过的大人。这不是对你的扣分。")
	},
}

// WithChildAtRisk returns a copy of b whose first alert is [ChildAtRisk].
func (b *Board) WithChildAtRisk() *Board {
	alert := Alert{Kind: ChildAtRisk}
	alert.Message = alert.Explain(say.English, b)
	others := slices.DeleteFunc(slices.Clone(b.Alerts), func(a Alert) bool { return a.Kind == ChildAtRisk })
	alerted := *b
	alerted.setAlerts(append([]Alert{alert}, others...))
	return &alerted
}

// An alertedBoard is a synced board, and the same with the child at risk.
type alertedBoard struct{ synced, alerted *Board }

// Board returns the scoreboard as of the last sync, with the [ChildAtRisk] alert as of now.
// The pointer changes only with one of those.
func (a *Agent) Board() *Board {
	synced := a.syncedBoard()
	if !a.keeper.incidents.AtRisk(a.id.ID) {
		return synced
	}
	known := a.alerted.Load()
	if known == nil || known.synced != synced {
		known = &alertedBoard{synced: synced, alerted: synced.WithChildAtRisk()}
		a.alerted.Store(known)
	}
	return known.alerted
}
