# Prometheus rules. docs/operate/monitoring.md says what to do about each.
groups:
  - name: snowsift
    rules:
      - alert: SnowsiftQueueIsOld
        expr: max by (namespace, queue) (snowsift_queue_oldest_seconds{queue!="train"}) > 1800
          or max by (namespace, queue) (snowsift_queue_oldest_seconds{queue="train"}) > 4 * 3600
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The oldest task in {{ $labels.queue }} has waited for {{ $value | humanizeDuration }}.
      - alert: SnowsiftIsNotSeen
        expr: absent(snowsift_database_up)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No corpus service answers Prometheus.
      - alert: SnowsiftDatabaseIsDown
        expr: max by (namespace) (snowsift_database_up) == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: The corpus service cannot reach the database.
      - alert: SnowsiftCallsFail
        expr: sum by (namespace) (rate(snowsift_calls_total{outcome=~"INTERNAL|UNAVAILABLE"}[5m]))
          / sum by (namespace) (rate(snowsift_calls_total[5m])) > 0.05
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: "{{ $value | humanizePercentage }} of calls fail."
      - alert: SnowsiftRefusesCalls
        expr: sum by (namespace, method) (rate(snowsift_calls_total{outcome="RESOURCE_EXHAUSTED"}[5m])) > 0.1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.method }} gets more calls than it can serve."
      - alert: SnowsiftTasksFail
        expr: sum by (namespace, kind) (increase(snowsift_tasks_total{outcome="INTERNAL"}[30m])) > 3
        labels: { severity: warning }
        annotations:
          summary: Tasks of the kind {{ $labels.kind }} end with unexpected errors.
      - alert: SnowsiftFollowerIsBehind
        expr: min_over_time((max by (namespace, follower) (snowsift_follower_lag))[30m:1m]) > 0
          and on (namespace) max by (namespace) (max_over_time(snowsift_queue_unfinished_tasks{queue="ingest"}[5m])) == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.follower }} does not take in changes, so imports and deletions do not end."
      - alert: SnowsiftSubscriptionIsBehind
        expr: max by (namespace) (snowsift_subscription_lag_seconds) > 3600
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: A subscription has not posted a change that is over an hour old.
      - alert: SnowsiftParksMessages
        expr: max by (namespace) (delta(snowsift_parked_messages[1h])) > 0
        labels: { severity: warning }
        annotations:
          summary: Intake has refused messages in the last hour.
      - alert: SnowsiftRefusesCallers
        expr: sum by (namespace) (rate(snowsift_calls_total{outcome=~"UNAUTHENTICATED|PERMISSION_DENIED"}[10m])) > 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: More than one call a second lacks a valid token or a role.
