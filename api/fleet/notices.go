package fleet

import (
	"context"
	"crypto/rand"
	"sync"
	"time"

	"github.com/teachclaw/substrate/api/fleet/internal/store"
	"github.com/teachclaw/substrate/api/notify"
	"github.com/teachclaw/substrate/api/notify/notice"
)

// A courier is the database as one server's outbox. It leases each notice, so of several servers one sends it.
type courier struct {
	*Server
	store.Courier
}

// deliver sends notices until ctx ends, if there is a webhook.
func (s *Server) deliver(ctx context.Context) {
	if s.options.Webhook.URL == "" {
		return
	}
	c := courier{Server: s, Courier: store.Courier{ID: rand.Text(), Started: s.options.Now()}}
	notifier := notify.New(s.options.Webhook, c, s.options.Now, s.options.Log)
	var sending sync.WaitGroup
	defer sending.Wait()
	sending.Go(func() { notifier.Run(ctx) })
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		notices, err := s.store.LeaseNotices(ctx, c.Courier)
		for _, n := range notices {
			notifier.Tell(n)
		}
		c.report(ctx, err)
		select {
		case <-s.queued:
		case <-ticker.C:
			c.report(ctx, s.store.Remind(ctx, s.options.RemindAfter))
		case <-ctx.Done():
			return
		}
	}
}

// wakeCourier says that a notice may be waiting.
func (s *Server) wakeCourier() {
	select {
	case s.queued <- struct{}{}:
	default:
	}
}

// report logs an error, unless it is that the database is down, which is logged once.
func (c courier) report(ctx context.Context, err error) {
	if ctx.Err() == nil && c.explain(err) != nil && !c.down.Load() {
		c.options.Log.Error("the webhook's notices cannot be read or updated", "error", err)
	}
}

// Owed says yes while the database is down: telling twice is the lesser harm.
func (c courier) Owed(ctx context.Context, n notice.Notice) bool {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	owes, err := c.store.Owes(ctx, c.Courier, n.ID)
	return owes || err != nil
}

func (c courier) Note(ctx context.Context, n notice.Notice, outcome notice.Outcome) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	c.report(ctx, c.store.NoteOutcome(ctx, n.ID, outcome))
	c.wakeCourier()
}
