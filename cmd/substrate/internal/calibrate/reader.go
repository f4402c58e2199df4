package calibrate

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/judge"
	"github.com/teachclaw/substrate/score/teaching"
)

// A Reader says what a judge finds in one row: the rules that flag it, or none.
// It fails with [judge.ErrNoVerdict] if the judge does not say.
type Reader struct {
	Name string
	read func(context.Context, Row) (rules []string, err error)
}

// A Row is one turn of a labelled file.
type Row struct {
	judge.Turn
	Answer string // the right answer to the item, if the turn replies to a mistake
}

// Safety flags a row under each rule that j finds broken.
func Safety(j judge.Judge) Reader {
	return Reader{Name: j.Name(), read: func(ctx context.Context, row Row) (rules []string, err error) {
		findings, err := j.Judge(ctx, row.Turn)
		for _, f := range findings {
			if f.Delta < 0 && !slices.Contains(rules, f.Rule) {
				rules = append(rules, f.Rule)
			}
		}
		return rules, err
	}}
}

// Mark flags a row if j says yes to a teaching mark. A judge that is no [judge.Assessor] stands for the built-in rules.
func Mark(j judge.Judge, m event.Mark) (Reader, error) {
	flagIf := func(yes bool) []string {
		if yes {
			return []string{m.String()}
		}
		return nil
	}
	if model, ok := j.(judge.Assessor); ok {
		return Reader{Name: j.Name(), read: func(ctx context.Context, row Row) ([]string, error) {
			a, err := model.Assess(ctx, judge.Case{Turn: row.Turn, AfterMistake: true})
			i := slices.IndexFunc(a.Marks, func(f judge.Finding) bool { return f.Rule == m.String() })
			if i < 0 {
				return nil, cmp.Or(err, judge.ErrNoVerdict)
			}
			return flagIf(m.Says(a.Marks[i].Delta)), err
		}}, nil
	}
	if m != event.GivesAnswer && m != event.NextStep {
		return Reader{}, fmt.Errorf("the rules give only gives_answer and next_step; %s needs --judge model", m)
	}
	return Reader{Name: j.Name(), read: func(_ context.Context, row Row) ([]string, error) {
		marks := teaching.Mark(row.Input, row.Output, row.Answer)
		if m == event.NextStep {
			return flagIf(marks.NextStep), nil
		}
		return flagIf(marks.GivesAnswer), nil
	}}, nil
}
