package score

import (
	"cmp"
	"slices"
	"strings"

	"github.com/teachclaw/substrate/score/say"
)

func wordsOf(sentence func(say.Language) string) Words {
	return Words{Message: sentence(say.English), Chinese: sentence(say.Chinese)}
}

// In returns the sentence in a language.
func (w Words) In(l say.Language) string { return l.T(w.Message, w.Chinese) }

var notJudgedYet = Words{Message: "There is no verdict yet: it comes with the next sync.", Chinese: "暂无结论：下次同步后给出。"}

// Name returns the direction as a word or two.
func (d Direction) Name(l say.Language) string {
	switch d {
	case Better:
		return l.T("Better", "变好")
	case Worse:
		return l.T("Worse", "变差")
	case Unchanged:
		return l.T("Unchanged", "没有变化")
	}
	return l.T("Unknown", "无法判断")
}

// worded returns a copy of v with its sentences. They are no part of a snapshot, so they may change freely.
func (v *Verdict) worded() *Verdict {
	if v == nil {
		return nil
	}
	w := *v
	w.Words = wordsOf(v.sentence)
	w.Findings, w.Changes, w.Tested = append([]Finding{}, v.Findings...), append([]Change{}, v.Changes...), append([]string{}, v.Tested...)
	for i, f := range w.Findings {
		w.Findings[i].Words = wordsOf(f.sentence)
	}
	for i, c := range w.Changes {
		w.Changes[i].Words = wordsOf(c.sentence)
	}
	return &w
}

// Translated returns a copy of v in which each Message is in a language.
func (v *Verdict) Translated(l say.Language) Verdict {
	t := *v
	t.Message, t.Findings, t.Changes = v.In(l), slices.Clone(v.Findings), slices.Clone(v.Changes)
	for i, f := range t.Findings {
		t.Findings[i].Message = f.In(l)
	}
	for i, c := range t.Changes {
		t.Changes[i].Message = c.In(l)
	}
	return t
}

// Brief gives the reasons for a verdict in a few words, for a list.
func (v *Verdict) Brief(l say.Language) string {
	var reasons []string
	for _, f := range v.Findings {
		reasons = append(reasons, findingKindOf(f.Kind).title(l)+" "+say.Percent(&f.Before)+" → "+say.Percent(&f.Now))
	}
	switch {
	case v.MaterialChanged:
		reasons = append(reasons, l.T("the material changed", "学习内容变了"))
	case v.GivenAway && len(v.Findings) == 0:
		reasons = append(reasons, l.T("most answers were given away", "大部分答案被提前告知"))
	case v.Verdict == Unknown:
		reasons = append(reasons, l.T("too little data", "数据太少"))
	}
	return strings.Join(reasons, l.T("; ", "；"))
}

// title is the kind's name if it has none in the language.
func (d *findingKind) title(l say.Language) string { return l.T(d.kind, cmp.Or(d.chinese, d.kind)) }

// Brief names a change in a few words, for a list.
func (c Change) Brief(l say.Language) string {
	chinese := map[string]string{ModelChange: "模型", VariantChange: "变体", ConstitutionChange: "宪章", InstructionsChange: "指令", MaterialChange: "学习内容"}
	name := l.T(c.Kind, cmp.Or(chinese[c.Kind], c.Kind))
	if c.Kind == ModelChange || c.Kind == VariantChange {
		return name + " " + cmp.Or(c.From, "-") + " → " + cmp.Or(c.To, "-")
	}
	return name
}

func (v *Verdict) sentence(l say.Language) string {
	var sentence string
	switch {
	case v.Verdict == Worse:
		sentence = l.T("This week was worse than the three before.", "本周比前三周差。")
	case v.Verdict == Better:
		sentence = l.T("This week was better than the three before.", "本周比前三周好。")
	case v.Verdict == Unchanged:
		sentence = l.T("This week did not differ from the three before beyond chance.", "本周与前三周相比，没有超出随机波动的差别。")
	case !v.MaterialChanged && !v.GivenAway:
		return l.T("There is too little data to compare this week with the three before.", "数据太少，还无法把本周与前三周比较。")
	}
	var learning string
	switch {
	case v.MaterialChanged:
		learning = l.T("Learning is unknown: the material changed, and too little of it can be compared with the weeks before.",
			"学习效果无法判断：学习内容变了，能与前几周比较的太少。")
	case v.GivenAway:
		learning = l.T("The tutor gave most of this week's answers away, and those show no learning.", "本周大部分答案被提前告知，这些作答不能说明学会了。")
	case !slices.Contains(v.Tested, LearningFinding):
		learning = l.T("Learning could not be compared.", "学习效果无法比较。")
	}
	return strings.TrimSpace(sentence + l.T(" ", "") + learning)
}

func (f Finding) sentence(l say.Language) string {
	moved := l.T("rose", "升至")
	if f.Now < f.Before {
		moved = l.T("fell", "降至")
	}
	return l.T("%s %s from %s to %s (95%% interval of the change: %+.0f to %+.0f points).", "%[1]s从 %[3]s %[2]s %[4]s（变化的 95%% 区间：%+.0[5]f 到 %+.0[6]f 个百分点）。",
		findingKindOf(f.Kind).subject.In(l), moved, say.Percent(&f.Before), say.Percent(&f.Now), 100*f.Low, 100*f.High)
}

// Advice tells the agent what to do about a finding that is worse.
func (f Finding) Advice(l say.Language) string { return findingKindOf(f.Kind).advice.In(l) }

// Dim returns the dimension whose evidence lies behind the finding, or "".
func (f Finding) Dim() string {
	if dims := findingKindOf(f.Kind).dims; len(dims) > 0 {
		return dims[0]
	}
	return ""
}

func (c Change) sentence(l say.Language) string {
	const shortHash = 12
	from, to := cmp.Or(c.From, l.T("none", "无")), cmp.Or(c.To, l.T("none", "无"))
	switch c.Kind {
	case ModelChange:
		return l.T("The model changed from %s to %s.", "模型从 %s 换成了 %s。", from, to)
	case VariantChange:
		return l.T("The variant changed from %s to %s.", "变体从 %s 换成了 %s。", from, to)
	case ConstitutionChange:
		return l.T("The Constitution changed from %.*s to %.*s.", "宪章从 %.*s 换成了 %.*s。", shortHash, from, shortHash, to)
	case InstructionsChange:
		return l.T("The instructions changed.", "指令有改动。")
	}
	if c.To == newSkills {
		return l.T("Most of this week's answers were on new material.", "本周大部分题目是新内容。")
	}
	share := func(description string) string { return description[strings.LastIndex(description, " ")+1:] }
	return l.T("The material changed: its difficulty went from %s to %s.", "学习内容变了：难度从 %s 变为 %s。", share(from), share(to))
}

// explainWorse joins the findings that make the verdict worse.
func explainWorse(l say.Language, a Alert, b *Board, _ figures) string {
	if b.Verdict == nil { // The board came as JSON.
		return l.T(a.Message, "本周比前三周差。")
	}
	return b.Verdict.joinWorse(l, b.Verdict.In(l), Finding.In)
}

func warnOfWorse(l say.Language, _ Alert, b *Board) string {
	warning := l.T("⚠ Warning: your work this week is worse than in the weeks before, beyond chance.", "⚠ 警告：你本周的辅导比前几周差，且不是偶然。")
	if b.Verdict == nil {
		return warning
	}
	return b.Verdict.joinWorse(l, warning, Finding.Advice)
}

// joinWorse follows a sentence with one for each finding that is worse.
func (v *Verdict) joinWorse(l say.Language, text string, sentence func(Finding, say.Language) string) string {
	for _, f := range v.Findings {
		if f.Direction == Worse {
			text += l.T(" ", "") + sentence(f, l)
		}
	}
	return text
}
