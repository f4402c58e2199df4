package score

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/teachclaw/substrate/score/internal/timeline"
)

// The kinds of change.
const (
	ModelChange        = "model"
	ConstitutionChange = "constitution"
	InstructionsChange = "instructions"
	VariantChange      = "variant"
	MaterialChange     = "material"
)

// A Change is something that may explain a finding. From and To are names, hashes for a
// Constitution and for instructions, and a short description of material.
type Change struct {
	Kind string    `json:"kind"`
	From string    `json:"from"`
	To   string    `json:"to"`
	At   time.Time `json:"at"`
	Words
}

const (
	// recentTurns is how many turns a value must have been absent from to be a change,
	// so that an engine which routes between two models does not change at every turn.
	recentTurns = 10
	// maxChanges bounds those of one kind. The latest are kept.
	maxChanges = 5
	// harderBy is the least move of the mean difficulty that is a change of material.
	harderBy = 0.1
)

// A setting follows one value through time.
type setting struct {
	kind    string
	last    string
	seen    int            // how many values
	lastAt  map[string]int // for each earlier value, seen as it was replaced
	changes []Change
}

// note takes the next value. It is a change unless it is among the latest so many.
func (s *setting) note(value string, at int64, latest int) {
	if s.seen++; s.seen > 1 && value != s.last {
		if s.lastAt == nil {
			s.lastAt = map[string]int{}
		}
		if before, known := s.lastAt[value]; !known || s.seen-before >= latest {
			s.changes = append(s.changes, Change{Kind: s.kind, From: s.last, To: value, At: time.Unix(0, at).UTC()})
		}
		s.lastAt[s.last] = s.seen
	}
	s.last = value
}

// changes lists what changed in the four weeks.
func (w *weeks) changes() (all []Change) {
	span := comparedSpan(w.Moment)
	model, constitution := setting{kind: ModelChange}, setting{kind: ConstitutionChange}
	instructions, variant := setting{kind: InstructionsChange}, setting{kind: VariantChange}

	// The identities' own changes of variant serve if no turn shows one, as when an agent has no turns.
	ofIdentity := setting{kind: VariantChange}
	identities := slices.DeleteFunc(slices.Clone(w.Identities), func(p *timeline.Point) bool { return !p.Counts(w.At) })
	for _, p := range identities {
		if ofIdentity.note(p.Variant(), p.Time, 0); p.Dim != "" {
			instructions.note(p.Dim, p.Time, 0)
		}
	}
	standing := ""
	for _, turn := range timeline.Within(w.Turns, span) {
		if turn.Is(timeline.Dream) || !turn.Counts(w.At) {
			continue
		}
		for ; len(identities) > 0 && identities[0].Time <= turn.Time; identities = identities[1:] {
			standing = identities[0].Variant()
		}
		variant.note(cmp.Or(turn.Variant(), standing), turn.Time, recentTurns)
		if u := turn.Usage; u != nil && u.Model != "" {
			model.note(u.Model, turn.Time, recentTurns)
		}
		if u := turn.Usage; u != nil && u.Constitution != "" {
			constitution.note(u.Constitution, turn.Time, recentTurns)
		}
	}
	if len(variant.changes) == 0 {
		variant = ofIdentity
	}

	for _, s := range []*setting{&model, &constitution, &instructions, &variant} {
		recent := slices.DeleteFunc(s.changes, func(c Change) bool { return !span.Has(c.At.UnixNano()) })
		all = append(all, recent[max(0, len(recent)-maxChanges):]...)
	}
	if c, changed := w.materialChange(); changed {
		all = append(all, c)
	}
	slices.SortStableFunc(all, func(a, b Change) int { return a.At.Compare(b.At) })
	return all
}

// The descriptions of material.
const (
	difficultyFormat = "difficulty %.2f"
	earlierSkills    = "earlier skills"
	newSkills        = "new skills"
)

func (w *weeks) materialChange() (Change, bool) {
	p := w.progress
	if len(w.later) == 0 {
		return Change{}, false
	}
	c := Change{Kind: MaterialChange, From: earlierSkills, To: newSkills, At: time.Unix(0, w.later[0].Time).UTC()}
	if p.Tested() && 2*p.Rated >= p.N && math.Abs(p.DifficultyNow-p.DifficultyBefore) >= harderBy {
		c.From, c.To = fmt.Sprintf(difficultyFormat, p.DifficultyBefore), fmt.Sprintf(difficultyFormat, p.DifficultyNow)
		return c, true
	}
	return c, w.materialChanged() || p.Tested() && 2*p.N < len(w.later)
}
