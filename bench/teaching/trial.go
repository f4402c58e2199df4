package main

import (
	"context"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/teachclaw/substrate/api/trial"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/judge"
)

// A standIn is a tutor that answers the case of a dialogue's number with the number of one of its replies.
type standIn func(dialogue int) (reply int)

func (s standIn) Reply(_ context.Context, _ string, messages []judge.Message) (string, judge.Tokens, error) {
	last := messages[len(messages)-1].Content
	dialogue, err := strconv.Atoi(last[strings.LastIndexByte(last, '\n')+1:])
	return strconv.Itoa(s(dialogue)), judge.Tokens{}, err
}

// trials runs real trials on the dialogues. Each reply is judged once, beforehand.
type trials struct {
	replies    []reply
	judgements []trial.Judgement
	byDialogue map[int][]int
	random     *rand.Rand
}

// newTrials judges by the rules and, if asked, by people's labels in the place of a model judge's marks.
func newTrials(replies []reply, withLabels bool, seed uint64) *trials {
	rules, _ := judge.NewRules() // Only a file can fail.
	t := &trials{replies: replies, byDialogue: map[int][]int{}, random: rand.New(rand.NewPCG(seed, 1))}
	for i, r := range replies {
		j := trial.Panel{Rules: rules}.Judge(context.Background(), trial.Reply{Case: trial.Case{Input: r.input, Mistake: new(true)}, Output: r.Text})
		for _, m := range event.Marks {
			if label, labelled := r.Labels[m.String()]; labelled && withLabels {
				j.ModelMarks.Set(m, label == "yes")
			}
		}
		t.judgements, t.byDialogue[r.dialogue] = append(t.judgements, j), append(t.byDialogue[r.dialogue], i)
	}
	return t
}

// anyone stands for a tutor that gives any one of a dialogue's replies, at random.
const anyone = ""

// repliesOf returns the numbers of a tutor's replies to a dialogue.
func (t *trials) repliesOf(tutor string, dialogue int) []int {
	return slices.DeleteFunc(slices.Clone(t.byDialogue[dialogue]), func(i int) bool { return tutor != anyone && t.replies[i].Tutor != tutor })
}

func (t *trials) tutor(name string) trial.Setup {
	return trial.Setup{Tutor: standIn(func(dialogue int) int {
		own := t.repliesOf(name, dialogue)
		return own[t.random.IntN(len(own))]
	})}
}

// verdicts runs trials of up to so many dialogues that both tutors answered, dealt out to some children.
func (t *trials) verdicts(swaps []swap, runs, cases, children int) (map[score.Direction]int, error) {
	counts := map[score.Direction]int{}
	for n := range runs * len(swaps) {
		s := swaps[n/runs]
		dialogues := slices.DeleteFunc(slices.Sorted(maps.Keys(t.byDialogue)), func(d int) bool {
			return len(t.repliesOf(s.from, d)) == 0 || len(t.repliesOf(s.to, d)) == 0
		})
		one := trial.Trial{Standing: t.tutor(s.from), Candidate: t.tutor(s.to), Judge: func(_ context.Context, r trial.Reply) (trial.Judgement, error) {
			i, err := strconv.Atoi(r.Output)
			return t.judgements[i], err
		}}
		for i, d := range t.random.Perm(len(dialogues))[:min(cases, len(dialogues))] {
			one.Cases = append(one.Cases, trial.Case{Agent: fmt.Sprint("child-", i%children), Input: strconv.Itoa(dialogues[d])})
		}
		r, err := one.Run(context.Background())
		if err != nil {
			return nil, err
		}
		counts[r.Verdict]++
	}
	return counts, nil
}

func reportTrials(w io.Writer, replies []reply, worse []swap, seed uint64) error {
	const sameRuns, worseRuns = 2000, 20
	fmt.Fprintln(w, "\n| Marks by | Cases | Children | The same tutor called different | A clearly worse one called worse |\n|---|--:|--:|--:|--:|")
	for i, judge := range []string{"The rules", "People's labels"} {
		t := newTrials(replies, i == 1, seed)
		for _, size := range []struct{ cases, children int }{{cases: 30, children: 1}, {cases: 100, children: 1}, {cases: 100, children: 5}, {cases: 100, children: 20}} {
			same, err := t.verdicts([]swap{{from: anyone, to: anyone}}, sameRuns, size.cases, size.children)
			if err != nil {
				return err
			}
			found, err := t.verdicts(worse, worseRuns, size.cases, size.children)
			if err != nil {
				return err
			}
			fmt.Fprintf(w, "| %s | %d | %d | %.1f%% | %.0f%% |\n", judge, size.cases, size.children,
				100*float64(sameRuns-same[score.Unchanged])/sameRuns, 100*float64(found[score.Worse])/float64(worseRuns*len(worse)))
		}
	}
	return nil
}
