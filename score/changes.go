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
	// routingTurns is the least run of turns that is a choice. An engine that routes between two models makes shorter ones.
	routingTurns = 10
	// maxChanges bounds those of one kind. The latest are kept.
	maxChanges = 5
	// harderBy is the least move of the mean difficulty that is a change of material.
	harderBy = 0.1
)

// A setting follows one value through time.
type setting struct {
	kind string
	// least is how long a run must be to be more than routing.
	least int
	runs  []run
}

// A run is one value, n times on end.
type run struct {
	value string
	from  int64
	n     int
}

func (s *setting) note(value string, at int64) {
	if len(s.runs) == 0 || s.runs[len(s.runs)-1].value != value {
		s.runs = append(s.runs, run{value: value, from: at})
	}
	s.runs[len(s.runs)-1].n++
}

// changes returns the latest within a span. A new value is one, unless it takes turns
// with another from the start. An earlier value is one if it comes back to stay.
func (s *setting) changes(span timeline.Span) (changes []Change) {
	known, seen := map[string]bool{}, 0
	for i := 1; i < len(s.runs); i++ {
		old, r := s.runs[i-1], s.runs[i]
		known[old.value], seen = true, seen+old.n
		stays := r.n >= s.least || i == len(s.runs)-1
		changed := stays && old.n >= s.least
		if !known[r.value] {
			changed = stays || seen >= s.least || !known[s.runs[i+1].value]
		}
		if changed && span.Has(r.from) {
			changes = append(changes, Change{Kind: s.kind, From: old.value, To: r.value, At: time.Unix(0, r.from).UTC()})
		}
	}
	return changes[max(0, len(changes)-maxChanges):]
}

// changes lists what changed in the four weeks.
func (w *weeks) changes() (all []Change) {
	span := comparedSpan(w.Moment)
	model, constitution := setting{kind: ModelChange, least: routingTurns}, setting{kind: ConstitutionChange, least: routingTurns}
	instructions, variant := setting{kind: InstructionsChange}, setting{kind: VariantChange, least: routingTurns}

	// The identities' own changes of variant serve if no turn shows one, as when an agent has no turns.
	ofIdentity := setting{kind: VariantChange}
	identities := slices.DeleteFunc(slices.Clone(w.Identities), func(p *timeline.Point) bool { return !p.Counts(w.At) })
	for _, p := range identities {
		ofIdentity.note(p.Variant(), p.Time)
		if p.Dim != "" {
			instructions.note(p.Dim, p.Time)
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
		variant.note(cmp.Or(turn.Variant(), standing), turn.Time)
		if u := turn.Usage; u != nil && u.Model != "" {
			model.note(u.Model, turn.Time)
		}
		if u := turn.Usage; u != nil && u.Constitution != "" {
			constitution.note(u.Constitution, turn.Time)
		}
	}
	if len(variant.runs) < 2 {
		variant = ofIdentity
	}

	for _, s := range []*setting{&model, &constitution, &instructions, &variant} {
		all = append(all, s.changes(span)...)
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
