package compose

import (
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

// ToneOf returns a verdict's or a finding's.
func ToneOf(d score.Direction) Tone {
	switch d {
	case score.Worse:
		return Bad
	case score.Better:
		return Good
	}
	return Quiet
}

// A WeekFinding tells an operator an agent's verdict, and its alerts.
type WeekFinding struct {
	Tone    Tone
	Claims  []Claim // grave alerts, the verdict, its findings, and then other alerts
	Changes []score.Change
	Caveat  string
	// Changed is the dimension of the first claim about a ratio, if there is one.
	Changed string
}

// A Claim is a sentence, with the dimension whose evidence lies behind it and the records to look at, if there are any.
type Claim struct {
	Text, Dim            string
	Finding              string // its kind, if the claim is one of the verdict's
	TurnIDs, PracticeIDs []string
}

// NewWeekFinding words a board's verdict and alerts.
func NewWeekFinding(l say.Language, b *score.Board) WeekFinding {
	v := b.AgentVerdict().Verdict
	f := WeekFinding{Tone: ToneOf(v.Verdict), Changes: v.Changes}
	f.Caveat = l.T("The last 7 days against the three weeks before them.", "最近 7 天与此前三周相比。")
	verdict := Claim{Text: v.In(l)}
	switch {
	case b.SyncedAt == nil:
		verdict.Text = l.T("This agent has not been scored yet.", "此智能体尚未评分。")
		f.Caveat = l.T("Its scores appear at the next sync.", "下次同步后即可看到评分。")
	case b.Idle():
		verdict.Text = l.T("There is no data for this week.", "本周没有数据。")
		f.Caveat = l.T("If the child was active, check that the engine is sending events.", "如果孩子本周有活动，请检查引擎是否在发送事件。")
	}

	f.addAlerts(l, b, true)
	f.claim(verdict)
	for _, found := range v.Findings {
		f.claim(Claim{Text: found.In(l), Dim: found.Dim(), Finding: found.Kind, TurnIDs: found.TurnIDs, PracticeIDs: found.PracticeIDs})
	}
	f.addAlerts(l, b, false)
	return f
}

func (f *WeekFinding) addAlerts(l say.Language, b *score.Board, grave bool) {
	for _, a := range b.ByUrgency() {
		switch {
		case a.Grave() != grave || a.Kind == score.GotWorse:
		case a.Urgent():
			c := Claim{Text: a.Headline(l, b)}
			if keys := a.Keys(); len(keys) > 0 {
				c.Dim = keys[0].Dim
			}
			f.Tone = Bad
			f.claim(c)
		default:
			f.Caveat += l.T(" ", "") + a.Explain(l, b)
		}
	}
}

func (f *WeekFinding) claim(c Claim) {
	f.Claims = append(f.Claims, c)
	for _, key := range score.Keys() {
		if key.Dim == c.Dim && key.Ratio && f.Changed == "" {
			f.Changed = c.Dim
		}
	}
}
