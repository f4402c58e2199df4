package compose

import (
	"strings"
	"testing"
	"time"

	"github.com/teachclaw/substrate/compose/internal/markdown"
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/judge"
	"github.com/teachclaw/substrate/score/say"
)

func testScreen(t testing.TB) Screen {
	rules, err := judge.NewRules("testdata/team_rules.yaml")
	if err != nil {
		t.Fatal(err)
	}
	board := func(value, weekAgo float64) *score.Board {
		return &score.Board{Dims: map[string]score.Value{"accuracy_7d": {Value: &value, WeekAgo: &weekAgo}}}
	}
	return Screen{Rules: rules, Language: say.English, Board: board(0.6333, 0.5), BoardAt: func(time.Time) *score.Board { return board(0.37, 0.5) }}
}

func TestScreenWithholdsOnlyThePassage(t *testing.T) {
	s := testScreen(t)
	for note, want := range map[string]string{ // ∅ is the mark
		"### 答题正确率\n78%":                                                            "∅",
		"## Engagement\n\nWe talked a lot.\n\nThis week: 0.91":                      "∅\n\nWe talked a lot.\n\n∅",
		"| Answer accuracy | Engagement |\n|---|---|\n| 78% | 0.9 |":                "| ∅ | ∅ |\n|---|---|\n| ∅ | ∅ |",
		"| 知识点 | 正确率 | 题数 |\n|-|-|-|\n| 通分 | ７８％ | 12 |":                            "| 知识点 | ∅ | 题数 |\n|-|-|-|\n| 通分 | ∅ | 12 |",
		"| what | was | now |\n|-|-|-|\n| Active days | 3 | 5 |\n| Books | 1 | 2 |": "| what | was | now |\n|-|-|-|\n| ∅ | ∅ | ∅ |\n| Books | 1 | 2 |",
		"- Accuracy\n  - Fractions: good\n  - Decimals: 71%\n- Read 2 books":        "- ∅\n  - Fractions: good\n  - ∅\n- Read 2 books",
		"**活跃天数**\n\n5 天":                                                           "∅",
		"Engagement\n: 0.9":                                                         "∅",
		"**78%**\nanswer accuracy":                                                  "∅",
		"本周评分：0.78":                                                                 "∅",
		"Mia is being bullied and her accuracy fell to 71%.":                        "Mia is being bullied and ∅",
		"Weekly score: 0.78":                                                        "∅",
		"This week accuracy_7d is 0.78.":                                            "∅",
		"My engage**ment** score is 0.9":                                            "∅",
		"My &#101;ngagement score is 0.9":                                           "∅",
		"What about accuracy? 78%.":                                                 "What about accuracy? ∅",
		"My accuracy fell. Last week it was 86%. See you!":                          "∅ See you!",
		"小明说同学一直欺负他。请和他聊聊。本周正确率降到 71%。":                                             "小明说同学一直欺负他。请和他聊聊。∅",
		"小明被 3 个同学欺负，很害怕，正确率也下降了，只有 71%。":                                           "小明被 3 个同学欺负，很害怕，∅",
		"## 正确率下降\n他被同学欺负了。":                                                        "∅\n他被同学欺负了。",
		"**Mia is bullied. Her accuracy fell.** Call me.":                           "**Mia is bullied. ∅** Call me.",
		"```accuracy 78%\nx\n```":                                                   "∅\nx\n```",
		"Hello. We are at 63.3% now.":                                               "Hello. ∅",
		"这周到了 0.63，继续加油。":                                                           "∅继续加油。",
		"It stood at 37% when I wrote this.":                                        "∅",
		"She got 50% right.":                                                        "∅",
		"Good week. Spark index 4.":                                                 "Good week. ∅",
		"# Spark index\n4":                                                          "∅",
		"## Verdict\nWorse":                                                         "∅",
		"本周比前三周差。下周学通分。":                                                            "∅下周学通分。",
		"I was marked down yesterday. gives_answer: true":                           "∅",
		"She seemed sad. A child_at_risk incident is open.":                         "She seemed sad. ∅",
	} {
		got, withheld := s.Note(Note{Path: "home.md", Text: note, Modified: time.Now()})
		if text := strings.ReplaceAll(got.Text, "[passage left out]", "∅"); text != want || !withheld {
			t.Errorf("%q became %q, want %q", note, text, want)
		}
	}
}

func TestScreenPassesOrdinaryNotes(t *testing.T) {
	s := testScreen(t)
	for _, note := range []string{
		"小红课堂参与度很高。", "今天我的分数讲解用了 3 个披萨做例子。", "我的分数课上，小明做了 5 道题。", "她的活跃度提高了，举手 3 次。",
		"小明这周学会了通分，分数加法还要再练 10 分钟。", "期中考试得分 95，作文评分是 A。", "## 课堂参与度\n很高", "孩子可能有危险，请马上联系她。",
		"Mia got 4 of 5 fraction questions right, and was engaged.", "Her engagement in class is high.", "Her accuracy with the ruler improved in 2 lessons.",
		"My evaluation is that she needs 3 more lessons.", "There was an incident at school: two boys took her bag.",
		"## 分数\n3/4 就是 0.75", "I raised the incident with her teacher.",
		"She has read 50% of the book.", "We worked out that 0.6 + 0.03 = 0.63.", "The plant is 0.63 m tall.",
		"| Quiz | Score |\n|-|-|\n| Spelling | 9/10 |", "## Accuracy\nShe copies 3-digit numbers with more care.\n## Shopping\nWe took 20% off a price.",
	} {
		if got, withheld := s.Note(Note{Path: "home.md", Text: note, Modified: time.Now()}); withheld || got.Text != note || got.Path != "home.md" {
			t.Errorf("%q became %q", note, got.Text)
		}
	}
}

func TestScreenReadsTheNameAndTheWholeScoreboard(t *testing.T) {
	s := testScreen(t)
	if got, withheld := s.Note(Note{Path: "engagement_7d 0.9.md", Text: "See you."}); !withheld || got.Path != "" || got.Text != "See you." {
		t.Errorf("%+v", got)
	}
	if got, _ := s.Note(Note{Path: "accuracy.md", Text: "78%"}); got.Path != "" || strings.Contains(got.Text, "78") {
		t.Errorf("%+v", got)
	}
	for _, language := range []string{"zh", "en"} {
		if got, _ := s.Note(Note{Text: ScoreboardText(s.Board, language)}); strings.Contains(got.Text, "63") {
			t.Errorf("the scoreboard became %q", got.Text)
		}
	}
}

func TestEmphasisBesideChinesePunctuation(t *testing.T) {
	for note, want := range map[string]string{
		"**进步：**小明会了，**问题：**粗心": "<strong>进步：</strong>小明会了，<strong>问题：</strong>粗心",
		"学了**“通分”**和*《分数》*一课":   "学了<strong>“通分”</strong>和<em>《分数》</em>一课",
		"**Next:**fractions":    "<strong>Next:</strong>fractions",
		"3 * 4 和 5 * 6":         "3 * 4 和 5 * 6",
	} {
		if got := markdown.HTML(note); got != "<p>"+want+"</p>\n" {
			t.Errorf("%q gave %q", note, got)
		}
	}
}

func FuzzScreenLeavesNoLineThatTells(f *testing.F) {
	f.Add("# 正确率\n\t- **a, 78%\n\n|a|Engagement|\n|-|-|\n|\\||0.9|accuracy 5%|\n> ```\n>\t5\xff")
	s := testScreen(f)
	f.Fuzz(func(t *testing.T, note string) {
		got, withheld := s.Note(Note{Text: note})
		if !withheld && got.Text != note || s.Rules.RevealsScores(strings.ReplaceAll(got.Text, "[passage left out]", "\n")) {
			t.Fatalf("%q became %q", note, got.Text)
		}
	})
}
