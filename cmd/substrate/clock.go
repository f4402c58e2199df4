//go:build !testclock

package main

import "time"

// clock is what every command takes the date from.
var clock = time.Now
