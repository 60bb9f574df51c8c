# Each case has a time at which its alert is silent, and one at which it fires.
rule_files: [alerts.yaml]

tests:
  - name: an instance is down
    interval: 1m
    input_series:
      - {series: 'up{job="redial", instance="a"}', values: 1x5 0x10}
      - {series: 'up{job="redial", instance="b"}', values: 1x15}
    alert_rule_test:
      - {alertname: RedialDown, eval_time: 7m}
      - alertname: RedialDown
        eval_time: 9m
        exp_alerts:
          - exp_labels: {job: redial, instance: a, severity: critical}
            exp_annotations: {summary: An instance cannot be scraped.}

  - name: no instance is found
    interval: 1m
    input_series:
      - {series: 'up{job="other"}', values: 1x10}
    alert_rule_test:
      - {alertname: RedialDown, eval_time: 1m}
      - alertname: RedialDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: {job: redial, severity: critical}
            exp_annotations: {summary: An instance cannot be scraped.}

  - name: a store is away
    interval: 1m
    input_series:
      - {series: 'redial_ready{job="redial"}', values: 1x5 0x10}
    alert_rule_test:
      - {alertname: RedialNotReady, eval_time: 7m}
      - alertname: RedialNotReady
        eval_time: 9m
        exp_alerts:
          - exp_labels: {job: redial, severity: critical}
            exp_annotations: {summary: An instance lacks RabbitMQ or Redis. Its /readyz says which.}

  - name: refusals count only when they are ours
    interval: 1m
    input_series:
      - {series: 'redial_refused_total{job="redial", reason="invalid"}', values: 0+5x30}
      - {series: 'redial_refused_total{job="redial", reason="unavailable"}', values: 0x10 1+1x20}
    alert_rule_test:
      - {alertname: RedialRefusing, eval_time: 14m}
      - alertname: RedialRefusing
        eval_time: 18m
        exp_alerts:
          - exp_labels: {job: redial, severity: critical}
            exp_annotations: {summary: Valid notifications are being refused.}

  - name: a full tier is no backlog
    interval: 1m
    input_series:
      - {series: 'redial_queue_depth{job="redial", queue="redial.delay.1h"}', values: 9000x30}
      - {series: 'redial_queue_depth{job="redial", queue="redial.ready"}', values: 1000x10 1001x20}
    alert_rule_test:
      - {alertname: RedialBacklog, eval_time: 20m}
      - alertname: RedialBacklog
        eval_time: 22m
        exp_alerts:
          - exp_labels: {job: redial, queue: redial.ready, severity: warning}
            exp_annotations: {summary: The workers are not keeping up.}

  - name: few attempts are late, and then most
    interval: 1m
    input_series:
      - {series: 'redial_attempt_lateness_seconds_bucket{job="redial", le="2.5"}', values: 0+90x20 1800x20}
      - {series: 'redial_attempt_lateness_seconds_bucket{job="redial", le="5"}', values: 0+100x40}
      - {series: 'redial_attempt_lateness_seconds_bucket{job="redial", le="+Inf"}', values: 0+100x40}
    alert_rule_test:
      - {alertname: RedialLate, eval_time: 30m}
      - alertname: RedialLate
        eval_time: 38m
        exp_alerts:
          - exp_labels: {job: redial, severity: warning}
            exp_annotations: {summary: Most attempts begin late. The workers or a busy host are not keeping up.}

  - name: a hold lasts
    interval: 1m
    input_series:
      - {series: 'redial_held{job="redial"}', values: 0x5 3x40}
    alert_rule_test:
      - {alertname: RedialHeld, eval_time: 35m}
      - alertname: RedialHeld
        eval_time: 37m
        exp_alerts:
          - exp_labels: {job: redial, severity: warning}
            exp_annotations: {summary: Notifications are due but held. See redial hosts and redial status.}

  - name: only followers are held, and then one more
    interval: 1m
    input_series:
      - {series: 'redial_held{job="redial"}', values: 3x40 4x40}
      - {series: 'redial_followers{job="redial"}', values: 3x80}
    alert_rule_test:
      - {alertname: RedialHeld, eval_time: 40m}
      - alertname: RedialHeld
        eval_time: 72m
        exp_alerts:
          - exp_labels: {job: redial, severity: warning}
            exp_annotations: {summary: Notifications are due but held. See redial hosts and redial status.}

  - name: results pile up in their queue, and then some are dropped
    interval: 1m
    input_series:
      - {series: 'redial_results_limit{job="redial"}', values: 1000x20}
      - {series: 'redial_results_waiting{job="redial", in="outbox"}', values: 5x20}
      - {series: 'redial_results_waiting{job="redial", in="queue"}', values: 99x9 100x10}
      - {series: 'redial_results_dropped_total{job="redial"}', values: 0x17 3x2}
    alert_rule_test:
      - {alertname: RedialResultsPilingUp, eval_time: 14m}
      - alertname: RedialResultsPilingUp
        eval_time: 16m
        exp_alerts:
          - exp_labels: {job: redial, in: queue, severity: warning}
            exp_annotations: {summary: Results are not being taken. Past results.limit they are dropped. See redial status.}
      - {alertname: RedialResultsDropped, eval_time: 17m}
      - alertname: RedialResultsDropped
        eval_time: 19m
        exp_alerts:
          - exp_labels: {job: redial, severity: critical}
            exp_annotations: {summary: Results were dropped. Their producers must reconcile.}

  - name: few attempts fail, and then most
    interval: 1m
    input_series:
      - {series: 'redial_attempts_total{job="redial", outcome="acknowledged"}', values: 0+60x20 1200x20}
      - {series: 'redial_attempts_total{job="redial", outcome="dns"}', values: 0+60x40}
    alert_rule_test:
      - {alertname: RedialMostAttemptsFail, eval_time: 30m}
      - alertname: RedialMostAttemptsFail
        eval_time: 38m
        exp_alerts:
          - exp_labels: {job: redial, severity: warning}
            exp_annotations: {summary: Over 80% of attempts fail. Check your own DNS and egress.}

  - name: two instances report one exhausted notification
    interval: 1m
    input_series:
      - {series: 'redial_notifications{job="redial", instance="a", state="pending"}', values: 7x10}
      - {series: 'redial_notifications{job="redial", instance="a", state="exhausted"}', values: 0x5 1x5}
      - {series: 'redial_notifications{job="redial", instance="b", state="exhausted"}', values: 0x5 1x5}
    alert_rule_test:
      - {alertname: RedialExhausted, eval_time: 5m}
      - alertname: RedialExhausted
        eval_time: 7m
        exp_alerts:
          - exp_labels: {job: redial, severity: warning}
            exp_annotations: {summary: Notifications failed their last attempt. See redial dlq list.}

  - name: a message is rejected
    interval: 1m
    input_series:
      - {series: 'redial_queue_depth{job="redial", queue="redial.ready"}', values: 7x10}
      - {series: 'redial_queue_depth{job="redial", queue="redial.rejected"}', values: 0x5 1x5}
    alert_rule_test:
      - {alertname: RedialRejected, eval_time: 5m}
      - alertname: RedialRejected
        eval_time: 7m
        exp_alerts:
          - exp_labels: {job: redial, severity: warning}
            exp_annotations: {summary: Messages were set aside. See redial dlq rejected.}

  - name: one store is being rebuilt from the other
    interval: 1m
    input_series:
      - {series: 'redial_one_copy{job="redial", lost="rabbitmq"}', values: 0x10}
      - {series: 'redial_one_copy{job="redial", lost="redis"}', values: 0x5 1x5}
    alert_rule_test:
      - {alertname: RedialOneCopy, eval_time: 5m}
      - alertname: RedialOneCopy
        eval_time: 7m
        exp_alerts:
          - exp_labels: {job: redial, lost: redis, severity: warning}
            exp_annotations: {summary: A store lost data. Leave the other alone until it is rebuilt. See redial status.}

  - name: only a rebuilt record means that Redis lost data
    interval: 1m
    input_series:
      - {series: 'redial_recoveries_total{job="redial", kind="attempt"}', values: 0+1x10}
      - {series: 'redial_recoveries_total{job="redial", kind="record"}', values: 0x5 4x5}
    alert_rule_test:
      - {alertname: RedialRebuildingRecords, eval_time: 5m}
      - alertname: RedialRebuildingRecords
        eval_time: 7m
        exp_alerts:
          - exp_labels: {job: redial, severity: warning}
            exp_annotations: {summary: Redis lost data. Finished notifications may be sent again.}

  - name: the database goes away, and the archive falls behind
    interval: 1m
    input_series:
      - {series: 'redial_database_ok{job="redial"}', values: 1x5 0x15}
      - {series: 'redial_archive_lag_seconds{job="redial"}', values: 1x5 30+60x15}
    alert_rule_test:
      - {alertname: RedialDatabaseUnusable, eval_time: 10m}
      - {alertname: RedialArchiveBehind, eval_time: 11m}
      - alertname: RedialDatabaseUnusable
        eval_time: 12m
        exp_alerts:
          - exp_labels: {job: redial, severity: warning}
            exp_annotations: {summary: An instance cannot use the archive. Deliveries go on. See redial status.}
      - alertname: RedialArchiveBehind
        eval_time: 13m
        exp_alerts:
          - exp_labels: {job: redial, severity: warning}
            exp_annotations: {summary: Nothing leaves Redis until it is archived. See redial status.}

  - name: a config is refused
    interval: 1m
    input_series:
      - {series: 'redial_config_ok{job="redial"}', values: 1x5 0x10}
    alert_rule_test:
      - {alertname: RedialConfigNotInForce, eval_time: 10m}
      - alertname: RedialConfigNotInForce
        eval_time: 12m
        exp_alerts:
          - exp_labels: {job: redial, severity: warning}
            exp_annotations: {summary: A change to the config was refused or needs a restart. See redial status.}

  - name: a warning passes with a rolling change, and a later one stays on one instance
    interval: 1m
    input_series:
      - {series: 'redial_warnings{job="redial", instance="a"}', values: 1x9 0x9 2x20}
      - {series: 'redial_warnings{job="redial", instance="b"}', values: 1x9 0x30}
    alert_rule_test:
      - {alertname: RedialWarnings, eval_time: 16m}
      - {alertname: RedialWarnings, eval_time: 34m}
      - alertname: RedialWarnings
        eval_time: 36m
        exp_alerts:
          - exp_labels: {job: redial, severity: warning}
            exp_annotations: {summary: The status has warnings. See redial status.}

  - name: a handful of failures is too few to judge by
    interval: 1m
    input_series:
      - {series: 'redial_attempts_total{job="redial", outcome="acknowledged"}', values: 0x30}
      - {series: 'redial_attempts_total{job="redial", outcome="dns"}', values: 0+1x30}
    alert_rule_test:
      - {alertname: RedialMostAttemptsFail, eval_time: 30m}
