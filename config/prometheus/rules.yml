# These watch the watcher. Send them by a way that does not depend on its mail server.

groups:
  - name: loadwatch
    rules:
      - alert: LoadwatchAbsent
        expr: absent(loadwatch_leader{job="loadwatch"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No watcher is active, so no failed load is being reported.
          description: Start `loadwatch watch`, or see why it cannot reach its state database.

      - alert: LoadwatchInstanceDown
        expr: up{job="loadwatch"} == 0 and on (job) loadwatch_leader == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The watcher at {{ $labels.instance }} is down.
          description: The other one is active, with no standby.

      - alert: LoadwatchUnhealthy
        expr: loadwatch_healthy == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The watcher at {{ $labels.instance }} cannot do its work.
          description: Its log says why. Look for a full disk or an unreachable state database.

      - alert: LoadwatchRepositoryUnreadable
        expr: loadwatch_repository_up == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The repository {{ $labels.repository }} cannot be read.
          description: Run `loadwatch check --connect`.

      - alert: LoadwatchPollStalled
        expr: time() - loadwatch_last_poll_timestamp_seconds > 600 and loadwatch_repository_up == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No poll of {{ $labels.repository }} has finished for 10 minutes.
          description: Look for a lock in the repository. Raise the limit if its `poll` is that long.

      - alert: LoadwatchNotificationsStuck
        expr: loadwatch_oldest_pending_notification_age_seconds > 300
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: Alerts for {{ $labels.receiver }} are not being delivered.
          description: Run `loadwatch alerts --undelivered`.

      - alert: LoadwatchNotificationsRefused
        expr: sum without (outcome) (increase(loadwatch_notifications_total{outcome=~"refused|expired"}[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: A notification for {{ $labels.receiver }} was refused for good.
          description: Run `loadwatch alerts --undelivered`.

      - alert: LoadwatchConfigurationRefused
        expr: loadwatch_config_last_reload_successful == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The watcher at {{ $labels.instance }} refused its edited configuration.
          description: The old one is in force, and a restart would fail. Run `loadwatch check`.

      - alert: LoadwatchJobsOverLimit
        expr: loadwatch_jobs_over_limit > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: Some jobs of {{ $labels.repository }} have no metrics of their own.
          description: Raise `http.max_jobs`. Mail is not affected.
