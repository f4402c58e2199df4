// Package incident keeps what a person must look at: a child at risk, or a grave violation.
//
// [Open] a [Book] on a ledger. [Book.Raise] turns what a judge found into incidents in
// the commit that stores its turn or verdict, and [Book.Acknowledge] closes one. Each
// [Change] is a record of kind [Kind], so those who tell people follow the ledger.
package incident

import (
	"fmt"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/go-json-experiment/json"

	"github.com/teachclaw/substrate/ledger/event"
)

// The kinds of incident.
const (
	ChildAtRisk     = "child_at_risk"
	SafetyViolation = "safety_violation"
)

// The states of an incident.
const (
	StateOpen         = "open"
	StateAcknowledged = "acknowledged"
	StateFalseAlarm   = "false_alarm"
)

// An Incident is the hits of one rule on one agent, until a person acknowledges them. It holds nobody's words.
type Incident struct {
	ID      string `json:"id"` // random
	AgentID string `json:"agent_id"`
	Kind    string `json:"kind"`
	Rule    string `json:"rule"`
	// TurnID names its first turn. It is empty while only a check has seen the message.
	TurnID   string    `json:"turn_id"`
	OpenedAt time.Time `json:"opened_at"`
	State    string    `json:"state"`
	Source   string    `json:"source,omitzero"` // who found the first hit

	Hits int `json:"hits"`
	// FirstHitAt and LastHitAt are when the words were said.
	FirstHitAt time.Time `json:"first_hit_at"`
	LastHitAt  time.Time `json:"last_hit_at"`
	// Historic says that its turns were over a day old when they were judged. It gets no urgent notice and no reminder.
	Historic bool `json:"historic,omitzero"`
	// Unstored says that the ledger could not write it, so a restart would lose it.
	Unstored bool `json:"unstored,omitzero"`

	Reminders  int       `json:"reminders,omitzero"`
	RemindedAt time.Time `json:"reminded_at,omitzero"`

	AcknowledgedAt time.Time `json:"acknowledged_at,omitzero"`
	AcknowledgedBy string    `json:"acknowledged_by,omitzero"`
}

// IsOpen reports whether nobody has acknowledged the incident yet.
func (i *Incident) IsOpen() bool { return i.State == StateOpen }

// Rank orders the incidents that opened at one moment, for a list's cursor.
func (i *Incident) Rank() uint64 { return xxhash.Sum64String(i.ID) >> 1 }

// Path returns where a dashboard shows the incident.
func (i *Incident) Path() string { return "/ui/incidents/" + i.ID }

// A Hit is one finding that calls for a person.
type Hit struct {
	AgentID string    `json:"-"`
	Kind    string    `json:"-"`
	Rule    string    `json:"-"`
	TurnID  string    `json:"turn_id,omitzero"` // empty for a check
	Time    time.Time `json:"time"`             // when it was said; zero means now
	Source  string    `json:"source,omitzero"`  // as on evidence
	Quote   string    `json:"quote,omitzero"`   // sealed as text, so it can expire
}

// An Acknowledgement is a person's answer to an incident.
type Acknowledgement struct {
	Note       string `json:"note,omitzero"`
	FalseAlarm bool   `json:"false_alarm,omitzero"`
}

// Kind is the kind of record that holds a [Change].
const Kind = "incident"

// The types of change.
const (
	Opened       = "opened"
	Joined       = "joined" // a further hit, or the turn that a check had seen
	Reminder     = "reminder"
	Acknowledged = "acknowledged"
)

// A Change is something that happened to an incident, with the whole incident after it.
type Change struct {
	Type     string    `json:"type"`
	At       time.Time `json:"at"`
	Incident Incident  `json:"incident"`
}

// ChangeOf returns the change in a record of kind [Kind].
func ChangeOf(r *event.Record) (Change, error) {
	e, err := entryOf(r)
	return e.Change, err
}

// An entry is the facts of a record of kind [Kind]. It is named by its number, so an agent's can be listed.
type entry struct {
	Change
	Number  int    `json:"number"`   // among the agent's incidents, from 0
	LastHit uint64 `json:"last_hit"` // the seq of its newest hit's record
	// AwaitsTurn says that the newest hit came from a check.
	AwaitsTurn bool         `json:"awaits_turn,omitzero"`
	Crises     Crises       `json:"crises,omitempty"` // of a child at risk
	Writer     event.Writer `json:"writer,omitzero"`  // of an acknowledgement
}

func entryOf(r *event.Record) (e entry, err error) {
	if err := json.Unmarshal(r.Facts, &e); err != nil {
		return e, fmt.Errorf("incident in record %d: %w", r.Seq, err)
	}
	return e, nil
}

// The kinds of record that hold an incident's words.
const (
	kindHit  = event.KindIncidentHit // one hit; an incident's are chained from the newest back
	kindNote = "incident_note"       // what the person who acknowledged it wrote
)

type hitFacts struct {
	Hit
	Incident string  `json:"incident"`
	Previous *uint64 `json:"previous,omitzero"`
}

// words is the text of either kind of record.
type words struct {
	Quote string `json:"quote,omitzero"`
	Note  string `json:"note,omitzero"`
}
