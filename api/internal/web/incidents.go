package web

import (
	"bytes"
	"slices"
	"strings"

	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/incident"
)

// MaxAcknowledgementBytes is the MaxBody of a route that takes an [Acknowledgement].
const MaxAcknowledgementBytes = 32 << 10

// IncidentID returns the path's {incident}.
func IncidentID(c *Call) string {
	id, _ := c.HTTP.UserValue("incident").(string)
	return strings.Clone(id)
}

// IncidentQuery reads which incidents a request asks for, and which page of them.
func IncidentQuery(c *Call) (filter incident.Filter, q score.Query, err error) {
	filter = incident.Filter{AgentID: c.Query("agent_id"), State: c.Query("state")}
	if filter.State == "all" {
		filter.State = ""
	}
	if !slices.Contains([]string{"", incident.StateOpen, incident.StateAcknowledged, incident.StateFalseAlarm}, filter.State) {
		return filter, q, BadRequest("state must be open, acknowledged, false_alarm or all")
	}
	q.Cursor = c.Query("cursor")
	q.Limit, err = c.Int("limit", score.DefaultPageSize, 1, score.MaxPageSize)
	return filter, q, err
}

// Acknowledgement reads one from the body, which may be empty.
func Acknowledgement(c *Call) (a incident.Acknowledgement, err error) {
	if len(bytes.TrimSpace(c.Body)) > 0 {
		err = c.Decode(&a)
	}
	return a, err
}
