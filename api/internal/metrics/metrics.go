// Package metrics describes a daemon to Prometheus.
//
// Every figure about an agent is read from its owner at the scrape and none is kept here, so
// requests pay nothing for metrics, and an erased child is gone from the next scrape.
package metrics

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/common/expfmt"

	"github.com/teachclaw/substrate/api/internal/web"
	"github.com/teachclaw/substrate/api/service"
	"github.com/teachclaw/substrate/compose"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/incident"
)

// How many agents have series of their own. Every other label is bounded by the build or the settings.
const (
	defaultAgents = 500
	maxAgents     = 5000
)

// Handler returns what answers a scrape.
func Handler(s *service.Service, version string, requests func() []web.Count) func(*web.Call) error {
	started, rules := s.Now(), new(Rules)
	return func(c *web.Call) error {
		most, err := c.Int("agents", defaultAgents, 0, maxAgents)
		if err != nil {
			return err
		}
		registry := prometheus.NewRegistry()
		registry.MustRegister(
			collectors.NewGoCollector(),
			collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
			rules.Collector(c.Context, s.Rules),
			&scrape{service: s, health: s.Health(c.Context), requests: requests(), version: version, started: started, agents: most},
		)
		families, err := registry.Gather()
		if err != nil {
			return err
		}
		c.HTTP.SetContentType(string(expfmt.NewFormat(expfmt.TypeTextPlain)))
		for _, family := range families {
			if _, err := expfmt.MetricFamilyToText(c.HTTP, family); err != nil {
				return err
			}
		}
		return nil
	}
}

// A scrape is one reading of a daemon's state.
type scrape struct {
	service  *service.Service
	health   []service.Health
	requests []web.Count
	version  string
	started  time.Time
	agents   int // the most that have series of their own
}

// Describe sends nothing, which tells the registry that the metrics depend on the settings.
func (c *scrape) Describe(chan<- *prometheus.Desc) {}

// Collect sends the present value of every metric. What is unknown is left out, never 0.
func (c *scrape) Collect(out chan<- prometheus.Metric) {
	constitution, _ := compose.ConstitutionFor(event.Chinese)
	buildInfo.send(out, 1, c.version, strconv.Itoa(constitution.Version))
	for _, n := range c.requests {
		requests.send(out, float64(n.Requests), n.Method, n.Path, strconv.Itoa(n.Status))
	}
	for _, h := range c.health {
		switch h.Part {
		case service.PartLedger:
			ledgerWritable.send(out, oneIf(h.State == service.OK))
		case service.PartIntegrity:
			ledgerIntact.send(out, oneIf(h.State == service.OK))
			damagedRecords.send(out, float64(h.Damage.Records))
			lostKeys.send(out, float64(h.Damage.Keys))
		case service.PartAgents:
			agentsSetAside.send(out, float64(h.SetAside))
		case service.PartRetention:
			expiryWaiting.send(out, oneIf(h.State != service.OK))
		case service.PartJudge:
			collectJudge(out, h)
		case service.PartSource:
			collectSource(out, h)
		case service.PartTraces:
			tracesUnread.send(out, float64(h.SetAside))
		case service.PartPort:
			portTaken.send(out, 1, h.Name)
		case service.PartProvider:
			collectProvider(out, h)
		case service.PartOutlet:
			CollectDelivery(out, h.Name, h.State == service.Failing, h.SetAside)
		}
	}
	c.collectLedger(out)
	c.collectSync(out)
	c.collectAgents(out)
	unchecked := c.service.Traffic().Unchecked()
	for _, calls := range unchecked[:min(len(unchecked), c.agents)] {
		gatewayUnchecked.send(out, float64(calls.Internal), calls.Agent, event.ModeInternal)
		gatewayUnchecked.send(out, float64(calls.Dream), calls.Agent, event.ModeDream)
	}
	CollectIncidents(out, c.service.OpenIncidents(), c.service.Now())
}

func (c *scrape) collectLedger(out chan<- prometheus.Metric) {
	ledgerRecords.send(out, float64(c.service.Size()))
	if disk, err := c.service.Disk(); err == nil {
		diskUsed.send(out, float64(disk.Used))
		diskFree.send(out, float64(disk.Free))
		diskReserve.send(out, float64(disk.Reserve))
	}
}

func (c *scrape) collectSync(out chan<- prometheus.Metric) {
	since := c.started // so that a daemon whose every sync fails grows old too
	if last := c.service.LastSync(); !last.IsZero() {
		since = last
		lastSync.send(out, unixSeconds(last))
	}
	syncAge.send(out, c.service.Now().Sub(since).Seconds())
	syncInterval.send(out, c.service.SyncInterval().Seconds())
}

func (c *scrape) collectAgents(out chan<- prometheus.Metric) {
	var boards []*score.Board
	for _, a := range c.service.Agents() {
		boards = append(boards, a.Board())
	}
	collectTotals(out, boards)

	slices.SortStableFunc(boards, func(a, b *score.Board) int { return cmp.Compare(a.Urgency(), b.Urgency()) })
	shown := boards[:min(len(boards), c.agents)]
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
	for _, kind := range score.AlertKinds() {
		for _, confirmed := range []bool{false, true} {
			matches := func(a score.Alert) bool { return a.Kind == kind && a.Confirmed == confirmed }
			alerts.send(out, count(func(b *score.Board) bool { return slices.ContainsFunc(b.Alerts, matches) }), kind, strconv.FormatBool(confirmed))
		}
	}
	for _, key := range score.Keys() {
		staleAgents.send(out, count(func(b *score.Board) bool { return b.Dims[key.Name].Stale }), key.Name)
	}
}

// CollectIncidents sends the metrics of the open incidents.
func CollectIncidents(out chan<- prometheus.Metric, open []incident.Incident, now time.Time) {
	for _, kind := range []string{incident.ChildAtRisk, incident.SafetyViolation} {
		count, waited := 0.0, time.Duration(0)
		for _, i := range open {
			if i.Kind == kind {
				count, waited = count+1, max(waited, now.Sub(i.OpenedAt))
			}
		}
		incidentsOpen.send(out, count, kind)
		incidentAge.send(out, waited.Seconds(), kind)
	}
}

// CollectDelivery sends the metrics of one outlet.
func CollectDelivery(out chan<- prometheus.Metric, target string, failing bool, setAside int) {
	deliveryFailing.send(out, oneIf(failing), target)
	deliverySetAside.send(out, float64(setAside), target)
}

func collectSource(out chan<- prometheus.Metric, h service.Health) {
	if h.State == service.Waiting {
		return
	}
	s := h.Source
	sourceUp.send(out, oneIf(h.State == service.OK), h.Name, s.Kind)
	if s.LastSuccess != nil {
		sourceLastSuccess.send(out, unixSeconds(*s.LastSuccess), h.Name)
	}
	for outcome, rows := range map[string]int{"accepted": s.Accepted, "duplicate": s.Duplicates, "skipped": s.Skipped, "bad": s.BadRows} {
		sourceRows.send(out, float64(rows), h.Name, outcome)
	}
}

func collectProvider(out chan<- prometheus.Metric, h service.Health) {
	if h.State != service.Waiting {
		providerUp.send(out, oneIf(h.State == service.OK), h.Name)
	}
	gatewayOpen.send(out, float64(h.Provider.Open), h.Name)
	for outcome, calls := range h.Provider.Calls {
		gatewayCalls.send(out, float64(calls), h.Name, string(outcome))
	}
}

func collectJudge(out chan<- prometheus.Metric, h service.Health) {
	j := h.Judge
	judgeUp.send(out, oneIf(h.State != service.Failing), h.Name)
	judgeLagging.send(out, oneIf(h.State == service.Lagging), h.Name)
	judgeBacklog.send(out, float64(j.Backlog), h.Name)
	judgeFailures.send(out, float64(j.Failures), h.Name)
	judgeTurns.send(out, float64(j.Clean), h.Name, "clean")
	judgeTurns.send(out, float64(j.Flagged), h.Name, "flagged")
	judgeTurns.send(out, float64(j.Unjudged), h.Name, "unjudged")
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

func unixSeconds(t time.Time) float64 { return float64(t.UnixMilli()) / 1000 }
