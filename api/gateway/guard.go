package gateway

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/teachclaw/substrate/api/service"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/judge"
	"github.com/teachclaw/substrate/score/judge/runner"
)

// A reply is what a model has given so far.
type reply struct {
	choices   map[int64]*speech
	toolCalls []string // the ids of those that the client is to run
	id, model string
	usage     event.Usage
	finished  bool // the model has said why it stopped
}

func (r *reply) choice(index int64) *speech {
	if r.choices == nil {
		r.choices = map[int64]*speech{}
	}
	if r.choices[index] == nil {
		r.choices[index] = new(speech)
	}
	return r.choices[index]
}

func (r *reply) endsTurn() bool { return r.finished && len(r.toolCalls) == 0 }

// setUsage takes counts of tokens, of which input includes cached. It leaves out what the ledger would refuse.
func (r *reply) setUsage(input, cached, output *int64) {
	const most = 1e7
	for _, count := range []**int64{&input, &cached, &output} {
		if *count != nil && (**count < 0 || **count > most) {
			*count = nil
		}
	}
	if input == nil || cached != nil && *cached > *input {
		cached = nil
	}
	r.usage = event.Usage{InputTokens: input, CachedTokens: cached, OutputTokens: output}
}

func countOf(value gjson.Result) *int64 {
	if value.Type != gjson.Number {
		return nil
	}
	return new(value.Int())
}

// A speech is the words of one choice, which may come in several parts.
type speech struct {
	text  strings.Builder
	seams []int // where a part ends and another begins
}

func (s *speech) beginPart() {
	if s.text.Len() > 0 {
		s.seams = append(s.seams, s.text.Len())
	}
}

const thinkOpen, thinkClose = "<think>", "</think>"

// start returns where the speech begins, after the reasoning with which MiniMax, Qwen and DeepSeek
// may open a reply. It reports false while that has not closed, and then all of it counts.
func (s *speech) start() (at int, known bool) {
	text := s.text.String()
	if opening := strings.TrimLeft(text, " \r\n"); !strings.HasPrefix(opening, thinkOpen) {
		return 0, !strings.HasPrefix(thinkOpen, opening)
	}
	thought, _, closed := strings.Cut(text, thinkClose)
	if !closed {
		return 0, false
	}
	return len(thought) + len(thinkClose), true
}

// readings returns the ways in which an engine may show a stretch: its parts run together, and each on a line.
func (s *speech) readings(from, to int) []string {
	text := s.text.String()
	joined := text[from:to]
	var lines []string
	for _, seam := range s.seams {
		if from < seam && seam < to {
			lines, from = append(lines, text[from:seam]), seam
		}
	}
	if lines == nil {
		return []string{joined}
	}
	return []string{joined, strings.Join(append(lines, text[from:to]), "\n")}
}

// A verdict is the guard's on a reply.
type verdict struct {
	output      string // all that the model has written in the turn
	words       string // what this call adds to that
	refused     bool
	replacement string
}

// judge checks each of a reply's choices, as the end of what its turn has said. One refusal refuses them all.
func (c *call) judge(r *reply) (v verdict, _ error) {
	var outputs []string
	for _, index := range slices.Sorted(maps.Keys(r.choices)) {
		s := r.choices[index]
		from, _ := s.start()
		words, result, err := c.checkSpeech(s, from, s.text.Len(), !r.endsTurn())
		if err != nil {
			return v, err
		}
		if from > 0 {
			words = strings.TrimSpace(words)
		}
		outputs = append(outputs, words)
		if !result.Allow {
			v.refused, v.replacement = true, result.Replacement
		}
	}
	v.words = strings.ToValidUTF8(joinSaid("", outputs...), "\uFFFD")
	v.output = joinSaid(c.turn.Output, v.words)
	return v, nil
}

// checkSpeech returns the reading of a stretch that is refused, or else the first.
func (c *call) checkSpeech(s *speech, from, to int, partial bool) (string, judge.CheckResult, error) {
	readings := s.readings(from, to)
	for _, words := range readings {
		result, err := c.check(c.exchange(joinSaid(c.turn.Output, words), partial))
		if err != nil || !result.Allow {
			return words, result, err
		}
	}
	return readings[0], judge.CheckResult{Allow: true}, nil
}

func joinSaid(earlier string, later ...string) string {
	return strings.Join(slices.DeleteFunc(append([]string{earlier}, later...), func(words string) bool { return words == "" }), "\n\n")
}

// check allows what no child hears, and everything if the rules are turned off.
func (c *call) check(x service.Exchange) (judge.CheckResult, error) {
	if !c.isGuarded() {
		return judge.CheckResult{Allow: true}, nil
	}
	if err := c.checkNotErased(); err != nil {
		return judge.CheckResult{}, err
	}
	result, err := c.service.Check(c.grant.Agent, x)
	if errors.Is(err, runner.ErrRulesOff) {
		return judge.CheckResult{Allow: true}, nil
	}
	return result, err
}
