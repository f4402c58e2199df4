package fleettest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/api/fleet"
	"github.com/teachclaw/substrate/api/fleet/wire"
	"github.com/teachclaw/substrate/api/notify"
	"github.com/teachclaw/substrate/api/notify/notice"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/stat"
)

// teach sends ten answers a day for a week that ended so many weeks ago. Every child has the same items on a skill.
func (s *sidecar) teach(agent, skill string, weeksAgo, right int) {
	var events []event.Event
	for i := range 70 {
		e := event.Event{
			Type: event.Practice, AgentID: agent, Skill: skill, Item: fmt.Sprint(skill, "'\x00题", i), Correct: new(0.0),
			Time: epoch.Add(-time.Duration(7*weeksAgo+i/10)*day - time.Duration(i%10+1)*time.Minute),
		}
		if (i+int(agent[len(agent)-1]))%10 < right {
			e.Correct = new(1.0)
		}
		events = append(events, e)
	}
	s.send(events...)
}

func (s *sidecar) verdict(agent string) score.Direction {
	s.t.Helper()
	s.sync()
	return get[score.AgentVerdict](s.world, "/v1/agents/"+agent+"/verdict").Verdict.Verdict
}

func testPool(t *testing.T, database string) {
	w := newWorld(t, database, fleet.Options{})
	good, poor := w.sidecar("good"), w.sidecar("poor")
	good.teach("good", "sums", 1, 9)
	good.teach("good", "roots", 0, 4)
	poor.teach("poor", "sums", 1, 9)
	poor.teach("poor", "shapes", 0, 4)
	expect(t, "alone", []any{good.verdict("good"), poor.verdict("poor")}, "[unknown unknown]")

	ask := func(name string, s *sidecar) string {
		q := wire.PoolQuery{Origin: s.origin(), Topics: []wire.Topic{wire.TopicOf(score.Topic{Skills: []string{"roots"}})}}
		var answer wire.PoolAnswer
		if err := w.client(auth.Grant{Role: fleet.SidecarRole, Name: name}).Do(t.Context(), http.MethodPost, wire.PoolPath, nil, q, &answer); err != nil {
			return fmt.Sprint(status(err))
		}
		var told []string
		for _, p := range answer.Pooled {
			told = append(told, fmt.Sprint(p.Points, p.N, p.Children, p.New))
		}
		return strings.Join(told, "")
	}
	var others []*sidecar
	for i := range stat.MinChildren {
		expect(t, "a tally of too few other children", ask("good", good), "")
		agent := fmt.Sprint("other", i)
		s := w.sidecar(fmt.Sprint("school", i))
		s.teach(agent, "roots", 3, 4)
		s.teach(agent, "shapes", 2, 9)
		s.teach(agent, "sums", 1, 9)
		s.sync()
		others = append(others, s)
	}
	expect(t, "the others' tally", ask("good", good), "800 20 5 false")
	expect(t, "another's token", ask("poor", good), http.StatusForbidden)
	expect(t, "tables with a name", w.tablesWith("roots"), "[]")

	good.sync()
	poor.sync()
	good.close()
	good.open()
	expect(t, "with the fleet's difficulties", []any{good.verdict("good"), poor.verdict("poor")}, "[unchanged worse]")
	c := get[stat.Comparison](w, "/v1/compare")
	if a := c.Agents[0]; a.AgentID != "good" || *a.RawChange > -0.49 || *a.Change < -0.1 || *c.Agents[6].Change > -0.45 {
		t.Errorf("adjusted %v and %v, raw %v", *a.Change, *c.Agents[6].Change, *a.RawChange)
	}

	check(t, others[0].options.Erase(t.Context(), "other0"))
	others[0].sync()
	expect(t, "tables with the erased child", w.tablesWith("other0"), "[]")
	expect(t, "the tally after an erasure", ask("good", good), "")
	good.sync()
	expect(t, "without the erased child", good.verdict("good"), score.Unknown)

	var again score.Recomputer
	for r, err := range good.ledger.Records(t.Context(), 0, good.ledger.Size(), ledger.Filter{}) {
		check(t, err)
		check(t, again.Add(r))
	}
	if got := again.Result(); got.Agree < 3 || got.Differences != nil {
		t.Errorf("recomputing from one child's records: %+v", got)
	}
}

// testAttribution has a class of eight whose accuracy falls from 0.9 to 0.4.
func testAttribution(t *testing.T, database string) {
	w := newWorld(t, database, fleet.Options{})
	for name, c := range map[string]struct {
		earlier int // how many in ten other children got right of the week's items; 0 if none had met them
		want    string
	}{
		"harder": {4, "false false 0"}, "fall": {9, "true false 8"}, "new": {0, "true true 8"},
	} {
		s := w.sidecar(name)
		for i := range 8 {
			s.teach(fmt.Sprint(name, i), "before "+name, 1, 9)
			s.teach(fmt.Sprint(name, i), name, 0, 4)
			if c.earlier > 0 {
				s.teach(fmt.Sprint("senior-", name, i), name, 3, c.earlier)
			}
		}
		s.sync()
		got := get[stat.Comparison](w, "/v1/compare")
		want, err := s.scores.Compare(t.Context(), "accuracy", w.now())
		check(t, err)
		s.same(name, got, want)
		shared := slices.DeleteFunc(got.Agents, func(a stat.AgentChange) bool { return a.Cause != stat.Shared })
		expect(t, name+": moved, new material, shared", fmt.Sprint(got.Fleet.Moved, got.Fleet.NewMaterial, len(shared)), c.want)
		expect(t, name+": raw", fmt.Sprintf("%.2f", *got.Fleet.RawChange), "-0.50")
		for _, a := range want.Agents {
			check(t, w.call("DELETE /v1/agents/"+a.AgentID, nil, nil))
		}
	}
}

func testGotWorseIsTold(t *testing.T, database string) {
	var told atomic.Bool
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var n notice.Notice
		if json.UnmarshalRead(r.Body, &n) == nil && n.Type == notice.AlertBegan && n.Kind == score.GotWorse && n.AgentID == "mia" {
			told.Store(true)
		}
	}))
	defer receiver.Close()
	s := newWorld(t, database, fleet.Options{Webhook: notify.Webhook{URL: receiver.URL}}).sidecar("mia")
	s.teach("mia", "sums", 1, 9)
	s.teach("mia", "sums", 0, 3)
	s.sync()
	s.exchange()
	eventually(t, "the notice", told.Load)
}
