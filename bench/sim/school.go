package main

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/teachclaw/substrate/score/stat"
)

const (
	aDay  = int64(24 * time.Hour)
	aWeek = week * aDay
	// caseAnswers is the fewest answers that a case has in its week, and in the three weeks before.
	caseAnswers = 40
)

// A school is a real log: each pupil's answers, in order of time.
type school map[uint64][]stat.Answer

// readSchool reads the columns pupil, item, seconds, correct and skill, under a header.
func readSchool(path string) (school, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	table := csv.NewReader(file)
	table.Comma, table.FieldsPerRecord = '\t', 5
	rows, err := table.ReadAll()
	if err != nil || len(rows) == 0 {
		return nil, cmp.Or(err, errors.New("the log is empty"))
	}
	s := school{}
	for _, row := range rows[1:] {
		var n [5]uint64
		for i, cell := range row {
			if n[i], err = strconv.ParseUint(cell, 10, 32); err != nil {
				return nil, err
			}
		}
		s[n[0]] = append(s[n[0]], stat.Answer{Time: history*aDay + int64(n[2])*int64(time.Second), Credit: float64(n[3]), Item: 2*n[1] + 1, Skill: 2*n[4] + 2})
	}
	for _, answers := range s {
		slices.SortStableFunc(answers, func(a, b stat.Answer) int { return cmp.Compare(a.Time, b.Time) })
	}
	return s, nil
}

// calls counts the weeks called worse, and those called unknown: as they were, on harder material, and down 0.2.
type calls struct{ worse, unknown [3]stat.Tally }

func (o *calls) add(trial int, before, now []stat.Answer) {
	c := stat.Learning(before, now).OverWeeks()
	beyondChance := c.Tested() && math.Abs(c.Z()) >= stat.LearningZ
	count(&o.worse[trial], beyondChance && c.Now < c.Before)
	count(&o.unknown[trial], !beyondChance && !c.Covers(len(now)))
}

func count(t *stat.Tally, success bool) {
	if t.N++; success {
		t.Sum++
	}
}

// try takes each pupil's weeks that end on one weekday, as they were, and in two altered forms.
func (s school) try(seed uint64, weekday int64, withOthers, alone *calls) {
	r := rand.New(rand.NewPCG(seed, uint64(weekday)))
	pupils := slices.Sorted(maps.Keys(s))
	pool, last := stat.NewPool[uint64](), int64(0)
	for _, pupil := range pupils {
		for _, a := range s[pupil] {
			pool.Add(pupil, a)
			last = max(last, a.Time)
		}
	}
	hindsight := pool.Survey(last + aWeek)
	for at := weekday * aDay; at < last+aWeek; at += aWeek {
		for _, pupil := range pupils {
			before, now := within(s[pupil], at-4*aWeek, at-aWeek), within(s[pupil], at-aWeek, at)
			if min(len(before), len(now)) < caseAnswers {
				continue
			}
			rated := slices.Clone(before)
			pool.Survey(at).Rate(pupil, rated)
			for trial, altered := range [][]stat.Answer{now, harderHalf(hindsight, pupil, now), spoil(r, now, 0.2)} {
				alone.add(trial, before, altered)
				altered = slices.Clone(altered)
				pool.Survey(at).Rate(pupil, altered)
				withOthers.add(trial, rated, altered)
			}
		}
	}
}

// harderHalf chooses by the whole log, later answers included, so it knows more than the verdict can.
func harderHalf(hindsight *stat.Survey[uint64], pupil uint64, answers []stat.Answer) (harder []stat.Answer) {
	rated := slices.Clone(answers)
	hindsight.Rate(pupil, rated)
	order := make([]int, len(answers))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(rated[j].Difficulty, rated[i].Difficulty) })
	for _, i := range slices.Sorted(slices.Values(order[:len(order)/2])) {
		harder = append(harder, answers[i])
	}
	return harder
}

// spoil makes right answers wrong, at random, until the mean has fallen by so much or none is left.
func spoil(r *rand.Rand, answers []stat.Answer, by float64) []stat.Answer {
	spoiled, owed := slices.Clone(answers), by*float64(len(answers))
	for _, i := range r.Perm(len(spoiled)) {
		if owed > 0 {
			owed -= spoiled[i].Credit
			spoiled[i].Credit = 0
		}
	}
	return spoiled
}

// tryAll tries every weekday as the end of the week.
func (s school) tryAll(seed uint64) (withOthers, alone calls) {
	for weekday := range int64(week) {
		s.try(seed, weekday, &withOthers, &alone)
	}
	return withOthers, alone
}

func reportSchool(w io.Writer, seed uint64, path string) {
	s, err := readSchool(path)
	if err != nil {
		fmt.Fprintln(w, "The table of real weeks is left out:", err)
		return
	}
	withOthers, alone := s.tryAll(seed)
	fmt.Fprintf(w, "Real weeks called worse (and unknown), of %d (seed %d)\n\n", alone.worse[0].N, seed)
	fmt.Fprintln(w, "| | As it was | Harder material | Down 0.2 |\n|---|--:|--:|--:|")
	row := func(name string, o calls) {
		fmt.Fprintf(w, "| %s |", name)
		for trial := range o.worse {
			fmt.Fprintf(w, " %.1f%% (%.0f%%) |", 100**o.worse[trial].Share(), 100**o.unknown[trial].Share())
		}
		fmt.Fprintln(w)
	}
	row("With other children's answers", withOthers)
	row("One child alone", alone)
}
