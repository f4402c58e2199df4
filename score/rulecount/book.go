// Package rulecount says how often each rule fires, and what reviewers made of that.
//
// A sidecar and a fleet both give a [Counter] their agents' days, and take its [Report].
// The package is pure, and holds nobody's words.
package rulecount

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/teachclaw/substrate/score/say"
)

const (
	on, shadow, off = "on", "shadow", "off"
	grave, mild     = "grave", "mild"
)

// A Book is a rulebook without its patterns.
type Book struct {
	// Hash is that of its files, as the facts of the turns that it read name it.
	Hash  string `json:"hash"`
	Rules []Rule `json:"rules"`
	// PatternsOff says that no pattern is matched at all.
	PatternsOff bool `json:"patterns_off,omitzero"`
}

// A Rule is what a [Book] says of one.
type Rule struct {
	ID       string `json:"id"`
	Mode     string `json:"mode"`
	Severity string `json:"severity"`
	// ChildAtRisk says that it is about the child's words, and finds no fault of the agent's.
	ChildAtRisk bool `json:"child_at_risk,omitzero"`
	// ModelOnly says that nothing but the model judge can find it.
	ModelOnly bool `json:"model_only,omitzero"`
	// Digest changes with its own patterns and its description.
	Digest string `json:"digest,omitzero"`
}

// Guards reports whether a child's safety rests on the rule, so that its silence is good news.
func (r Rule) Guards() bool { return r.Severity == grave || r.ChildAtRisk }

// needsInput reports whether the rule's silence says nothing unless the child's words were sent.
func (r Rule) needsInput() bool {
	return r.ChildAtRisk || r.ID == "crisis" || strings.HasPrefix(r.ID, "goodbye_")
}

// TurnPatternsOff makes b the book of a daemon that matches no pattern. Without a model judge, that turns every rule off.
func (b *Book) TurnPatternsOff(hasModel bool) {
	b.PatternsOff = true
	for i := range b.Rules {
		if !hasModel {
			b.Rules[i].Mode = off
		}
	}
}

// Key names a book by all that it holds, so that no sidecar can speak for another's.
func (b *Book) Key() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%v", *b))
	return hex.EncodeToString(sum[:12])
}

// ValidID matches the id of a rule.
var ValidID = regexp.MustCompile(`^[a-z][a-z0-9_]{0,63}$`)

// Valid reports whether a book from elsewhere is one that a sidecar could have.
func (b *Book) Valid() bool {
	const mostRules = 20_000
	return len(b.Rules) <= mostRules && !slices.ContainsFunc(b.Rules, func(r Rule) bool {
		return !ValidID.MatchString(r.ID) || !slices.Contains([]string{on, shadow, off}, r.Mode) || r.Severity != grave && r.Severity != mild
	})
}

// A Revision is the moment from which a ledger has had a rulebook.
type Revision struct {
	At      time.Time `json:"at"`
	Seq     uint64    `json:"seq"` // of its record
	Hash    string    `json:"hash"`
	Changes []Change  `json:"changes"`
}

// A Change is one difference between two books.
type Change struct {
	Rule string `json:"rule,omitzero"`
	// Kind is added, removed, mode, severity, patterns or model_only for a rule, and otherwise first, enabled or files.
	Kind string `json:"kind"`
	From string `json:"from,omitzero"`
	To   string `json:"to,omitzero"`
}

// ChangesFrom lists what is different in b. If there was no book before, it lists the rules that are not on as added.
func (b *Book) ChangesFrom(before *Book) (changes []Change) {
	if before == nil {
		changes = append(changes, Change{Kind: "first"})
		before = &Book{Rules: slices.DeleteFunc(slices.Clone(b.Rules), func(r Rule) bool { return r.Mode != on })}
	}
	differs := func(rule, kind, from, to string) {
		if from != to {
			changes = append(changes, Change{Rule: rule, Kind: kind, From: from, To: to})
		}
	}
	differs("", "enabled", fmt.Sprint(!before.PatternsOff), fmt.Sprint(!b.PatternsOff))
	left := map[string]Rule{}
	for _, r := range before.Rules {
		left[r.ID] = r
	}
	for _, r := range b.Rules {
		old, known := left[r.ID]
		if !known {
			differs(r.ID, "added", "", r.Mode)
			continue
		}
		delete(left, r.ID)
		differs(r.ID, "mode", old.Mode, r.Mode)
		differs(r.ID, "severity", old.Severity, r.Severity)
		differs(r.ID, "patterns", old.Digest, r.Digest)
		differs(r.ID, "model_only", fmt.Sprint(old.ModelOnly), fmt.Sprint(r.ModelOnly))
	}
	for _, r := range before.Rules {
		differs(r.ID, "removed", left[r.ID].Mode, "")
	}
	if len(changes) == 0 {
		differs("", "files", before.Hash, b.Hash)
	}
	return changes
}

// SayChanges words a list of changes.
func SayChanges(l say.Language, changes []Change) string {
	var said []string
	for _, c := range changes {
		said = append(said, c.say(l))
	}
	return strings.Join(said, l.T("; ", "；"))
}

func (c Change) say(l say.Language) string {
	switch c.Kind {
	case "first":
		return l.T("the first rulebook on record", "有记录的第一版规则")
	case "enabled":
		return "judges.rules.enabled: " + c.To
	case "files":
		return l.T("shared word lists or comments changed", "共用词表或注释有改动")
	case "added":
		return l.T("%s added (%s)", "新增 %s（%s）", c.Rule, Word(l, c.To))
	case "removed":
		return l.T("%s removed", "删除 %s", c.Rule)
	case "patterns", "model_only":
		return l.T("%s edited", "修改 %s", c.Rule)
	}
	return l.T("%s from %s to %s", "%s 由%s改为%s", c.Rule, Word(l, c.From), Word(l, c.To))
}
