package wire

import (
	"time"

	"github.com/teachclaw/substrate/score/incident"
)

// Logs lists every ledger that the fleet has witnessed.
type Logs struct {
	Logs []Log `json:"logs"`
}

// Alerts lists what is or was wrong with logs, and what is wrong with agents.
type Alerts struct {
	Alerts []Alert `json:"alerts"`
	// These have up to [MaxListed] each: the newest open incidents, and the most urgent agents' alerts.
	Incidents []incident.Incident `json:"incidents,omitzero"`
	Agents    []AgentAlert        `json:"agents,omitzero"`
}

// MaxListed bounds the lists about agents in [Alerts].
const MaxListed = 1000

// An AgentAlert holds on an agent's scoreboard.
type AgentAlert struct {
	AgentID   string `json:"agent_id"`
	Kind      string `json:"kind"`
	Confirmed bool   `json:"confirmed"`
	Message   string `json:"message"`
}

// Erasures lists the ledgers' copies of erased agents.
type Erasures struct {
	Copies []Erasure `json:"copies"`
}

// A Log is one sidecar's ledger, as the fleet has witnessed it.
type Log struct {
	Origin      string    `json:"origin"`
	VerifierKey string    `json:"verifier_key"`
	Size        uint64    `json:"size"`
	Checkpoint  string    `json:"checkpoint"`
	WitnessedAt time.Time `json:"witnessed_at"` // when that checkpoint was first seen
	SeenAt      time.Time `json:"seen_at"`
	Version     string    `json:"version"`
	Agents      int       `json:"agents"`
	Retired     bool      `json:"retired"`
	Alerts      []string  `json:"alerts"` // the kinds that are open
}

// The kinds of alert about a log.
const (
	Rollback = "rollback" // it is shorter than was witnessed
	Fork     = "fork"     // it does not begin with what was witnessed
	Silent   = "silent"   // its sidecar has stopped reporting
	Restore  = "restore"  // it was restored from a backup of another log
	Move     = "move"     // it ships agents that belong to another log
)

// An Alert is something wrong with a log. It is kept once it is closed.
type Alert struct {
	ID       int64     `json:"id"`
	Origin   string    `json:"origin"`
	Kind     string    `json:"kind"`
	Message  string    `json:"message"`
	RaisedAt time.Time `json:"raised_at"`
	// Witnessed and Offered are the two signed checkpoints that disagree.
	Witnessed string   `json:"witnessed,omitzero"`
	Offered   string   `json:"offered,omitzero"`
	Agents    []string `json:"agents,omitempty"` // while it is open: the log's, or those that a move claims

	ClosedAt *time.Time `json:"closed_at"`
	// Closed is accepted, dismissed or retired, by an admin, or else cleared.
	Closed   string `json:"closed,omitzero"`
	ClosedBy string `json:"closed_by,omitzero"`
	Note     string `json:"note,omitzero"`
}

// A Decision is an admin's word on a log.
type Decision struct {
	Origin string `json:"origin"`
	Note   string `json:"note,omitzero"`
}

// An Erasure is one ledger's copy of an erased agent.
type Erasure struct {
	Pseudonym string    `json:"pseudonym"`
	Origin    string    `json:"origin"`
	ErasedAt  time.Time `json:"erased_at"`
	ErasedBy  string    `json:"erased_by"`
	// AppliedAt is nil until that ledger has erased it too.
	AppliedAt *time.Time `json:"applied_at"`
}

// A Rollout tells who is not on the newest Constitution.
type Rollout struct {
	Newest int        `json:"newest_version"`
	Agents int        `json:"agents"` // in the whole fleet
	Old    []OldAgent `json:"old"`
}

// An OldAgent has a sidecar built with an older Constitution, or a last turn that ran another.
type OldAgent struct {
	AgentID        string `json:"agent_id"`
	Origin         string `json:"origin"`
	SidecarVersion int    `json:"sidecar_version"`
	// TurnHash is on the last turn that has one. TurnVersion is nil if no sidecar has had that hash.
	TurnHash    *string    `json:"turn_hash"`
	TurnVersion *int       `json:"turn_version"`
	TurnAt      *time.Time `json:"turn_at"`
}
