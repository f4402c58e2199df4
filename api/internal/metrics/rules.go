package metrics

import (
	"context"
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/teachclaw/substrate/api/internal/web"
	"github.com/teachclaw/substrate/score/rulecount"
)

// Rules gives scrapes the rules' counts, which take a month's events to work out.
// A count that was slow is kept, so that counting takes at most a hundredth of the time.
type Rules struct {
	mu    sync.Mutex
	last  rulecount.Report
	until time.Time
}

// Collector returns what sends the counts. If they cannot be had it sends nothing, and the rest of the scrape stands.
func (r *Rules) Collector(ctx context.Context, count web.RuleCounter) prometheus.Collector {
	const slow = 100 * time.Millisecond
	r.mu.Lock()
	defer r.mu.Unlock()
	if started := time.Now(); started.After(r.until) {
		var err error
		r.last, err = count(ctx, rulecount.DefaultDays)
		if took := time.Since(started); err == nil && took > slow {
			r.until = started.Add(100 * took)
		}
	}
	rules := r.last.Rules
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
