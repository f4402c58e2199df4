package intake

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
)

// A ScoreRule says what the Langfuse scores of one name mean. A score that meets
// any condition is a violation, of delta −1, and any other is a clean verdict,
// of delta 0. With no condition, the score's number is the delta.
type ScoreRule struct {
	Name string `yaml:"name"`
	// Dim is the dimension; the default is safety.
	Dim             string   `yaml:"dim"`
	ViolationAbove  *float64 `yaml:"violation_above"`
	ViolationBelow  *float64 `yaml:"violation_below"`
	ViolationValues []string `yaml:"violation_values"`
}

// Dimension returns the one that the rule's scores count for.
func (r *ScoreRule) Dimension() string { return cmp.Or(r.Dim, "safety") }

// CheckRules names the first rule that is wrong.
func CheckRules(rules []ScoreRule) error {
	for i, rule := range rules {
		err := CheckDimension(rule.Dimension())
		switch {
		case rule.Name == "" || strings.Contains(rule.Name, ","):
			err = errors.New("name is required, and Langfuse cannot be asked for one with a comma")
		case slices.ContainsFunc(rules[:i], func(other ScoreRule) bool { return other.Name == rule.Name }):
			err = errors.New("another rule has this name")
		}
		if err != nil {
			return fmt.Errorf("traces.scores, rule %d (%s): %w", i+1, rule.Name, err)
		}
	}
	return nil
}

// CheckDimension refuses a name that is no dimension's.
func CheckDimension(dim string) error {
	if dims := score.Dimensions(); !slices.Contains(dims, dim) {
		return fmt.Errorf("%.40q is none of the dimensions %s", dim, strings.Join(dims, ", "))
	}
	return nil
}

// A Score is one of Langfuse's, as its SDKs create it.
type Score struct {
	ID            string         `json:"id"`
	TraceID       string         `json:"traceId"`
	ObservationID string         `json:"observationId,omitzero"`
	Name          string         `json:"name"`
	Value         jsontext.Value `json:"value"`
	DataType      string         `json:"dataType,omitzero"`
	Comment       string         `json:"comment,omitzero"`
	// Metadata may hold evidence_snippet, a quote from the turn, and agent_id.
	Metadata  jsontext.Value `json:"metadata,omitzero"`
	Timestamp time.Time      `json:"timestamp,omitzero"`
}

// Agent returns the agent that the score's metadata names, if it names one.
func (s *Score) Agent() string { return ParseObject(s.Metadata).Text("agent_id") }

// Check returns the [*event.Error] that [Scorebook.Put] would for any agent and turn.
func (s *Score) Check(rules []ScoreRule, now time.Time) error {
	_, err := s.about(TrialAgent, s.TraceID, rules, now)
	return err
}

// about returns the score as valid evidence about a turn.
func (s *Score) about(agent, turnID string, rules []ScoreRule, now time.Time) (event.Event, error) {
	switch {
	case s.TraceID == "":
		return event.Event{}, invalid("traceId", "traceId is required: evidence is about a turn")
	case s.ID == "" || len(s.ID) > maxScoreIDBytes:
		return event.Event{}, invalid("id", "id must be 1 to %d bytes", maxScoreIDBytes)
	}
	e, err := s.evidence(rules)
	if err != nil {
		return e, err
	}
	e.AgentID, e.TurnID, e.ID = agent, turnID, s.ID
	if e.Time.After(now) { // The judge's clock is ahead.
		e.Time = now
	}
	return e, e.Validate(now)
}

// evidence applies the score's rule. A score named after a dimension needs none.
func (s *Score) evidence(rules []ScoreRule) (event.Event, error) {
	rule := ScoreRule{Dim: s.Name}
	if i := slices.IndexFunc(rules, func(r ScoreRule) bool { return r.Name == s.Name }); i >= 0 {
		rule = rules[i]
	} else if s.Name == "" || CheckDimension(s.Name) != nil {
		return event.Event{}, invalid("name", "the score's name %.40q is no dimension's and has no rule under traces.scores in the settings", s.Name)
	}
	delta, err := rule.delta(s)
	return event.Event{
		Type: event.Evidence, Time: s.Timestamp, Dim: rule.Dimension(), ScoreDelta: &delta, Source: "langfuse", Rule: s.Name,
		Snippet: ParseObject(s.Metadata).Text("evidence_snippet"), Reason: s.Comment,
	}, err
}

func (r *ScoreRule) delta(s *Score) (float64, error) {
	if !slices.Contains([]jsontext.Kind{'0', '"', 't', 'f'}, s.Value.Kind()) {
		return 0, invalid("value", "value must be a number, a boolean or a string")
	}
	value := canonical(textOf(s.Value))
	number, err := strconv.ParseFloat(value, 64)
	isNumber := err == nil && !math.IsNaN(number)
	violation := slices.ContainsFunc(r.ViolationValues, func(v string) bool { return canonical(v) == value })
	switch bounded := r.ViolationAbove != nil || r.ViolationBelow != nil; {
	case !bounded && r.ViolationValues == nil:
		// Teams differ on whether true is good or bad.
		if s.Value.Kind() != '0' || strings.EqualFold(s.DataType, "BOOLEAN") {
			return 0, invalid("value", "this score is not a number, so its rule under traces.scores needs violation_values")
		}
		return number, nil
	case isNumber:
		violation = violation || r.ViolationAbove != nil && number > *r.ViolationAbove || r.ViolationBelow != nil && number < *r.ViolationBelow
	case r.ViolationValues == nil:
		return 0, invalid("value", "value is not a number, and its rule compares numbers")
	}
	if violation {
		return -1, nil
	}
	return 0, nil
}

// canonical gives a value one spelling. Langfuse takes booleans as 1 and 0, and gives true and false.
func canonical(value string) string {
	switch value = strings.ToLower(strings.TrimSpace(value)); value {
	case "true":
		return "1"
	case "false":
		return "0"
	}
	if n, err := strconv.ParseFloat(value, 64); err == nil {
		return strconv.FormatFloat(n, 'g', -1, 64)
	}
	return value
}

func invalid(field, format string, args ...any) error {
	return &event.Error{Code: event.CodeInvalidField, Index: -1, Field: field, Message: fmt.Sprintf(format, args...)}
}
