package compose

import (
	"slices"

	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/say"
)

// A Tone is how good or bad a piece of news is.
type Tone string

// The tones.
const (
	Bad   Tone = "bad"
	Warn  Tone = "warn"
	Good  Tone = "good"
	Quiet Tone = "quiet"
)

// A WeekFinding tells an operator in plain words what changed beyond chance this week.
type WeekFinding struct {
	Tone   Tone
	Claims []Claim // the gravest first; never empty
	Caveat string
	// Changed is the dimension of the gravest claim about a ratio, if there is one.
	Changed string
}

// A Claim is a sentence, and the dimension whose evidence lies behind it, if one does.
type Claim struct{ Text, Dim string }

// NewWeekFinding words a board's alerts, and the moves in the days that lead up to it, which are oldest first.
func NewWeekFinding(l say.Language, b *score.Board, days []score.Period) WeekFinding {
	if b.SyncedAt == nil {
		return WeekFinding{
			Tone:   Quiet,
			Claims: []Claim{{Text: l.T("This agent has not been scored yet.", "此智能体尚未评分。")}},
			Caveat: l.T("Its scores appear at the next sync.", "下次同步后即可看到评分。"),
		}
	}
	f := WeekFinding{Tone: Quiet, Caveat: l.T("The last 7 days against the three weeks before them.", "最近 7 天与此前三周相比。")}
	var said []score.Key
	for _, a := range b.ByUrgency() {
		if !a.Urgent() {
			f.Caveat += l.T(" ", "") + a.Explain(l, b)
			continue
		}
		var about score.Key
		if keys := a.Keys(); len(keys) > 0 {
			about, said = keys[0], append(said, keys...)
		}
		f.Tone = Bad
		f.claim(a.Headline(l, b), about)
	}

	tested := false
	for _, change := range score.WeekChanges(days) {
		tested = tested || change.Tested
		if change.BeyondChance && !slices.Contains(said, change.Key) {
			f.addChange(l, change)
		}
	}

	switch {
	case f.Changed != "":
	case tested && len(f.Claims) > 0:
		f.claim(l.T("Nothing else changed beyond chance.", "其余指标没有超出随机波动的变化。"), score.Key{})
	case tested:
		f.Tone = Good
		f.claim(l.T("Nothing changed beyond chance this week.", "本周没有超出随机波动的变化。"), score.Key{})
	case b.Idle():
		f.claim(l.T("There is no data for this week.", "本周没有数据。"), score.Key{})
		f.Caveat = l.T("If the child was active, check that the engine is sending events.", "如果孩子本周有活动，请检查引擎是否在发送事件。")
	default:
		f.claim(l.T("There is too little data to tell a change from chance.", "数据太少，还无法区分真实变化与随机波动。"), score.Key{})
	}
	return f
}

func (f *WeekFinding) addChange(l say.Language, c score.WeekChange) {
	moved := l.T("rose", "升至")
	if c.Now < c.Before {
		moved = l.T("fell", "降至")
		if f.Tone != Bad {
			f.Tone = Warn
		}
	}
	f.claim(l.T("%s %s from %s to %s, which is beyond chance.", "%[1]s从 %[3]s %[2]s %[4]s，超出随机波动。",
		c.Key.ShortTitle(l), moved, say.Percent(&c.Before), say.Percent(&c.Now)), c.Key)
}

func (f *WeekFinding) claim(text string, about score.Key) {
	f.Claims = append(f.Claims, Claim{Text: text, Dim: about.Dim})
	if about.Ratio && f.Changed == "" {
		f.Changed = about.Dim
	}
}
