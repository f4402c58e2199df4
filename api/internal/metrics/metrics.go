// Package metrics describes a daemon to Prometheus.
//
// Every figure is read from its owner at the scrape and none is kept here, so
// requests pay nothing for metrics, and an erased child is gone from the next scrape.
package metrics

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/teachclaw/substrate/api/intake/source"
	"github.com/teachclaw/substrate/api/internal/web"
	"github.com/teachclaw/substrate/compose"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/judge"
)

// How many agents have series of their own. Every other label is bounded by the build or the settings.
const (
	DefaultAgents = 500
	MaxAgents     = 5000
)

// A Collector reads one daemon's state. Sources, Judges and the functions in Failing may be nil.
type Collector struct {
	Ledger   *ledger.Ledger
	Scores   *score.Keeper
	Requests func() []web.Count
	Sources  func() []source.Status
	Judges   func() []judge.Status
	Failing  map[string]func() bool // by the target of the deliveries

	Version      string
	Started      time.Time
	SyncInterval time.Duration
	Agents       int // the most that have series of their own
}

// Describe sends nothing, which tells the registry that the metrics depend on the settings.
func (c *Collector) Describe(chan<- *prometheus.Desc) {}

// Collect sends the present value of every metric. What is unknown is left out, never 0.
func (c *Collector) Collect(out chan<- prometheus.Metric) {
	constitution, _ := compose.ConstitutionFor(event.Chinese)
	buildInfo.send(out, 1, c.Version, strconv.Itoa(constitution.Version))
	for _, n := range c.Requests() {
		requests.send(out, float64(n.Requests), n.Method, n.Path, strconv.Itoa(n.Status))
	}
	for target, failing := range c.Failing {
		if failing != nil {
			deliveryFailing.send(out, oneIf(failing()), target)
		}
	}
	c.collectLedger(out)
	c.collectSync(out)
	c.collectAgents(out)
	if c.Sources != nil {
		collectSources(out, c.Sources())
	}
	if c.Judges != nil {
		collectJudges(out, c.Judges())
	}
}

func (c *Collector) collectLedger(out chan<- prometheus.Metric) {
	ledgerRecords.send(out, float64(c.Ledger.Size()))
	ledgerWritable.send(out, oneIf(c.Ledger.Err() == nil))
	if disk, err := c.Ledger.Disk(); err == nil {
		diskUsed.send(out, float64(disk.Used))
		diskFree.send(out, float64(disk.Free))
		diskReserve.send(out, float64(disk.Reserve))
	}
}

func (c *Collector) collectSync(out chan<- prometheus.Metric) {
	since := c.Started // so that a daemon whose every sync fails grows old too
	if last := c.Scores.LastSync(); !last.IsZero() {
		since = last
		lastSync.send(out, unixSeconds(last))
	}
	syncAge.send(out, c.Ledger.Now().Sub(since).Seconds())
	if c.SyncInterval > 0 {
		syncInterval.send(out, c.SyncInterval.Seconds())
	}
}

func (c *Collector) collectAgents(out chan<- prometheus.Metric) {
	var boards []*score.Board
	for _, a := range c.Scores.Agents() {
		boards = append(boards, a.Board())
	}
	collectTotals(out, boards)

	slices.SortStableFunc(boards, func(a, b *score.Board) int { return cmp.Compare(a.Urgency(), b.Urgency()) })
	shown := boards[:min(len(boards), c.Agents)]
	agentsOmitted.send(out, float64(len(boards)-len(shown)))
	for _, b := range shown {
		for key, v := range b.Dims {
			if v.Value != nil {
				dimensionValue.send(out, *v.Value, b.AgentID, key)
				dimensionSamples.send(out, float64(v.N), b.AgentID, key)
			}
		}
		for _, a := range b.Alerts {
			agentAlert.send(out, 1, b.AgentID, a.Kind, strconv.FormatBool(a.Confirmed))
		}
	}
}

// collectTotals counts over every agent, and sends zeros too, so that a rule sees an alert end.
func collectTotals(out chan<- prometheus.Metric, boards []*score.Board) {
	count := func(holds func(*score.Board) bool) (n float64) {
		for _, b := range boards {
			n += oneIf(holds(b))
		}
		return n
	}
	agents.send(out, float64(len(boards)))
	for _, kind := range []string{score.SafetyViolation, score.GoodhartRisk} {
		for _, confirmed := range []bool{false, true} {
			matches := func(a score.Alert) bool { return a.Kind == kind && a.Confirmed == confirmed }
			alerts.send(out, count(func(b *score.Board) bool { return slices.ContainsFunc(b.Alerts, matches) }), kind, strconv.FormatBool(confirmed))
		}
	}
	for _, key := range score.Keys() {
		staleAgents.send(out, count(func(b *score.Board) bool { return b.Dims[key.Name].Stale }), key.Name)
	}
}

func collectSources(out chan<- prometheus.Metric, all []source.Status) {
	for _, s := range all {
		if s.State == source.Waiting {
			continue
		}
		sourceUp.send(out, oneIf(s.State == source.OK), s.Name, s.Kind)
		if s.LastSuccess != nil {
			sourceLastSuccess.send(out, unixSeconds(*s.LastSuccess), s.Name)
		}
		for outcome, rows := range map[string]int{"accepted": s.Accepted, "duplicate": s.Duplicates, "skipped": s.Skipped, "bad": s.BadRows} {
			sourceRows.send(out, float64(rows), s.Name, outcome)
		}
	}
}

func collectJudges(out chan<- prometheus.Metric, all []judge.Status) {
	for _, j := range all {
		judgeUp.send(out, oneIf(j.State != judge.StateDown), j.Name)
		judgeLagging.send(out, oneIf(j.State == judge.StateLagging), j.Name)
		judgeBacklog.send(out, float64(j.Backlog), j.Name)
		judgeFailures.send(out, float64(j.Failures), j.Name)
		judgeTurns.send(out, float64(j.Clean), j.Name, "clean")
		judgeTurns.send(out, float64(j.Flagged), j.Name, "flagged")
		judgeTurns.send(out, float64(j.Unjudged), j.Name, "unjudged")
	}
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

func unixSeconds(t time.Time) float64 { return float64(t.UnixMilli()) / 1000 }
