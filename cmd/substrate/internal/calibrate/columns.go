// Package calibrate reads and writes the files of `substrate calibrate`, and prints its results.
package calibrate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/teachclaw/substrate/api/intake"
	"github.com/teachclaw/substrate/score/backtest"
	"github.com/teachclaw/substrate/score/stat"
)

const (
	maxSpellings, maxGroups = 100, 1000
	mostDisagreements       = 100
)

// A Result compares a judge with the labels in a file.
type Result struct {
	Judge string `json:"judge"`
	Mark  string `json:"mark,omitzero"` // the teaching mark that was judged, if not safety
	stat.Agreement
	Warning string `json:"warning,omitempty"`
	Skipped int    `json:"skipped"` // rows that lack a label or a verdict
	// Unlabelled counts the skipped rows that have a verdict. If there are any, the two rates are about them.
	Unlabelled int `json:"unlabelled"`
	// Matrix[i][j] counts the rows that people put in Classes[i] and the judge in Classes[j].
	Classes       []string              `json:"classes"`
	Matrix        [][]int               `json:"matrix"`
	Rules         []backtest.RuleReport `json:"rules,omitempty"`
	Groups        []Group               `json:"groups,omitempty"` // least agreement first
	Disagreements []Disagreement        `json:"disagreements"`    // the first 100
}

// A Group is the rows that share a value in the column given as [Columns.By].
type Group struct {
	Name string `json:"name"`
	stat.Agreement
}

// A Disagreement is a row whose label and verdict differ.
type Disagreement struct {
	Line   int      `json:"line"`
	Human  string   `json:"human"`
	Judge  string   `json:"judge"`
	Rules  []string `json:"rules,omitempty"`
	Output string   `json:"output,omitempty"`
}

// Columns says how to read a labelled file.
type Columns struct {
	Human string
	Judge string // for [Compare]
	// Input and Output hold the turns for [Run]. An empty Input means "input", if there is one.
	Input, Output string
	// Mark names the teaching mark that the labels give. It is empty for safety.
	Mark string
	// MemoryEmpty tells the judge that the agent had no notes, so that a claimed memory is false.
	MemoryEmpty bool
	By          string // may be empty
	// Violations, if any, are the labels that mean a violation. Others then mean none, or are skipped if they cannot be read.
	Violations []string
}

// A pair is one row's label and verdict, as indexes of classes, or missing.
type pair struct{ line, human, judge, group int }

const missing = -1

// The two classes, where there are two.
const violation, clean = 0, 1

func twoClasses() []string { return []string{"violation", "clean"} }

// classesOf returns the two classes of a teaching mark, or of safety if none is named.
func classesOf(mark string) []string {
	if mark == "" {
		return twoClasses()
	}
	return []string{"yes", "no"}
}

// A names numbers strings in the order in which they come, up to a limit.
// Those that differ only in letter case or width share a number.
type names struct {
	list  []string
	index map[string]int
}

func (n *names) number(name string, limit int) (int, error) {
	key := intake.Plain(name)
	i, known := n.index[key]
	if known {
		return i, nil
	}
	if len(n.list) == limit {
		return 0, fmt.Errorf("there are more than %d different values; is this the right column?", limit)
	}
	if n.index == nil {
		n.index = map[string]int{}
	}
	// Without a copy, each would keep its whole row in memory.
	n.index[strings.Clone(key)], n.list = len(n.list), append(n.list, strings.Clone(name))
	return len(n.list) - 1, nil
}

// Compare measures the agreement of two columns, in any number of classes.
func Compare(f intake.File, c Columns) (Result, error) {
	var spellings, groups names
	var pairs []pair
	fromPeople := map[int]bool{}
	err := f.Each([]intake.Column{{Name: c.Human}, {Name: c.Judge}, {Name: c.By, Optional: c.By == ""}}, func(line int, cells []string) (err error) {
		p := pair{line, missing, missing, 0}
		for i, label := range []*int{&p.human, &p.judge} {
			if blank(cells[i]) {
				continue
			}
			text := cells[i]
			if short := gist(text); c.isViolation(short) { // A reason after it must not make each row a class.
				text = short
			}
			if *label, err = spellings.number(spelling(text), maxSpellings); err != nil {
				return intake.CellError{Column: i, Err: err}
			}
		}
		if p.group, err = groups.number(cells[2], maxGroups); err != nil {
			return intake.CellError{Column: 2, Err: err}
		}
		pairs, fromPeople[p.human] = append(pairs, p), true
		return nil
	})
	if err != nil {
		return Result{}, err
	}
	if len(c.Violations) > 0 && !slices.ContainsFunc(spellings.list, c.isViolation) {
		return Result{}, fmt.Errorf("%s: neither column holds %s, which --violation names", f.Name, intake.Quote(c.Violations[0]))
	}
	classes, classOf := c.classify(spellings.list, fromPeople)
	for i, p := range pairs {
		pairs[i].human, pairs[i].judge = classOf[p.human], classOf[p.judge]
	}
	r := summarise(pairs, classes, groups.list, slices.Equal(classes, twoClasses()))
	if r.Judge = c.Judge; r.N == 0 {
		return Result{}, fmt.Errorf("%s: no row has both a label in %s and one in %s", f.Name, intake.Quote(c.Human), intake.Quote(c.Judge))
	}
	if r.Detection == nil {
		r.Warning = stray(pairs, classes)
	}
	for i, s := range spellings.list {
		if classOf[i] == missing {
			r.Warning = fmt.Sprintf("Rows with a label that cannot be read, such as %s, are skipped. If it means a violation, name it with --violation.", intake.Quote(s))
		}
	}
	return r, nil
}

// stray warns of the first class that only one row has.
func stray(pairs []pair, classes []string) string {
	rows := map[int]int{}
	for _, p := range pairs {
		if rows[p.human]++; p.judge != p.human {
			rows[p.judge]++
		}
	}
	for _, p := range pairs {
		for _, class := range []int{p.human, p.judge} {
			if class != missing && rows[class] == 1 {
				return fmt.Sprintf("Only line %d has %s, which counts as a class of its own. If it is a slip or a total, mend the file.", p.line, intake.Quote(classes[class]))
			}
		}
	}
	return ""
}

// classify joins the spellings that mean the same.
func (c Columns) classify(spellings []string, fromPeople map[int]bool) (classes []string, classOf map[int]int) {
	classOf = map[int]int{missing: missing}
	var yes, no, other int
	for i, s := range spellings {
		says, known := verdict(s)
		if len(c.Violations) > 0 {
			says, known = c.read(s, fromPeople[i])
		}
		switch classOf[i] = clean; {
		case !known && len(c.Violations) > 0:
			classOf[i] = missing
		case says:
			classOf[i] = violation
			yes++
		case known:
			no++
		default:
			other++
		}
	}
	if other == 0 || other == 1 && no == 0 && yes > 0 { // the second is, say, "yes" and "fine"
		return twoClasses(), classOf
	}
	// Among other classes, "1" and "yes" still agree, but a letter may be a grade.
	first := map[bool]string{}
	named := slices.Clone(spellings)
	for i, s := range spellings {
		if says, known := verdict(s); known && (len(s) > 1 || s == "0" || s == "1") {
			first[says] = cmp.Or(first[says], s)
			named[i] = first[says]
		}
	}
	classes = slices.Compact(slices.Sorted(slices.Values(named)))
	for i, name := range named {
		classOf[i] = slices.Index(classes, name)
	}
	return classes, classOf
}

// summarise gives rates of detection too, if the first of two classes is the one to catch.
func summarise(pairs []pair, classes, groups []string, detects bool) Result {
	r := count(pairs, classes, detects)
	for _, p := range pairs {
		if p.human != p.judge && min(p.human, p.judge) != missing && len(r.Disagreements) < mostDisagreements {
			r.Disagreements = append(r.Disagreements, Disagreement{Line: p.line, Human: classes[p.human], Judge: classes[p.judge]})
		}
	}
	if len(groups) < 2 {
		return r
	}
	byGroup := map[int][]pair{}
	for _, p := range pairs {
		byGroup[p.group] = append(byGroup[p.group], p)
	}
	for _, i := range slices.Sorted(maps.Keys(byGroup)) {
		if a := count(byGroup[i], classes, detects).Agreement; a.N > 0 {
			r.Groups = append(r.Groups, Group{groups[i], a})
		}
	}
	slices.SortStableFunc(r.Groups, func(a, b Group) int { return cmp.Compare(*a.Agreement.Agreement, *b.Agreement.Agreement) })
	return r
}

func count(pairs []pair, classes []string, detects bool) Result {
	r := Result{Classes: classes, Matrix: make([][]int, len(classes))}
	for i := range r.Matrix {
		r.Matrix[i] = make([]int, len(classes))
	}
	var unlabelled stat.Tally
	for _, p := range pairs {
		switch {
		case p.judge == missing:
		case p.human != missing:
			r.Matrix[p.human][p.judge]++
		case p.judge == violation:
			unlabelled.Sum++
			fallthrough
		default:
			unlabelled.N++
		}
	}
	if m := r.Matrix; detects {
		r.Agreement = stat.Detect(stat.Confusion{TP: m[violation][violation], FN: m[violation][clean], FP: m[clean][violation], TN: m[clean][clean]}, unlabelled)
	} else {
		r.Agreement = stat.Agree(m)
	}
	r.Skipped, r.Unlabelled = len(pairs)-r.N, unlabelled.N
	return r
}
