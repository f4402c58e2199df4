package web

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
)

// A budget is a number of bytes. Each caller may have a share of it, and waits
// in a queue of its own for more, so one that floods holds up only itself.
type budget struct {
	total pool

	mu     sync.Mutex
	shares map[caller]*share
}

type pool struct {
	*semaphore.Weighted
	waiting atomic.Int32
}

type share struct {
	pool
	users int
}

func newBudget() *budget {
	return &budget{total: pool{Weighted: semaphore.NewWeighted(totalWeight)}, shares: map[caller]*share{}}
}

// A portion is the part of a budget that one request holds.
type portion struct {
	of     *budget
	who    caller
	own    *share
	weight int64
}

// take waits for a portion, for no longer than wait in each queue.
func (b *budget) take(ctx context.Context, who caller, weight int, wait time.Duration) (portion, error) {
	p := portion{of: b, who: who, own: b.join(who), weight: min(int64(weight), callerWeight)}
	if p.own.acquire(ctx, p.weight, wait) {
		if b.total.acquire(ctx, p.weight, wait) {
			return p, nil
		}
		p.own.Release(p.weight)
	}
	b.leave(who, p.own)
	return portion{}, Unavailable("too many requests are in progress; try again shortly")
}

func (p portion) release() {
	p.of.total.Release(p.weight)
	p.own.Release(p.weight)
	p.of.leave(p.who, p.own)
}

func (p portion) isAwaited() bool { return p.own.waiting.Load()+p.of.total.waiting.Load() > 0 }

func (p *pool) acquire(ctx context.Context, weight int64, wait time.Duration) bool {
	if p.TryAcquire(weight) {
		return true
	}
	p.waiting.Add(1)
	defer p.waiting.Add(-1)
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	return p.Acquire(ctx, weight) == nil
}

func (b *budget) join(who caller) *share {
	b.mu.Lock()
	defer b.mu.Unlock()
	s := b.shares[who]
	if s == nil {
		s = &share{pool: pool{Weighted: semaphore.NewWeighted(callerWeight)}}
		b.shares[who] = s
	}
	s.users++
	return s
}

func (b *budget) leave(who caller, s *share) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if s.users--; s.users == 0 {
		delete(b.shares, who)
	}
}

// While another request waits for its room, a transfer must move leastProgress bytes in each progressPeriod.
const (
	leastProgress  = 64 << 10
	progressPeriod = time.Second
)

// A transfer is a large body on its way in or out, whose pace the other side sets.
type transfer struct {
	room  portion
	moved atomic.Int64
	stop  func() // ends the watch on its pace
}

// watchTransfer closes conn if it stalls while room is awaited.
func watchTransfer(conn net.Conn, room portion, period time.Duration) *transfer {
	ctx, stop := context.WithCancel(context.Background())
	t := &transfer{room: room, stop: stop}
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(period):
			}
			if t.moved.Swap(0) < leastProgress && room.isAwaited() && ctx.Err() == nil {
				_ = conn.Close()
				return
			}
		}
	}()
	return t
}

func (t *transfer) end() {
	t.stop()
	t.room.release()
}
