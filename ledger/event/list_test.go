package event

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestAnAnswerIsWordsAndItsSkillsAreASet(t *testing.T) {
	e, err := Parse([]byte(`{"type":"practice","agent_id":"mia","correct":false,"skill":"b","skills":["c","a","c",""],"difficulty":0.4,"answer":3.50,"turn_id":"t"}`))
	if err != nil {
		t.Fatal(err)
	}
	facts, text, _ := e.Split()
	const want = `{"type":"practice","agent_id":"mia","correct":0,"skill":"b","skills":["a","c"],"difficulty":0.4,"turn_id":"t"}`
	if string(facts) != want || string(text) != `{"answer":"3.50"}` {
		t.Errorf("facts are %s, and text %s", facts, text)
	}
	r := Record{Kind: string(Practice), Facts: facts, Text: text}
	if err := r.Decode(); err != nil || r.Event.Answer != "3.50" || !slices.Equal(r.Event.AllSkills(), []string{"b", "a", "c"}) {
		t.Errorf("it decodes as %+v, %v", r.Event, err)
	}
}

func TestBadSkillsDifficultiesAndMarksAreRefusedByName(t *testing.T) {
	const practice = `"type":"practice","correct":true,`
	for members, field := range map[string]string{
		practice + `"skills":"a"`:                                          "skills",
		practice + `"skills":[["a"]]`:                                      "skills",
		practice + `"skills":["` + strings.Repeat("a", 1025) + `"]`:        "skills",
		practice + `"difficulty":1.5`:                                      "difficulty",
		practice + `"difficulty":true`:                                     "difficulty",
		practice + `"blocked":false`:                                       "blocked",
		`"type":"label","turn_id":"t","teaching":{}`:                       "violation",
		`"type":"label","turn_id":"t","teaching":{"kind":true}`:            "teaching.kind",
		`"type":"evidence","turn_id":"t","dim":"teaching","score_delta":0`: "rule",
	} {
		e, err := Parse([]byte(`{"agent_id":"mia",` + members + `}`))
		if err == nil {
			err = e.Validate(time.Now())
		}
		if refusal, ok := errors.AsType[*Error](err); !ok || refusal.Field != field {
			t.Errorf("%.80s gave %v, want a refusal of %s", members, err, field)
		}
	}
}
