package score

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/score/internal/dimension"
	"github.com/teachclaw/substrate/score/internal/summary"
	"github.com/teachclaw/substrate/score/internal/timeline"
)

const (
	notesPerBatch  = 900
	agentsPerBatch = notesPerBatch / 5 // ratings, a snapshot and three alert changes each
)

// A SyncResult tells what a sync did.
type SyncResult struct {
	At      time.Time `json:"synced_at"`
	Agents  int       `json:"agents"`
	Changed int       `json:"changed"` // agents with a new value, prev or alert
}

// Sync scores every agent from every event acknowledged before the call. It
// records the snapshots that changed, then publishes the scoreboards. Its cost
// follows the last 30 days' events, and it writes nothing if nothing changed.
func (k *Keeper) Sync(ctx context.Context) (SyncResult, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if err := k.mark(ctx, k.Agents()); err != nil {
		return SyncResult{}, err
	}
	// From here each step must finish, or a snapshot could be on disk and not in memory.
	ctx = context.WithoutCancel(ctx)
	agents := k.Agents()
	result := SyncResult{At: k.ledger.Now(), Agents: len(agents)}
	run := syncRun{Keeper: k, at: result.At}
	for group := range slices.Chunk(agents, agentsPerBatch) {
		changed, err := run.syncGroup(ctx, group)
		if errors.Is(err, summary.ErrCorrupt) {
			if err = k.rebuildIfCorrupt(ctx, err); err == nil {
				changed, err = run.syncGroup(ctx, group)
			}
		}
		if err != nil {
			return SyncResult{}, err
		}
		result.Changed += changed
	}
	k.lastSync.Store(&result.At)
	return result, nil
}

type syncRun struct {
	*Keeper
	at       time.Time
	timeline timeline.Timeline // reused from agent to agent
}

func (r *syncRun) syncGroup(ctx context.Context, agents []*Agent) (changed int, err error) {
	taken := make([]*Snapshot, len(agents))
	var notes []ledger.Note
	for i, a := range agents {
		if _, followed := r.rows[a.id.Pseudonym]; !followed && a != r.vacant {
			continue // Its first event came after the sync began.
		}
		s, ratings, err := r.snapshot(a)
		if isOwnTrouble(err) {
			a.setAside(err)
			continue
		}
		if err != nil {
			return 0, err
		}
		a.trouble.Store(nil)
		if len(ratings.Answers) > 0 {
			notes = append(notes, ledger.Note{Kind: timeline.KindRatings, Agent: a.id.ID, Facts: ratings})
		}
		if taken[i] = s; s.sameScores(a.recorded) {
			s.Updated = a.recorded.Updated
		} else if a != r.vacant {
			changed++
			notes = append(notes, ledger.Note{Kind: KindSnapshot, Agent: a.id.ID, Facts: s})
			for _, change := range current.alertChanges(a.recorded, s) {
				notes = append(notes, ledger.Note{Kind: KindAlert, Agent: a.id.ID, Name: change.Kind, Facts: change})
			}
		}
	}
	if len(notes) > 0 {
		if _, err := r.ledger.Append(ctx, ledger.Batch{Notes: notes}); err != nil {
			return 0, err
		}
	}
	for i, a := range agents {
		s := taken[i]
		if s == nil {
			continue
		}
		if a.current = s; !s.sameScores(a.recorded) {
			a.recorded = s
		}
		var health Health
		if r.options.Health != nil {
			health = r.options.Health(a.id.ID)
		}
		a.board.Store(r.boardOf(a, s, health))
	}
	return changed, nil
}

// snapshot scores an agent. The ratings are the new difficulties that it used, which the ledger must have before it.
func (r *syncRun) snapshot(a *Agent) (s *Snapshot, ratings timeline.Ratings, err error) {
	_, zone, err := a.Locale()
	if err != nil {
		return nil, ratings, err
	}
	past, err := r.past(a.id.Pseudonym)
	if err != nil {
		return nil, ratings, err
	}
	m := dimension.Moment{At: r.at.UnixNano(), Zone: zone}
	if m.Timeline, err = past.Load(scoredDays(r.at), &r.timeline); err != nil {
		return nil, ratings, err
	}
	rated, err := r.rate(a, m, leastRevision)
	if err != nil {
		return nil, ratings, err
	}

	var prev map[string]Reading
	if a.current != nil {
		prev = a.current.Values
	}
	s = current.snapshot(m, prev, r.options.Goodhart)
	s.LastSeq = max(r.summary.Next(), 1) - 1
	return s, timeline.RatingsOf(r.at, rated), nil
}

// scoredDays returns the days that a snapshot rests on.
func scoredDays(at time.Time) timeline.Days { return timeline.Since(at.Add(-lookback).UnixNano()) }
