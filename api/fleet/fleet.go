// Package fleet gathers many sidecars in one PostgreSQL database, and witnesses their ledgers.
//
// [Open] a [Server] on the database and call [Server.Serve]; any number can run
// side by side. Each sidecar runs a [ship.Shipper], and holds only a token.
package fleet

import (
	"cmp"
	"context"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/api/fleet/internal/store"
	"github.com/teachclaw/substrate/api/fleet/ship"
	"github.com/teachclaw/substrate/api/internal/metrics"
	"github.com/teachclaw/substrate/api/internal/web"
	"github.com/teachclaw/substrate/api/notify"
	"github.com/teachclaw/substrate/score/incident"
)

// SidecarRole is the role of a sidecar's token. Bound to an agent, it ships only
// that one. Otherwise it ships the agents that no other log has shipped first.
const SidecarRole = auth.Source

// DefaultSilentAfter allows a sidecar to miss two heartbeats.
const DefaultSilentAfter = 3 * ship.Heartbeat

// Options configure a [Server]. Only Postgres is required.
type Options struct {
	Postgres string // the database's URL
	// Secret signs tokens, and must be the same on every server.
	// If it is nil, one is made and kept in the database.
	Secret auth.Secret
	// SilentAfter is how long a sidecar may go unheard before that is an alert.
	SilentAfter time.Duration
	// KeepSnapshots is how long the snapshots of single syncs are kept. 0 is for ever.
	KeepSnapshots time.Duration
	// Webhook, if it has a URL, is told of incidents and alerts. It must be valid, and the same on every server.
	Webhook notify.Webhook
	// RemindAfter is the wait before an open incident's first reminder.
	RemindAfter time.Duration

	Now     func() time.Time
	Version string
	Log     *slog.Logger
}

// A Server answers sidecars, operators and auditors. All its state is in the database.
type Server struct {
	options Options
	store   *store.Store
	tokens  *auth.Checker
	down    atomic.Bool   // the last request could not reach the database
	queued  chan struct{} // a notice may be waiting
	rules   metrics.Rules
}

// Open connects to the database and brings its tables up to date.
func Open(ctx context.Context, options Options) (_ *Server, err error) {
	options.SilentAfter = cmp.Or(options.SilentAfter, DefaultSilentAfter)
	options.RemindAfter = cmp.Or(options.RemindAfter, incident.DefaultRemindAfter)
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	if options.Now == nil {
		options.Now = time.Now
	}
	s := &Server{options: options, queued: make(chan struct{}, 1)}
	if s.store, err = store.Open(ctx, options.Postgres, options.Now, options.Log); err != nil {
		return nil, err
	}
	if options.Webhook.URL != "" {
		s.store.KeepNotices()
	}
	secret := options.Secret
	if secret == nil {
		secret, err = s.store.Secret(ctx)
	}
	if err == nil {
		s.tokens, err = auth.NewChecker(secret, auth.Platform{}, options.Now)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Secret returns what the fleet's tokens are signed with.
func (s *Server) Secret() auth.Secret { return s.tokens.Secret() }

// Close disconnects from the database.
func (s *Server) Close() { s.store.Close() }

// Serve answers requests on the listeners until ctx ends. Meanwhile it sends notices, watches for silence, and expires what is due.
func (s *Server) Serve(ctx context.Context, listeners ...net.Listener) error {
	ctx, stop := context.WithCancel(ctx)
	var workers sync.WaitGroup
	defer workers.Wait()
	defer stop()
	workers.Go(func() { s.sweep(ctx) })
	workers.Go(func() { s.deliver(ctx) })
	return web.NewMux(s.tokens, s.options.Log, s.routes()).Serve(ctx, listeners...)
}

func (s *Server) sweep(ctx context.Context) {
	// While the fleet is down every sidecar goes unheard, so they get time to call again.
	grace := min(s.options.SilentAfter, ship.Heartbeat)
	ticker := time.NewTicker(max(grace/10, 100*time.Millisecond))
	defer ticker.Stop()
	for upSince := s.options.Now(); ; {
		err := s.store.Expire(ctx)
		if err == nil {
			err = s.store.Prune(ctx, s.options.KeepSnapshots)
		}
		if err == nil {
			err = s.store.PruneNotices(ctx)
		}
		if err == nil && s.options.Now().Sub(upSince) >= grace {
			err = s.store.RaiseSilence(ctx, s.options.SilentAfter)
		}
		if ctx.Err() != nil {
			return
		}
		if s.explain(err) != nil {
			if upSince = s.options.Now(); !s.down.Load() {
				s.options.Log.Error("the sweep for silence and expiry failed", "error", err)
			}
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}
