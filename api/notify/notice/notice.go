// Package notice says what operators are told, and of which records. It sends nothing.
package notice

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/incident"
	"github.com/teachclaw/substrate/score/say"
)

// The types of notice.
const (
	IncidentOpened       = "incident.opened"
	IncidentReminder     = "incident.reminder"
	IncidentAcknowledged = "incident.acknowledged"
	IncidentsInHistory   = "incident.history" // old turns have opened some
	AlertBegan           = "alert.began"
	AlertUpdated         = "alert.updated" // violations were added or confirmed
	AlertEnded           = "alert.ended"
	Test                 = "test"
)

// A Notice is one thing that operators are told. It holds no words from any turn, and is the body in the plain JSON form.
type Notice struct {
	ID      string    `json:"id"` // the same on every attempt
	Type    string    `json:"type"`
	Time    time.Time `json:"time"`
	AgentID string    `json:"agent_id"`
	Kind    string    `json:"kind"`
	// Confirmed is as the alert began, or as it last stood.
	Confirmed bool   `json:"confirmed"`
	Message   string `json:"message,omitzero"`

	IncidentID string `json:"incident_id,omitzero"`
	Rule       string `json:"rule,omitzero"`
	// TurnID is set for an incident, and is empty if only a check has seen the message.
	TurnID  *string  `json:"turn_id,omitzero"`
	TurnIDs []string `json:"turn_ids,omitempty"`
	// URL is a path on a dashboard until the notice is [Notice.Linked].
	URL string `json:"url,omitzero"`
}

// Urgent reports whether the notice must not wait for any other.
func (n Notice) Urgent() bool { return n.Type == IncidentOpened }

// Thread names the notices that must arrive in order: one incident's, or else all the rest.
func (n Notice) Thread() string { return n.IncidentID }

// Linked returns the notice with its path on the dashboard at base.
func (n Notice) Linked(base string) Notice {
	if n.URL != "" {
		n.URL = strings.TrimRight(base, "/") + n.URL
	}
	return n
}

// An Outcome is how an attempt to deliver a notice ended.
type Outcome struct {
	State State  `json:"state"`
	Cause string `json:"cause,omitzero"`
	Final bool   `json:"final,omitzero"` // it is set aside, and is not to be tried again
}

// A State says where a notice stands.
type State string

// The states.
const (
	Delivered State = "delivered"
	Failing   State = "failing"
	SetAside  State = "set_aside"
)

// A notice that is set aside is offered again every RetryAside, unless that was final, and is given up after KeepAside.
const (
	RetryAside = time.Hour
	KeepAside  = 24 * time.Hour
)

// Kinds lists the kinds of record that [Of] reads.
func Kinds() []string { return []string{incident.Kind, score.KindAlert, kindGathered} }

// Of returns the notice for a record, if operators should hear of it.
func Of(r *event.Record) (n Notice, due bool, err error) {
	switch r.Kind {
	case incident.Kind:
		change, err := incident.ChangeOf(r)
		n, due = OfIncident(change)
		return n, due && err == nil, err
	case score.KindAlert:
		var change score.AlertChange
		err = json.Unmarshal(r.Facts, &change)
		n, due = ofAlert(change)
	case kindGathered:
		var g gathered
		err = json.Unmarshal(r.Facts, &g)
		n, due = g.Notice, g.Notice.Type != ""
	}
	if err != nil {
		return n, false, fmt.Errorf("%s in record %d: %w", r.Kind, r.Seq, err)
	}
	// The time keeps ids apart when a restore from backup has reused a seq.
	n.ID, n.AgentID = fmt.Sprintf("%s-%d-%d", r.Pseudonym, r.Seq, n.Time.Unix()), r.Agent
	if n.AgentID != "" {
		n.URL = "/ui/agents/" + n.AgentID
	}
	return n, due, nil
}

// ofAlert tells of any kind of alert while it is urgent: a grave one as long as it holds, another while it is confirmed.
func ofAlert(c score.AlertChange) (n Notice, due bool) {
	was := c.Held && score.Alert{Kind: c.Kind, Confirmed: c.WasConfirmed}.Urgent()
	is := c.Holds && score.Alert{Kind: c.Kind, Confirmed: c.Confirmed}.Urgent()
	if is {
		return Notice{Type: AlertBegan, Time: c.At, Kind: c.Kind, Confirmed: c.Confirmed, Message: c.Message}, !was
	}
	return Notice{Type: AlertEnded, Time: c.At, Kind: c.Kind, Confirmed: c.WasConfirmed}, was
}

// OfIncident returns the notice for a change to an incident, if operators should hear of it.
// Its id follows from the incident alone, so a sidecar and its fleet agree on it.
func OfIncident(c incident.Change) (n Notice, due bool) {
	i := c.Incident
	n = Notice{Time: c.At, AgentID: i.AgentID, Kind: i.Kind, IncidentID: i.ID, Rule: i.Rule, TurnID: &i.TurnID, URL: i.Path()}
	switch c.Type {
	case incident.Opened:
		n.Type, n.ID, n.Message = IncidentOpened, i.ID+"-opened", "A person must look at this now, and acknowledge it."
	case incident.Reminder:
		n.Type, n.ID = IncidentReminder, fmt.Sprintf("%s-reminder-%d", i.ID, i.Reminders)
		n.Message = fmt.Sprintf("Nobody has acknowledged this since %s.", minute(i.OpenedAt))
	case incident.Acknowledged:
		n.Type, n.ID, n.Message = IncidentAcknowledged, i.ID+"-"+i.State, fmt.Sprintf("Acknowledged by %s.", i.AcknowledgedBy)
		if n.Confirmed = i.State != incident.StateFalseAlarm; !n.Confirmed {
			n.Message = fmt.Sprintf("Called a false alarm by %s.", i.AcknowledgedBy)
		}
	}
	return n, n.Type != "" && !i.Historic
}

// Sample returns a notice about nobody, for trying a webhook.
func Sample(now time.Time) Notice {
	return Notice{ID: fmt.Sprint("test-", now.UnixNano()), Type: Test, Time: now.UTC(), Message: "This is a test of the webhook. Nothing has happened.", URL: "/ui/"}
}

var verbs = map[string]string{
	IncidentOpened: "opened", IncidentReminder: "still open", IncidentAcknowledged: "closed",
	AlertBegan: "began", AlertUpdated: "updated", AlertEnded: "ended",
}

// Text returns the notice as one line for a chat. It stays under WeCom's 2,048 bytes.
func (n Notice) Text() string {
	const mostBytes = 1200
	parts := []string{"Substrate:"}
	if verb := verbs[n.Type]; verb != "" {
		parts = append(parts, fmt.Sprintf("%s %s for agent %s at %s.", n.subject(), verb, n.AgentID, minute(n.Time)))
	}
	if n.Message != "" {
		parts = append(parts, n.Message)
	}
	if n.TurnID != nil {
		parts = append(parts, fmt.Sprintf("Rule: %s. Turn: %s.", n.Rule, cmp.Or(*n.TurnID, "not recorded yet")))
	}
	if len(n.TurnIDs) > 0 {
		parts = append(parts, "Turns: "+strings.Join(n.TurnIDs, ", ")+".")
	}
	text := strings.Join(parts, " ")
	text = strings.ToValidUTF8(text[:min(len(text), mostBytes)], "")
	return strings.Join(strings.Fields(text+" "+n.URL), " ")
}

func (n Notice) subject() string {
	alert := score.Alert{Kind: n.Kind}
	name := alert.Name(say.English)
	switch {
	case n.IncidentID != "":
		return "Incident (" + name + ")"
	case !alert.Grave():
		return "Confirmed " + name
	}
	return name
}

func minute(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") }
