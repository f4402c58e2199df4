package event

import "time"

// The kinds of record whose facts are, or begin with, a [Hit].
const (
	KindShadowHit   = "shadow_hit"
	KindIncidentHit = "incident_hit"
)

// A Hit records that a rule fired on a turn, where no evidence need say so. It changes no score.
type Hit struct {
	TurnID string    `json:"turn_id"`
	Time   time.Time `json:"time"` // the turn's
	Source string    `json:"source"`
	// A rule in shadow is named. Any other is that of the incident that the hit is part of.
	Rule     string `json:"rule,omitzero"`
	Incident string `json:"incident,omitzero"`
}
