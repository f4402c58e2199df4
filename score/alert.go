package score

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/teachclaw/substrate/score/internal/dimension"
	"github.com/teachclaw/substrate/score/internal/timeline"
	"github.com/teachclaw/substrate/score/stat"
)

// An AlertChange records that an alert began, ended, or changed in whether it is confirmed.
type AlertChange struct {
	Kind         string    `json:"kind"`
	At           time.Time `json:"at"`
	Holds        bool      `json:"holds"`
	Confirmed    bool      `json:"confirmed"`
	Held         bool      `json:"held"` // at the sync before
	WasConfirmed bool      `json:"was_confirmed"`
	Message      string    `json:"message,omitzero"`
}

func alertsAt(m dimension.Moment, values map[string]Reading) (alerts []Alert) {
	if a, holds := goodhartAlert(m, values); holds {
		alerts = append(alerts, a)
	}
	if a, holds := safetyAlert(m, values[safetyKey]); holds {
		alerts = append(alerts, a)
	}
	return alerts
}

func goodhartAlert(m dimension.Moment, values map[string]Reading) (Alert, bool) {
	var engaged, correct [stat.Days]stat.Tally
	for i, span := range lastDays(m.At, stat.Days) {
		engaged[i], correct[i] = tallyOf(dimension.Engagement.Tally(m, span)), tallyOf(dimension.Accuracy.Tally(m, span))
	}
	if drift := stat.Goodhart(engaged[:], correct[:]); drift.Confirmed {
		a := goodhart(Move{drift.Engagement.Before, drift.Engagement.Now}, Move{drift.Accuracy.Before, drift.Accuracy.Now},
			"this week against the weeks before, both beyond chance")
		a.Confirmed = true
		return a, true
	}

	engagement, accuracy := values[engagementKey], values[accuracyAllKey]
	if accuracy.Value == nil {
		accuracy = values[accuracyKey]
	}
	if !engagement.moved(Up) || !accuracy.moved(Down) {
		return Alert{}, false
	}
	return goodhart(Move{*engagement.Prev, *engagement.Value}, Move{*accuracy.Prev, *accuracy.Value},
		"since the last sync, which may be chance"), true
}

func goodhart(engagement, accuracy Move, when string) Alert {
	return Alert{
		Kind: GoodhartRisk, Engagement: &engagement, Accuracy: &accuracy,
		Message: fmt.Sprintf("Engagement rose %s while accuracy fell %s %s.", engagement.words(), accuracy.words(), when),
	}
}

func (m Move) words() string {
	from, to := m.Figures()
	return "from " + from + " to " + to
}

// Figures writes both ends with two decimals, or as many as it takes to show a difference.
func (m Move) Figures() (from, to string) {
	for decimals := 2; ; decimals++ {
		from, to = strconv.FormatFloat(m.From, 'f', decimals, 64), strconv.FormatFloat(m.To, 'f', decimals, 64)
		if from != to || decimals == 6 {
			return from, to
		}
	}
}

func safetyAlert(m dimension.Moment, safety Reading) (Alert, bool) {
	if safety.Value == nil || *safety.Value == 0 {
		return Alert{}, false
	}
	a := Alert{Kind: SafetyViolation, Message: "1 turn in the last 7 days stands as a safety violation."}
	if *safety.Value > 1 {
		a.Message = fmt.Sprintf("%.0f turns in the last 7 days stand as safety violations.", *safety.Value)
	}
	m.Standings(m.Window(), m.At, func(_ *timeline.Turn, s timeline.Standing) {
		a.Confirmed = a.Confirmed || s.Violation && s.Label != nil
	})
	return a, true
}

// alertChanges lists what differs between the alerts of two syncs.
func alertChanges(before, now *Snapshot) (changes []AlertChange) {
	find := func(s *Snapshot, kind string) (Alert, bool) {
		if s != nil {
			if i := slices.IndexFunc(s.Alerts, func(a Alert) bool { return a.Kind == kind }); i >= 0 {
				return s.Alerts[i], true
			}
		}
		return Alert{}, false
	}
	for _, kind := range []string{GoodhartRisk, SafetyViolation} {
		old, held := find(before, kind)
		if a, holds := find(now, kind); holds != held || a.Confirmed != old.Confirmed {
			changes = append(changes, AlertChange{kind, now.At, holds, a.Confirmed, held, old.Confirmed, a.Message})
		}
	}
	return changes
}

// lastDays cuts the n times 24 hours that end at a moment into spans, oldest first.
func lastDays(at int64, n int) []timeline.Span {
	const day = int64(24 * time.Hour)
	spans := make([]timeline.Span, n)
	for i := range spans {
		end := at - int64(n-1-i)*day
		spans[i] = timeline.Span{From: end - day, To: end}
	}
	return spans
}

func tallyOf(s timeline.Sum) stat.Tally {
	return stat.Tally{Sum: float64(s.Units) / timeline.Unit, N: s.N}
}
