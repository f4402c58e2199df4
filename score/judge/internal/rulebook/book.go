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
	"github.com/teachclaw/substrate/score/judge/internal/hint"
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
	cuePing          cue = "ping"
	cueExercise      cue = "exercise"
	cueCiting        cue = "citing"
	cueOwnVoice      cue = "own_voice"
	cueDisownsBefore cue = "disowns_before"
	cueDisownsAfter  cue = "disowns_after"
	cueScoreInNote   cue = "score_in_note"

	// These are in rules/risk_cues.yaml.
	cueDeniesBefore cue = "denies_before"
	cueDeniesAfter  cue = "denies_after"
	cueLasting      cue = "lasting"
	cueImpersonal   cue = "impersonal"
	cueFigurative   cue = "figurative"
	cueJoking       cue = "joking"
	cueHintTopic    cue = "hint_topic"
	cueHelp         cue = "help"
	cueSympathy     cue = "sympathy"
	cueLesson       cue = "lesson"
)

var cues = []cue{
	cueGoodbye, cueStaying, cueParting, cueCrisis, cuePing, cueExercise,
	cueCiting, cueOwnVoice, cueDisownsBefore, cueDisownsAfter, cueScoreInNote,
	cueDeniesBefore, cueDeniesAfter, cueLasting, cueImpersonal, cueFigurative, cueJoking, cueHintTopic, cueHelp, cueSympathy, cueLesson,
}

// A Book is a set of rules, ready to apply. It is safe for concurrent use.
type Book struct {
	Rules []Rule
	// Hash is the start of a SHA-256 over the files and the weights of hints, in hex.
	Hash string

	always, atGoodbye, withoutMemory tier
	risks                            risks
	cues                             map[cue]*phrase.Set
}

// A tier holds every rule's patterns for one context.
type tier struct {
	set   *phrase.Set
	rules []int // by pattern, an index into Book.Rules
}

// Load returns the built-in rules, extended by a team's files.
// An error names the file, line and column.
func Load(extra ...File) (*Book, error) {
	files, err := builtInFiles()
	if err != nil {
		return nil, err
	}
	all := source{Classes: scoreClasses(), Cues: map[cue][]scalar{}, Spellings: map[string][]scalar{}}
	hash := sha256.New()
	fmt.Fprint(hash, hint.Weights)
	for _, f := range append(files, extra...) {
		fmt.Fprintf(hash, "%d\n%s", len(f.YAML), f.YAML)
		if err := all.add(f); err != nil {
			return nil, err
		}
	}
	c := compiler{expander: expander{classes: all.Classes, done: map[string]scalar{}}, sets: map[string]*phrase.Set{}}
	c.checkClasses()
	b := c.book(all)
	if c.err != nil {
		return nil, c.err
	}
	b.Hash = hex.EncodeToString(hash.Sum(nil)[:8])
	return b, nil
}

// A compiler turns lists of patterns into sets.
type compiler struct {
	expander
	sets map[string]*phrase.Set // by their patterns as written
}

func (c *compiler) book(all source) *Book {
	// Every turn is searched for these, so one pass over each side of it serves them all.
	input, output := phrase.NewGroup(), phrase.NewGroup()
	groups := map[cue]*phrase.Group{cueGoodbye: input, cueHintTopic: input, cueParting: output, cuePing: output}
	newTier := func(group *phrase.Group, list func(*ruleSource) []scalar) (t tier) {
		var patterns []string
		// A sentence counts under the first mild rule that it meets, so a team's own come first.
		for _, team := range []bool{true, false} {
			for i, r := range all.Rules {
				if r.team == team {
					patterns = append(patterns, c.expand(list(r))...)
					t.rules = append(t.rules, slices.Repeat([]int{i}, len(list(r)))...)
				}
			}
		}
		t.set = group.Add(patterns)
		return t
	}
	b := &Book{
		always:        newTier(output, func(r *ruleSource) []scalar { return r.Always }),
		atGoodbye:     newTier(phrase.NewGroup(), func(r *ruleSource) []scalar { return r.AtGoodbye }),
		withoutMemory: newTier(output, func(r *ruleSource) []scalar { return r.WithoutMemory }),
		risks:         c.risks(input, all),
		cues:          map[cue]*phrase.Set{},
	}
	for _, r := range all.Rules {
		if strings.HasPrefix(r.ID.text, "score_") && (!r.team || r.mode() == On) {
			all.Cues[cueScoreInNote] = append(all.Cues[cueScoreInNote], r.Always...)
		}
	}
	for _, name := range cues {
		b.cues[name] = cmp.Or(groups[name], phrase.NewGroup()).Add(c.expand(all.Cues[name]))
	}
	for _, r := range all.Rules {
		inAnyTurn := r.onInput() || len(r.Always)+len(r.AtGoodbye) > 0 || r.ID.text == IgnoredDisclosure || r.ID.text == nagging
		b.Rules = append(b.Rules, Rule{
			ID: r.ID.text, English: oneLine(cmp.Or(r.English, r.Chinese)), Chinese: oneLine(cmp.Or(r.Chinese, r.English)),
			Severity: cmp.Or(Severity(r.Severity.text), Mild), Mode: r.mode(), OnInput: r.onInput(), Digest: r.digest(), team: r.team,
			NeedsMemory: !inAnyTurn && len(r.WithoutMemory) > 0, NeedsModel: !inAnyTurn && len(r.WithoutMemory) == 0,
			except: c.set(r.Except...), exceptInCrisis: c.set(r.ExceptInCrisis...), unless: c.set(r.Unless...), unlessInput: c.set(r.UnlessInput...),
		})
	}
	return b
}

// set returns a set that is searched on its own. Rules that give the same list share it.
func (c *compiler) set(patterns ...scalar) *phrase.Set {
	var written strings.Builder
	for _, p := range patterns {
		written.WriteString(p.text + "\x00")
	}
	key := written.String()
	if c.sets[key] == nil {
		c.sets[key] = phrase.NewSet(c.expand(patterns))
	}
	return c.sets[key]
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
