// Package notify tells operators of incidents and alerts, through a [Webhook].
//
// A [Notifier] delivers what it is given, and keeps nothing over a restart: its [Outbox]
// does. A sidecar's is its ledger, which [Follow] connects, and a fleet's is its database.
package notify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/teachclaw/substrate/api/notify/notice"
	"github.com/teachclaw/substrate/ledger/backoff"
)

const (
	// mostRefusals in a row set a notice aside. They take up to half a minute.
	mostRefusals = 6
	// How many requests may be on their way. Urgent notices have places of their own.
	urgentPlaces, otherPlaces = 256, 4
	// grace is how long a shutdown waits for the answer to a notice that is on its way.
	grace = 2 * time.Second
)

var (
	urgentWaits = backoff.Policy{First: time.Second, Last: 30 * time.Second}
	otherWaits  = backoff.Policy{First: time.Second, Last: 10 * time.Minute}
)

// An Outbox keeps the notices that are owed. Its methods are called concurrently.
type Outbox interface {
	// Owed is asked before each attempt. A notice that is not, such as an erased child's, is dropped.
	Owed(ctx context.Context, n notice.Notice) bool
	// Note is told how each attempt ended.
	Note(ctx context.Context, n notice.Notice, outcome notice.Outcome)
}

// A Notifier delivers notices. Those of one [notice.Notice.Thread] go in order, and no thread waits for another.
type Notifier struct {
	webhook Webhook
	outbox  Outbox
	now     func() time.Time
	log     *slog.Logger

	urgent, other chan struct{} // one element for each request on its way
	arrived       chan struct{}

	mu       sync.Mutex
	threads  map[string]*thread
	queued   map[string]bool // by id
	nextSlot time.Time       // for a notice that can wait, if the format spaces those
}

type thread struct {
	notices []notice.Notice
	running bool
	err     error // of the last attempt
}

// New returns a Notifier for a valid webhook.
func New(w Webhook, outbox Outbox, now func() time.Time, log *slog.Logger) *Notifier {
	return &Notifier{
		webhook: w, outbox: outbox, now: now, log: log,
		urgent: make(chan struct{}, urgentPlaces), other: make(chan struct{}, otherPlaces), arrived: make(chan struct{}, 1),
		threads: map[string]*thread{}, queued: map[string]bool{},
	}
}

// Tell queues a notice, unless one with its id is queued. It does not wait.
func (d *Notifier) Tell(n notice.Notice) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.queued[n.ID] {
		return
	}
	d.queued[n.ID] = true
	t := cmp.Or(d.threads[n.Thread()], new(thread))
	t.notices = append(t.notices, n)
	d.threads[n.Thread()] = t
	select {
	case d.arrived <- struct{}{}:
	default:
	}
}

// Err says why a notice is waiting to be tried again, or is nil.
func (d *Notifier) Err() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, t := range d.threads {
		if t.err != nil {
			return fmt.Errorf("the webhook did not take a notice, and %d wait: %w", len(d.queued), t.err)
		}
	}
	return nil
}

// Run delivers until ctx ends. An urgent notice that has not been tried by then still is, briefly.
func (d *Notifier) Run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	for ctx.Err() == nil {
		select {
		case <-d.arrived:
		case <-ctx.Done():
		}
		d.mu.Lock()
		for _, t := range d.threads {
			if !t.running {
				t.running = true
				running.Go(func() { d.drain(ctx, t) })
			}
		}
		d.mu.Unlock()
	}
}

func (d *Notifier) drain(ctx context.Context, t *thread) {
	d.mu.Lock()
	defer d.mu.Unlock()
	key := t.notices[0].Thread()
	for len(t.notices) > 0 && (ctx.Err() == nil || t.notices[0].Urgent()) {
		n := t.notices[0]
		d.mu.Unlock()
		d.deliver(ctx, t, n)
		d.mu.Lock()
		t.notices = t.notices[1:]
		delete(d.queued, n.ID)
	}
	delete(d.threads, key)
}

// deliver returns once a notice is taken, set aside or no longer owed, or ctx has ended.
func (d *Notifier) deliver(ctx context.Context, t *thread, n notice.Notice) {
	const logEvery = 30 // failures
	waits := otherWaits
	if n.Urgent() {
		waits = urgentWaits
	}
	for failures, refusals := 0, 0; d.outbox.Owed(ctx, n); failures++ {
		err := d.attempt(ctx, n)
		if err != nil && ctx.Err() != nil {
			return
		}
		outcome := notice.Outcome{State: notice.Delivered}
		if err != nil {
			outcome = notice.Outcome{State: notice.Failing, Cause: err.Error()}
		}
		if refused, ok := errors.AsType[refusal](err); !ok {
			refusals = 0
		} else if refusals++; refused.final || refusals == mostRefusals {
			outcome.State, outcome.Final = notice.SetAside, refused.final
			d.log.Error("the webhook refuses a notice, which is set aside", "type", n.Type, "id", n.ID, "error", err)
		}
		d.outbox.Note(context.WithoutCancel(ctx), n, outcome)
		d.mu.Lock()
		t.err = err
		d.mu.Unlock()
		if outcome.State != notice.Failing {
			return
		}
		if failures%logEvery == 0 {
			d.log.Warn("the webhook did not take a notice; it will be tried again", "type", n.Type, "id", n.ID, "error", err)
		}
		if backoff.Sleep(ctx, waits.Wait(failures+1, err)) != nil {
			return
		}
	}
}

func (d *Notifier) attempt(ctx context.Context, n notice.Notice) error {
	places := d.urgent
	if !n.Urgent() {
		places = d.other
		if err := backoff.Sleep(ctx, d.takeSlot()); err != nil {
			return err
		}
	}
	sending, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })()
	select {
	case places <- struct{}{}:
		defer func() { <-places }()
	case <-sending.Done():
		return sending.Err()
	}
	return d.webhook.Send(sending, n, d.now())
}

// takeSlot returns how long a notice that can wait must, to keep the format's gap.
func (d *Notifier) takeSlot() time.Duration {
	d.mu.Lock()
	defer d.mu.Unlock()
	wait := max(time.Until(d.nextSlot), 0)
	d.nextSlot = time.Now().Add(wait + d.webhook.format().gap)
	return wait
}
