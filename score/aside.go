package score

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/score/internal/summary"
)

// isOwnTrouble reports whether an error in scoring one agent says nothing of the others.
func isOwnTrouble(err error) bool {
	return err != nil && !errors.Is(err, summary.ErrCorrupt) && !errors.Is(err, ledger.ErrUnavailable)
}

// setAside leaves an agent out of a sync. Its scoreboard keeps its last values, marked as stale.
// It needs the Keeper's lock.
func (a *Agent) setAside(cause error) {
	k := a.keeper
	cause = fmt.Errorf("the agent with pseudonym %s cannot be scored: %w", a.id.Pseudonym, cause)
	if a.trouble.Swap(&cause) == nil {
		k.options.Log.Error("an agent is set aside; each sync tries it again", "error", cause)
	}
	a.board.Store(a.current.Board(a.id.ID, Health{Stale: Dimensions()}))
}

// SetAside says why each agent that the last sync left out could not be scored.
func (k *Keeper) SetAside() (causes []error) {
	for _, a := range k.agents.All() {
		if cause := a.trouble.Load(); cause != nil {
			causes = append(causes, *cause)
		}
	}
	slices.SortFunc(causes, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
	return causes
}
