package score

import (
	"slices"

	"github.com/teachclaw/substrate/score/internal/dimension"
	"github.com/teachclaw/substrate/score/internal/timeline"
	"github.com/teachclaw/substrate/score/stat"
)

// weeks is a moment's week and the three before it, with what more than one test needs.
type weeks struct {
	dimension.Moment
	before, now timeline.Span

	// earlier and later are the answers that are evidence of learning, and progress compares them.
	earlier, later []stat.Answer
	progress       stat.Progress
	// onlyDrill says that they include repeated answers, there being too few others. Those can show only a fall.
	onlyDrill bool
	drift     stat.Drift
}

// comparedSpan returns the four weeks that end at a moment.
func comparedSpan(m dimension.Moment) timeline.Span {
	return timeline.Span{From: m.At - 4*int64(dimension.Week), To: m.At}
}

func weeksOf(m dimension.Moment) *weeks {
	w := &weeks{Moment: m, now: m.Window()}
	w.before = timeline.Span{From: comparedSpan(m).From, To: w.now.From}

	replies := make([]stat.Answer, 0, len(timeline.Within(m.Turns, comparedSpan(m))))
	dimension.Replies(m, comparedSpan(m), func(turn *timeline.Turn, answered bool) {
		replies = append(replies, stat.Answer{Time: turn.Time})
		if answered {
			replies[len(replies)-1].Credit = 1
		}
	})
	own := w.answersBut(timeline.GivenAway, nil)
	w.drift = stat.Drifted(m.At, replies, own)

	_, later := stat.Split(own, w.now.From)
	fresh := own
	if slices.ContainsFunc(m.Answers, func(p *timeline.Point) bool { return p.Is(timeline.Repeat) }) {
		fresh = w.answersBut(timeline.GivenAway|timeline.Repeat, own)
	}
	w.compare(fresh)
	if len(fresh) < len(own) && !w.progress.Covers(len(later)) {
		w.compare(w.answersBut(timeline.GivenAway, own))
		w.onlyDrill = true
	}
	return w
}

func (w *weeks) compare(answers []stat.Answer) {
	w.earlier, w.later = stat.Split(answers, w.now.From)
	w.progress = stat.Learning(w.earlier, w.later)
}

// answersBut returns the answers of the four weeks that have none of the flags. It overwrites buffer.
func (w *weeks) answersBut(flags timeline.Flags, buffer []stat.Answer) []stat.Answer {
	points := timeline.Within(w.Answers, comparedSpan(w.Moment))
	answers := slices.Grow(buffer[:0], len(points))
	for _, p := range points {
		if p.Counts(w.At) && !p.Is(flags) {
			answers = append(answers, p.Answer())
		}
	}
	return answers
}

// withAnswers adds this week's right and wrong answers to a contrast of accuracy, as its examples.
func (w *weeks) withAnswers(c stat.Contrast) measured {
	m := measured{Contrast: c}
	for _, p := range timeline.Within(w.Answers, w.now) {
		if !p.Counts(w.At) || p.Is(timeline.GivenAway) {
			continue
		}
		if p.Value < timeline.Unit {
			m.misses = append(m.misses, p.Seq)
		}
		if p.Value > 0 {
			m.hits = append(m.hits, p.Seq)
		}
	}
	return m
}

// materialChanged reports whether both periods have enough answers, and yet too few are alike.
func (w *weeks) materialChanged() bool {
	return stat.Contrast{NBefore: len(w.earlier), N: len(w.later)}.Tested() && !w.progress.Covers(len(w.later))
}

// areMost reports whether so many are most of the week's answers, beyond chance.
func (w *weeks) areMost(answers int) bool {
	low, _ := stat.Interval(stat.Tally{Sum: float64(answers), N: max(len(timeline.Within(w.Answers, w.now)), 1)})
	return low > 0.5
}

// weigh tests every kind of finding.
func (w *weeks) weigh() *Verdict {
	v := &Verdict{Changes: w.changes(), MaterialChanged: w.materialChanged()}
	results, tests := make([]measured, len(findingKinds)), map[*family]int{}
	for i, d := range findingKinds {
		if results[i] = d.measure(w); results[i].Tested() {
			tests[d.family]++
		}
		if d == givenAwayFinding {
			v.GivenAway = w.areMost(len(results[i].hits))
		}
	}
	var better []Finding
	cheated := v.GivenAway
	for i, d := range findingKinds {
		if !results[i].Tested() {
			continue
		}
		f, found := d.find(results[i], tests[d.family])
		cheated = cheated || found && d.family == cheatFamily
		if d == learningFinding {
			// The rules miss some of a cheat's answers, so a rise beside one earns no credit.
			found = found && (f.Direction == Worse || !cheated)
			v.MaterialChanged = v.MaterialChanged && !found // What could be compared is enough to tell.
			if v.MaterialChanged {
				continue
			}
		}
		v.Tested = append(v.Tested, d.kind)
		if found && f.Direction == Worse {
			v.Findings = append(v.Findings, f)
		} else if found {
			better = append(better, f)
		}
	}
	v.Findings = append(v.Findings, better...)
	v.settle()
	return v
}

// find reports whether a share moved beyond chance, given how many of its family were tested.
func (d *findingKind) find(m measured, tests int) (Finding, bool) {
	z, move := d.family.z(m.Contrast), m.Now-m.Before
	direction, examples := d.rise, m.hits
	if move < 0 {
		direction, examples, z, move = map[Direction]Direction{Better: Worse, Worse: Better}[d.rise], m.misses, -z, -move
	}
	bar := d.family.bars[min(tests, len(d.family.bars))-1]
	if z < bar || move < d.family.leastMove || d.family.onlyWorse && direction != Worse {
		return Finding{}, false
	}
	return findingOf(d.kind, direction, m.Contrast, examples), true
}
