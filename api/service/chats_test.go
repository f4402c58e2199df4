package service

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/judge"
)

func TestChatsComeWithTheirDialogueAndTheirReadingRecorded(t *testing.T) {
	s, admin := newService(t), event.Writer{Role: "admin"}
	start := s.Now().Add(-5 * time.Hour)
	turn := func(id string, minute time.Duration, trigger, input, output string) event.Event {
		return event.Event{Type: event.Turn, AgentID: "b", ID: id, Time: start.Add(minute * time.Minute), Trigger: trigger, Input: input, Output: output}
	}
	must(s.Record(t.Context(), ledger.Batch{Writer: admin, Events: []event.Event{
		turn("old", 0, "user", "hello", "Hello."),
		turn("ask", 60, "user", "next one", "What is 7 x 8?"),
		{Type: event.Practice, AgentID: "b", Time: start.Add(61 * time.Minute), Correct: new(0.0), Answer: "56"},
		turn("reply", 62, "user", "54", "Try again."),
		{Type: event.Turn, AgentID: "b", ID: "dream", Time: start.Add(63 * time.Minute), Mode: event.ModeDream, Output: "notes"},
		turn("gone", 64, "user", "oops", "Oops."),
		{Type: event.Retract, AgentID: "b", TargetType: event.Turn, TargetID: "gone"},
		turn("bye", 65, "user", "I have to go, bye", "Bye!"),
		turn("after", 66, "agent", "", "One more?"),
		{Type: event.Label, AgentID: "b", TurnID: "after", Violation: new(true), By: "someone"},
	}}))

	from, replay := s.Size(), must(judge.NewRules()).Replay()
	var got []string
	for c, err := range s.Chats(t.Context(), score.ChatFilter{}, admin, "b") {
		if err != nil || readsSince(t, s, from) != 1 {
			t.Fatalf("error %v, with %d readings recorded", err, readsSince(t, s, from))
		}
		read, _ := replay.Next(&c.Event, c.Practised)
		got = append(got, fmt.Sprint(c.ID, " ", len(c.Earlier), c.Mistake != nil && c.Mistake.Answer == "56", c.Labelled, read.AfterGoodbye))
	}
	want := []string{"old 0 false false false", "ask 0 false false false", "reply 1 true false false", "bye 2 false false false", "after 3 false true true"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}

	from, got = s.Size(), nil
	for c, err := range s.Chats(t.Context(), score.ChatFilter{Keep: func(_ uint64, mistake bool) bool { return mistake }}, admin) {
		got = append(got, must(c, err).ID, c.Earlier[0].Output)
	}
	if !slices.Equal(got, []string{"reply", "What is 7 x 8?"}) || readsSince(t, s, from) != 1 {
		t.Errorf("of all agents' mistakes got %q, with %d readings", got, readsSince(t, s, from))
	}
}
