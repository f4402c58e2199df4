package backoff

import (
	"fmt"
	"testing"
	"time"
)

type throttled time.Duration

func (throttled) Error() string               { return "too many requests" }
func (t throttled) RetryAfter() time.Duration { return time.Duration(t) }

func TestWait(t *testing.T) {
	for _, c := range []struct {
		failures    int
		cause       error
		least, most time.Duration
	}{
		{1, nil, time.Second / 2, time.Second},
		{4, nil, 4 * time.Second, 8 * time.Second},
		{1 << 30, nil, 30 * time.Second, time.Minute},
		{1, fmt.Errorf("post: %w", throttled(20*time.Second)), 20 * time.Second, 20 * time.Second},
		{1, throttled(time.Hour), time.Minute, time.Minute},
		{4, throttled(-time.Hour), 4 * time.Second, 8 * time.Second},
	} {
		seen := map[time.Duration]bool{}
		for range 100 {
			wait := Policy{}.Wait(c.failures, c.cause)
			if wait < c.least || wait > c.most {
				t.Fatalf("%+v: waits %v", c, wait)
			}
			seen[wait] = true
		}
		if c.least < c.most && len(seen) == 1 {
			t.Errorf("%+v: no jitter", c)
		}
	}
}
