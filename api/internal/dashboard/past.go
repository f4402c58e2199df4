package dashboard

import (
	"cmp"
	"time"

	"github.com/teachclaw/substrate/api/internal/web"
	"github.com/teachclaw/substrate/ledger/event"
)

// readDate turns a sidecar back to the end of the day in ?on=, if that has passed.
func (v *visit) readDate() error {
	on := v.Query("on")
	if on == "" || v.sidecar == nil {
		return nil
	}
	date, err := time.Parse(time.DateOnly, on)
	if err != nil || date.Year() < 1971 {
		return web.BadRequest("on must be a date from 1971 on, such as 2026-05-11")
	}
	if end := event.StartOfDay(date, 1, v.service.Zone()).Add(-time.Nanosecond); end.Before(v.d.Now()) {
		v.On, v.sidecar = on, v.sidecar.asOf(end)
		v.backend = v.sidecar
	}
	return nil
}

// lastData returns the time, in the daemon's zone, of the agents' newest turn or answer.
// It is zero if that is in the week being shown, and over a fleet, which cannot be turned back.
func (v *visit) lastData(agents ...string) (last time.Time, err error) {
	if !v.Local() {
		return last, nil
	}
	if last, err = v.service.LastData(v.Context, agents...); err != nil {
		return last, err
	}
	if age := cmp.Or(v.sidecar.past, v.d.Now()).Sub(last); age >= 0 && age < windowDays*day {
		return time.Time{}, nil
	}
	return last.In(v.service.Zone()), nil
}
