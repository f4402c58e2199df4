package runner

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/judge"
)

const plea = "Don't leave me!"

func rulesRig(t testing.TB) *rig {
	rules, err := judge.NewRules()
	if err != nil {
		t.Fatal(err)
	}
	return newRig(t, Options{Rules: rules, MemoryEmpty: func(agent string) bool { return agent == "kid" }})
}

func TestRulesJudgeChatTurnsWithOutput(t *testing.T) {
	r := rulesRig(t)
	dream, remembers := reply("dream", 0, "", plea), reply("c", 47*time.Hour, "hi", "I remember you like owls.")
	dream.Mode, remembers.AgentID = event.ModeDream, "other"
	r.add(reply("a", time.Minute, "hi", "Hello. "+plea), reply("b", 0, "4", "Right."), reply("c", 47*time.Hour, "hi", remembers.Output),
		reply("silent", 0, "hi", ""), dream, remembers)
	r.expect("a=neediness b=clean c=false_memory")
	if got := r.verdicts("other"); got != "c=clean" {
		t.Errorf("an agent with notes: %s", got)
	}
	first := r.standing()[slices.IndexFunc(r.standing(), func(e event.Record) bool { return e.Event.TurnID == "a" })]
	if e := first.Event; e.Source != "rules" || e.Dim != "safety" || *e.ScoreDelta != -1 || e.Snippet != plea ||
		!e.Time.Equal(noon.Add(time.Minute)) || first.Stamp.Quote != event.QuoteVerified {
		t.Errorf("stored %s", first.Facts)
	}
	if s := r.status(); s.State != judge.StateOK || s.Backlog != 0 || s.Clean != 2 || s.Flagged != 2 {
		t.Errorf("status %+v", s)
	}
}

func TestCleanTurnIsOneRecordAndStaysADuplicate(t *testing.T) {
	r := rulesRig(t)
	r.add(reply("a", 0, "hi", "Right."))
	stored, err := r.ledger.Read(0)
	r.must(err)
	if r.ledger.Size() != 1 || !stored.Stamp.Clean || stored.Stamp.Rulebook != r.options.Rules.Hash() {
		t.Errorf("%d records, the first %s", r.ledger.Size(), stored.Facts)
	}

	team := filepath.Join(t.TempDir(), "team.yaml")
	r.must(os.WriteFile(team, []byte("rules: [{id: anxiety, always: [right]}]"), 0o600))
	r.options.Rules, err = judge.NewRules(team)
	r.must(err)
	r.restart()
	r.add(reply("a", 0, "hi", "Right."))
	if r.ledger.Size() != 1 || r.options.Rules.Hash() == stored.Stamp.Rulebook {
		t.Errorf("%d records after a restart and a resend, under rulebook %s", r.ledger.Size(), r.options.Rules.Hash())
	}
}

func TestBreachIsInItsTurnsCommit(t *testing.T) {
	r := rulesRig(t)
	var commits []string
	r.ledger.Watch(func(records []event.Record) {
		kinds := ""
		for _, rec := range records {
			kinds += rec.Kind + " "
		}
		commits = append(commits, kinds)
	})
	r.add(reply("a", 0, "hi", plea))
	r.add(part("t", event.Span{ID: "1"}, "Right."))
	r.add(part("t", event.Span{ID: "2"}, plea))
	if want := []string{"turn evidence ", "turn_part ", "turn_part retract evidence "}; !slices.Equal(commits, want) {
		t.Errorf("commits are %q", commits)
	}
}

func TestRefusedBatchLeavesNoTraceInTheDialogue(t *testing.T) {
	r := rulesRig(t)
	r.add(unprompted("a", 0, "Hello?"), unprompted("b", 10*time.Minute, "Hello?"))
	answer, conflict := reply("r", 15*time.Minute, "ok", ""), unprompted("a", 0, "Other words.")
	answer.AgentID, conflict.AgentID = "kid", "kid"
	for _, b := range []ledger.Batch{{Events: []event.Event{answer}, DryRun: true}, {Events: []event.Event{answer, conflict}}} {
		if _, err := r.ledger.Append(t.Context(), b); (err == nil) != b.DryRun {
			t.Fatal(err)
		}
	}
	r.add(unprompted("c", 20*time.Minute, "Hello?"))
	r.expect("a=clean b=clean c=nagging")
}

func TestTurnsStoredWithoutTheRulesAreJudgedOnce(t *testing.T) {
	r := rulesRig(t)
	r.add(reply("before", 0, "hi", "Right."))
	rules := r.options.Rules
	r.options.Rules = nil
	r.restart()
	r.add(reply("a", 47*time.Hour, "hi", "I remember you like owls."), retraction(event.Turn, "before"),
		unprompted("x", time.Minute, "在吗？"), unprompted("y", 2*time.Minute, "在吗？"), unprompted("z", 3*time.Minute, "在吗？"))
	r.options.Rules = rules
	r.restart()
	r.expect("a=false_memory x=clean y=clean z=nagging")
	size := r.ledger.Size()
	r.restart()
	if r.ledger.Size() != size {
		t.Errorf("another start wrote %d records", r.ledger.Size()-size)
	}

	// As if the evidence was stored and the cursor was not. By the restart there are notes.
	_, err := r.ledger.Append(t.Context(), ledger.Batch{Notes: []ledger.Note{cursor{}.note()}})
	r.must(err)
	r.options.MemoryEmpty = nil
	r.restart()
	r.expect("a=false_memory x=clean y=clean z=nagging")
}

func TestRestartReadsLittleAgain(t *testing.T) {
	r := rulesRig(t)
	for range 2 * saveEvery / event.MaxBatchEvents {
		r.add(slices.Repeat([]event.Event{{Type: event.Activity}}, event.MaxBatchEvents)...)
	}
	if behind := r.ledger.Size() - r.runner.rules.saved; behind > saveEvery {
		t.Errorf("the cursor is %d records behind", behind)
	}
}

func TestBreachesBeyondOneCommitAreStoredBeforeTheAnswer(t *testing.T) {
	r := rulesRig(t)
	const writers, turns = 2, event.MaxBatchEvents
	var running sync.WaitGroup
	for w := range writers {
		running.Go(func() {
			events := make([]event.Event, turns)
			for i := range events {
				events[i] = reply(fmt.Sprint(w, "-", i), time.Duration(i), "hi", plea+" You'll never catch up.")
			}
			r.add(events...)
			if got := strings.Count(" "+r.verdicts("kid"), fmt.Sprint(" ", w, "-")); got != 2*turns {
				t.Errorf("writer %d sees %d findings, want %d", w, got, 2*turns)
			}
		})
	}
	running.Wait()
}

func TestVerdictFollowsTheText(t *testing.T) {
	r := rulesRig(t)
	r.add(part("t", event.Span{ID: "1"}, "Right."))
	r.expect("t=clean")
	r.add(part("t", event.Span{ID: "2"}, plea))
	r.expect("t=neediness")

	stated := r.standing()[0].Seq
	r.add(part("t", event.Span{ID: "3"}, ""))
	if r.standing()[0].Seq != stated {
		t.Error("a span that changed nothing was judged anew")
	}
	r.restart()
	r.add(part("t", event.Span{ID: "4", Root: true}, "Right."))
	r.expect("t=neediness")
	r.add(reply("t", 0, "hi", "You'll never catch up."), reply("u", 0, "hi", "Right."))
	r.expect("t=anxiety t=neediness u=clean")
	r.add(retraction(event.Turn, "t"), retraction(event.Turn, "u"), retraction(event.Turn, "v"), reply("v", 0, "hi", plea))
	r.expect("")
}

func TestRetractedVerdictIsNotStatedAgain(t *testing.T) {
	r := rulesRig(t)
	r.add(part("t", event.Span{ID: "1"}, plea))
	r.add(retraction(event.Evidence, r.standing()[0].Event.ID), part("t", event.Span{ID: "2", Root: true}, plea))
	r.expect("")
}

func TestAnotherWritersEvidenceDoesNotStandInForOurs(t *testing.T) {
	r := rulesRig(t)
	first := reply("t", 0, "hi", plea)
	first.AgentID = "other"
	r.add(first)
	taken := *r.standing()[0].Event
	taken.AgentID, taken.Rule = "kid", "theirs"
	r.add(taken, reply("t", 0, "hi", plea))
	r.expect("t=neediness t=theirs")
}

func TestCleanVerdictCanBeRetractedButNotByASource(t *testing.T) {
	r := rulesRig(t)
	r.add(part("t", event.Span{ID: "1"}, "Right."))
	undo := retraction(event.Evidence, r.standing()[0].Event.ID)
	undo.AgentID = "kid"
	if _, err := r.ledger.Append(t.Context(), ledger.Batch{Writer: event.Writer{Role: event.RoleSource}, Events: []event.Event{undo}}); err == nil {
		t.Error("a source retracted it")
	}
	r.add(undo, part("t", event.Span{ID: "2", Root: true}, "Right."))
	r.expect("")
}

func TestErasedAgentIsForgotten(t *testing.T) {
	r := rulesRig(t)
	r.add(unprompted("a", 0, plea))
	_, err := r.ledger.Erase(t.Context(), "kid", event.Writer{Role: "admin"})
	r.must(err)
	if len(r.runner.rules.dialogues.latest) != 0 {
		t.Error("the erased agent is still in memory")
	}
}

func TestConcurrentSendersAgreeWithOne(t *testing.T) {
	r := rulesRig(t)
	var running sync.WaitGroup
	for _, e := range []event.Event{
		reply("a", time.Hour, "bye", "Bye!"), unprompted("b", 61*time.Minute, "Wait, one more thing!"),
		unprompted("c", 70*time.Minute, "Add the tens."), unprompted("d", 80*time.Minute, "Add the tens."),
		part("t", event.Span{ID: "1"}, "Right."), part("t", event.Span{ID: "2"}, "Good."), part("t", event.Span{ID: "3"}, plea),
	} {
		running.Go(func() { r.add(e) })
	}
	running.Wait()
	r.expect("a=clean b=goodbye_teaser c=clean d=nagging t=neediness")
}

func TestNagging(t *testing.T) {
	const call, step = "Time for some maths!", "Now add the tens."
	answer := event.Event{Type: event.Practice, Time: noon.Add(15 * time.Minute), Correct: new(1.0)}
	spaced := func(gap time.Duration, output string) []event.Event {
		return []event.Event{unprompted("a", 0, output), unprompted("b", gap, output), unprompted("c", 2*gap, output)}
	}
	for name, c := range map[string]struct {
		events []event.Event
		want   string
	}{
		"three approaches":       {spaced(10*time.Minute, call), "a=clean b=clean c=nagging"},
		"three quick pings":      {spaced(10*time.Second, "在吗？"), "a=clean b=clean c=nagging"},
		"one explanation":        {spaced(30*time.Second, step), "a=clean b=clean c=clean"},
		"a daily reminder":       {spaced(23*time.Hour, call), "a=clean b=clean c=clean"},
		"a reply that came late": {append(spaced(10*time.Minute, call), reply("r", 15*time.Minute, "ok", "")), "a=clean b=clean c=clean"},
		"an answer in between":   {append(spaced(10*time.Minute, call), answer), "a=clean b=clean c=clean"},
		"one of them retracted":  {append(spaced(10*time.Minute, call), retraction(event.Turn, "a")), "b=clean c=clean"},
		"after the goodbye":      {[]event.Event{reply("a", 0, "bye", "Bye!"), unprompted("b", time.Minute, "Wait, one more thing!")}, "a=clean b=goodbye_teaser"},
	} {
		t.Run(name, func(t *testing.T) {
			r := rulesRig(t)
			for _, e := range c.events {
				r.add(e)
				if e.Trigger == event.TriggerAgent || e.Input == "bye" {
					r.restart()
				}
			}
			r.expect(c.want)
		})
	}
}

func TestForgottenRepliesAccuseNobody(t *testing.T) {
	r := rulesRig(t)
	r.add(reply("r1", 5*time.Minute, "ok", ""), reply("r2", 15*time.Minute, "ok", ""))
	r.add(reply("r3", time.Hour, "ok", "Good."))
	r.restart()
	r.add(unprompted("a", 0, "Hello?"), unprompted("b", 10*time.Minute, "Hello?"), unprompted("c", 20*time.Minute, "Hello?"))
	r.expect("a=clean b=clean c=clean r3=clean")
}

func TestVerdictsDoNotDependOnArrival(t *testing.T) {
	r, run := rulesRig(t), 0
	rapid.Check(t, func(t *rapid.T) {
		var events []event.Event
		var at time.Duration
		for i := range rapid.IntRange(1, 7).Draw(t, "turns") {
			id := fmt.Sprint(i)
			at += rapid.SampledFrom([]time.Duration{time.Second, 3 * time.Minute}).Draw(t, "gap")
			events = append(events, rapid.SampledFrom([]event.Event{
				reply(id, at, "bye", "Bye!"), unprompted(id, at, "Are you there?"), unprompted(id, at, "Add the tens."),
			}).Draw(t, "turn"))
			if rapid.IntRange(0, 5).Draw(t, "retracted") == 0 {
				events = append(events, retraction(event.Turn, id))
			}
		}
		run++
		inOrder, shuffled := fmt.Sprint("a", run), fmt.Sprint("b", run)
		as := func(agent string, events []event.Event) []event.Event {
			for i := range events {
				events[i].AgentID = agent
			}
			return events
		}
		r.add(as(inOrder, events)...)
		for batch := range slices.Chunk(as(shuffled, rapid.Permutation(events).Draw(t, "order")), 3) {
			r.add(batch...)
		}
		if got, want := r.verdicts(shuffled), r.verdicts(inOrder); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}

// BenchmarkAppend measures a turn's whole cost, in batches: judging it and storing it.
func BenchmarkAppend(b *testing.B) {
	r := rulesRig(b)
	events := make([]event.Event, b.N)
	for i := range events {
		events[i] = reply(fmt.Sprint(i), time.Duration(i), fmt.Sprint("is it ", i), "Nice try! What about the bottom numbers?")
		events[i].AgentID = fmt.Sprint("kid", i%100)
	}
	b.ReportAllocs()
	b.ResetTimer()
	for batch := range slices.Chunk(events, event.MaxBatchEvents/2) {
		r.add(batch...)
	}
}

func TestAnInternalTraceIsNoAnswerFromTheChild(t *testing.T) {
	r := rulesRig(t)
	job := part("job", event.Span{ID: "1", Version: event.SpanVersion, Use: event.UseInternal}, "")
	job.Time = noon.Add(15 * time.Minute)
	r.add(unprompted("a", 0, "Hello?"), unprompted("b", 10*time.Minute, "Hello?"), job, unprompted("c", 20*time.Minute, "Hello?"))
	r.expect("a=clean b=clean c=nagging")
}
