//go:build testclock

package main

import (
	"cmp"
	"log"
	"os"
	"time"
)

// clock runs ahead by the duration in SUBSTRATE_CLOCK_OFFSET, in a build that is only for tests.
var clock = func() func() time.Time {
	offset, err := time.ParseDuration(cmp.Or(os.Getenv("SUBSTRATE_CLOCK_OFFSET"), "0"))
	if err != nil {
		log.Fatalf("SUBSTRATE_CLOCK_OFFSET must be a duration, such as 43800h or -48h: %v", err)
	}
	return func() time.Time { return time.Now().Add(offset) }
}()
