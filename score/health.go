package score

import (
	"maps"
	"slices"
)

// ShowHealth puts health on the scoreboards that were restored at the start, which have none until the next sync.
func (k *Keeper) ShowHealth(of func(agent string) Health) {
	for _, a := range k.Agents() {
		restored := a.board.Load()
		if restored == nil || restored.SyncedAt == nil {
			continue
		}
		board, health := *restored, of(a.id.ID)
		board.Judges, board.Dims = health.Judges, maps.Clone(board.Dims)
		for name, value := range board.Dims {
			value.Stale = slices.Contains(health.Stale, value.Dim)
			board.Dims[name] = value
		}
		a.board.CompareAndSwap(restored, &board)
	}
}
