// Package wire is what passes between a sidecar and its fleet.
//
// A sidecar asks for its [Position], then posts each [Shipment] against the
// position in the last [Receipt]. Unknown fields are ignored, so that either
// side can be upgraded first.
package wire

import (
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/teachclaw/substrate/ledger/audit"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/rulecount"
	"github.com/teachclaw/substrate/score/stat"
)

// The routes that a sidecar calls.
const (
	PositionPath  = "/v1/fleet/position"
	ShipmentsPath = "/v1/fleet/shipments"
)

// Format changes only when an older fleet would misread a shipment.
const Format = 1

// Limits on one shipment.
const (
	MaxBytes   = 16 << 20
	MaxUpdates = 100 // each takes a lock in the database
	MaxHolds   = 50_000
)

// A Position is how far the fleet has got with one log. It is zero for a log that it has not met.
type Position struct {
	// Revision counts the changes to the position. A shipment is taken only
	// against the present one, so a repeated or overtaken one changes nothing.
	Revision int64  `json:"revision"`
	Size     uint64 `json:"size"` // of the witnessed checkpoint
	// Cursor is the first record, and Through the moment, that the fleet may not reflect yet.
	Cursor  uint64    `json:"cursor"`
	Through time.Time `json:"through,omitzero"`
}

// A Shipment is stored whole or not at all. One with no updates says that the sidecar is alive.
type Shipment struct {
	Format int      `json:"format"`
	Key    string   `json:"key"` // the log's verifier key
	From   Position `json:"from"`
	// Checkpoint was signed after From was learnt, and Proof leads to it from From.Size.
	// So a shorter one is a rollback, and never a late request.
	Checkpoint string      `json:"checkpoint"`
	Proof      []tlog.Hash `json:"proof,omitempty"`
	// Cursor and Through are the position's once this is stored.
	Cursor  uint64    `json:"cursor"`
	Through time.Time `json:"through,omitzero"`

	Sidecar Sidecar `json:"sidecar"`
	// Rulebooks are the one in force, and then the others that the days name.
	Rulebooks []rulecount.Book `json:"rulebooks,omitempty"`
	// Restores cites the logs that this one was restored from, oldest first. Only the first shipment has it.
	Restores []audit.Restore `json:"restores,omitempty"`
	// Holds asks which of these agents the fleet has erased.
	Holds []Copy `json:"holds,omitempty"`
	// Erased are the agents that the sidecar has erased. It no longer knows their ids.
	Erased  []event.Pseudonym `json:"erased,omitempty"`
	Updates []Update          `json:"updates,omitempty"` // at most one for an agent
}

// Sidecar is the state of the sender.
type Sidecar struct {
	Version       string    `json:"version"`
	Constitutions []Edition `json:"constitutions"` // those compiled in
	SyncedAt      time.Time `json:"synced_at,omitzero"`
	Quotes        bool      `json:"quotes"` // whether it ships words
	// The text recorded before ExpiredBefore is destroyed. TextMonths, unless 0, is the
	// retention setting, which the fleet carries on when the sidecar is gone.
	ExpiredBefore time.Time `json:"expired_before,omitzero"`
	TextMonths    uint16    `json:"text_months,omitzero"`
}

// An Edition is one version of the Constitution in one language.
type Edition struct {
	Hash    string `json:"hash"`
	Version int    `json:"version"`
}

// A Copy is an agent as one ledger holds it. A restored ledger keeps the
// pseudonym. A revived id, or the same id in another ledger, has a new one.
type Copy struct {
	AgentID   string          `json:"agent_id"`
	Pseudonym event.Pseudonym `json:"pseudonym"`
}

// An Update is what is new about one agent. Every part gives a state and not a
// change, so storing it twice is harmless.
type Update struct {
	Copy
	Zone  string       `json:"zone"`
	Board *score.Board `json:"board,omitzero"`
	// Verdict is the board's, which its JSON leaves out.
	Verdict *score.Verdict `json:"verdict,omitzero"`
	// Constitution is the hash on the newest turn that has one, among the records covered.
	Constitution   string      `json:"constitution,omitzero"`
	ConstitutionAt time.Time   `json:"constitution_at,omitzero"`
	Identities     []time.Time `json:"identities,omitempty"` // when one replaced another; whole if AllDays is set

	Days []Day `json:"days,omitempty"`
	// AllDays says that the ledger has no days but these.
	AllDays    bool        `json:"all_days,omitzero"`
	Adjustment *Adjustment `json:"adjustment,omitzero"`
	Snapshots  []Snapshot  `json:"snapshots,omitempty"`
	Verdicts   []Verdict   `json:"verdicts,omitempty"`
}

// A Day is one calendar day in the child's zone.
type Day struct {
	Date string `json:"date"`
	// Totals has the day's own successes and trials by dimension, and Scores the
	// scoreboard's value and n at its end by key. What has no data is left out.
	Totals        map[string]Pair `json:"totals"`
	Scores        map[string]Pair `json:"scores"`
	Turns         int             `json:"turns"`
	Constitutions map[string]int  `json:"constitutions"`     // turns by hash
	Cache         Pair            `json:"cache"`             // cached and all input tokens
	Tallies       []Tally         `json:"tallies,omitempty"` // for the pool
	Rules         *rulecount.Day  `json:"rules,omitzero"`
	// Setup is nil from a sidecar that is too old to know of variants.
	Setup *stat.Setup `json:"setup,omitzero"`
}

// A Pair is a number and the count behind it.
type Pair [2]float64

// A Snapshot is one snapshot record.
type Snapshot struct {
	Seq uint64 `json:"seq"`
	score.Snapshot
}

// A Verdict is a piece of evidence, or a label, as it now stands.
type Verdict struct {
	Seq    uint64    `json:"seq"`
	Time   time.Time `json:"time"`
	TurnID string    `json:"turn_id"`
	// TurnTime is when its turn counts, if that is not Time.
	TurnTime time.Time `json:"turn_time,omitzero"`
	// Withdrawn says that it does not count, so the fleet is to hold no row for it.
	Withdrawn bool   `json:"withdrawn,omitzero"`
	Overruled bool   `json:"overruled,omitzero"`
	Source    string `json:"source,omitzero"`    // the judge, or the reviewer
	Violation *bool  `json:"violation,omitzero"` // only a label has it

	Dim        string      `json:"dim,omitzero"`
	ScoreDelta float64     `json:"score_delta,omitzero"`
	Rule       string      `json:"rule,omitzero"`
	Quote      event.Quote `json:"quote,omitzero"`
	// Snippet and Reason are words, and Recorded decides when they expire.
	Snippet  string    `json:"evidence_snippet,omitzero"`
	Reason   string    `json:"reason,omitzero"`
	Recorded time.Time `json:"recorded,omitzero"`
}

// A Receipt answers a shipment.
type Receipt struct {
	Outcome  Outcome  `json:"outcome"`
	Position Position `json:"position"`
	Reason   string   `json:"reason,omitzero"` // why it is held
	// Erase lists the agents that the sidecar must erase, whatever the outcome.
	Erase []Copy `json:"erase,omitempty"`
	// Foreign counts the updates left out because another log has the agent.
	Foreign int `json:"foreign,omitzero"`
}

// An Outcome says what became of a shipment.
type Outcome string

// The outcomes.
const (
	Taken Outcome = "taken"
	Stale Outcome = "stale" // start again from the receipt's position
	Held  Outcome = "held"  // nothing is stored until an admin accepts the log
)
