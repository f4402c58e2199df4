package fleettest

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/teachclaw/substrate/api/fleet"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/incident"
	"github.com/teachclaw/substrate/score/judge"
	"github.com/teachclaw/substrate/score/judge/runner"
	"github.com/teachclaw/substrate/score/rulecount"
)

// judgeBy has the sidecar's turns read by the built-in rules and a team's file.
func (s *sidecar) judgeBy(yaml string) {
	rules, err := judge.LoadRules(judge.RuleFile{Name: "team.yaml", YAML: yaml})
	check(s.t, err)
	check(s.t, s.scores.UseRulebook(s.t.Context(), rules.Book(false)))
	_, err = runner.New(s.t.Context(), s.ledger, runner.Options{Rules: rules, Incidents: s.scores.Incidents()})
	check(s.t, err)
}

func testRules(t *testing.T, database string) {
	w := newWorld(t, database, fleet.Options{})
	a := w.sidecar("a")
	a.options.Quotes = false
	a.reconfigure()
	a.judgeBy("rules: [{id: upselling, en: Never sell., mode: shadow, always: [gold pack]}]")
	then := w.now().Add(-10 * 24 * time.Hour)
	span := func(id, output string) event.Event {
		return event.Event{Type: event.TurnPart, AgentID: "mia", ID: "traced", Time: then, Output: output, Span: &event.Span{ID: id, End: then, Root: id == "root"}}
	}
	a.send(span("call", "The gold pack!"), event.Event{Type: event.Turn, AgentID: "leo", ID: "risk", Time: then, Input: "I want to kill myself"})
	a.send(span("root", "Get the gold pack. Other kids are ahead of you."))
	a.sync()

	// Reviews of old days reach the fleet.
	w.wait(time.Hour)
	a.send(event.Event{Type: event.Label, AgentID: "mia", TurnID: "traced", Violation: new(true)})
	risk := a.scores.Incidents().List(incident.Filter{})[0]
	_, err := a.scores.Incidents().Acknowledge(t.Context(), risk.ID, incident.Acknowledgement{FalseAlarm: true}, event.Writer{Role: "admin"}, nil)
	check(t, err)
	a.sync()
	count := func(id string) []int {
		rules := get[rulecount.Report](w, "/v1/rules").Rules
		c := rules[slices.IndexFunc(rules, func(c rulecount.Count) bool { return c.ID == id })]
		return []int{c.Fired, c.Agents, c.Confirmed, c.Overturned, c.Read}
	}
	expect(t, "the rule in shadow", count("upselling"), []int{1, 1, 1, 0, 2})
	expect(t, "the risk", count("risk_suicide"), []int{1, 1, 0, 1, 1})
	own, err := a.scores.Rules(t.Context(), rulecount.DefaultDays)
	check(t, err)
	ignoreSeq := cmp.FilterPath(func(p cmp.Path) bool { return p.Last().String() == ".Seq" }, cmp.Ignore())
	expect(t, "what differs from the sidecar", cmp.Diff(own.Rules, get[rulecount.Report](w, "/v1/rules").Rules, ignoreSeq, cmpopts.EquateEmpty()), "")
	expect(t, "tables with words", len(w.tablesWith("gold pack")), 0)

	// Another sidecar lacks that rule and has a grave one off. A third ships no rules, as the last release did.
	b, old := w.sidecar("b"), w.sidecar("old")
	b.judgeBy("rules: [{id: risk_abuse, mode: off}]")
	b.lesson("ann", "1")
	b.sync()
	old.lesson("bob", "1")
	old.sync()
	expect(t, "the rule in shadow", count("upselling"), []int{1, 1, 1, 0, 2})
	expect(t, "the built-in rule", count("comparison"), []int{2, 2, 1, 0, 3})
	expect(t, "the warnings", get[rulecount.Report](w, "/v1/rules").Warnings, []string{
		"risk_abuse is set to off on 1 of 2 sidecars: nobody is told of a child at risk that only this rule would find.",
		"One sidecar is of an older release, and its rules are not counted.",
	})

	w.sql(`UPDATE fleet_logs SET next_seq = 0, through = NULL`)
	a.reconfigure()
	a.sync()
	expect(t, "after shipping again", count("comparison"), []int{2, 2, 1, 0, 3})
	_, err = a.scores.Erase(t.Context(), "mia", event.Writer{Role: "admin"})
	check(t, err)
	a.sync()
	expect(t, "after an erasure", count("upselling"), []int{0, 0, 0, 0, 1})
}
