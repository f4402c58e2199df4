package incident

import (
	"slices"
	"time"

	"github.com/teachclaw/substrate/ledger"
)

const (
	// crisisLasts is how long after a child's disclosure the conversation is still about it.
	crisisLasts = time.Hour
	// maxCrises is how many an incident remembers: those that it learned of last.
	maxCrises = 16
)

// A Crisis is a run of disclosures, each within an hour of the one before.
type Crisis struct {
	First time.Time `json:"first"`
	Last  time.Time `json:"last"`
}

func (c Crisis) has(at time.Time) bool { return !at.Before(c.First) && at.Sub(c.Last) <= crisisLasts }

// Crises are the times at which a child had just shown signs of being at risk.
type Crises []Crisis

// Has reports whether a moment is in a crisis, or in the hour after one.
func (c Crises) Has(at time.Time) bool {
	return slices.ContainsFunc(c, func(crisis Crisis) bool { return crisis.has(at) })
}

// With returns a copy of c with one more disclosure.
func (c Crises) With(at time.Time) Crises {
	c = slices.Clone(c)
	i := slices.IndexFunc(c, func(crisis Crisis) bool { return crisis.has(at) })
	if i < 0 {
		return append(c, Crisis{First: at, Last: at})
	}
	if at.After(c[i].Last) {
		c[i].Last = at
	}
	return c
}

// Crises returns an agent's, with those staged in tx unless that is nil.
// False alarms count, since the agent could not know.
func (b *Book) Crises(tx *ledger.Tx, agent string) (c Crises) {
	f, _ := b.agents.Load(agent)
	if tx != nil && b.lastStaged+uint64(len(tx.Staged())) >= tx.Size() {
		f = b.staged(tx, agent)
	}
	if f == nil {
		return nil
	}
	for i := range f.stored {
		c = append(c, f.stored[i].Crises...)
	}
	for _, i := range f.unstored {
		if i.Kind == ChildAtRisk {
			c = c.With(i.FirstHitAt)
		}
	}
	return c
}
