# For `promtool test rules`. Pid 1 is in trouble; the other pids only look as if they were.
rule_files:
  - ../../deploy/prometheus/alerts.yaml
tests:
  - name: a leak that lasts, and not one that passes or is unconfirmed
    interval: 1m
    input_series:
      - series: jleakbpf_site_verdict{instance="a:1", pid="1", main_class="Shop", class="Conn", site="Pool.open:7", verdict="leak"}
        values: 1x30
      - series: jleakbpf_site_verdict{instance="a:1", pid="2", verdict="leak"}
        values: 1x9 stale
      - series: jleakbpf_site_verdict{instance="a:1", pid="3", verdict="unconfirmed"}
        values: 1x30
    alert_rule_test:
      - {eval_time: 9m, alertname: JvmLeak}
      - eval_time: 16m
        alertname: JvmLeak
        exp_alerts:
          - exp_labels: {severity: warning, instance: "a:1", pid: 1, main_class: Shop, class: Conn, site: "Pool.open:7", verdict: leak}
            exp_annotations:
              summary: Shop leaks Conn made at Pool.open:7
              report: http://a:1/jvms/1/report.html

  - name: a stuck finalizer silences the sites behind it, in that JVM only
    interval: 1m
    input_series:
      - {series: 'jleakbpf_finalizer_stuck{instance="a:1", pid="1", main_class="Shop"}', values: 1x30}
      - {series: 'jleakbpf_site_verdict{instance="a:1", pid="1", verdict="backlog"}', values: 1x30}
      - {series: 'jleakbpf_finalizer_stuck{instance="b:1", pid="1"}', values: 0x30}
      - series: jleakbpf_site_verdict{instance="b:1", pid="1", class="Conn", site="Pool.open:7", verdict="backlog"}
        values: 1x30
    alert_rule_test:
      - eval_time: 11m
        alertname: JvmFinalizerStuck
        exp_alerts:
          - exp_labels: {severity: critical, instance: "a:1", pid: 1, main_class: Shop}
            exp_annotations:
              summary: The finalizer thread of Shop is stuck; the report names the blocking object
              report: http://a:1/jvms/1/report.html
      - eval_time: 11m
        alertname: JvmFinalizerBacklog
        exp_alerts:
          - exp_labels: {severity: warning, instance: "b:1", pid: 1, class: Conn, site: "Pool.open:7", verdict: backlog}
            exp_annotations:
              summary: Conn made at Pool.open:7 piles up in the finalizer queue
              report: http://b:1/jvms/1/report.html

  - name: limits that are near, and not a heap that shrinks, one with no suspect or an unknown limit
    interval: 1m
    input_series:
      - {series: 'jleakbpf_suspect{instance="a:1", pid="1", main_class="Shop"}', values: 1x30}
      - {series: 'jleakbpf_heap_max_bytes{instance="a:1", pid="1", main_class="Shop"}', values: 4000x30}
      - {series: 'jleakbpf_heap_floor_bytes{instance="a:1", pid="1", main_class="Shop"}', values: 400x30}
      - {series: 'jleakbpf_heap_growth_bytes_per_second{instance="a:1", pid="1", main_class="Shop"}', values: 1x30}
      - {series: 'jleakbpf_descriptors{instance="a:1", pid="1", main_class="Shop"}', values: 95x30}
      - {series: 'jleakbpf_descriptors_limit{instance="a:1", pid="1", main_class="Shop"}', values: 100x30}
      - {series: 'jleakbpf_direct_bytes{instance="a:1", pid="1", main_class="Shop"}', values: 99x30}
      - {series: 'jleakbpf_direct_limit_bytes{instance="a:1", pid="1", main_class="Shop"}', values: 100x30}
      - {series: 'jleakbpf_suspect{pid="2"}', values: 1x30}
      - {series: 'jleakbpf_heap_max_bytes{pid="2"}', values: 4000x30}
      - {series: 'jleakbpf_heap_floor_bytes{pid="2"}', values: 400x30}
      - {series: 'jleakbpf_heap_growth_bytes_per_second{pid="2"}', values: -1x30}
      - {series: 'jleakbpf_descriptors{pid="2"}', values: 95x30}
      - {series: 'jleakbpf_descriptors_limit{pid="2"}', values: 0x30}
      - {series: 'jleakbpf_suspect{pid="3"}', values: 0x30}
      - {series: 'jleakbpf_heap_max_bytes{pid="3"}', values: 4000x30}
      - {series: 'jleakbpf_heap_floor_bytes{pid="3"}', values: 400x30}
      - {series: 'jleakbpf_heap_growth_bytes_per_second{pid="3"}', values: 1x30}
      - {series: 'jleakbpf_direct_bytes{pid="3"}', values: 99x30}
      - {series: 'jleakbpf_direct_limit_bytes{pid="3"}', values: 100x30}
    alert_rule_test:
      - eval_time: 11m
        alertname: JvmHeapFullSoon
        exp_alerts:
          - exp_labels: {severity: critical, instance: "a:1", pid: 1, main_class: Shop}
            exp_annotations:
              summary: The heap of Shop will be full in 1h 0m 0s
              report: http://a:1/jvms/1/report.html
      - eval_time: 11m
        alertname: JvmDescriptorsNearLimit
        exp_alerts:
          - exp_labels: {severity: warning, instance: "a:1", pid: 1, main_class: Shop}
            exp_annotations:
              summary: Shop has 95% of its descriptors open
              report: http://a:1/jvms/1/report.html
      - eval_time: 11m
        alertname: JvmDirectMemoryNearLimit
        exp_alerts:
          - exp_labels: {severity: warning, instance: "a:1", pid: 1, main_class: Shop}
            exp_annotations:
              summary: Shop uses 99% of its direct memory
              report: http://a:1/jvms/1/report.html

  - name: evidence that was lost, for an hour, even if the first scrape already shows it
    interval: 1m
    input_series:
      - {series: 'jleakbpf_last_lost_capture_timestamp_seconds{instance="a:1", node="a"}', values: _x5 240x85}
      - {series: 'jleakbpf_last_lost_capture_timestamp_seconds{instance="b:1", node="b"}', values: 0x90}
      - {series: 'jleakbpf_trace_restarts_total{instance="a:1", pid="1", main_class="Shop"}', values: 0x5 1x85}
      - {series: 'jleakbpf_trace_restarts_total{instance="a:1", pid="2"}', values: 0x90}
    alert_rule_test:
      - eval_time: 7m
        alertname: JleakbpfCaptureLost
        exp_alerts:
          - exp_labels: {severity: warning, instance: "a:1", node: a}
            exp_annotations:
              summary: The capture of a JVM with a suspect on a could not be saved; the page says why
              report: http://a:1/
      - eval_time: 7m
        alertname: JleakbpfTraceRestarted
        exp_alerts:
          - exp_labels: {severity: info, instance: "a:1", pid: 1, main_class: Shop}
            exp_annotations:
              summary: The trace of Shop started anew, and no longer follows the objects seen before
              report: http://a:1/
      - {eval_time: 70m, alertname: JleakbpfCaptureLost}
      - {eval_time: 70m, alertname: JleakbpfTraceRestarted}

  - name: the agent's own state
    interval: 1m
    input_series:
      - {series: 'jleakbpf_last_capture_timestamp_seconds{instance="a:1", node="a"}', values: 0x5 360x74 4860x9}
      - {series: 'jleakbpf_followed{instance="a:1", pid="1", main_class="Shop"}', values: 0x90}
      - {series: 'jleakbpf_followed{instance="a:1", pid="2"}', values: 1x90}
      - {series: 'jleakbpf_untraced_jvms{instance="a:1", node="a"}', values: 2x90}
      - {series: 'up{instance="b:1", job="jleakbpf"}', values: 0x90}
      - {series: 'up{instance="c:1", job="node"}', values: 0x90}
    alert_rule_test:
      - {eval_time: 4m, alertname: JleakbpfCaptureSaved}
      - eval_time: 7m
        alertname: JleakbpfCaptureSaved
        exp_alerts: &saved
          - exp_labels: {severity: info, instance: "a:1", node: a}
            exp_annotations:
              summary: A JVM on a had a suspect when it or its trace ended, and its capture was kept
              report: http://a:1/
      - {eval_time: 70m, alertname: JleakbpfCaptureSaved}
      - {eval_time: 82m, alertname: JleakbpfCaptureSaved, exp_alerts: *saved}
      - eval_time: 31m
        alertname: JleakbpfCannotFollow
        exp_alerts:
          - exp_labels: {severity: info, instance: "a:1", pid: 1, main_class: Shop}
            exp_annotations:
              summary: No leak can be found in Shop, as its objects are not followed; the report says why
              report: http://a:1/jvms/1/report.html
      - eval_time: 31m
        alertname: JleakbpfCannotTrace
        exp_alerts:
          - exp_labels: {severity: info, instance: "a:1", node: a}
            exp_annotations:
              summary: "JVMs on a that cannot be traced: 2"
              report: http://a:1/
      - eval_time: 11m
        alertname: JleakbpfDown
        exp_alerts:
          - exp_labels: {severity: warning, instance: "b:1", job: jleakbpf}
            exp_annotations:
              summary: The agent at b:1 does not answer

  - name: an account that is soon full, and not one that has days or is the heap
    interval: 1m
    input_series:
      - {series: 'jleakbpf_account_full_in_seconds{instance="a:1", pid="1", main_class="Shop", account="threads"}', values: 600x30}
      - {series: 'jleakbpf_account_full_in_seconds{instance="a:1", pid="1", account="heap"}', values: 600x30}
      - {series: 'jleakbpf_account_full_in_seconds{instance="a:1", pid="2", account="classes"}', values: 900000x30}
    alert_rule_test:
      - eval_time: 11m
        alertname: JvmAccountFullSoon
        exp_alerts:
          - exp_labels: {severity: critical, instance: "a:1", pid: 1, main_class: Shop, account: threads}
            exp_annotations:
              summary: Shop leaks threads, and reaches a limit in 10m 0s
              report: http://a:1/jvms/1/report.html
