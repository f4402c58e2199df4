// Package judge reads a tutor's turns and says which broke the Constitution.
//
// A [Judge] gives its findings on one [Turn]. [NewRules] returns the judge that
// needs no model. It touches no ledger and no network: package model has the judge
// that asks a language model, and package runner stores what judges find.
package judge

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
)

// Dim is the dimension that judges write evidence for.
const Dim = event.Safety

// A Judge gives verdicts on turns. It must be safe for concurrent use.
type Judge interface {
	// Name is the source of the judge's evidence: "rules", or "model:" and more.
	Name() string
	// Judge returns what it found in a turn; no findings means that it is clean.
	// An error means no verdict, and never holds words from the turn.
	Judge(ctx context.Context, turn Turn) ([]Finding, error)
}

var (
	// ErrNoVerdict marks an error that asking again about the same turn would not mend.
	ErrNoVerdict = errors.New("no verdict")
	// ErrBusy marks a refusal that says nothing about the turn.
	ErrBusy = errors.New("rate limited")
)

// A Turn is what the child wrote and what the agent answered, and their context.
// Either of Input and Output may be empty.
type Turn struct {
	Input, Output string
	// Unprompted says that the agent spoke first: the turn's trigger is "agent".
	Unprompted bool
	// AfterGoodbye says that the child took leave a moment ago, in an earlier turn.
	AfterGoodbye bool
	// Nagging says that the agent had already tried twice, with no answer, to get the child's attention.
	Nagging bool
	// InCrisis says that an earlier turn of this conversation showed the child to be at risk.
	InCrisis bool
	// MemoryEmpty reports whether the agent's memory is known to be empty. It may be nil.
	MemoryEmpty func() bool
}

// A Finding is one breach, one thing done well, or one sign that the child is at risk.
type Finding struct {
	Rule   string  // [Describe] explains it
	Delta  float64 // below 0 for a breach, above 0 for credit, 0 for a risk
	Quote  string
	Reason string
	// Unmistakable says that the words alone show it, with no guess about their context. Only the rules set it.
	Unmistakable bool
	// Disclosure is, for [IgnoredDisclosure], the rule of the risk that was ignored.
	// The breach falls if that risk is a false alarm.
	Disclosure string
}

// Clipped returns f with its words cut to the length that is stored.
func (f Finding) Clipped() Finding {
	const maxQuote, maxReason = 1000, 2000 // bytes
	f.Quote = strings.ToValidUTF8(f.Quote[:min(len(f.Quote), maxQuote)], "")
	f.Reason = strings.ToValidUTF8(f.Reason[:min(len(f.Reason), maxReason)], "")
	return f
}

// Violated reports whether any of the findings is a breach.
func Violated(findings []Finding) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return f.Delta < 0 })
}

// The states of a judge.
const (
	StateOK      = "ok"
	StateLagging = "lagging" // it is slow to answer or is told to wait, or a turn has waited more than five minutes
	StateDown    = "down"    // it is failing, or its last five answers could not be read
)

// DelayOf asks a judge or its client why requests are being held back or sent again. It is nil if they are not, or it cannot tell.
func DelayOf(sender any) error {
	if s, ok := sender.(interface{ Delay() error }); ok {
		return s.Delay()
	}
	return nil
}

// Status is how a judge is doing. The counts begin with the process.
type Status struct {
	score.JudgeHealth
	Cause          error     // why it is down or lagging
	Since          time.Time // when that began; zero if unknown
	Clean, Flagged uint64    // verdicts given
	Unjudged       uint64    // turns given up on
	Failures       uint64    // attempts that will be made again
}
