package web

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/valyala/fasthttp"
)

const (
	maxHeaderBytes = 16 << 10 // A platform's tokens can run to several KiB.
	ioTimeout      = 30 * time.Second
	idleTimeout    = 5 * time.Minute
	shutdownGrace  = 10 * time.Second
)

// Serve answers requests on the listeners until ctx ends or one of them fails.
// Then it closes them and gives the requests in progress time to finish.
func (m *Mux) Serve(ctx context.Context, listeners ...net.Listener) error {
	server := &fasthttp.Server{
		Handler:      m.handle,
		ErrorHandler: refuseMalformed,
		Logger:       serverLog{m.log},
		ConnState:    trackConnection,

		ReadBufferSize:  maxHeaderBytes,
		WriteBufferSize: 32 << 10, // so that a usual prompt is one write
		// A body is read only once its token has been checked and its turn has come.
		StreamRequestBody:            true,
		DisablePreParseMultipartForm: true,

		LazyRequestTime:       true,
		SecureErrorLogMessage: true,
		NoDefaultServerHeader: true,
		CloseOnShutdown:       true,
	}
	failed := make(chan error, len(listeners))
	for _, listener := range listeners {
		go func() {
			failed <- server.Serve(timedListener{Listener: listener, timeout: m.timeout, handle: m.handle})
		}()
	}
	var err error
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	defer m.cancel()
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	if server.ShutdownWithContext(grace) != nil {
		m.log.Warn("shutting down with requests still in progress")
	}
	for _, listener := range listeners {
		_ = listener.Close() // in case the shutdown came before its Serve
	}
	return err
}

func refuseMalformed(ctx *fasthttp.RequestCtx, err error) {
	if _, ok := errors.AsType[*fasthttp.ErrSmallBuffer](err); ok {
		Fail(ctx, Errorf(http.StatusRequestHeaderFieldsTooLarge, "too_large", "a request's headers may be at most %d KiB", maxHeaderBytes>>10))
	} else if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
		Fail(ctx, Errorf(http.StatusRequestTimeout, "timeout", "the request did not arrive within %v", ioTimeout))
	} else {
		Fail(ctx, BadRequest("this is not a well-formed HTTP request"))
	}
}

// serverLog keeps fasthttp's messages without their arguments, which can quote a request.
type serverLog struct{ log *slog.Logger }

func (s serverLog) Printf(format string, args ...any) {
	for _, arg := range args {
		if failure, ok := arg.(*net.OpError); ok && failure.Op == "accept" {
			s.log.Warn("cannot accept a connection", "error", fmt.Sprint(failure.Err))
			return
		}
	}
	s.log.Debug("http", "event", format)
}
