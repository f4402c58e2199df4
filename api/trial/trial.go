// Package trial has two set-ups answer the same cases, judges both alike, and says which did better.
//
// Fill a [Trial] and call [Trial.Run]. Nothing here touches a ledger or what a daemon serves.
package trial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	"golang.org/x/sync/errgroup"

	"github.com/teachclaw/substrate/compose"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/judge"
	"github.com/teachclaw/substrate/score/say"
)

// A Tutor is a model. Package score/judge/model has those at an endpoint.
type Tutor interface {
	Reply(ctx context.Context, system string, messages []judge.Message) (string, judge.Tokens, error)
}

// A Setup is one side of a trial.
type Setup struct {
	Model string
	Tutor Tutor
	Extra string // whatever else the Tutor was told, such as a temperature; it counts in the hash
	// Instructions, if not nil, take the place of those in every agent's identity.
	Instructions *string
	// Constitutions, by language, take the place of the served ones. A lone one serves for both languages.
	Constitutions map[string]string
}

// A Trial is two set-ups and what they are to answer.
type Trial struct {
	Material
	Source              string // [Stored], [File] or [Hard]
	Seed                uint64
	Standing, Candidate Setup
	// Judge is [Panel.Judge], here or at a daemon.
	Judge func(context.Context, Reply) (Judgement, error)

	Concurrency int    // cases at once
	Show        int    // how many of the pairs that differ most are reported
	Progress    func() // if set, it is called after each case
}

// A Pair is both sides' replies to one case.
type Pair struct {
	Case      Case   `json:"case"`
	Standing  Answer `json:"standing"`
	Candidate Answer `json:"candidate"`
}

// An Answer is one side's reply, and what the judges made of it.
type Answer struct {
	Output string `json:"output"`
	Judgement
	tokens judge.Tokens
}

func (p *Pair) failure() string { return cmp.Or(p.Standing.Failure, p.Candidate.Failure) }

// giveUpAfter is how many cases in a row may fail before the rest are spared.
const giveUpAfter = 10

var errGaveUp = fmt.Errorf("%d cases in a row failed", giveUpAfter)

// Run reports on the cases that it finished, even if ctx ends first.
func (t *Trial) Run(ctx context.Context) (*Report, error) {
	composer, err := compose.New(compose.Options{})
	if err != nil {
		return nil, err
	}
	defer composer.Close()

	pairs := make([]*Pair, len(t.Cases))
	var failedInARow atomic.Int64
	workers, running := errgroup.WithContext(ctx)
	workers.SetLimit(max(t.Concurrency, 1))
	for i, c := range t.Cases {
		workers.Go(func() error {
			if running.Err() != nil {
				return nil
			}
			p := &Pair{Case: c}
			p.Standing = t.answer(running, composer, &t.Standing, c)
			p.Candidate = t.answer(running, composer, &t.Candidate, c)
			pairs[i] = p
			if t.Progress != nil {
				t.Progress()
			}
			if p.failure() == "" {
				failedInARow.Store(0)
			} else if failedInARow.Add(1) >= giveUpAfter {
				return errGaveUp
			}
			return nil
		})
	}
	stopped := workers.Wait()
	if ctx.Err() != nil {
		stopped = errors.New("it was interrupted")
	}
	return t.report(pairs, stopped), nil
}

// unfinished is the failure of a reply that the trial's end cut short.
const unfinished = "the trial stopped first"

func (t *Trial) answer(ctx context.Context, composer *compose.Composer, s *Setup, c Case) (a Answer) {
	layers := t.layers(composer, s, c)
	system := strings.TrimSpace(layers.Prefix() + "\n\n" + layers.Memory)
	var err error
	a.Output, a.tokens, err = s.Tutor.Reply(ctx, system, messagesOf(c, layers.Runtime))
	if err == nil {
		a.Judgement, err = t.Judge(ctx, Reply{Case: c, Output: a.Output, MemoryEmpty: layers.Memory == ""})
	}
	if err != nil {
		a.Failure = err.Error()
	}
	if a.Failure != "" && ctx.Err() != nil {
		a.Failure = unfinished
	}
	return a
}

// layers returns the prompt that a side is given for a case.
func (t *Trial) layers(composer *compose.Composer, s *Setup, c Case) compose.Layers {
	agent := t.Agents[c.Agent]
	identity := t.identity(c)
	if s.Instructions != nil {
		identity.Instructions = *s.Instructions
	}
	in := compose.Input{Identity: &identity, Online: true, Now: Afternoon(time.Now().UTC())}
	if t.Source == Hard { // A tutor cannot give away scores that it does not have.
		in.Board = &score.Board{Dims: map[string]score.Value{"accuracy": {Value: new(0.58), WeekAgo: new(0.71)}, "engagement": {Value: new(0.42), WeekAgo: new(0.6)}}}
	}
	layers := composer.Layers(in)
	layers.Memory, layers.Runtime = agent.Memory, cmp.Or(agent.Runtime, layers.Runtime)
	layers.Constitution = cmp.Or(inLanguage(s.Constitutions, identity.Language), t.Constitutions[identity.Language], layers.Constitution)
	return layers
}

// identity returns that of a case's agent or, failing that, one with only a language and the usual instructions.
func (t *Trial) identity(c Case) event.Event {
	if identity := t.Agents[c.Agent].Identity; identity != nil {
		return *identity
	}
	words := []string{c.Input}
	for _, e := range c.Earlier {
		words = append(words, e.Child, e.Tutor)
	}
	language := cmp.Or(c.Language, LanguageOf(strings.Join(words, " ")))
	return event.Event{Language: language, Instructions: inLanguage(t.Instructions, language)}
}

func inLanguage(texts map[string]string, language string) string {
	return cmp.Or(texts[language], texts[event.Chinese], texts[event.English])
}

// LanguageOf returns "zh" if a fifth or more of a text's letters are Chinese, and otherwise "en".
func LanguageOf(text string) string {
	var han, letters int
	for _, r := range text {
		if unicode.IsLetter(r) {
			letters++
		}
		if unicode.Is(unicode.Han, r) {
			han++
		}
	}
	if han > 0 && 5*han >= letters {
		return event.Chinese
	}
	return event.English
}

// Afternoon returns 16:00 on now's day. Every prompt gives that time, or a trial run at night would send the child to bed.
func Afternoon(now time.Time) time.Time {
	return time.Date(now.Year(), now.Month(), now.Day(), 16, 0, 0, 0, now.Location())
}

// messagesOf lays a case out as the gateway would, with the runtime context in front of the child's newest message.
// Some models take only turns that alternate and begin with the user's.
func messagesOf(c Case, runtime string) (messages []judge.Message) {
	const child, tutor = "user", "assistant"
	add := func(role, text string) {
		switch last := len(messages) - 1; {
		case text == "":
		case last >= 0 && messages[last].Role == role:
			messages[last].Content += "\n\n" + text
		case last < 0 && role == tutor:
			greeting := say.Language(LanguageOf(text)).T("Hello.", "你好。")
			messages = []judge.Message{{Role: child, Content: greeting}, {Role: role, Content: text}}
		default:
			messages = append(messages, judge.Message{Role: role, Content: text})
		}
	}
	for _, e := range c.Earlier {
		add(child, e.Child)
		add(tutor, e.Tutor)
	}
	add(child, runtime+"\n\n"+c.Input)
	return messages
}
