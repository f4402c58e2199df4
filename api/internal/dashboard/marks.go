package dashboard

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/stat"
)

// A mark is a day on which a change began.
type mark struct {
	X          position
	Sign       string
	Date, Text string
	Shift      int // in pixels, to clear the signs before it on the same day
}

var signs = map[stat.Setting]string{stat.Variant: "●", stat.Model: "▲", stat.Constitution: "§", stat.Instructions: "◆"}

// inOrder drops the characters with which a name could turn round the sentence that it is in.
func inOrder(name string) string {
	return strings.Join(strings.FieldsFunc(name, func(r rune) bool { return unicode.Is(unicode.Bidi_Control, r) }), "")
}

// began words a change to a value.
func (l language) began(setting stat.Setting, value string) string {
	value = inOrder(value)
	switch {
	case setting == stat.Instructions:
		return l.T("The instructions changed", "指令已更改")
	case setting == stat.Constitution:
		return l.T("Turns began to report Constitution %s", "轮次开始使用宪章 %s", value)
	case setting == stat.Model:
		return l.T("Model %s began", "开始使用模型 %s", value)
	case value == "" || value == stat.NoVariant:
		return l.T("The variant ended", "变体已结束")
	}
	return l.T("Variant %s began", "开始使用变体 %s", value)
}

// mark appends one, if the calendar has its date.
func (c calendar) mark(marks []mark, l language, at time.Time, sign, text string) []mark {
	date := at.Format(time.DateOnly)
	if i := slices.IndexFunc(c, func(day score.Day) bool { return day.Date == date }); i >= 0 {
		return append(marks, mark{X: c.x(i), Sign: sign, Date: l.Day(c[i].At), Text: text})
	}
	return marks
}

// marks finds where an agent's settings or its identity changed.
func (c calendar) marks(l language, d *Detail) (marks []mark) {
	var explained []time.Time
	for _, change := range d.changes() {
		setting := stat.Setting(change.Kind)
		if sign, known := signs[setting]; known {
			marks = c.mark(marks, l, change.At.In(d.Zone), sign, l.began(setting, change.To))
		}
		if setting == stat.Instructions || setting == stat.Variant {
			explained = append(explained, change.At)
		}
	}
	for _, at := range d.Identities {
		if !slices.ContainsFunc(explained, func(t time.Time) bool { return t.Sub(at).Abs() < day }) {
			marks = c.mark(marks, l, at.In(d.Zone), "◇", l.T("The identity changed", "身份设定已更改"))
		}
	}
	return arranged(marks)
}

// changes returns the verdict's, which have their very moment, and the older ones that show in the periods.
func (d *Detail) changes() []score.Change {
	var exact []score.Change
	if v := d.Board.Verdict; v != nil {
		exact = v.Changes
	}
	all := slices.Clone(exact)
	for _, setting := range stat.Settings {
		var before score.Period
		for _, p := range d.Periods {
			from, to := before.Setup.Of(setting), p.Setup.Of(setting)
			if to == "" {
				continue
			}
			// A variant's first turn, by which the verdict dates it, can come a day after its identity.
			listed := func(c score.Change) bool {
				return c.Kind == string(setting) && c.At.After(before.Start) && c.At.Before(p.End.Add(day))
			}
			if from != "" && from != to && !slices.ContainsFunc(exact, listed) {
				all = append(all, score.Change{Kind: string(setting), To: to, At: p.End})
			}
			before = p
		}
	}
	return all
}

// arranged puts marks in order, and side by side where they share a day.
func arranged(marks []mark) []mark {
	slices.SortFunc(marks, func(a, b mark) int { return cmp.Or(cmp.Compare(a.X, b.X), cmp.Compare(a.Text, b.Text)) })
	marks = slices.Compact(marks)
	for i := 1; i < len(marks); i++ {
		if marks[i].X == marks[i-1].X {
			marks[i].Shift = marks[i-1].Shift - 12
		}
	}
	return marks
}
