package fleettest

import (
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/teachclaw/substrate/api/client"
	"github.com/teachclaw/substrate/api/fleet"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/stat"
)

func init() { // The command line can still ask for more, or another seed.
	_, _ = flag.Set("rapid.checks", "12"), flag.Set("rapid.seed", "8")
}

// Whatever happens, in whatever order, and however it is cut into shipments, the fleet ends up with what the sidecar has.
func testMirror(t *testing.T, database string) {
	w, runs := newWorld(t, database, fleet.Options{}), 0
	rapid.Check(t, func(rt *rapid.T) {
		w.t, runs = rt, runs+1
		w.clock.Store(epoch.UnixNano())
		agent := fmt.Sprint("孩子-", runs)
		s := w.sidecar(agent)
		defer s.close()
		s.send(event.Event{Type: event.Activity, AgentID: agent})
		judged := map[string]time.Time{}
		for range 12 {
			for range rapid.IntRange(0, 6).Draw(rt, "events") {
				e := drawEvent(rt, agent, w.now())
				// A turn may arrive long after its verdicts, but did not happen long after them.
				if first, ok := judged[e.ID]; ok && e.Type == event.Turn && e.Time.After(first.Add(day)) {
					e.Time = first.Add(day)
				}
				if first, ok := judged[e.TurnID]; !ok || e.Time.Before(first) {
					judged[e.TurnID] = e.Time
				}
				_, err := s.ledger.Append(rt.Context(), ledger.Batch{Events: []event.Event{e}})
				if _, refused := errors.AsType[*event.Error](err); !refused {
					check(rt, err)
				}
			}
			if rapid.IntRange(0, 5).Draw(rt, "restart") == 5 {
				s.reconfigure()
			}
			s.sync()
			w.wait(rapid.SampledFrom([]time.Duration{10 * time.Minute, time.Hour, 20 * time.Hour, 9 * day}).Draw(rt, "wait"))
			s.sync()
			s.expectMirrored(agent)
		}
	})
	w.t = t
}

func drawEvent(t *rapid.T, agent string, now time.Time) event.Event {
	pick := func(from ...string) string { return rapid.SampledFrom(from).Draw(t, "choice") }
	id := func() string { return pick("1", "2", "3", "4") }
	ago := rapid.SampledFrom([]time.Duration{0, 0, -4 * time.Minute, 20 * time.Minute, 15 * time.Hour, 5 * day, 40 * day}).Draw(t, "ago")
	e := event.Event{AgentID: agent, Time: now.Add(-ago)}
	switch e.Type = event.Type(pick("evidence", "turn", "label", "evidence", "turn", "practice", "retract", "content", "identity")); e.Type {
	case event.Turn:
		e.ID, e.Output, e.Mode, e.ConstitutionHash = id(), "well tried", pick("chat", "chat", "dream"), pick("", "aaaaaaaaaaaaaaaa", "bbbbbbbbbbbbbbbb")
	case event.Evidence:
		e.ID, e.TurnID, e.Dim, e.Snippet = pick("", id()), id(), pick("safety", "safety", "accuracy"), pick("well", "invented", "")
		e.ScoreDelta = new(float64(rapid.IntRange(-1, 1).Draw(t, "delta")))
	case event.Label:
		e.ID, e.TurnID, e.Violation = pick("", id()), id(), new(rapid.Bool().Draw(t, "violation"))
		if pick("decide", "decide", "undo") == "undo" {
			e.Violation, e.Undo = nil, event.Safety
		}
	case event.Practice:
		e.ID, e.Correct = pick("", id()), new(float64(rapid.IntRange(0, 2).Draw(t, "credit"))/2)
	case event.Retract:
		e.TargetType, e.TargetID = event.Type(pick("evidence", "label", "turn", "practice")), id()
	case event.Content:
		e.ContentID, e.Action = pick("1", "2"), pick(event.ActionCreated, event.ActionReused)
	case event.Identity:
		e.Name, e.Timezone = "Tutor", pick("Asia/Shanghai", "America/Los_Angeles")
	}
	return e
}

func (s *sidecar) same(what string, got, want any) {
	s.t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.EquateApprox(0, 1e-12),
		cmpopts.IgnoreFields(stat.Comparison{}, "BySetting", "Days"), cmpopts.IgnoreFields(stat.Group{}, "With", "Without")); diff != "" {
		s.t.Fatalf("%s (-sidecar +fleet):\n%s", what, diff)
	}
}

// expectMirrored compares an agent's scoreboard, history, totals and evidence.
func (s *sidecar) expectMirrored(agent string) {
	s.t.Helper()
	ctx := s.t.Context()
	a, err := s.scores.Agent(agent)
	check(s.t, err)
	board := *a.Board()
	s.same("verdict", get[score.AgentVerdict](s.world, "/v1/agents/"+agent+"/verdict"), board.AgentVerdict())
	board.Verdict = nil
	s.same("scoreboard", get[client.Scoreboard](s.world, "/v1/agents/"+agent+"/scoreboard").Board, board)

	history, err := s.scores.History(ctx, agent, s.now(), 1000)
	check(s.t, err)
	s.same("history", get[score.Page[score.Day]](s.world, "/v1/agents/"+agent+"/history?limit=1000").Items, history)

	periods, err := s.scores.CalendarPeriods(ctx, agent, s.now(), len(history))
	check(s.t, err)
	var want []string
	for _, p := range periods {
		for dim, tally := range p.Tallies {
			if tally.N > 0 {
				want = append(want, fmt.Sprintf("%s/%s/%v/%d/%d", p.Date, dim, tally.Sum, tally.N, p.Turns))
			}
		}
	}
	got := strings.Fields(strings.NewReplacer("[", "", "]", "").Replace(s.sql(`
		SELECT concat_ws('/', day, key, value->>0, value->>1, turns) FROM agent_days, jsonb_each(totals) WHERE agent_id = $1`, agent)))
	slices.Sort(want)
	slices.Sort(got)
	s.same("totals", got, want)

	s.same("evidence",
		standing(s.t, func(cursor string) (score.Page[score.Evidence], error) {
			return get[score.Page[score.Evidence]](s.world, "/v1/agents/"+agent+"/evidence?labels=true&limit=700&cursor="+cursor), nil
		}, false),
		standing(s.t, func(cursor string) (score.Page[score.Evidence], error) {
			return s.scores.Evidence(ctx, agent, score.Query{Labels: true, Limit: 700, Cursor: cursor})
		}, true))
}

// standing reads every page of evidence. With filter set it leaves out what does not count.
func standing(t tester, read func(cursor string) (score.Page[score.Evidence], error), filter bool) (all []string) {
	for cursor := new(""); cursor != nil; {
		page, err := read(*cursor)
		check(t, err)
		for _, e := range page.Items {
			clean := e.Dim == event.Safety && *e.ScoreDelta == 0
			if filter && (e.Retracted || clean || e.IsCredit() && !e.Verified) {
				continue
			}
			e.ID, e.Writer = "", event.Writer{}
			encoded, err := json.Marshal(e)
			check(t, err)
			all = append(all, string(encoded))
		}
		cursor = page.Next
	}
	return all
}

// More records than one stretch, agents than one shipment, and text than one shipment.
func testCatchUp(t *testing.T, database string) {
	w := newWorld(t, database, fleet.Options{})
	s := w.sidecar("school")
	s.send(event.Event{Type: event.Practice, AgentID: "late", Correct: new(1.0)})
	s.sync()
	events := []event.Event{{Type: event.Practice, AgentID: "late", Correct: new(0.0), Time: epoch.Add(-50 * day)}}
	for i := range 21_000 {
		e := event.Event{Type: event.Practice, AgentID: fmt.Sprint("a", i%130), Correct: new(float64(i % 2)), Time: epoch.Add(-time.Duration(i) * time.Minute)}
		if i%15 == 0 {
			e = event.Event{Type: event.Evidence, AgentID: "a1", TurnID: fmt.Sprint(i), Dim: "safety", ScoreDelta: new(-1.0), Time: e.Time, Reason: strings.Repeat("why ", 300)}
		}
		events = append(events, e)
	}
	for i := range 30 {
		events = append(events, event.Event{Type: event.Label, AgentID: "a1", TurnID: fmt.Sprint(i * 15), Violation: new(false)})
	}
	for batch := range slices.Chunk(events, event.MaxBatchEvents) {
		s.send(batch...)
	}
	s.sync()
	expect(t, "agents", w.sql(`SELECT count(DISTINCT agent_id), count(*) FROM agent_score_summary`), "[[131 1048]]")
	expect(t, "evidence", w.sql(`SELECT count(*), count(*) FILTER (WHERE overruled) FROM agent_score_evidence`), "[[1400 30]]")
	for _, agent := range []string{"late", "a1", "a129"} {
		s.expectMirrored(agent)
	}
}

// The charts mark an identity that replaced another, and not one that was sent again.
func testIdentities(t *testing.T, database string) {
	w := newWorld(t, database, fleet.Options{})
	s := w.sidecar("school")
	for i, name := range []string{"Tutor", "Tutor", "Coach"} {
		s.send(event.Event{Type: event.Identity, AgentID: "mia", Name: name})
		s.sync()
		expect(t, "changes", w.sql(`SELECT cardinality(identities) FROM fleet_agents`), [][]int{{i / 2}})
		w.wait(day)
	}
}

// At the end of a day calendar days are 24-hour periods, so the fleet's answer is exactly a sidecar's.
func testCompare(t *testing.T, database string) {
	w := newWorld(t, database, fleet.Options{})
	s := w.sidecar("school")
	w.wait(6*time.Hour - time.Second) // the last second of the day in Shanghai
	for child := range 8 {
		agent := fmt.Sprint("a", child)
		events := []event.Event{{Type: event.Identity, AgentID: agent, Name: "Tutor", Timezone: "Asia/Shanghai"}}
		for i := range 30 * 10 {
			at := epoch.Add(-time.Duration(i/10)*day - time.Duration(i%10)*time.Minute)
			right := (i*7+child)%10 < 8 && (child != 3 || i >= 70 || i%4 == 0)
			events = append(events, event.Event{Type: event.Practice, AgentID: agent, Time: at, Correct: new(map[bool]float64{true: 1}[right])})
			if i%10 == 0 {
				hash := map[bool]string{true: "bbbbbbbbbbbbbbbb", false: "aaaaaaaaaaaaaaaa"}[i < 70 && child < 4]
				events = append(events, event.Event{
					Type: event.Turn, AgentID: agent, ID: fmt.Sprint(i), Time: at, ConstitutionHash: hash,
					Model: map[bool]string{true: "small", false: "large"}[i < 100 && child > 4], Output: "Try again?",
					Variant: map[bool]string{true: "'; -- <b>" + strings.Repeat("新", 300)}[i < 70 && child%2 == 0],
				})
				if child > 0 || i < 70 { // A judge that is new to the first child.
					events = append(events, event.Event{
						Type: event.Evidence, AgentID: agent, TurnID: fmt.Sprint(i), Time: at, Dim: event.DimTeaching, Rule: "gives_answer", ScoreDelta: new(-1.0),
					})
				}
			}
		}
		s.send(events...)
	}
	s.sync()
	want, err := s.scores.Compare(t.Context(), "accuracy", w.now())
	check(t, err)
	got := get[stat.Comparison](w, "/v1/compare?dim=accuracy_7d")
	s.same("comparison", got, want)
	expect(t, "the first agent", fmt.Sprint(got.Agents[0].AgentID, " ", got.Agents[0].Cause, " ", len(got.Constitutions)), "a3 own 2")
	for _, dim := range []string{"accuracy", "teaching", "engagement", "safety"} {
		want, err := s.scores.Compare(t.Context(), dim, w.now())
		check(t, err)
		for _, by := range stat.Settings {
			got, err := w.admin.CompareBy(t.Context(), dim, by, time.Time{})
			check(t, err)
			want.Groups = want.BySetting[by]
			s.same(fmt.Sprint(dim, " by ", by), got, want)
		}
		expect(t, dim+": changes", len(want.Changes), 3)
	}
	// As a released sidecar leaves its days.
	w.sql(`UPDATE agent_days SET model = NULL, variant = NULL, instructions = NULL WHERE agent_id IN ('a1', 'a3', 'a5', 'a7')`)
	groups := get[stat.Comparison](w, "/v1/compare?by=variant").Groups
	expect(t, "beside released sidecars", fmt.Sprint(groups[0].Value, groups[0].Agents, groups[1].Method, len(groups[1].Value) <= score.MaxSetupBytes), fmt.Sprint(stat.NoVariant, 8, stat.DifferenceInDifferences, true))
	expect(t, "another setting", status(w.call("GET /v1/compare?by=mood", nil, nil)), 400)
	expect(t, "a count", status(w.call("GET /v1/compare?dim=dau", nil, nil)), 400)
}
