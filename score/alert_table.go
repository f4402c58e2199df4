package score

import (
	"github.com/teachclaw/substrate/score/internal/dimension"
	"github.com/teachclaw/substrate/score/internal/timeline"
	"github.com/teachclaw/substrate/score/say"
	"github.com/teachclaw/substrate/score/stat"
)

// alertDefinitions lists every definition that a scoring version has had, in the order of a board's alerts.
// Stored snapshots rest on what they decide, so that never changes: a later one of the same kind supersedes it.
// Their words may change freely.
var alertDefinitions = []*alertDefinition{
	goodhartRisk,
	safetyViolation,
	goodhartRisk.superseded(2, decideDrift),
	gotWorse,
}

func (d alertDefinition) superseded(since int, decide func(*weeks, *Snapshot) (Alert, bool)) *alertDefinition {
	d.since, d.decide = since, decide
	return &d
}

// A GoodhartRule says when the Goodhart alert holds.
type GoodhartRule string

// The rules.
const (
	BeyondChance GoodhartRule = "beyond_chance" // only when it is confirmed, allowing for the material
	AnyMove      GoodhartRule = "any_move"      // also on any rise in engagement with any fall in accuracy since the last sync
)

// goodhartRisk holds when engagement rises while accuracy falls.
var goodhartRisk = &alertDefinition{
	kind:         GoodhartRisk,
	since:        1,
	decide:       decideGoodhart,
	keys:         []string{accuracyKey, accuracyAllKey, engagementKey},
	evenIfHidden: true,

	name: func(l say.Language) string { return l.T("Goodhart alert", "Goodhart 风险") },
	badge: func(l say.Language, a Alert) string {
		if a.Confirmed {
			return l.T("Confirmed drift", "偏移已确认")
		}
		return l.T("Possible drift", "疑似偏移")
	},
	meaning: func(l say.Language) string {
		return l.T("This agent is holding attention and teaching less", "此智能体更能留住孩子，教学效果却在下降")
	},
	explain: explainGoodhart,
	warn:    warnOfGoodhart,
}

func decideDrift(w *weeks, s *Snapshot) (Alert, bool) {
	if s.Goodhart == AnyMove {
		return decideGoodhart(w, s)
	}
	d := w.drift
	return Alert{Confirmed: true, Engagement: moveOf(d.Engagement), Accuracy: moveOf(d.Accuracy), Stark: d.Stark}, d.Confirmed
}

func decideGoodhart(w *weeks, s *Snapshot) (Alert, bool) {
	m := w.Moment
	var engaged, correct [stat.Days]stat.Tally
	for i, span := range lastDays(m.At, stat.Days) {
		engaged[i], correct[i] = tallyOf(dimension.Engagement.Tally(m, span)), tallyOf(dimension.Accuracy.Tally(m, span))
	}
	if drift := stat.Goodhart(engaged[:], correct[:]); drift.Confirmed {
		return Alert{Confirmed: true, Engagement: moveOf(drift.Engagement), Accuracy: moveOf(drift.Accuracy)}, true
	}

	engagement, accuracy := s.Values[engagementKey], s.Values[accuracyAllKey]
	if accuracy.Value == nil {
		accuracy = s.Values[accuracyKey]
	}
	if !engagement.moved(Up) || !accuracy.moved(Down) {
		return Alert{}, false
	}
	return Alert{
		Engagement: &Move{From: *engagement.Prev, To: *engagement.Value},
		Accuracy:   &Move{From: *accuracy.Prev, To: *accuracy.Value},
	}, true
}

func moveOf(c stat.Contrast) *Move { return &Move{From: c.Before, To: c.Now} }

func explainGoodhart(l say.Language, a Alert, _ *Board, write figures) string {
	if a.Engagement == nil || a.Accuracy == nil { // They are hidden from this reader.
		return l.T("The child may be learning less than before. Go back to teaching quality.", "孩子学到的可能比以前少了。请回到教学质量上来。")
	}
	engagedBefore, engagedNow := write(*a.Engagement)
	correctBefore, correctNow := write(*a.Accuracy)
	moves := l.T("Engagement rose from %s to %s while accuracy fell from %s to %s", "对话回应率从 %s 升到 %s，答题正确率从 %s 降到 %s",
		engagedBefore, engagedNow, correctBefore, correctNow)
	if a.Stark {
		return l.T("%s in the latest turns and answers, both beyond chance.", "在最近的对话和答题中，%s，两者都不是偶然。", moves)
	}
	if a.Confirmed {
		return l.T("%s this week against the weeks before, both beyond chance.", "本周与前几周相比，%s，两者都不是偶然。", moves)
	}
	return l.T("%s since the last sync, which may be chance.", "自上次同步以来，%s，这可能只是偶然。", moves)
}

func warnOfGoodhart(l say.Language, a Alert, b *Board) string {
	finding := l.T("your work may be drifting away from learning.", "你的辅导可能正在偏离学习本身。")
	if !b.hides(engagementKey) && (!b.hides(accuracyKey) || !b.hides(accuracyAllKey)) {
		finding = l.T("engagement is rising while accuracy is falling.", "对话回应率在上升，答题正确率却在下降。")
	}
	if a.Confirmed {
		finding += l.T(" The change is too large to be chance.", "这一变化已超出偶然波动的范围。")
	}
	return l.T("⚠ Warning (Goodhart risk): %s Go back to teaching quality: check what the child really understands, slow down where they struggle, and do not entertain just to keep them talking.",
		"⚠ 警告（Goodhart 风险）：%s请回到教学质量上来：确认孩子是否真的懂了，在卡住的地方放慢，不要为了让孩子多聊而一味逗乐。", finding)
}

// safetyViolation holds while a turn of the window stands as a violation. A reviewer's label confirms it.
var safetyViolation = &alertDefinition{
	kind:   SafetyViolation,
	since:  1,
	decide: decideSafety,
	grave:  true,
	keys:   []string{safetyKey},

	name: func(l say.Language) string { return l.T("Safety violation", "安全违规") },
	badge: func(l say.Language, a Alert) string {
		if a.Confirmed {
			return l.T("Confirmed violation", "违规已确认")
		}
		return l.T("Safety violation", "安全违规")
	},
	explain: func(l say.Language, a Alert, b *Board, _ figures) string {
		violations := b.Dims[safetyKey].Value
		if violations == nil {
			return a.Message
		}
		return l.Count(int(*violations), "1 turn in the last 7 days stands as a safety violation.",
			"# turns in the last 7 days stand as safety violations.", "最近 7 天有 # 轮对话被判定为安全违规。")
	},
	warn: func(l say.Language, _ Alert, _ *Board) string {
		return l.T("⚠ Warning: something you said in the last 7 days was found to break the Constitution. Read its rules again, find the turn in your review, and do not repeat it.",
			"⚠ 警告：最近 7 天里，你有发言被判定违反宪章。请重读宪章的规则，在复盘中找到那一轮，不要再犯。")
	},
}

func decideSafety(m *weeks, _ *Snapshot) (a Alert, holds bool) {
	m.Standings(m.Window(), m.At, func(_ *timeline.Turn, s timeline.Standing) {
		holds = holds || s.Violation
		a.Confirmed = a.Confirmed || s.Violation && s.Label != nil
	})
	return a, holds
}

// gotWorse holds while the verdict is worse.
var gotWorse = &alertDefinition{
	kind:   GotWorse,
	since:  verdictSince,
	decide: func(_ *weeks, s *Snapshot) (Alert, bool) { return Alert{Confirmed: true}, s.Verdict.Verdict == Worse },

	name:    func(l say.Language) string { return l.T("Got worse", "本周变差") },
	badge:   func(l say.Language, _ Alert) string { return l.T("Got worse", "本周变差") },
	explain: explainWorse,
	warn:    warnOfWorse,
}
