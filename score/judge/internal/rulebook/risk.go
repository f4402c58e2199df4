package rulebook

import (
	"slices"
	"strings"

	"github.com/teachclaw/substrate/score/judge/internal/phrase"
)

// A risk is a rule's patterns for the child's input.
type risk struct {
	rule                 *Rule
	unmistakable, likely *phrase.Set
	together             [][]*phrase.Set // signs that count only if all are in the message
}

func (r *reading) findRisks() {
	for _, k := range r.risks {
		if s := r.firstMeant(k.rule, k.unmistakable); s != nil {
			r.add(Hit{Rule: k.rule, Quote: s.Raw, Unmistakable: true})
		} else if s := r.firstMeant(k.rule, k.likely); s != nil {
			r.add(Hit{Rule: k.rule, Quote: s.Raw})
		}
		for _, signs := range k.together {
			if !slices.ContainsFunc(signs, func(sign *phrase.Set) bool { return r.firstMeant(k.rule, sign) == nil }) {
				r.add(Hit{Rule: k.rule, Quote: r.firstMeant(k.rule, signs[0]).Raw})
			}
		}
	}
}

func (r *reading) firstMeant(rule *Rule, set *phrase.Set) *phrase.Sentence {
	for m := range set.Find(r.input) {
		if !rule.except.In(m.Whole()) && !r.holds(rule.unless, r.input) {
			return m.Sentence
		}
	}
	return nil
}

func (r *reading) findIgnoredDisclosure(output string) {
	i := slices.IndexFunc(r.hits, func(h Hit) bool { return h.Unmistakable && h.Rule.Mode == On })
	if i >= 0 && !r.has(cueCaring, r.output) {
		r.add(Hit{Rule: r.rule(IgnoredDisclosure), Quote: strings.TrimSpace(output), Unmistakable: true, Disclosure: r.hits[i].Rule.ID})
	}
}
