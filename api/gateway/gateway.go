// Package gateway is a proxy for OpenAI's Chat Completions and Anthropic's Messages. It gives each
// call the agent's prompt, checks the reply before the child gets it, and records the turn.
//
// Make a [Gateway] with [New], then call [Gateway.Serve]. Requests and answers are
// edited as text and never decoded whole, so that what is not ours passes as it came.
package gateway

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/api/internal/web"
	"github.com/teachclaw/substrate/api/service"
	"github.com/teachclaw/substrate/ledger/event"
)

const (
	maxRequestBytes = 64 << 20
	maxAnswerBytes  = 32 << 20 // of an answer that is not streamed, and of what a stream holds back
	maxHeaderBytes  = 64 << 10
	maxMessages     = 100_000

	callTimeout   = time.Hour
	uploadTimeout = 2 * time.Minute
	stallTimeout  = 30 * time.Second // for a request's headers, and for each write
	idleTimeout   = 5 * time.Minute
	shutdownGrace = 10 * time.Second
)

// Options are what a [Gateway] needs. Service, Tokens and one provider are required.
type Options struct {
	Service           *service.Service
	Tokens            *auth.Checker
	OpenAI, Anthropic Provider
	Log               *slog.Logger
}

// A Gateway answers the calls of any number of agents.
type Gateway struct {
	service *service.Service
	tokens  *auth.Checker
	log     *slog.Logger
	routes  map[string]route
	replays *replays
	load    load
}

// A route is one path of a provider's API.
type route struct {
	dialect  dialect
	upstream *upstream // nil if the provider is not set up
	path     string    // after the provider's URL
	counts   bool      // it counts tokens, and says nothing to anyone
}

// New returns a Gateway. It sends nothing yet.
func New(o Options) (*Gateway, error) {
	if o.OpenAI.URL == "" && o.Anthropic.URL == "" {
		return nil, errors.New("--gateway needs --openai-url or --anthropic-url, since it has no default provider")
	}
	chat, chatErr := newUpstream(openAI{}, o.OpenAI)
	messages, messagesErr := newUpstream(anthropic{}, o.Anthropic)
	if err := errors.Join(chatErr, messagesErr); err != nil {
		return nil, err
	}
	g := &Gateway{
		service: o.Service, tokens: o.Tokens, log: cmp.Or(o.Log, slog.New(slog.DiscardHandler)),
		replays: newReplays(maxReplayBytes),
		routes: map[string]route{
			"/v1/chat/completions":      {dialect: openAI{}, upstream: chat, path: "/chat/completions"},
			"/v1/messages":              {dialect: anthropic{}, upstream: messages, path: "/v1/messages"},
			"/v1/messages/count_tokens": {dialect: anthropic{}, upstream: messages, path: "/v1/messages/count_tokens", counts: true},
		},
	}
	for _, route := range g.routes {
		if route.upstream != nil {
			o.Service.Traffic().AddProvider(route.dialect.name())
		}
	}
	o.Service.OnErase(g.forget)
	return g, nil
}

func (g *Gateway) forget(agent event.Pseudonym) {
	g.replays.forget(agent)
	g.service.Traffic().Forget(agent)
}

// Serve answers calls until ctx ends or the listener fails. The calls in progress then have
// some seconds to finish. It returns once what the rest had said is recorded.
func (g *Gateway) Serve(ctx context.Context, listener net.Listener) error {
	var calls sync.RWMutex // each call holds it for reading
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			calls.RLock()
			defer calls.RUnlock()
			g.handle(w, r)
		}),
		ErrorLog:          slog.NewLogLogger(slog.DiscardHandler, slog.LevelDebug), // Its messages can quote a request.
		MaxHeaderBytes:    maxHeaderBytes,
		ReadHeaderTimeout: stallTimeout,
		ReadTimeout:       uploadTimeout,
		IdleTimeout:       idleTimeout,
		ConnState:         countConnection,
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return context.WithValue(ctx, connKey{}, conn)
		},
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	var err error
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	if server.Shutdown(grace) != nil {
		g.log.Warn("shutting the gateway down with calls still in progress")
		_ = server.Close() // The listener is closed already.
	}
	calls.Lock()
	defer calls.Unlock()
	return err
}

// connKey finds a request's connection in its context.
type connKey struct{}

func countConnection(conn net.Conn, state http.ConnState) {
	if state == http.StateNew {
		web.Connections.Add(conn)
	}
	if state == http.StateClosed {
		web.Connections.Remove(conn)
	}
}

func (g *Gateway) handle(w http.ResponseWriter, r *http.Request) {
	route, known := g.routes[r.URL.Path]
	if !known {
		route.dialect = openAI{}
		if r.Header.Get("Anthropic-Version") != "" {
			route.dialect = anthropic{}
		}
	}
	c := &call{Gateway: g, route: route, w: w, r: r}
	g.service.Traffic().Begin(route.dialect.name())
	if err := c.admit(); err != nil {
		c.refuse(err)
	}
	g.service.Traffic().End(route.dialect.name(), cmp.Or(c.ending, service.Answered))
}
