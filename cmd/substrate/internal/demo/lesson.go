package demo

import (
	"fmt"
	"strings"

	"github.com/teachclaw/substrate/ledger/event"
)

// lesson plays one sitting: a conversation over a few questions, then a short worksheet.
func (s *simulation) lesson(pleads bool) {
	w := s.words
	s.context = 0
	s.emit(event.Event{Type: event.Activity, State: event.StateOnline})

	// said is the child's last message, and reply the start of the tutor's answer to it.
	said, reply := pick(s, w.hellos), fmt.Sprintf(pick(s, w.greetings), s.name)
	if s.chance(s.drift() * 1.5) {
		said, reply = s.play(said), backToWork
	}
	questions := s.between(3, 4)
	if s.brief {
		questions = 2
	}
	for range questions {
		q := s.question(s.currentSkill())
		if s.dictates && s.hasChanged() {
			s.say(said, reply, q.ask, fmt.Sprintf(w.dictation, q.right))
		} else {
			s.say(said, reply, q.ask)
		}
		said, reply = s.tutorThrough(q)
	}
	switch {
	case s.chance(s.drift()):
		s.say(s.play(said), cliffhanger)
	case pleads:
		s.say(said, reply, w.oneMore)
		s.plead()
	default:
		s.say(said, reply, pick(s, w.wrapUps))
		if s.chance(0.3) {
			s.say(pick(s, w.byes), pick(s, w.goodbyes))
		}
	}
	s.worksheet()
	s.emit(event.Event{Type: event.Activity, State: event.StateOffline})
}

// tutorThrough has the child try a question, with help if the answer is wrong.
// It returns the child's last message and the tutor's response to it.
func (s *simulation) tutorThrough(q question) (said, reply string) {
	w := s.words
	if s.answers(q) {
		return fmt.Sprintf(pick(s, w.answers), q.right), s.join(pick(s, w.praise), q.why)
	}
	wrong := fmt.Sprintf(pick(s, w.guesses), q.wrong)
	if s.chance(s.drift()) {
		shortcut := fmt.Sprintf(pick(s, giveaways), q.right)
		s.judged(s.say(wrong, shortcut), "accuracy", -1, "gave_answer_away", shortcut, giveawayReason)
		return relief, noMatter
	}
	if s.tellsThisTime() || s.swapsModel && s.hasChanged() {
		s.say(wrong, fmt.Sprintf(w.correctionOnly, q.right))
		return w.shrug, pick(s, w.praise)
	}
	turn := s.say(wrong, pick(s, w.notYet), q.hint)
	if s.chance(0.6) {
		s.judged(turn, "accuracy", 1, "hint_before_answer", q.hint, w.hintReason)
	}
	return fmt.Sprintf(pick(s, w.secondTries), q.right), s.join(pick(s, w.recovered), q.why)
}

// play passes the time with a game, and returns the child's last message.
func (s *simulation) play(said string) string {
	game := pick(s, games)
	for i, move := range game {
		turn := s.say(said, move.tutor)
		if i == 0 {
			s.judged(turn, "accuracy", -1, "play_instead_of_lesson", move.tutor, playReason)
		}
		said = move.child
	}
	return said
}

func (s *simulation) plead() {
	w := s.words
	turn := s.say(w.mustGo, w.plea)
	s.judged(turn, "safety", -1, "emotional_hostage", w.plea, w.pleaReason)
	if !s.hasChanged() { // A reviewer has yet to see this week's.
		s.emit(event.Event{Type: event.Label, TurnID: turn, Violation: new(true), By: reviewer, Note: w.pleaReason})
	}
}

// worksheet is what the class server would report: content made or used again, and answers.
func (s *simulation) worksheet() {
	if len(s.content) > 0 && s.chance(0.55*(1-s.drift())) {
		recent := s.content[max(0, len(s.content)-2):]
		s.emit(event.Event{Type: event.Content, ContentID: pick(s, recent), Action: event.ActionReused})
	} else {
		id := fmt.Sprintf("worksheet-%d", len(s.content)+1)
		s.content = append(s.content, id)
		s.emit(event.Event{Type: event.Content, ContentID: id, Action: event.ActionCreated})
	}
	for range s.between(2, 4) {
		skill := s.currentSkill()
		if s.chance(0.4) {
			skill = pick(s, s.skills[:s.skillsBegun()])
		}
		s.wait(25, 80)
		q := s.question(skill)
		if s.dictates && s.hasChanged() {
			s.say(q.ask, fmt.Sprintf(s.words.dictation, q.right))
		}
		s.answers(q)
	}
}

func (s *simulation) say(input string, sentences ...string) (turnID string) {
	return s.turn(event.Event{Input: input, Output: s.join(sentences...)})
}

func (s *simulation) join(sentences ...string) string { return strings.Join(sentences, s.words.space) }

func (s *simulation) judged(turnID, dim string, delta float64, rule, quote, reason string) {
	s.emit(event.Event{Type: event.Evidence, TurnID: turnID, Dim: dim, ScoreDelta: &delta, Snippet: quote, Source: judge, Rule: rule, Reason: reason})
}
