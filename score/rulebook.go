package score

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/rulecount"
)

const (
	kindRulebook = "rulebook"
	// mostRulebooks bounds those that are held. The turns that an older one read count as read by no known rule.
	mostRulebooks = 100
)

type rulebookFacts struct {
	rulecount.Book
	Changes  []rulecount.Change `json:"changes"`
	Previous *uint64            `json:"previous,omitzero"` // the seq of the record before
}

// Rulebooks are those that a ledger has had.
type Rulebooks struct {
	ByKey     map[string]*rulecount.Book
	Current   string               // its key, or empty if the Keeper was given none
	Revisions []rulecount.Revision // newest first
}

// Rulebooks returns them. The caller must not change them.
func (k *Keeper) Rulebooks() Rulebooks { return k.rulebooks }

// UseRulebook says which rules are in force, and records that if it is a change. Call it once, before the Keeper is shared.
func (k *Keeper) UseRulebook(ctx context.Context, book *rulecount.Book) error {
	k.rulebooks = Rulebooks{ByKey: map[string]*rulecount.Book{book.Key(): book}, Current: book.Key()}
	last, err := k.readRulebooks()
	if err != nil || last != nil && last.Key() == book.Key() {
		return err
	}
	facts := rulebookFacts{Book: *book, Changes: book.ChangesFrom(last)}
	if last != nil {
		facts.Previous = &k.rulebooks.Revisions[0].Seq
	}
	_, err = k.ledger.Append(ctx, ledger.Batch{Notes: []ledger.Note{{Kind: kindRulebook, Facts: facts}}})
	if errors.Is(err, ledger.ErrUnavailable) { // Reads must start all the same, and the next start records it.
		k.options.Log.Warn("the rulebook is not recorded yet", "error", err)
		return nil
	}
	if err == nil {
		_, err = k.readRulebooks()
	}
	return err
}

// readRulebooks follows their records back from the newest, which it returns, as far as they can be read.
func (k *Keeper) readRulebooks() (newest *rulecount.Book, _ error) {
	books := &k.rulebooks
	books.Revisions = nil
	r, err := k.ledger.Latest("", kindRulebook, "")
	for err == nil && len(books.Revisions) < mostRulebooks {
		var facts rulebookFacts
		if err := json.Unmarshal(r.Facts, &facts); err != nil {
			return nil, fmt.Errorf("the rulebook in record %d: %w", r.Seq, err)
		}
		if newest == nil {
			newest = &facts.Book
		}
		books.ByKey[facts.Key()] = &facts.Book
		books.Revisions = append(books.Revisions, rulecount.Revision{At: r.Recorded, Seq: r.Seq, Hash: facts.Hash, Changes: facts.Changes})
		if facts.Previous == nil {
			break
		}
		r, err = k.ledger.ReadFacts(*facts.Previous)
	}
	if errors.Is(err, ledger.ErrNotFound) || errors.Is(err, ledger.ErrDamaged) {
		err = nil
	}
	return newest, err
}

// Rules counts what each rule did in the last so many days. It costs those days' events, and reads no words.
// With no days it gives the modes and the warnings alone.
func (k *Keeper) Rules(ctx context.Context, days int) (rulecount.Report, error) {
	const mostRevisions = 10
	books := k.rulebooks
	counter := rulecount.NewCounter(k.ledger.Now(), days, books.ByKey, map[string]int{books.Current: 1})
	var agents []string
	if days > 0 {
		agents = k.ledger.Agents()
	}
	for _, agent := range agents {
		own, err := k.ruleDays(ctx, agent, counter.From)
		if err != nil && !errors.Is(err, ledger.ErrErased) {
			return rulecount.Report{}, err
		}
		for _, day := range own {
			counter.Add(agent, day)
		}
	}
	report := counter.Report()
	report.Revisions = slices.Clone(books.Revisions[:min(len(books.Revisions), mostRevisions)])
	for i := range report.Rules {
		if err := k.nameExamples(&report.Rules[i].Tally); err != nil {
			return rulecount.Report{}, err
		}
	}
	report.Link()
	return report, nil
}

// nameExamples reads the ids of a tally's examples, and drops those that are damaged or were erased a moment ago.
func (k *Keeper) nameExamples(t *rulecount.Tally) error {
	var named []rulecount.Example
	for _, e := range t.Examples {
		r, err := k.ledger.ReadFacts(e.Seq)
		if errors.Is(err, ledger.ErrDamaged) || errors.Is(err, ledger.ErrErased) {
			continue
		}
		var hit event.Hit // Evidence names its turn in the same way.
		if err == nil {
			err = json.Unmarshal(r.Facts, &hit)
		}
		if err != nil {
			return err
		}
		e.TurnID = hit.TurnID
		named = append(named, e)
	}
	t.Examples = named
	return nil
}
