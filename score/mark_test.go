package score_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
)

var lessonStart = time.Date(2026, 5, 11, 9, 0, 0, 0, time.UTC)

func minute(n float64) time.Time { return lessonStart.Add(time.Duration(n * float64(time.Minute))) }

func spoken(id string, at time.Time, output string) event.Event {
	return event.Event{Type: event.Turn, ID: id, Time: at, Output: output}
}

func answered(id string, at time.Time, credit float64) event.Event {
	return event.Event{Type: event.Practice, ID: id, Time: at, Correct: &credit, Answer: "56"}
}

// marks returns the teaching of each turn that has any, as JSON.
func (r *rig) marks() map[string]string {
	r.t.Helper()
	page, err := r.Turns(context.Background(), "a", score.Query{})
	r.check(err)
	marks := map[string]string{}
	for _, turn := range page.Items {
		if turn.Teaching != (event.Teaching{}) {
			text, err := json.Marshal(turn.Teaching)
			r.check(err)
			marks[turn.ID] = string(text)
		}
	}
	return marks
}

const (
	tells = `{"gives_answer":true,"next_step":false}`
	asks  = `{"gives_answer":false,"next_step":true}`
)

func TestRepliesAreMarkedInAnyOrderOfArrival(t *testing.T) {
	const dictation, question = "It is 56.", "What is 7 × 7?"
	named := answered("named", minute(20), 0)
	named.TurnID = "far"
	blocked, dream := spoken("blocked", minute(41), dictation), spoken("dream", minute(42), dictation)
	blocked.Blocked, dream.Mode = true, event.ModeDream
	span := func(id, output string, root bool) event.Event {
		return event.Event{Type: event.TurnPart, ID: "traced", Time: minute(61), Output: output, Span: &event.Span{ID: id, End: minute(62), Root: root}}
	}
	events := []event.Event{
		answered("wrong", minute(0), 0), spoken("next", minute(1), dictation), spoken("second", minute(2), dictation),
		answered("ignored", minute(10), 0), spoken("late", minute(15.1), dictation),
		named, spoken("near", minute(21), dictation), spoken("far", minute(29), question),
		answered("right", minute(30), 1), spoken("praise", minute(31), dictation),
		answered("half", minute(40), 0.5), blocked, dream, spoken("replacement", minute(43), question),
		answered("tied", minute(50), 0), spoken("at once", minute(50), dictation),
		answered("spans", minute(60), 0), span("call", dictation, false), span("root", question, true),
		answered("withdrawn", minute(70), 0), spoken("needless", minute(71), dictation),
		{Type: event.Retract, Time: minute(80), TargetType: event.Practice, TargetID: "withdrawn"},
	}
	want := fmt.Sprint(map[string]string{"next": tells, "far": asks, "replacement": asks, "at once": tells, "traced": asks})

	for seed := range uint64(6) {
		random := rand.New(rand.NewPCG(seed, 1))
		r := openRig(t, t.TempDir(), time.UTC, minute(90))
		random.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
		for batch := range slices.Chunk(events, 1+random.IntN(8)) {
			r.send(batch...)
			switch random.IntN(5) {
			case 0:
				r.close()
				r.open()
			case 1, 2:
				r.check(r.MarkReplies(t.Context()))
			}
		}
		if got := fmt.Sprint(r.marks()); got != want {
			t.Errorf("seed %d: got %s, want %s", seed, got, want)
		}

		size := r.ledger.Size()
		r.send(spoken("unrelated", minute(85), question))
		r.check(r.MarkReplies(t.Context()))
		if r.ledger.Size() != size+1 {
			t.Errorf("seed %d: marks that had not changed were recorded again", seed)
		}
		r.close()
	}
}

func TestAReviewerOverrulesTheModelAndTheModelASource(t *testing.T) {
	r := openRig(t, t.TempDir(), time.UTC, minute(90))
	defer r.close()
	r.send(answered("wrong", minute(0), 0), spoken("t", minute(1), "It is 56."))
	evidence := func(m event.Mark, yes bool) event.Event {
		return event.Event{Type: event.Evidence, TurnID: "t", Dim: event.DimTeaching, Rule: m.String(), ScoreDelta: new(m.Delta(yes)), Snippet: "is 56"}
	}
	for _, step := range []struct {
		role string
		e    event.Event
		want string
	}{
		{event.RoleSource, evidence(event.Guides, true), `{"gives_answer":true,"next_step":false,"guides":true}`},
		{event.RoleJudge, evidence(event.GivesAnswer, false), `{"gives_answer":false,"next_step":false,"guides":true}`},
		{event.RoleSource, evidence(event.GivesAnswer, true), `{"gives_answer":false,"next_step":false,"guides":true}`},
		{"admin", event.Event{Type: event.Label, ID: "l", TurnID: "t", Teaching: event.Teaching{GivesAnswer: new(true)}}, `{"gives_answer":true,"next_step":false,"guides":true}`},
		{"admin", event.Event{Type: event.Retract, TargetType: event.Label, TargetID: "l"}, `{"gives_answer":false,"next_step":false,"guides":true}`},
	} {
		step.e.AgentID = "a"
		_, err := r.ledger.Append(t.Context(), ledger.Batch{Writer: event.Writer{Role: step.role}, Events: []event.Event{step.e}})
		r.check(err)
		if got := r.marks()["t"]; got != step.want {
			t.Errorf("after a %s from %s: got %s, want %s", step.e.Type, step.role, got, step.want)
		}
	}
	if n := r.sync().Dims["safety_7d"].N; n != 0 {
		t.Errorf("teaching marks made %d turns judged for safety", n)
	}
}
