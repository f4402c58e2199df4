package main

import (
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/teachclaw/substrate/ledger/event"
)

func TestTheMarksAgreeWithPeopleAndFindASwap(t *testing.T) {
	replies, err := readReplies("../" + repliesFile)
	if errors.Is(err, fs.ErrNotExist) && os.Getenv("CI") != "true" {
		t.Skip("it needs", repliesFile)
	}
	if err != nil {
		t.Fatal(err)
	}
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
