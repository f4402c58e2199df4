package ledger

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/teachclaw/substrate/ledger/event"
)

// maxJump is how far the clock may be from the last trusted time before it is in doubt.
const maxJump = 7 * 24 * time.Hour

// ErrDateInDoubt means that the clock has jumped, or the daemon was stopped for long. The two look alike.
var ErrDateInDoubt = errors.New("the date is in doubt")

// kindDateConfirmed is the kind of record that says who vouched for the date.
const kindDateConfirmed = "date_confirmed"

// A date is the last time that the ledger believed. It is kept in a file of its own, since the records follow any clock.
type date struct {
	trusted atomic.Int64 // Unix nanoseconds

	mu      sync.Mutex
	checked time.Time // for its monotonic reading
	saved   time.Time
}

// loadDate falls back on the time of the last record, and for a new ledger on the clock.
func (l *Ledger) loadDate() {
	content, _ := os.ReadFile(filepath.Join(l.dir, dateFile))
	if l.date.saved.UnmarshalText(content) == nil {
		l.date.trusted.Store(l.date.saved.UnixNano())
	} else if l.Size() > 0 {
		l.date.trusted.Store(l.clock.latest.Load())
	} else {
		l.date.trusted.Store(l.clock.wall().UnixNano())
	}
	l.date.checked = time.Now()
	_, _ = l.TrustedNow() // This saves it, before any record has the new clock's time.
}

// TrustedNow returns the time, or [ErrDateInDoubt] if that is over a week from what the last trusted time
// and the running time since then give. The doubt ends if the clock comes back, or with [Ledger.ConfirmDate].
// Call it every few hours, so that a stop is measured from its beginning.
func (l *Ledger) TrustedNow() (time.Time, error) {
	d := &l.date
	d.mu.Lock()
	defer d.mu.Unlock()
	now, expected := l.clock.wall().UTC(), time.Unix(0, d.trusted.Load()).Add(time.Since(d.checked)).UTC()
	if now.Sub(expected).Abs() > maxJump {
		_ = l.trust(expected)
		return time.Time{}, fmt.Errorf("%w: the clock says %s, and the last date that could be trusted is %s",
			ErrDateInDoubt, now.Format(time.DateOnly), expected.Format(time.DateOnly))
	}
	_ = l.trust(now) // If it is not saved, the next start at worst doubts a true date.
	return now, nil
}

func (l *Ledger) trust(t time.Time) error {
	d := &l.date
	d.trusted.Store(t.UnixNano())
	d.checked = time.Now()
	if t.Sub(d.saved).Abs() < time.Hour {
		return nil
	}
	err := writeFile(filepath.Join(l.dir, dateFile), []byte(t.Format(time.RFC3339)))
	if err == nil {
		d.saved = t
	}
	return err
}

// ConfirmDate records that someone vouches for the clock, and trusts it from then on.
func (l *Ledger) ConfirmDate(ctx context.Context, by event.Writer) error {
	facts := struct {
		Writer event.Writer `json:"writer"`
	}{Writer: by}
	if err := l.appendVital(ctx, Note{Kind: kindDateConfirmed, Facts: facts}); err != nil {
		return err
	}
	l.date.mu.Lock()
	defer l.date.mu.Unlock()
	now := l.clock.wall().UTC()
	jump := now.Sub(time.Unix(0, l.date.trusted.Load()))
	if err := l.control(ctx, func(s *stage) error { return s.postponeMisdated(jump) }); err != nil {
		return err
	}
	return l.trust(now)
}
