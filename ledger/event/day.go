package event

import "time"

// StartOfDay returns the first instant, in a zone, of the day that lies offset days after
// the date that t's own clock shows. It holds where clocks change at midnight, so that
// midnight comes twice or not at all.
func StartOfDay(t time.Time, offset int, zone *time.Location) time.Time {
	year, month, day := t.Date()
	midnight := time.Date(year, month, day+offset, 0, 0, 0, 0, time.UTC)
	ahead := func(t time.Time) time.Duration {
		_, seconds := t.Zone()
		return time.Duration(seconds) * time.Second
	}
	reached := func(t time.Time) bool { return !t.Add(ahead(t)).Before(midnight) }

	start := time.Date(year, month, day+offset, 0, 0, 0, 0, zone)
	if !reached(start) { // The clocks skipped midnight.
		_, start = start.ZoneBounds()
	} else if before := start.Add(-1); reached(before) { // This is the second midnight.
		start = midnight.Add(-ahead(before)).In(zone)
	}
	return start
}

// InFuture reports whether a stored time, in Unix nanoseconds, can only be from a clock that ran ahead.
func InFuture(at int64, now time.Time) bool { return at > now.Add(time.Hour).UnixNano() }
