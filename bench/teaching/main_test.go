package main

import (
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
)

func sharedReplies(t *testing.T) []reply {
	replies, err := readReplies("../" + repliesFile)
	if errors.Is(err, fs.ErrNotExist) && os.Getenv("CI") != "true" {
		t.Skip("it needs", repliesFile)
	}
	if err != nil {
		t.Fatal(err)
	}
	return replies
}

func TestATrialFindsAWorseTutorAndSeldomCallsTheSameOneDifferent(t *testing.T) {
	trials := newTrials(sharedReplies(t), true, 1)
	same, err := trials.verdicts([]swap{{from: anyone, to: anyone}}, 300, 100, 1)
	if err != nil || same[score.Unchanged] < 285 {
		t.Errorf("of 300 trials of the same tutor: %v, %v", same, err)
	}
	worse, err := trials.verdicts([]swap{{from: "Sonnet", to: "Phi3"}, {from: "Expert", to: "GPT4"}}, 10, 100, 20)
	if err != nil || worse[score.Worse] < 19 {
		t.Errorf("of 20 trials of a worse tutor: %v, %v", worse, err)
	}
}

func TestTheMarksAgreeWithPeopleAndFindASwap(t *testing.T) {
	replies := sharedReplies(t)
	for m, least := range map[event.Mark]float64{event.GivesAnswer: 0.4, event.NextStep: 0.35} {
		if kappa := *agreement(heldOut(replies, true), m).Kappa; kappa < least {
			t.Errorf("%s: kappa is %.2f on the held-out dialogues, want %.2f", m, kappa, least)
		}
	}
	swaps := []swap{{from: "Sonnet", to: "Phi3"}, {from: "Expert", to: "GPT4"}, {from: "Sonnet", to: "Sonnet"}, {from: "GPT4", to: "Expert"}}
	worse, err := calledWorse(byTutor(replies), swaps, 20, rand.New(rand.NewPCG(1, 0)))
	if err != nil || min(worse[0], worse[1]) < 17 || max(worse[2], worse[3]) > 1 {
		t.Errorf("of 20 agents each with %v, %v were called worse; %v", swaps, worse, err)
	}
}
