// Package score turns a ledger's events into scoreboards, trends and alerts.
//
// [Open] a [Keeper] on a ledger and call [Keeper.Sync] now and then. Each
// [Agent] then has its [Board] in memory. The Keeper's other methods look into
// the past. Its summaries on disk hold nothing that the ledger cannot give again.
package score

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/renameio/v2"
	"github.com/puzpuzpuz/xsync/v4"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/incident"
	"github.com/teachclaw/substrate/score/internal/summary"
	"github.com/teachclaw/substrate/score/internal/timeline"
	"github.com/teachclaw/substrate/score/stat"
)

const (
	summaryFile = "summary.db"
	// syncedFile holds the time of the last sync before a shutdown. A sync
	// that changes nothing writes nothing, so no record has it.
	syncedFile = "synced"
)

// Options configure a [Keeper].
type Options struct {
	Dir string // the data directory
	// Zone is for agents whose identity names none. It defaults to UTC.
	Zone *time.Location
	// Interval is the time between syncs, which gives [Keeper.BoardAt] its prev. It defaults to 10 minutes.
	Interval time.Duration
	// Pinned, if set, is an agent that has a scoreboard even before its first event.
	Pinned string
	// Goodhart is when that alert holds. It defaults to [BeyondChance].
	Goodhart GoodhartRule
	// Health, if set, is asked about each agent at each sync.
	Health func(agent string) Health
	Log    *slog.Logger
}

// A Keeper keeps the scores of every agent in one ledger. It is safe for concurrent use.
// Its methods return [ledger.ErrNotFound] or [ledger.ErrErased] for an agent that it lacks.
type Keeper struct {
	ledger  *ledger.Ledger
	options Options
	shared  timeline.Salt

	incidents *incident.Book
	rulebooks Rulebooks

	agents   *xsync.Map[string, *Agent]
	vacant   *Agent // stands in for the pinned agent until it exists
	feed     feed
	follower *ledger.Follower
	followed atomic.Uint64
	lastSync atomic.Pointer[time.Time]

	mu      sync.Mutex // guards the summaries and their rows
	summary *summary.Store
	rows    map[event.Pseudonym]summary.Row
	pool    *stat.Pool[event.Pseudonym] // the summaries' answers; nil until it is needed
	pooled  map[uint64]pooledRecord     // the fleet's, by the key of an item or of skills
	scratch []stat.Answer

	stop    context.CancelFunc
	stopped chan struct{}
}

// Open brings the summaries up to date with the ledger, rebuilding them if they
// are missing or corrupt, and restores the scoreboards of the last sync.
func Open(l *ledger.Ledger, options Options) (*Keeper, error) {
	options.Zone = cmp.Or(options.Zone, time.UTC)
	options.Interval = cmp.Or(options.Interval, 10*time.Minute)
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	k := &Keeper{ledger: l, options: options, shared: l.SharedSalt(), agents: xsync.NewMap[string, *Agent](), stopped: make(chan struct{})}
	if options.Pinned != "" {
		k.vacant = &Agent{keeper: k, id: ledger.Agent{ID: options.Pinned}}
	}
	var err error
	if k.incidents, err = incident.Open(l, options.Log); err != nil {
		return nil, err
	}
	k.readPooled()
	l.Watch(k.observe)
	for _, id := range l.Agents() {
		k.adopt(id)
	}

	k.summary, k.rows, err = summary.Open(filepath.Join(options.Dir, summaryFile), l.VerifierKey(), l.Size())
	for _, a := range k.agents.All() {
		a.notePresence(presence(k.rows[a.id.Pseudonym].Presence))
	}
	if errors.Is(err, fs.ErrNotExist) && l.Size() == 0 {
		err = k.reset()
	}
	if err == nil {
		err = k.follow(context.Background())
	}
	if err == nil && len(k.rows) < k.agents.Size() {
		err = fmt.Errorf("%w: they lack an agent whose key has come back", summary.ErrCorrupt)
	}
	if err = k.rebuildIfCorrupt(context.Background(), err); err != nil && !errors.Is(err, ledger.ErrDamaged) && l.Err() != nil {
		options.Log.Error("the summaries will follow the ledger once there is room", "error", err)
		err = nil
	}
	if err == nil {
		err = k.restoreBoards()
	}
	if err == nil {
		k.follower, err = l.Follow(context.Background(), k.followJob())
	}
	if err != nil {
		return nil, errors.Join(err, k.summary.Close())
	}
	var ctx context.Context
	ctx, k.stop = context.WithCancel(context.Background())
	go k.followInBackground(ctx)
	return k, nil
}

// Close leaves on disk what the next Open needs to show the same scoreboards. Close the ledger after it.
func (k *Keeper) Close() error {
	k.stop()
	<-k.stopped
	k.mu.Lock()
	defer k.mu.Unlock()

	ctx := context.Background()
	var notes []ledger.Note
	for _, a := range k.agents.All() {
		if a.current != nil && !a.current.sameDetails(a.recorded) {
			notes = append(notes, ledger.Note{Kind: KindSnapshot, Agent: a.id.ID, Facts: a.current})
		}
	}
	var err error
	for len(notes) > 0 && err == nil {
		n := min(len(notes), notesPerBatch)
		_, err = k.ledger.Append(ctx, ledger.Batch{Notes: notes[:n]})
		notes = notes[n:]
	}
	if last := k.LastSync(); err == nil && !last.IsZero() {
		err = renameio.WriteFile(filepath.Join(k.options.Dir, syncedFile), []byte(last.Format(time.RFC3339Nano)), 0o600,
			renameio.WithTempDir(k.options.Dir))
	}
	if err = errors.Join(err, k.follow(ctx)); err != nil { // The next start makes up for all of it.
		k.options.Log.Warn("the scoreboards were not saved up to the last sync", "error", err)
	}
	return k.summary.Close()
}

// Incidents returns the ledger's incidents. A child at risk shows on the agent's board.
func (k *Keeper) Incidents() *incident.Book { return k.incidents }

// LastSync returns the moment of the latest sync, or zero if there has been none.
func (k *Keeper) LastSync() time.Time {
	if last := k.lastSync.Load(); last != nil {
		return *last
	}
	return time.Time{}
}

func (k *Keeper) restoreBoards() error {
	var closedAt time.Time
	if content, err := os.ReadFile(filepath.Join(k.options.Dir, syncedFile)); err == nil {
		_ = closedAt.UnmarshalText(content) // Without it, boards show their own snapshots' times.
	}
	for _, a := range k.agents.All() {
		row := k.rows[a.id.Pseudonym]
		if k.followed.Load() < k.ledger.Size() { // The disk is full, so the row may be behind.
			if r, err := k.ledger.Latest(a.id.ID, KindSnapshot, ""); err == nil {
				row.Snapshot = r.Facts
			}
		}
		if row.Snapshot == nil {
			continue
		}
		s, err := parseSnapshot(row.Snapshot)
		if err != nil {
			return err
		}
		shown := *s
		if closedAt.After(s.At) {
			shown.At = closedAt
		}
		if shown.At.After(k.LastSync()) {
			k.lastSync.Store(&shown.At)
		}
		a.recorded, a.current = s, s
		a.board.Store(k.boardOf(a, &shown, Health{}))
	}
	return nil
}

// Erase erases an agent from the ledger, from memory and from the summaries.
// It returns the seq of the erasure's record.
func (k *Keeper) Erase(ctx context.Context, agent string, by event.Writer) (uint64, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	seq, err := k.ledger.Erase(ctx, agent, by)
	if err != nil {
		return 0, err
	}
	ctx = context.WithoutCancel(ctx)
	return seq, k.rebuildIfCorrupt(ctx, k.follow(ctx))
}
