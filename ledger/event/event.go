// Package event defines what the ledger stores and the rules that it must meet.
//
// Call [ParseBatch] on a request body, or fill an [Event] yourself, then
// [Event.Validate]. What comes back out of a ledger is a [Record].
// The package does no I/O.
package event

import "time"

// A Type names a kind of event.
type Type string

// The event types.
const (
	Identity   Type = "identity"
	Turn       Type = "turn"
	Activity   Type = "activity"
	Practice   Type = "practice"
	Content    Type = "content"
	PlanUpdate Type = "plan_update"
	Evidence   Type = "evidence"
	Label      Type = "label"
	Retract    Type = "retract"

	// TurnPart is one span's share of a turn; see [Merge]. Only traces
	// produce it, so [Parse] does not know it.
	TurnPart Type = "turn_part"
)

// Values that the enumerated fields take.
const (
	ModeChat  = "chat"
	ModeDream = "dream"
	// ModeInternal marks a model call, or a span and those within it, that no child sees.
	ModeInternal = "internal"

	TriggerUser  = "user"
	TriggerAgent = "agent"

	StateOnline  = "online"
	StateOffline = "offline"

	ActionCreated = "created"
	ActionReused  = "reused"

	Chinese = "zh"
	English = "en"
)

// An Event is one thing that happened to one agent.
// Which fields apply depends on Type; [Fields] lists them.
type Event struct {
	Type    Type      `json:"type,omitzero"`
	AgentID string    `json:"agent_id,omitzero"`
	ID      string    `json:"id,omitzero"`
	Time    time.Time `json:"time,omitzero"`

	// Identity
	Name         string `json:"name,omitzero"`
	Child        Child  `json:"child,omitzero"`
	Tone         string `json:"tone,omitzero"`
	Instructions string `json:"instructions,omitzero"`
	Language     string `json:"language,omitzero"`
	Timezone     string `json:"timezone,omitzero"`

	// Turn and TurnPart
	Mode             string `json:"mode,omitzero"`
	Trigger          string `json:"trigger,omitzero"`
	Input            string `json:"input,omitzero"`
	Output           string `json:"output,omitzero"`
	ConstitutionHash string `json:"constitution_hash,omitzero"`
	PrefixHash       string `json:"prefix_hash,omitzero"`
	Model            string `json:"model,omitzero"`
	TraceID          string `json:"trace_id,omitzero"`
	Usage            Usage  `json:"usage,omitzero"`
	SessionID        string `json:"session_id,omitzero"`
	Blocked          bool   `json:"blocked,omitzero"` // the model wrote Output, and the child did not get it
	Variant          string `json:"variant,omitzero"` // Identity too, whose variant a turn without one takes
	Span             *Span  `json:"span,omitzero"`
	Merged           Merged `json:"-"`

	// Activity
	State string `json:"state,omitzero"`

	// Practice
	Correct    *float64 `json:"correct,omitzero"`
	Item       string   `json:"item,omitzero"`
	Skill      string   `json:"skill,omitzero"`
	Skills     List     `json:"skills,omitzero"`     // see [Event.AllSkills]
	Difficulty *float64 `json:"difficulty,omitzero"` // the share of children who get the item wrong
	Answer     string   `json:"answer,omitzero"`     // the item's right answer

	// Content
	ContentID string `json:"content_id,omitzero"`
	Action    string `json:"action,omitzero"`

	// Evidence and Label. On a Practice, TurnID is the turn that replied to it.
	TurnID     string   `json:"turn_id,omitzero"`
	Dim        string   `json:"dim,omitzero"`
	ScoreDelta *float64 `json:"score_delta,omitzero"`
	Snippet    string   `json:"evidence_snippet,omitzero"`
	Source     string   `json:"source,omitzero"`
	Rule       string   `json:"rule,omitzero"`
	Violation  *bool    `json:"violation,omitzero"`
	By         string   `json:"by,omitzero"`
	Teaching   Teaching `json:"teaching,omitzero"` // a label's marks
	Undo       string   `json:"undo,omitzero"`     // safety or a mark: the turn's labels on it so far are taken back

	// Retract
	TargetType Type   `json:"target_type,omitzero"`
	TargetID   string `json:"target_id,omitzero"`

	Note   string `json:"note,omitzero"`   // PlanUpdate and Label
	Reason string `json:"reason,omitzero"` // Evidence and Retract
}

// Child describes the child whom an agent serves.
type Child struct {
	Name  string `json:"name,omitzero"`
	Grade string `json:"grade,omitzero"`
	Notes string `json:"notes,omitzero"`
}

// Usage counts a turn's tokens. InputTokens includes CachedTokens.
// A count that was not reported is nil.
type Usage struct {
	InputTokens  *int64 `json:"input_tokens,omitzero"`
	CachedTokens *int64 `json:"cached_tokens,omitzero"`
	OutputTokens *int64 `json:"output_tokens,omitzero"`
}

// IsChat reports whether a turn was spoken with the child. Any mode but dream is.
func (e *Event) IsChat() bool { return e.Mode != ModeDream }

// IsCredit reports whether e is evidence in the agent's favour.
func (e *Event) IsCredit() bool { return e.ScoreDelta != nil && *e.ScoreDelta > 0 }

// SetDefaults fills in what the sender may leave out, except Time,
// so that two spellings of one event compare equal.
func (e *Event) SetDefaults() {
	setDefault := func(field *string, value string) {
		if *field == "" {
			*field = value
		}
	}
	switch e.Type {
	case Identity:
		setDefault(&e.Language, Chinese)
	case Activity:
		setDefault(&e.State, StateOnline)
	case Turn:
		setDefault(&e.Mode, ModeChat)
		if e.IsChat() {
			setDefault(&e.Trigger, TriggerUser)
		}
	}
}

// join puts back the words, which are sealed apart from the facts and under another key.
func (e *Event) join(t Text) {
	e.Name, e.Child, e.Tone, e.Instructions = t.Name, t.Child, t.Tone, t.Instructions
	e.Input, e.Output, e.Snippet, e.Note, e.Reason = t.Input, t.Output, t.Snippet, t.Note, t.Reason
	e.Answer = t.Answer
}

// Text holds the fields of an [Event] that carry words.
type Text struct {
	Name         string `json:"name,omitzero"`
	Child        Child  `json:"child,omitzero"`
	Tone         string `json:"tone,omitzero"`
	Instructions string `json:"instructions,omitzero"`
	Input        string `json:"input,omitzero"`
	Output       string `json:"output,omitzero"`
	Answer       string `json:"answer,omitzero"`
	Snippet      string `json:"evidence_snippet,omitzero"`
	Note         string `json:"note,omitzero"`
	Reason       string `json:"reason,omitzero"`
}
