package stat

import (
	"math"
	"time"
)

const (
	// MinChildren is the fewest other children on whom a difficulty may rest, through its item or its skill.
	MinChildren = 5
	// MostAttempts is how many of one child's answers to an item count, so that drill does not make it look easy.
	MostAttempts = 4
	// skillWeight is how many answers to an item its skill's difficulty is worth.
	skillWeight = 4
)

// A Pool holds many children's answers, to tell how hard each item is for the others.
// It takes 16 bytes an answer, and a map entry for each item and skill. It is not safe for concurrent use.
type Pool[Child comparable] struct {
	topics   map[uint64]int32 // numbers each item and skill; 0 stands for none
	places   []int32          // of each topic in a survey; while only one child has met it, minus that child's number
	shared   int32            // how many have a place
	children map[Child]*history
	last     *Survey[Child]
}

// A history is one child's answers.
type history struct {
	number  int32 // from 1
	answers []pooled
	leftOut map[uint32]bool // by second
}

type pooled struct {
	second      uint32
	item, skill int32
	credit      float32
}

// NewPool returns an empty Pool.
func NewPool[Child comparable]() *Pool[Child] {
	return &Pool[Child]{topics: map[uint64]int32{0: 0}, places: []int32{0}, children: map[Child]*history{}}
}

// Add takes in one answer.
func (p *Pool[Child]) Add(child Child, a Answer) {
	if a.Item == 0 && a.Skill == 0 {
		return
	}
	h := p.change(child)
	h.answers = append(h.answers, pooled{second: secondOf(a.Time), item: p.meet(h, a.Item), skill: p.meet(h, a.Skill), credit: float32(a.Credit)})
}

// LeaveOut discounts a child's answers of one second, whether they were added already or not.
func (p *Pool[Child]) LeaveOut(child Child, at int64) { p.change(child).leftOut[secondOf(at)] = true }

// change returns a child's history, to be changed.
func (p *Pool[Child]) change(child Child) *history {
	if p.children[child] == nil {
		p.children[child] = &history{number: int32(len(p.children) + 1), leftOut: map[uint32]bool{}}
	}
	p.last = nil
	return p.children[child]
}

func secondOf(t int64) uint32 { return uint32(min(max(t/int64(time.Second), 0), math.MaxUint32)) }

// meet returns a topic's number. It gets a place with its second child, so that items made for one child cost a survey nothing.
func (p *Pool[Child]) meet(h *history, key uint64) int32 {
	topic, known := p.topics[key]
	if !known {
		topic = int32(len(p.places))
		p.topics[key], p.places = topic, append(p.places, -h.number)
	}
	if first := -p.places[topic]; first > 0 && first != h.number {
		p.shared++
		p.places[topic] = p.shared
	}
	return topic
}

// place is 0 for a topic that has none.
func (p *Pool[Child]) place(topic int32) int32 { return max(p.places[topic], 0) }

// A Record is how some children did on one item or skill.
type Record struct {
	Points   int32 // their credit, in hundredths
	N        int32
	Children int32
}

func (r Record) plus(s Record) Record {
	return Record{Points: r.Points + s.Points, N: r.N + s.N, Children: r.Children + s.Children}
}

func (r Record) minus(s Record) Record {
	return Record{Points: r.Points - s.Points, N: r.N - s.N, Children: r.Children - s.Children}
}

// Rate returns the difficulty that other children's records give an answer. The item's is drawn toward its
// skill's. It is unknown for an item that no other child has tried, and where too few children stand behind it.
func Rate(a *Answer, item, skill Record) Difficulty {
	if a.Item != 0 && item.N == 0 || max(item.Children, skill.Children) < MinChildren {
		return 0
	}
	right, n := float64(item.Points)/100, float64(item.N)
	if skill.Children >= MinChildren {
		right += skillWeight * float64(skill.Points) / 100 / float64(skill.N)
		n += skillWeight
	}
	return DifficultyOf(1 - right/n)
}

// A Survey is a pool's records at one moment. It is good until the pool changes.
type Survey[Child comparable] struct {
	pool       *Pool[Child]
	week, at   uint32
	all, own   []records // by place; own is zero between calls
	ownTouched []int32
}

// records are those of one place before the survey's week, and up to its moment.
type records struct{ earlier, ever Record }

// others returns the record without the child's own part. It is the one from before the week
// if enough children stand behind that, so that a fall of the whole class does not pass for harder material.
func (r records) others(own records) Record {
	if earlier := r.earlier.minus(own.earlier); earlier.Children >= MinChildren {
		return earlier
	}
	return r.ever.minus(own.ever)
}

// Survey adds up the answers given by a moment, in one pass over the pool.
func (p *Pool[Child]) Survey(at int64) *Survey[Child] {
	if p.last != nil && p.last.at == secondOf(at) {
		return p.last
	}
	s := &Survey[Child]{
		pool: p, week: secondOf(at - int64(windowDays*24*time.Hour)), at: secondOf(at),
		all: make([]records, p.shared+1), own: make([]records, p.shared+1),
	}
	for child := range p.children {
		s.withOwn(child, func() {
			for _, place := range s.ownTouched {
				all, own := &s.all[place], s.own[place]
				all.earlier, all.ever = all.earlier.plus(own.earlier), all.ever.plus(own.ever)
			}
		})
	}
	p.last = s
	return s
}

// withOwn calls use while own holds one child's records.
func (s *Survey[Child]) withOwn(child Child, use func()) {
	count := func(place int32, a pooled) {
		own := &s.own[place]
		if place == 0 {
			return
		}
		if own.ever.N == 0 {
			s.ownTouched = append(s.ownTouched, place)
		}
		points := int32(a.credit*100 + 0.5)
		own.ever = Record{Points: own.ever.Points + points, N: own.ever.N + 1, Children: 1}
		if a.second <= s.week {
			own.earlier = Record{Points: own.earlier.Points + points, N: own.earlier.N + 1, Children: 1}
		}
	}
	if h := s.pool.children[child]; h != nil {
		for _, a := range h.answers {
			if item := s.pool.place(a.item); a.second <= s.at && s.own[item].ever.N < MostAttempts && !h.leftOut[a.second] {
				count(item, a)
				count(s.pool.place(a.skill), a)
			}
		}
	}
	use()
	for _, place := range s.ownTouched {
		s.own[place] = records{}
	}
	s.ownTouched = s.ownTouched[:0]
}

// Rate sets the difficulty of each of a child's answers that has none, from the other children's.
func (s *Survey[Child]) Rate(child Child, answers []Answer) { s.rate(child, answers, records.others) }

// RateByEarlier is [Survey.Rate] by nothing but the answers from before the week.
func (s *Survey[Child]) RateByEarlier(child Child, answers []Answer) {
	s.rate(child, answers, func(all, own records) Record { return all.earlier.minus(own.earlier) })
}

func (s *Survey[Child]) rate(child Child, answers []Answer, without func(all, own records) Record) {
	others := func(key uint64) Record {
		place := s.pool.place(s.pool.topics[key])
		return without(s.all[place], s.own[place])
	}
	s.withOwn(child, func() {
		var skill Record
		for i := range answers {
			a := &answers[i]
			if i == 0 || a.Skill != answers[i-1].Skill { // Children stay on a skill for a while.
				skill = others(a.Skill)
			}
			if a.Difficulty == 0 {
				a.Difficulty = Rate(a, others(a.Item), skill)
			}
		}
	})
}
