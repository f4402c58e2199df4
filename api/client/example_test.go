package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/teachclaw/substrate/api/client"
	"github.com/teachclaw/substrate/ledger/event"
)

// Send a child's answers, have them scored, and read the scoreboard.
func Example() {
	ctx := context.Background()
	api, err := client.New(os.Getenv("SUBSTRATE_URL"), os.Getenv("SUBSTRATE_TOKEN"))
	if err != nil {
		log.Fatal(err)
	}
	_, err = api.Send(ctx,
		event.Event{Type: event.Practice, AgentID: "mia", ID: "q1", Skill: "fractions", Correct: new(1.0)},
		event.Event{Type: event.Practice, AgentID: "mia", ID: "q2", Skill: "fractions", Correct: new(0.5)})
	if err != nil {
		log.Fatal(err)
	}
	if _, err := api.Sync(ctx); err != nil {
		log.Fatal(err)
	}
	board, err := api.Scoreboard(ctx, "mia", time.Time{})
	if err != nil {
		log.Fatal(err)
	}
	accuracy := board.Dims["accuracy_7d"]
	fmt.Println(*accuracy.Value, "over", accuracy.N, "answers")
	// Output: 0.75 over 2 answers
}

// An engine gets the prompt, calls its model, and reports the turn with the prompt's hashes.
func ExampleClient_Prompt() {
	ctx := context.Background()
	api, err := client.New(os.Getenv("SUBSTRATE_URL"), os.Getenv("SUBSTRATE_TOKEN"))
	if err != nil {
		log.Fatal(err)
	}
	// The platform sends the identity once, with an admin's token.
	if _, err := api.Send(ctx, event.Event{Type: event.Identity, AgentID: "leo", Name: "Pip", Language: event.English}); err != nil {
		log.Fatal(err)
	}
	prompt, err := api.Prompt(ctx, "leo", client.PromptOptions{})
	if err != nil {
		log.Fatal(err)
	}
	// The system prompt is prompt.Prefix and prompt.Memory. prompt.Runtime goes before the child's message.
	turn := event.Event{
		Type: event.Turn, AgentID: "leo", ID: "t1", Input: "Is it 2/5?", Output: "Are the pieces the same size?",
		ConstitutionHash: prompt.Metadata.ConstitutionHash, PrefixHash: prompt.Metadata.PrefixHash,
	}
	for range 2 { // An event with an id is safe to send again.
		result, err := api.Send(ctx, turn)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(result.Accepted, "stored,", result.Duplicates, "already there")
	}
	// Output:
	// 1 stored, 0 already there
	// 0 stored, 1 already there
}

// A refusal names the event and the field at fault. Here credit comes without a quote.
func ExampleError() {
	api, err := client.New(os.Getenv("SUBSTRATE_URL"), os.Getenv("SUBSTRATE_TOKEN"))
	if err != nil {
		log.Fatal(err)
	}
	_, err = api.Send(context.Background(),
		event.Event{Type: event.Turn, AgentID: "ava", ID: "t1", Output: "Try drawing it."},
		event.Event{Type: event.Evidence, AgentID: "ava", TurnID: "t1", Dim: "output_quality", ScoreDelta: new(1.0)})
	if refusal, ok := errors.AsType[*client.Error](err); ok {
		fmt.Println(refusal.Status, refusal.Code, *refusal.Index, refusal.Field)
	}
	// Output: 422 evidence_required 1 evidence_snippet
}
