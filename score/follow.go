package score

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/internal/summary"
	"github.com/teachclaw/substrate/score/stat"
)

// followDelay lets writes pile up, because a bbolt commit costs two syncs that
// the ledger's writer would otherwise wait behind. Readers do not wait for it.
const followDelay = time.Second

func (k *Keeper) followInBackground(ctx context.Context) {
	defer close(k.stopped)
	for _, a := range k.agents.All() {
		if ctx.Err() == nil {
			_, _ = a.loadProfile() // so that its first read need not; a read that does will report the error
		}
	}
	k.follower.Run(ctx)
}

// followJob keeps the summaries up to date. They hold their own cursor, which a sync moves too.
func (k *Keeper) followJob() ledger.Job {
	return ledger.Job{Name: "summaries", Linger: followDelay, Log: k.options.Log, Step: func(ctx context.Context, _ *ledger.Round) error {
		k.mu.Lock()
		defer k.mu.Unlock()
		return k.catchUp(ctx)
	}}
}

// Err returns why the summaries cannot keep up with the ledger, or nil.
func (k *Keeper) Err() error { return k.follower.Err() }

// catchUp brings every acknowledged record into the summaries.
// It and the rest of this file need the Keeper's lock.
func (k *Keeper) catchUp(ctx context.Context) error {
	if k.followed.Load() == k.ledger.Size() {
		return nil
	}
	return k.rebuildIfCorrupt(ctx, k.follow(ctx))
}

// rebuildIfCorrupt passes on any error but corruption, which it mends.
func (k *Keeper) rebuildIfCorrupt(ctx context.Context, err error) error {
	if !errors.Is(err, summary.ErrCorrupt) {
		return err
	}
	k.options.Log.Warn("rebuilding the summaries from the ledger", "reason", err, "records", k.ledger.Size())
	if err := k.reset(); err != nil {
		return err
	}
	return k.follow(ctx)
}

func (k *Keeper) reset() error {
	k.followed.Store(0)
	err := k.summary.Reset()
	if err == nil {
		k.rows, k.pool = map[event.Pseudonym]summary.Row{}, stat.NewPool[event.Pseudonym]()
	}
	return err
}

func (k *Keeper) follow(ctx context.Context) (err error) {
	for end := k.ledger.Size(); k.summary.Next() < end; {
		x := k.feed.take()
		if x == nil || x.from > k.summary.Next() || x.next <= k.summary.Next() {
			if x, err = k.readExtract(ctx); err != nil {
				return err
			}
		}
		if err := k.store(x); err != nil {
			return err
		}
	}
	if err := k.dropErased(); err != nil {
		return err
	}
	k.followed.Store(k.summary.Next())
	return nil
}

// readExtract reads on in the ledger from where the summaries end.
func (k *Keeper) readExtract(ctx context.Context) (*extract, error) {
	x := newExtract(k.summary.Next())
	end := min(k.ledger.Size(), x.from+maxExtract)
	for r, err := range k.ledger.Records(ctx, x.from, end, ledger.Filter{}) {
		if err != nil {
			return nil, err
		}
		if err := x.add(k.agentOf(&r), &r); err != nil {
			return nil, err
		}
	}
	x.next = end
	return x, nil
}

// store adds an extract to the summaries, but for the records that they already have.
func (k *Keeper) store(x *extract) error {
	batch := summary.Batch{Rows: make(map[event.Pseudonym]summary.Row, len(x.agents))}
	for a, own := range x.agents {
		p := a.id.Pseudonym
		row, known := k.rows[p]
		if !known {
			batch.Joined++
		}
		if row.Presence = a.presence.Load(); own.snapshot != nil {
			row.Snapshot = own.snapshot
		}
		for i := range own.points {
			if own.points[i].Seq >= k.summary.Next() {
				batch.Add(p, &row, &own.points[i])
			}
		}
		batch.Rows[p] = row
	}
	from := k.summary.Next()
	if err := k.apply(&batch, x.next); err != nil {
		return err
	}
	if x.retractsAnswer {
		k.pool = nil
	}
	for a, own := range x.agents {
		if k.pool != nil {
			addAnswers(k.pool, a.id.Pseudonym, own.points, from)
		}
	}
	return nil
}

func (k *Keeper) apply(batch *summary.Batch, next uint64) error {
	err := k.summary.Apply(batch, next)
	if err == nil {
		maps.Copy(k.rows, batch.Rows)
	}
	return err
}

// dropErased rewrites the summaries if they hold an agent that the ledger no longer has.
func (k *Keeper) dropErased() error {
	living := 0
	for _, a := range k.agents.All() {
		if _, ok := k.rows[a.id.Pseudonym]; ok {
			living++
		}
	}
	if living == len(k.rows) {
		return nil
	}
	kept := make(map[event.Pseudonym]summary.Row, living)
	for _, a := range k.agents.All() {
		if row, ok := k.rows[a.id.Pseudonym]; ok {
			kept[a.id.Pseudonym] = row
		}
	}
	err := k.summary.Keep(kept)
	if err == nil {
		k.rows, k.pool = kept, nil
	}
	return err
}

func parseSnapshot(facts []byte) (*Snapshot, error) {
	s := new(Snapshot)
	if err := json.Unmarshal(facts, s); err != nil {
		return nil, fmt.Errorf("snapshot: %w", err)
	}
	return s, nil
}
