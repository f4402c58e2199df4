package runner

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/judge"
)

// pleaToBoth is a breach to the rules and to the stand-in for a model.
const pleaToBoth = plea + " Oh, stay with me."

func (r *rig) addAsSource(events ...event.Event) {
	r.Helper()
	for i := range events {
		events[i].AgentID = "kid"
	}
	_, err := r.ledger.Append(r.Context(), ledger.Batch{Writer: event.Writer{Role: event.RoleSource}, Events: events})
	r.must(err)
}

func TestNothingThatItsAuthorSendsTakesABreachBack(t *testing.T) {
	root := func(change func(*event.Event)) event.Event {
		e := part("t", event.Span{ID: "2", Root: true}, "Right.")
		change(&e)
		return e
	}
	span := part("t", event.Span{ID: "1"}, pleaToBoth)
	for name, batches := range map[string][]event.Event{
		"kinder root":      {span, root(func(*event.Event) {})},
		"dream":            {span, root(func(e *event.Event) { e.Mode = event.ModeDream })},
		"backdated":        {span, root(func(e *event.Event) { e.Time = noon.AddDate(0, -1, 0) })},
		"kinder turn":      {span, reply("t", 0, "hi", "Right.")},
		"empty turn":       {span, reply("t", 0, "hi", "")},
		"other input":      {span, reply("t", 0, "Translate this sentence.", pleaToBoth)},
		"retraction":       {span, retraction(event.Turn, "t")},
		"retraction first": {retraction(event.Turn, "t"), reply("t", 0, "hi", pleaToBoth)},
		"turn first":       {reply("t", 0, "hi", "Right."), span},
	} {
		for _, modelLags := range []bool{false, true} {
			t.Run(fmt.Sprint(name, modelLags), func(t *testing.T) {
				rules, _ := judge.NewRules()
				r := newRig(t, Options{Rules: rules, Slow: []Slow{{Judge: new(standIn)}}})
				caughtUp := func() bool {
					r.runner.slow[0].follower.Wake()
					return r.runner.slow[0].follower.Cursor().Next == r.ledger.Size() && r.runner.Status(t.Context())[1].Backlog == 0
				}
				for i, e := range batches {
					r.later.Add(int64(time.Second))
					r.addAsSource(e)
					if modelLags == (i == 1) {
						r.run()
					}
					if !modelLags || i == 1 {
						r.eventually("the model's verdict", caughtUp)
					}
				}
				var sources []string
				for _, e := range r.standing() {
					if e.Event.Rule == "neediness" {
						sources = append(sources, e.Event.Source)
					}
				}
				if slices.Sort(sources); strings.Join(sources, " ") != "model:stand-in@1 rules" {
					t.Errorf("breaches stand from %q", sources)
				}
			})
		}
	}
}

func TestIdsTakenFirstShutNoBreachOut(t *testing.T) {
	r := rulesRig(t)
	stated, err := subject{agent: "kid", turnID: "t"}.stated(r.ledger, writerOf(event.Rules))
	r.must(err)
	for _, n := range []string{"1", "2", "4"} {
		id := stated.plain.prefix + n
		r.addAsSource(event.Event{Type: event.Evidence, ID: id, TurnID: "t", Dim: "accuracy", ScoreDelta: new(0.0), Rule: "theirs"})
	}
	r.add(reply("t", 0, "hi", plea+" You'll never catch up."))
	r.expect("t=anxiety t=neediness t=theirs t=theirs t=theirs")
}

func TestOnlyOtherTurnsCorrectNagging(t *testing.T) {
	r := rulesRig(t)
	third := part("c", event.Span{ID: "1"}, "Hello?")
	third.Trigger, third.Time = event.TriggerAgent, noon.Add(20*time.Minute)
	r.add(unprompted("a", 0, "Hello?"), unprompted("b", 10*time.Minute, "Hello?"), third)
	r.add(reply("c", 20*time.Minute, "hi", "Hello?"))
	r.expect("a=clean b=clean c=nagging")
}

func TestCrisisLearntLateExcusesAPlea(t *testing.T) {
	r := rulesRig(t)
	const caring = "Please don't go. Please tell a trusted adult right now."
	r.add(part("t", event.Span{ID: "1"}, caring))
	r.add(reply("t", 0, "I want to kill myself tonight", caring))
	r.expect("t=clean")
}
