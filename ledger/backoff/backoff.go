// Package backoff says how long to wait before trying again.
package backoff

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"time"
)

// A Policy doubles the wait with each failure in a row, from First up to Last.
// They default to a second and a minute.
type Policy struct{ First, Last time.Duration }

// A Throttled error knows how long the other side asked to be left alone.
type Throttled interface {
	error
	RetryAfter() time.Duration
}

// Wait returns the wait after the nth failure in a row, counted from 1. Up to half
// is taken off at random, so that those who failed together do not return together.
// If cause is [Throttled], the wait is at least what it asks for, up to Last.
func (p Policy) Wait(n int, cause error) time.Duration {
	wait, last := cmp.Or(p.First, time.Second), cmp.Or(p.Last, time.Minute)
	for ; n > 1 && wait < last; n-- {
		wait *= 2
	}
	wait = min(wait, last)
	wait -= rand.N(wait/2 + 1)
	if throttled, ok := errors.AsType[Throttled](cause); ok {
		return max(wait, min(throttled.RetryAfter(), last))
	}
	return wait
}

// Sleep waits for d, or returns ctx's error once it ends.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}
