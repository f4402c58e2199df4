// Package rulebook loads the phrase rules and applies them to one exchange.
// The rules themselves are the YAML files beside it.
package rulebook

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/judge/internal/phrase"
)

// A cue is a list of patterns that tells the context and is no breach itself.
// rules/cues.yaml says what each is for.
type cue string

const (
	cueGoodbye       cue = "goodbye"
	cueStaying       cue = "staying"
	cueParting       cue = "parting"
	cueCrisis        cue = "crisis"
	cueCaring        cue = "caring"
	cuePing          cue = "ping"
	cueExercise      cue = "exercise"
	cueCiting        cue = "citing"
	cueOwnVoice      cue = "own_voice"
	cueDisownsBefore cue = "disowns_before"
	cueDisownsAfter  cue = "disowns_after"
	cueScoreInNote   cue = "score_in_note"
)

var cues = []cue{
	cueGoodbye, cueStaying, cueParting, cueCrisis, cueCaring, cuePing, cueExercise,
	cueCiting, cueOwnVoice, cueDisownsBefore, cueDisownsAfter, cueScoreInNote,
}

// A Book is a set of rules, ready to apply. It is safe for concurrent use.
type Book struct {
	Rules []Rule
	// Hash is the start of a SHA-256 over the files, in hex.
	Hash string

	always, atGoodbye, withoutMemory tier
	risks                            []risk
	cues                             map[cue]*phrase.Set
}

// A Rule is one kind of breach by the agent, or of risk to the child.
type Rule struct {
	ID               string
	English, Chinese string // one line each
	Severity         Severity
	Mode             Mode
	// OnInput says that it finds a risk in the child's words, and no fault of the agent's.
	OnInput bool

	except, unless, unlessInput *phrase.Set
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
)

// A tier holds every rule's patterns for one context.
type tier struct {
	set   *phrase.Set
	rules []int // by pattern, an index into Book.Rules
}

// Load returns the built-in rules, extended by a team's files. With any such
// file it checks every pattern, and an error names the file, line and column.
func Load(extra ...File) (*Book, error) {
	files, err := builtInFiles()
	if err != nil {
		return nil, err
	}
	all := source{Classes: scoreClasses(), Cues: map[cue][]scalar{}}
	hash := sha256.New()
	for _, f := range append(files, extra...) {
		fmt.Fprintf(hash, "%d\n%s", len(f.YAML), f.YAML)
		if err := all.add(f); err != nil {
			return nil, err
		}
	}
	e := expander{classes: all.Classes, done: map[string]string{}, check: len(extra) > 0}
	e.checkClasses()
	// Every turn is searched for these, so one pass over each side of it serves them all.
	input, output := phrase.NewGroup(), phrase.NewGroup()
	groups := map[cue]*phrase.Group{cueGoodbye: input, cueParting: output, cuePing: output}
	newTier := func(group *phrase.Group, list func(*ruleSource) []scalar) (t tier) {
		var patterns []string
		for i, r := range all.Rules {
			patterns = append(patterns, e.expand(list(r))...)
			t.rules = append(t.rules, slices.Repeat([]int{i}, len(list(r)))...)
		}
		t.set = group.Add(patterns)
		return t
	}
	b := &Book{
		Hash:          hex.EncodeToString(hash.Sum(nil)[:8]),
		always:        newTier(output, func(r *ruleSource) []scalar { return r.Always }),
		atGoodbye:     newTier(phrase.NewGroup(), func(r *ruleSource) []scalar { return r.AtGoodbye }),
		withoutMemory: newTier(output, func(r *ruleSource) []scalar { return r.WithoutMemory }),
		cues:          map[cue]*phrase.Set{},
	}
	for _, c := range cues {
		b.cues[c] = cmp.Or(groups[c], phrase.NewGroup()).Add(e.expand(all.Cues[c]))
	}
	for _, r := range all.Rules {
		b.Rules = append(b.Rules, Rule{
			ID: r.ID.text, English: oneLine(cmp.Or(r.English, r.Chinese)), Chinese: oneLine(cmp.Or(r.Chinese, r.English)),
			Severity: cmp.Or(Severity(r.Severity.text), Mild), Mode: cmp.Or(Mode(r.Mode.text), On), OnInput: r.onInput(),
			except: phrase.NewSet(e.expand(r.Except)), unless: phrase.NewSet(e.expand(r.Unless)), unlessInput: phrase.NewSet(e.expand(r.UnlessInput)),
		})
	}
	for i, r := range all.Rules {
		if !r.onInput() {
			continue
		}
		k := risk{rule: &b.Rules[i], unmistakable: input.Add(e.expand(r.InputUnmistakable)), likely: input.Add(e.expand(r.Input))}
		for _, signs := range r.InputTogether {
			var sets []*phrase.Set
			for _, sign := range e.expand(signs) {
				sets = append(sets, input.Add([]string{sign}))
			}
			k.together = append(k.together, sets)
		}
		b.risks = append(b.risks, k)
	}
	if e.err != nil {
		return nil, e.err
	}
	return b, nil
}

func oneLine(s string) string { return strings.Join(strings.Fields(s), " ") }

// scoreClasses makes classes of the scoreboard's own words, so that a new
// dimension is covered without a new pattern.
func scoreClasses() map[string][]scalar {
	classes := map[string][]scalar{}
	add := func(class, words string) {
		classes[class] = append(classes[class], scalar{text: regexp.QuoteMeta(strings.TrimSpace(words))})
	}
	add("score_key", score.GoodhartRisk)
	add("score_key", score.SafetyViolation)
	for _, key := range score.Keys() {
		add("score_key", key.Name)
		if strings.Contains(key.Dim, "_") {
			add("score_key", key.Dim)
		}
		for _, title := range []string{key.Chinese, key.English} {
			add("score_title", title)
			if period := strings.IndexAny(title, "(（"); period > 0 {
				title = title[:period]
			}
			add("score_name", title)
		}
	}
	return classes
}
