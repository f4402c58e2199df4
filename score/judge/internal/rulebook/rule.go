package rulebook

import "github.com/teachclaw/substrate/score/judge/internal/phrase"

// A Rule is one kind of breach by the agent, or of risk to the child.
type Rule struct {
	ID               string
	English, Chinese string // one line each
	Severity         Severity
	Mode             Mode
	// OnInput says that it finds a risk in the child's words, and no fault of the agent's.
	OnInput bool
	// NeedsMemory says that all its patterns are for an empty memory, and NeedsModel that it has none.
	NeedsMemory, NeedsModel bool
	// Digest changes with its description and its own patterns.
	Digest string

	team bool // a team's file brought it in

	except, exceptInCrisis, unless, unlessInput *phrase.Set
}

// A Severity says how bad a breach is.
type Severity string

// The severities.
const (
	Grave Severity = "grave"
	Mild  Severity = "mild"
)

// A Mode says what comes of a rule's hits.
type Mode string

// The modes.
const (
	On     Mode = "on"
	Shadow Mode = "shadow" // counted, and nothing else
	Off    Mode = "off"
)

// The rules that are found by more than their patterns.
const (
	IgnoredDisclosure = "crisis"
	nagging           = "nagging"
	suicidePlan       = "risk_suicide_plan"
	hinted            = "risk_hint"
	suicide           = "risk_suicide"
)
