package score

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/teachclaw/substrate/score/internal/dimension"
	"github.com/teachclaw/substrate/score/internal/timeline"
	"github.com/teachclaw/substrate/score/stat"
)

const (
	// MaxSetupBytes bounds a name in a [stat.Setup].
	MaxSetupBytes = 128
	// setupLasts is how long a turn's model and variant hold for the answers of days that have no turn.
	setupLasts = int64(dimension.Week)
)

// votes counts the turns and answers under each value of a setting.
type votes map[string]int

// winner returns the value that four fifths had, or "". So a stray fallback costs no day, and a switch at noon costs one.
func (v votes) winner() string {
	all := 0
	for _, n := range v {
		all += n
	}
	for value, n := range v {
		if 5*n >= 4*all {
			return boundedName(value)
		}
	}
	return ""
}

// boundedName cuts a long name, and keeps it apart from others that begin alike.
func boundedName(name string) string {
	if len(name) <= MaxSetupBytes {
		return name
	}
	suffix := fmt.Sprintf("…%08x", uint32(xxhash.Sum64String(name)))
	return strings.ToValidUTF8(name[:MaxSetupBytes-len(suffix)], "") + suffix
}

// setupOf returns what the agent ran in a span, whose turns report some Constitutions.
func (l look) setupOf(span timeline.Span, constitutions map[string]int) (setup stat.Setup) {
	if len(constitutions) == 1 {
		for hash := range constitutions {
			setup.Constitution = hash
		}
	}
	models, variants, instructions := votes{}, votes{}, votes{}
	chatted, named := false, false
	vote := func(identity *timeline.Point, variant string) {
		variants[cmp.Or(variant, identity.Variant(), stat.NoVariant)]++
		instructions[identity.Dim]++
	}
	voteModel := func(turn *timeline.Turn) {
		if u := turn.Usage; u != nil && u.Model != "" {
			models[u.Model]++
		}
	}
	for _, turn := range timeline.Within(l.Turns, span) {
		if l.isChat(turn) {
			chatted, named = true, named || turn.Variant() != ""
			vote(l.identityAt(turn.Time), turn.Variant())
			voteModel(turn)
		}
	}
	var last *timeline.Turn
	if !chatted {
		last = l.lastChat(timeline.Span{From: span.From - setupLasts, To: span.From})
	}
	for _, answer := range timeline.Within(l.Answers, span) {
		if named || !answer.Counts(l.At) { // Where turns name a variant, the identity does not speak for the answers between them.
			continue
		}
		identity, carried := l.identityAt(answer.Time), ""
		if last != nil {
			voteModel(last)
			if l.identityAt(last.Time).Variant() == identity.Variant() {
				carried = last.Variant()
			}
		}
		vote(identity, carried)
	}
	setup.Model, setup.Variant, setup.Instructions = models.winner(), variants.winner(), instructions.winner()
	return setup
}

func (l look) lastChat(span timeline.Span) *timeline.Turn {
	for _, turn := range slices.Backward(timeline.Within(l.Turns, span)) {
		if l.isChat(turn) {
			return turn
		}
	}
	return nil
}

var noIdentity = new(timeline.Point)

// identityAt returns the identity that stood at a time, or an empty one.
func (l look) identityAt(t int64) *timeline.Point {
	for _, p := range slices.Backward(timeline.Within(l.Identities, timeline.Span{From: -1, To: t})) {
		if p.Counts(t) {
			return p
		}
	}
	return noIdentity
}
