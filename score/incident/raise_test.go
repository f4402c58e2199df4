package incident

import (
	"testing"
	"time"
)

func TestTodaysHitNeverBecomesUnstoredHistory(t *testing.T) {
	now := time.Now()
	old := Hit{Kind: ChildAtRisk, Rule: "risk_suicide", Time: now.Add(-2 * historicAfter)}
	today := Hit{Kind: ChildAtRisk, Rule: "risk_suicide", Time: now}
	waiting := newIncident(&old, now)
	f := file{unstored: []Incident{waiting}}
	if got := f.place(&today, now).Incident; got.Historic {
		t.Errorf("nobody would be paged for %+v", got)
	}
	if got := f.place(&old, now).Incident; got.ID != waiting.ID {
		t.Errorf("the old hit got %+v, want the incident that waited for it", got)
	}
}
