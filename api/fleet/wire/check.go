package wire

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/teachclaw/substrate/ledger/audit"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
)

// Check returns the shipment's checkpoint, if its key signed it and the rest is in order.
// Errors quote no agent's id or words, since the sidecar logs them.
func (s *Shipment) Check() (audit.Checkpoint, error) {
	if s.Format != Format {
		return audit.Checkpoint{}, fmt.Errorf("the shipment has format %d and this fleet reads format %d; upgrade the older of the two", s.Format, Format)
	}
	head, err := audit.OpenCheckpoint(s.Checkpoint, s.Key)
	switch {
	case err != nil:
		return head, err
	case len(s.Updates) > MaxUpdates || len(s.Holds) > MaxHolds:
		return head, fmt.Errorf("a shipment may update %d agents and hold %d", MaxUpdates, MaxHolds)
	case head.Size > math.MaxInt64 || s.Cursor > math.MaxInt64:
		return head, errors.New("size or cursor is out of range")
	}
	for i := range s.Rulebooks {
		if !s.Rulebooks[i].Valid() {
			return head, fmt.Errorf("rulebooks[%d] has a rule without a valid id, mode and severity", i)
		}
	}
	seen := make(map[string]bool, len(s.Updates))
	for i := range s.Updates {
		u := &s.Updates[i]
		if seen[u.AgentID] {
			return head, fmt.Errorf("updates[%d] repeats an agent", i)
		}
		seen[u.AgentID] = true
		if err := u.check(head.Size); err != nil {
			return head, fmt.Errorf("updates[%d]: %w", i, err)
		}
	}
	return head, nil
}

func (u *Update) check(size uint64) error {
	if !event.ValidAgentID(u.AgentID) || u.Pseudonym == (event.Pseudonym{}) {
		return errors.New("it needs a valid agent_id and pseudonym")
	}
	if _, err := event.Zone(u.Zone); err != nil {
		return errors.New("its zone is unknown to this fleet")
	}
	for i, day := range u.Days {
		if _, err := time.Parse(time.DateOnly, day.Date); err != nil {
			return fmt.Errorf("days[%d] needs a date such as 2026-05-11", i)
		}
		if s := day.Setup; s != nil && max(len(s.Model), len(s.Variant), len(s.Instructions)) > score.MaxSetupBytes {
			return fmt.Errorf("days[%d] has a name of over %d bytes in its setup", i, score.MaxSetupBytes)
		}
		if day.Rules != nil && !day.Rules.Valid() {
			return fmt.Errorf("days[%d] has counts of rules that do not add up", i)
		}
		for _, total := range day.Totals {
			if total[0] < 0 || total[0] > total[1] || total[1] > math.MaxInt32 {
				return fmt.Errorf("days[%d] has a total whose successes are not from 0 to its trials", i)
			}
		}
	}
	for i, snapshot := range u.Snapshots {
		if snapshot.Seq >= size {
			return fmt.Errorf("snapshots[%d] is past the checkpoint", i)
		}
	}
	for i, v := range u.Verdicts {
		switch {
		case v.Seq >= size:
			return fmt.Errorf("verdicts[%d] is past the checkpoint", i)
		case v.ScoreDelta > 0 && !v.Withdrawn && !(&event.Event{Snippet: v.Snippet}).HasQuote():
			return fmt.Errorf("verdicts[%d] is credit without a quote", i)
		case v.Snippet+v.Reason != "" && v.Recorded.IsZero():
			return fmt.Errorf("verdicts[%d] has words that could never expire, since it lacks recorded", i)
		}
	}
	return u.checkPool()
}

// Copies returns every agent that the shipment names, those that it updates first.
func (s *Shipment) Copies() []Copy {
	copies := make([]Copy, 0, len(s.Updates)+len(s.Holds))
	updated := make(map[Copy]bool, len(s.Updates))
	for i := range s.Updates {
		copies, updated[s.Updates[i].Copy] = append(copies, s.Updates[i].Copy), true
	}
	for _, held := range s.Holds {
		if !updated[held] {
			copies = append(copies, held)
		}
	}
	return copies
}
