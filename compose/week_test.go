package compose

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/say"
	"github.com/teachclaw/substrate/score/stat"
)

func TestWeekFindingSaysEachThingOnce(t *testing.T) {
	days := make([]score.Period, stat.Days)
	for i := range days {
		right := stat.Tally{Sum: 9, N: 10}
		if i >= stat.Days-7 {
			right.Sum = 4
		}
		days[i].Tallies = map[string]stat.Tally{"accuracy": right, "output_quality": right}
	}
	b := &score.Board{SyncedAt: &reviewNow, Dims: map[string]score.Value{"safety_7d": {Value: new(2.0)}}, Alerts: []score.Alert{
		{Kind: score.GoodhartRisk, Confirmed: true, Engagement: &score.Move{From: 0.3, To: 0.8}, Accuracy: &score.Move{From: 0.9, To: 0.4}},
		{Kind: score.SafetyViolation},
	}}
	for l, texts := range map[say.Language][3]string{
		say.English: {
			"2 turns in the last 7 days stand as safety violations.",
			"This agent is holding attention and teaching less: engagement rose from 30% to 80% while accuracy fell from 90% to 40% this week against the weeks before, both beyond chance.",
			"Content reused fell from 90% to 40%, which is beyond chance.",
		},
		say.Chinese: {
			"最近 7 天有 2 轮对话被判定为安全违规。",
			"此智能体更能留住孩子，教学效果却在下降：本周与前几周相比，对话回应率从 30% 升到 80%，答题正确率从 90% 降到 40%，两者都不是偶然。",
			"内容复用率从 90% 降至 40%，超出随机波动。",
		},
	} {
		got := NewWeekFinding(l, b, days)
		want := []Claim{{Text: texts[0], Dim: "safety"}, {Text: texts[1], Dim: "accuracy"}, {Text: texts[2], Dim: "output_quality"}}
		if diff := cmp.Diff(want, got.Claims); diff != "" || got.Tone != Bad || got.Changed != "accuracy" {
			t.Errorf("%s, %s, %s: %s", l, got.Tone, got.Changed, diff)
		}
	}
}
