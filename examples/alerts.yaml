# Rules for Prometheus. Scrape with honor_labels, or `namespace` is that of Lockstep's pod.
groups:
  - name: lockstep
    rules:
      - alert: LockstepCannotPoll
        # Set the age above the longest interval of your sources.
        expr: time() - lockstep_source_last_good_poll_timestamp_seconds > 900
        for: 5m
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.name }} has had no good poll for 15 minutes"

      - alert: LockstepHoldsDeletions
        expr: lockstep_held_deletions > 0
        for: 15m
        annotations:
          summary: "{{ $value }} deletions wait for `lockstep approve -n {{ $labels.namespace }} {{ $labels.name }}`"

      - alert: LockstepFightsDrift
        expr: increase(lockstep_drift_repairs_total[1h]) > 10
        annotations:
          summary: "Something keeps changing the objects of {{ $labels.namespace }}/{{ $labels.name }}"

      - alert: LockstepRolloutsAreSlow
        expr: histogram_quantile(0.9, rate(lockstep_commit_live_seconds_bucket[6h])) > 600
        annotations:
          summary: "One commit in ten takes {{ $labels.namespace }}/{{ $labels.name }} over ten minutes"

      - alert: LockstepForgeBudgetIsLow
        expr: lockstep_forge_requests_remaining < 100
        for: 10m
        annotations:
          summary: "The token of {{ $labels.namespace }}/{{ $labels.name }} has {{ $value }} requests left"

      - alert: LockstepCommitWaitsTooLong
        # Set the age above your longest freeze.
        expr: time() - lockstep_gate_waiting_timestamp_seconds > 3 * 86400
        annotations:
          summary: "A commit has waited at the Gate {{ $labels.namespace }}/{{ $labels.name }} for three days"

      - alert: LockstepHasRolledBack
        expr: lockstep_gate_rollback_timestamp_seconds > 0
        annotations:
          summary: "The Gate {{ $labels.namespace }}/{{ $labels.name }} has rolled back, and Git has no fix yet"

      - alert: LockstepSuspensionIsForgotten
        expr: time() - lockstep_suspended_timestamp_seconds > 86400
        annotations:
          summary: "An app has waited for a day for `lockstep resume -n {{ $labels.namespace }} {{ $labels.name }}`"
