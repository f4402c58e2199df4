package metrics

import "github.com/prometheus/client_golang/prometheus"

var (
	buildInfo = gauge("build_info", "Always 1.", "version", "constitution_version")
	requests  = counter("http_requests_total", "Requests answered, by the route's pattern.", "method", "route", "status")
	portTaken = gauge("port_taken", "1 for an address that another program held when the daemon started.", "address")

	tracesUnread = gauge("traces_unread", "Of the last 100 traced turns, those whose text was masked, cut or not sent.")

	ledgerRecords  = gauge("ledger_records", "Records on disk.")
	ledgerWritable = gauge("ledger_writable", "1 unless a write would be refused now.")
	diskUsed       = gauge("disk_used_bytes", "Space that the data directory takes.")
	diskFree       = gauge("disk_free_bytes", "Space left on the data directory's file system.")
	diskReserve    = gauge("disk_reserve_bytes", "Writes are refused while less than this is free.")

	ledgerIntact   = gauge("ledger_intact", "0 while a record, key or file is known to be damaged.")
	damagedRecords = gauge("damaged_records", "Records that cannot be read, and that no restore has given up.")
	lostKeys       = gauge("lost_keys", "Key files that are missing or damaged.")
	agentsSetAside = gauge("agents_set_aside", "Agents that cannot be scored, while the rest go on.")
	expiryWaiting  = gauge("expiry_waiting", "1 while no text expires, since the date is in doubt or the last try failed.")

	lastSync     = gauge("last_sync_timestamp_seconds", "When the last sync succeeded.")
	syncAge      = gauge("sync_age_seconds", "Time since the last sync, or since the start if there has been none.")
	syncInterval = gauge("sync_interval_seconds", "The set time between syncs.")

	agents           = gauge("agents", "Agents with a scoreboard.")
	agentsOmitted    = gauge("agents_omitted", "Agents with no series of their own in this scrape.")
	alerts           = gauge("alerts", "Agents on whose scoreboard an alert holds.", "kind", "confirmed")
	staleAgents      = gauge("stale_agents", "Agents for whom a dimension's source or judge was failing at the last sync.", "dimension")
	agentAlert       = gauge("agent_alert", "1 while an alert holds for an agent.", "agent_id", "kind", "confirmed")
	dimensionValue   = gauge("dimension_value", "A scoreboard's value at the last sync.", "agent_id", "dimension")
	dimensionSamples = gauge("dimension_samples", "The n behind a scoreboard's value.", "agent_id", "dimension")

	incidentsOpen = gauge("incidents_open", "Incidents that nobody has acknowledged.", "kind")
	incidentAge   = gauge("oldest_open_incident_age_seconds", "How long the oldest of them has waited.", "kind")

	sourceUp          = gauge("source_up", "1 if the source's last pull succeeded.", "source", "kind")
	sourceLastSuccess = gauge("source_last_success_timestamp_seconds", "When a pull last succeeded.", "source")
	sourceRows        = gauge("source_last_pull_rows", "Rows in the last pull.", "source", "outcome")

	judgeUp       = gauge("judge_up", "0 while the judge cannot be reached, read or stored.", "judge")
	judgeLagging  = gauge("judge_lagging", "1 while the judge is up and a turn has waited over five minutes.", "judge")
	judgeBacklog  = gauge("judge_backlog_turns", "Turns waiting for the judge.", "judge")
	judgeTurns    = counter("judge_turns_total", "Turns that the judge has finished with.", "judge", "verdict")
	judgeFailures = counter("judge_failures_total", "Failed attempts to ask the judge or store its verdict.", "judge")

	ruleMode    = gauge("rule_mode", "Sidecars that give a rule this mode.", "rule", "mode", "severity", "child_at_risk")
	ruleRead    = gauge("rule_read_turns", "Turns of the last 30 days that a rule is known to have read.", "rule")
	ruleFired   = gauge("rule_fired_turns", "Turns of the last 30 days that a rule fired on.", "rule")
	ruleAgents  = gauge("rule_fired_agents", "Agents that those turns belong to.", "rule")
	ruleReviews = gauge("rule_reviewed_turns", "Those turns, by what a reviewer made of them.", "rule", "outcome")

	gatewayCalls     = counter("gateway_calls_total", "Calls through the gateway that have ended.", "api", "outcome")
	gatewayOpen      = gauge("gateway_open_calls", "Calls through the gateway that are in progress.", "api")
	gatewayUnchecked = counter("gateway_unchecked_calls_total", "An agent's calls that said no child would hear them.", "agent_id", "mode")
	providerUp       = gauge("gateway_provider_up", "0 while the provider's last three calls have failed.", "api")

	deliveryFailing  = gauge("delivery_failing", "1 while the webhook or the fleet does not take what is sent.", "target")
	deliverySetAside = gauge("delivery_set_aside", "Notices that the webhook refuses, or agents whose data cannot be shipped to the fleet.", "target")
)

type metric struct {
	desc *prometheus.Desc
	kind prometheus.ValueType
}

func gauge(name, help string, labels ...string) metric {
	return metric{prometheus.NewDesc("substrate_"+name, help, labels, nil), prometheus.GaugeValue}
}

func counter(name, help string, labels ...string) metric {
	m := gauge(name, help, labels...)
	m.kind = prometheus.CounterValue
	return m
}

// send fails the scrape on a bad label. A panic would end the daemon, since the registry collects on its own goroutines.
func (m metric) send(out chan<- prometheus.Metric, value float64, labels ...string) {
	sample, err := prometheus.NewConstMetric(m.desc, m.kind, value, labels...)
	if err != nil {
		sample = prometheus.NewInvalidMetric(m.desc, err)
	}
	out <- sample
}
