package score

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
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
	run := syncRun{Keeper: k, at: result.At, carried: map[*Agent]summary.Row{}}
	for group := range slices.Chunk(agents, agentsPerBatch) {
		changed, err := run.syncGroup(ctx, group)
		if errors.Is(err, summary.ErrCorrupt) {
			clear(run.carried)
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
	return result, run.saveCarries()
}

type syncRun struct {
	*Keeper
	at      time.Time
	buffer  []timeline.Point
	carried map[*Agent]summary.Row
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
	earliest := r.at.Add(-lookback)
	loaded, err := r.load(a, earliest, r.buffer[:0])
	if err != nil {
		return nil, ratings, err
	}
	r.buffer = loaded.points
	m := dimension.Moment{Timeline: loaded.Timeline, At: r.at.UnixNano(), Zone: zone}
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

	// Points that no later sync will need go into the carry.
	row, day := loaded.row, event.Day(earliest)
	passed := 0
	for i := range loaded.filed {
		if loaded.points[i].Day() < day {
			passed++
		}
	}
	if passed > 0 {
		row.Carry, row.Carried = loaded.CarryTo(day), row.Carried+passed
		r.carried[a] = row
	}
	return s, timeline.RatingsOf(r.at, rated), nil
}

func (r *syncRun) saveCarries() error {
	if len(r.carried) == 0 {
		return nil
	}
	batch := summary.Batch{Rows: map[event.Pseudonym]summary.Row{}}
	for a, row := range r.carried {
		batch.Rows[a.id.Pseudonym] = row
	}
	return r.rebuildIfCorrupt(context.Background(), r.apply(&batch, r.summary.Next()))
}

// loaded is an agent's timeline with what it was built from.
type loaded struct {
	*timeline.Timeline
	row    summary.Row
	points []timeline.Point
	filed  int // points[:filed] are all those from the carry's day on
}

// load builds a timeline that is good from earliest on. It takes over buffer.
func (k *Keeper) load(a *Agent, earliest time.Time, buffer []timeline.Point) (loaded, error) {
	p := a.id.Pseudonym
	points, row, err := k.summary.Recent(buffer, p, false)
	if err == nil && row.Carry.Day > 0 && event.Day(earliest) < row.Carry.Day {
		points, row, err = k.summary.Recent(points[:0], p, true)
	}
	if err != nil {
		return loaded{}, err
	}
	filed := len(points)
	points, err = timeline.Complete(points, row.Carry.Day, func(day int32) ([]timeline.Point, error) { return k.summary.Day(p, day) })
	if err != nil {
		return loaded{}, err
	}
	return loaded{timeline.Build(points, row.Carry), row, points, filed}, nil
}
