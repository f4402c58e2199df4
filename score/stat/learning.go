package stat

import (
	"math"
	"time"
)

// A Difficulty is the share of children who get an item wrong: 1 more than the percentage, or 0 if it is unknown.
type Difficulty uint8

// DifficultyOf rounds a share from 0 to 1.
func DifficultyOf(wrong float64) Difficulty { return Difficulty(1 + math.Round(100*wrong)) }

// ease is the share who get it right. No item is certain either way.
func (d Difficulty) ease() float64 { return min(max(float64(101-int(d))/100, 0.02), 0.98) }

// An Answer is one of a child's. Items and skills are named by hashes, of which 0 means none.
type Answer struct {
	Time       int64 // Unix nanoseconds
	Credit     float64
	Difficulty Difficulty
	Item       uint64
	Skill      uint64   // of all its skills together
	Skills     []uint64 // each of them, if it has several
}

// How far real weeks differ with no change in the tutor. bench/sim measures the outcome.
const (
	// weekSpread is the standard deviation of a child's own level from week to week.
	weekSpread = 0.035
	// difficultySpread is how far a week's difficulties may be off for one child, who is not the others.
	difficultySpread = 0.04
	// allowanceDoubt is the part of an allowance for harder or easier material that may be wrong.
	allowanceDoubt = 0.3
)

// LearningZ is how many standard errors make a change in learning news: its 95% interval then leaves out zero.
const LearningZ = z95

// Progress is a child's accuracy in two periods, allowing for the material. Now is the accuracy on the
// later answers that could be compared, and Before what the earlier answers predict for that material.
type Progress struct {
	Contrast
	// Rated counts the later answers that were compared by their difficulty. The rest of N were compared within skills.
	Rated int
	// DifficultyBefore and DifficultyNow are the mean difficulty of the rated answers, if Rated is above 0.
	DifficultyBefore, DifficultyNow float64
}

// OverWeeks returns the contrast with all that makes real weeks differ. It is news from [LearningZ] on.
func (p Progress) OverWeeks() Contrast {
	rated := float64(p.Rated) / float64(max(p.N, 1))
	allowance := (p.DifficultyNow - p.DifficultyBefore) * rated
	return p.Widened(weekSpread).Widened(difficultySpread * min(1, 2*rated)).Widened(allowanceDoubt * allowance)
}

// Learning compares two periods' answers, each in order of time, like with like. Answers of known difficulty
// are compared with what it predicts. The others are compared only within skills that both periods have.
func Learning(before, now []Answer) Progress {
	m := matchingOf(before, now)

	var p Progress
	var total, squares, freedom float64
	for _, g := range m.groups {
		if g.now.n == 0 {
			continue
		}
		n := g.before.n + g.now.n
		weight := g.before.n * g.now.n / n
		total += weight
		p.Now += float64(weight * (g.now.credit / g.now.n))
		p.Before += float64(weight * ((g.now.credit-g.now.surplus)/g.now.n + g.before.surplus/g.before.n))
		surplus := g.before.surplus + g.now.surplus
		squares += g.before.squares + g.now.squares - surplus*surplus/n
		freedom += n - 1
	}
	noise := m.noise(&p, before, now)
	p.Variance = max(squares/max(freedom, 1), leastVariance) * noise
	p.Contrast = p.over(total)
	p.Before = min(max(p.Before, 0), 1)
	if p.Rated > 0 {
		p.DifficultyBefore, p.DifficultyNow = meanDifficulty(before), meanDifficulty(now)
	}
	return p
}

// leastVariance keeps a run of identical answers from passing for certainty.
const leastVariance = 0.02

// A group is the answers that are compared with each other.
type group struct{ before, now sums }

// sums add up answers. An answer's surplus is its credit less what its difficulty predicts,
// and its doubt the variance of that prediction.
type sums struct{ n, credit, surplus, squares, doubt float64 }

func (s *sums) add(part, credit, predicted float64) {
	surplus := credit - predicted
	s.n += part
	s.credit += float64(part * credit)
	s.surplus += float64(part * surplus)
	s.squares += float64(part * surplus * surplus)
	s.doubt += float64(part * predicted * (1 - predicted))
}

// A matching puts answers into groups.
type matching struct {
	groups  []*group // in a fixed order, so that sums are
	rated   *group   // nil if too few earlier answers have a difficulty
	odds    float64  // the child's odds of a right answer in the earlier period, over other children's
	bySkill map[uint64]*group
	byPart  map[uint64]*group // by each skill of an answer; nil if none has several
}

// matchingOf returns the groups, with their sums.
func matchingOf(before, now []Answer) *matching {
	m := newMatching(before, now)
	for i := range now {
		m.laterGroups(&now[i], func(g *group, part float64) { g.now.add(part, now[i].Credit, m.predict(g, &now[i])) })
	}
	for i := range before {
		m.earlierGroups(&before[i], func(g *group) { g.before.add(1, before[i].Credit, m.predict(g, &before[i])) })
	}
	return m
}

func newMatching(before, now []Answer) *matching {
	m := &matching{bySkill: map[uint64]*group{}}
	rated, several := 0, false
	better, worse := 1.0, 1.0 // as if one answer had gone each way
	for i := range before {
		a := &before[i]
		if a.Difficulty != 0 {
			rated++
			better += float64(a.Credit * (1 - a.Difficulty.ease()))
			worse += float64((1 - a.Credit) * a.Difficulty.ease())
		}
		if i == 0 || a.Skill != before[i-1].Skill {
			m.open(m.bySkill, a.Skill)
		}
		several = several || a.Skills != nil
	}
	if rated >= minTrials {
		m.rated, m.odds = new(group), better/worse
		m.groups = append(m.groups, m.rated)
	}
	for i := range now {
		several = several || now[i].Skills != nil
	}
	if several {
		m.byPart = map[uint64]*group{}
		for i := range before {
			for _, skill := range before[i].parts() {
				m.open(m.byPart, skill)
			}
		}
	}
	return m
}

func (m *matching) open(index map[uint64]*group, skill uint64) {
	if index[skill] == nil {
		index[skill] = new(group)
		m.groups = append(m.groups, index[skill])
	}
}

func (a *Answer) parts() []uint64 {
	if a.Skills != nil {
		return a.Skills
	}
	return []uint64{a.Skill}
}

// laterGroups visits the closest match for a later answer: the rated answers, else those on the
// same skills, else a part to each of its skills. An answer with a new skill has none.
func (m *matching) laterGroups(a *Answer, visit func(g *group, part float64)) {
	if a.Difficulty != 0 && m.rated != nil {
		visit(m.rated, 1)
		return
	}
	if g := m.bySkill[a.Skill]; g != nil {
		visit(g, 1)
		return
	}
	parts := a.parts()
	for _, skill := range parts {
		if m.byPart[skill] == nil {
			return
		}
	}
	for _, skill := range parts {
		visit(m.byPart[skill], 1/float64(len(parts)))
	}
}

// earlierGroups visits each group with later answers for which an earlier answer is a baseline.
func (m *matching) earlierGroups(a *Answer, visit func(*group)) {
	used := func(g *group) {
		if g != nil && g.now.n > 0 {
			visit(g)
		}
	}
	if a.Difficulty != 0 {
		used(m.rated)
	}
	used(m.bySkill[a.Skill])
	if m.byPart != nil {
		for _, skill := range a.parts() {
			used(m.byPart[skill])
		}
	}
}

// predict scales the odds that the difficulty gives, since a child's lead shows least on items that nearly all get right.
func (m *matching) predict(g *group, a *Answer) float64 {
	if g != m.rated {
		return 0
	}
	right := float64(m.odds * a.Difficulty.ease())
	return right / (right + 1 - a.Difficulty.ease())
}

// scatter returns an answer's standard deviation over that of its group's. An item that half get right scatters most.
func (m *matching) scatter(g *group, a *Answer) float64 {
	if g != m.rated {
		return 1
	}
	predicted := m.predict(g, a)
	return math.Sqrt(predicted * (1 - predicted) * (g.before.n + g.now.n) / (g.before.doubt + g.now.doubt))
}

// noise counts the compared answers into p. It returns the variance of their weighted
// sum, in units of one answer's, where those of one day are correlated.
func (m *matching) noise(p *Progress, before, now []Answer) float64 {
	var alone, together, ofDay float64
	var day int64
	add := func(a *Answer, weight float64, count *int) {
		if weight == 0 {
			return
		}
		if d := a.Time / int64(24*time.Hour); d != day {
			together += float64(ofDay * ofDay)
			day, ofDay = d, 0
		}
		*count++
		alone += float64(weight * weight)
		ofDay += weight
	}
	for i := range before {
		var weight float64
		m.earlierGroups(&before[i], func(g *group) { weight -= m.scatter(g, &before[i]) * g.now.n / (g.before.n + g.now.n) })
		add(&before[i], weight, &p.NBefore)
	}
	for i := range now {
		var weight float64
		m.laterGroups(&now[i], func(g *group, part float64) {
			weight += m.scatter(g, &now[i]) * part * g.before.n / (g.before.n + g.now.n)
			if g == m.rated {
				p.Rated++
			}
		})
		add(&now[i], weight, &p.N)
	}
	together += float64(ofDay * ofDay)
	return float64((1-sameDay)*alone) + float64(sameDay*together)
}

func meanDifficulty(answers []Answer) float64 {
	var t Tally
	for i := range answers {
		if d := answers[i].Difficulty; d != 0 {
			t = t.Plus(Tally{Sum: float64(d - 1), N: 100})
		}
	}
	return t.ratio()
}
