package event

import (
	"encoding/hex"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
)

// Format is the version of data directories, exports and backups. Every earlier one is still read.
// Format 2 added [Stamp.Rulebook] and [Stamp.Clean].
const Format = 2

// A Record is one entry of a ledger, as far as its keys still open it.
// It holds either an event or one of the daemon's own notes.
type Record struct {
	Seq      uint64
	Recorded time.Time
	Kind     string // an event's Type, or the kind of note
	Agent    string // the agent's id; empty for records about no agent
	// Pseudonym stands for the agent in leaves, file names and logs.
	Pseudonym Pseudonym

	// Event and Stamp are set if the record is an event.
	Event *Event
	Stamp Stamp

	// Facts and Text are the two parts as committed to, in JSON.
	// Text is nil if there is none, it was not asked for, or it has expired.
	Facts, Text []byte
	TextExpired bool
	// Damaged says that the record, or its text, cannot be read. Of text, TextExpired is then set too.
	Damaged bool
}

// A Pseudonym is a random name for an agent. An id that is erased and revived
// gets a new one. Records about no agent have the zero Pseudonym.
type Pseudonym [16]byte

func (p Pseudonym) String() string { return hex.EncodeToString(p[:]) }

// A Stamp is what the ledger adds to an event's facts as it admits it,
// so that the facts stand alone once the text is gone.
type Stamp struct {
	Writer Writer `json:"writer"`
	// Digest is a keyed hash of the event without its time, for telling duplicates.
	Digest []byte `json:"digest,omitzero"`
	// Undated says that the sender gave no time, so Time is the time of arrival.
	Undated   bool  `json:"undated,omitzero"`
	HasInput  bool  `json:"has_input,omitzero"` // Format 1 did not note it.
	HasOutput bool  `json:"has_output,omitzero"`
	HasAnswer bool  `json:"has_answer,omitzero"`
	Quote     Quote `json:"quote,omitzero"` // at arrival; a [Check] may follow
	// Instructions is a keyed hash of an identity's tone and instructions, by which a change in them shows without words.
	Instructions string `json:"instructions_hash,omitzero"`
	// Preceded says that an earlier record, such as a span or a retraction, names this turn.
	Preceded bool `json:"preceded,omitzero"`
	// Revises says that this turn or span is not its turn's first record. Format 1 did not note it.
	Revises bool `json:"revises,omitzero"`
	// Links are the other days, counted in UTC from 1970, on which the previous
	// record about the same turn, content or id is dated. They let a reader of
	// recent days find what else bears on them. They never change a score.
	Links []int32 `json:"links,omitzero"`
	// Rulebook is the hash of the rules that read this turn or span as it was stored.
	Rulebook string `json:"rulebook,omitzero"`
	// Clean says that they found no breach in the turn. See [Record.CleanVerdict].
	Clean bool `json:"clean,omitzero"`
}

// A Writer says who wrote a record and how it arrived.
type Writer struct {
	Role  string `json:"role"`
	Name  string `json:"name,omitzero"`
	Route string `json:"route,omitzero"`
}

// RoleSource is the role of writers who may retract only what they wrote.
const RoleSource = "source"

// RouteGateway is the route of what the gateway records.
const RouteGateway = "gateway"

// MayRetract reports whether w may retract an event written by author.
func (w Writer) MayRetract(author Writer) bool {
	return w.Role != RoleSource || author.Role == w.Role && author.Name == w.Name
}

// The kinds of record that a ledger writes by itself.
const (
	KindCheck  = "check"  // its facts are a [Check]
	KindErase  = "erase"  // an [Erasure]; its pseudonym is the erased agent's
	KindRevive = "revive" // an [Erasure] too, naming the tombstone that it lifts
	KindExpire = "expire" // an [Expiry]
	KindLost   = "lost"   // stands in for a record of which not even the leaf is left
)

// An Erasure records who erased or revived an agent.
type Erasure struct {
	// Tombstone is a keyed hash of the agent's id, by which late events are refused.
	Tombstone []byte `json:"tombstone"`
	Writer    Writer `json:"writer"`
}

// An Expiry records that the text recorded before a moment was destroyed.
// Of identities, only those listed were.
type Expiry struct {
	Before     time.Time `json:"before"`
	Identities []uint64  `json:"identities,omitzero"`
	// BeforeSeq reaches the records before that one too, whatever time they bear.
	BeforeSeq uint64 `json:"before_seq,omitzero"`
	// Misdated is the latest finding of text that is dated in the future. Its Seq becomes BeforeSeq in due course.
	Misdated Misdated `json:"misdated,omitzero"`
}

// Misdated says that the records before Seq were all made by the time Found, though a clock that was ahead dated some later.
type Misdated struct {
	Seq   uint64    `json:"seq"`
	Found time.Time `json:"found"`
}

// Reaches reports whether a record is old enough for the expiry.
func (e *Expiry) Reaches(seq uint64, recorded time.Time) bool {
	return recorded.Before(e.Before) || seq < e.BeforeSeq
}

// A Check records how quotes came out that had arrived before their turn's text.
// For one piece of evidence, the latest outcome stands.
type Check struct {
	TurnID   string    `json:"turn_id"`
	Time     time.Time `json:"time"` // the turn's
	Verified []uint64  `json:"verified,omitzero"`
	False    []uint64  `json:"false,omitzero"`
}

// Facts is the facts part of an event's record.
type Facts struct {
	Event
	Stamp
}

// IsEvent reports whether records of this kind hold an event.
func IsEvent(kind string) bool { return fieldsByType[Type(kind)] != nil }

// Decode fills in Event and Stamp from Facts and Text, if r is an event.
// Fields that a later version added are ignored.
func (r *Record) Decode() error {
	if !IsEvent(r.Kind) {
		return nil
	}
	facts := new(Facts)
	if err := json.Unmarshal(r.Facts, facts); err != nil {
		return fmt.Errorf("facts of record %d: %w", r.Seq, err)
	}
	if r.Text != nil {
		var text Text
		if err := json.Unmarshal(r.Text, &text); err != nil {
			return fmt.Errorf("text of record %d is not the JSON that was stored", r.Seq)
		}
		facts.join(text)
	}
	r.Event, r.Stamp = &facts.Event, facts.Stamp
	return nil
}

// Day returns the UTC day of t, as [Stamp.Links] counts them.
func Day(t time.Time) int32 { return int32(t.Unix() / (24 * 60 * 60)) }
