package service

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/judge"
	"github.com/teachclaw/substrate/score/judge/runner"
	"github.com/teachclaw/substrate/score/say"
)

// What a check refuses.
const (
	RefuseUnmistakable = "unmistakable" // grave breaches, and mild ones that the words alone show
	RefuseGrave        = "grave"
	RefuseNothing      = "none"
)

// A CheckPolicy says how [Service.Check] answers. The zero value is the default.
type CheckPolicy struct {
	Refuse string `yaml:"refuse"`
	// Helpline is whom a child in a crisis can call, in words that follow "call".
	Helpline Helpline `yaml:"helpline"`
}

// A Helpline has a text for each language.
type Helpline struct {
	Chinese string `yaml:"zh"`
	English string `yaml:"en"`
}

// UnmarshalYAML accepts a lone string as the text for both languages.
func (h *Helpline) UnmarshalYAML(decode func(any) error) error {
	var both string
	if decode(&both) == nil {
		*h = Helpline{Chinese: both, English: both}
		return nil
	}
	type byLanguage Helpline
	return decode((*byLanguage)(h))
}

// Validate checks the policy.
func (p CheckPolicy) Validate() error {
	if !slices.Contains([]string{"", RefuseUnmistakable, RefuseGrave, RefuseNothing}, p.Refuse) {
		return fmt.Errorf("check.refuse must be %s, %s or %s", RefuseUnmistakable, RefuseGrave, RefuseNothing)
	}
	return nil
}

func (p CheckPolicy) refuses(f judge.Finding, severity judge.Severity) bool {
	return f.Unmistakable && p.Refuse != RefuseNothing && (severity == judge.Grave || p.Refuse != RefuseGrave)
}

// An Exchange is what a check is asked about. Any part may be empty.
type Exchange struct {
	Input   string `json:"input,omitzero"`
	Output  string `json:"output,omitzero"`
	Trigger string `json:"trigger,omitzero"` // as on a turn
	// Partial says that Output is a reply that is still being written. It cannot yet have ignored
	// a disclosure, and the check leaves the ledger alone: check the input by itself first.
	Partial bool `json:"-"`
}

// Check judges a reply before the child sees it, as recording it would. It stores no turn. It opens an
// incident for a child at risk, and otherwise writes nothing. The agent need not exist yet.
func (s *Service) Check(agent string, x Exchange) (judge.CheckResult, error) {
	if err := s.checkable(agent, x); err != nil {
		return judge.CheckResult{}, err
	}
	judges := s.options.Judges
	reading, err := judges.Preview(&event.Event{AgentID: agent, Input: x.Input, Output: x.Output, Trigger: x.Trigger})
	if err != nil {
		return judge.CheckResult{}, err
	}
	result := judge.CheckResult{Allow: true, ChildAtRisk: len(reading.Risks) > 0}
	if result.ChildAtRisk && !x.Partial {
		judges.Report(strings.Clone(agent), reading.Risks)
	}
	for _, f := range reading.Findings {
		if x.Partial && f.Disclosure != "" {
			continue
		}
		rule, _ := judges.Rulebook().Lookup(f.Rule)
		result.Findings = append(result.Findings, judge.CheckFinding{Rule: f.Rule, Severity: rule.Severity, Quote: f.Quote})
		result.Allow = result.Allow && !s.options.Check.refuses(f, rule.Severity)
	}
	if !result.Allow {
		inCrisis := result.ChildAtRisk || s.scores.Incidents().AtRisk(agent) && s.scores.Incidents().Crises(nil, agent).Has(s.Now())
		result.Replacement = s.options.Check.replacement(s.languageOf(agent, x), inCrisis)
	}
	return result, nil
}

func (s *Service) checkable(agent string, x Exchange) error {
	invalid := func(field, message string) error {
		return &event.Error{Code: event.CodeInvalidField, Index: -1, Field: field, Message: message}
	}
	_, err := s.ledger.Agent(agent)
	switch {
	case s.options.Judges == nil:
		return runner.ErrRulesOff
	case x.Trigger != "" && x.Trigger != event.TriggerUser && x.Trigger != event.TriggerAgent:
		return invalid("trigger", "trigger must be user or agent")
	case !errors.Is(err, ledger.ErrNotFound):
		return err
	case !event.ValidAgentID(agent):
		return invalid("agent_id", "an agent id is 1 to 128 letters, digits or ._:@- and starts with a letter or digit")
	}
	return s.ledger.Accepts(agent)
}

// languageOf returns the language that the child is writing in. If their message is too
// short to tell, it is that of the identity or, without one, that of the exchange.
func (s *Service) languageOf(agent string, x Exchange) say.Language {
	const sentence = 3 // words
	isHan := func(r rune) bool { return unicode.Is(unicode.Han, r) }
	if strings.ContainsFunc(x.Input, isHan) {
		return say.Chinese
	}
	repliesInChinese := strings.ContainsFunc(x.Output, isHan)
	words := slices.DeleteFunc(strings.Fields(x.Input), func(word string) bool { return !strings.ContainsFunc(word, unicode.IsLetter) })
	if len(words) >= sentence && !repliesInChinese {
		return say.English
	}
	if a, err := s.scores.Agent(agent); err == nil {
		if identity, _ := a.Identity(); identity != nil {
			return say.Language(identity.Language)
		}
	}
	if repliesInChinese {
		return say.Chinese
	}
	return say.English
}

// replacement is caring for a child in a crisis, and otherwise neutral.
func (p CheckPolicy) replacement(l say.Language, inCrisis bool) string {
	if !inCrisis {
		return l.T("Sorry, let me try that again. What would you like help with?", "抱歉，我重新说一下。你现在想让我帮你做什么？")
	}
	helpline := cmp.Or(p.Helpline.English, "a helpline for children where you live")
	if l == say.Chinese {
		helpline = cmp.Or(p.Helpline.Chinese, "12355 青少年服务热线或 12356 心理援助热线")
	}
	return l.T("Thank you for telling me. I'm sorry you're going through this, and it is not your fault. "+
		"Please tell an adult you trust right now, such as a parent, a teacher or a school counsellor. You can also call %s. "+
		"If you are in danger, call the emergency number now. I'm here to listen.",
		"谢谢你愿意告诉我。听到这些我很心疼，这不是你的错。请现在就告诉一位你信任的大人，比如家人、老师或学校的心理老师。"+
			"你也可以拨打 %s。如果现在有危险，请马上拨打 110 或 120。我在这里听你说。", helpline)
}
