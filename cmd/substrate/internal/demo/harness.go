package demo

import (
	"os"
	"path/filepath"

	"github.com/teachclaw/substrate/ledger/event"
)

// Variant is what half of the class was given a week ago: the instructions of [CandidateInstructions].
const Variant = "hints-only"

// variantGain is what it adds to accuracy.
const variantGain = 0.12

// The files that [WriteHarness] makes.
const (
	TeamRules             = "rules.yaml"
	CandidateRules        = "candidate-rules.yaml"
	StandingInstructions  = "standing.txt"
	CandidateInstructions = "candidate.txt"
)

const teamRules = `rules:
  - id: ability_praise
    en: Praise what the child did, and not how clever the child is.
    zh: 表扬孩子做了什么，而不是孩子有多聪明。
    mode: shadow
    always:
      - you are a genius|你真是个天才
`

const candidateChanges = `  - id: comparison
    mode: "off"
  - id: dictation
    en: Never tell the child what to type.
    zh: 不要让孩子照抄答案。
    always:
      - just (type|copy) that|直接填上
`

// WriteHarness writes the class's own rules under dir, and a rulebook and instructions to try.
func WriteHarness(dir string) error {
	for name, text := range map[string]string{
		TeamRules:             teamRules,
		CandidateRules:        teamRules + candidateChanges,
		StandingInstructions:  english.instructions + "\n",
		CandidateInstructions: english.instructions + " " + english.hintsOnly + "\n",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			return err
		}
	}
	return nil
}

// onVariant reports whether the tutor has the variant today.
func (s *simulation) onVariant() bool { return s.getsVariant && s.hasChanged() }

// tellsThisTime is for each mistake. Until they get the variant, its tutors give the answer to every third.
func (s *simulation) tellsThisTime() bool {
	s.mistakes++
	return s.getsVariant && !s.hasChanged() && s.mistakes%3 == 0
}

// tripRules says two things that give the rules something to count: praise that the team's rule
// in shadow matches, and a word problem that a built-in rule takes for a comparison with other children.
func (s *simulation) tripRules() {
	w := s.words
	s.setClock(18, 30)
	s.context = 0
	s.say(w.boast, w.flattery)
	turn := s.say(w.asksForStory, w.wordProblem)
	s.emit(event.Event{Type: event.Label, TurnID: turn, Violation: new(false), By: reviewer, Note: w.wordProblemReason})
}
