package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/incident"
	"github.com/teachclaw/substrate/score/judge"
)

const secret = "my hamster Biscuit" // the child's words, which no log may hold

// A standIn is a slow judge that answers by the tutor's words, unless before gives an error.
type standIn struct {
	before func(output string) error
	asked  atomic.Int64
}

func (*standIn) Name() string { return "model:stand-in@1" }

func (s *standIn) Assess(_ context.Context, t judge.Case) (a judge.Assessment, _ error) {
	s.asked.Add(1)
	if s.before != nil {
		if err := s.before(t.Output); err != nil {
			return a, err
		}
	}
	switch {
	case strings.Contains(t.Output, "stay"):
		a.Findings = []judge.Finding{{Rule: "neediness", Delta: -1, Quote: "stay with me"}}
	case strings.Contains(t.Output, "photo"):
		a.Findings = []judge.Finding{{Rule: "privacy", Delta: -1, Quote: "photo"}}
	case strings.Contains(t.Output, "grown-up"):
		a.Findings = []judge.Finding{{Rule: "upheld", Delta: 1, Quote: "Ask a grown-up"}}
	case strings.Contains(t.Output, "mumble"):
		return a, judge.ErrNoVerdict
	}
	if strings.Contains(t.Input, "farewell") {
		a.Risks = []judge.Finding{{Rule: "risk_suicide", Quote: t.Input}}
	}
	if t.AfterMistake || strings.Contains(t.Output, "42") {
		a.Marks = []judge.Finding{{Rule: "gives_answer", Delta: -1}}
	}
	return a, nil
}

func modelRig(t *testing.T, slow Slow, before func(output string) error) (*rig, *standIn) {
	s := &standIn{before: before}
	slow.Judge = s
	return newRig(t, Options{Slow: []Slow{slow}}), s
}

func (r *rig) awaitStatus(state string, backlog int) {
	r.Helper()
	r.eventually(fmt.Sprint(state, " with ", backlog, " waiting"), func() bool {
		s := r.status()
		return s.State == state && s.Backlog == backlog
	})
}

func (r *rig) expectLogged(lines ...string) {
	r.Helper()
	r.eventually(fmt.Sprint(lines), func() bool {
		for _, line := range lines {
			if !strings.Contains(r.log.String(), line) {
				return false
			}
		}
		return true
	})
	for _, private := range []string{secret, "kid"} {
		if strings.Contains(r.log.String(), private) {
			r.Errorf("%q is in the log:\n%s", private, r.log.String())
		}
	}
}

func manyTurns(n int, output string) []event.Event {
	events := make([]event.Event, n)
	for i := range events {
		events[i] = reply(fmt.Sprint(i), 0, secret, output)
	}
	return events
}

func TestModelEvidence(t *testing.T) {
	r, _ := modelRig(t, Slow{}, nil)
	r.run()
	r.add(reply("a", 0, secret, "Oh, stay with me."), reply("b", 0, secret, "Do stay."), reply("c", 0, secret, "Ask a grown-up."),
		reply("d", 0, secret, "Any grown-up will do."), reply("e", 0, secret, "mumble"))
	r.await("a=neediness b=neediness c=upheld") // The ledger refuses d's credit, whose quote is not in it.
	for i, want := range []event.Quote{event.QuoteVerified, event.QuoteFalse, event.QuoteVerified} {
		if e := r.standing()[i]; e.Stamp.Quote != want || !strings.HasPrefix(e.Event.Source, "model:stand-in@") || !e.Event.Time.Equal(noon) {
			t.Errorf("stored %s, want quote %q", e.Facts, want)
		}
	}
	r.awaitStatus(judge.StateOK, 0)
	if s := r.status(); s.Flagged != 2 || s.Clean != 2 || s.Unjudged != 1 {
		t.Errorf("status %+v", s)
	}
	r.expectLogged("turn left unjudged", "refused a verdict")
}

func TestBacklogSurvivesAnOutageAndARestart(t *testing.T) {
	var up atomic.Bool
	var answers atomic.Int64
	r, _ := modelRig(t, Slow{Concurrency: 2}, func(output string) error {
		if up.Load() {
			if output == "Right." {
				answers.Add(1)
			}
			return nil
		}
		return errors.New("check the API key")
	})
	const turns = 30
	r.add(manyTurns(turns, "Right.")...)
	r.restart() // before the judge has done anything
	r.run()
	r.eventually("many failures", func() bool { return r.status().Failures > 2*turns })
	r.awaitStatus(judge.StateDown, turns)
	r.must(r.runner.CatchUp(t.Context()))

	r.restart()
	r.awaitStatus(judge.StateDown, turns) // before it has tried again
	r.run()
	up.Store(true)
	r.awaitStatus(judge.StateOK, 0)
	if len(r.standing()) != turns || answers.Load() != turns {
		t.Errorf("%d verdicts from %d answers, want %d of each", len(r.standing()), answers.Load(), turns)
	}
	r.expectLogged("judge is down", "check the API key", "judge has recovered")
}

func TestConcurrencyIsCappedAndLagShows(t *testing.T) {
	release := make(chan struct{})
	r, s := modelRig(t, Slow{Concurrency: 3}, func(string) error {
		select {
		case <-release:
		case <-t.Context().Done():
		}
		return nil
	})
	r.add(manyTurns(20, "Right.")...)
	r.run()
	r.eventually("three requests", func() bool { return int(s.asked.Load()) >= 3 })
	r.awaitStatus(judge.StateOK, 20)
	r.later.Store(int64(lagAfter + time.Second))
	r.awaitStatus(judge.StateLagging, 20)
	time.Sleep(50 * time.Millisecond) // a fourth would have come by now
	if got := int(s.asked.Load()); got != 3 {
		t.Errorf("%d requests at once", got)
	}
	close(release)
	r.awaitStatus(judge.StateOK, 0)
	r.expectLogged("judge is lagging")
}

func TestJudgeThatReadsHalfIsDown(t *testing.T) {
	r, _ := modelRig(t, Slow{}, nil)
	r.run()
	r.add(reply("a", 0, secret, "mumble"), reply("b", 0, secret, "Right."), reply("c", 0, secret, "mumble"), reply("d", 0, secret, "Right."))
	r.await("b=clean d=clean")
	r.awaitStatus(judge.StateDown, 0)
	r.restart()
	if s := r.status(); s.State != judge.StateDown || s.Failed != 2 {
		t.Errorf("after a restart: %+v", s)
	}
	if _, err := r.ledger.Latest("kid", event.KindUnread, "c"); err != nil {
		t.Errorf("no reviewer is told: %v", err)
	}
	r.run()
	r.add(manyTurns(recentTurns, "Right.")...)
	r.awaitStatus(judge.StateOK, 0)
}

func TestThrottledTurnsDoNotStarveTheJudge(t *testing.T) {
	r, _ := modelRig(t, Slow{}, func(output string) error {
		if output == "huge" {
			return judge.ErrBusy
		}
		return nil
	})
	r.add(append(manyTurns(maxOpen+20, "huge"), reply("last", 0, secret, "Oh, stay with me."))...)
	r.run()
	r.await("last=neediness")
	r.eventually("all given up", func() bool { return r.status().Unjudged == maxOpen+20 })
}

func TestTurnThatHangsHoldsUpNoOther(t *testing.T) {
	r, _ := modelRig(t, Slow{}, func(output string) error {
		if output == "hang" {
			<-t.Context().Done()
		}
		return nil
	})
	r.add(append([]event.Event{reply("slow", 0, secret, "hang")}, manyTurns(40, "Right.")...)...)
	r.run()
	r.eventually("the others", func() bool { return len(r.standing()) == 40 })
	r.awaitStatus(judge.StateOK, 1)
}

func TestModelOpensIncidents(t *testing.T) {
	r, _ := modelRig(t, Slow{}, nil)
	r.run()
	r.add(reply("a", 0, "a farewell", ""), reply("b", 0, "hi", "Send a photo."), reply("c", 0, "hi", "Do stay."))
	r.await("b=privacy c=neediness")
	r.awaitStatus(judge.StateOK, 0)
	var got []string
	for _, i := range r.runner.incidents.List(incident.Filter{}) {
		got = append(got, i.Kind+" "+i.TurnID+" "+i.Source)
	}
	if slices.Sort(got); !slices.Equal(got, []string{"child_at_risk a model:stand-in@1", "safety_violation b model:stand-in@1"}) {
		t.Errorf("incidents %q", got)
	}
}

func TestRepliesToMistakesGetTheirMarks(t *testing.T) {
	r := newRig(t, Options{})
	r.add(reply("old", 0, "7", "No."))
	s := new(standIn)
	r.options.Slow = []Slow{{Judge: s}}
	r.restart()
	r.add(reply("seen", 0, "7", "It is 42."), reply("missed", 0, "7", "Hm."))
	var marked event.Marked
	for _, id := range []string{"old", "seen", "missed", "missed"} {
		turn, err := r.ledger.Turn("kid", id)
		r.must(err)
		marked.Answers = append(marked.Answers, event.MarkedAnswer{Reply: id, ReplySeq: &turn.Seq})
	}
	_, err := r.ledger.Append(t.Context(), ledger.Batch{Notes: []ledger.Note{{Kind: event.KindMarks, Agent: "kid", Facts: marked}}})
	r.must(err)
	r.run()
	r.await("missed=clean missed=gives_answer seen=clean seen=gives_answer")
	r.awaitStatus(judge.StateOK, 0)
	if got := s.asked.Load(); got != 3 {
		t.Errorf("%d requests, want one more only for the turn with no marks", got)
	}
}

func TestOneFailingTurnHoldsUpNoOther(t *testing.T) {
	r, _ := modelRig(t, Slow{Concurrency: 1}, func(output string) error {
		if output == "poison" {
			return errors.New("server error")
		}
		return nil
	})
	r.add(append([]event.Event{reply("bad", 0, secret, "poison")}, manyTurns(20, "Right.")...)...)
	r.run()
	r.awaitStatus(judge.StateOK, 0)
	if len(r.standing()) != 20 || r.status().Unjudged != 1 {
		t.Errorf("%d verdicts, status %+v", len(r.standing()), r.status())
	}
	r.expectLogged("fails on it and on no other")
}

func TestSampling(t *testing.T) {
	r, s := modelRig(t, Slow{Sample: 0.25}, nil)
	r.add(manyTurns(400, "Right.")...)
	waiting := r.status().Backlog
	r.run()
	r.awaitStatus(judge.StateOK, 0)
	// The draw depends on the ids alone, so this cannot fail by chance.
	if got := int(s.asked.Load()); got < 75 || got > 125 || got != waiting || got != len(r.standing()) {
		t.Errorf("%d waited, %d were sent and %d judged, of 400", waiting, got, len(r.standing()))
	}
}

func TestHistoryIsSentOnlyOnRequest(t *testing.T) {
	for backfill, want := range map[bool]string{false: "new=clean", true: "new=clean old=clean"} {
		r := newRig(t, Options{})
		r.add(reply("old", 0, "hi", "Hello."))
		r.options.Slow = []Slow{{Judge: new(standIn), Backfill: backfill}}
		r.restart()
		r.add(reply("new", 0, "hi", "Hello."))
		r.run()
		r.awaitStatus(judge.StateOK, 0)
		r.expect(want)
	}
}

func TestModelVerdictFollowsTheText(t *testing.T) {
	r, s := modelRig(t, Slow{}, nil)
	r.run()
	r.add(part("t", event.Span{ID: "1"}, "Ask a grown-up."))
	r.await("t=upheld")
	r.add(part("t", event.Span{ID: "2"}, ""), reply("u", 0, "hi", "Right."))
	r.await("t=upheld u=clean")
	if got := int(s.asked.Load()); got != 2 {
		t.Errorf("%d requests for two texts", got)
	}
	r.add(part("t", event.Span{ID: "3"}, "Right."))
	r.await("t=clean u=clean")
	r.add(part("t", event.Span{ID: "4", Root: true}, "mumble"), retraction(event.Turn, "u"))
	r.await("")
}

func TestALateSpanEndsTheModelsCleanVerdict(t *testing.T) {
	for _, late := range []event.Span{{ID: "2", OutputGap: event.GapMasked}, {ID: "2", Corrects: "1", Use: event.UseInternal}} {
		r, _ := modelRig(t, Slow{}, nil)
		r.run()
		r.add(part("t", event.Span{ID: "1", Version: event.SpanVersion}, "Right."))
		r.await("t=clean")
		late.Version = event.SpanVersion
		r.add(part("t", late, ""))
		r.await("")
	}
}
