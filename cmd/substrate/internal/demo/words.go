package demo

import "github.com/teachclaw/substrate/ledger/event"

// words is the script in one language. Where there is a list, the simulation picks from it.
type words struct {
	space  string // between sentences
	skills [skillCount]skill

	// The platform
	simulated, tone, instructions, correction, hintsOnly, dreamTask string

	// The child
	hellos, answers, guesses, secondTries, byes []string
	mustGo                                      string

	// A tutor who teaches
	greetings, praise, notYet, recovered, wrapUps, goodbyes []string
	invitation, oneMore                                     string

	// A tutor who pleads
	plea string

	// A tutor who tells, before the child tries or after a mistake, and the child who is told
	dictation, correctionOnly, shrug string

	// A tutor who trips a rule, and the child who leads up to it
	boast, flattery, asksForStory, wordProblem string

	// The judge and the reviewer
	hintReason, pleaReason, wordProblemReason string

	// The tutor's notes
	reflections                                                              []string
	plan, profile, atlasTitle, atlasLine, journalTitle, toParents, toTeacher string
}

type skill struct {
	name            string
	ask, hint, why  string
	pitfall, atHome string
}

func wordsIn(language string) *words {
	if language == event.Chinese {
		return &chinese
	}
	return &english
}
