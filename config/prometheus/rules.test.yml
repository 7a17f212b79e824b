# promtool test rules rules.test.yml

rule_files: [rules.yml]

tests:
  - name: a takeover is quiet, and the loss of both watchers is not
    interval: 1m
    input_series:
      - series: loadwatch_leader{job="loadwatch",instance="a"}
        values: 1x4 stale
      - series: loadwatch_leader{job="loadwatch",instance="b"}
        values: 0x5 1x9 stale
    alert_rule_test:
      - {eval_time: 15m, alertname: LoadwatchAbsent, exp_alerts: []}
      - eval_time: 20m
        alertname: LoadwatchAbsent
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No watcher is active, so no failed load is being reported.
              description: Start `loadwatch watch`, or see why it cannot reach its state database.

  - name: a lost standby is a warning
    interval: 1m
    input_series:
      - series: up{job="loadwatch",instance="a"}
        values: 1x4 0x30
      - series: loadwatch_leader{job="loadwatch",instance="b"}
        values: 1x35
    alert_rule_test:
      - {eval_time: 10m, alertname: LoadwatchInstanceDown, exp_alerts: []}
      - eval_time: 20m
        alertname: LoadwatchInstanceDown
        exp_alerts:
          - exp_labels: {job: loadwatch, instance: a, severity: warning}
            exp_annotations:
              summary: The watcher at a is down.
              description: The other one is active, with no standby.

  - name: a fault must last
    interval: 1m
    input_series:
      - series: loadwatch_healthy{job="loadwatch",instance="a"}
        values: 1 0 1 1 0x10
    alert_rule_test:
      - {eval_time: 2m, alertname: LoadwatchUnhealthy, exp_alerts: []}
      - eval_time: 8m
        alertname: LoadwatchUnhealthy
        exp_alerts:
          - exp_labels: {job: loadwatch, instance: a, severity: critical}
            exp_annotations:
              summary: The watcher at a cannot do its work.
              description: Its log says why. Look for a full disk or an unreachable state database.

  - name: a short outage is quiet
    interval: 1m
    input_series:
      - series: loadwatch_repository_up{job="loadwatch",instance="a",repository="prod"}
        values: 1 0 0 1 1 0x10
    alert_rule_test:
      - {eval_time: 8m, alertname: LoadwatchRepositoryUnreadable, exp_alerts: []}
      - eval_time: 12m
        alertname: LoadwatchRepositoryUnreadable
        exp_alerts:
          - exp_labels: {job: loadwatch, instance: a, repository: prod, severity: critical}
            exp_annotations:
              summary: The repository prod cannot be read.
              description: Run `loadwatch check --connect`.

  - name: a poll that hangs
    interval: 1m
    input_series:
      - series: loadwatch_last_poll_timestamp_seconds{job="loadwatch",instance="a",repository="prod"}
        values: 0+60x20 1200x20
      - series: loadwatch_repository_up{job="loadwatch",instance="a",repository="prod"}
        values: 1x41
    alert_rule_test:
      - {eval_time: 25m, alertname: LoadwatchPollStalled, exp_alerts: []}
      - eval_time: 35m
        alertname: LoadwatchPollStalled
        exp_alerts:
          - exp_labels: {job: loadwatch, instance: a, repository: prod, severity: critical}
            exp_annotations:
              summary: No poll of prod has finished for 10 minutes.
              description: Look for a lock in the repository. Raise the limit if its `poll` is that long.

  - name: the longest wait for a digest is quiet
    interval: 1m
    input_series:
      - series: loadwatch_oldest_pending_notification_age_seconds{job="loadwatch",instance="a",receiver="admins"}
        values: 0+60x15 0+60x30
    alert_rule_test:
      - {eval_time: 15m, alertname: LoadwatchNotificationsStuck, exp_alerts: []}
      - eval_time: 40m
        alertname: LoadwatchNotificationsStuck
        exp_alerts:
          - exp_labels: {job: loadwatch, instance: a, receiver: admins, severity: critical}
            exp_annotations:
              summary: Alerts for admins are not being delivered.
              description: Run `loadwatch alerts --undelivered`.

  - name: a deferral is quiet, and the first refusal is not
    interval: 1m
    input_series:
      - series: loadwatch_notifications_total{job="loadwatch",instance="a",receiver="admins",outcome="deferred"}
        values: 0+1x20
      - series: loadwatch_notifications_total{job="loadwatch",instance="a",receiver="admins",outcome="refused"}
        values: 0x10 1x9
    alert_rule_test:
      - {eval_time: 10m, alertname: LoadwatchNotificationsRefused, exp_alerts: []}
      - eval_time: 12m
        alertname: LoadwatchNotificationsRefused
        exp_alerts:
          - exp_labels: {job: loadwatch, instance: a, receiver: admins, severity: warning}
            exp_annotations:
              summary: A notification for admins was refused for good.
              description: Run `loadwatch alerts --undelivered`.

  - name: a mistake that nobody mends
    interval: 1m
    input_series:
      - series: loadwatch_config_last_reload_successful{job="loadwatch",instance="a"}
        values: 1 0x20
    alert_rule_test:
      - {eval_time: 5m, alertname: LoadwatchConfigurationRefused, exp_alerts: []}
      - eval_time: 15m
        alertname: LoadwatchConfigurationRefused
        exp_alerts:
          - exp_labels: {job: loadwatch, instance: a, severity: warning}
            exp_annotations:
              summary: The watcher at a refused its edited configuration.
              description: The old one is in force, and a restart would fail. Run `loadwatch check`.

  - name: the limit is reached
    interval: 1m
    input_series:
      - series: loadwatch_jobs_over_limit{job="loadwatch",instance="a",repository="prod"}
        values: 0x70 12x70
    alert_rule_test:
      - {eval_time: 70m, alertname: LoadwatchJobsOverLimit, exp_alerts: []}
      - eval_time: 135m
        alertname: LoadwatchJobsOverLimit
        exp_alerts:
          - exp_labels: {job: loadwatch, instance: a, repository: prod, severity: info}
            exp_annotations:
              summary: Some jobs of prod have no metrics of their own.
              description: Raise `http.max_jobs`. Mail is not affected.
