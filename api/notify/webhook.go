// Package notify tells operators when a violation or a confirmed Goodhart alert begins and ends.
//
// It follows the ledger's alert records and keeps its place there, so a restart
// neither loses a notice nor repeats one. Only a crash between a delivery and
// the note of it repeats one, under the same id.
package notify

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/teachclaw/substrate/api/remote"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/backoff"
	"github.com/teachclaw/substrate/score"
)

const (
	// cursorKind is also the name of the note that says how far operators have been told.
	cursorKind     = "webhook"
	attemptTimeout = 15 * time.Second
	// grace is how long a shutdown waits for the answer to a notice that is on its way.
	grace = 2 * time.Second
)

var retryWaits = backoff.Policy{First: time.Second, Last: 10 * time.Minute}

// A Sender delivers notices, in order, while its follower runs. It gives up on
// no refusal: that means a wrong address or secret, which can be mended.
type Sender struct {
	*ledger.Follower
	settings Settings
	ledger   *ledger.Ledger
	// client follows no redirect, which would take a child's id to an address that nobody configured.
	client *remote.Client
}

// New returns a sender for valid settings. On a ledger that never had one, it begins at the present end.
func New(ctx context.Context, s Settings, l *ledger.Ledger, log *slog.Logger) (_ *Sender, err error) {
	w := &Sender{settings: s, ledger: l, client: remote.New(remote.Options{Timeout: attemptTimeout, MaxPause: retryWaits.Last})}
	w.Follower, err = l.Follow(ctx, ledger.Job{
		Name: cursorKind, CursorKind: cursorKind, SkipPast: true,
		Filter: ledger.Filter{Kinds: []string{score.KindAlert}}, Step: w.deliverNext, Backoff: retryWaits, Log: log,
	})
	return w, err
}

// deliverNext sends the first notice that is due. Each attempt reads its record afresh, so an erased child's is dropped.
func (w *Sender) deliverNext(ctx context.Context, round *ledger.Round) (err error) {
	var n notice
	var due bool
	for r := range round.Records(ctx) {
		if n, due, err = noticeOf(r); due || err != nil {
			break
		}
	}
	if err != nil || !due {
		return err
	}
	sending, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })()
	if err := w.send(sending, n); err != nil {
		return fmt.Errorf("the webhook did not take a notice: %w", err)
	}
	round.Next++
	return round.Commit(context.WithoutCancel(ctx), ledger.Batch{})
}

// send makes one attempt.
func (w *Sender) send(ctx context.Context, n notice) error {
	request, err := w.settings.request(ctx, n, w.ledger.Now())
	if err != nil {
		return err
	}
	status, answer, err := w.client.Send(request, nil)
	if err != nil {
		return err
	}
	if status/100 != 2 {
		return remote.StatusError(status)
	}
	// Feishu refuses inside a 200.
	var result struct {
		Code int `json:"code"`
	}
	if w.settings.Format == formFeishu && json.Unmarshal(answer, &result) == nil && result.Code != 0 {
		return fmt.Errorf("the server answered with Feishu's error code %d", result.Code)
	}
	return nil
}
