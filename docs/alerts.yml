# Example alert rules for Prometheus. Name this file under `rule_files`, and scrape airtally as the job "airtally".
groups:
  - name: airtally
    rules:
      - alert: AirtallyGone
        expr: up{job="airtally"} == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "airtally on {{ $labels.instance }} does not answer, so nothing may be monitored."}
      - alert: AirtallyUnhealthy
        expr: airtally_healthy == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "airtally on {{ $labels.instance }} cannot do its job. /healthz says why."}
      - alert: AirtallyStreamDown
        expr: airtally_stream_up == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.stream }} gives no audio."}
      - alert: AirtallyDeadAir
        expr: airtally_stream_silent == 1
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.stream }} is silent."}
      - alert: AirtallyStreamImpaired
        expr: airtally_stream_impaired == 1
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.stream }} hisses, has a dead channel or cancels in mono."}
      - alert: AirtallyStreamFlapping
        expr: increase(airtally_stream_reconnections_total[30m]) > 5
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.stream }} keeps reconnecting."}
      - alert: AirtallyStreamBehind
        expr: airtally_stream_lag_seconds > 10
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Recognition of {{ $labels.stream }} is {{ $value | humanizeDuration }} behind."}
      - alert: AirtallyNoPlays
        expr: increase(airtally_stream_plays_total[6h]) == 0 and airtally_stream_plays_total > 0
        for: 1h
        labels: {severity: warning}
        annotations: {summary: "Nothing is recognised on {{ $labels.stream }} any more. Is it still the same station?"}
      - alert: AirtallyWebhookBehind
        expr: airtally_outbox_age_seconds > 300
        labels: {severity: warning}
        annotations: {summary: "Events have waited {{ $value | humanizeDuration }} for {{ $labels.webhook }}."}
      - alert: AirtallyWebhookFailed
        expr: airtally_outbox_failed > 0
        labels: {severity: warning}
        annotations: {summary: "Events for {{ $labels.webhook }} were given up. See `airtally deliveries`."}
      - alert: AirtallyWorkerBusy
        expr: airtally_worker_load > 0.85
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.worker }} has little time to spare."}
      - alert: AirtallyDiskLow
        expr: airtally_disk_free_bytes < 5e8
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "The journal's disk has {{ $value | humanize }}B left."}
      - alert: AirtallyNodeLost
        expr: airtally_node_up == 0
        for: 2m
        labels: {severity: warning}
        annotations: {summary: "The hub does not hear from {{ $labels.node }}."}
