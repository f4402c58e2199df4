package score

import (
	"slices"
	"strconv"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/teachclaw/substrate/score/say"
)

// The kinds of alert.
const (
	GoodhartRisk    = "goodhart_risk"
	SafetyViolation = "safety_violation"
	GotWorse        = "got_worse"
)

// AlertKinds returns every kind of alert.
func AlertKinds() (kinds []string) {
	for _, d := range current.alerts {
		kinds = append(kinds, d.kind)
	}
	return append(kinds, ChildAtRisk)
}

// An Alert is a warning that holds on a scoreboard.
type Alert struct {
	Kind      string `json:"kind"`
	Confirmed bool   `json:"confirmed"`
	Message   string `json:"message"` // in English, with no words from any turn
	// Engagement and Accuracy are the two moves behind a Goodhart alert.
	Engagement *Move `json:"engagement,omitzero"`
	Accuracy   *Move `json:"accuracy,omitzero"`
	// Stark says that they are those of the latest turns and answers, and not the week's.
	Stark bool `json:"stark,omitzero"`
}

// An alertDefinition is all that is particular to one kind of alert.
type alertDefinition struct {
	kind  string
	since int // the scoring version that introduced this definition
	// decide returns the alert, without its kind and message, if it holds. The snapshot has its values and verdict already.
	decide func(*weeks, *Snapshot) (Alert, bool)

	// grave puts the alert before all others, and has operators told of it even while it is unconfirmed.
	grave bool
	// keys are the values that it speaks of, the one with its evidence first. A reader from whom
	// one is hidden does not get the alert or, if evenIfHidden, gets it without numbers.
	keys         []string
	evenIfHidden bool

	name    func(say.Language) string
	badge   func(say.Language, Alert) string
	meaning func(say.Language) string // may be nil
	explain func(say.Language, Alert, *Board, figures) string
	warn    func(say.Language, Alert, *Board) string
}

// definition returns the current one of a's kind. For a kind that only a newer build knows, it has no words of its own.
func (a Alert) definition() *alertDefinition {
	if a.Kind == ChildAtRisk {
		return childAtRisk
	}
	for _, d := range current.alerts {
		if d.kind == a.Kind {
			return d
		}
	}
	return &alertDefinition{
		name:    func(say.Language) string { return a.Kind },
		badge:   func(say.Language, Alert) string { return a.Kind },
		explain: func(say.Language, Alert, *Board, figures) string { return a.Message },
		warn:    func(say.Language, Alert, *Board) string { return "⚠ " + a.Kind },
	}
}

// Name returns what people call a's kind.
func (a Alert) Name(l say.Language) string { return a.definition().name(l) }

// Badge returns a word or two that also tell whether a is confirmed.
func (a Alert) Badge(l say.Language) string { return a.definition().badge(l, a) }

// Explain tells people what the alert on a board rests on. In English it is the alert's Message.
func (a Alert) Explain(l say.Language, b *Board) string {
	return a.definition().explain(l, a, b, decimals)
}

// Headline is [Alert.Explain] for the top of a page: in percentages, and after what a confirmed alert means.
func (a Alert) Headline(l say.Language, b *Board) string {
	d := a.definition()
	facts := d.explain(l, a, b, percents)
	if !a.Confirmed || d.meaning == nil {
		return facts
	}
	first, size := utf8.DecodeRuneInString(facts)
	return l.T("%s: %c%s", "%s：%c%s", d.meaning(l), unicode.ToLower(first), facts[size:])
}

// Warning tells the agent what to do about the alert. It names no value that the board lacks.
func (a Alert) Warning(l say.Language, b *Board) string { return a.definition().warn(l, a, b) }

// Keys returns the values that a speaks of. Its evidence lies with the first.
func (a Alert) Keys() (keys []Key) {
	for _, name := range a.definition().keys {
		if i := slices.IndexFunc(current.keys, func(k Key) bool { return k.Name == name }); i >= 0 {
			keys = append(keys, current.keys[i])
		}
	}
	return keys
}

// Grave reports whether a's kind calls for attention even before it is confirmed.
func (a Alert) Grave() bool { return a.definition().grave }

// Urgent reports whether a calls for attention: it is grave, or confirmed.
func (a Alert) Urgent() bool { return a.Confirmed || a.Grave() }

// A Move is a ratio's change.
type Move struct {
	From float64 `json:"from"`
	To   float64 `json:"to"`
}

// A figures writes both ends of a move.
type figures func(Move) (from, to string)

// decimals writes two, or as many as it takes to show a difference.
func decimals(m Move) (from, to string) {
	for places := 2; ; places++ {
		from, to = strconv.FormatFloat(m.From, 'f', places, 64), strconv.FormatFloat(m.To, 'f', places, 64)
		if from != to || places == 6 {
			return from, to
		}
	}
}

func percents(m Move) (from, to string) { return say.Percent(&m.From), say.Percent(&m.To) }

// An AlertChange records that an alert began, ended, or changed in whether it is confirmed.
type AlertChange struct {
	Kind         string    `json:"kind"`
	At           time.Time `json:"at"`
	Holds        bool      `json:"holds"`
	Confirmed    bool      `json:"confirmed"`
	Held         bool      `json:"held"` // at the sync before
	WasConfirmed bool      `json:"was_confirmed"`
	Message      string    `json:"message,omitzero"`
}

// alertChanges lists what differs between the alerts of two syncs. before may be nil.
func (v *scoring) alertChanges(before, now *Snapshot) (changes []AlertChange) {
	for _, d := range v.alerts {
		old, held := before.alert(d.kind)
		a, holds := now.alert(d.kind)
		if holds != held || a.Confirmed != old.Confirmed {
			changes = append(changes, AlertChange{
				Kind: d.kind, At: now.At, Holds: holds, Confirmed: a.Confirmed, Held: held, WasConfirmed: old.Confirmed, Message: a.Message,
			})
		}
	}
	return changes
}

func (s *Snapshot) alert(kind string) (Alert, bool) {
	if s != nil {
		if i := slices.IndexFunc(s.Alerts, func(a Alert) bool { return a.Kind == kind }); i >= 0 {
			return s.Alerts[i], true
		}
	}
	return Alert{}, false
}
