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
		is(200, "Violation, not reviewed", "Gives the answer: no", "Gives a next step: no")
}
