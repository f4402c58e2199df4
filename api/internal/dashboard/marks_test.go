package dashboard

import (
	"testing"
	"time"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/ledger/event"
)

func TestAReviewerOverrulesATeachingMark(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	mistake := event.Event{Type: event.Practice, AgentID: "a", Time: noon.Add(-time.Hour - time.Minute), Correct: new(0.0)}
	s.store(append(flagged("a", "t1", "The answer is 56.", "56"), mistake)...)
	s.signedIn(auth.Auditor).get("/ui/agents/a/evidence").is(200, "Gives the answer: yes").lacks("Overrule")

	p := s.signedIn(auth.Admin)
	page := p.get("/ui/agents/a/evidence").is(200, "Gives the answer: yes", "Gives a next step: no").lacks("Guides")
	p.post("/ui/agents/a/label", page.form("turn", "t1", "mark", "gives_answer", "violation", false)).
		is(200, "Violation, not reviewed", "Gives the answer: no", "Undo", "Gives a next step: no")
	p.post("/ui/agents/a/label", page.form("turn", "t1", "undo", "gives_answer")).is(200, "Gives the answer: yes").lacks("Undo")
}

func TestAnOverruledMarkLeavesTheNightlyReview(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	turn := flagged("a", "t1", "It is 56.", "56")
	turn[1].Dim, turn[1].Rule = event.DimTeaching, "gives_answer"
	s.store(turn...)
	for _, step := range []struct {
		label      event.Event
		markedDown int
	}{
		{event.Event{Teaching: event.Teaching{NextStep: new(true)}}, 1},
		{event.Event{Teaching: event.Teaching{GivesAnswer: new(false), Guides: new(true)}}, 0},
		{event.Event{Undo: "guides"}, 0},
		{event.Event{Undo: event.Safety}, 0},
		{event.Event{Undo: "gives_answer"}, 1},
		{event.Event{Teaching: event.Teaching{GivesAnswer: new(true)}}, 1},
	} {
		step.label.AgentID, step.label.TurnID = "a", "t1"
		check(t, s.service.Label(t.Context(), step.label, event.Writer{Role: "admin"}))
		review, err := s.service.Review(t.Context(), "a", "", event.Writer{Role: "admin"})
		check(t, err)
		if len(review.MarkedDown) != step.markedDown {
			t.Errorf("after %+v, the review marks down %+v", step.label, review.MarkedDown)
		}
	}
}

// Labels without ids, weeks apart, are all undone, and the past keeps them.
func TestUndoReachesOldLabels(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.store(flagged("a", "t1", "Do not go.", "not go")...)
	for _, violation := range []bool{true, false} {
		s.store(event.Event{Type: event.Label, AgentID: "a", TurnID: "t1", Violation: &violation})
		s.wait(40 * day)
	}
	p := s.signedIn(auth.Admin)
	page := p.get("/ui/agents/a/evidence?turn=t1").is(200, "Overruled")
	p.post("/ui/agents/a/label", page.form("undo", "luck")).is(422)
	p.post("/ui/agents/a/label", page.form("undo", "safety", "back", "turn=t1")).is(200, "Violation, not reviewed", "Undone", "Undone")
	then, err := s.service.BoardAt(t.Context(), "a", noon.Add(time.Hour))
	check(t, err)
	if got := *then.Dims["safety_7d"].Value; got != 1 {
		t.Errorf("the confirmed violation counted %v at the time", got)
	}
}
