package score_test

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
)

// A rig is a real ledger and its Keeper on a clock that the test sets.
type rig struct {
	*score.Keeper
	ledger   *ledger.Ledger
	t        fataler
	dir      string
	zone     *time.Location
	goodhart score.GoodhartRule
	clock    atomic.Int64
}

type fataler interface {
	Helper()
	Fatal(...any)
}

func openRig(t fataler, dir string, zone *time.Location, now time.Time) *rig {
	r := &rig{t: t, dir: dir, zone: zone, goodhart: score.AnyMove}
	r.clock.Store(now.UnixNano())
	r.open()
	return r
}

func (r *rig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) now() time.Time { return time.Unix(0, r.clock.Load()).UTC() }

func (r *rig) wait(d time.Duration) { r.clock.Add(int64(d)) }

func (r *rig) open() {
	var err error
	r.ledger, err = ledger.Open(r.dir, ledger.Options{Now: r.now})
	r.check(err)
	r.Keeper, err = score.Open(r.ledger, score.Options{Dir: r.dir, Zone: r.zone, Goodhart: r.goodhart})
	r.check(err)
}

func (r *rig) close() {
	r.check(r.Close())
	r.check(r.ledger.Close())
}

// send stores events of agent "a".
func (r *rig) send(events ...event.Event) {
	r.t.Helper()
	for i := range events {
		events[i].AgentID = "a"
	}
	_, err := r.ledger.Append(context.Background(), ledger.Batch{Events: events})
	r.check(err)
}

func (r *rig) sync() *score.Board {
	r.t.Helper()
	_, err := r.Sync(context.Background())
	r.check(err)
	return r.board()
}

func (r *rig) board() *score.Board {
	r.t.Helper()
	a, err := r.Agent("a")
	r.check(err)
	return a.Board()
}
