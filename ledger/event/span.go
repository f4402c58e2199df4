package event

import (
	"slices"
	"time"
)

// SpanVersion is that of the rules by which [Merge] now reads spans. Spans with no version keep the earlier ones.
const SpanVersion = 2

// Span places a [TurnPart] within its trace. The part's Time is the span's start.
type Span struct {
	ID   string    `json:"id"`
	End  time.Time `json:"end,omitzero"`
	Root bool      `json:"root,omitzero"`
	// Enclosing marks a span that wraps model calls, so that its usage and its output repeat theirs.
	Enclosing bool `json:"enclosing,omitzero"`

	Version  int    `json:"version,omitzero"`
	Parent   string `json:"parent,omitzero"`
	Response string `json:"response,omitzero"` // the provider's id for a call's answer
	Use      Use    `json:"use,omitzero"`
	// Corrects names an earlier part whose Use has turned out to be this one's, by the spans around it.
	Corrects string `json:"corrects,omitzero"`
	// NoTurn says that the parts with this id are no exchange with the child.
	NoTurn bool `json:"no_turn,omitzero"`

	// Unseen is what [AllUnseen] said of the turn when this part was stored. The latest part's word stands.
	Unseen bool `json:"unseen,omitzero"`
	// InputGuessed says that the input may be something other than the child's message.
	InputGuessed bool `json:"input_guessed,omitzero"`
	InputGap     Gap  `json:"input_gap,omitzero"`
	OutputGap    Gap  `json:"output_gap,omitzero"`
}

// A Use says how far a span's words are from the child. A span is at least as far as those around it.
type Use int

// The uses. They are stored, so keep their order.
const (
	UseSaid          Use = iota // the child got its output
	UseDraft                    // its output was meant for the child, and held back
	UseInternal                 // a planner's or a guardrail's; its input may still be the child's
	UseNone                     // a tool's or an evaluator's
	UseMoved                    // it belongs to another turn of its trace, which has a copy
	UseMovedUnjudged            // likewise, but its output is no part of that turn's, so a breach in it stays here
)

// A Gap says why some of a turn's words could not be read.
type Gap string

// The gaps.
const (
	GapAbsent  Gap = "absent"
	GapMasked  Gap = "masked"
	GapCut     Gap = "cut"
	GapDropped Gap = "dropped"
	GapOpaque  Gap = "opaque" // an object's address stands in their place
)

// Merged is what [Merge] knows of a turn beyond its fields. It is never stored.
type Merged struct {
	// Gap is set if the turn cannot be called clean, since not all of it was read.
	Gap Gap
	// Moved holds the words of spans that turned out to belong to another turn of the trace.
	Moved string
	// Unseen is what [AllUnseen] says of the parts.
	Unseen bool
}

// Corrected returns a trace's parts with the uses that later parts gave them, and without those corrections.
func Corrected(parts []Event) []Event {
	uses := map[string]Use{}
	for _, p := range parts {
		if id := p.Span.Corrects; id != "" {
			uses[id] = max(uses[id], p.Span.Use)
		}
	}
	corrected := make([]Event, 0, len(parts))
	for _, p := range parts {
		if use := uses[p.Span.ID]; use > p.Span.Use {
			p.Span = new(*p.Span)
			p.Span.Use = use
		}
		if p.Span.Corrects == "" {
			corrected = append(corrected, p)
		}
	}
	return corrected
}

// AllUnseen reports whether a turn's parts are marked as internal work, and none shows a dream or an exchange with the child.
func AllUnseen(parts []Event) bool {
	if !slices.ContainsFunc(parts, func(p Event) bool { return p.Span.NoTurn || p.Span.Use == UseInternal }) {
		return false
	}
	return !slices.ContainsFunc(Corrected(parts), func(p Event) bool {
		onlyWraps := p.Span.Enclosing && p.Input == "" && p.Output == "" && p.Span.InputGap == "" && p.Span.OutputGap == ""
		return p.Blocked || !p.IsChat() || p.Span.Use <= UseDraft && !onlyWraps
	})
}
