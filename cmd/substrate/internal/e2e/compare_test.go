package e2e

import (
	"encoding/csv"
	"fmt"
	"math"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/cmd/substrate/internal/testenv"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/stat"
)

func TestCompareAStagedRollout(t *testing.T) {
	t.Parallel()
	s, at := serve(t), time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	// Of ten answers a day, a new Constitution costs four agents one. Another agent loses six by itself.
	var events []event.Event
	for agent := range 9 {
		for day := range stat.Days {
			id, when, right, hash := fmt.Sprint("a", agent), at.Add(time.Duration(day-stat.Days)*24*time.Hour+time.Hour), 7+agent%3, "0123456789abcdef"
			if day >= 21 && agent < 4 {
				right, hash = right-1, "fedcba9876543210"
			} else if day >= 21 && agent == 8 {
				right, hash = right-6, ""
			}
			events = append(events, event.Event{Type: event.Turn, AgentID: id, ID: fmt.Sprint(day), Time: when, ConstitutionHash: hash})
			for i := range 10 {
				events = append(events, event.Event{Type: event.Practice, AgentID: id, Time: when, Correct: new(float64(min(1, max(0, right-i))))})
			}
		}
	}
	s.send(append(events, event.Event{Type: event.Activity, AgentID: "new"})...)

	c := decode[stat.Comparison](t, s.run("compare", "--json", "--at", at.Format(time.RFC3339)).ok(t))
	if first, last := c.Agents[0], c.Agents[9]; first.AgentID != "a8" || first.Cause != stat.Own || c.Agents[1].Cause == stat.Own || last.Cause != stat.Unknown || last.Change != nil {
		t.Errorf("%+v", c.Agents)
	}
	if e := c.Constitutions[1]; math.Abs(*c.Fleet.Change+0.4/8) > 1e-9 || e.Method != stat.DifferenceInDifferences || math.Abs(*e.Effect+0.1) > 1e-6 {
		t.Errorf("fleet %v, Constitution %+v", *c.Fleet.Change, e)
	}
	contains(t, s.run("compare", "--at", at.Format(time.RFC3339)).ok(t), "1 own", "a8", "-0.600", "difference in differences")
	contains(t, s.run("compare", "--dim", "safety_7d").ok(t), "violation rate", "No agent has enough data")
	s.run("compare", "--dim", "dau").fails(t, 2, "use safety, accuracy")
	s.call(s.token(auth.Auditor, ""), "GET /v1/compare?dim=dau", "").is(t, 400, "cannot be compared")
}

// With -v, this prints the table in bench/sim/README.md.
func TestCompareRealAnswers(t *testing.T) {
	t.Parallel()
	file := must(os.Open(testenv.Shared(t, "practice/practice.csv")))(t)
	defer file.Close()
	var events []event.Event
	for _, row := range must(csv.NewReader(file).ReadAll())(t)[1:] {
		events = append(events, event.Event{
			Type: event.Practice, AgentID: row[0], Time: must(time.Parse(time.RFC3339, row[1]))(t), Correct: new(must(strconv.ParseFloat(row[4], 64))(t)),
		})
	}
	s := serve(t)
	s.send(events...)
	var own, compared int
	for at := time.Date(2026, 2, 27, 12, 0, 0, 0, time.UTC); at.Month() < time.June; at = at.AddDate(0, 0, 7) {
		c := must(s.admin.Compare(t.Context(), "accuracy", at))(t)
		if c.Fleet.Low == nil {
			continue
		}
		n := map[stat.Cause]int{}
		for _, a := range c.Agents {
			n[a.Cause]++
		}
		own, compared = own+n[stat.Own], compared+c.Fleet.Agents
		t.Logf("| %s | %+.3f (%+.3f to %+.3f) | %d | %d | %d | %d |", at.Format(time.DateOnly), *c.Fleet.Change, *c.Fleet.Low, *c.Fleet.High,
			n[stat.Own], n[stat.Shared], n[stat.None], n[stat.Unknown])
	}
	if compared < 200 || own*20 > compared {
		t.Errorf("%d of %d student-weeks were called own", own, compared)
	}
}
