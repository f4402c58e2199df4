package score

// PointsRead returns how many points have been read from the summaries.
func (k *Keeper) PointsRead() int {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.summary.PointsRead()
}
