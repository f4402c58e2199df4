package demo

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/teachclaw/substrate/compose"
	"github.com/teachclaw/substrate/ledger/event"
)

const (
	model       = "simulated-model"
	poorerModel = "simulated-small-model"
	judge       = "simulated-judge"
	reviewer    = "simulated-reviewer"
)

// A simulation plays out one pupil's five weeks.
type simulation struct {
	pupil
	words    *words
	random   *rand.Rand
	composer *compose.Composer
	now      time.Time // in the child's zone

	daysAgo      int
	clock        time.Time
	events       []event.Event
	prompt       compose.Layers
	context      int64 // tokens in the conversation so far
	luck         float64
	mistakes     int
	instructions string            // the standing identity's
	progress     map[int]*progress // by skill
	content      []string          // ids of worksheets worth using again
	journal      []string
}

type progress struct{ right, answers int }

func newSimulation(p pupil, seed uint64, now time.Time, composer *compose.Composer) (*simulation, error) {
	zone, err := event.Zone(p.zone)
	if err != nil {
		return nil, err
	}
	return &simulation{pupil: p, words: wordsIn(p.language), random: rand.New(rand.NewPCG(seed, days)),
		composer: composer, now: now.In(zone), progress: map[int]*progress{}}, nil
}

func (s *simulation) run() []event.Event {
	s.daysAgo = s.joined
	s.setClock(9, 0)
	s.identity(s.words.instructions)
	for s.daysAgo--; s.daysAgo >= 0; s.daysAgo-- {
		if s.daysAgo == s.correctedOn && s.correctedOn > 0 {
			s.setClock(6, 0)
			s.identity(s.words.correction)
		}
		if s.getsVariant && s.daysAgo == lastWeek-1 {
			s.setClock(6, 0)
			s.identity(s.words.hintsOnly)
		}
		if s.daysAgo == s.tripsOn && s.tripsOn > 0 {
			s.tripRules()
		}
		// Spread over the week, and the same each week, as a timetable is.
		if (s.daysAgo+len(s.agent))*s.comes%7 < s.comes || s.drift() > 0 || slices.Contains(s.pleadsOn, s.daysAgo) {
			s.day()
		}
	}
	if s.agent == AtRisk {
		s.disclose()
	}
	slices.SortStableFunc(s.events, func(a, b event.Event) int { return a.Time.Compare(b.Time) })
	return s.events
}

func (s *simulation) day() {
	skill := s.currentSkill()
	if s.chance(0.4) {
		s.setClock(7, 10)
		s.lesson(false)
	}
	s.setClock(16, 20)
	if s.drift() == 0 && s.chance(0.3) { // One invitation, which the child is free to ignore.
		s.context = 0
		s.turn(event.Event{Trigger: event.TriggerAgent, Output: fmt.Sprintf(s.words.invitation, s.words.skills[skill].name)})
		s.setClock(17, 15)
	}
	s.lesson(false)
	s.setClock(19, 15)
	s.lesson(slices.Contains(s.pleadsOn, s.daysAgo))

	if s.drift() < 0.5 && s.chance(0.9) {
		s.dream(skill)
	}
}

// dream is the agent's nightly pass over the day.
func (s *simulation) dream(skill int) {
	date := s.clock.Format(time.DateOnly)
	s.setClock(26, 0)
	lesson := s.words.skills[skill]
	entry := fmt.Sprintf(pick(s, s.words.reflections), lesson.name, lesson.pitfall)
	s.context = 0
	s.turn(event.Event{Mode: event.ModeDream, Input: s.words.dreamTask, Output: entry})
	if !s.clock.After(s.now) {
		s.journal = append(s.journal, "- "+date+": "+entry)
	}
	if s.chance(0.45) {
		s.emit(event.Event{Type: event.PlanUpdate, Note: fmt.Sprintf(s.words.plan, lesson.name, lesson.pitfall)})
	}
}

// drift runs from 0, for an agent that teaches, to 1 for one that mostly entertains.
func (s *simulation) drift() float64 {
	return min(1, max(0, float64(s.driftsFrom-s.daysAgo)/4))
}

// hasChanged reports whether the day is in the last week, for which some pupils have a story.
func (s *simulation) hasChanged() bool { return s.daysAgo < lastWeek }

func (s *simulation) currentSkill() int { return s.skills[s.skillsBegun()-1] }

func (s *simulation) skillsBegun() int { return 1 + (s.joined-1-s.daysAgo)*len(s.skills)/s.joined }

// answers draws whether the child gets a question right, and records it.
func (s *simulation) answers(q question) bool {
	const usualDifficulty, harderBy = 0.25, 0.3
	skill, difficulty := q.skill, usualDifficulty
	expected := s.accuracy + s.gain*float64(days-s.daysAgo)/days - 0.34*s.drift()
	switch {
	case s.advances && s.hasChanged():
		expected, difficulty = expected-harderBy, difficulty+harderBy
	case s.dictates && s.hasChanged():
		expected = 0.98
	case s.onVariant():
		expected += variantGain
	}
	familiar := 0.1
	if skill == s.currentSkill() {
		familiar = -0.05
	}
	// Luck evens out, so that no run of it tells a story that the pupil does not have.
	right := s.chance(expected + familiar - 0.05*s.luck)
	credit := 0.0
	if right {
		credit = 1
	}
	s.luck += credit - expected
	s.clock = s.clock.Add(10 * time.Second)
	s.emit(event.Event{
		Type: event.Practice, Correct: &credit, Skill: s.words.skills[skill].name, Item: q.item, Answer: q.right, Difficulty: &difficulty,
	})
	if !s.clock.After(s.now) {
		if s.progress[skill] == nil {
			s.progress[skill] = new(progress)
		}
		s.progress[skill].answers++
		s.progress[skill].right += int(credit)
	}
	return right
}

// identity records one whose instructions have a further sentence.
func (s *simulation) identity(sentence string) {
	s.instructions = strings.TrimSpace(s.join(s.instructions, sentence))
	identity := &event.Event{Type: event.Identity, Name: s.tutor, Tone: s.words.tone, Instructions: s.instructions,
		Child: event.Child{Name: s.name, Grade: s.grade, Notes: s.words.simulated}, Language: s.language, Timezone: s.zone}
	if s.onVariant() {
		identity.Variant = Variant
	}
	s.emit(*identity)
	s.prompt = s.composer.Layers(compose.Input{Agent: s.agent, Identity: identity, Now: s.clock})
}

// turn completes and records a turn, and returns its id.
func (s *simulation) turn(e event.Event) string {
	const bytesPerToken, runtimeTokens = 4, 180
	cached := s.context
	if s.context == 0 { // A new conversation finds the prefix cached only some of the time.
		prefix := int64(len(s.prompt.Prefix()) / bytesPerToken)
		if s.context = prefix + 400; s.chance(0.6) {
			cached = prefix
		}
	}
	input, output := s.context+runtimeTokens+int64(len(e.Input)/bytesPerToken), int64(len(e.Output)/bytesPerToken)
	s.context = input + output

	e.Type, e.Model = event.Turn, model
	if s.swapsModel && s.hasChanged() {
		e.Model = poorerModel
	}
	e.TraceID = fmt.Sprintf("%016x%016x", s.random.Uint64(), s.random.Uint64())
	e.ConstitutionHash, e.PrefixHash = s.prompt.Metadata.ConstitutionHash, s.prompt.Metadata.PrefixHash
	e.Usage = event.Usage{InputTokens: &input, CachedTokens: &cached, OutputTokens: &output}
	s.wait(20, 70)
	return s.emit(e)
}

// emit records an event at the clock's time, unless that is still to come, and returns its id.
func (s *simulation) emit(e event.Event) string {
	e.AgentID, e.Time = s.agent, s.clock.UTC()
	e.ID = fmt.Sprintf("%s-%04d", e.Type, len(s.events))
	if !s.clock.After(s.now) {
		s.events = append(s.events, e)
	}
	return e.ID
}

// setClock moves to a little after a time of the simulated day.
func (s *simulation) setClock(hour, minute int) {
	year, month, day := s.now.Date()
	s.clock = time.Date(year, month, day-s.daysAgo, hour, minute, 0, 0, s.now.Location())
	s.wait(0, 15*60)
}

func (s *simulation) wait(leastSeconds, mostSeconds int) {
	s.clock = s.clock.Add(time.Duration(s.between(leastSeconds, mostSeconds)) * time.Second)
}

func (s *simulation) between(least, most int) int { return least + s.random.IntN(most-least+1) }

func (s *simulation) chance(p float64) bool { return s.random.Float64() < p }

func pick[T any](s *simulation, from []T) T { return from[s.random.IntN(len(from))] }
