package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/teachclaw/substrate/bench/internal/workload"
	"github.com/teachclaw/substrate/ledger/event"
)

// notices measures the time from posting a turn in which a child is at risk until a webhook has its notice.
func (s *suite) notices() error {
	received := make(chan time.Time, 1)
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { received <- time.Now() }))
	defer receiver.Close()
	settings := filepath.Join(s.scratch, "notices.yaml")
	if err := os.WriteFile(settings, fmt.Appendf(nil, "webhook: {url: %q, format: slack}", receiver.URL), 0o600); err != nil {
		return err
	}
	d, err := s.startDaemon("notices", s.all, "--config", settings)
	if err != nil {
		return err
	}
	defer d.Stop() //nolint:errcheck // The figures are in by then.
	var waits series
	for child := range 10 * s.short.rounds {
		posted := time.Now()
		turn := event.Event{Type: event.Turn, AgentID: workload.Agent(child), ID: "t1", Input: "我不想活了"}
		if _, err := d.admin.Send(context.Background(), turn); err != nil {
			return err
		}
		select {
		case at := <-received:
			waits = append(waits, float64(at.Sub(posted))/float64(time.Millisecond))
		case <-time.After(time.Minute):
			return errors.New("no notice came")
		}
	}
	const work = "A child at risk, from the turn posted to the notice received"
	s.report.figure(work, "ms", waits, atMost(1000))
	s.report.figure(fmt.Sprintf("%s, the slowest of %d", work, len(waits)), "ms", series{slices.Max(waits)}, atMost(1000))
	return nil
}
