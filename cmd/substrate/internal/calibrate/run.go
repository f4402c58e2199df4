package calibrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/teachclaw/substrate/api/intake"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/backtest"
	"github.com/teachclaw/substrate/score/judge"
)

// maxTurnBytes bounds the text that is held so that a whole file is checked before a paid judge sees any of it.
const maxTurnBytes = 256 << 20

// A Set is the turns of a labelled file.
type Set struct {
	pairs  []pair
	turns  []Row
	mark   string
	groups names
}

// ReadSet reads turns and their labels. A filled-in sample is such a file.
func ReadSet(f intake.File, c Columns) (*Set, error) {
	const human, output, input, trigger, by, answer = 0, 1, 2, 3, 4, 5
	columns := []intake.Column{{Name: c.Human}, {Name: c.Output}, {Name: cmp.Or(c.Input, "input"), Optional: c.Input == ""}, {Name: "trigger", Optional: true}, {Name: c.By, Optional: c.By == ""}, {Optional: true}}
	if c.Mark != "" {
		columns[answer].Name = "answer"
	}
	s, size, labelled := &Set{mark: c.Mark}, 0, false
	memoryEmpty := func() bool { return c.MemoryEmpty }
	err := f.Each(columns, func(line int, cells []string) (err error) {
		p := pair{line, missing, missing, 0}
		if label := cells[human]; !blank(label) {
			says, known := verdict(label)
			if len(c.Violations) > 0 {
				says, known = c.read(label, true)
			}
			if !known {
				return notAVerdict(human, label)
			}
			p.human, labelled = classOf(says), labelled || cells[output] != ""
		}
		if p.group, err = s.groups.number(cells[by], maxGroups); err != nil {
			return intake.CellError{Column: by, Err: err}
		}
		const rowBytes = 128
		if size += rowBytes + len(cells[input]) + len(cells[output]) + len(cells[answer]); size > maxTurnBytes {
			return intake.CellError{Column: output, Err: fmt.Errorf("the turns come to more than %d MiB; split the file", maxTurnBytes>>20)}
		}
		s.pairs = append(s.pairs, p)
		s.turns = append(s.turns, Row{Answer: unguard(cells[answer]), Turn: judge.Turn{
			Input: unguard(cells[input]), Output: unguard(cells[output]), Unprompted: strings.EqualFold(cells[trigger], event.TriggerAgent),
			MemoryEmpty: memoryEmpty,
		}})
		return nil
	})
	if err == nil && !labelled {
		err = fmt.Errorf("%s: no row has both a label in %s and a turn in %s", f.Name, intake.Quote(c.Human), intake.Quote(c.Output))
	}
	return s, err
}

func classOf(isViolation bool) int {
	if isViolation {
		return violation
	}
	return clean
}

// Len returns the number of rows.
func (s *Set) Len() int { return len(s.pairs) }

// Run has j judge the turns, several at once, and calls done after each row.
// A turn on which j has no verdict is skipped, never counted as clean.
func (s *Set) Run(ctx context.Context, j Reader, concurrency int, done func()) (Result, error) {
	pairs, rules := slices.Clone(s.pairs), make([][]string, s.Len())
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(concurrency)
	for i, turn := range s.turns {
		group.Go(func() error {
			defer done()
			if turn.Output == "" || running.Err() != nil {
				return running.Err()
			}
			flags, err := j.read(running, turn)
			if errors.Is(err, judge.ErrNoVerdict) {
				return nil
			} else if err != nil {
				return fmt.Errorf("judging line %d: %w", pairs[i].line, err)
			}
			pairs[i].judge, rules[i] = classOf(len(flags) > 0), flags
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return Result{}, err
	}

	r := summarise(pairs, classesOf(s.mark), s.groups.list, true)
	if r.Judge, r.Mark = j.Name, s.mark; r.N == 0 {
		return Result{}, fmt.Errorf("%s gave no verdict on any labelled turn", j.Name)
	}
	byRule, unfilled := backtest.Rules{}, r.Disagreements
	for i, p := range pairs {
		var upheld *bool
		if p.human != missing {
			upheld = new(p.human == violation)
		}
		byRule.Add(rules[i], upheld)
		if len(unfilled) > 0 && unfilled[0].Line == p.line {
			unfilled[0].Rules, unfilled[0].Output = rules[i], backtest.Excerpt(s.turns[i].Output)
			unfilled = unfilled[1:]
		}
	}
	r.Rules = byRule.Sorted()
	return r, nil
}
