# For `promtool test rules`. Each alert is quiet at one time and fires at another.
rule_files: [../conf/alerts.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'hongbao_audit_discrepancies{job="hongbao", instance="a"}', values: 0 0 3}
    alert_rule_test:
      - {alertname: HongbaoAuditFailed, eval_time: 1m}
      - alertname: HongbaoAuditFailed
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, job: hongbao, instance: a}
            exp_annotations: {summary: "The audit on a found 3 discrepancies"}

  - interval: 1m
    input_series:
      - {series: 'hongbao_alarms_total{job="hongbao", instance="a", kind="frozen_log"}', values: 0 0 1x30}
    alert_rule_test:
      - {alertname: HongbaoLogFrozen, eval_time: 20m}
      - alertname: HongbaoLogFrozen
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, job: hongbao, instance: a, kind: frozen_log}
            exp_annotations: {summary: "a froze an envelope or sale that failed its checks"}

  - interval: 1m
    input_series:
      - {series: 'hongbao_alarms_total{job="hongbao", instance="a", kind="clock_jump"}', values: 0 0 1x30}
    alert_rule_test:
      - {alertname: HongbaoClockJumped, eval_time: 20m}
      - alertname: HongbaoClockJumped
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, job: hongbao, instance: a, kind: clock_jump}
            exp_annotations: {summary: "The ledger's clock has jumped, and a does not follow it"}

  - interval: 1m
    input_series:
      - {series: 'hongbao_alarms_total{job="hongbao", instance="a", kind="reused_id"}', values: 0 0 1x30}
    alert_rule_test:
      - {alertname: HongbaoIdReused, eval_time: 20m}
      - alertname: HongbaoIdReused
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, job: hongbao, instance: a, kind: reused_id}
            exp_annotations: {summary: "a found that the ledger has lost commits"}

  - interval: 1m
    input_series:
      - {series: 'hongbao_pages_set_aside{job="hongbao", instance="a", set="1"}', values: 0 0 2}
    alert_rule_test:
      - {alertname: HongbaoPagesSetAside, eval_time: 1m}
      - alertname: HongbaoPagesSetAside
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, job: hongbao, set: "1"}
            exp_annotations: {summary: "SET 1 has 2 pages that cannot be paid"}

  - interval: 1m
    input_series:
      - {series: 'hongbao_settlement_lag_seconds{job="hongbao", instance="a", set="0"}', values: 0+60x30}
    alert_rule_test:
      - {alertname: HongbaoSettlementBehind, eval_time: 1m}
      - alertname: HongbaoSettlementBehind
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: warning, job: hongbao, set: "0"}
            exp_annotations: {summary: "Balances are over 10 seconds behind SET 0"}

  - interval: 1m
    input_series:
      - {series: 'hongbao_inbox_entries{job="hongbao", instance="a"}', values: 7x30}
      - {series: 'hongbao_folded_entries_total{job="hongbao", instance="a"}', values: 0+5x10 50x20}
    alert_rule_test:
      - {alertname: HongbaoInboxNotFolding, eval_time: 15m}
      - alertname: HongbaoInboxNotFolding
        eval_time: 21m
        exp_alerts:
          - exp_labels: {severity: warning, job: hongbao}
            exp_annotations: {summary: "7 entries wait in the inbox, and none is being folded"}

  - interval: 1m
    input_series:
      - {series: 'hongbao_webhook_lag_seconds{job="hongbao", instance="a"}', values: 0+60x30}
    alert_rule_test:
      - {alertname: HongbaoWebhookBehind, eval_time: 10m}
      - alertname: HongbaoWebhookBehind
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, job: hongbao}
            exp_annotations: {summary: "The webhook is over 5 minutes behind"}

  - interval: 1m
    input_series:
      - {series: 'up{job="hongbao", instance="a"}', values: 1 0 1 0 0}
    alert_rule_test:
      - {alertname: HongbaoDown, eval_time: 3m}
      - alertname: HongbaoDown
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, job: hongbao, instance: a}
            exp_annotations: {summary: "Prometheus cannot scrape a"}

  - interval: 1m
    input_series:
      - {series: 'up{job="other"}', values: 1x5}
    alert_rule_test:
      - {alertname: HongbaoDown, eval_time: 0m}
      - alertname: HongbaoDown
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, job: hongbao}
            exp_annotations: {summary: "Prometheus cannot scrape any daemon"}

  - interval: 1m
    input_series:
      - {series: 'hongbao_cores_live{job="hongbao", instance="a"}', values: 1 0 1 0 0}
    alert_rule_test:
      - {alertname: HongbaoCoreStuck, eval_time: 3m}
      - alertname: HongbaoCoreStuck
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, job: hongbao, instance: a}
            exp_annotations: {summary: "A core of a is stuck"}

  - interval: 1m
    input_series:
      - {series: 'hongbao_ledger_up{job="hongbao", instance="a"}', values: 1 0 1 0 0}
    alert_rule_test:
      - {alertname: HongbaoLedgerDown, eval_time: 3m}
      - alertname: HongbaoLedgerDown
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, job: hongbao, instance: a}
            exp_annotations: {summary: "a cannot reach the ledger"}

  - interval: 1m
    input_series:
      - {series: 'hongbao_set_health{job="hongbao", instance="a", set="1"}', values: 0.2 0.2 1 0 0}
    alert_rule_test:
      - {alertname: HongbaoSetDown, eval_time: 3m}
      - alertname: HongbaoSetDown
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, job: hongbao, instance: a, set: "1"}
            exp_annotations: {summary: "a cannot reach SET 1"}

  - interval: 1m
    input_series:
      - {series: 'hongbao_requests_total{job="hongbao", instance="a", operation="claim", code="ok"}', values: 0+100x30}
      - {series: 'hongbao_requests_total{job="hongbao", instance="a", operation="claim", code="sold_out"}', values: 0+800x30}
      - {series: 'hongbao_requests_total{job="hongbao", instance="a", operation="peer", code="busy"}', values: 0+500x30}
      - {series: 'hongbao_requests_total{job="hongbao", instance="a", operation="claim", code="unknown"}', values: 0x10 100+100x20}
    alert_rule_test:
      - {alertname: HongbaoRequestsFailing, eval_time: 14m}
      - alertname: HongbaoRequestsFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, job: hongbao, instance: a}
            exp_annotations: {summary: "a answers 10% of requests with busy or unknown"}

  - interval: 1m
    input_series:
      - {series: 'hongbao_request_seconds_bucket{job="hongbao", instance="a", operation="claim", le="0.25"}', values: 0+100x10 1090+90x20}
      - {series: 'hongbao_request_seconds_bucket{job="hongbao", instance="a", operation="claim", le="0.5"}', values: 0+100x30}
      - {series: 'hongbao_request_seconds_bucket{job="hongbao", instance="a", operation="claim", le="+Inf"}', values: 0+100x30}
    alert_rule_test:
      - {alertname: HongbaoRequestsSlow, eval_time: 14m}
      - alertname: HongbaoRequestsSlow
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, job: hongbao, instance: a, operation: claim}
            exp_annotations: {summary: "Over 1% of claim requests on a take over 250 ms"}

  - interval: 1m
    input_series:
      - {series: 'hongbao_commits_total{job="hongbao", instance="a", outcome="committed"}', values: 0+300x30}
      - {series: 'hongbao_commits_total{job="hongbao", instance="a", outcome="rejected"}', values: 0+10x10 200+100x20}
    alert_rule_test:
      - {alertname: HongbaoCommitsRejected, eval_time: 19m}
      - alertname: HongbaoCommitsRejected
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, job: hongbao, instance: a}
            exp_annotations: {summary: "The database rejects 25% of the commits of a"}

  - interval: 1m
    input_series:
      - {series: 'hongbao_peers_down{job="hongbao", instance="a"}', values: 0 1 1 0 1x10}
    alert_rule_test:
      - {alertname: HongbaoPeerDown, eval_time: 8m}
      - alertname: HongbaoPeerDown
        eval_time: 9m
        exp_alerts:
          - exp_labels: {severity: warning, job: hongbao, instance: a}
            exp_annotations: {summary: "a cannot reach 1 of its peers"}

  - interval: 1m
    input_series:
      - {series: 'hongbao_replicas_down{job="hongbao", instance="a"}', values: 0 1 1 0 1x20}
    alert_rule_test:
      - {alertname: HongbaoReplicaDown, eval_time: 18m}
      - alertname: HongbaoReplicaDown
        eval_time: 19m
        exp_alerts:
          - exp_labels: {severity: warning, job: hongbao, instance: a}
            exp_annotations: {summary: "a passes over 1 of its read replicas"}

  - interval: 1m
    input_series:
      - {series: 'hongbao_memcached_down{job="hongbao", instance="a"}', values: 0 1 1 0 1x10}
    alert_rule_test:
      - {alertname: HongbaoMemcachedDown, eval_time: 8m}
      - alertname: HongbaoMemcachedDown
        eval_time: 9m
        exp_alerts:
          - exp_labels: {severity: warning, job: hongbao, instance: a}
            exp_annotations: {summary: "a cannot reach a memcached"}

  - interval: 1m
    input_series:
      - {series: 'hongbao_connections_refused_total{job="hongbao", instance="a"}', values: 0 0 7x10}
    alert_rule_test:
      - {alertname: HongbaoConnectionsRefused, eval_time: 10m}
      - alertname: HongbaoConnectionsRefused
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: warning, job: hongbao, instance: a}
            exp_annotations: {summary: "a has no room for more connections"}

  - interval: 1m
    input_series:
      - {series: 'hongbao_reloads_total{job="hongbao", instance="a", result="applied"}', values: 0+1x5}
      - {series: 'hongbao_reloads_total{job="hongbao", instance="a", result="refused"}', values: 0 0 0 1}
    alert_rule_test:
      - {alertname: HongbaoReloadRefused, eval_time: 2m}
      - alertname: HongbaoReloadRefused
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, job: hongbao, instance: a, result: refused}
            exp_annotations: {summary: "a refused its new settings"}

  - interval: 1m
    input_series:
      - {series: 'hongbao_paused{job="hongbao", instance="a", class="sends"}', values: 0 1x40}
    alert_rule_test:
      - {alertname: HongbaoStillPaused, eval_time: 30m}
      - alertname: HongbaoStillPaused
        eval_time: 31m
        exp_alerts:
          - exp_labels: {severity: warning, job: hongbao, class: sends}
            exp_annotations: {summary: "An operator paused sends over 30 minutes ago"}

  - interval: 1m
    input_series:
      - {series: 'hongbao_alarms_total{job="hongbao", instance="a", kind="database_full"}', values: 0 0 60x30}
    alert_rule_test:
      - {alertname: HongbaoDatabaseFull, eval_time: 10m}
      - alertname: HongbaoDatabaseFull
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, job: hongbao, instance: a, kind: database_full}
            exp_annotations: {summary: "a finds a database's tablespace or disk full"}
