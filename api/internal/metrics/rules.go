package metrics

import (
	"cmp"
	"context"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/singleflight"

	"github.com/teachclaw/substrate/api/internal/web"
	"github.com/teachclaw/substrate/score/rulecount"
)

// Rules gives scrapes the rules' counts, which take a month's events to work out.
// A count that was slow is kept, so that counting takes at most a hundredth of the time.
type Rules struct {
	counting singleflight.Group
	last     atomic.Pointer[[]rulecount.Count]
	until    time.Time // guarded by counting
}

func (r *Rules) refresh(ctx context.Context, count web.RuleCounter) error {
	const slow = 250 * time.Millisecond
	started := time.Now()
	if started.Before(r.until) {
		return nil
	}
	report, err := count(ctx, rulecount.DefaultDays)
	r.last.Store(&report.Rules)
	if took := time.Since(started); err == nil && took > slow {
		r.until = started.Add(100 * took)
	}
	return err
}

// Collector returns what sends the counts. The rest of a scrape must not wait long for them, nor fail
// with them: it sends the last ones while a count goes on under ctx, and none if that has failed.
func (r *Rules) Collector(ctx context.Context, count web.RuleCounter) prometheus.Collector {
	const patience = 3 * time.Second
	select {
	case <-r.counting.DoChan("", func() (any, error) { return nil, r.refresh(ctx, count) }):
	case <-time.After(patience):
	}
	rules := *cmp.Or(r.last.Load(), new([]rulecount.Count))
	return prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		for _, c := range rules {
			for mode, sidecars := range c.Modes {
				ruleMode.send(out, float64(sidecars), c.ID, mode, c.Severity, strconv.FormatBool(c.ChildAtRisk))
			}
			ruleRead.send(out, float64(c.Read), c.ID)
			ruleFired.send(out, float64(c.Fired), c.ID)
			ruleAgents.send(out, float64(c.Agents), c.ID)
			ruleReviews.send(out, float64(c.Confirmed), c.ID, rulecount.Confirmed)
			ruleReviews.send(out, float64(c.Overturned), c.ID, rulecount.Overturned)
		}
	})
}
