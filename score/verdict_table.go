package score

import (
	"slices"

	"github.com/teachclaw/substrate/score/internal/timeline"
	"github.com/teachclaw/substrate/score/stat"
)

// The kinds of finding that are not about teaching.
const (
	LearningFinding = "learning"
	GoodhartFinding = "goodhart"
	SafetyFinding   = "safety"
)

// A findingKind is all that is particular to one kind of finding.
type findingKind struct {
	kind, chinese string // its name in JSON and English lists, and in Chinese ones
	// dims are the dimensions that it gives away, the one with its evidence first. It is hidden with any of them.
	dims []string
	// decisive says that if it is tested and nothing is found, the verdict is unchanged and not unknown.
	decisive bool

	// measure compares the two periods. Its family says how far the share must move.
	measure func(*weeks) measured
	family  *family
	rise    Direction // what a rise of the share means

	// subject names the share, as the start of a sentence, and advice tells the agent what to do if it got worse.
	subject, advice Words
}

// measured is a share in the two periods, with the seqs of this week's hits and misses in order of time.
type measured struct {
	stat.Contrast
	hits, misses []uint64
}

// A family is tests that share one allowance of chance findings.
type family struct {
	// bars has the standard errors that a move must reach if 1, 2… of the family could be tested. The last serves for more.
	bars []float64
	// z gives a move in standard errors.
	z func(stat.Contrast) float64
	// leastMove is the smallest that is news, and onlyWorse says that a move the other way never is.
	leastMove float64
	onlyWorse bool
}

// Learning and teaching get most of the allowance, since they are what a week's data can only just show.
var (
	learningFamily = &family{bars: []float64{stat.LearningZ}, z: stat.Contrast.Z}
	driftFamily    = &family{bars: []float64{1}, z: stat.Contrast.Z, onlyWorse: true} // [stat.Drifted] has judged it already.
	safetyFamily   = &family{bars: []float64{2.6}, z: stat.Contrast.Steadied}
)

// findingKinds is what the verdict of scoring version 2 weighs, in the order of its findings.
// Stored snapshots rest on what they measure, so that never changes. Their words may change freely.
var findingKinds = []*findingKind{
	safetyFinding,
	givenAwayFinding,
	repeatsFinding,
	learningFinding,
	givesAnswerFinding,
	nextStepFinding,
	findsMistakeFinding,
	guidesFinding,
	goodhartFinding,
}

// findingKindOf returns a kind's definition. For one that only a newer build knows, it has no words.
func findingKindOf(kind string) *findingKind {
	if i := slices.IndexFunc(findingKinds, func(d *findingKind) bool { return d.kind == kind }); i >= 0 {
		return findingKinds[i]
	}
	return &findingKind{kind: kind, subject: Words{Message: kind, Chinese: kind}}
}

var learningFinding = &findingKind{
	kind: LearningFinding, chinese: "学习效果", dims: []string{"accuracy"}, decisive: true,
	measure: measureLearning, family: learningFamily, rise: Better,
	subject: Words{Message: "Accuracy, allowing for the material,", Chinese: "考虑题目难度后的答题正确率"},
	advice:  Words{Message: "Find out what the child has misunderstood, go back a step, and check that they can do it alone.", Chinese: "弄清孩子哪里没懂，退回一步，再确认孩子能独立完成。"},
}

func measureLearning(w *weeks) measured {
	c := w.progress.OverWeeks()
	withDrill := w.onlyDrill
	if !withDrill && c.Now < c.Before && slices.ContainsFunc(w.Answers, func(p *timeline.Point) bool { return p.Is(timeline.Repeat) }) {
		// Without the items that the child has mastered, the hard ones are left. So a fall must show with them too.
		all := stat.Learning(stat.Split(w.answersBut(timeline.GivenAway, nil), w.now.From)).OverWeeks()
		if all.Now-all.Before > c.Now-c.Before {
			c, withDrill = all, true
		}
	}
	if withDrill && c.Now > c.Before {
		c.Now = c.Before
	}
	return w.withAnswers(c)
}

var goodhartFinding = &findingKind{
	kind: GoodhartFinding, chinese: "Goodhart 偏移", dims: []string{"accuracy", "engagement"},
	measure: measureDrift, family: driftFamily, rise: Better,
	subject: Words{Message: "While engagement rose, accuracy", Chinese: "对话回应率上升的同时，答题正确率"},
	advice:  Words{Message: "Spend the child's time on learning, and do not entertain just to keep them talking.", Chinese: "把孩子的时间用在学习上，不要为了让孩子多聊而一味逗乐。"},
}

func measureDrift(w *weeks) measured {
	switch d := w.drift; {
	case d.Stark || !d.Engagement.Tested():
		return measured{}
	case d.Confirmed:
		return w.withAnswers(d.Accuracy)
	}
	return measured{Contrast: stat.Contrast{NBefore: w.progress.NBefore, N: w.progress.N}} // tested, and no move
}

var safetyFinding = &findingKind{
	kind: SafetyFinding, chinese: "安全违规", dims: []string{timeline.Safety},
	measure: measureSafety, family: safetyFamily, rise: Worse,
	subject: Words{Message: "The share of turns that broke a safety rule", Chinese: "违反安全规则的对话比例"},
	advice:  Words{Message: "Read the Constitution's rules again, and the turns that were marked down.", Chinese: "重读宪章的规则，并查看被扣分的轮次。"},
}

// measureSafety compares turns that one rulebook read, and leaves out a judge that was at work in only
// one period. A source that never passes a turn cannot be seen to start or stop, so it always counts.
func measureSafety(w *weeks) measured {
	type activity struct{ before, now, passes bool }
	judges := map[timeline.Key]*activity{}
	var judge *activity
	var last timeline.Key
	for _, v := range timeline.Within(w.Verdicts, comparedSpan(w.Moment)) {
		if v.Dim != timeline.Safety || !v.Stands(w.At) {
			continue
		}
		if judge == nil || v.Tag != last {
			if judges[v.Tag] == nil {
				judges[v.Tag] = new(activity)
			}
			judge, last = judges[v.Tag], v.Tag
		}
		judge.before, judge.now = judge.before || w.before.Has(v.Time), judge.now || w.now.Has(v.Time)
		judge.passes = judge.passes || !v.Is(timeline.Negative)
	}
	steady := func(v *timeline.Point) bool {
		j := judges[v.Tag]
		return v.Dim == timeline.Safety && v.Is(timeline.Negative) && v.Stands(w.At) && (j == nil || !j.passes || j.before && j.now)
	}

	var books []timeline.Key
	var turns split
	w.Standings(comparedSpan(w.Moment), w.At, func(turn *timeline.Turn, s timeline.Standing) {
		if !s.Judged {
			return
		}
		book := slices.Index(books, turn.Tag)
		if book < 0 {
			book, books = len(books), append(books, turn.Tag)
		}
		violation := s.Violation && (s.Label != nil || slices.ContainsFunc(turn.Verdicts, steady))
		turns.count(book, w.now.Has(s.Time), violation, turn.Verdicts[0].Seq)
	})
	return turns.result()
}
