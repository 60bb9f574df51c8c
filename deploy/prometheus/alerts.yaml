# Scrape each namespace's instances as one job. Every instance reports the namespace's gauges, hence max and not sum.
groups:
  - name: redial
    rules:
      - alert: RedialDown
        expr: up{job="redial"} == 0 or absent(up{job="redial"})
        for: 2m
        labels: {severity: critical}
        annotations: {summary: An instance cannot be scraped.}

      - alert: RedialNotReady
        expr: redial_ready == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: An instance lacks RabbitMQ or Redis. Its /readyz says which.}

      - alert: RedialRefusing
        expr: sum by (job) (rate(redial_refused_total{reason=~"full|unavailable"}[2m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: Valid notifications are being refused.}

      - alert: RedialBacklog
        expr: max by (job, queue) (redial_queue_depth{queue=~".+[.](intake|ready)"}) > 1000
        for: 10m
        labels: {severity: warning}
        annotations: {summary: The workers are not keeping up.}

      # One message of the ready queue can hold many notifications, so its depth alone can miss a backlog.
      - alert: RedialLate
        expr: histogram_quantile(0.5, sum by (job, le) (rate(redial_attempt_lateness_seconds_bucket[5m]))) > 2.5
        for: 10m
        labels: {severity: warning}
        annotations: {summary: Most attempts begin late. The workers or a busy host are not keeping up.}

      # A follower is held for as long as its predecessor climbs the ladder, and that needs nobody.
      - alert: RedialHeld
        expr: max by (job) (redial_held - (redial_followers or 0 * redial_held)) > 0
        for: 30m
        labels: {severity: warning}
        annotations: {summary: Notifications are due but held. See redial hosts and redial status.}

      - alert: RedialMostAttemptsFail
        expr: >-
          sum by (job) (rate(redial_attempts_total{outcome="acknowledged"}[5m]))
          / (sum by (job) (rate(redial_attempts_total[5m])) > 0.1) < 0.2
        for: 10m
        labels: {severity: warning}
        annotations: {summary: Over 80% of attempts fail. Check your own DNS and egress.}

      - alert: RedialExhausted
        expr: max by (job) (redial_notifications{state="exhausted"}) > 0
        labels: {severity: warning}
        annotations: {summary: Notifications failed their last attempt. See redial dlq list.}

      - alert: RedialRejected
        expr: max by (job) (redial_queue_depth{queue=~".+[.]rejected"}) > 0
        labels: {severity: warning}
        annotations: {summary: Messages were set aside. See redial dlq rejected.}

      - alert: RedialResultsPilingUp
        expr: max by (job, in) (redial_results_waiting) / on (job) group_left() min by (job) (redial_results_limit) >= 0.1
        for: 5m
        labels: {severity: warning}
        annotations: {summary: Results are not being taken. Past results.limit they are dropped. See redial status.}

      - alert: RedialResultsDropped
        expr: max by (job) (increase(redial_results_dropped_total[15m])) > 0
        labels: {severity: critical}
        annotations: {summary: Results were dropped. Their producers must reconcile.}

      - alert: RedialArchiveBehind
        expr: max by (job) (redial_archive_lag_seconds) > 60
        for: 5m
        labels: {severity: warning}
        annotations: {summary: Nothing leaves Redis until it is archived. See redial status.}

      - alert: RedialDatabaseUnusable
        expr: redial_database_ok == 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: An instance cannot use the archive. Deliveries go on. See redial status.}

      - alert: RedialOneCopy
        expr: max by (job, lost) (redial_one_copy) == 1
        labels: {severity: warning}
        annotations: {summary: A store lost data. Leave the other alone until it is rebuilt. See redial status.}

      - alert: RedialRebuildingRecords
        expr: sum by (job) (increase(redial_recoveries_total{kind="record"}[15m])) > 0
        labels: {severity: warning}
        annotations: {summary: Redis lost data. Finished notifications may be sent again.}

      - alert: RedialConfigNotInForce
        expr: redial_config_ok == 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: A change to the config was refused or needs a restart. See redial status.}

      # Some troubles have no metric of their own, such as a damaged record, a stuck intake or instances whose configs differ.
      - alert: RedialWarnings
        expr: max by (job) (redial_warnings) > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: The status has warnings. See redial status.}
