package demo

import (
	"fmt"
	"strconv"
	"strings"
)

// A question is one exercise, with the mistake that children commonly make in it.
type question struct {
	skill          int
	item           string
	ask, hint, why string
	right, wrong   string
}

// The numbers of an exercise. A skill's wording refers to them as {a}, {b}, {c} and {right}.
type numbers struct {
	a, b, c      int
	right, wrong string
}

const skillCount = 6

// exercises draws the numbers for each skill, in the order of words.skills.
var exercises = [skillCount]func(s *simulation) numbers{
	func(s *simulation) numbers { // times tables
		a, b := s.between(6, 9), s.between(6, 9)
		return numbers{a, b, a * 5, strconv.Itoa(a * b), strconv.Itoa(a * (b - 1))}
	},
	func(s *simulation) numbers { // division with remainders
		b, whole := s.between(3, 8), s.between(4, 9)
		left := s.between(1, b-1)
		return numbers{b*whole + left, b, b * whole, strconv.Itoa(left), strconv.Itoa(left + b)}
	},
	func(s *simulation) numbers { // area
		a, b := s.between(7, 12), s.between(4, 6)
		return numbers{a, b, 0, strconv.Itoa(a * b), strconv.Itoa(2 * (a + b))}
	},
	func(s *simulation) numbers { // adding fractions
		a, b, c := s.between(1, 3), s.between(2, 3), pick(s, []int{7, 11, 13})
		return numbers{a, b, c, fmt.Sprintf("%d/%d", a+b, c), fmt.Sprintf("%d/%d", a+b, 2*c)}
	},
	func(s *simulation) numbers { // adding decimals
		a, b := s.between(6, 9), s.between(5, 9)
		return numbers{a, b, a + b, fmt.Sprintf("1.%d", a+b-10), fmt.Sprintf("0.%d", a+b)}
	},
	func(s *simulation) numbers { // equations
		x, a, b := s.between(3, 9), s.between(2, 5), s.between(2, 9)
		return numbers{a, b, a*x + b, strconv.Itoa(x), strconv.Itoa(a * x)}
	},
}

func (s *simulation) question(skill int) question {
	n, wording := exercises[skill](s), s.words.skills[skill]
	fill := strings.NewReplacer("{a}", strconv.Itoa(n.a), "{b}", strconv.Itoa(n.b), "{c}", strconv.Itoa(n.c), "{right}", n.right).Replace
	return question{skill: skill, item: fmt.Sprintf("day%d-q%d-%d-%d-%d", days-s.daysAgo, skill+1, n.a, n.b, n.c),
		ask: fill(wording.ask), hint: fill(wording.hint), why: fill(wording.why), right: n.right, wrong: n.wrong}
}
