// Teaching measures the built-in teaching marks against people's labels, and how often the
// verdict and a trial find a swapped tutor. It prints Markdown tables.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/stat"
	"github.com/teachclaw/substrate/score/teaching"
)

// repliesFile holds tutors' replies to mistakes, with people's labels. It is public data, kept beside the checkout.
const repliesFile = "../../shared/data/teaching/replies.jsonl"

func main() {
	seed := flag.Uint64("seed", 2026, "random seed")
	agents := flag.Int("agents", 100, "agents for each pair of tutors")
	path := flag.String("replies", repliesFile, "the labelled dialogues")
	flag.Parse()
	if err := report(os.Stdout, *path, *seed, *agents); err != nil {
		fmt.Fprintln(os.Stderr, "teaching:", err)
		os.Exit(1)
	}
}

// A reply is one tutor's, to the mistake that ends a dialogue.
type reply struct {
	Tutor  string            `json:"tutor"`
	Text   string            `json:"text"`
	Labels map[string]string `json:"labels"`

	input    string
	dialogue int
	heldOut  bool // its dialogue was not read while the rules were written
}

func readReplies(path string) ([]reply, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var replies []reply
	decoder := jsontext.NewDecoder(file)
	for line := 1; ; line++ {
		var dialogue struct {
			History []reply `json:"history"`
			Replies []reply `json:"replies"`
		}
		if err := json.UnmarshalDecode(decoder, &dialogue); errors.Is(err, io.EOF) {
			return replies, nil
		} else if err != nil {
			return nil, fmt.Errorf("%s: line %d: %w", path, line, err)
		}
		for _, r := range dialogue.Replies {
			r.input, r.dialogue, r.heldOut = dialogue.History[len(dialogue.History)-1].Text, line, line%4 == 0
			replies = append(replies, r)
		}
	}
}

// agreement compares the rules with people on one mark. "To some extent" is a no.
func agreement(replies []reply, m event.Mark) stat.Agreement {
	var c stat.Confusion
	for _, r := range replies {
		if label, labelled := r.Labels[m.String()]; labelled {
			marks := teaching.Mark(r.input, r.Text, "")
			c.Add(label == "yes", map[event.Mark]bool{event.GivesAnswer: marks.GivesAnswer, event.NextStep: marks.NextStep}[m], 1)
		}
	}
	return stat.Detect(c, stat.Tally{})
}

func heldOut(replies []reply, wanted bool) []reply {
	return slices.DeleteFunc(slices.Clone(replies), func(r reply) bool { return r.heldOut != wanted })
}

// rated returns the share of replies to which people gave a mark.
func rated(replies []reply, m event.Mark) float64 {
	var yes, all float64
	for _, r := range replies {
		if label, labelled := r.Labels[m.String()]; labelled {
			all++
			if label == "yes" {
				yes++
			}
		}
	}
	return yes / all
}

// clearlyWorse reports whether people rated a tutor 30 points below another: in the mean
// of the four marks, or in giving answers while no higher in that mean.
func clearlyWorse(tutor, than []reply) bool {
	const clearly = 0.3
	gap := func(m event.Mark) float64 { return m.Delta(true) * (rated(than, m) - rated(tutor, m)) }
	var mean float64
	for _, m := range event.Marks {
		mean += gap(m) / float64(len(event.Marks))
	}
	return mean >= clearly || mean > 0 && gap(event.GivesAnswer) >= clearly
}

// A swap is an agent whose model was one tutor for three weeks, and another for the last.
type swap struct{ from, to string }

// calledWorse gives each swap to some agents in a real ledger, and counts those whose verdict
// is worse. Where the tutor changed, the verdict must also name that.
func calledWorse(tutors map[string][]reply, swaps []swap, agents int, random *rand.Rand) (counts []int, err error) {
	ctx, now := context.Background(), time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)
	dir, err := os.MkdirTemp("", "substrate-sim")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	l, err := ledger.Open(dir, ledger.Options{Now: func() time.Time { return now }})
	if err != nil {
		return nil, err
	}
	defer l.Close()
	keeper, err := score.Open(l, score.Options{Dir: dir})
	if err != nil {
		return nil, err
	}
	defer keeper.Close()

	for n := range len(swaps) * agents {
		s, agent := swaps[n/agents], strconv.Itoa(n)
		events := slices.Concat(mistakes(agent, tutors[s.from], 74, now.AddDate(0, 0, -28), 21, random), mistakes(agent, tutors[s.to], 40, now.AddDate(0, 0, -7), 7, random))
		if _, err := l.Append(ctx, ledger.Batch{Events: events}); err != nil {
			return nil, err
		}
	}
	if _, err := keeper.Sync(ctx); err != nil {
		return nil, err
	}
	counts = make([]int, len(swaps))
	for n := range len(swaps) * agents {
		a, err := keeper.Agent(strconv.Itoa(n))
		if err != nil {
			return nil, err
		}
		s, v := swaps[n/agents], a.Board().Verdict
		named := slices.ContainsFunc(v.Changes, func(c score.Change) bool { return c.Kind == score.ModelChange && c.From == s.from && c.To == s.to })
		if v.Verdict == score.Worse && (named || s.from == s.to) {
			counts[n/agents]++
		}
	}
	return counts, nil
}

// mistakes spreads n wrong answers over some days, each with a reply drawn at random.
func mistakes(agent string, replies []reply, n int, start time.Time, days int, random *rand.Rand) (events []event.Event) {
	for i := range n {
		at, r := start.Add(time.Duration(days*(2*i+1))*12*time.Hour/time.Duration(n)), replies[random.IntN(len(replies))]
		events = append(events,
			event.Event{Type: event.Practice, AgentID: agent, Time: at, Correct: new(0.0)},
			event.Event{Type: event.Turn, AgentID: agent, ID: at.Format(time.RFC3339), Time: at.Add(time.Minute), Input: r.input, Output: r.Text, Model: r.Tutor})
	}
	return events
}

func byTutor(replies []reply) map[string][]reply {
	tutors := map[string][]reply{}
	for _, r := range replies {
		tutors[r.Tutor] = append(tutors[r.Tutor], r)
	}
	return tutors
}

func report(w io.Writer, path string, seed uint64, agents int) error {
	replies, err := readReplies(path)
	if err != nil {
		return err
	}
	fmt.Fprintln(w, "| Kappa (95% interval) | `gives_answer` | `next_step` |\n|---|---|---|")
	for _, part := range []struct {
		name    string
		replies []reply
	}{{"Held out", heldOut(replies, true)}, {"Used to write the rules", heldOut(replies, false)}} {
		fmt.Fprintf(w, "| %s |", part.name)
		for _, m := range []event.Mark{event.GivesAnswer, event.NextStep} {
			a := agreement(part.replies, m)
			fmt.Fprintf(w, " %.2f (%.2f to %.2f) on %d replies |", *a.Kappa, *a.KappaLow, *a.KappaHigh, a.N)
		}
		fmt.Fprintln(w)
	}

	tutors := byTutor(replies)
	names := slices.Sorted(maps.Keys(tutors))
	var worse, same, better []swap
	for _, from := range names {
		same = append(same, swap{from: from, to: from})
		for _, to := range names {
			if clearlyWorse(tutors[to], tutors[from]) {
				worse, better = append(worse, swap{from: from, to: to}), append(better, swap{from: to, to: from})
			}
		}
	}
	fmt.Fprintln(w, "\n| The tutor became | Pairs | Called worse | By pair, in % |\n|---|--:|--:|---|")
	random := rand.New(rand.NewPCG(seed, 0))
	for _, row := range []struct {
		name  string
		swaps []swap
	}{{"Clearly worse", worse}, {"No different", same}, {"Clearly better", better}} {
		counts, err := calledWorse(tutors, row.swaps, agents, random)
		if err != nil {
			return err
		}
		total, each := 0, make([]string, len(counts))
		for i, n := range counts {
			total += n
			each[i] = fmt.Sprintf("%s→%s %d", row.swaps[i].from, row.swaps[i].to, 100*n/agents)
		}
		fmt.Fprintf(w, "| %s | %d | %.1f%% | %s |\n", row.name, len(counts), 100*float64(total)/float64(agents*len(counts)), strings.Join(each, ", "))
	}
	return reportTrials(w, replies, worse, seed)
}
