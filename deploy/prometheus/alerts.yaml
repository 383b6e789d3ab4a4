groups:
  - name: jleakbpf
    rules:
      - alert: JvmLeak
        expr: jleakbpf_site_verdict{verdict="leak"} == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.main_class }} leaks {{ $labels.class }} made at {{ $labels.site }}"
          report: &report "http://{{ $labels.instance }}/jvms/{{ $labels.pid }}/report.html"

      - alert: JvmFinalizerStuck
        expr: jleakbpf_finalizer_stuck == 1
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "The finalizer thread of {{ $labels.main_class }} is stuck; the report names the blocking object"
          report: *report

      # Behind a stuck finalizer every caller queues up, and none of them is to blame.
      - alert: JvmFinalizerBacklog
        expr: jleakbpf_site_verdict{verdict="backlog"} == 1 unless on (instance, pid) jleakbpf_finalizer_stuck == 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.class }} made at {{ $labels.site }} piles up in the finalizer queue"
          report: *report

      - alert: JvmHeapFullSoon
        expr: |
          (jleakbpf_heap_max_bytes - jleakbpf_heap_floor_bytes) / (jleakbpf_heap_growth_bytes_per_second > 0) < 4 * 3600
            and jleakbpf_suspect == 1
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: "The heap of {{ $labels.main_class }} will be full in {{ $value | humanizeDuration }}"
          report: *report

      # The heap has an alert of its own, and the process's memory leaks only through another account.
      - alert: JvmAccountFullSoon
        expr: jleakbpf_account_full_in_seconds{account!~"heap|process_memory"} < 4 * 3600
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.main_class }} leaks {{ $labels.account }}, and reaches a limit in {{ $value | humanizeDuration }}"
          report: *report

      - alert: JvmDescriptorsNearLimit
        expr: jleakbpf_descriptors / (jleakbpf_descriptors_limit > 0) > 0.9
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.main_class }} has {{ $value | humanizePercentage }} of its descriptors open"
          report: *report

      # Direct memory may sit at its limit in a healthy JVM, which collects only when it gets there.
      - alert: JvmDirectMemoryNearLimit
        expr: jleakbpf_direct_bytes / (jleakbpf_direct_limit_bytes > 0) > 0.9 and jleakbpf_suspect == 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.main_class }} uses {{ $value | humanizePercentage }} of its direct memory"
          report: *report

      - alert: JleakbpfCaptureSaved
        expr: time() - (jleakbpf_last_capture_timestamp_seconds > 0) < 3600
        labels:
          severity: info
        annotations:
          summary: "A JVM on {{ $labels.node }} had a suspect when it or its trace ended, and its capture was kept"
          report: &index "http://{{ $labels.instance }}/"

      - alert: JleakbpfCaptureLost
        expr: time() - (jleakbpf_last_lost_capture_timestamp_seconds > 0) < 3600
        labels:
          severity: warning
        annotations:
          summary: "The capture of a JVM with a suspect on {{ $labels.node }} could not be saved; the page says why"
          report: *index

      - alert: JleakbpfTraceRestarted
        expr: increase(jleakbpf_trace_restarts_total[1h]) > 0
        labels:
          severity: info
        annotations:
          summary: "The trace of {{ $labels.main_class }} started anew, and no longer follows the objects seen before"
          report: *index

      - alert: JleakbpfCannotTrace
        expr: jleakbpf_untraced_jvms > 0
        for: 30m
        labels:
          severity: info
        annotations:
          summary: "JVMs on {{ $labels.node }} that cannot be traced: {{ $value }}"
          report: *index

      - alert: JleakbpfCannotFollow
        expr: jleakbpf_followed == 0
        for: 30m
        labels:
          severity: info
        annotations:
          summary: "No leak can be found in {{ $labels.main_class }}, as its objects are not followed; the report says why"
          report: *report

      - alert: JleakbpfDown
        expr: up{job=~".*jleakbpf.*"} == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "The agent at {{ $labels.instance }} does not answer"
