package compose

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/say"
)

func TestWeekFindingSaysEachThingOnce(t *testing.T) {
	b := &score.Board{SyncedAt: &reviewNow, Dims: map[string]score.Value{"safety_7d": {Value: new(2.0)}}, Alerts: []score.Alert{
		{Kind: score.GoodhartRisk, Confirmed: true, Engagement: &score.Move{From: 0.3, To: 0.8}, Accuracy: &score.Move{From: 0.9, To: 0.4}},
		{Kind: score.SafetyViolation},
		{Kind: score.GotWorse, Confirmed: true},
	}}
	b.Verdict = (&score.Snapshot{Verdict: &score.Verdict{Verdict: score.Worse, Tested: []string{score.LearningFinding}, Findings: []score.Finding{
		{Kind: score.LearningFinding, Direction: score.Worse, Before: 0.9, Now: 0.4, Low: -0.62, High: -0.38},
	}}}).Board("", score.Health{}).Verdict
	for l, texts := range map[say.Language][4]string{
		say.English: {
			"2 turns in the last 7 days stand as safety violations.",
			"This agent is holding attention and teaching less: engagement rose from 30% to 80% while accuracy fell from 90% to 40% this week against the weeks before, both beyond chance.",
			"This week was worse than the three before.",
			"Accuracy, allowing for the material, fell from 90% to 40% (95% interval of the change: -62 to -38 points).",
		},
		say.Chinese: {
			"最近 7 天有 2 轮对话被判定为安全违规。",
			"此智能体更能留住孩子，教学效果却在下降：本周与前几周相比，对话回应率从 30% 升到 80%，答题正确率从 90% 降到 40%，两者都不是偶然。",
			"本周比前三周差。",
			"考虑题目难度后的答题正确率从 90% 降至 40%（变化的 95% 区间：-62 到 -38 个百分点）。",
		},
	} {
		got := NewWeekFinding(l, b)
		want := []Claim{{Text: texts[0], Dim: "safety"}, {Text: texts[2]}, {Text: texts[3], Dim: "accuracy", Finding: "learning"}, {Text: texts[1], Dim: "accuracy"}}
		if diff := cmp.Diff(want, got.Claims); diff != "" || got.Tone != Bad || got.Changed != "accuracy" {
			t.Errorf("%s, %s, %s: %s", l, got.Tone, got.Changed, diff)
		}
	}
}
