# Each rule takes all the series that it finds as one Riverbed's.
groups:
  - name: whitewater
    rules:
      - alert: WhitewaterRangeQuorumLost
        expr: whitewater_storage_ranges_without_quorum > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} ranges on {{ $labels.node }} cannot reach a majority of their replicas"
          runbook_url: https://github.com/whitewater-go/whitewater/blob/main/docs/runbooks.md#rangequorumlost

      - alert: WhitewaterControlQuorumLost
        expr: max(whitewater_control_has_leader) == 0 or absent(whitewater_control_has_leader)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Control has no leader, so the catalog cannot change"
          runbook_url: https://github.com/whitewater-go/whitewater/blob/main/docs/runbooks.md#controlquorumlost

      - alert: WhitewaterReplicasMissing
        expr: sum(whitewater_storage_ranges_short_of_replicas) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} ranges have fewer than three working replicas"
          runbook_url: https://github.com/whitewater-go/whitewater/blob/main/docs/runbooks.md#replicasmissing

      - alert: WhitewaterNodeDown
        expr: max by (runs, name) (whitewater_node_running) == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Control does not hear from {{ $labels.runs }} on {{ $labels.name }}"
          runbook_url: https://github.com/whitewater-go/whitewater/blob/main/docs/runbooks.md#nodedown

      - alert: WhitewaterScrapeFailing
        expr: up{job="whitewater"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Prometheus cannot scrape {{ $labels.instance }}"
          runbook_url: https://github.com/whitewater-go/whitewater/blob/main/docs/runbooks.md#scrapefailing

      - alert: WhitewaterDiskFilling
        expr: whitewater_disk_free_bytes / whitewater_disk_bytes < 0.15
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The disk of {{ $labels.service }} on {{ $labels.node }} has {{ $value | humanizePercentage }} free"
          runbook_url: https://github.com/whitewater-go/whitewater/blob/main/docs/runbooks.md#diskfilling

      - alert: WhitewaterDiskFull
        expr: whitewater_disk_free_bytes < whitewater_disk_min_free_bytes
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The disk of {{ $labels.service }} on {{ $labels.node }} is too full to take writes"
          runbook_url: https://github.com/whitewater-go/whitewater/blob/main/docs/runbooks.md#diskfull

      - alert: WhitewaterConsumerLagging
        expr: max by (kind, name) (whitewater_consumer_lag_seconds) > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.kind }} {{ $labels.name }} is {{ $value | humanizeDuration }} behind"
          runbook_url: https://github.com/whitewater-go/whitewater/blob/main/docs/runbooks.md#consumerlagging

      - alert: WhitewaterLagNearRetention
        expr: max by (kind, name) (whitewater_consumer_retention_used_ratio) > 0.8
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The {{ $labels.kind }} {{ $labels.name }} is behind by {{ $value | humanizePercentage }} of what its Feed keeps"
          runbook_url: https://github.com/whitewater-go/whitewater/blob/main/docs/runbooks.md#lagnearretention

      - alert: WhitewaterQuarantineGrowing
        expr: max by (name) (whitewater_quarantine_new_records) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "The Subscription {{ $labels.name }} has set {{ $value }} records aside in ten minutes"
          runbook_url: https://github.com/whitewater-go/whitewater/blob/main/docs/runbooks.md#quarantinegrowing

      - alert: WhitewaterPipeQuarantineGrowing
        # Only ten Pipes are named, so a series may begin with the records that it should warn of.
        expr: |
          sum by (pipe) (increase(whitewater_pipe_quarantined_records_total[10m])) > 0
          or max by (pipe) (whitewater_pipe_quarantined_records_total) > 0
            unless on (pipe) whitewater_pipe_quarantined_records_total offset 10m
            and on () up{job="whitewater"} offset 10m
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "The Pipe {{ $labels.pipe }} is sending records to its quarantine Feed"
          runbook_url: https://github.com/whitewater-go/whitewater/blob/main/docs/runbooks.md#pipequarantinegrowing

      - alert: WhitewaterPipeStuck
        # Workers are asked over control's bus, so without it all of them look stuck.
        expr: max by (pipe) (whitewater_pipe_stuck) > 0 unless on () absent(whitewater_control_has_leader)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The Pipe {{ $labels.pipe }} cannot go on"
          runbook_url: https://github.com/whitewater-go/whitewater/blob/main/docs/runbooks.md#pipestuck
