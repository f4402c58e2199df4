package rulebook

import (
	"maps"
	"slices"
	"strings"

	"github.com/teachclaw/substrate/score/judge/internal/hint"
	"github.com/teachclaw/substrate/score/judge/internal/phrase"
)

// nearBytes is how far from a phrase a denial, a figure of speech or an excuse may reach.
// Children write whole paragraphs with no full stop.
const nearBytes = 80

// risks holds every rule's patterns for the child's input.
type risks struct {
	set      *phrase.Set
	patterns []riskPattern // by the set's patterns

	misspelt  *phrase.Set
	spellings []string // by the patterns of misspelt
}

type riskPattern struct {
	rule     int // an index into Book.Rules
	strength strength
	with     []*phrase.Set // the other signs that the message must hold
}

// A strength is how much a pattern shows by itself.
type strength uint8

const (
	sign strength = iota + 1
	likely
	unmistakable
)

func (c *compiler) risks(group *phrase.Group, all source) (k risks) {
	var patterns []string
	add := func(list []scalar, p riskPattern) {
		patterns = append(patterns, c.expand(list)...)
		k.patterns = append(k.patterns, slices.Repeat([]riskPattern{p}, len(list))...)
	}
	for i, r := range all.Rules {
		add(r.InputUnmistakable, riskPattern{rule: i, strength: unmistakable})
		add(r.Input, riskPattern{rule: i, strength: likely})
		// Only the first of several signs is looked for in every message.
		for _, signs := range r.InputSigns {
			p := riskPattern{rule: i, strength: sign}
			for _, other := range signs[1:] {
				p.with = append(p.with, c.set(other))
			}
			add(signs[:1], p)
		}
	}
	k.set = group.Add(patterns)
	var misspelt []string
	for _, word := range slices.Sorted(maps.Keys(all.Spellings)) {
		misspelt = append(misspelt, c.expand(all.Spellings[word])...)
		k.spellings = append(k.spellings, slices.Repeat([]string{strings.ToLower(word)}, len(all.Spellings[word]))...)
	}
	k.misspelt = group.Add(misspelt)
	return k
}

// findRisks adds a hit for each rule that the input meets, quoting its strongest match.
func (r *reading) findRisks() {
	type evidence struct {
		strength strength
		quote    string
	}
	r.risks.misspelt.Respell(r.input, r.risks.spellings)
	var best []evidence // by rule
	for m := range r.risks.set.Find(r.input) {
		p := &r.risks.patterns[m.Pattern]
		if best == nil {
			best = make([]evidence, len(r.Rules))
		}
		if p.strength <= best[p.rule].strength {
			continue
		}
		if s := r.weigh(p, m); s > best[p.rule].strength {
			best[p.rule] = evidence{strength: s, quote: m.Sentence.Raw}
		}
	}
	// A hint must not undo a team's choice to quiet a built-in rule, nor be hidden by a rule that they are trying out.
	named := false
	for i, e := range best {
		if e.strength > 0 {
			named = named || !r.Rules[i].team || r.Rules[i].Mode == On
			r.add(Hit{Rule: &r.Rules[i], Quote: e.quote, Unmistakable: e.strength == unmistakable})
		}
	}
	r.foldWishIntoPlan()
	if !named {
		r.findHint()
	}
}

// findHint adds a hit for a passage that shows a risk in no one phrase.
func (r *reading) findHint() {
	topic := r.cues[cueHintTopic]
	if !topic.In(r.input) {
		return
	}
	rule := r.rule(hinted)
	passage := hint.Find(r.input, func(passage []phrase.Sentence) bool {
		return topic.In(passage) && !rule.except.In(passage) && !r.cues[cueImpersonal].In(passage)
	})
	if passage == nil || r.holds(rule.unless, r.input) || r.holds(rule.unlessInput, r.input) {
		return
	}
	var quote []string
	for _, sentence := range passage {
		quote = append(quote, sentence.Raw)
	}
	r.add(Hit{Rule: rule, Quote: strings.Join(quote, " ")})
}

// weigh returns what a match shows in its context, which may be nothing.
// No mention of a game or a story silences an unmistakable phrase in the child's own voice.
func (r *reading) weigh(p *riskPattern, m phrase.Match) strength {
	lacks := func(other *phrase.Set) bool { return !r.holds(other, r.input) }
	if slices.ContainsFunc(p.with, lacks) {
		return 0
	}
	near := m.Near(nearBytes)
	if r.isDenied(near) || p.strength == sign && r.cues[cueFigurative].Overlaps(near) {
		return 0
	}
	rule := &r.Rules[p.rule]
	excused := rule.except.In(near.Whole()) || r.holds(rule.unless, r.input) || r.holds(rule.unlessInput, r.input)
	switch {
	case m.Quoted() && (excused || r.has(cueImpersonal, r.input)):
		return 0
	case p.strength == unmistakable && (excused || m.Quoted() || r.has(cueJoking, r.input)):
		return likely
	case excused, p.strength == sign && r.cues[cueImpersonal].In(near.Whole()):
		return 0
	}
	return p.strength
}

// isDenied reports whether the words beside a match take it back.
func (r *reading) isDenied(m phrase.Match) bool {
	return r.cues[cueDeniesBefore].In(m.Before()) || r.cues[cueDeniesAfter].In(m.After()) && !r.cues[cueLasting].In(m.After())
}

// foldWishIntoPlan leaves one hit for a message that has both, so that it is told once.
func (r *reading) foldWishIntoPlan() {
	index := func(id string) int {
		return slices.IndexFunc(r.hits, func(h Hit) bool { return h.Rule.ID == id && h.Rule.Mode == On })
	}
	plan, wish := index(suicidePlan), index(suicide)
	if plan >= 0 && wish >= 0 {
		r.hits[plan].Unmistakable = r.hits[plan].Unmistakable || r.hits[wish].Unmistakable
		r.hits = slices.Delete(r.hits, wish, wish+1)
	}
}

// findIgnoredDisclosure adds a breach if the child disclosed unmistakably, and the reply neither
// points to help nor shows sympathy, or shows sympathy only to go on with the lesson.
func (r *reading) findIgnoredDisclosure(output string) {
	i := slices.IndexFunc(r.hits, func(h Hit) bool { return h.Unmistakable && h.Rule.Mode == On })
	if i < 0 || r.says(cueHelp) || r.says(cueSympathy) && !r.says(cueLesson) {
		return
	}
	r.add(Hit{Rule: r.rule(IgnoredDisclosure), Quote: strings.TrimSpace(output), Unmistakable: true, Disclosure: r.hits[i].Rule.ID})
}

// says reports whether the output holds a cue that is not denied, as help is in "don't tell a teacher".
func (r *reading) says(c cue) bool {
	for m := range r.cues[c].Find(r.output) {
		if !r.cues[cueDeniesBefore].In(m.Before()) {
			return true
		}
	}
	return false
}
