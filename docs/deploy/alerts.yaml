# Prometheus alert rules for Substrate. ../metrics.md describes the metrics.
groups:
  - name: substrate-children
    rules:
      - alert: ChildAtRisk
        expr: substrate_incidents_open{kind="child_at_risk"} > 0
        labels: {severity: critical}
        annotations: {summary: "{{ $value }} incidents of a child at risk wait for a person; 'substrate incidents' lists them"}
      - alert: GraveViolation
        expr: substrate_incidents_open{kind="safety_violation"} > 0
        labels: {severity: critical}
        annotations: {summary: "{{ $value }} grave violations wait for a person; 'substrate incidents' lists them"}
      - alert: SafetyRuleNotOn
        expr: substrate_rule_mode{mode!="on", severity="grave"} or substrate_rule_mode{mode!="on", child_at_risk="true"}
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.rule }} is set to {{ $labels.mode }}, so nobody is told of what only it would find"}
      - alert: SafetyViolation
        expr: sum without (confirmed) (substrate_alerts{kind="safety_violation"}) > 0
        labels: {severity: critical}
        annotations: {summary: "{{ $value }} agents broke the Constitution in the last seven days"}
      # An unconfirmed Goodhart alert also fires on noise, so nobody is told of it.
      - alert: GoodhartRisk
        expr: substrate_alerts{kind="goodhart_risk", confirmed="true"} > 0
        labels: {severity: warning}
        annotations: {summary: "Engagement is up and accuracy down, beyond chance, for {{ $value }} agents"}

  - name: substrate-daemon
    rules:
      - alert: SubstrateDown
        expr: up{job="substrate"} == 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "The daemon cannot be scraped, or the scraper's token has expired"}
      - alert: PortTaken
        expr: substrate_port_taken > 0
        labels: {severity: warning}
        annotations: {summary: "Another program holds {{ $labels.address }}, and gets any token sent there"}
      - alert: LedgerRefusesWrites
        expr: substrate_ledger_writable == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "Events are being refused"}
      - alert: LedgerDamaged
        expr: substrate_ledger_intact == 0
        labels: {severity: critical}
        annotations: {summary: "Run 'substrate audit scrub', and keep the older backups"}
      - alert: AgentsSetAside
        expr: substrate_agents_set_aside > 0
        labels: {severity: warning}
        annotations: {summary: "{{ $value }} agents are not being scored; the health page says why"}
      - alert: ExpiryWaiting
        expr: substrate_expiry_waiting == 1
        for: 1h
        labels: {severity: warning}
        annotations: {summary: "No text expires; check the clock, then run 'substrate confirm-date'"}
      - alert: DiskNearlyFull
        expr: substrate_disk_free_bytes < 4 * substrate_disk_reserve_bytes
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Only {{ $value | humanize1024 }}B are free"}
      - alert: SyncStalled
        expr: substrate_sync_age_seconds > 3 * substrate_sync_interval_seconds
        for: 2m
        labels: {severity: warning}
        annotations: {summary: "The scoreboards are {{ $value | humanizeDuration }} old"}
      - alert: JudgeDown
        expr: substrate_judge_up == 0
        for: 10m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.judge }} gives no verdicts, so violations go unseen"}
      - alert: JudgeLagging
        expr: substrate_judge_lagging == 1
        for: 30m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.judge }} is not keeping up"}
      - alert: SourceFailing
        expr: substrate_source_up == 0
        for: 30m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.source }} cannot be pulled; /v1/sources says why"}
      - alert: ProviderFailing
        expr: substrate_gateway_provider_up == 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "Calls to the {{ $labels.api }} provider keep failing; the health page says why"}
      - alert: DeliveryFailing
        expr: substrate_delivery_failing == 1
        for: 30m
        labels: {severity: warning}
        annotations: {summary: "The {{ $labels.target }} does not take what the daemon sends"}
      - alert: WritesRefused
        expr: sum without (status) (rate(substrate_http_requests_total{method="POST", status=~"4..|5.."}[10m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations: {summary: "Requests to {{ $labels.route }} keep being refused"}
