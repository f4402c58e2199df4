package service

import (
	"fmt"
	"reflect"
	"testing"
	"time"

	"github.com/teachclaw/substrate/api/trial"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
)

func TestATrialsDrawIsSeededAndFairToEachChild(t *testing.T) {
	s, admin := newService(t), event.Writer{Role: "admin"}
	var events []event.Event
	for agent, turns := range map[string]int{"talkative": 200, "quiet": 40} {
		events = append(events, event.Event{Type: event.Identity, AgentID: agent, Name: "Pip", Language: event.English, Instructions: "Hint."})
		for i := range turns {
			at := s.Now().Add(-time.Duration(i+1) * time.Hour)
			turn := event.Event{Type: event.Turn, AgentID: agent, ID: fmt.Sprint(i), Time: at, Input: "54", Output: "Again."}
			switch i % 4 {
			case 0:
				events = append(events, event.Event{Type: event.Practice, AgentID: agent, Time: at.Add(-time.Minute), Correct: new(0.0), Answer: "56"})
			case 1:
				turn.Input = ""
			}
			events = append(events, turn)
		}
	}
	must(s.Record(t.Context(), ledger.Batch{Writer: admin, Events: events}))
	draw := func(seed uint64, size int) trial.Material {
		return must(s.TrialMaterial(t.Context(), trial.Request{Size: size, Seed: seed}, admin))
	}

	from := s.Size()
	m := draw(1, 30)
	var quiet, mistakes int
	for _, c := range m.Cases {
		if c.Agent == "quiet" {
			quiet++
		}
		if *c.Mistake && c.Answer == "56" {
			mistakes++
		}
	}
	if len(m.Cases) != 30 || quiet < 11 || mistakes < 14 || len(m.Agents) != 2 || m.Instructions[event.English] != "Hint." || readsSince(t, s, from) == 0 {
		t.Errorf("%d cases, %d of the quiet child, %d mistakes, %d prompts, instructions %q", len(m.Cases), quiet, mistakes, len(m.Agents), m.Instructions)
	}
	if !reflect.DeepEqual(m.Cases, draw(1, 30).Cases) || reflect.DeepEqual(m.Cases, draw(2, 30).Cases) {
		t.Error("the seed does not decide the cases")
	}
	if all := draw(1, 1000).Cases; len(all) != 180 {
		t.Errorf("got %d of the 180 turns in which a child spoke", len(all))
	}
}
