package score

import (
	"slices"
	"strconv"
	"strings"

	"github.com/teachclaw/substrate/score/internal/dimension"
	"github.com/teachclaw/substrate/score/say"
)

// A scoring is one version of the definitions. A snapshot names the one that made it, and is recomputed under it.
//
// To add a dimension or an alert, append its definition to [dimension.All] or alertDefinitions, with a version one
// above the last release's highest. Scoreboards, prompts, notices and the dashboard take it from there.
// To change a released one, leave it and all that it calls as they are, and append another of the same name.
type scoring struct {
	version    int
	dimensions []*dimension.Dimension
	keys       []Key
	alerts     []*alertDefinition
}

var (
	// scorings holds every version that this build knows, from 1 on.
	scorings = scoringsOf(dimension.All, alertDefinitions)
	// current is the version under which scores are worked out and shown.
	current = scorings[len(scorings)-1]
)

// scoringsOf returns the versions from 1 to the highest that a definition names.
func scoringsOf(dimensions []*dimension.Dimension, alerts []*alertDefinition) (all []*scoring) {
	for version, more := 1, true; more; version++ {
		s := &scoring{version: version}
		var laterDimension, laterAlert bool
		s.dimensions, laterDimension = inForce(dimensions, version, func(d *dimension.Dimension) (string, int) { return d.Name, d.Since })
		s.alerts, laterAlert = inForce(alerts, version, func(a *alertDefinition) (string, int) { return a.kind, a.since })
		for _, d := range s.dimensions {
			for _, v := range d.Values {
				s.keys = append(s.keys, Key{Name: d.Key(v), Dim: d.Name, Period: v.Period, Ratio: d.Ratio, Chinese: v.Chinese, English: v.English})
			}
		}
		all, more = append(all, s), laterDimension || laterAlert
	}
	return all
}

// inForce returns a table's definitions as of a version, and whether it has later ones.
// A definition takes the place of the one before it in the table that has its name.
func inForce[T any](table []T, version int, identify func(T) (name string, since int)) (chosen []T, later bool) {
	places := map[string]int{}
	for _, definition := range table {
		name, since := identify(definition)
		place, supersedes := places[name]
		switch {
		case since > version:
			later = true
		case supersedes:
			chosen[place] = definition
		default:
			places[name] = len(chosen)
			chosen = append(chosen, definition)
		}
	}
	return chosen, later
}

// A Key describes one of a scoreboard's values.
type Key struct {
	Name   string // "accuracy_7d"
	Dim    string // "accuracy"
	Period string // "7d" or "all"
	Ratio  bool   // a share from 0 to 1, not a count
	// Chinese and English are what people and agents call it, period included.
	Chinese, English string
}

// The keys that alerts are made of.
const (
	safetyKey      = "safety_7d"
	engagementKey  = "engagement_7d"
	accuracyKey    = "accuracy_7d"
	accuracyAllKey = "accuracy_all"
)

// Keys returns a scoreboard's values in the order in which they are shown.
func Keys() []Key { return slices.Clone(current.keys) }

// Dimensions returns the dimensions' names, without periods.
func Dimensions() (names []string) {
	for _, d := range current.dimensions {
		names = append(names, d.Name)
	}
	return names
}

// Title returns what the value is called, with its period.
func (k Key) Title(l say.Language) string { return l.T(k.English, k.Chinese) }

// ShortTitle returns what the value is called, without its period.
func (k Key) ShortTitle(l say.Language) string {
	title, _, _ := strings.Cut(k.Title(l), l.T(" (", "（"))
	return title
}

// Figure writes one of the key's values, or says that there is none.
func (k Key) Figure(l say.Language, value *float64) string {
	switch {
	case value == nil:
		return l.T("no data", "暂无数据")
	case k.Ratio:
		return strconv.FormatFloat(*value, 'f', 2, 64)
	}
	return strconv.FormatFloat(*value, 'f', -1, 64)
}

// IsAmong reports whether a list names the key, with or without its period.
func (k Key) IsAmong(names []string) bool {
	return slices.Contains(names, k.Name) || slices.Contains(names, k.Dim)
}
