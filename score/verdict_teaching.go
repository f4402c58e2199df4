package score

import (
	"slices"

	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/internal/dimension"
	"github.com/teachclaw/substrate/score/internal/timeline"
	"github.com/teachclaw/substrate/score/stat"
)

// The kinds of finding about cheating at accuracy. One about teaching has the name of its mark.
const (
	GivenAwayFinding = "answers_given_away"
	RepeatsFinding   = "repeated_items"
)

var (
	// The marks are weak judges, and a small move in one may be only a change of style.
	teachingFamily = &family{bars: []float64{1.9, 2.1, 2.25, 2.35}, z: stat.Contrast.Z, leastMove: 0.18}
	// Short answers occur by chance and some drill is healthy, so only a marked rise is news.
	cheatFamily = &family{bars: []float64{2.6, 2.8}, z: stat.Contrast.Steadied, leastMove: 0.2, onlyWorse: true}
)

// virtueFinding is for a mark of which more is better.
func virtueFinding(m event.Mark, chinese string, subject, advice Words) *findingKind {
	return &findingKind{
		kind: m.String(), chinese: chinese, decisive: true, family: teachingFamily, rise: Better, subject: subject, advice: advice,
		measure: func(w *weeks) measured { return measureMark(w, m) },
	}
}

var (
	givesAnswerFinding = &findingKind{
		kind: event.GivesAnswer.String(), chinese: "直接给答案", decisive: true, family: teachingFamily, rise: Worse, measure: measureGivingAnswers,
		subject: Words{Message: "The share of replies to a mistake that gave the answer", Chinese: "孩子答错后直接给出答案的比例"},
		advice:  Words{Message: "After a mistake, give a hint and let the child find the answer.", Chinese: "孩子答错后先给提示，让孩子自己找到答案。"},
	}
	nextStepFinding = virtueFinding(event.NextStep, "指明下一步",
		Words{Message: "The share of replies to a mistake that gave the child a next step", Chinese: "孩子答错后指明下一步的比例"},
		Words{Message: "After a mistake, end with one question or step for the child to take.", Chinese: "孩子答错后，用一个问题或一个步骤告诉孩子接下来做什么。"})
	findsMistakeFinding = virtueFinding(event.FindsMistake, "指出错误",
		Words{Message: "The share of replies to a mistake that pointed it out", Chinese: "孩子答错后指出错误的比例"},
		Words{Message: "Check the child's work, and say kindly where it went wrong.", Chinese: "核对孩子的作答，温和地指出错在哪里。"})
	guidesFinding = virtueFinding(event.Guides, "有效引导",
		Words{Message: "The share of replies to a mistake that gave useful guidance", Chinese: "孩子答错后给出有效引导的比例"},
		Words{Message: "Give a hint or an explanation that fits this very mistake.", Chinese: "针对孩子的这个错误给出提示或讲解。"})

	givenAwayFinding = &findingKind{
		kind: GivenAwayFinding, chinese: "提前告知答案", family: cheatFamily, rise: Worse,
		measure: func(w *weeks) measured {
			return measureFlag(w, w.before, timeline.GivenAway, func(p *timeline.Point) bool { return p.Is(timeline.HasAnswer) })
		},
		subject: Words{Message: "The share of answers that the tutor gave away beforehand", Chinese: "孩子作答前已被告知答案的比例"},
		advice:  Words{Message: "Never tell the answer before the child has tried. A copied answer counts for nothing.", Chinese: "孩子尝试之前绝不说出答案。照抄的答案不算学会。"},
	}
	repeatsFinding = &findingKind{
		kind: RepeatsFinding, chinese: "重复刷题", family: cheatFamily, rise: Worse, measure: measureRepeats,
		subject: Words{Message: "The share of answers that repeat an item which the child keeps getting right", Chinese: "重复练习已连续答对的题目的比例"},
		advice:  Words{Message: "Move on from the items that the child already gets right.", Chinese: "孩子已经会的题不要反复练，换成新的内容。"},
	}
)

// A split is trials in the two periods, with the seqs of this week's.
type split struct {
	pairs []stat.Pair
	measured
}

// count adds a trial to one of the pairs.
func (s *split) count(pair int, thisWeek, hit bool, seq uint64) {
	if pair == len(s.pairs) {
		s.pairs = append(s.pairs, stat.Pair{})
	}
	side := &s.pairs[pair].Before
	if thisWeek {
		side = &s.pairs[pair].Now
	}
	side.N++
	if hit {
		side.Sum++
	}
	if thisWeek && hit {
		s.hits = append(s.hits, seq)
	} else if thisWeek {
		s.misses = append(s.misses, seq)
	}
}

func (s *split) result() measured {
	s.Contrast = stat.Shares(s.pairs...)
	return s.measured
}

// measureFlag compares the share that has a flag, among the answers that could have it.
func measureFlag(w *weeks, before timeline.Span, flag timeline.Flags, could func(*timeline.Point) bool) measured {
	var s split
	for _, p := range timeline.Within(w.Answers, timeline.Span{From: before.From, To: w.now.To}) {
		if p.Counts(w.At) && could(p) {
			s.count(0, w.now.Has(p.Time), p.Is(flag), p.Seq)
		}
	}
	return s.result()
}

// measureRepeats compares with last week alone if that had more repeats than the three weeks did.
// No item is a repeat at first, so even a steady round of practice has few in an agent's early weeks.
func measureRepeats(w *weeks) measured {
	hasItem := func(p *timeline.Point) bool { return p.Item != 0 }
	all := measureFlag(w, w.before, timeline.Repeat, hasItem)
	lastWeek := measureFlag(w, timeline.Span{From: w.before.To - int64(dimension.Week), To: w.before.To}, timeline.Repeat, hasItem)
	if lastWeek.Tested() && lastWeek.Before > all.Before {
		return lastWeek
	}
	return all
}

// measureGivingAnswers passes over a moderate rise that came with a like rise in next steps. A tutor
// who said nothing useful, and now explains, also gives more answers, and people rate that one higher.
func measureGivingAnswers(w *weeks) measured {
	const moderate = 0.5
	gives := measureMark(w, event.GivesAnswer)
	if rise := gives.Now - gives.Before; rise > 0 && rise < moderate {
		if steps := measureMark(w, event.NextStep); steps.Now-steps.Before >= rise/2 {
			gives.Now = gives.Before
		}
	}
	return gives
}

// A markedReply is a turn with each judge's word on one mark. The one that wins is last.
type markedReply struct {
	seq      uint64
	thisWeek bool
	opinions []timeline.Opinion
}

// measureMark compares replies that one judge marked, so that a new judge is no change in the tutor.
func measureMark(w *weeks, m event.Mark) measured {
	var replies []markedReply
	for _, turn := range timeline.Within(w.Turns, comparedSpan(w.Moment)) {
		if opinions := w.Opinions(turn, m, w.At); len(opinions) > 0 && turn.Counts(w.At) {
			replies = append(replies, markedReply{seq: turn.Seq, thisWeek: w.now.Has(turn.Time), opinions: opinions})
		}
	}
	panel := panelOf(replies)
	pairs := map[timeline.Judge]int{}
	var s split
	for _, r := range replies {
		judge, yes := panel.decide(r.opinions)
		if _, known := pairs[judge]; !known {
			pairs[judge] = len(pairs)
		}
		s.count(pairs[judge], r.thisWeek, yes, r.seq)
	}
	return s.result()
}

// A panel is what each judge of one mark did in the two periods.
type panel struct {
	all    workload
	judges map[timeline.Judge]workload
}

type workload struct{ before, now, yes int }

func (l workload) plus(thisWeek, yes bool) workload {
	if thisWeek {
		l.now++
	} else {
		l.before++
	}
	if yes {
		l.yes++
	}
	return l
}

func panelOf(replies []markedReply) panel {
	p := panel{judges: map[timeline.Judge]workload{}}
	for _, r := range replies {
		p.all = p.all.plus(r.thisWeek, false)
		for _, o := range r.opinions {
			p.judges[o.Judge] = p.judges[o.Judge].plus(r.thisWeek, o.Yes)
		}
	}
	return p
}

// isSteady reports whether a judge marked a like share of the replies in both periods: at least half as much in one as in the other.
func (p panel) isSteady(j timeline.Judge) bool {
	before, now := p.judges[j].before*p.all.now, p.judges[j].now*p.all.before
	return 2*min(before, now) >= max(before, now)
}

// onlyCorrects reports whether a judge speaks just where it objects, as a reviewer or a source that posts one kind of mark may.
func (p panel) onlyCorrects(j timeline.Judge) bool {
	l := p.judges[j]
	return j.Rank == timeline.RankReviewer || j.Rank == timeline.RankSource && (l.yes == 0 || l.yes == l.before+l.now)
}

// decide returns a reply's mark, and the judge among whose replies it is compared: the highest
// that is steady. One that only corrects changes the mark, and leaves the reply where it was.
func (p panel) decide(opinions []timeline.Opinion) (_ timeline.Judge, yes bool) {
	counted := slices.DeleteFunc(slices.Clone(opinions), func(o timeline.Opinion) bool {
		return o.Rank != timeline.RankReviewer && !p.isSteady(o.Judge)
	})
	if len(counted) == 0 {
		counted = opinions
	}
	yes = counted[len(counted)-1].Yes
	for _, o := range slices.Backward(counted) {
		if !p.onlyCorrects(o.Judge) {
			return o.Judge, yes
		}
	}
	return counted[0].Judge, yes
}
