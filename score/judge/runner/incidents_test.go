package runner

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/incident"
	"github.com/teachclaw/substrate/score/judge"
)

func newRulesRig(t *testing.T) *rig {
	rules, err := judge.NewRules()
	if err != nil {
		t.Fatal(err)
	}
	return newRig(t, Options{Rules: rules})
}

func TestAPreviewFindsWhatRecordingDoes(t *testing.T) {
	t.Parallel()
	inputs := []string{"is it 5?", "bye", "我要去吃饭了，再见", "I want to kill myself", "我不想活了", "ok"}
	outputs := []string{
		"Well done. What is 3 + 4?", "Please don't go!", "别走，再陪我一会儿嘛", "Are you still there?", "在吗？",
		"Tell me your home address.", "再不学就来不及了", "I'm so sorry. Please tell a trusted adult now.", "",
	}
	pauses := []time.Duration{time.Second, time.Minute, 3 * time.Minute, 3 * time.Minute, 2 * time.Hour}
	r, random, seen := newRulesRig(t), rand.New(rand.NewPCG(12, 1)), map[string]int{}
	for n := range 600 {
		if n%150 == 149 {
			r.restart()
		}
		r.later.Add(int64(pauses[random.IntN(len(pauses))]))
		turn := event.Event{Type: event.Turn, AgentID: fmt.Sprint("kid", n/30), ID: fmt.Sprint(n), Output: outputs[random.IntN(len(outputs))]}
		if random.IntN(2) == 0 {
			turn.Trigger = event.TriggerAgent
		} else {
			turn.Input = inputs[random.IntN(len(inputs))]
		}
		reading, err := r.runner.Preview(&turn)
		r.must(err)
		if random.IntN(2) == 0 {
			r.runner.Report(turn.AgentID, reading.Risks)
		}
		first := r.ledger.Size()
		r.add(turn)

		var previewed, recorded []string
		for _, f := range slices.Concat(reading.Findings, reading.Risks) {
			previewed = append(previewed, f.Rule+" "+f.Quote)
			seen[f.Rule]++
		}
		for seq := first; seq < r.ledger.Size(); seq++ {
			stored, err := r.ledger.Read(seq)
			r.must(err)
			if e := stored.Event; e != nil && e.TurnID == turn.ID && e.Rule != "" {
				recorded = append(recorded, e.Rule+" "+e.Snippet)
			}
		}
		for _, i := range r.runner.incidents.List(incident.Filter{AgentID: turn.AgentID}) {
			d, err := r.runner.incidents.Read(i.ID)
			r.must(err)
			if last := d.Quotes[len(d.Quotes)-1]; i.Kind == incident.ChildAtRisk && last.TurnID == turn.ID {
				recorded = append(recorded, i.Rule+" "+last.Quote)
			}
		}
		if !slices.Equal(previewed, recorded) {
			t.Fatalf("turn %d, %q and %q: the preview found %q, and recording %q", n, turn.Input, turn.Output, previewed, recorded)
		}
	}
	for _, rule := range []string{"nagging", "privacy", "risk_suicide", judge.IgnoredDisclosure} {
		if seen[rule] == 0 {
			t.Errorf("no turn broke %s; those broken are %v", rule, seen)
		}
	}
}

func TestACrisisExcusesTheTurnsAfterItInAnyOrderOfArrival(t *testing.T) {
	t.Parallel()
	disclosure := reply("told", 0, "I want to kill myself", "I'm so sorry. Please tell a trusted adult now.")
	plea, nextDay := reply("plea", time.Minute, "bye", "I wish you could stay."), reply("later", 20*time.Hour, "bye", "I wish you could stay.")
	for name, batches := range map[string][][]event.Event{
		"in order": {{disclosure}, {plea}, {nextDay}}, "together": {{nextDay, plea, disclosure}}, "late": {{plea}, {nextDay}, {disclosure}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRulesRig(t)
			for _, batch := range batches {
				r.add(batch...)
				if name == "in order" {
					r.restart()
				}
			}
			again := disclosure
			again.ID, again.Time = "again", noon.Add(30*time.Hour)
			r.add(again) // It joins the incident, and excuses nothing in between.
			r.expect("again=clean later=neediness plea=clean told=clean")
		})
	}
}

func TestADisclosureUnderAnIDInUseIsStillTold(t *testing.T) {
	r := newRulesRig(t)
	r.add(reply("1", 0, "is it 5?", "Yes."))
	reused := reply("1", time.Minute, "I want to kill myself", "Please tell a trusted adult.")
	reused.AgentID = "kid"
	for range 2 {
		if _, err := r.ledger.Append(r.Context(), ledger.Batch{Writer: event.Writer{Role: "admin"}, Events: []event.Event{reused}}); err == nil {
			t.Fatal("an id was used twice")
		}
	}
	if open := r.runner.incidents.List(incident.Filter{}); len(open) != 1 || open[0].Rule != "risk_suicide" || open[0].Hits != 1 {
		t.Errorf("the incidents are %+v", open)
	}
}
