# Merge this into the configuration of a Prometheus that runs in the cluster.
rule_files:
  - alerts.yaml
scrape_configs:
  - job_name: jleakbpf
    # The labels namespace, pod and container name the JVM's pod, and must not become the agent's.
    honor_labels: true
    kubernetes_sd_configs:
      - role: pod
        namespaces:
          names: [jleakbpf]
    relabel_configs:
      - source_labels: [__meta_kubernetes_pod_label_app_kubernetes_io_name, __meta_kubernetes_pod_container_port_name]
        regex: jleakbpf;http
        action: keep
      # The dashboard links to a report through these.
      - source_labels: [__meta_kubernetes_namespace]
        target_label: agent_namespace
      - source_labels: [__meta_kubernetes_pod_name]
        target_label: agent_pod
