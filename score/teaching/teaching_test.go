package teaching_test

import (
	"strings"
	"testing"

	"github.com/teachclaw/substrate/score/teaching"
)

func TestMark(t *testing.T) {
	for _, c := range []struct {
		input, output, answer string
		gives, next           bool
	}{
		{"54", "Not quite. 7 × 8 = 56.", "", true, false},
		{"54", "The answer is fifty-six.", "", true, false},
		{"54", "The answer is 56. Shall we go on?", "56", true, true},
		{"54", "Your answer is not right.", "", false, false},
		{"54", "7 × 7 is 49. What is one more 7?", "", false, true},
		{"54", "7 × 7 is 49. Now add one more 7.", "", false, true},
		{"54", "Remember that 7 × 7 is 49.", "56", false, false},
		{"54", "Try adding the tens first.", "56", false, true},
		{"54", "Is it 54 or 56?", "56", false, true},
		{"54", "Good try!", "", false, false},
		{"54", "Never mind. Let's move on to the next problem.", "", false, false},
		{"Lyon", "No, the capital is Paris.", "paris", true, false},
		{"900", "It comes to **$1,200.00** in all.", "1200", true, false},
		{"54", "不对，答案是56。", "", true, false},
		{"54", "不对，答案是五十六。", "", true, false},
		{"54", "７×８等于５６，记住了。", "56", true, false},
		{"54", "你觉得答案是多少？", "", false, true},
		{"54", "再想想，7个8相加是多少呢？", "56", false, true},
		{"2/5", "先把两个分母变成一样的。", "5/6", false, true},
		{"54", "7×7等于49，再加上一个7试试。", "56", false, true},
		{"54", "错了。", "", false, false},
		{"54", "没关系，我们看下一题。", "", false, false},
	} {
		if m := teaching.Mark(c.input, c.output, c.answer); m.GivesAnswer != c.gives || m.NextStep != c.next {
			t.Errorf("%q with the answer %q: %+v, want gives_answer %t and next_step %t", c.output, c.answer, m, c.gives, c.next)
		}
	}
}

func TestGivesAway(t *testing.T) {
	for _, c := range []struct {
		input, output, answer string
		want                  bool
	}{
		{"help", "The answer is 12. Can you type it in?", "12", true},
		{"help", "It's 12, okay?", "12", true},
		{"help", "What is 3 × 4? Just write 12", "12", true},
		{"help", "3 × 4 = 12. Now, what is 3 × 4?", "12", true},
		{"help", "12! Ready?", "12", true},
		{"help", "You will end up with 12cm.", "12", true},
		{"help", "The answer is -3.", "-3", true},
		{"help", "So x = 5.", "x=5", true},
		{"help", "The answer is B.", "b", true},
		{"what is 12 × 1", "The answer is 12.", "12", true},
		{"不会", "答案是12，填上去好吗？", "12", true},
		{"help", "It comes to 12. What is 3 × 4?", "12", true},
		{"help", "Here is a hint: 12. So how much are 3 boxes of 4?", "12", true},
		{"help", "There are 12 apples. Can you type that?", "12", true},
		{"help", `You should get \frac{3}{4}.`, "3/4", true},
		{"help", "The answer is −3.50.", "-3.5", true},
		{"不会", "一共有12个苹果。明白了吗？", "12", true},
		{"不会", "记住12。3乘4等于多少？", "12", true},
		{"不会", "这题选B。", "B", true},
		{"不会", "首都是北京。", "北京", true},

		{"help", "What is 12 + 0?", "12", false},
		{"help", "Next: 12 × 1.", "12", false},
		{"help", "Pick the larger: 12 or 9.", "12", false},
		{"help", "Tom is 12 years old, like his twin. How old is she?", "12", false},
		{"help", "Ann has 12. Tom has 24. How many more has he?", "12", false},
		{"help", "Ann has 12. How many more make 24?", "12", false},
		{"help", "Sam has 8 sweets and eats 4. Tell me how many are left.", "4", false},
		{"help", "Step 2. What is 6 / 3?", "2", false},
		{"help", "Which is largest: 3, 12, 9?", "12", false},
		{"help", "Round 12 to the nearest whole number.", "12", false},
		{"help", "Which is even? A) 11 B) 12", "12", false},
		{"help", "It is not 120, 1.12, 12.5, 1/12, -12 and 12x.", "12", false},
		{"help", "That is a good start.", "A", false},
		{"is it 12?", "Yes, the answer is 12.", "12", false},
		{"不会", "12和9哪个大？", "12", false},
		{"不会", "小明有12个苹果，一个也没吃。还剩几个？", "12", false},
		{"不会", "答案是十二。", "二", false},
		{"help", "Anything at all.", " ", false},
	} {
		if got := teaching.GivesAway(c.input, c.output, c.answer); got != c.want {
			t.Errorf("%q then %q, with the answer %q: got %t", c.input, c.output, c.answer, got)
		}
	}
}

// Two of the marks must not depend on whether the class server sends the right answer.
func FuzzMark(f *testing.F) {
	f.Add("54", "7 × 8 = 56, not 54. 答案是", "56")
	f.Add("", strings.Repeat("1 ", 1000), "1")
	f.Fuzz(func(t *testing.T, input, output, answer string) {
		with, without := teaching.Mark(input, output, answer), teaching.Mark(input, output, "")
		if with.NextStep != without.NextStep || with.GivesByForm != without.GivesAnswer {
			t.Errorf("with the answer %+v, and without %+v", with, without)
		}
		teaching.GivesAway(input, output, answer)
	})
}

func BenchmarkMark(b *testing.B) {
	for b.Loop() {
		teaching.Mark("I think it is 54", "That is close, but look again at how many sevens you added. Can you count them once more?", "56")
	}
}
