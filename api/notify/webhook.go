// Package notify tells operators when a violation or a confirmed Goodhart alert begins and ends.
//
// It follows the ledger's alert records and keeps its place there, so a restart
// neither loses a notice nor repeats one. Only a crash between a delivery and
// the note of it repeats one, under the same id.
package notify

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/hashicorp/go-retryablehttp"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
)

const (
	cursorKind = "webhook"
	// stride is how many records may pass with no notice before the cursor moves up. It bounds the work of a start.
	stride = 50_000
	// batch is how many notices are read at once.
	batch                  = 100
	firstWait, longestWait = time.Second, 10 * time.Minute
	// grace is how long a shutdown waits for the answer to a notice that is on its way.
	grace = 2 * time.Second
)

// A cursor is the facts of the note that says how far operators have been told.
type cursor struct {
	Next uint64 `json:"next"`
}

// A Sender delivers notices, in order.
type Sender struct {
	settings    Settings
	ledger      *ledger.Ledger
	log         *slog.Logger
	wake        chan struct{}
	next, saved uint64
	firstWait   time.Duration
	failing     atomic.Bool
}

// Failing reports whether a notice is waiting because an attempt to deliver it failed.
func (w *Sender) Failing() bool { return w.failing.Load() }

// New returns a sender for valid settings. On a ledger that never had one, it begins at the present end.
func New(ctx context.Context, s Settings, l *ledger.Ledger, log *slog.Logger) (*Sender, error) {
	w := &Sender{settings: s, ledger: l, log: log, wake: make(chan struct{}, 1), firstWait: firstWait}
	l.Watch(func(records []event.Record) {
		if slices.ContainsFunc(records, func(r event.Record) bool { return r.Kind == score.KindAlert || r.Seq%stride == 0 }) {
			select {
			case w.wake <- struct{}{}:
			default:
			}
		}
	})
	r, err := l.Latest("", cursorKind, cursorKind)
	if errors.Is(err, ledger.ErrNotFound) {
		w.next = l.Size()
		return w, w.save(ctx)
	}
	var c cursor
	if err == nil {
		err = json.Unmarshal(r.Facts, &c)
	}
	w.next, w.saved = c.Next, c.Next
	return w, err
}

// Run sends notices until ctx ends.
func (w *Sender) Run(ctx context.Context) {
	for ctx.Err() == nil {
		var retry <-chan time.Time
		if err := w.drain(ctx); err != nil && ctx.Err() == nil {
			w.log.Error("the webhook cannot follow the ledger", "error", err)
			retry = time.After(time.Minute)
		}
		select {
		case <-w.wake:
		case <-retry:
		case <-ctx.Done():
		}
	}
}

var errFull = errors.New("the batch is full")

// drain delivers all that is due.
func (w *Sender) drain(ctx context.Context) error {
	for {
		var notices []notice
		next, err := w.ledger.Scan(ctx, w.next, ledger.Filter{Kinds: []string{score.KindAlert}}, func(r event.Record) error {
			if len(notices) == batch {
				return errFull
			}
			n, due, err := noticeOf(r, w.ledger.Pseudonym(r.Agent))
			if due {
				notices = append(notices, n)
			}
			return err
		})
		if err != nil && !errors.Is(err, errFull) {
			return err
		}
		for _, n := range notices {
			if err := w.deliver(ctx, n); err != nil {
				return err
			}
			w.next = n.seq + 1
			if err := w.save(context.WithoutCancel(ctx)); err != nil {
				return err
			}
		}
		if w.next = next; len(notices) == batch {
			continue
		}
		if w.next-w.saved >= stride {
			return w.save(ctx)
		}
		return nil
	}
}

func (w *Sender) save(ctx context.Context) error {
	_, err := w.ledger.Append(ctx, ledger.Batch{Notes: []ledger.Note{{Kind: cursorKind, Name: cursorKind, Facts: cursor{w.next}}}})
	if err == nil {
		w.saved = w.next
	}
	return err
}

// deliver tries until the notice is taken, its child is erased, or ctx ends. It
// gives up on no refusal: that means a wrong address or secret, which can be mended.
func (w *Sender) deliver(ctx context.Context, n notice) error {
	defer w.failing.Store(false)
	for attempt := 0; ctx.Err() == nil; attempt++ {
		if _, err := w.ledger.ReadFacts(n.seq); errors.Is(err, ledger.ErrErased) {
			return nil
		}
		answer, err := w.attempt(ctx, n) //nolint:bodyclose // send has closed it
		if err == nil {
			return nil
		}
		w.failing.Store(true)
		wait := max(w.firstWait, min(longestWait, retryablehttp.DefaultBackoff(w.firstWait, longestWait, attempt, answer)))
		w.log.Warn("the webhook did not take a notice", "reason", err, "retry_in", wait)
		select {
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

func (w *Sender) attempt(ctx context.Context, n notice) (*http.Response, error) {
	sending, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })()
	return w.settings.send(sending, n, w.ledger.Now())
}
