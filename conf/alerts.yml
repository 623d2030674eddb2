# Prometheus alert rules for hongbao. They expect its admin port to be scraped as the job `hongbao`.
# operations.md says what to do for each.
groups:
  - name: hongbao-money
    rules:
      - alert: HongbaoAuditFailed
        expr: hongbao_audit_discrepancies > 0
        labels: {severity: critical}
        annotations:
          summary: "The audit on {{ $labels.instance }} found {{ $value }} discrepancies"

      - alert: HongbaoLogFrozen
        expr: increase(hongbao_alarms_total{kind="frozen_log"}[15m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} froze an envelope or sale that failed its checks"

      - alert: HongbaoClockJumped
        expr: increase(hongbao_alarms_total{kind="clock_jump"}[15m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "The ledger's clock has jumped, and {{ $labels.instance }} does not follow it"

      - alert: HongbaoIdReused
        expr: increase(hongbao_alarms_total{kind="reused_id"}[15m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} found that the ledger has lost commits"

      - alert: HongbaoPagesSetAside
        expr: max by (job, set) (hongbao_pages_set_aside) > 0
        labels: {severity: critical}
        annotations:
          summary: "SET {{ $labels.set }} has {{ $value }} pages that cannot be paid"

      - alert: HongbaoSettlementBehind
        expr: max by (job, set) (hongbao_settlement_lag_seconds) > 10
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "Balances are over 10 seconds behind SET {{ $labels.set }}"

      - alert: HongbaoInboxNotFolding
        expr: max by (job) (hongbao_inbox_entries) > 0 and sum by (job) (rate(hongbao_folded_entries_total[5m])) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} entries wait in the inbox, and none is being folded"

      - alert: HongbaoWebhookBehind
        expr: max by (job) (hongbao_webhook_lag_seconds) > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The webhook is over 5 minutes behind

  - name: hongbao-service
    rules:
      - alert: HongbaoDown
        expr: up{job="hongbao"} == 0 or absent(up{job="hongbao"})
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: 'Prometheus cannot scrape {{ or $labels.instance "any daemon" }}'

      - alert: HongbaoCoreStuck
        expr: hongbao_cores_live == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "A core of {{ $labels.instance }} is stuck"

      - alert: HongbaoLedgerDown
        expr: hongbao_ledger_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot reach the ledger"

      - alert: HongbaoSetDown
        expr: hongbao_set_health == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot reach SET {{ $labels.set }}"

      - alert: HongbaoDatabaseFull
        expr: increase(hongbao_alarms_total{kind="database_full"}[5m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} finds a database's tablespace or disk full"

      - alert: HongbaoRequestsFailing
        expr: >-
          sum by (job, instance) (rate(hongbao_requests_total{operation!="peer", code=~"busy|unknown"}[2m]))
          / sum by (job, instance) (rate(hongbao_requests_total{operation!="peer"}[2m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} answers {{ $value | humanizePercentage }} of requests with busy or unknown"

      - alert: HongbaoRequestsSlow
        expr: >-
          histogram_quantile(0.99, sum by (job, instance, operation, le)
          (rate(hongbao_request_seconds_bucket{operation=~"claim|order|send"}[2m]))) > 0.25
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Over 1% of {{ $labels.operation }} requests on {{ $labels.instance }} take over 250 ms"

      - alert: HongbaoCommitsRejected
        expr: >-
          sum by (job, instance) (rate(hongbao_commits_total{outcome="rejected"}[2m]))
          / sum by (job, instance) (rate(hongbao_commits_total[2m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The database rejects {{ $value | humanizePercentage }} of the commits of {{ $labels.instance }}"

      - alert: HongbaoPeerDown
        expr: hongbao_peers_down > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot reach {{ $value }} of its peers"

      - alert: HongbaoReplicaDown
        expr: hongbao_replicas_down > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} passes over {{ $value }} of its read replicas"

      - alert: HongbaoMemcachedDown
        expr: hongbao_memcached_down > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot reach a memcached"

      - alert: HongbaoConnectionsRefused
        expr: increase(hongbao_connections_refused_total[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has no room for more connections"

      - alert: HongbaoReloadRefused
        expr: increase(hongbao_reloads_total{result="refused"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} refused its new settings"

      - alert: HongbaoStillPaused
        expr: max by (job, class) (hongbao_paused) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "An operator paused {{ $labels.class }} over 30 minutes ago"
